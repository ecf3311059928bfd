//! Each key of the model's JSON Schema is changed in a loaded vault. That gives the tables of a new vault, or a
//! refusal that writes nothing, or else the key applies from the next load on.

use std::collections::BTreeSet;

use proptest::collection::vec;
use serde_json::Value;

use super::trial::{assert_same, check};
use crate::support::{World, day, everything};

const MODEL: &str = include_str!("../../fixtures/model_keys/model.yml");
const CHANGES: &str = include_str!("../../fixtures/model_keys/changes.yml");

const DAYS: usize = 2;
const KEYS: usize = 6;

/// The parts of the model that only say how an input is read, or what each batch keeps.
const NEXT_LOAD_PARTS: [&str; 6] = ["Input", "Join", "Skip", "Totals", "Window", "Rsrc"];

/// The other keys that apply from the next load on. A source also has those of an `Input`.
const NEXT_LOAD_KEYS: [(&str, &str); 6] = [
    ("Source", "delivery scope window order_by rsrc"),
    (
        "Source",
        "inputs join format table ldts timezone ambiguous_time operation unchanged unchanged_if_absent checks",
    ),
    (
        "Operation",
        "column delete upsert truncate before deleted_if_set old_key",
    ),
    (
        "Column",
        "header format path start length null_values currency round verbatim input",
    ),
    ("Satellite", "from"),
    ("Reference", "from"),
];

/// A part of the model, such as `Hub`, and one of its keys.
type Key = (String, String);

/// For each day, the variant of each key's rows. With 0 it has none.
type Days = [Vec<usize>];

fn yaml(text: &str) -> Value {
    serde_saphyr::from_str(text).unwrap()
}

fn names(object: &Value) -> Vec<String> {
    object
        .as_object()
        .into_iter()
        .flat_map(|members| members.keys().cloned())
        .collect()
}

fn keys_of_schema() -> BTreeSet<Key> {
    let schema: Value = serde_json::from_str(&rawvault::Model::json_schema()).unwrap();
    let mut parts = schema["$defs"].clone();
    parts["Model"] = schema;

    let keys_of = |part: String| {
        let keys = names(&parts[&part]["properties"]);
        keys.into_iter().map(move |key| (part.clone(), key))
    };
    names(&parts).into_iter().flat_map(keys_of).collect()
}

fn applies_from_next_load((part, key): &Key) -> bool {
    let is_listed =
        |(listed, keys): &(&str, &str)| listed == part && keys.split(' ').any(|name| name == key);

    NEXT_LOAD_PARTS.contains(&&part[..])
        || NEXT_LOAD_KEYS.iter().any(is_listed)
        || (part == "Source" && keys_of_schema().contains(&("Input".into(), key.clone())))
}

/// As RFC 7396 says.
fn merge(target: &mut Value, patch: &Value) {
    let Value::Object(members) = patch else {
        return *target = patch.clone();
    };
    if !target.is_object() {
        *target = Value::Object(Default::default());
    }

    for (name, value) in members {
        match value {
            Value::Null => drop(target.as_object_mut().unwrap().remove(name)),
            value => merge(&mut target[name], value),
        }
    }
}

fn changed_model((part, key): &Key) -> String {
    let patch = &yaml(CHANGES)[part][key];
    assert!(patch.is_object(), "changes.yml lacks a change of this key");

    let mut model = yaml(MODEL);
    merge(&mut model, patch);
    assert_ne!(model, yaml(MODEL));
    model.to_string()
}

fn loaded_vault(model: &str, days: &Days) -> World {
    let world = World::new(model);

    for (variants, n) in days.iter().zip(1..) {
        let write = |name: &str, hour: u32, header: &str, line: &dyn Fn(usize, usize) -> String| {
            let rows = variants
                .iter()
                .enumerate()
                .filter(|&(key, &variant)| key == 0 || variant > 0);
            let lines = String::from_iter(rows.map(|(key, &variant)| line(key, variant) + "\n"));
            world.write(
                &format!("{name}_{}T0{hour}00.csv", day(n)),
                format!("{header}\n{lines}"),
            );
        };

        write(
            "crm",
            1,
            "customer_no,region,name,city,level,seen,visits",
            &|key, variant| {
                let name = ["Ada", "Ben", "Cleo"][key % 3];
                let city = ["York", "Hull", "york"][(key + variant / 2) % 3];
                format!(
                    "C{key},R{},{name},{city},0{variant},2023-12-0{} 10:00:00,{variant}",
                    key % 2,
                    variant + 1
                )
            },
        );
        write(
            "pos",
            2,
            "receipt,customer_no,payer_no,product_no,sold_on,due_on,amount",
            &|key, variant| {
                format!(
                    "{key},C{key},C{},P{},2023-12-0{},2023-12-2{variant},{variant}",
                    key + variant,
                    key % 2,
                    key + 1
                )
            },
        );
        write(
            "feed",
            3,
            "op,lsn,order_no,old_no,customer_no,state",
            &|key, variant| {
                let last = if variant == 3 { "D" } else { "U" };
                format!("U,{n}0,O{key},,C{key},open\n{last},{n}1,O{key},,C{variant},s{variant}")
            },
        );
        write("items", 4, "product_no,title", &|key, variant| {
            format!("P{key},T{}", variant / 2)
        });
        write("prices", 4, "product_no,price", &|key, variant| {
            format!("P{key},{variant}")
        });
    }

    world.run("run crm pos feed stock").ok();
    world
}

fn check_key(vault: &World, key: &Key, days: &Days) {
    let model = changed_model(key);
    let stored = everything(&vault.session, "vault");
    let history = vault.history();

    vault.write("model.yml", &model);

    let migration = vault.run("migrate");
    match migration.advised_rebuild() {
        None => drop(migration.ok()),
        Some(rebuild) => {
            assert_same(&everything(&vault.session, "vault"), &stored);
            vault.run(&rebuild).ok();
        }
    }

    if applies_from_next_load(key) {
        assert_same(&vault.history(), &history);
    } else {
        let anew = loaded_vault(&model, days);
        assert_same(&vault.history_of(&anew.tables()), &anew.history());
    }
    vault.verify();
}

#[test]
fn a_change_of_any_key_gives_a_new_vaults_tables_or_applies_from_the_next_load() {
    check(1, vec(vec(0..4usize, KEYS), DAYS), |days| {
        let mut vault = loaded_vault(MODEL, &days);
        let history = vault.history();

        for key in keys_of_schema() {
            println!("changing {key:?}");
            check_key(&vault, &key, &days);

            // Loading takes most of the time, so the vault is used again if the old model restores it.
            vault.write("model.yml", MODEL);
            if key.1 == "was"
                || vault.run("migrate").status != Some(0)
                || vault.history() != history
            {
                vault = loaded_vault(MODEL, &days);
            }
        }
    });
}
