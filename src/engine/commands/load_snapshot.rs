//! What an arriving snapshot takes from the one before it.

use crate::engine::handle::{Engine, Strategy};
use crate::engine::pipeline::Shortcut;
use crate::error::{Refusal, Result};
use crate::journal::{self, Fingerprinting, Previous};
use crate::ledger::Ledger;
use crate::rules::routing::Route;
use crate::rules::shortcut;
use crate::source::BatchReader;
use crate::store::Txn;
use crate::value::Ldts;

pub struct Snapshot {
    signature: String,
    prefixes_per_row: usize,
    previous: Option<Previous>,
    rows_before: u64,
    /// Only its difference from the previous one need be compared with the tables.
    allows_shortcut: bool,
}

impl Snapshot {
    /// Returns `None` if the batch is no snapshot. `ledger` is its source's.
    pub fn prepare(
        engine: &Engine,
        txn: &Txn,
        ledger: &Ledger,
        reader: &BatchReader,
        route: &Route,
        ldts: Ldts,
    ) -> Result<Option<Snapshot>> {
        let source = reader.source;
        if !source.is_snapshot() {
            return Ok(None);
        }

        let mut snapshot = Snapshot {
            signature: journal::signature(engine.model(), source, route.targets.iter().copied()),
            prefixes_per_row: shortcut::tables_with_prefixes(route).len(),
            previous: None,
            rows_before: shortcut::rows_before(ledger, ldts),
            allows_shortcut: false,
        };

        if let Some((load, journal)) = shortcut::nearest_batch(ledger, ldts) {
            match Previous::read(txn, &engine.workspace, journal, &snapshot.signature) {
                // Without the old fingerprints, today's batch is compared and stored in full.
                Err(error) if matches!(error.refusal(), Some(Refusal::Damaged(_))) => {
                    reader.note(error.to_string())
                }
                outcome => snapshot.previous = outcome?,
            }

            let can_look_up =
                txn.topology.finds_key_prefixes() && engine.strategy != Strategy::Scan;
            snapshot.allows_shortcut = can_look_up
                && source.is_full_snapshot()
                && !source.rules.as_snapshot
                // Under `$line`, the same rows in another order are news.
                && !source.rules.order.by_line
                && shortcut::has_left_all_tables(ledger, load, route, ldts);
        }

        Ok(Some(snapshot))
    }

    pub fn shortcut(&self) -> Option<Shortcut<'_>> {
        let previous = self.previous.as_ref()?;

        self.allows_shortcut.then_some(Shortcut {
            previous,
            rows_before: self.rows_before,
        })
    }

    pub fn fingerprinting(&self) -> Fingerprinting<'_> {
        Fingerprinting {
            signature: &self.signature,
            prefixes_per_row: self.prefixes_per_row,
            previous: self.previous.as_ref(),
        }
    }
}
