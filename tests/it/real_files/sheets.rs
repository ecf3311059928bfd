//! OpenDocument and Excel sheets.

use super::things;
use crate::support::files::{ods, ods_text};

#[test]
fn an_opendocument_sheet_is_read() {
    let world = things("", "n: numeric, day: date", "n, day");
    let header = ["k", "n", "day"].map(ods_text).concat();
    let row = ods_text("A")
        + r#"<table:table-cell office:value-type="float" office:value="1.25"/>"#
        + r#"<table:table-cell office:value-type="date" office:date-value="2024-03-01"/>"#;

    world.load_bytes("src", 1, ods(&[header, row])).ok();

    assert_eq!(
        world.q("select k, n, day from sat_thing_current"),
        "A 1.25 2024-03-01"
    );
}

/// A sheet with the columns `k` and `v`, and one row with this cell for `v`.
fn ods_with(cell: &str) -> Vec<u8> {
    ods(&[ods_text("k") + &ods_text("v"), ods_text("A") + cell])
}

#[test]
fn an_opendocument_time_is_a_duration_whose_parts_may_be_missing() {
    let world = things("", "v: time", "v");

    for ((duration, time), day) in [("PT45M", "00:45:00"), ("PT7H3M0.5S", "07:03:00.5")]
        .into_iter()
        .zip(1..)
    {
        let cell = format!(
            r#"<table:table-cell office:value-type="time" office:time-value="{duration}"/>"#
        );
        world.load_bytes("src", day, ods_with(&cell)).ok();
        assert_eq!(world.q("select v from sat_thing_current"), time);
    }
}

#[test]
fn an_opendocument_text_is_the_same_however_its_xml_is_written() {
    let world = things("", "v: text", "v");
    let comment = "<office:annotation><text:p>seen</text:p></office:annotation>";
    let indented = format!(
        "\n {comment}\n <text:p>a &amp;<text:s text:c=\"2\"/>b</text:p>\n <text:p>c</text:p>\n"
    );
    let contents = [
        ("<text:p><![CDATA[12.50]]></text:p>", "12.50"),
        ("<text:p>a<![CDATA[<&>]]>b</text:p>", "a<&>b"),
        (&indented, "a &  b\nc"),
    ];

    for ((content, text), day) in contents.into_iter().zip(1..) {
        let cell =
            format!(r#"<table:table-cell office:value-type="string">{content}</table:table-cell>"#);
        world.load_bytes("src", day, ods_with(&cell)).ok();
        assert_eq!(world.q("select v from sat_thing_current"), text);
    }
}

#[test]
fn an_opendocument_formula_with_no_result_or_an_error_is_a_bad_row() {
    let world = things("", "v: numeric", "v");
    let formula = r#"<table:table-cell table:formula="of:=[.A2]""#;
    let error = r##"office:value-type="string" office:string-value="" calcext:value-type="error"><text:p>#DIV/0!</text:p></table:table-cell>"##;

    world
        .load_bytes("src", 1, ods_with(&format!("{formula}/>")))
        .refused(&["formula"]);
    world
        .load_bytes("src", 1, ods_with(&format!("{formula} {error}")))
        .refused(&["#DIV/0!"]);

    let only_formulas = format!("{formula}/>").repeat(2);
    let header = ods_text("k") + &ods_text("v");
    let last_row_is_faulty = ods(&[header, ods_text("A") + &ods_text("1"), only_formulas]);
    world
        .load_bytes("src", 1, last_row_is_faulty)
        .refused(&["formula"]);

    // This is how a formula is stored that has given the empty text.
    world
        .load_bytes(
            "src",
            1,
            ods_with(&format!("{formula}><text:p/></table:table-cell>")),
        )
        .ok();
    assert_eq!(world.q("select k, v from sat_thing_current"), "A ∅");
}

#[test]
fn a_value_to_the_right_of_a_sheets_header_is_reported() {
    let world = things("", "v: text", "v");
    let mut workbook = rust_xlsxwriter::Workbook::new();
    let sheet = workbook.add_worksheet();
    sheet.write_row(0, 0, ["k", "v"]).unwrap();
    sheet.write_row(1, 0, ["A", "x", "", "stray"]).unwrap();

    world
        .load_bytes("src", 1, workbook.save_to_buffer().unwrap())
        .ends(0, &["column 4, which has no header"]);
}
