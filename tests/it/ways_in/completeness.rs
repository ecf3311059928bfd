//! No way in, format or delivery is left out of the combinations.

use std::collections::BTreeSet;

use serde_json::Value;

use super::formats::{FORMATS, Format, RESULT};
use super::{DELIVERIES, Delivery, WAYS, Way, model};
use crate::support::{World, project};

/// The modules beside those of the ways and the formats, which are neither.
const HELPERS: [&str; 10] = [
    "block",
    "catalog",
    "choice",
    "contract",
    "damage",
    "detect",
    "piece_file",
    "raw_row",
    "s3_listing",
    "text",
];

#[test]
fn a_combination_that_is_not_tried_is_a_model_error() {
    let world = World::new("");
    let check = |format: &Format, delivery: &Delivery, origin: &str| {
        world.write("model.yml", model(&[format], delivery, |_| origin.into()));
        world.run("check")
    };

    for delivery in &DELIVERIES {
        check(&FORMATS[0], delivery, "files: '-',").ends(2, &["standard input"]);

        for format in FORMATS
            .iter()
            .filter(|format| format.settings.starts_with("format:"))
        {
            check(format, delivery, "query: select 1,").ends(2, &["`format`"]);
        }
        for format in &FORMATS {
            let is_tried = Way::File
                .formats(delivery)
                .iter()
                .any(|tried| tried.name == format.name);
            check(format, delivery, "files: a,").ends(if is_tried { 0 } else { 2 }, &[]);
        }
    }
}

#[test]
fn each_way_in_each_format_and_each_delivery_has_its_row_here() {
    let ways = WAYS.iter().map(|&(_, module)| module);
    let formats = FORMATS.iter().chain([&RESULT]).map(|format| format.module);
    let known: BTreeSet<&str> = ways.chain(formats).chain(HELPERS).chain(["mod"]).collect();

    for folder in ["format", "location", "server"] {
        for entry in project()
            .join("src/source")
            .join(folder)
            .read_dir()
            .unwrap()
        {
            let path = entry.unwrap().path();
            let module = path.file_stem().unwrap().to_str().unwrap();
            assert!(
                known.contains(module),
                "{folder}/{module} needs a row in WAYS or FORMATS"
            );
        }
    }

    let schema: Value = serde_json::from_str(&rawvault::Model::json_schema()).unwrap();
    let values_of = |name: &str| {
        let choices = schema["$defs"][name]["oneOf"].as_array().unwrap().iter();
        BTreeSet::from_iter(choices.map(|choice| choice["const"].as_str().unwrap()))
    };
    let with_key = FORMATS
        .iter()
        .filter(|format| format.settings.starts_with("format:"));
    assert_eq!(
        values_of("Delivery"),
        DELIVERIES.iter().map(|delivery| delivery.name).collect()
    );
    assert_eq!(
        values_of("Format"),
        with_key.map(|format| format.name).collect()
    );

    // A new way in needs a key of its own, as `files`, `query` and `command` are.
    let keys = schema["$defs"]["Input"]["properties"]
        .as_object()
        .unwrap()
        .keys();
    assert_eq!(
        BTreeSet::from_iter(keys.cloned())
            .into_iter()
            .collect::<Vec<_>>()
            .join(" "),
        "command connection credentials date_format decimal delimiter encoding escape files footer \
         header headers null_values parameters query quote ready records sheet skip timeout"
    );
}
