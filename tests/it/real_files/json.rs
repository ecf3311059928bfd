//! Nested JSON, and members that the model does not name.

use super::things;
use crate::support::files::zipped;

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
