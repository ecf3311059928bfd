"""Prints the count of the live lines in DuckDB's file, and the sum of their prices."""

import sys

import duckdb

count, total = duckdb.connect(sys.argv[1]).execute("""
    select count(*), sum(price)
    from (select distinct on (line_hk) * from sat_line order by line_hk, ldts desc)
    where not deleted""").fetchone()
print(f"{count}|{total}")
