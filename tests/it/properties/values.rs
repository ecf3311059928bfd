//! Each parser against PostgreSQL's own: the stored value equals the server's cast, and comes back
//! unchanged.

use proptest::collection::vec;
use proptest::prelude::*;
use rawvault::{Batch, Options};

use super::trial::{Trial, check, ldts};
use crate::support::World;

const DATE: &str =
    "(000[1-9]|19[0-9]{2}|20[0-9]{2}|999[0-8])-(0[1-9]|1[0-2])-(0[2-9]|1[0-9]|2[0-8])";
const TIME: &str = r"([01][0-9]|2[0-3]):[0-5][0-9](:[0-5][0-9](\.[0-9]{1,6})?)?";

fn round_trip(ty: &str, spellings: impl Strategy<Value = String>) {
    let world = World::new("");
    let model = format!(
        "sources: {{ src: {{ delivery: snapshot, \
         columns: {{ k: integer, raw: text, v: '{ty}' }} }} }}\nhubs: {{ thing: {{ key: k }} }}\n\
         links: {{ all: {{ kind: counter, from: src, hubs: [thing], columns: [raw, v] }} }}\n\
         satellites: {{ all: {{ of: thing, from: src, columns: [raw, v] }} }}"
    );

    check(2, vec(spellings, 200), |spellings| {
        let trial = Trial::new(&world, &model, Options::default());
        let load = |n, rows: Vec<Vec<Option<String>>>| {
            trial
                .vault
                .load(
                    "src",
                    &Batch::from_rows(&["k", "raw", "v"], rows)
                        .ldts(ldts(n))
                        .allow_shrink(true),
                )
                .unwrap()
                .remove(0)
        };

        load(
            0,
            spellings
                .iter()
                .enumerate()
                .map(|(k, text)| vec![Some(k.to_string()), Some(text.clone()), Some(text.clone())])
                .collect(),
        );
        let wrong = format!(
            "select raw, v from sat_all where v is distinct from raw::{}",
            ty.replace("double", "float8")
        );

        assert_eq!(trial.rows(&wrong), [""; 0]);

        // What the server sends back hashes alike, also when it is written again as a deletion.
        assert_eq!(
            load(1, trial.vault.export("src", None).unwrap().rows)
                .written
                .values()
                .sum::<i64>(),
            0
        );
        assert_eq!(load(2, vec![]).written["sat_all"], 200);
        assert_eq!(trial.rows(&wrong), [""; 0]);

        trial.vault.verify().unwrap();
    });
}

fn json() -> impl Strategy<Value = String> {
    let leaf = prop_oneof![
        "null|true|false",
        r"-?(0|[1-9][0-9]{0,30})(\.[0-9]{1,20})?([eE][+-]?[0-9])?",
        r#""([a-zé😀 ]|\\[nt"\\/]|\\u00[1-9a-f][0-9a-f]){0,6}""#
    ];

    leaf.prop_recursive(3, 12, 4, |inner| {
        let object = proptest::collection::btree_map("[a-cé]{0,2}", inner.clone(), 0..4);
        let members = |members: std::collections::BTreeMap<String, String>| {
            members
                .iter()
                .rev()
                .map(|(key, value)| format!("\"{key}\" : {value}"))
                .collect::<Vec<_>>()
                .join(",")
        };
        prop_oneof![
            vec(inner, 0..4).prop_map(|items| format!("[{}]", items.join(" , "))),
            object.prop_map(move |object| format!("{{{}}}", members(object)))
        ]
    })
}

fn spelled(pattern: String) -> impl Strategy<Value = String> {
    proptest::string::string_regex(&pattern).unwrap()
}

#[test]
fn text_is_read_as_the_server_reads_it() {
    let spellings = "[a-zÄß日😀 |\\\\\"',\t\r\n\x01]{0,12}";

    round_trip("text", spellings);
}

#[test]
fn integer_is_read_as_the_server_reads_it() {
    let spellings = prop_oneof![
        any::<i32>().prop_map(|n| n.to_string()),
        "[+-]?0{0,3}[0-9]{1,9}",
        "-2147483648|2147483647"
    ];

    round_trip("integer", spellings);
}

#[test]
fn bigint_is_read_as_the_server_reads_it() {
    let spellings = prop_oneof![
        any::<i64>().prop_map(|n| n.to_string()),
        "-9223372036854775808|9223372036854775807"
    ];

    round_trip("bigint", spellings);
}

#[test]
fn numeric_is_read_as_the_server_reads_it() {
    let spellings = concat!(
        r"[+-]?([0-9]{1,45}(\.[0-9]{0,45})?|0?\.0{0,12}[0-9]{1,5}|[1-9]0{0,20})",
        r"([eE][+-]?[0-9]{1,2})?"
    );

    round_trip("numeric", spellings);
}

#[test]
fn numeric_with_scale_is_read_as_the_server_reads_it() {
    let spellings = r"-?[0-9]{1,10}(\.[0-9]{1,2}0{0,3})?";

    round_trip("numeric(12,2)", spellings);
}

#[test]
fn double_is_read_as_the_server_reads_it() {
    let spellings = prop_oneof![
        any::<f64>().prop_map(|x| format!("{x:e}")),
        any::<f64>().prop_map(|x| format!("{x:.16e}")),
        r"NaN|-?Infinity|-?[0-9]{1,8}\.[0-9]{1,6}"
    ];

    round_trip("double", spellings);
}

#[test]
fn boolean_is_read_as_the_server_reads_it() {
    let spellings = "(?i-u)true|false|t|f|yes|no|y|n|on|off|0|1";

    round_trip("boolean", spellings);
}

#[test]
fn date_is_read_as_the_server_reads_it() {
    let spellings = spelled(format!(
        "{DATE}|-?infinity|2024-02-29|20[0-9]{{2}}0[1-9]1[0-9]|[1-9] (Jan|February|dec) \
         19[0-9]{{2}}"
    ));

    round_trip("date", spellings);
}

#[test]
fn time_is_read_as_the_server_reads_it() {
    let spellings = spelled(format!("{TIME}|24:00:00|(1[0-2]|[1-9]):[0-5][0-9] (AM|pm)"));

    round_trip("time", spellings);
}

#[test]
fn timestamp_is_read_as_the_server_reads_it() {
    let spellings = spelled(format!("{DATE}([ T]{TIME})?|-?infinity"));

    round_trip("timestamp", spellings);
}

#[test]
fn timestamptz_is_read_as_the_server_reads_it() {
    let spellings = spelled(format!(
        "{DATE}[ T]{TIME}(Z| UTC|[+-](0[0-9]|1[0-4])(:?(00|30|45))?)"
    ));

    round_trip("timestamptz", spellings);
}

#[test]
fn uuid_is_read_as_the_server_reads_it() {
    let spellings = "[0-9a-fA-F]{32}|[0-9a-f]{8}(-[0-9A-F]{4}){3}-[0-9a-f]{12}";

    round_trip("uuid", spellings);
}

#[test]
fn jsonb_is_read_as_the_server_reads_it() {
    let spellings = json();

    round_trip("jsonb", spellings);
}

#[test]
fn bytea_is_read_as_the_server_reads_it() {
    let spellings = r"\\x([0-9a-fA-F]{2}){0,20}";

    round_trip("bytea", spellings);
}
