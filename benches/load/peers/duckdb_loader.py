"""The satellite model by hand-written SQL, in DuckDB's own file and with no primary keys."""

import sys

import duckdb

database, ldts, stage_columns, path = sys.argv[1:]
PAYLOAD = "sold_at, price, quantity, status, ship_mode, comment"
HUBS = {"order": "order_no", "customer": "customer_no", "product": "product_no"}


def hashed(columns):
    return f"unhex(sha256(concat_ws('|', {columns})))"


db = duckdb.connect(database)
db.execute("begin")
db.execute(f"create temporary table raw {stage_columns}")
db.execute(f"copy raw from '{path}' (header)")
db.execute(f"""
    create temporary table stage as
    select {hashed('order_no, customer_no, product_no, line_no')} as line_hk,
        {hashed(PAYLOAD)} as hashdiff, timestamp '{ldts}' as ldts, *
    from raw""")

db.execute(f"""
    create table if not exists sat_line as
    select line_hk, ldts, hashdiff, false as deleted, {PAYLOAD} from stage limit 0""")
db.execute(f"""
    create temporary table live as
    select * from (
        select line_hk, arg_max(hashdiff, ldts) as hashdiff, arg_max(deleted, ldts) as deleted,
            max(ldts) as ldts
        from sat_line group by line_hk)
    where not deleted""")
db.execute("create temporary table changed as select * from stage anti join live using (line_hk, hashdiff)")
db.execute(f"""
    insert into sat_line
    select line_hk, timestamp '{ldts}', hashdiff, true, {PAYLOAD}
    from sat_line semi join (select * from live anti join stage using (line_hk)) using (line_hk, ldts)""")
db.execute(f"insert into sat_line select line_hk, ldts, hashdiff, false, {PAYLOAD} from changed")

# As in rawvault, only the changed lines can have new keys.
hub_keys = ", ".join(f"{hashed(key)} as {hub}_hk" for hub, key in HUBS.items())
new_rows = {"link_line": ("line_hk", f"select line_hk, {hub_keys}, ldts, line_no from changed")}
for hub, key in HUBS.items():
    rows = f"select {hashed(key)} as {hub}_hk, * from (select distinct ldts, {key} from changed)"
    new_rows[f"hub_{hub}"] = (f"{hub}_hk", rows)

for table, (hash_key, rows) in new_rows.items():
    db.execute(f"create table if not exists {table} as {rows} limit 0")
    db.execute(f"insert into {table} select * from ({rows}) anti join {table} using ({hash_key})")

db.execute("commit")
db.close()
