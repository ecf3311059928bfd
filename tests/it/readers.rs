//! Readers keep to their formats' specifications, and refuse what may be cut off or stale.

use std::io::Write;
use std::process::Stdio;

use rust_xlsxwriter::{Format, Formula, Workbook};

use crate::support::{Run, Things, World, day};

/// One row, `a` at 2024-07-01 12:00 UTC, with the note `checksummed`. It was written by pyarrow
/// with `use_deprecated_int96_timestamps` and `write_page_checksum`, and with no compression or
/// statistics.
const INT96_PARQUET: &[u8] = include_bytes!("../fixtures/int96.parquet");

fn typed(ty: &str) -> World {
    Things::default()
        .columns(&format!("k: text, v: {ty}"))
        .world()
}

fn values(world: &World) -> String {
    world.q("select v from sat_thing_current order by k")
}

fn utc_values(world: &World) -> String {
    world.q("select v at time zone 'UTC' from sat_thing_current order by k")
}

fn load_piped(world: &World, path: &str, n: u32, bytes: &[u8]) -> Run {
    let mut command = world.command(&format!("load src {path} --ldts {}", day(n)));
    let mut child = command.stdin(Stdio::piped()).spawn().unwrap();

    child.stdin.take().unwrap().write_all(bytes).unwrap();
    Run::wait(child)
}

#[test]
fn a_pipe_that_stops_inside_a_row_is_refused() {
    let world = typed("numeric");
    let cut = b"k,v\na,1234.56\nb,12";
    let compressed = zstd::encode_all(&cut[..], 0).unwrap();

    load_piped(&world, "-", 1, cut).refused(&["standard input", "line 3", "no line end"]);
    load_piped(&world, "-", 1, &compressed).refused(&["line 3", "no line end"]);
    load_piped(&world, "/dev/stdin", 1, cut).refused(&["line 3", "no line end"]);
    load_piped(&world, "-", 1, b"k,v").refused(&["line 1", "no line end"]);

    let long: String = (0..50_000).map(|n| format!("\nkey{n},1")).collect();
    load_piped(&world, "-", 1, format!("k,v{long}").as_bytes())
        .refused(&["line 50001", "no line end"]);
    assert_eq!(world.q("select count(*) from loads"), "0");
}

