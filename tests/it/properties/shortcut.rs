//! A load that compares only what has changed since the last snapshot gives the same vault as one
//! that compares everything.

use proptest::collection::vec;
use proptest::prelude::*;
use rawvault::{Batch, Options, Strategy as Finding};

use super::trial::{Trial, assert_same, check, ldts};
use crate::support::World;

/// `keyed` may have bad rows and contradictions. `bag` may have any row any number of times.
fn model(variant: Variant) -> String {
    let ignore_case = variant.ignores_case;
    let more_columns = if variant.tracks_group { ", g" } else { "" };
    let columns = "columns: { k: text, g: text, v: numeric }";

    format!(
        "
sources:
  keyed: {{ delivery: snapshot, on_bad_row: quarantine, {columns} }}
  bag: {{ delivery: snapshot, {columns} }}
hubs: {{ k: {{ key: k, ignore_case: {ignore_case} }}, g: {{ key: g }} }}
links:
  kg: {{ from: keyed, hubs: [k, g] }}
  counted: {{ kind: counter, from: bag, hubs: [k, g], columns: [v] }}
satellites:
  plain: {{ of: k, from: keyed, columns: [v{more_columns}], end_date: true }}
  driven: {{ of: kg, from: keyed, driving_key: k }}
  members: {{ of: g, from: bag, kind: multi_active, columns: [k, v] }}
  seen: {{ of: g, from: bag, kind: tracking }}
dimensions: {{ k: {{ from: plain }} }}
"
    )
}

#[derive(Clone, Copy, Debug, Default)]
struct Variant {
    ignores_case: bool,
    tracks_group: bool,
}

#[derive(Clone, Copy, Debug)]
struct Row {
    key: &'static str,
    group: u8,
    /// `None` is no number.
    halves: Option<u8>,
}

#[derive(Clone, Debug)]
enum Step {
    /// Removes and adds some rows, and delivers the table.
    Deliver {
        removed: Vec<prop::sample::Index>,
        added: Vec<Row>,
        is_german: bool,
    },
    UndoAny(prop::sample::Index),
    TrackGroup,
    IgnoreCase,
}

fn row() -> impl Strategy<Value = Row> {
    let key = prop::sample::select(&["a", "A", "b", "c", "d", "e", "f", "g"][..]);

    (key, 0..3u8, prop::option::weighted(0.9, 1..4u8)).prop_map(|(key, group, halves)| Row {
        key,
        group,
        halves,
    })
}

fn steps() -> impl Strategy<Value = Vec<Step>> {
    let delivery = (
        vec(any::<prop::sample::Index>(), 0..3),
        vec(row(), 0..3),
        any::<bool>(),
    );
    let step = prop_oneof![
        10 => delivery.prop_map(|(removed, added, is_german)| Step::Deliver { removed, added, is_german }),
        2 => any::<prop::sample::Index>().prop_map(Step::UndoAny),
        1 => Just(Step::TrackGroup),
        1 => Just(Step::IgnoreCase),
    ];

    vec(step, 6..10)
}

/// The same rows in one of two header orders, each with its own delimiter and decimal mark.
fn file<'a>(rows: impl Iterator<Item = &'a Row>, is_german: bool) -> String {
    let mut text = String::from(if is_german { "v;g;k\n" } else { "k,g,v\n" });

    for Row { key, group, halves } in rows {
        let value = halves.map_or("none".into(), |halves| {
            format!("{:.1}", f64::from(halves) / 2.0)
        });

        text += &if is_german {
            format!("{};{group};{key}\n", value.replace('.', ","))
        } else {
            format!("{key},{group},{value}\n")
        };
    }
    text
}

/// Returns the vault's tables, and what its ledger says of each load.
fn play(world: &World, finding: Finding, mut table: Vec<Row>, steps: &[Step]) -> String {
    let options = Options {
        strategy: finding,
        ..Options::default()
    };
    let mut variant = Variant::default();
    let mut trial = Trial::new(world, &model(variant), options.clone());
    let mut standing = Vec::new();

    for (day, step) in steps.iter().enumerate() {
        match step {
            Step::Deliver {
                removed,
                added,
                is_german,
            } => {
                for pick in removed.iter().take(table.len()) {
                    table.remove(pick.index(table.len()));
                }
                table.splice(table.len() / 2..table.len() / 2, added.iter().copied());

                for source in ["keyed", "bag"] {
                    let rows = table
                        .iter()
                        .filter(|row| source == "keyed" || row.halves.is_some());
                    world.write("in.csv", file(rows, *is_german));

                    let batch = Batch::new()
                        .file(world.path("in.csv"))
                        .ldts(ldts(day))
                        .allow_shrink(true);
                    standing.push(trial.vault.load(source, &batch).unwrap()[0].load_id);
                }
            }
            Step::UndoAny(_) if standing.is_empty() => {}
            Step::UndoAny(pick) => trial
                .vault
                .undo(standing.remove(pick.index(standing.len())))
                .unwrap(),
            Step::TrackGroup => {
                variant.tracks_group = true;
                trial.use_model(&model(variant), options.clone());
            }
            Step::IgnoreCase => {
                variant.ignores_case = true;
                trial.rebuild("hub_k", &model(variant), options.clone());
            }
        }
    }

    trial.vault.verify().unwrap();
    let ledger =
        trial.rows("select load_id, content, rows_read, rows_quarantined, written from loads");
    trial.dump() + &ledger.join("\n")
}

#[test]
fn both_ways_give_the_same_vault() {
    let world = World::new("");

    check(12, (vec(row(), 6..10), steps()), |(table, steps)| {
        let by_shortcut = play(&world, Finding::Lookup, table.clone(), &steps);
        let in_full = play(&world, Finding::Scan, table, &steps);

        assert_same(&by_shortcut, &in_full);
    });
}
