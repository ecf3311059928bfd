//! A model error shows file, line and the likely fix.

use crate::support::{Run, project, rawvault};

const MODEL: &str = "sources:
  pos:
    delivery: snapshot
    columns: { c: text, p: text, price: numeric }
hubs:
  customer: { key: [c] }
  product: { key: [p] }
links:
  sale: { kind: counter, from: pos, hubs: [customer, product], columns: [price] }
satellites:
  info: { of: product, from: pos, columns: [price] }
";

#[test]
fn each_slip_is_named_with_its_line() {
    let folder = tempfile::tempdir().unwrap();

    for (from, to, line, fix) in [
        (
            "price: numeric",
            "price: numeric(12,2)",
            4,
            "\"numeric(12,2)\"",
        ),
        ("price: numeric", "price: varchar", 4, "write `text`"),
        (
            "price: numeric",
            "price: numeric, ldts: date",
            4,
            "`ldts` clashes",
        ),
        (
            "price: numeric",
            "price: numeric, xmin: text",
            4,
            "`xmin` clashes",
        ),
        (
            "price: numeric",
            "price: numeric, Price2: text",
            4,
            "lower-case",
        ),
        ("    delivery: snapshot\n", "", 2, "`delivery` is missing"),
        (
            "delivery: snapshot",
            "delivery: delta",
            9,
            "needs `delivery: snapshot`",
        ),
        (
            "delivery: snapshot",
            "delivery: snapshot\n    scope: [c]",
            2,
            "cannot tell which of its rows",
        ),
        (
            "    columns:",
            "    files: pos_{date}.csv\n    columns:",
            4,
            "{ldts} for its date",
        ),
        (
            "    columns: {",
            "    colums: {",
            4,
            "did you mean `columns`",
        ),
        (
            "[customer, product]",
            "[custmer, product]",
            9,
            "did you mean `customer`",
        ),
        ("[customer, product]", "[customer, customer]", 9, "`as`"),
        ("of: product", "of: sale", 11, "takes no satellite"),
        ("key: [c]", "key: [cc]", 6, "source `pos`"),
        ("  product: {", "\tproduct: {", 7, "tabs"),
        ("  product: {", "  customer: {", 7, "twice"),
        (
            "  info:",
            "  info_current: { of: product, from: pos }\n  info:",
            12,
            "would both make",
        ),
        ("  info:", &format!("  {}:", "n".repeat(52)), 11, "63 bytes"),
    ] {
        std::fs::write(
            folder.path().join("vault.yaml"),
            MODEL.replacen(from, to, 1),
        )
        .unwrap();
        Run::of(rawvault(folder.path()).arg("check"))
            .ends(2, &[&format!("vault.yaml:{line}:"), fix]);
    }
}

#[test]
fn a_folder_of_files_is_one_model() {
    let folder = tempfile::tempdir().unwrap();
    let (first, second) = MODEL.split_at(MODEL.find("links").unwrap());

    Run::of(rawvault(folder.path()).arg("check")).ends(2, &["rawvault init"]);

    std::fs::write(
        folder.path().join("a.yml"),
        format!("\u{feff}{}", first.replace('\n', "\r\n")),
    )
    .unwrap();
    std::fs::write(folder.path().join("b.yaml"), second).unwrap();
    assert!(
        Run::of(rawvault(folder.path()).args(["check", "--diagram"]))
            .ok()
            .contains("hub_product --- link_sale")
    );

    std::fs::write(folder.path().join("c.yml"), second).unwrap();
    Run::of(rawvault(folder.path()).arg("check")).ends(2, &["c.yml:2", "b.yaml:2"]);
}

#[test]
fn the_published_schema_is_the_programs() {
    let published = std::fs::read_to_string(project().join("docs/model.schema.json")).unwrap();

    assert!(
        Run::of(rawvault(project()).arg("schema")).ok() == published,
        "run: rawvault schema > docs/model.schema.json"
    );
}

