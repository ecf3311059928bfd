//! The queries that compute a PIT's or bridge's rows: `sql/pit.sql` and `sql/bridge.sql`.

use super::template::{Slots, fill};
use crate::model::{Bridge, Pit, PitOrBridge, Step};
use crate::rules::ghost;
use crate::store::citus::Topology;
use crate::store::relation::{Bound, counter, state, unknown_key};
use crate::store::sql::Sql;
use crate::value::Ldts;

const PIT: &str = include_str!("../../../sql/pit.sql");
const BRIDGE: &str = include_str!("../../../sql/bridge.sql");

pub fn rows(derived: PitOrBridge, at: Ldts, topology: Topology) -> Sql {
    match derived {
        PitOrBridge::Pit(pit) => pit_rows(pit, at),
        PitOrBridge::Bridge(bridge) => bridge_rows(bridge, at, topology),
    }
}

fn pit_rows(pit: &Pit, at: Ldts) -> Sql {
    let common = Slots::default()
        .with("at", at)
        .with("parent", &pit.of.table)
        .with("hk", &pit.of.hk)
        .with("unknown_key", unknown_key(&pit.of))
        .with("ghost_ldts", ghost::LDTS);

    let mut satellites = Vec::new();
    for (position, satellite) in pit.satellites.iter().enumerate() {
        let slots = Slots::default().with("satellite", &satellite.table);
        satellites.push(slots.with("n", position));
    }

    fill(PIT, &common, &satellites)
}

fn bridge_rows(bridge: &Bridge, at: Ldts, topology: Topology) -> Sql {
    let first_step = step_slots(&bridge.steps[0], at).with("at", at);

    let computed_first = topology.joins_only_by_hash_key().then_some("offset 0");
    let mut later_steps = Vec::new();
    for (position, step) in bridge.steps.iter().enumerate().skip(1) {
        let slots = step_slots(step, at)
            .with("n", position)
            .with("previous", position - 1)
            .with("unknown_key", unknown_key(&step.from.hub))
            .with("computed_first", computed_first);
        later_steps.push(slots);
    }

    fill(BRIDGE, &first_step, &later_steps)
}

fn step_slots(step: &Step, at: Ldts) -> Slots {
    let link = &step.link;

    let slots = Slots::default()
        .with("link_hk", &link.hk)
        .with("entry_hk", &step.from.hk)
        .with("exit_hk", &step.to.hk)
        .with("counter", counter(link));

    match &step.effectivity {
        Some(satellite) => {
            let table = &link.table;
            let join = sql!("join {table} p on p.{hk} = s.{hk}", table, hk = link.hk);

            slots
                .with("in_force", state(satellite, Bound::At(at)))
                .with("link_join", join)
                .with("link", "p")
        }
        None => slots
            .with("in_force", state(link, Bound::At(at)))
            .with("link_join", "")
            .with("link", "s"),
    }
}
