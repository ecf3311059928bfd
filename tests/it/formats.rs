//! The same data gives the same hashes in every format.

use std::assert_matches;
use std::sync::Arc;

use parquet::data_type::{
    BoolType, ByteArrayType, DoubleType, FixedLenByteArrayType, Int32Type, Int64Type,
};
use parquet::file::writer::SerializedFileWriter;
use rust_xlsxwriter::{ExcelDateTime, Format, Formula, Workbook};

use crate::support::{THINGS, Things, World};

const MODEL: &str = "
sources:
  src:
    delivery: snapshot
    timezone: Europe/Berlin
    columns: { k: text, i: integer, b: bigint, n: 'numeric(12,2)', f: double, yes: boolean, \
        d: date, t: time, ts: timestamp, tz: timestamptz, u: uuid, j: jsonb, x: bytea }
hubs: { thing: { key: k } }
links: { all: { kind: counter, from: src, hubs: [thing], \
    columns: &all [i, b, n, f, yes, d, t, ts, tz, u, j, x] } }
satellites: { thing: { of: thing, from: src, columns: *all } }
";
const NAMES: [&str; 13] = [
    "k", "i", "b", "n", "f", "yes", "d", "t", "ts", "tz", "u", "j", "x",
];
const UUID: &str = "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11";

