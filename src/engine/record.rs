//! How a load, an undo and a backfill end: the derived tables follow, the ledger gets its entry,
//! and all of it commits.

use std::time::{Duration, Instant};

use super::derived;
use super::effects::Effects;
use super::handle::Engine;
use crate::connect::is_interrupted;
use crate::error::{ErrorKind, Result};
use crate::ledger::{Action, Digest, Entry};
use crate::model::Ident;
use crate::store::{Access, Txn, ledger, locks};

/// How long to wait before each look at the ledger, after a connection broke during COMMIT.
const PAUSES: [Duration; 3] = [
    Duration::ZERO,
    Duration::from_millis(500),
    Duration::from_secs(2),
];

/// Completes the entry from the command's effects, and appends it to the ledger.
pub fn record(
    engine: &Engine,
    txn: &Txn,
    effects: &Effects,
    entry: &mut Entry,
    started: Instant,
) -> Result<()> {
    let _span = tracing::info_span!("record").entered();

    for (table, table_effects) in &effects.tables {
        for (&load_id, &tally) in &table_effects.tallies {
            *entry.written.entry(table.to_string()).or_default() += tally.rows;
            entry.digests.push(Digest {
                table: table.to_string(),
                load_id,
                tally,
            });
        }
    }

    let derived_rows = derived::follow(engine, txn, effects, entry.undoes)?;
    if entry.action == Action::Load {
        entry.written.extend(derived_rows);
    }

    entry.duration_ms = started.elapsed().as_millis() as u64;
    ledger::append(txn, entry)
}

/// Commits a transaction that has recorded this entry, and has locked these tables.
pub fn commit(engine: &Engine, txn: Txn, entry: &Entry, tables: &[&Ident]) -> Result<()> {
    let error = match txn.commit() {
        Err(error) if error.kind() == ErrorKind::Unavailable && !is_interrupted() => error,
        outcome => return outcome,
    };

    // The connection broke during COMMIT, so only the ledger knows what happened.
    for pause in PAUSES {
        std::thread::sleep(pause);

        match is_committed(engine, entry, tables) {
            Ok(true) => return Ok(()),
            Ok(false) => return Err(error.at("nothing was written")),
            Err(_) => {}
        }
    }

    Err(error.at(
        "whether the commit took effect is unknown, and running the same command again is safe",
    ))
}

fn is_committed(engine: &Engine, entry: &Entry, tables: &[&Ident]) -> Result<bool> {
    let Some(txn) = engine.store.open(Access::Write)? else {
        return Ok(false);
    };

    // The old transaction holds these until it has ended, one way or the other.
    locks::write(&txn, tables.iter().copied())?;
    ledger::has(&txn, entry)
}
