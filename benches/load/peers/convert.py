"""Turns a day's CSV into Parquet or JSON Lines, as the target's ending says."""

import sys

import duckdb

stage_columns, path, target = sys.argv[1:]

db = duckdb.connect()
db.execute(f"create table raw {stage_columns}")
db.execute(f"copy raw from '{path}' (header)")
db.execute(f"copy raw to '{target}'")
