//! Each format, and how to write a day's rows in it.

use serde_json::{Value, json};

use super::Row;
use crate::support::files::{gzipped, ods, ods_text, parquet, zipped};

const HEADER: Row = ["op", "k", "v"];

pub struct Format {
    /// That of its source, and of its tables.
    pub name: &'static str,
    /// The module of `src/source/format` that reads it.
    pub module: &'static str,
    pub settings: &'static str,
    /// Writes the rows of a day with this number.
    pub write: fn(&[Row], u32) -> Vec<u8>,
}

pub const FORMATS: [Format; 13] = [
    Format {
        name: "csv",
        module: "delimited",
        settings: "",
        write: |rows, _| csv(rows).into(),
    },
    Format {
        name: "gzip",
        module: "compressed",
        settings: "",
        write: |rows, _| gzipped(&csv(rows)),
    },
    Format {
        name: "zstd",
        module: "compressed",
        settings: "",
        write: |rows, _| zstd::encode_all(csv(rows).as_bytes(), 1).unwrap(),
    },
    Format {
        name: "zip",
        module: "zipped",
        settings: "",
        write: |rows, _| zipped(&[("rows.csv", &csv(rows))]),
    },
    Format {
        name: "postgres_text",
        module: "delimited",
        settings: "format: postgres_text, header: false,",
        write: |rows, _| lines(rows, |row| row.join("\t")).into(),
    },
    Format {
        name: "fixed_width",
        module: "fixed_width",
        settings: "header: false,",
        write: |rows, _| lines(rows, |row| row.concat()).into(),
    },
    Format {
        name: "xlsx",
        module: "excel",
        settings: "",
        write: |rows, _| xlsx(rows),
    },
    Format {
        name: "ods",
        module: "excel",
        settings: "",
        write: |rows, _| {
            ods(&Vec::from_iter(
                with_header(rows).map(|row| row.map(ods_text).concat()),
            ))
        },
    },
    Format {
        name: "parquet",
        module: "parquet",
        settings: "",
        write: |rows, _| parquet_of(rows),
    },
    Format {
        name: "json_lines",
        module: "json",
        settings: "",
        write: |rows, _| lines(rows, |row| object(row).to_string()).into(),
    },
    Format {
        name: "json_array",
        module: "json",
        settings: "",
        write: |rows, _| objects(rows).to_string().into(),
    },
    Format {
        name: "json_document",
        module: "json",
        settings: "records: /rows,",
        write: |rows, _| json!({ "rows": objects(rows) }).to_string().into(),
    },
    Format {
        name: "debezium",
        module: "debezium",
        settings: "format: debezium,",
        write: debezium,
    },
];

/// A query's result is no file.
pub const RESULT: Format = Format {
    name: "result",
    module: "spool",
    settings: "",
    write: |_, _| Vec::new(),
};

fn with_header(rows: &[Row]) -> impl Iterator<Item = Row> {
    [HEADER].into_iter().chain(rows.iter().copied())
}

fn lines(rows: &[Row], write: impl Fn(Row) -> String) -> String {
    rows.iter().map(|&row| write(row) + "\n").collect()
}

pub fn csv(rows: &[Row]) -> String {
    with_header(rows).map(|row| row.join(",") + "\n").collect()
}

fn object([op, k, v]: Row) -> Value {
    json!({ "op": op, "k": k, "v": v })
}

fn objects(rows: &[Row]) -> Value {
    rows.iter().copied().map(object).collect()
}

fn xlsx(rows: &[Row]) -> Vec<u8> {
    let mut workbook = rust_xlsxwriter::Workbook::new();
    workbook
        .add_worksheet()
        .write_row_matrix(0, 0, with_header(rows))
        .unwrap();
    workbook.save_to_buffer().unwrap()
}

fn parquet_of(rows: &[Row]) -> Vec<u8> {
    let column = |cell: usize| {
        (
            HEADER[cell],
            "STRING",
            rows.iter().map(|row| row[cell].into()).collect(),
        )
    };
    parquet(&[0, 1, 2].map(column))
}

fn debezium(rows: &[Row], day: u32) -> Vec<u8> {
    let source = json!({ "table": "t", "file": "bin.000001", "pos": day });
    let event = |row: Row| {
        let side = if row[0] == "d" { "before" } else { "after" };
        json!({ "op": row[0], side: object(row), "source": source }).to_string()
    };
    lines(rows, event).into()
}