fn workbook() -> Vec<u8> {
    let mut book = Workbook::new();

    book.add_worksheet().write(0, 0, "Notes").unwrap();
    let sheet = book.add_worksheet();
    sheet
        .write(0, 1, "A title")
        .unwrap()
        .write_row(2, 1, NAMES)
        .unwrap();
    sheet
        .write_row(
            3,
            1,
            [7.0, -5.0, 999_999_999_999_999.0, 3.0 * 1.1, 0.1 + 0.2],
        )
        .unwrap()
        .write(3, 6, true)
        .unwrap();

    for (column, text) in (7..).zip([
        "2024-02-29",
        "13:45:30.25",
        "2024-02-29 13:45:30",
        "2024-07-01 14:00:00",
    ]) {
        sheet
            .write_with_format(
                3,
                column,
                ExcelDateTime::parse_from_str(text).unwrap(),
                &Format::new().set_num_format("yyyy-mm-dd hh:mm"),
            )
            .unwrap();
    }

    sheet
        .write_row(3, 11, [UUID, r#"{"a":[1]}"#, r"\x00ff"])
        .unwrap()
        .write(5, 1, " Ü ")
        .unwrap();
    book.save_to_buffer().unwrap()
}

fn parquet(nanos: i64) -> Vec<u8> {
    let schema = "message m { required binary k (STRING); optional int32 i; optional int64 b; \
                  optional fixed_len_byte_array(6) n (DECIMAL(14,4));
        optional double f; optional boolean yes; optional int32 d (DATE); \
            optional int64 t (TIME(MICROS,false)); optional int64 ts (TIMESTAMP(NANOS,false));
        optional int64 tz (TIMESTAMP(MILLIS,true)); optional fixed_len_byte_array(16) u (UUID); \
            optional binary j (JSON); optional binary x; }";
    let mut file = SerializedFileWriter::new(
        Vec::new(),
        Arc::new(parquet::schema::parser::parse_message_type(schema).unwrap()),
        Arc::default(),
    )
    .unwrap();
    let mut group = file.next_row_group().unwrap();

    macro_rules! columns {
        ($($ty:ident $($value:expr),+;)+) => {$(
            let mut column = group.next_column().unwrap().unwrap();
            column.typed::<$ty>().write_batch(&[$($value.into()),+], Some(&[1, 0]), None).unwrap();
            column.close().unwrap();
        )+};
    }
    columns! {
        ByteArrayType "7", "Ü";
        Int32Type -5;
        Int64Type 999_999_999_999_999i64;
        FixedLenByteArrayType vec![0, 0, 0, 0, 0x80, 0xE8];
        DoubleType 0.1f64 + 0.2;
        BoolType true;
        Int32Type 19_782;
        Int64Type 49_530_250_000i64;
        Int64Type 1_709_214_330_000_000_000 + nanos;
        Int64Type 1_719_835_200_000i64;
        FixedLenByteArrayType hex::decode(UUID.replace('-', "")).unwrap();
        ByteArrayType r#"{"a": [1.0]}"#;
        ByteArrayType vec![0, 255];
    }
    group.close().unwrap();
    file.into_inner().unwrap()
}

#[test]
fn csv_xlsx_parquet_json_lines_and_a_query_agree() {
    let world = World::new(MODEL);
    let numbers = "7;-5;999999999999999;3,30;0,30000000000000004";
    let times = "29.02.2024;13:45:30.25;2024-02-29 13:45:30;2024-07-01T12:00Z";
    let values = format!(r#"{numbers};yes;{times};{UUID};{{"a":[1]}};\x00FF"#);

    world
        .load(
            "src",
            1,
            &format!("{} / {values} / Ü;;;;;;;;;;;;", NAMES.join(";")),
        )
        .ok();
    let before = world.dump();
    let json = [
        r#"{"k": "U\u0308", "i": null}"#,
        "\n",
        r#"{"k": 7, "i": -5, "b": 999999999999999, "n": 3.3, "f": 0.30000000000000004, "#,
        r#""yes": true, "d": "2024-02-29", "t": "13:45:30.250", "ts": "2024-02-29T13:45:30", "#,
        &format!(r#""tz": "2024-07-01T14:00:00+02:00", "u": "{UUID}", "#),
        r#""j": {"a": [1]}, "x": "\\x00ff"}"#,
    ]
    .concat();
    for (bytes, n) in [workbook(), parquet(0), json.into()].iter().zip(2..) {
        world.load_bytes("src", n, bytes).ok();
        assert_eq!(world.dump(), before, "day {n}");
    }

    world
        .load_bytes("src", 5, parquet(1))
        .refused(&["`ts`", "finer than the microsecond"]);

    world.q("create table public.copy as select * from sat_thing_current");

    // A setting for the files must not reach a query's real numbers and dates.
    world.edit(
        "    timezone:",
        &format!(
            "    decimal: ','\n    date_format: '%m/%d/%y'\n    query: select {} \
             from public.copy;\n    timezone:",
            NAMES.join(", ")
        ),
    );
    world.run("run").ok();
    assert_eq!(world.dump(), before);
    assert_eq!(
        world.q("select count(*), count(distinct content) from loads"),
        "5 1"
    );
}

#[test]
fn json_keeps_big_numbers_and_strings_exactly() {
    let world = Things::default()
        .columns("k: text, v: text, n: numeric")
        .satellite("columns: [v, n], end_date: true")
        .world();

    world
        .load(
            "src",
            1,
            concat!(
                r#"{"k": " a ", "v": " x ", "n": 12345678901234567890.123456789012345678} / "#,
                r#"{"K": "b", "v": ""}"#
            ),
        )
        .ok();
    assert_eq!(
        world.q("select k, '[' || v || ']', n from sat_thing_current order by 1"),
        "a [ x ] 12345678901234567890.123456789012345678; b [] ∅"
    );

    world
        .load(
            "src",
            2,
            r#"{"k": "a", "v": "x", "n": 1} / {"k": "b", "v": "#,
        )
        .refused(&["day2.csv:2", "not a JSON object"]);
    world
        .load("src", 2, r#"{"k": "a", "v": "x", "n": 1, "v": "y"}"#)
        .refused(&["twice"]);
    world
        .load("src", 2, r#"{"k": "a", "v": "x"}"#)
        .refused(&["lacks `n`"]);
    world
        .load("src", 2, r#"[{"k": "a"}]"#)
        .refused(&["lacks `v`"]);
}

#[test]
fn a_workbook_is_refused_where_it_is_in_doubt() {
    let world = World::new(THINGS);
    let mut book = Workbook::new();

    book.add_worksheet()
        .set_name("Old")
        .unwrap()
        .write_row_matrix(0, 0, [["k", "v"], ["a", "1"]])
        .unwrap();
    let new = book
        .add_worksheet()
        .set_name("New")
        .unwrap()
        .write_row(0, 0, ["k", "v"])
        .unwrap();
    new.write(1, 0, "a")
        .unwrap()
        .write(1, 1, Formula::new("1/0").set_result("#DIV/0!"))
        .unwrap()
        .write(2, 0, 1.234_567_890_123_456_7e18)
        .unwrap();
    let bytes = book.save_to_buffer().unwrap();
    world
        .load_bytes("src", 1, &bytes)
        .refused(&["Old, New", "`sheet`"]);

    world.edit("delivery:", "sheet: Neww, delivery:");
    world
        .load_bytes("src", 1, &bytes)
        .refused(&["did you mean `New`"]);

    world.edit("Neww", "new");
    world.load_bytes("src", 1, &bytes).refused(&[
        "day1.csv:2",
        "#DIV/0!",
        "day1.csv:3",
        "lost its last digits",
    ]);
}

#[test]
fn a_damaged_binary_file_is_refused() {
    let world = World::new(MODEL);

    for whole in [workbook(), parquet(0)] {
        world
            .load_bytes("src", 1, &whole[..whole.len() - 30])
            .refused(&["damaged or cut off"]);

        for at in (8..whole.len()).step_by(whole.len() / 12) {
            let mut bytes = whole.clone();

            bytes[at] ^= 0xFF;
            let run = world.load_bytes("src --dry-run", 1, bytes);

            assert_matches!(run.status, Some(0 | 1), "{run:?}");
        }
    }
}
