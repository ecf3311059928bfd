"""One day of the satellite model, by the SQL that datavault4sqlglot generates.

Arguments: the database's URL, the load date, the columns of the raw table, and the file.
"""

import sys

import psycopg2
from datavault4sqlglot.config import config
from datavault4sqlglot.generators.hub import HubGenerator
from datavault4sqlglot.generators.link import LinkGenerator
from datavault4sqlglot.generators.satellite import SatelliteGenerator
from datavault4sqlglot.generators.stage import StageGenerator
from datavault4sqlglot.metadata import SourceBinding, SourceModel, StageModel

HUBS = ["order", "customer", "product"]
PAYLOAD = ["sold_at", "price", "quantity", "status", "ship_mode", "comment"]
COPY_BUFFER_BYTES = 1 << 16


def copy_to_raw(cursor, columns, path):
    cursor.execute(f"drop table if exists raw, stage; create unlogged table raw {columns}")

    with open(path, "rb") as file:
        cursor.copy_expert("copy raw from stdin csv header", file, COPY_BUFFER_BYTES)


def hash_into_stage(cursor, ldts):
    hashes = {f"{hub}_hk": [f"{hub}_no"] for hub in HUBS}
    hashes["line_hk"] = [f"{hub}_no" for hub in HUBS] + ["line_no"]
    hashes["hashdiff"] = {"is_hashdiff": True, "columns": PAYLOAD}
    derived = {"ldts": f"cast('{ldts}' as timestamp)", "rsrc": "'pos'"}

    model = StageModel(table_name="raw", hashed_columns=hashes, derived_columns=derived)
    query = StageGenerator(model).to_sql()
    cursor.execute(f"create unlogged table stage as {query}; analyze stage")


def generators(is_incremental):
    source = SourceModel(table_name="stage")
    bindings = [SourceBinding(source=source)]

    for hub in HUBS:
        yield HubGenerator(
            f"hub_{hub}", bindings, f"{hub}_hk", [f"{hub}_no"], is_incremental=is_incremental
        )
    yield LinkGenerator(
        "link_line",
        bindings,
        "line_hk",
        [f"{hub}_hk" for hub in HUBS],
        additional_columns=["line_no"],
        is_incremental=is_incremental,
    )
    yield SatelliteGenerator(
        "sat_line",
        source,
        "line_hk",
        "hashdiff",
        payload=PAYLOAD,
        source_is_single_batch=True,
        is_incremental=is_incremental,
    )


def main(url, ldts, columns, path):
    config.dialect = "postgres"

    with psycopg2.connect(url) as connection, connection.cursor() as cursor:
        cursor.execute("set search_path = peer; select to_regclass('sat_line') is not null")
        (is_incremental,) = cursor.fetchone()

        copy_to_raw(cursor, columns, path)
        hash_into_stage(cursor, ldts)

        for generator in generators(is_incremental):
            table = generator.target_table
            start = f"insert into {table}" if is_incremental else f"create table {table} as"
            cursor.execute(f"{start} {generator.to_sql()}")


main(*sys.argv[1:])
