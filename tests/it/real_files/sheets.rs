//! OpenDocument and Excel sheets.

use super::things;
use crate::support::files::{ods, ods_of_sheets, ods_text};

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
fn an_opendocument_text_is_what_the_paragraphs_of_its_cell_hold() {
    let world = things("", "v: text", "v");
    let comment = "<office:annotation><text:p>seen</text:p></office:annotation>";
    let indented = format!(
        "\n {comment}\n <text:p>a &amp;<text:s text:c=\"2\"/>b</text:p>\n <text:p>c</text:p>\n"
    );
    let drawing = "<draw:frame><draw:text-box><text:p>note</text:p></draw:text-box>\
                   <svg:title>Logo</svg:title></draw:frame>";
    let with_drawing = format!("{drawing}<text:p>C1</text:p>{drawing}");
    let headings = "<text:h><text:span>a</text:span> <text:span>b</text:span></text:h>\
                    <text:h>c</text:h>";
    let contents = [
        ("<text:p><![CDATA[12.50]]></text:p>", "12.50"),
        ("<text:p>a<![CDATA[<&>]]>b</text:p>", "a<&>b"),
        (&indented, "a &  b\nc"),
        (&with_drawing, "C1"),
        (headings, "a b\nc"),
    ];

    for ((content, text), day) in contents.into_iter().zip(1..) {
        let cell =
            format!(r#"<table:table-cell office:value-type="string">{content}</table:table-cell>"#);
        world.load_bytes("src", day, ods_with(&cell)).ok();
        assert_eq!(world.q("select v from sat_thing_current"), text);
    }
}

#[test]
fn an_opendocument_cell_with_no_stored_value_has_the_text_that_it_shows() {
    let world = things("", "v: numeric", "v");
    let cells = [
        ("", "1"),
        (r#"table:formula="of:=1+1""#, "2"),
        (r#"office:value-type="float""#, "3"),
    ];

    for ((attributes, shown), day) in cells.into_iter().zip(1..) {
        let cell =
            format!("<table:table-cell {attributes}><text:p>{shown}</text:p></table:table-cell>");
        world.load_bytes("src", day, ods_with(&cell)).ok();
        assert_eq!(world.q("select v from sat_thing_current"), shown);
    }
}

#[test]
fn opendocument_sheets_whose_names_differ_by_a_space_keep_their_cells() {
    let world = things("", "v: text", "v");
    let data = [
        ods_text("k") + &ods_text("v"),
        ods_text("A") + &ods_text("1"),
    ];
    let notes = [ods_text("remark"), ods_text("B") + &ods_text("2")];

    let file = ods_of_sheets(&[("S ", &notes), ("S", &data), (" S", &notes)]);
    world.load_bytes("src", 1, file).ok();

    assert_eq!(world.q("select k, v from sat_thing_current"), "A 1");
}

#[test]
fn an_opendocument_cell_with_a_table_or_endless_spaces_is_refused() {
    let world = things("", "v: text", "v");
    let table = r#"<table:table-cell><table:table table:name="inner"/></table:table-cell>"#;
    let spaces = ods_text(&r#"<text:s text:c="60000"/>"#.repeat(2));

    world
        .load_bytes("src", 1, ods_with(table))
        .refused(&["another table inside"]);
    world
        .load_bytes("src", 1, ods_with(&spaces))
        .refused(&["over 65535 spaces"]);
}

#[test]
fn an_opendocument_formula_with_no_result_or_an_error_is_a_bad_row() {
    let world = things("", "v: numeric", "v");
    let formula = r#"<table:table-cell table:formula="of:=[.A2]""#;
    let error = r##"office:value-type="string" office:string-value="" calcext:value-type="error"><text:p>#DIV/0!</text:p></table:table-cell>"##;

    let typed = |name| format!(r#"office:value-type="{name}""#);
    for value_type in [String::new(), typed("float"), typed("string")] {
        world
            .load_bytes("src", 1, ods_with(&format!("{formula} {value_type}/>")))
            .refused(&["formula"]);
    }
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
fn an_opendocument_error_is_a_bad_row_whichever_program_has_saved_it() {
    let world = things("", "v: text", "v");
    let formula = |value_type: &str, attributes: &str, shown: &str| {
        ods_with(&format!(
            r#"<table:table-cell table:formula="of:=[.A2]" office:value-type="{value_type}" {attributes}><text:p>{shown}</text:p></table:table-cell>"#
        ))
    };
    let errors = [
        ("float", r#"office:value="0""#, "#DIV/0!"),
        ("float", r#"office:value="0""#, "Fehler:502"),
        ("string", r#"office:string-value="""#, "#N/A"),
        ("string", r##"gnm:error-value="#REF!""##, "#REF!"),
        ("error", r##"office:string-value="#NUM!""##, "#NUM!"),
    ];

    for (value_type, attributes, shown) in errors {
        world
            .load_bytes("src", 1, formula(value_type, attributes, shown))
            .refused(&[shown]);
    }

    let colour = formula("string", r##"office:string-value="#FF0000""##, "#FF0000");
    world.load_bytes("src", 1, colour).ok();
    assert_eq!(world.q("select v from sat_thing_current"), "#FF0000");
}

#[test]
fn an_opendocument_boolean_is_read_in_every_spelling() {
    let world = things("", "v: boolean", "v");
    let spellings = [("True", "t"), ("false", "f"), ("1", "t")];

    for ((spelling, truth), day) in spellings.into_iter().zip(1..) {
        let cell = format!(
            r#"<table:table-cell office:value-type="boolean" office:boolean-value="{spelling}"/>"#
        );
        world.load_bytes("src", day, ods_with(&cell)).ok();
        assert_eq!(world.q("select v from sat_thing_current"), truth);
    }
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
