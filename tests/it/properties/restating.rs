//! After any late batches, corrections, undos and model changes, the tables are those of a new
//! vault that loads the standing batches in order, and every earlier answer can still be had.

use std::collections::BTreeMap;

use proptest::collection::vec;
use proptest::prelude::*;
use rawvault::{Balance, Batch, Diff, Export, Ldts, Options, Rows, Vault};

use super::styles::{Naive, Style, any_style, deliveries, header};
use super::trial::{Trial, all_options, assert_same, batch, check, sorted};
use crate::support::{World, day};

const SOURCES: [&str; 3] = ["keyed", "bag", "sets"];

/// The satellite that the model gains on the way.
const ADDED_SATELLITE: &str = "  plain: { of: thing, from: keyed, columns: *columns }\n";

/// One source's batch of one day.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Slot {
    day: u32,
    source: usize,
}

#[derive(Clone, Copy, Debug)]
enum Step {
    /// It is late if a later day has a batch, and a correction if its own has.
    Deliver {
        slot: Slot,
        delivery: prop::sample::Index,
    },
    Undo(prop::sample::Index),
    AddSatellite,
    ChangeDelivery(Style),
}

struct Standing {
    load_id: i64,
    style: Style,
    batch: Batch,
}

impl Slot {
    /// No two sources tie, since either might then give a hub its row.
    fn ldts(self) -> Ldts {
        format!("{}T0{}:00:00Z", day(self.day), self.source)
            .parse()
            .unwrap()
    }
}

fn steps() -> impl Strategy<Value = Vec<Step>> {
    let source = prop_oneof![2 => Just(0), 1 => Just(1), 1 => Just(2)];
    let step = prop_oneof![
        10 => (1..5u32, source, any::<prop::sample::Index>()).prop_map(|(day, source, delivery)| {
            Step::Deliver { slot: Slot { day, source }, delivery }
        }),
        2 => any::<prop::sample::Index>().prop_map(Step::Undo),
        1 => Just(Step::AddSatellite),
        1 => any_style().prop_map(Step::ChangeDelivery),
    ];

    vec(step, 8..13)
}

fn model(style: Style, has_added_satellite: bool) -> String {
    let model = style.model("");
    assert!(model.contains(ADDED_SATELLITE));

    if has_added_satellite {
        model
    } else {
        model.replace(ADDED_SATELLITE, "")
    }
}

fn answers(vault: &Vault, known_at: Option<i64>) -> Vec<Vec<String>> {
    let mut answers = [(); 4].map(|()| Rows::default());
    let [balance, diff, keyed, bag] = &mut answers;
    let second_day = day(2).parse::<Ldts>().unwrap();

    let by_thing = Balance::of("counted").by("thing").sum("day");
    if let Err(error) = vault.balance(&by_thing.known_at(known_at), balance) {
        assert!(error.to_string().contains("no load yet"), "{error}");
    }
    vault
        .diff(
            &Diff::of("dated").from(Some(second_day)).known_at(known_at),
            diff,
        )
        .unwrap();
    vault
        .export_into(
            &Export::of("keyed")
                .column("k")
                .column("v")
                .known_at(known_at),
            keyed,
        )
        .unwrap();
    vault
        .export_into(&Export::of("bag").known_at(known_at), bag)
        .unwrap();

    let lines = |answer: &Rows| sorted(answer.rows.iter().map(|row| format!("{row:?}")));
    answers.iter().map(lines).collect()
}

#[test]
fn the_tables_are_those_of_the_standing_batches_in_order() {
    let world = World::new("");
    let cases = (any_style(), deliveries(), steps(), 0..3usize);

    check(24, cases, |(mut style, deliveries, steps, options)| {
        let options = all_options()[options].clone();
        let mut has_added_satellite = false;
        let mut trial = Trial::new(&world, &model(style, false), options.clone());
        let mut naive = Naive::default();
        let mut standing: BTreeMap<Slot, Standing> = BTreeMap::new();
        let mut earlier_answers = Vec::new();

        for step in steps {
            match step {
                Step::Deliver { slot, delivery } => {
                    let delivery = delivery.get(&deliveries);
                    let source = SOURCES[slot.source];
                    let lines = &naive.deliver(style, delivery)[slot.source];

                    let mut batch = batch(&header(style, source), lines).ldts(slot.ldts());
                    if style == Style::Windowed && source != "sets" {
                        batch = batch.window(&format!("{}..{}", delivery.1, delivery.1 + 2));
                    }

                    // A batch of another scope would stand beside the old one, and not replace it.
                    if style == Style::Scoped || style == Style::Windowed {
                        undo(&trial, standing.remove(&slot));
                    }
                    let offered = batch
                        .clone()
                        .late(true)
                        .replace(standing.contains_key(&slot));
                    let load_id = trial.vault.load(source, &offered).unwrap()[0].load_id;

                    // The same rows again are a retry, and stay under the rules that they had.
                    if standing.get(&slot).is_none_or(|old| old.load_id != load_id) {
                        standing.insert(
                            slot,
                            Standing {
                                load_id,
                                style,
                                batch,
                            },
                        );
                    }
                }
                Step::Undo(_) if standing.is_empty() => {}
                Step::Undo(pick) => {
                    let slot = *standing.keys().nth(pick.index(standing.len())).unwrap();
                    undo(&trial, standing.remove(&slot));
                }
                Step::AddSatellite => has_added_satellite = true,
                // `order_by` is a column of the satellites, and cannot come or go.
                Step::ChangeDelivery(other) if other.is_ordered() != style.is_ordered() => {}
                Step::ChangeDelivery(other) => style = other,
            }

            if let Step::AddSatellite | Step::ChangeDelivery(_) = step {
                trial.use_model(&model(style, has_added_satellite), options.clone());
            }
            if let [newest] =
                &trial.rows("select load_id from loads order by position desc limit 1")[..]
            {
                earlier_answers.push((newest.parse().unwrap(), answers(&trial.vault, None)));
            }
        }

        trial.vault.verify().unwrap();
        for (entry, then) in earlier_answers {
            assert_eq!(answers(&trial.vault, Some(entry)), then, "known at {entry}");
        }

        let mut in_order = Trial::new(
            &world,
            &model(style, has_added_satellite),
            Options::default(),
        );
        for (slot, Standing { style, batch, .. }) in &standing {
            in_order.use_model(&model(*style, has_added_satellite), Options::default());
            in_order.vault.load(SOURCES[slot.source], batch).unwrap();
        }
        assert_same(&trial.history(), &in_order.history());
    });
}

fn undo(trial: &Trial, load: Option<Standing>) {
    if let Some(load) = load {
        trial.vault.undo(load.load_id).unwrap();
    }
}