fn check(model: &str) -> Run {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("model.yml"), model).unwrap();
    Run::of(rawvault(folder.path()).arg("check"))
}

fn phones(source: &str, satellite: &str) -> String {
    format!(
        "sources: {{ s: {{ {source}, columns: {{ k: text, phone: text, at: date, op: text }} }} }}
hubs: {{ k: {{ key: k }} }}
satellites: {{ phones: {{ of: k, from: s, columns: [phone], {satellite} }} }}"
    )
}

#[test]
fn a_multi_active_satellite_of_an_ordered_source_says_what_forms_a_set() {
    for source in [
        "delivery: snapshot, order_by: at",
        "delivery: cdc, operation: { column: op, delete: D, of: k }",
    ] {
        check(&phones(source, "kind: multi_active")).ends(
            2,
            &[
                "model.yml:3:",
                "set: batch",
                "set: version",
                "link with a `key` column",
            ],
        );

        check(&phones(source, "kind: multi_active, set: batch")).ok();
        check(&phones(source, "kind: multi_active, set: version")).ok();
    }

    check(&phones("delivery: snapshot", "kind: multi_active")).ok();
}

#[test]
fn only_a_multi_active_satellite_has_a_set() {
    check(&phones("delivery: snapshot, order_by: at", "set: batch"))
        .ends(2, &["`set` goes with `kind: multi_active`"]);
}

#[test]
fn a_null_or_empty_value_is_an_error() {
    for setting in [
        "null_values: NULL",
        "null_values: ~",
        "null_values:",
        "order_by: null",
        "scope: # later",
        "on_bad_row:",
        "delimiter: |",
        "sheet: >-",
        "files: \"\"",
        "query: ''",
    ] {
        let model = MODEL.replace("    columns: {", &format!("    {setting}\n    columns: {{"));
        let key = setting.split(':').next().unwrap();
        check(&model).ends(2, &["model.yml:4:", &format!("`{key}`")]);
    }

    check(&format!("{MODEL}references:\n")).ends(2, &["model.yml:12:", "references:"]);
    check(&MODEL.replace("key: [c]", "key: [c], from: "))
        .ends(2, &["model.yml:6:", "`from` has no value"]);
    check(&MODEL.replace("p: text", "p: { concat: [] }")).ends(2, &["model.yml:4:", "empty list"]);
}

#[test]
fn a_bare_bar_is_no_separator() {
    let model = |separator: &str| {
        format!(
            "sources:
  pos:
    delivery: snapshot
    columns:
      c: text
      price: numeric
      p:
        concat: [c, c]
        separator: {separator}
hubs:
  product: {{ key: [p] }}
satellites:
  info: {{ of: product, from: pos, columns: [price] }}
"
        )
    };

    check(&model("|")).ends(2, &["model.yml:9:", "`separator` has no value", "\"|\""]);
    check(&model("\"|\"")).ok();
}

#[test]
fn an_empty_value_that_has_a_meaning_is_kept() {
    check(
        r#"
sources:
  s:
    delivery: snapshot
    null_values: ["", "NULL"]
    inputs: { a: {}, b: { null_values: [], headers: { k: "" } } }
    columns: { k: {}, v: { concat: [k, k], separator: "" }, c: { constant: "" } }
hubs: { k: { key: k } }
satellites: { a: { of: k, from: s, columns: [v, c], untracked: [] } }
dimensions: { d: { from: a, type2: [v], open_end: null } }
"#,
    )
    .ok();
}

#[test]
fn a_source_with_inputs_has_no_rows_of_its_own() {
    for setting in ["files: a.csv", "query: select 1", "command: [cat, a.csv]"] {
        let inputs =
            format!("    {setting}\n    inputs: {{ b: {{ files: b.csv }} }}\n    columns: {{");

        check(&MODEL.replace("    columns: {", &inputs)).ends(2, &["move that into an input"]);
    }
}
