//! Restating the raw tables once the journal has been rewritten.

use std::collections::BTreeMap;

use super::traces::{Erasing, Traces};
use super::unjournaled::{self, Rewritten};
use crate::engine::effects::Effects;
use crate::engine::restate::{Replay, TableReplay, chained_sources, must_restate_all, rewind};
use crate::error::Result;
use crate::ledger::{Entry, Ledger};
use crate::model::Ident;
use crate::rules::ghost;
use crate::rules::restatement::{self, Affected};
use crate::value::Ldts;

/// `ledger` has the rewritten journal.
pub fn restate(
    erasing: Erasing,
    ledger: &Ledger,
    traces: &Traces,
    unjournaled: &BTreeMap<&Ident, Rewritten>,
    effects: &mut Effects,
) -> Result<()> {
    let Erasing { engine, txn, .. } = erasing;
    let chained = chained_sources(txn, ledger, ghost::LDTS)?;
    let mut tables = Vec::new();

    // A satellite's groups are found through its link, so children go first.
    for element in engine.model().elements.iter().rev() {
        let mut affected = match traces.tables.get(&element.table) {
            Some(table) => Affected::Groups(table.groups.clone()),
            None => Affected::default(),
        };

        // A stream carries values from event to event, in `positions` too.
        let has_changed_stream =
            |source| traces.sources.contains(source) && chained.contains(&**source);
        let is_concerned = !affected.is_empty() || element.sources.iter().any(has_changed_stream);
        if is_concerned && must_restate_all(element, &chained) {
            affected = Affected::All;
        }
        if affected.is_empty() {
            continue;
        }

        let from = match unjournaled::last_load(ledger, element) {
            Some(Entry {
                ldts: Ldts(last), ..
            }) => Ldts(last + 1),
            None => ghost::LDTS,
        };
        rewind(txn, element, &affected, from, effects)?;
        if let Some(rewritten) = unjournaled.get(&element.table) {
            rewritten.write(erasing, element, effects)?;
        }

        tables.push(TableReplay {
            element,
            affected,
            loads: restatement::loads_from(ledger, element, from),
        });
    }
    tables.reverse();

    Replay {
        engine,
        txn,
        ledger,
        tables: &tables,
        cause: "the erasure",
    }
    .run(effects)
}
