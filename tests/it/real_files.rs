//! Exports as people really save them: total rows, conventions, currencies and odd layouts.

use std::io::Write;

use crate::support::files::{ods, ods_text, zipped};
use crate::support::{Things, World};

fn ledger(settings: &str) -> World {
    World::new(&format!(
        "sources: {{ s: {{ {settings} delivery: snapshot, columns: {{ doc: text, account: text, amount: numeric }} }} }}
hubs: {{ doc: {{ key: doc }} }}
links: {{ posting: {{ kind: counter, from: s, hubs: [doc], columns: [account, amount] }} }}"
    ))
}

/// A delta source `src` with these columns besides `k`, all in the satellite `thing`.
fn things(settings: &str, columns: &str, names: &str) -> World {
    World::new(&format!(
        "sources: {{ src: {{ {settings} delivery: delta, columns: {{ k: text, {columns} }} }} }}
hubs: {{ thing: {{ key: k }} }}
satellites: {{ thing: {{ of: thing, from: src, columns: [{names}] }} }}"
    ))
}

const ROWS: &str = "doc,account,amount / J1,Rent,10.50 / J2,Rent,20.25 / J3,Bank,4.00";
const SUM: &str = "select sum(counter * amount) from link_posting";

#[test]
fn a_row_that_sums_the_others_is_refused_in_any_language() {
    let world = ledger("");

    world
        .load("s", 1, &format!("{ROWS} / Gesamtergebnis,,34.75"))
        .refused(&["totals"]);
    world
        .load(
            "s",
            1,
            &format!("{ROWS} / 合计,,34.75 / Printed on 1 March,,"),
        )
        .refused(&[]);

    world
        .load("s", 1, &format!("{ROWS} / SUM24,Bank,7.00"))
        .ok();
    assert_eq!(world.q(SUM), "41.75");
    world
        .load(
            "s",
            2,
            "doc,account,amount / J1,Rent,1 / J2,Rent,1 / J3,Rent,1 / J4,Rent,3",
        )
        .ok();
    assert_eq!(
        world.q("select sum(counter * amount)::int from link_posting"),
        "6"
    );
}

#[test]
fn a_row_that_only_looks_like_a_total_loads_if_the_model_says_so() {
    let world = ledger("totals: none,");

    world.load("s", 1, &format!("{ROWS} / Rest,,34.75")).ok();

    assert_eq!(
        world.q("select sum(counter * amount) = 69.5 from link_posting"),
        "t"
    );
}

#[test]
fn subtotals_and_a_footer_are_left_out_and_counted() {
    let world = ledger(
        "skip: [{ column: doc, empty: true }, { column: doc, matches: 'Subtotal.*' }], footer: 2,",
    );
    let rows = "doc,account,amount / J1,a,10 / J2,a,20 / ,,30 / J3,b,5 / Subtotal Bank,,5";

    world
        .load(
            "s",
            1,
            &format!("{rows} / All figures are provisional, unaudited, gross, and in euros / END"),
        )
        .ok();

    assert_eq!(world.q(SUM), "35");
    assert_eq!(world.q("select rows_skipped from loads"), "4");
}

#[test]
fn a_convention_holds_from_one_day_to_the_next() {
    let world = things("", "day: date", "day");

    world
        .load("src", 1, "k,day / A,03/04/2024 / B,25/06/2024")
        .ok();
    world
        .load("src", 2, "k,day / A,03/04/2024 / B,06/25/2024")
        .refused(&["date_format"]);
    world.load("src", 2, "k,day / C,05/06/2024").ok();

    assert_eq!(
        world.q("select day from sat_thing_current order by k"),
        "2024-04-03; 2024-06-25; 2024-06-05"
    );
}

#[test]
fn a_column_that_shows_no_convention_takes_its_neighbours() {
    let world = things(
        "",
        "booked: date, due: date, quantity: integer, amount: numeric",
        "booked, due, quantity, amount",
    );

    world
        .load(
            "src",
            1,
            r#"k,booked,due,quantity,amount / A,03/04/2024,25/04/2024,"1.000","12,50""#,
        )
        .ok();

    assert_eq!(
        world.q("select booked, quantity, amount from sat_thing_current"),
        "2024-04-03 1000 12.5"
    );
}

