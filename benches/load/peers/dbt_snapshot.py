"""One day of a type 2 dimension by `dbt snapshot`, from the file on. Arguments: URL, columns, file, project folder."""

import json
import os
import pathlib
import sys

import psycopg2

url, columns, path, folder = sys.argv[1:]
with psycopg2.connect(url) as connection, connection.cursor() as cursor, open(path, "rb") as file:
    cursor.execute(f"drop table if exists peer.stage; create unlogged table peer.stage {columns}")
    cursor.copy_expert("copy peer.stage from stdin csv header", file, 1 << 16)
    cursor.execute("analyze peer.stage")
    info = connection.info
    target = {"type": "postgres", "schema": "peer", "host": info.host, "port": info.port, "dbname": info.dbname}
    target |= {"user": info.user, "password": "{{ env_var('DBT_ENV_SECRET_PASSWORD') }}"}
    os.environ |= {"DBT_ENV_SECRET_PASSWORD": info.password or "", "DO_NOT_TRACK": "1"}

settings = {"unique_key": ["order_no", "line_no"], "strategy": "check", "check_cols": "all", "hard_deletes": "invalidate"}
files = {
    "dbt_project.yml": {"name": "bench", "profile": "bench", "flags": {"send_anonymous_usage_stats": False}},
    "profiles.yml": {"bench": {"target": "own", "outputs": {"own": target}}},
    "models/sources.yml": {"sources": [{"name": "peer", "tables": [{"name": "stage"}]}]},
    "snapshots/line.yml": {"snapshots": [{"name": "dim_line", "relation": "source('peer', 'stage')", "config": settings}]},
}
for name, content in files.items():
    file = pathlib.Path(folder, name)
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(json.dumps(content))
os.chdir(folder)
dbt = pathlib.Path(sys.executable).with_name("dbt")
os.execv(dbt, [dbt, "snapshot"])
