//! The shortcut gives a scoped or windowed snapshot the same result as comparing everything, and the same refusals.

use proptest::collection::vec;
use proptest::prelude::*;
use rawvault::{Batch, Options, Strategy as Finding};

use super::trial::{Trial, assert_same, check, ldts};
use crate::support::World;

/// What the source has besides its columns, and whether each batch is given its `--window`.
const COVERAGES: [(&str, bool); 5] = [
    ("scope: store", false),
    ("window: { column: at, last: 25d }", false),
    ("window: { column: at }", true),
    ("window: { column: at, each: month }", false),
    (
        "scope: store, max_shrink: 40%, window: { column: at, each: month }",
        false,
    ),
];

/// In the satellite, a key can go to another store or date. In the link it cannot.
const TABLES: [&str; 2] = [
    "links: { sale: { kind: counter, from: src, hubs: [k, store], columns: [at, v] } }",
    "satellites: { moving: { of: k, from: src, columns: [store, at, v] } }",
];

const DATES: [&str; 5] = [
    "2023-11-30",
    "2023-12-09",
    "2023-12-11",
    "2023-12-31",
    "2024-01-01",
];
const KEYS: usize = 12;
const STORES: usize = 3;

#[derive(Clone, Copy, Debug)]
struct Row {
    store: usize,
    date: usize,
    value: u8,
}

/// Changes some keys of the source's table, and delivers a part of it.
#[derive(Clone, Debug)]
struct Step {
    changes: Vec<(usize, Option<Row>)>,
    stores: Vec<bool>,
    first_date: usize,
    last_date: usize,
    replaces: bool,
}

fn row() -> impl Strategy<Value = Option<Row>> {
    let row = (0..STORES, 0..DATES.len(), 0..2u8).prop_map(|(store, date, value)| Row {
        store,
        date,
        value,
    });

    prop::option::weighted(0.8, row)
}

fn step() -> impl Strategy<Value = Step> {
    let parts = (
        vec((0..KEYS, row()), 0..4),
        vec(any::<bool>(), STORES),
        0..2usize,
        2..DATES.len(),
        prop::bool::weighted(0.15),
    );

    parts.prop_map(|(changes, stores, first_date, last_date, replaces)| Step {
        changes,
        stores,
        first_date,
        last_date,
        replaces,
    })
}

fn file(table: &[Option<Row>], step: &Step, coverage: &str) -> String {
    let is_delivered = |row: &Row| {
        let is_in_scope = !coverage.contains("scope") || step.stores[row.store];
        let is_in_window =
            !coverage.contains("window") || (step.first_date..=step.last_date).contains(&row.date);
        is_in_scope && is_in_window
    };

    let mut text = String::from("k,store,at,v\n");
    for (key, row) in table.iter().enumerate() {
        if let Some(Row { store, date, value }) = row.filter(is_delivered) {
            text += &format!("{key},{store},{},{value}\n", DATES[date]);
        }
    }
    text
}

/// Returns each batch's refusal or numbers, and the vault's tables.
fn play(
    world: &World,
    finding: Finding,
    model: (usize, usize),
    mut table: Vec<Option<Row>>,
    steps: &[Step],
) -> String {
    let (coverage, is_given_a_window) = COVERAGES[model.0];
    let model = format!(
        "sources: {{ src: {{ delivery: snapshot, {coverage}, columns: {{ k: text, store: text, at: date, v: integer }} }} }}\n\
         hubs: {{ k: {{ key: k, from: src }}, store: {{ key: store, from: src }} }}\n{}",
        TABLES[model.1]
    );
    let trial = Trial::new(
        world,
        &model,
        Options {
            strategy: finding,
            ..Options::default()
        },
    );
    let mut outcomes = String::new();
    let mut day = 0;

    for step in steps {
        for &(key, row) in &step.changes {
            table[key] = row;
        }
        world.write("in.csv", file(&table, step, coverage));
        day += usize::from(!step.replaces);

        let mut batch = Batch::new()
            .file(world.path("in.csv"))
            .ldts(ldts(day))
            .replace(step.replaces);
        if is_given_a_window {
            let end = DATES.get(step.last_date + 1).unwrap_or(&"");
            batch = batch.window(&format!("{}..{end}", DATES[step.first_date]));
        }
        if let Err(error) = trial.vault.load("src", &batch) {
            outcomes += &format!("{error}\n");
            let _ = trial.vault.load("src", &batch.allow_shrink(true));
        }
    }

    trial.vault.verify().unwrap();
    let ledger =
        trial.rows("select load_id, content, scopes, rows_read, rows_skipped, written from loads");
    outcomes + &trial.dump() + &ledger.join("\n")
}

#[test]
fn both_ways_give_the_same_vault_and_refusals() {
    let world = World::new("");

    check(2, (vec(row(), KEYS), vec(step(), 8)), |(table, steps)| {
        for coverage in 0..COVERAGES.len() {
            for tables in 0..TABLES.len() {
                let [by_shortcut, in_full] = [Finding::Lookup, Finding::Scan].map(|finding| {
                    play(&world, finding, (coverage, tables), table.clone(), &steps)
                });

                assert_same(&by_shortcut, &in_full);
            }
        }
    });
}

#[test]
fn a_scoped_snapshot_is_stored_as_its_difference_from_the_last_of_its_scope() {
    let world = World::new(
        "sources: { src: { delivery: snapshot, scope: store, columns: { store: text, k: text } } }
hubs: { store: { key: store }, k: { key: k } }
links: { sale: { kind: counter, from: src, hubs: [store, k] } }",
    );

    world.loads(
        "src",
        "store,k",
        &["a,1 / a,2", "b,1", "c,1", "a,1 / a,3", "b,1 / b,2"],
    );

    assert_eq!(
        world.q("select load_id, header #>> '{base,journal,load_id}' from journal order by 1"),
        "1 ∅; 2 ∅; 3 ∅; 4 1; 5 2"
    );
    assert_eq!(
        world.q("select store, k from link_sale_current order by 1, 2"),
        "a 1; a 3; b 1; b 2; c 1"
    );
    world.run("undo 1 --yes").ok();
    world.verify();
}
