//! How every command that writes rows ends: what it has restated is noted, the derived tables (dimensions, PITs,
//! bridges and summaries) follow, the ledger gets its entry, and all of it commits.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use nix::unistd::{Uid, User};

use super::effects::Effects;
use super::handle::Engine;
use super::{closed_periods, derived};
use crate::connect::is_interrupted;
use crate::error::{ErrorKind, Result};
use crate::hash::Tally;
use crate::ledger::{Action, Digest, Encoding, Entry};
use crate::model::{Ident, Model};
use crate::store::{Access, Txn, gaps, ledger, locks, schema};
use crate::value::Ldts;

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

    note_changes(engine.model(), effects, entry);
    closed_periods::check(txn, engine.model(), effects, entry)?;
    finish_record(engine, txn, effects, entry, started)?;
    Ok(())
}

/// Appends the entry of a command that has added no rows to the model's tables, and has removed none.
pub fn record_without_rows(
    engine: &Engine,
    txn: &Txn,
    entry: &mut Entry,
    started: Instant,
) -> Result<()> {
    finish_record(
        engine,
        txn,
        &Effects::new(engine, entry.load_id),
        entry,
        started,
    )?;
    Ok(())
}

/// Puts what has changed in the raw tables into the entry.
pub fn note_changes(model: &Model, effects: &Effects, entry: &mut Entry) {
    add_digests(effects, entry);

    let tables = model
        .elements
        .iter()
        .filter_map(|element| effects.tables.get(&element.table));
    entry
        .restated
        .extend(tables.filter_map(|table| table.restated.clone()));
}

/// Lets the derived tables follow, and appends the entry. Returns the rows written to each derived table.
pub fn finish_record(
    engine: &Engine,
    txn: &Txn,
    effects: &Effects,
    entry: &mut Entry,
    started: Instant,
) -> Result<BTreeMap<String, i64>> {
    // A table that has left the model would go stale unseen, until it came back.
    schema::mark_left_behind(txn, engine.model())?;
    if effects.before.is_some() {
        gaps::mark_outdated(txn)?;
    }

    let derived_rows = derived::follow(engine, txn, effects, entry)?;
    if entry.action == Action::Load {
        entry.written.extend(derived_rows.clone());
    }

    entry.encoding = Encoding::NEWEST;
    entry.run_by = Some(who(txn)?);
    entry.rows_quarantined += effects.rows_quarantined;
    entry.duration_ms = started.elapsed().as_millis() as u64;
    ledger::append(txn, entry)?;
    Ok(derived_rows)
}

/// An entry for a command that loads no new batch.
pub fn new_entry(
    txn: &Txn,
    action: Action,
    source: String,
    ldts: Ldts,
    reason: Option<&str>,
) -> Result<Entry> {
    Ok(Entry {
        load_id: ledger::next_id(txn)?,
        action,
        rsrc: source.clone(),
        source,
        ldts,
        reason: reason.map(String::from),
        started_at: txn.clock()?,
        ..Entry::default()
    })
}

fn add_digests(effects: &Effects, entry: &mut Entry) {
    for (table, table_effects) in &effects.tables {
        if table_effects.was_rebuilt {
            entry.digests.push(Digest::of_emptying(table));
        }

        for (&load_id, &tally) in &table_effects.tallies {
            *entry.written.entry(table.to_string()).or_default() += tally.rows;

            // Even an empty digest says that the load has fed the table, but once is enough.
            let had_fed = effects
                .before
                .is_some_and(|ledger| ledger.has_fed(load_id, table));
            if tally != Tally::default() || !had_fed || table_effects.was_rebuilt {
                entry.digests.push(Digest {
                    table: table.to_string(),
                    load_id,
                    tally,
                });
            }
        }
    }
}

/// Who runs the command, such as `ann as vault_loader`. Several people may share a role, and only the role is proven.
fn who(txn: &Txn) -> Result<String> {
    let uid = Uid::current();
    let user = match User::from_uid(uid) {
        Ok(Some(user)) => user.name,
        // A container may run under a number that has no name.
        Ok(None) | Err(_) => uid.to_string(),
    };

    Ok(format!("{user} as {}", txn.role()?))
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
