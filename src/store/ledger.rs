//! The tables `loads`, `retries`, `refusals` and `quarantine`.

use super::sql::Sql;
use super::{Format, Txn, locks};
use crate::error::{Error, Result};
use crate::ledger::{Entry, InputRecord, Ledger, LoadId, Retry};
use crate::model::{Ident, Slot, Table, TableColumn};
use crate::value::{Ldts, Row, Type};

fn entries(txn: &Txn, condition: Sql) -> Result<Vec<Entry>> {
    let mut entries = Vec::new();
    txn.stream(
        &sql!("select l.load_id, to_json(l)::text from loads l where {condition} order by l.position", condition),
        |row| {
            let damaged = |error| {
                Error::refused(format!(
                    "loads: the entry of load {} was changed by hand ({error}); restore it from a backup",
                    row.number(0)
                ))
            };
            entries.push(serde_json::from_str(row.text(1)).map_err(damaged)?);
            Ok(())
        },
    )?;
    Ok(entries)
}

pub fn all(txn: &Txn) -> Result<Ledger> {
    entries(txn, sql!("true")).map(Ledger::new)
}

/// What admits a batch: the source's entries from this date on, and its newest load before it.
pub fn recent(txn: &Txn, source: &Ident, ldts: Ldts) -> Result<Ledger> {
    entries(txn, sql!(file "ledger_recent", source = Sql::text(source), ldts)).map(Ledger::new)
}

/// Adds to a source's ledger the entries and retries that it lacks.
pub fn catch_up(txn: &Txn, source: &Ident, ledger: &mut Ledger) -> Result<()> {
    let source = Sql::text(source);
    let position = ledger.entries.last().map_or(0, |entry| entry.position);
    let retry = ledger.retries.last().map_or(0, |retry| retry.retry_id);

    // Retries are read first, so that the load of each is among the entries.
    let retries = match txn.format() {
        Format::One => Vec::new(),
        Format::Two => retries(txn, sql!("r.source = {source} and r.retry_id > {retry}", source, retry))?,
    };
    let entries = entries(txn, sql!("l.source = {source} and l.position > {position}", source, position))?;

    ledger.extend(entries, retries);
    Ok(())
}

fn retries(txn: &Txn, condition: Sql) -> Result<Vec<Retry>> {
    let statement = sql!("select to_json(r)::text from retries r where {condition} order by r.retry_id", condition);
    let damaged = |error| Error::refused(format!("retries: a row was changed by hand ({error}); delete it"));

    txn.rows(&statement)?.iter().map(|row| serde_json::from_str(row.text(0)).map_err(damaged)).collect()
}

/// Records that these files were skipped because they repeat a load.
pub fn record_retry(txn: &Txn, load: &Entry, inputs: &[InputRecord]) -> Result<()> {
    locks::one(txn, "the ledger")?;

    let inputs = Sql::value(Type::Jsonb, serde_json::to_string(inputs).ok().as_deref());
    txn.execute(&sql!(file "record_retry", load = load.load_id, source = Sql::text(&load.source), inputs))?;
    Ok(())
}

/// The dates of the loads that stand and that fed one of these tables.
pub fn dates<'a>(txn: &Txn, tables: impl Iterator<Item = &'a Ident>) -> Result<std::collections::BTreeSet<Ldts>> {
    let mut dates = std::collections::BTreeSet::new();
    txn.stream(&sql!(file "ledger_dates", tables = Sql::array(Type::Text, tables)), |row| {
        Ok(_ = dates.insert(Ldts(row.number(0))))
    })?;
    Ok(dates)
}

/// The next number that no other open load has. A sequence would leave gaps, which an auditor would have to explain.
pub fn next_id(txn: &Txn) -> Result<LoadId> {
    let newest = || txn.number(&sql!("select max(load_id) from loads"));
    let mut id = newest()? + 1;
    // A load may have committed this number, and let its lock go, since the first look.
    while txn.number(&sql!("select pg_try_advisory_xact_lock({key})", key = locks::key(txn, &format!("load {id}"))))?
        == 0
        || newest()? >= id
    {
        id += 1;
    }
    Ok(LoadId(id))
}

/// Links an entry to the chain, and stores it. Others wait from here to the commit.
pub fn append(txn: &Txn, entry: &mut Entry) -> Result<()> {
    locks::one(txn, "the ledger")?;
    let head =
        txn.rows(&sql!("select position, chain from loads order by position desc limit 1"))?.pop().unwrap_or_default();
    entry.position = head.text(0).parse().unwrap_or(0) + 1;
    entry.chain = entry.link(head.text(1));
    let json = Sql::value(Type::Jsonb, serde_json::to_string(entry).ok().as_deref());
    match txn.execute(&sql!("insert into loads select * from jsonb_populate_record(null::loads, {json})", json))? {
        1 => Ok(()),
        _ => Err(Error::refused("loads did not take the new entry; remove the trigger or rule that drops it")),
    }
}

pub fn has(txn: &Txn, entry: &Entry) -> Result<bool> {
    let (load, chain) = (entry.load_id, Sql::text(&entry.chain));
    Ok(txn.number(&sql!("select count(*) from loads where load_id = {load} and chain = {chain}", load, chain))? > 0)
}

pub fn refuse(txn: &Txn, source: &Ident, ldts: Option<Ldts>, inputs: &str, reason: &str) -> Result<()> {
    let text = |text: &str| Sql::text(&text.replace('\0', "\\0"));
    let ldts = Sql::value(Type::Timestamptz, ldts.map(String::from).as_deref());
    txn.execute(&sql!(file "refuse", source = text(source), ldts, inputs = text(inputs), reason = text(reason)))
        .map(drop)
}

/// When, source, LDTS, inputs and reason, oldest first.
pub fn refusals(txn: &Txn) -> Result<Vec<Row>> {
    txn.rows(&sql!("select refused_at, source, ldts, inputs, reason from refusals order by refused_at"))
}

pub fn quarantine() -> Table {
    let columns = [
        ("load_id", Type::Bigint),
        ("ldts", Type::Timestamptz),
        ("source", Type::Text),
        ("input", Type::Text),
        ("line", Type::Bigint),
        ("reason", Type::Text),
        ("raw", Type::Text),
    ];
    let columns = columns.map(|(name, ty)| TableColumn { name: Ident::own(name), ty, slot: Slot::Derived });
    Table { name: Ident::own("quarantine"), columns: columns.into(), primary_key: vec![] }
}

pub fn release_quarantine(txn: &Txn, load: LoadId) -> Result<()> {
    txn.execute(&sql!("delete from quarantine where load_id = {load}", load)).map(drop)
}
