//! After any late batches, corrections, undos and model changes, the tables are those of a new
//! vault that loads the standing batches in order.

use std::collections::BTreeSet;

use proptest::prelude::*;

use super::memory_journal::MemoryJournal;
use super::restating_vault::RestatingVault;
use crate::model::Model;
use crate::rules::testing::deliveries::{Delivery, SourceBatch, SourceRow, Style, batch, style};
use crate::rules::testing::histories::config;
use crate::rules::testing::vault::{Batch, Tables};
use crate::spill::Workspace;
use crate::value::Ldts;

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
            satellite: format!("a: {{ {settings}, end_date: true }},"),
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
    let workspace = Workspace::new(1, 64 << 20);
    let journal = MemoryJournal::default();
    let mut vault = RestatingVault::without(&model, &workspace, &journal, ADDED_TABLE);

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
            Step::AddSatellite => vault.clone().with_table(ADDED_TABLE),
            Step::ChangeDelivery(delivery) => {
                style = structure.adapt(first_style, *delivery);
                source = structure.model(style).sources[0].clone();
                None
            }
        };

        if let Some(changed) = changed {
            vault = changed;
            let rows = restated_rows(&vault);
            let anew = vault.anew().expect("the standing batches have a meaning");
            assert_eq!(rows, restated_rows(&anew), "after {step:?}");

            // The plain loader takes every batch whole, but has no table of positions and orders no events.
            let is_plain = |batch: &&Batch| {
                batch.source.stream().is_none()
                    && (batch.source.is_snapshot() || batch.source.rules.order.is_empty())
            };
            if vault.standing().iter().all(is_plain) {
                assert_eq!(rows, loaded_in_order(&model, &vault), "after {step:?}");
            }
        }
    }
}

fn loaded_in_order(model: &Model, vault: &RestatingVault) -> Vec<String> {
    let mut tables = Tables::new();
    for batch in vault.standing() {
        let outcome = batch
            .write(model, &mut tables, &vault.all_groups())
            .unwrap();
        assert!(
            outcome.conflicts.is_empty(),
            "day {} has no meaning",
            batch.day
        );
    }

    let mut lines = Vec::new();
    for (table, rows) in &tables {
        let has_end_dates = model.element_of_table(table).unwrap().has_end_dates();
        for row in rows {
            let values = Vec::from_iter(row.fields.iter());
            let technical = (
                row.day,
                row.seq,
                row.counter,
                row.is_deleted,
                row.is_ended && has_end_dates,
            );
            lines.push(format!("{table} {values:?} {technical:?}"));
        }
    }
    lines.sort();
    lines
}

fn restated_rows(vault: &RestatingVault) -> Vec<String> {
    let mut lines = Vec::new();
    for (table, rows) in &vault.tables {
        for row in rows {
            let values = Vec::from_iter(row.fields.iter());
            let row = &row.technical;
            let technical = (
                row.ldts.0,
                row.seq,
                row.counter,
                row.deleted,
                row.ledts != Ldts::OPEN,
            );
            lines.push(format!("{table} {values:?} {technical:?}"));
        }
    }
    lines.sort();
    lines
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 300, max_shrink_time: 10_000, ..config() })]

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
