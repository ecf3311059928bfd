//! The tables `loads`, `retries` and `refusals`.

use std::collections::BTreeSet;

use super::locks;
use super::quarantine::storable;
use super::received::{Decode, Received};
use super::sql::Sql;
use super::txn::Txn;
use crate::error::{Error, Refusal, Result};
use crate::ledger::{Entry, InputRecord, Ledger, LoadId, Retry, link};
use crate::model::Ident;
use crate::value::{Ldts, Type};

const LOCK: &str = "the ledger";

/// A row of the table `refusals`.
pub struct RefusedBatch {
    pub refused_at: Ldts,
    pub source: String,
    pub ldts: Option<Ldts>,
    /// The names of its files.
    pub inputs: String,
    pub reason: String,
}

/// The newest entry, as far as the next one depends on it.
#[derive(Default)]
struct Head {
    position: i64,
    chain: String,
}

pub fn all(txn: &Txn) -> Result<Ledger> {
    Ok(Ledger::new(entries(txn, sql!("true"))?))
}

/// A ledger of just the entries that have closed a period.
pub fn closings(txn: &Txn) -> Result<Ledger> {
    Ok(Ledger::new(entries(txn, sql!("l.action = 'close'"))?))
}

/// Adds to a source's ledger the entries and retries that it lacks. It gets every backfill and
/// rebuild too, since one of those can concern several sources.
pub fn catch_up(txn: &Txn, source: &Ident, ledger: &mut Ledger) -> Result<()> {
    // Retries are read first, so that the load of each is among the entries.
    let known = ledger.retries.last().map_or(0, |retry| retry.retry_id);
    let retries = retries_after(txn, source, known)?;

    let source = all_names(txn, source);
    let known = ledger.entries.last().map_or(0, |entry| entry.position);
    let entries = entries(
        txn,
        sql!(
            "(l.source = any({source}) or l.action not in ('load', 'undo')) and l.position > {known}",
            source,
            known
        ),
    )?;

    ledger.extend(entries, retries);
    Ok(())
}

/// A source's retries after the one with this number.
pub fn retries_after(txn: &Txn, name: &Ident, known: i64) -> Result<Vec<Retry>> {
    if !txn.has_journal() {
        return Ok(Vec::new());
    }

    let source = all_names(txn, name);
    let mut retries: Vec<Retry> = txn.all(&sql!(file "retries_since", source, known))?;
    for input in retries.iter_mut().flat_map(|retry| &mut retry.inputs) {
        if current_name(txn, &input.input) == Some(name) {
            input.input = name.to_string();
        }
    }
    Ok(retries)
}

fn entries(txn: &Txn, condition: Sql) -> Result<Vec<Entry>> {
    let mut entries: Vec<Entry> = txn.all(&sql!(
        "select l.load_id, to_json(l)::text from loads l where {condition} order by l.position",
        condition
    ))?;

    for entry in &mut entries {
        if let Some(name) = current_name(txn, &entry.source) {
            entry.rename_source(name);
        }
    }
    Ok(entries)
}

/// Today's name of a source, if this is a former one.
fn current_name<'t>(txn: &'t Txn, recorded: &str) -> Option<&'t Ident> {
    let (_, name) = txn
        .renamed_sources
        .iter()
        .find(|(former, _)| **former == *recorded)?;

    Some(name)
}

fn all_names(txn: &Txn, source: &Ident) -> Sql {
    let former = txn
        .renamed_sources
        .iter()
        .filter(|(_, name)| name == source);

    Sql::array(Type::Text, former.map(|(former, _)| former).chain([source]))
}

/// The files that a run has hashed, because they seemed to have changed.
pub fn file_digests(txn: &Txn, source: &Ident) -> Result<Vec<InputRecord>> {
    if !txn.has_journal() {
        return Ok(Vec::new());
    }

    // They only spare some work, so one that cannot be read is passed over.
    let records: Vec<String> = txn.all(&sql!(
        "select record::text from file_digests where source = {source}",
        source = Sql::text(source)
    ))?;
    Ok(records
        .iter()
        .filter_map(|text| serde_json::from_str(text).ok())
        .collect())
}

pub fn record_file_digests(txn: &Txn, source: &Ident, files: &[InputRecord]) -> Result<()> {
    txn.execute(
        &sql!(file "record_file_digests", source = Sql::text(source), files = Sql::json(files)),
    )?;

    Ok(())
}

