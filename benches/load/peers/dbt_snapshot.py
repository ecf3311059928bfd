"""One day of a type 2 dimension by `dbt snapshot`, from the file on.

Arguments: the database's URL, the columns of the stage, the file, and a folder for the project.
"""

import json
import os
import pathlib
import sys

import psycopg2

COPY_BUFFER_BYTES = 1 << 16

SNAPSHOT = {
    "name": "dim_line",
    "relation": "source('peer', 'stage')",
    "config": {
        "unique_key": ["order_no", "line_no"],
        "strategy": "check",
        "check_cols": "all",
        "hard_deletes": "invalidate",
    },
}


def copy_to_stage(connection, columns, path):
    with connection.cursor() as cursor, open(path, "rb") as file:
        cursor.execute("drop table if exists peer.stage")
        cursor.execute(f"create unlogged table peer.stage {columns}")
        cursor.copy_expert("copy peer.stage from stdin csv header", file, COPY_BUFFER_BYTES)
        cursor.execute("analyze peer.stage")


def write_project(folder, server):
    target = {
        "type": "postgres",
        "schema": "peer",
        "host": server.host,
        "port": server.port,
        "dbname": server.dbname,
        "user": server.user,
        # The password stays out of the files.
        "password": "{{ env_var('DBT_ENV_SECRET_PASSWORD') }}",
    }
    files = {
        "dbt_project.yml": {
            "name": "bench",
            "profile": "bench",
            "flags": {"send_anonymous_usage_stats": False},
        },
        "profiles.yml": {"bench": {"target": "own", "outputs": {"own": target}}},
        "models/sources.yml": {"sources": [{"name": "peer", "tables": [{"name": "stage"}]}]},
        "snapshots/line.yml": {"snapshots": [SNAPSHOT]},
    }

    # JSON is YAML too.
    for name, content in files.items():
        file = pathlib.Path(folder, name)
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(json.dumps(content))


def main(url, columns, path, folder):
    with psycopg2.connect(url) as connection:
        copy_to_stage(connection, columns, path)
        write_project(folder, connection.info)
        os.environ["DBT_ENV_SECRET_PASSWORD"] = connection.info.password or ""

    os.environ["DO_NOT_TRACK"] = "1"
    os.chdir(folder)
    dbt = pathlib.Path(sys.executable).with_name("dbt")
    os.execv(dbt, [dbt, "snapshot"])


main(*sys.argv[1:])