#[test]
fn a_file_or_a_json_object_needs_no_last_line_end() {
    let world = typed("numeric");

    world.load_bytes("src", 1, "k,v\na,1").ok();
    load_piped(&world, "-", 2, br#"{"k": "a", "v": 2}"#).ok();
    load_piped(&world, "-", 3, b"k,v\r\na,3\r\n\x1A").ok();
    assert_eq!(
        world.q("select v from sat_thing_history order by ldts"),
        "1; 2; 3"
    );
}

#[test]
fn parquet_int96_is_utc() {
    let world = typed("timestamptz");
    world.edit("delivery:", "timezone: Europe/Berlin, delivery:");
    world.load_bytes("src", 1, INT96_PARQUET).ok();
    assert_eq!(utc_values(&world), "2024-07-01 12:00:00");

    let world = typed("timestamp");
    world.load_bytes("src", 1, INT96_PARQUET).ok();
    assert_eq!(values(&world), "2024-07-01 12:00:00");
}

#[test]
fn a_parquet_page_with_a_wrong_checksum_is_refused() {
    let world = typed("{ header: note }");
    let mut damaged = INT96_PARQUET.to_vec();
    let at = damaged
        .windows(11)
        .position(|bytes| bytes == b"checksummed")
        .unwrap();
    damaged[at] = b'C';

    world
        .load_bytes("src", 1, damaged)
        .refused(&["damaged", "checksum"]);
    world.load_bytes("src", 1, INT96_PARQUET).ok();
    assert_eq!(values(&world), "checksummed");
}

fn workbook_with(value: impl rust_xlsxwriter::IntoExcelData, format: &Format) -> Vec<u8> {
    let mut book = Workbook::new();
    let sheet = book.add_worksheet();

    sheet.write_row(0, 0, ["k", "v"]).unwrap();
    sheet.write(1, 0, "a").unwrap();
    sheet.write_with_format(1, 1, value, format).unwrap();
    book.save_to_buffer().unwrap()
}

/// A spreadsheet drops `fullCalcOnLoad` when it saves the results that it has computed.
fn as_calculated(workbook: &[u8]) -> Vec<u8> {
    let mut old = zip::ZipArchive::new(std::io::Cursor::new(workbook)).unwrap();
    let mut new = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));

    for index in 0..old.len() {
        let part = old.by_index(index).unwrap();

        new.start_file(
            part.name().unwrap(),
            zip::write::SimpleFileOptions::default(),
        )
        .unwrap();
        let xml = std::io::read_to_string(part).unwrap();
        new.write_all(xml.replace(r#" fullCalcOnLoad="1""#, "").as_bytes())
            .unwrap();
    }

    new.finish().unwrap().into_inner()
}

#[test]
fn a_formula_that_was_never_computed_is_a_bad_row() {
    let world = typed("text");
    let plain = Format::new();
    let date = Format::new().set_num_format("yyyy-mm-dd");

    for format in [&plain, &date] {
        world
            .load_bytes("src", 1, workbook_with(Formula::new("2+3"), format))
            .refused(&[":2", "never computed"]);
    }

    world.load_bytes("src", 1, workbook_with(0, &plain)).ok();
    world
        .load_bytes(
            "src",
            2,
            workbook_with(Formula::new("2+3").set_result("5"), &plain),
        )
        .ok();
    world
        .load_bytes(
            "src",
            3,
            as_calculated(&workbook_with(Formula::new("2-2"), &plain)),
        )
        .ok();

    assert_eq!(
        world.q("select v from sat_thing_history order by ldts"),
        "0; 5; 0"
    );
}

#[test]
fn a_spreadsheet_number_of_sixteen_digits_is_a_bad_row() {
    let world = typed("text");

    for number in [1e15, -1e15, 4_111_111_111_111_110.0] {
        world
            .load_bytes("src", 1, workbook_with(number, &Format::new()))
            .refused(&["lost its last digits"]);
    }

    world
        .load_bytes(
            "src",
            1,
            workbook_with(999_999_999_999_999.0, &Format::new()),
        )
        .ok();
    assert_eq!(values(&world), "999999999999999");
}

/// The second sheet has every column.
fn two_sheets(first_header: [&str; 2], is_second_hidden: bool) -> Vec<u8> {
    let mut book = Workbook::new();

    book.add_worksheet()
        .set_name("New")
        .unwrap()
        .write_row_matrix(0, 0, [first_header, ["a", "new"]])
        .unwrap();
    let old = book
        .add_worksheet()
        .set_name("Old")
        .unwrap()
        .set_hidden(is_second_hidden);
    old.write_row_matrix(0, 0, [["k", "v", "note"], ["a", "old", "x"]])
        .unwrap();
    book.save_to_buffer().unwrap()
}

#[test]
fn a_hidden_sheet_is_read_only_by_its_name() {
    let world = typed("text, note: { optional: true }");

    world
        .load_bytes("src", 1, two_sheets(["k", "renamed"], true))
        .refused(&["lacks `v`", "hidden sheet (Old)"]);
    world
        .load_bytes("src", 1, two_sheets(["k", "v"], true))
        .ok();
    assert_eq!(values(&world), "new");

    world.edit("delivery:", "sheet: Old, delivery:");
    world
        .load_bytes("src", 2, two_sheets(["k", "v"], true))
        .ok();
    assert_eq!(values(&world), "old");
}

#[test]
fn two_sheets_that_lack_an_optional_column_are_still_in_doubt() {
    let world = typed("text, other: { optional: true }");

    world
        .load_bytes("src", 1, two_sheets(["k", "v"], false))
        .refused(&["New, Old", "`sheet`"]);
}

#[test]
fn a_json_string_stays_a_string_in_jsonb() {
    let world = typed("jsonb");
    let documents = [
        r#""123""#,
        "123",
        r#""true""#,
        r#"" tea ""#,
        r#""""#,
        r#""{\"a\": 1}""#,
        r#""null""#,
    ];
    let lines: Vec<String> = documents
        .iter()
        .enumerate()
        .map(|(k, v)| format!(r#"{{"k": {k}, "v": {v}}}"#))
        .collect();

    world.load("src", 1, &lines.join(" / ")).ok();
    assert_eq!(values(&world), documents.join("; "));

    // A query gives the same documents, as jsonb or as their text.
    let before = world.dump();
    world.q("create table public.copy as select k, v from sat_thing_current");
    world.edit(
        "delivery:",
        "query: 'select k, v::jsonb from public.copy', delivery:",
    );
    world.run("run").ok();
    world.edit("v::jsonb", "v::text");
    world.run("run").ok();
    assert_eq!(world.dump(), before);
}

#[test]
fn the_first_and_last_instants_load_under_any_time_zone() {
    let instants = "0001-01-01 00:00:00; 9999-12-31 23:59:59";

    for zone in [
        "Europe/Berlin",
        "America/New_York",
        "Pacific/Kiritimati",
        "Asia/Manila",
    ] {
        let world = typed("timestamptz");
        world.edit("delivery:", &format!("timezone: {zone}, delivery:"));
        world
            .load(
                "src",
                1,
                "k,v / a,0001-01-01 00:00:00+00 / b,9999-12-31 23:59:59+00",
            )
            .ok();
        assert_eq!(utc_values(&world), instants, "{zone}");

        world.q("create table public.copy as select k || '2' as k, v from sat_thing_current");
        world.edit("delivery:", "query: select * from public.copy, delivery:");
        world.run("run").ok();
        assert_eq!(
            world.q("select k from sat_thing_current order by k"),
            "a2; b2",
            "{zone}"
        );
        assert_eq!(utc_values(&world), instants, "{zone}");
    }
}

#[test]
fn an_instant_outside_the_years_1_to_9999_is_a_bad_row() {
    for (ty, value) in [
        ("timestamptz", "10000-01-01 01:00:00+01"),
        ("timestamptz", "0001-12-31 18:59:59-05 BC"),
        ("timestamptz", "0002-12-31 23:00:00-05 BC"),
        ("timestamp", "10000-01-01 00:00:00"),
        ("date", "0001-12-31 BC"),
    ] {
        typed(ty)
            .load("src", 1, &format!("k,v / a,{value}"))
            .refused(&["outside the years 1 to 9999"]);
    }
}
