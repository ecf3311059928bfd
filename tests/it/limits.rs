//! Small inputs that stand for huge ones are refused by name, in 2 GB of memory.

use std::io::{Cursor, Read, Write};
use std::process::Command;
use std::sync::Arc;

use parquet::data_type::{ByteArray, ByteArrayType};
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;
use rust_xlsxwriter::Workbook;
use zip::write::SimpleFileOptions;

use crate::support::{Run, THINGS, Things, World};

const MB: usize = 1 << 20;
const VALUE_LIMIT: &str = "limit of 16 MB";

fn under_limit(world: &World, limit: &str, arguments: &str) -> Run {
    let script = format!("ulimit {limit}; exec \"$0\" {arguments} --threads 2");
    let mut command = Command::new("bash");

    command.args(["-c", &script, env!("CARGO_BIN_EXE_rawvault")]);
    Run::of(
        command
            .current_dir(world.folder.path())
            .env("RAWVAULT_DB", &world.url),
    )
}

fn load_in_2_gb(world: &World, bytes: impl AsRef<[u8]>) -> Run {
    world.write("input", bytes);

    under_limit(world, "-v 2097152", "load src input")
}

/// A workbook whose rows all have one shared text of so many MB.
fn workbook(rows: u32, megabytes: usize) -> Vec<u8> {
    const MARK: &str = "MARK";

    let mut book = Workbook::new();
    let sheet = book.add_worksheet();
    sheet.write_row(0, 0, ["k", "v"]).unwrap();
    for row in 1..=rows {
        sheet
            .write(row, 0, row)
            .unwrap()
            .write(row, 1, MARK)
            .unwrap();
    }

    let mut small = zip::ZipArchive::new(Cursor::new(book.save_to_buffer().unwrap())).unwrap();
    let mut large = zip::ZipWriter::new(Cursor::new(Vec::new()));
    let stored = SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored);

    for index in 0..small.len() {
        let mut part = small.by_index(index).unwrap();
        let mut text = String::new();
        part.read_to_string(&mut text).unwrap();
        large
            .start_file(String::from_utf8_lossy(part.name_raw()), stored)
            .unwrap();

        let (before, after) = text.split_once(MARK).unwrap_or((&text, ""));
        large.write_all(before.as_bytes()).unwrap();
        if !after.is_empty() {
            large.write_all(&vec![b'x'; megabytes * MB]).unwrap();
        }
        large.write_all(after.as_bytes()).unwrap();
    }
    large.finish().unwrap().into_inner()
}

#[test]
fn a_workbook_with_one_long_text_in_many_cells() {
    load_in_2_gb(&World::new(THINGS), workbook(200, 30)).refused(&["row 2", VALUE_LIMIT]);
}

#[test]
fn a_workbook_with_one_huge_cell() {
    load_in_2_gb(&World::new(THINGS), workbook(1, 700)).refused(&[VALUE_LIMIT]);
}

#[test]
fn a_parquet_dictionary_with_one_long_value_for_many_rows() {
    let schema = "message m { required binary k (UTF8); }";
    let schema = Arc::new(parquet::schema::parser::parse_message_type(schema).unwrap());
    let properties = WriterProperties::builder()
        .set_dictionary_page_size_limit(64 * MB)
        .set_statistics_enabled(parquet::file::properties::EnabledStatistics::None);

    let mut bytes = Vec::new();
    let mut writer =
        SerializedFileWriter::new(&mut bytes, schema, properties.build().into()).unwrap();
    let mut group = writer.next_row_group().unwrap();
    let mut column = group.next_column().unwrap().unwrap();
    let values = vec![ByteArray::from(vec![b'x'; 20 * MB]); 130];
    column
        .typed::<ByteArrayType>()
        .write_batch(&values, None, None)
        .unwrap();
    column.close().unwrap();
    group.close().unwrap();
    writer.close().unwrap();

    let world = Things::default().columns("k: text").satellite("").world();
    load_in_2_gb(&world, bytes).refused(&["row 1", VALUE_LIMIT]);
}

#[test]
fn a_json_document_of_huge_numbers() {
    let world = Things::default().columns("k: text, v: jsonb").world();
    let numbers = vec!["1e32000"; 200_000].join(",");

    load_in_2_gb(&world, format!("k,v\na,\"[{numbers}]\"\n")).refused(&["input:2", VALUE_LIMIT]);
}

#[test]
fn derived_columns_that_double_again_and_again() {
    let mut columns = String::from("k: text, c0: text, v: { coalesce: [c40] }");
    for level in 1..=40 {
        columns += &format!(", c{level}: {{ concat: [c{0}, c{0}] }}", level - 1);
    }
    let world = Things::default().columns(&columns).world();

    load_in_2_gb(&world, "k,c0\na,xx\n").refused(&["input:2", VALUE_LIMIT]);
}

#[test]
fn a_row_of_millions_of_commas() {
    let text = format!("k,v\n{}\n", ",".repeat(4_000_000));

    load_in_2_gb(&World::new(THINGS), text).refused(&["input:2", "limit of 100,000 fields"]);
}

#[test]
fn a_key_that_no_index_can_hold_is_a_bad_row() {
    let world = Things::default().setting("on_bad_row: quarantine").world();

    world
        .load("src", 1, &format!("k,v / a,1 / {},2", "k".repeat(3_000)))
        .ok();

    assert_eq!(world.q("select k from sat_thing_current"), "a");
    assert_eq!(
        world.q("select line, reason like '`k` has 3001 bytes%' from quarantine"),
        "3 t"
    );
}

#[test]
fn a_row_that_no_page_can_hold_is_a_bad_row() {
    let names: Vec<String> = (0..1_100).map(|number| format!("c{number}")).collect();
    let columns = format!("k: text, {}: bigint", names.join(": bigint, "));
    let satellite = format!("columns: [{}]", names.join(", "));
    let world = Things::default()
        .columns(&columns)
        .satellite(&satellite)
        .world();

    let lines = format!(
        "k,{} / a{} / b{}",
        names.join(","),
        ",".repeat(1_100),
        ",1".repeat(1_100)
    );

    world
        .load("src", 1, &lines)
        .refused(&["1 fault", "day1.csv:3", "sat_thing"]);
}

#[test]
fn a_batch_may_have_more_files_than_a_process_may_open() {
    let world = Things::default().setting("files: 'part_*.csv'").world();
    for number in 0..150 {
        world.write(&format!("part_{number}.csv"), format!("k,v\n{number},x\n"));
    }

    under_limit(&world, "-n 64", "run").ok();

    assert_eq!(world.q("select count(*) from sat_thing_current"), "150");
}

#[test]
fn each_date_of_an_ldts_column_records_only_its_own_files() {
    let things = Things::default()
        .columns("k: text, v: text, day: date")
        .delivery("delta");
    let world = things
        .setting("files: 'part_*.csv', ldts: day, rsrc: { file: true }")
        .world();
    world.write("part_1.csv", "k,v,day\na,1,2024-01-01\n");
    world.write("part_2.csv", "k,v,day\na,2,2024-01-02\n");

    world.run("run").ok();

    assert_eq!(
        world.q("select jsonb_array_length(inputs) from loads"),
        "1; 1"
    );
    assert_eq!(
        world.q("select rsrc from sat_thing_history order by ldts"),
        "part_1.csv; part_2.csv"
    );
}
