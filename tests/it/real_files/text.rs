//! Quotes, escapes, fixed widths and compression in text files.

use std::io::Write;

use super::things;

#[test]
fn two_stray_quotes_do_not_swallow_the_rows_between_them() {
    let world = things("", "name: text, n: integer", "name, n");
    let rows = "k\tname\tn / A\t\"Pipe\t1 / B\tNail\t2 / C\tBolt\t3 / D\tHose 12\"\t4";

    world.load("src", 1, rows).refused(&["quote"]);
    world.edit("delivery:", "quote: none, delivery:");
    world.load("src", 1, rows).ok();

    assert_eq!(world.q("select sum(n) from sat_thing_current"), "10");
}

#[test]
fn quotes_may_be_escaped_by_a_backslash() {
    let world = things("", "v: text", "v");
    let rows = r#"k,v / A,"a \"b\", c" / B,"C:\\" / C,x\y / D,"\d""#;

    world.load("src", 1, rows).refused(&["`escape`"]);
    world.edit("delivery:", r"escape: '\', delivery:");
    world.load("src", 1, rows).ok();
    assert_eq!(
        world.q("select v from sat_thing_current order by k"),
        r#"a "b", c; C:\; x\y; \d"#
    );
}

#[test]
fn cells_that_are_wrapped_for_excel_give_what_they_hold() {
    let world = things(
        "",
        "n: numeric, day: date, raw: { verbatim: true }",
        "n, day, raw",
    );
    let rows = r#"="k",n,day,raw / ="007",="1,200.50",="20240229",="x" / "=""008""",="",,=A1"#;

    world.load("src", 1, rows).ok();
    assert_eq!(
        world.q("select k, n, day, raw from sat_thing_current order by k"),
        r#"007 1200.5 2024-02-29 ="x"; 008 ∅ ∅ =A1"#
    );
}

#[test]
fn a_file_with_no_header_is_read_by_position_or_by_character() {
    let world = things("header: false,", "n: integer", "n");
    world.load("src", 1, "A,1 / B,2").ok();

    world.edit(
        "k: text, n: integer",
        "k: { start: 1, length: 4 }, n: { type: integer, start: 5, length: 6 }",
    );
    world.load("src", 2, "A,B 000010 / C   000020").ok();

    assert_eq!(
        world.q("select k, n from sat_thing_current order by n"),
        "A 1; B 2; A,B 10; C 20"
    );
}

#[test]
fn a_cut_off_line_of_fixed_widths_and_a_path_that_leads_nowhere_are_bad_rows() {
    let world = things(
        "header: false,",
        "n: { type: integer, start: 3, length: 6 }",
        "n",
    );
    world.edit("k: text", "k: { start: 1, length: 2 }");
    world
        .load_bytes("src", 1, "A1000010\nA200005")
        .refused(&["cut off"]);

    let world = things("", "n: { type: integer, path: /a/b }", "n");
    world
        .load(
            "src",
            1,
            r#"{"k": "A", "a": {"b": 1}} / {"k": "B", "a": [{"b": 7}]}"#,
        )
        .refused(&["day1.csv:2", "`path`"]);
}

#[test]
fn postgresqls_text_format_has_escapes_and_nulls() {
    let world = things("format: postgres_text, header: false,", "v: text", "v");

    world
        .load_bytes("src", 1, "A\t\"a\\tb\\\\\nB\t\\N\nC\t\n")
        .ok();

    assert_eq!(
        world.q("select k, to_json(v) from sat_thing_current order by 1"),
        r#"A "\"a\tb\\"; B ∅; C """#
    );
}

#[test]
fn zstd_may_start_with_a_skippable_frame_and_have_a_long_window() {
    let world = things("", "v: text", "v");
    let mut encoder = zstd::Encoder::new(vec![0x50, 0x2A, 0x4D, 0x18, 1, 0, 0, 0, 7], 1).unwrap();
    encoder.window_log(28).unwrap();
    encoder.write_all(b"k,v\nA,x\n").unwrap();

    world.load_bytes("src", 1, encoder.finish().unwrap()).ok();

    assert_eq!(world.q("select k, v from sat_thing_current"), "A x");
}

#[test]
fn a_web_page_is_named_as_one() {
    let world = things("", "v: text", "v");

    world
        .load("src", 1, "<HTML><table><tr><td>k,v</td></tr></table>")
        .refused(&["HTML"]);
}
