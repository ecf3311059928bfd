//! One thing has one key, however it is spelled.

use crate::support::files::parquet;
use crate::support::{Things, World, is_citus, restored};

const KEYS: &str = "select k from hub_thing where load_id > 0 order by 1";

#[test]
fn a_typed_whole_number_is_one_text_key_at_any_scale() {
    let world = Things::default().delivery("delta").world();
    let decimal = 7_000_i16.to_be_bytes().into();

    world.load("src", 1, "k,v / 7,a / 8.0,a").ok();
    world
        .load(
            "src",
            2,
            r#"{"k": 7.00, "v": "b"} / {"k": "8.0", "v": "b"}"#,
        )
        .ok();
    world
        .load_bytes(
            "src",
            3,
            parquet(&[
                ("k", "DECIMAL(9,3)", vec![decimal]),
                ("v", "STRING", vec!["c".into()]),
            ]),
        )
        .ok();
    assert_eq!(
        world.q("select k, v from sat_thing_current order by 1"),
        "7 c; 8.0 b"
    );
}

#[test]
fn invisible_characters_at_a_keys_ends_do_not_count() {
    for ty in ["text", "integer"] {
        let world = Things::default()
            .delivery("delta")
            .columns(&format!("k: {ty}, v: text"))
            .world();

        world
            .load(
                "src",
                1,
                "v,k / a,\u{feff}1 \u{200b} / a,\u{200e}1\u{ad} / a,1",
            )
            .ok();
        assert_eq!(world.q(KEYS), "1");
        world.load("src", 2, "v,k / a,\u{2060}").refused(&["`k`"]);
        world.run("history thing 1\u{200b}").ok();
    }
}

#[test]
fn a_key_that_is_derived_from_constants_and_nulls_is_empty() {
    let derived = |rule: &str| {
        let columns = format!(
            "n: text, c: {{ constant: erp }}, both: {{ concat: [c, n], separator: '-' }}, k: {{ {rule} }}, v: text"
        );
        Things::default().columns(&columns).world()
    };

    for rule in ["concat: [n, c]", "upper: both"] {
        derived(rule)
            .load("src", 1, "n,v / 1,a / ,b")
            .refused(&["day1.csv:3", "is empty"]);
    }

    // Here the constant is the key that the model asks for.
    let world = derived("coalesce: [n, c]");
    world.load("src", 1, "n,v / 1,a / ,b").ok();
    assert_eq!(world.q(KEYS), "1; erp");
}

#[test]
fn a_role_with_only_its_constant_is_unknown_after_a_rebuild_too() {
    let world = World::new(
        "sources: { s: { delivery: snapshot, columns: { tenant: { constant: t }, a: text, b: text } } }
hubs: { a: { key: a }, b: { key: [tenant, b] } }
links: { l: { from: s, hubs: [a, { hub: b, optional: true }] } }",
    );
    world.load("s", 1, "a,b / 1,x / 2,").ok();
    let history = world.history();

    world.run("rebuild hub_b").ok();
    assert_eq!(world.history(), history);
}

#[test]
fn a_stored_key_that_would_change_stops_its_source_until_a_rebuild() {
    let world = restored("2-keys");
    if !is_citus() {
        world.verify();
    }

    for (source, batch, expected) in [
        ("invisible", "k,v / A1,new", "A1 old; A1 new"),
        ("scaled", r#"{"k": 7.00, "v": "new"}"#, "7 old; 7 new"),
        ("wrapped", r#"k,v / ="007",new"#, "007 old; 007 new"),
    ] {
        let rebuild = format!("rebuild hub_{source}");
        world.load(source, 2, batch).refused(&[&rebuild]);
        world.run(&rebuild).ok();

        world.load(source, 2, batch).ok();
        assert_eq!(
            world.q(&format!(
                "select k, v from sat_{source}_history order by ldts"
            )),
            expected
        );
    }

    world
        .load("blank", 2, "a,n / 1,")
        .refused(&["rebuild hub_blank"]);
    world.run("rebuild hub_blank").ok();
    world.load("blank", 2, "a,n / 1,").ok();
    assert_eq!(
        world.q("select count(*) from hub_blank where load_id > 0"),
        "0"
    );

    // As a text, this key was right all along.
    world.load("versions", 2, "k,v / 1.0,new").ok();
    assert_eq!(world.q("select k, v from sat_versions_current"), "1.0 new");
    world.verify();
}

#[test]
fn the_upgrade_gives_earlier_versions_their_type_1_values_back() {
    let world = restored("2-keys");
    let versions = "select sk, terms, name from dim_customer where k = 'A' order by version";
    assert_eq!(world.q(versions), "1 30 ∅; 3 60 ∅");

    world.run("migrate").ok();
    assert_eq!(world.q(versions), "1 30 Ann; 3 60 ∅");
    world.verify();
}

#[test]
fn a_wrapped_scope_or_transaction_is_rebuilt_before_it_could_count_twice() {
    let world = restored("2-wrapped");

    for (source, batch) in [
        ("stock", r#"store,k,units / ="01",a,7"#),
        ("payment", r#"k,account / a,="01""#),
    ] {
        let rebuild = format!("rebuild link_{source}");
        world.load(source, 2, batch).refused(&[&rebuild]);
        world.run(&rebuild).ok();
        world.load(source, 2, batch).ok();
    }
    assert_eq!(
        world.q("select store, units from link_stock_current"),
        "01 7"
    );
    assert_eq!(world.q("select account from link_payment"), "01");
}

#[test]
fn a_wrapped_key_is_found_in_any_later_batch_and_its_erasure_holds() {
    let world = restored("2-wrapped");
    let batch = r#"k,name / ="007",Bond / 10.0,Ten"#;

    world.load("people", 2, "k,name / plain,Ann").ok();
    world
        .load("people", 3, batch)
        .refused(&["rebuild hub_person"]);
    world
        .run("erase person plain --reason asked --yes")
        .refused(&["rebuild hub_person"]);

    world.run("rebuild person").ok();
    world.load("people", 3, batch).ok();
    assert_eq!(
        world.q("select k, name from sat_person_current order by k"),
        "007 ∅; 10.0 Ten; plain Ann"
    );
}
