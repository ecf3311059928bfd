"""Prints the seconds that DuckDB takes to sum a Parquet file's prices by month, without its start."""

import sys
import time

import duckdb

db = duckdb.connect()
start = time.perf_counter()
db.execute(
    "select date_trunc('month', sold_at), count(*), sum(price) from read_parquet(?) group by 1 order by 1",
    [sys.argv[1]],
).fetchall()
print(time.perf_counter() - start)