#[test]
fn one_currency_throughout_a_column_is_read_and_another_is_refused() {
    let world = things("", "amount: 'numeric(12,2)'", "amount");

    world
        .load(
            "src",
            1,
            r#"k,amount / A,"$6,000.36" / B,-$7.50 / C,($1.00)"#,
        )
        .ok();
    assert_eq!(
        world.q("select sum(amount) from sat_thing_current"),
        "5991.86"
    );

    world
        .load("src", 2, "k,amount / D,$1.00 / E,£1.00")
        .refused(&["£"]);
    world.load("src", 2, "k,amount / E,£1.00").refused(&["£"]);
}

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
fn an_id_that_a_spreadsheet_has_shortened_is_no_key() {
    for ty in ["bigint", "text"] {
        let world = Things::default()
            .columns(&format!("k: {ty}, v: text"))
            .world();

        world
            .load("src", 1, "k,v / 4.00638E+12,x")
            .refused(&["4.00638E+12"]);
    }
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
fn nested_json_is_read_from_a_zip() {
    let world = things(
        "records: /data/orders,",
        "city: { path: /customer/city }, at: { type: timestamptz, format: epoch_ms }",
        "city, at",
    );
    let document = r#"{"data": {"orders": [
        {"k": "A", "customer": {"city": "York"}, "at": 1709294400000},
        {"k": "B", "customer": null, "at": null}]}}"#;

    world
        .load_bytes(
            "src",
            1,
            zipped(&[("a.json", document), ("b.json", document)]),
        )
        .refused(&["a.json", "b.json"]);
    world
        .load_bytes("src", 1, zipped(&[("d.json", document)]))
        .ok();

    assert_eq!(
        world.q("select k, city, extract(epoch from at)::int from sat_thing_current order by 1"),
        "A York 1709294400; B ∅ ∅"
    );
}

#[test]
fn a_json_key_is_reported_wherever_it_first_stands() {
    let world = things("", "city: text", "city");
    let mut lines: String = (0..50_000)
        .map(|n| format!("{{\"k\": \"K{n}\", \"city\": \"York\"}}\n"))
        .collect();
    lines += "{\"k\": \"X\", \"town\": \"Hull\"}\n";

    world.load_bytes("src", 1, lines).ends(0, &["town"]);
}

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
fn settings_take_short_years_finer_values_and_the_hour_that_comes_twice() {
    let world = things(
        "date_format: '%d-%b-%y', timezone: Europe/Berlin, ambiguous_time: later,",
        "day: date, n: { type: 'numeric(4,1)', round: true }, at: { type: timestamptz, format: '%Y-%m-%d %H:%M' }",
        "day, n, at",
    );

    world
        .load("src", 1, "k,day,n,at / A,09-Mar-11,1.25,2024-10-27 02:30")
        .ok();

    assert_eq!(
        world.q("select day, n, at at time zone 'UTC' from sat_thing_current"),
        "2011-03-09 1.3 2024-10-27 01:30:00"
    );
}

#[test]
fn a_word_for_nothing_gets_the_advice_that_cures_it() {
    let world = things("", "day: date", "day");

    world
        .load("src", 1, "k,day / A,N/A")
        .refused(&["null_values"]);
    world.edit("day: date", "day: { type: date, null_values: N/A }");
    world.load("src", 1, "k,day / A,N/A").ok();
}

#[test]
fn a_total_is_found_under_a_label_with_a_year_and_behind_a_quarantined_row() {
    let world = things("on_bad_row: quarantine,", "amount: numeric", "amount");

    world
        .load(
            "src",
            1,
            "k,amount / 1,100 / 2,200 / 3,10.5 / Totaal 2024,310.5",
        )
        .refused(&["line 5", "totals"]);
    world
        .load(
            "src",
            1,
            "k,amount / 1,100 / 2,200 / 3,5 x / 4,10.5 / Yhteensä,315.5",
        )
        .refused(&["line 6", "totals"]);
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
fn the_calendars_ends_load_in_any_zone() {
    for (zone, time, expected) in [
        (
            "America/Los_Angeles",
            "9999-12-31 23:59:59",
            "9999-12-31 23:59:59.999999",
        ),
        ("Asia/Tokyo", "0001-01-01 00:00:00", "0001-01-01 00:00:00"),
    ] {
        let world = things(&format!("timezone: {zone},"), "at: timestamptz", "at");

        world.load("src", 1, &format!("k,at / A,{time}")).ok();
        assert_eq!(
            world.q("select at at time zone 'UTC' from sat_thing_current"),
            expected
        );
    }
}

#[test]
fn a_web_page_is_named_as_one() {
    let world = things("", "v: text", "v");

    world
        .load("src", 1, "<HTML><table><tr><td>k,v</td></tr></table>")
        .refused(&["HTML"]);
}
