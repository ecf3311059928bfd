//! Every structure under every delivery style: `_as_of` each load is what the source held then.

use rawvault::{Batch, Options};

use super::styles::{Delivery, HEADER, Naive, Style, any_style, deliveries, header};
use super::trial::{Trial, all_options, batch, check, ldts, sorted};
use crate::support::World;

const SOURCES: [&str; 3] = ["keyed", "bag", "sets"];

/// `undoes` first loads each batch, takes it back, and checks that nothing is left of it.
fn play(
    trial: &Trial,
    style: Style,
    deliveries: &[Delivery],
    undoes: bool,
) -> Vec<(Naive, [Vec<String>; 3])> {
    let mut naive = Naive::default();
    let step = |(n, delivery): (usize, &Delivery)| {
        let lines = naive.deliver(style, delivery);

        for (source, lines) in SOURCES.into_iter().zip(&lines) {
            let mut batch: Batch = batch(&header(style, source), lines).ldts(ldts(n));

            if style == Style::Windowed && source != "sets" {
                batch = batch.window(&format!("{}..{}", delivery.1, delivery.1 + 2));
            }
            if undoes {
                let before = trial.dump();
                let loaded = trial.vault.load(source, &batch).unwrap();
                trial.vault.undo(loaded[0].load_id).unwrap();
                assert_eq!(trial.dump(), before, "{source}, batch {n}");
            }
            trial.vault.load(source, &batch).unwrap();
        }

        (naive.clone(), lines)
    };

    deliveries.iter().enumerate().map(step).collect()
}

fn holds_under(style: Style) {
    let world = World::new("");

    check(4, deliveries(), |deliveries| {
        let dumps = all_options().map(|options| {
            let trial = Trial::new(&world, &style.model(""), options);

            for (n, (naive, _)) in play(&trial, style, &deliveries, false).iter().enumerate() {
                naive.compare(&trial, n);
            }

            trial.vault.verify().unwrap();
            trial.dump()
        });
        assert!(dumps.iter().all(|dump| *dump == dumps[0]));
    });
}

#[test]
fn as_of_gives_the_source_under_snapshots() {
    holds_under(Style::Snapshot);
}

#[test]
fn as_of_gives_the_source_under_scoped_snapshots() {
    holds_under(Style::Scoped);
}

#[test]
fn as_of_gives_the_source_under_windowed_snapshots() {
    holds_under(Style::Windowed);
}

#[test]
fn as_of_gives_the_source_under_deltas() {
    holds_under(Style::Delta);
}

#[test]
fn as_of_gives_the_source_under_ordered_deltas() {
    holds_under(Style::Ordered);
}

#[test]
fn as_of_gives_the_source_under_cdc() {
    holds_under(Style::Cdc);
}

#[test]
fn a_load_and_its_undo_leave_every_table_as_it_was() {
    let world = World::new("");

    check(
        6,
        (any_style(), deliveries(), 0..3usize),
        |(style, deliveries, options)| {
            let trial = Trial::new(&world, &style.model(""), all_options()[options].clone());

            for (n, (naive, _)) in play(&trial, style, &deliveries, true).iter().enumerate() {
                naive.compare(&trial, n);
            }

            trial.vault.verify().unwrap();
        },
    );
}

#[test]
fn export_as_of_each_load_is_that_batch() {
    let world = World::new("");

    check(6, deliveries(), |deliveries| {
        let trial = Trial::new(
            &world,
            &Style::Snapshot.model_with("", ""),
            Options::default(),
        );

        for (n, (_, batches)) in play(&trial, Style::Snapshot, &deliveries, false)
            .into_iter()
            .enumerate()
        {
            for (source, lines) in SOURCES.into_iter().zip(batches) {
                let exported = trial.vault.export(source, Some(ldts(n))).unwrap();
                let line = |row: Vec<Option<String>>| {
                    Vec::from_iter(row.into_iter().map(Option::unwrap_or_default)).join(",")
                };

                assert_eq!(exported.columns.join(","), HEADER);
                assert_eq!(sorted(exported.rows.into_iter().map(line)), sorted(lines));
            }
        }
    });
}

#[test]
fn one_input_with_an_ldts_column_is_its_batches_one_by_one() {
    let world = World::new("");

    check(
        10,
        (any_style(), deliveries(), 0..3usize),
        |(style, deliveries, options)| {
            let [apart, together] = ["", "ldts: at,"]
                .map(|more| Trial::new(&world, &style.model(more), all_options()[options].clone()));
            let windowed = |batch: Batch| {
                if style == Style::Windowed {
                    batch.window("0..3")
                } else {
                    batch
                }
            };
            let mut naive = Naive::default();
            let mut all = Vec::new();

            for (n, delivery) in deliveries.iter().enumerate() {
                let [lines, ..] = naive.deliver(style, delivery);
                if !lines.is_empty() {
                    let alone = batch(&header(style, "keyed"), &lines).ldts(ldts(n));
                    apart.vault.load("keyed", &windowed(alone)).unwrap();
                    all.splice(..0, lines.iter().map(|line| format!("{line},{}", ldts(n))));
                }
            }

            let whole = batch(&(header(style, "keyed") + ",at"), &all);
            together.vault.load("keyed", &windowed(whole)).unwrap();

            assert_eq!(together.dump(), apart.dump());
        },
    );
}