/// The dates of the standing loads that have fed one of these tables, leaving one load out.
pub fn load_dates<'a>(
    txn: &Txn,
    tables: impl Iterator<Item = &'a Ident>,
    left_out: Option<LoadId>,
) -> Result<BTreeSet<Ldts>> {
    let dates = txn.all(&sql!(
        file "ledger_dates",
        tables = Sql::array(Type::Text, tables),
        left_out = Sql::array(Type::Bigint, left_out.map(|load| load.to_string()))
    ))?;

    Ok(BTreeSet::from_iter(dates))
}

/// Takes the next number that no other open load has. A sequence would leave gaps, which an
/// auditor would have to explain.
pub fn next_id(txn: &Txn) -> Result<LoadId> {
    let highest = || txn.one::<i64>(&sql!("select coalesce(max(load_id), 0) from loads"));
    let mut number = highest()? + 1;

    // A load may have committed this number, and let its lock go, since the first look.
    while !locks::try_one(txn, &format!("load {number}"))? || highest()? >= number {
        number += 1;
    }

    Ok(LoadId(number))
}

/// Links an entry to the chain, and stores it. Others who append wait from here to the commit.
pub fn append(txn: &Txn, entry: &mut Entry) -> Result<()> {
    locks::one(txn, LOCK)?;

    let newest = sql!("select position, chain from loads order by position desc limit 1");

    // The first entry has position 1, and links to the empty text.
    let head: Head = txn.first(&newest)?.unwrap_or_default();
    entry.position = head.position + 1;
    entry.chain = link(entry, &head.chain);

    let inserted = txn.execute(&sql!(
        "insert into loads select * from jsonb_populate_record(null::loads, {entry})",
        entry = Sql::json(entry)
    ))?;
    if inserted != 1 {
        let message = "loads did not take the new entry; remove the trigger or rule that drops it";
        return Err(Refusal::Database(message.into()).into());
    }

    Ok(())
}

pub fn has(txn: &Txn, entry: &Entry) -> Result<bool> {
    txn.one(&sql!(
        "select exists (select from loads where load_id = {load} and chain = {chain})",
        load = entry.load_id,
        chain = Sql::text(&entry.chain)
    ))
}

/// Records that these files were skipped because they repeat a load.
pub fn record_retry(txn: &Txn, load: &Entry, inputs: &[InputRecord]) -> Result<()> {
    locks::one(txn, LOCK)?;

    txn.execute(&sql!(
        file "record_retry",
        load = load.load_id,
        source = Sql::text(&load.source),
        inputs = Sql::json(inputs)
    ))?;
    Ok(())
}

pub fn record_refusal(
    txn: &Txn,
    source: &Ident,
    ldts: Option<Ldts>,
    inputs: &str,
    reason: &str,
) -> Result<()> {
    txn.execute(&sql!(
        file "refuse",
        source = Sql::text(source),
        ldts = Sql::value(Type::Timestamptz, ldts.map(String::from).as_deref()),
        inputs = Sql::text(&storable(inputs)),
        reason = Sql::text(&storable(reason))
    ))?;

    Ok(())
}

/// Returns how many refusals had the old reason.
pub fn replace_refusal_reason(txn: &Txn, source: &Ident, old: &str, new: &str) -> Result<u64> {
    txn.execute(&sql!(
        "update refusals set reason = {new} where source = {source} and reason = {old}",
        new = Sql::text(new),
        source = Sql::text(source),
        old = Sql::text(old)
    ))
}

/// Oldest first.
pub fn refusals(txn: &Txn) -> Result<Vec<RefusedBatch>> {
    txn.all(&sql!(
        "select refused_at, source, ldts, inputs, reason from refusals order by refused_at"
    ))
}

impl Decode for Entry {
    fn decode(row: &mut Received) -> Result<Self> {
        let load_id: LoadId = row.take()?;

        serde_json::from_str(row.text()?).map_err(|error| {
            Error::damaged(format!(
                "loads: the entry of load {load_id} was changed by hand ({error}); restore it \
                 from a backup"
            ))
            .caused_by(error)
        })
    }
}

impl Decode for Retry {
    fn decode(row: &mut Received) -> Result<Self> {
        serde_json::from_str(row.text()?).map_err(|error| {
            let message = format!("retries: a row was changed by hand ({error}); delete it");
            Error::damaged(message).caused_by(error)
        })
    }
}

impl Decode for Head {
    fn decode(row: &mut Received) -> Result<Self> {
        Ok(Head {
            position: row.take()?,
            chain: row.take()?,
        })
    }
}

impl Decode for RefusedBatch {
    fn decode(row: &mut Received) -> Result<Self> {
        Ok(RefusedBatch {
            refused_at: row.take()?,
            source: row.take()?,
            ldts: row.take()?,
            inputs: row.take()?,
            reason: row.take()?,
        })
    }
}
