"""One day of the satellite model, by the SQL that datavault4sqlglot generates. Arguments: URL, date, columns, file."""

import sys

import psycopg2
from datavault4sqlglot.config import config
from datavault4sqlglot.generators.hub import HubGenerator
from datavault4sqlglot.generators.link import LinkGenerator
from datavault4sqlglot.generators.satellite import SatelliteGenerator
from datavault4sqlglot.generators.stage import StageGenerator
from datavault4sqlglot.metadata import SourceBinding, SourceModel, StageModel

url, ldts, columns, path = sys.argv[1:]
config.dialect = "postgres"
HUBS = ["order", "customer", "product"]
PAYLOAD = ["sold_at", "price", "quantity", "status", "ship_mode", "comment"]

with psycopg2.connect(url) as connection, connection.cursor() as cursor, open(path, "rb") as file:
    cursor.execute("set search_path = peer; select to_regclass('sat_line') is not null")
    (loaded,) = cursor.fetchone()
    cursor.execute(f"drop table if exists raw, stage; create unlogged table raw {columns}")
    cursor.copy_expert("copy raw from stdin csv header", file, 1 << 16)

    hashes = {f"{hub}_hk": [f"{hub}_no"] for hub in HUBS}
    hashes["line_hk"] = [f"{hub}_no" for hub in HUBS] + ["line_no"]
    hashes["hashdiff"] = {"is_hashdiff": True, "columns": PAYLOAD}
    derived = {"ldts": f"cast('{ldts}' as timestamp)", "rsrc": "'pos'"}
    stage = StageGenerator(StageModel(table_name="raw", hashed_columns=hashes, derived_columns=derived))
    cursor.execute(f"create unlogged table stage as {stage.to_sql()}; analyze stage")

    source = SourceModel(table_name="stage")
    bound, common = [SourceBinding(source=source)], {"is_incremental": loaded}
    generators = [HubGenerator(f"hub_{hub}", bound, f"{hub}_hk", [f"{hub}_no"], **common) for hub in HUBS] + [
        LinkGenerator("link_line", bound, "line_hk", [f"{hub}_hk" for hub in HUBS], additional_columns=["line_no"], **common),
        SatelliteGenerator("sat_line", source, "line_hk", "hashdiff", payload=PAYLOAD, source_is_single_batch=True, **common),
    ]
    for generator in generators:
        start = "insert into {}" if loaded else "create table {} as"
        cursor.execute(f"{start.format(generator.target_table)} {generator.to_sql()}")
