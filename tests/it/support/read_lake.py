"""Prints a lake as JSON, as the `deltalake` package reads it. The argument is a folder or an s3:// URL.

`tables` has each table's columns, and its rows as PostgreSQL reads a record. `everything` has the text of all files.
"""

import datetime
import io
import json
import os
import pathlib
import sys

import deltalake
import pyarrow
import pyarrow.parquet

EPOCH = datetime.datetime(1970, 1, 1)


def files(root):
    if not root.startswith("s3://"):
        paths = pathlib.Path(root).rglob("*")
        return {str(path.relative_to(root)): path.read_bytes() for path in paths if path.is_file()}

    import boto3

    bucket, prefix = root.removeprefix("s3://").split("/", 1)
    objects = boto3.resource("s3").Bucket(bucket).objects.filter(Prefix=f"{prefix}/")
    return {found.key.removeprefix(f"{prefix}/"): found.get()["Body"].read() for found in objects}


def moment(number, unit, largest, zone):
    if abs(number) == largest:
        return "infinity" if number > 0 else "-infinity"
    return (EPOCH + datetime.timedelta(**{unit: number})).isoformat() + zone


def texts(column):
    def each(values, write):
        return [None if value is None else write(value) for value in values.to_pylist()]

    if pyarrow.types.is_timestamp(column.type):
        zone = "Z" if column.type.tz else ""
        return each(column.cast("int64"), lambda number: moment(number, "microseconds", 2**63 - 1, zone))
    if pyarrow.types.is_date(column.type):
        return each(column.cast("int32"), lambda number: moment(number, "days", 2**31 - 1, ""))
    return each(column, lambda value: "\\x" + value.hex() if isinstance(value, bytes) else str(value))


def record(row):
    def quoted(text):
        return "" if text is None else '"' + text.replace("\\", "\\\\").replace('"', '""') + '"'

    return "(" + ",".join(map(quoted, row)) + ")"


def rows(table):
    return [record(row) for row in zip(*map(texts, table.columns))]


root = sys.argv[1]
lake = {"tables": {}, "everything": ""}

for path, content in files(root).items():
    is_parquet = path.endswith(".parquet")
    lake["everything"] += content.decode(errors="replace")
    if is_parquet:
        lake["everything"] += "".join(rows(pyarrow.parquet.ParquetFile(io.BytesIO(content)).read()))

    name = path.split("/")[0]
    if "_delta_log" in path and path.endswith(".json") and name not in lake["tables"]:
        delta = deltalake.DeltaTable(f"{root}/{name}")
        table = delta.to_pyarrow_table()
        lake["tables"][name] = {
            "columns": table.column_names,
            "types": [str(field.type) for field in table.schema],
            "rows": rows(table),
            "files": sorted(uri.rsplit("/", 1)[1] for uri in delta.file_uris()),
            "reader_version": delta.protocol().min_reader_version,
        }

print(json.dumps(lake), flush=True)

# Arrow's threads can abort the interpreter while it shuts down.
os._exit(0)
