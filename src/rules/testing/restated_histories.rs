//! After any late batches, corrections, undos and model changes, the tables are those of a new
//! vault that loads the standing batches in order.

use std::collections::BTreeSet;

use proptest::prelude::*;

use super::deliveries::{Delivery, SourceBatch, SourceRow, Style, batch, style};
use super::histories::config;
use super::restating::RestatingVault;
use super::vault::{Batch, Tables, all_groups};
use crate::model::Model;

const HUB: &str = "hubs: { k: { key: k }, p: { key: p } }";
const PAYLOAD: &str = "from: s, columns: [store, week, v]";

/// The satellite that the model gains on the way.
const ADDED_TABLE: &str = "sat_added";

#[derive(Clone, Debug)]
enum Step {
    /// It is late if a later day has a batch, and a correction if its own has.
    Deliver {
        day: i64,
        batch: SourceBatch,
    },
    Undo {
        day: i64,
    },
    AddSatellite,
    ChangeDelivery(Delivery),
}

/// The tables under test, besides the hubs and the added satellite.
struct Structure {
    links: String,
    satellite: String,
    /// The element that a deletion names.
    deleted: &'static str,
    deliveries: &'static [Delivery],
}

const ANY_DELIVERY: &[Delivery] = &[Delivery::Snapshot, Delivery::Delta, Delivery::Cdc];

impl Structure {
    fn satellite(settings: &str) -> Structure {
        Structure {
            links: "kp: { from: s, hubs: [k, p] }".into(),
            satellite: format!("a: {{ {settings} }},"),
            deleted: "k",
            deliveries: ANY_DELIVERY,
        }
    }

    fn link(kind: &str, deliveries: &'static [Delivery]) -> Structure {
        Structure {
            links: format!("sale: {{ kind: {kind}, hubs: [k, p], {PAYLOAD} }}"),
            satellite: String::new(),
            deleted: "k",
            deliveries,
        }
    }

    /// The style with this delivery, or with another if the structure cannot have it.
    fn adapt(&self, style: Style, delivery: Delivery) -> Style {
        let is_possible = self.deliveries.contains(&delivery);
        let delivery = if is_possible {
            delivery
        } else {
            self.deliveries[0]
        };
        let is_snapshot = delivery == Delivery::Snapshot;

        Style {
            delivery,
            has_scope: style.has_scope && is_snapshot,
            has_window: style.has_window && is_snapshot,
            ..style
        }
    }

    fn model(&self, style: Style) -> Model {
        let Structure {
            links,
            satellite,
            deleted,
            ..
        } = self;
        let source = style.source(deleted);
        let added = "added: { of: k, from: s, columns: [store, week] }";

        let yaml =
            format!("{source}\n{HUB}\nlinks: {{ {links} }}\nsatellites: {{ {satellite} {added} }}");
        Model::from_yaml(&yaml).unwrap()
    }
}

fn steps() -> impl Strategy<Value = Vec<Step>> {
    let day = || 1..6i64;
    let step = prop_oneof![
        8 => (day(), batch()).prop_map(|(day, batch)| Step::Deliver { day, batch }),
        2 => day().prop_map(|day| Step::Undo { day }),
        1 => Just(Step::AddSatellite),
        1 => prop::sample::select(ANY_DELIVERY).prop_map(Step::ChangeDelivery),
    ];

    prop::collection::vec(step, 2..10)
}

fn check(structure: &Structure, first_style: Style, steps: &[Step]) {
    let mut style = structure.adapt(first_style, first_style.delivery);
    let model = structure.model(style);
    let mut source = model.sources[0].clone();
    let mut vault = RestatingVault::without(&model, ADDED_TABLE);
    let mut has_added_table = false;

    for step in steps {
        let changed = match step {
            Step::Deliver { day, batch } => {
                let batch = Batch {
                    source: source.clone(),
                    day: *day,
                    lines: batch.rows.iter().map(SourceRow::line).collect(),
                    coverage: style.coverage(batch),
                    rejected: BTreeSet::new(),
                };
                vault.clone().revised(*day, Some(batch))
            }
            Step::Undo { day } => vault.clone().revised(*day, None),
            Step::AddSatellite => {
                let filled = vault.clone().with_table(ADDED_TABLE);
                has_added_table |= filled.is_some();
                filled
            }
            Step::ChangeDelivery(delivery) => {
                style = structure.adapt(first_style, *delivery);
                source = structure.model(style).sources[0].clone();
                None
            }
        };

        if let Some(changed) = changed {
            vault = changed;
            let expected = loaded_in_order(&model, &vault.standing(), has_added_table);
            assert_eq!(
                sorted_rows(&vault.tables),
                sorted_rows(&expected),
                "after {step:?}"
            );
        }
    }
}

fn loaded_in_order(model: &Model, batches: &[&Batch], has_added_table: bool) -> Tables {
    let mut groups = all_groups(model);
    if !has_added_table {
        groups.remove(ADDED_TABLE);
    }

    let mut tables = Tables::new();
    for batch in batches {
        let outcome = batch.write(model, &mut tables, &groups).unwrap();
        assert!(
            outcome.conflicts.is_empty(),
            "day {} has no meaning",
            batch.day
        );
    }
    tables
}

fn sorted_rows(tables: &Tables) -> Vec<String> {
    let mut lines = Vec::new();

    for (table, rows) in tables {
        for row in rows {
            let values: Vec<_> = row.fields.iter().collect();
            lines.push(format!(
                "{table} {values:?} day {} seq {} counter {} deleted {} ended {}",
                row.day, row.seq, row.counter, row.is_deleted, row.is_ended
            ));
        }
    }

    lines.sort();
    lines
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn a_satellite_is_restated(style in style(), steps in steps()) {
        let structure = Structure::satellite(&format!("of: k, {PAYLOAD}, untracked: [u]"));

        check(&structure, style, &steps);
    }

    #[test]
    fn a_multi_active_satellite_is_restated(style in style(), steps in steps()) {
        let settings = format!("of: k, kind: multi_active, set: version, {PAYLOAD}");
        let style = Style { has_scope: false, has_window: false, ..style };

        check(&Structure::satellite(&settings), style, &steps);
    }

    #[test]
    fn a_driving_keys_partners_are_restated(style in style(), steps in steps()) {
        let structure = Structure {
            deleted: "kp",
            ..Structure::satellite(&format!("of: kp, driving_key: k, {PAYLOAD}"))
        };

        check(&structure, style, &steps);
    }

    #[test]
    fn sightings_are_restated(style in style(), steps in steps()) {
        check(&Structure::satellite("of: k, from: s, kind: tracking"), style, &steps);
    }

    #[test]
    fn a_counter_link_is_restated(style in style(), steps in steps()) {
        let structure = Structure::link("counter", &[Delivery::Snapshot]);

        check(&structure, Style { has_order: false, ..style }, &steps);
    }

    #[test]
    fn a_transactional_link_is_restated(style in style(), steps in steps()) {
        check(&Structure::link("transactional", ANY_DELIVERY), style, &steps);
    }
}
