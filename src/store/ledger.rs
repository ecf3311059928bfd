//! The tables `loads` and `retries`.

use std::collections::BTreeSet;

use super::format::Format;
use super::locks;
use super::received::{Decode, Received};
use super::sql::Sql;
use super::txn::Txn;
use crate::Model;
use crate::error::{Error, Refusal, Result};
use crate::ledger::{
    Entry, Excerpt, Habits, InputRecord, Ledger, LoadId, PurgeRecord, Retry, link,
};
use crate::model::{Ident, Source, TableRename};
use crate::value::{Ldts, Type};

const LOCK: &str = "the ledger";

/// The newest entry, as far as the next one depends on it.
#[derive(Default)]
struct Head {
    position: i64,
    chain: String,
}

pub fn all(txn: &Txn, model: &Model) -> Result<Ledger> {
    Ok(Ledger::new(entries(txn, model, sql!("true"))?))
}

/// A ledger of just the entries that close a link's days, change closed days, or drop a table.
pub fn closings(txn: &Txn, model: &Model) -> Result<Ledger> {
    if txn.format == Format::One {
        return Ok(Ledger::default());
    }

    let condition = sql!("(l.action in ('close', 'drop') or l.closed_changes <> '[]')");
    Ok(Ledger::new(entries(txn, model, condition)?))
}

/// The standing imports. A table may have lost the rows of one since, which only the whole ledger shows.
pub fn imports(txn: &Txn, model: &Model) -> Result<Vec<Entry>> {
    let has_imports = sql!("select exists (select from loads where imported is not null)");
    if txn.format < Format::Three || !txn.one(&has_imports)? {
        return Ok(Vec::new());
    }

    let condition = sql!("l.imported is not null and {stands}", stands = stands(txn)?);
    entries(txn, model, condition)
}

/// The import whose rows a table has.
pub fn import_into(txn: &Txn, model: &Model, table: &str) -> Result<Option<Entry>> {
    if !imports(txn, model)?
        .iter()
        .any(|import| import.is_import_into(table))
    {
        return Ok(None);
    }
    Ok(all(txn, model)?.import_into(table).cloned())
}

/// The entries after a position in the chain.
pub fn entries_after(txn: &Txn, model: &Model, position: i64) -> Result<Vec<Entry>> {
    entries(txn, model, sql!("l.position > {position}", position))
}

/// The date of the newest purge.
pub fn purged_before(txn: &Txn) -> Result<Option<Ldts>> {
    Ok(newest_purge(txn)?.map(|purge| purge.before))
}

fn newest_purge(txn: &Txn) -> Result<Option<PurgeRecord>> {
    if txn.format < Format::Three {
        return Ok(None);
    }

    // The entry's digests are left out, since they can be many and are not needed here.
    let entry: Option<Entry> = txn.first(&sql!(
        "select l.load_id, (to_jsonb(l) || jsonb_build_object('digests', array[]::text[]))::text \
         from loads l where l.action = 'purge' order by l.position desc limit 1"
    ))?;
    Ok(entry.and_then(|entry| entry.purge))
}

/// The condition that the load `l` stands.
pub(super) fn stands(txn: &Txn) -> Result<Sql> {
    let is_not_purged = newest_purge(txn)?.map(|purge| {
        let kept = Sql::loads(purge.kept.iter().copied());
        sql!(
            " and (l.ldts >= {before} or l.load_id = any({kept}))",
            before = purge.before,
            kept
        )
    });

    Ok(sql!(
        "l.action = 'load' and not exists (select from loads u where u.undoes = l.load_id){is_not_purged}",
        is_not_purged
    ))
}

/// A source's entries and retries, at least from its last standing load before `since` on. It has the
/// later backfills, rebuilds and the like too, since one of those can concern several sources.
pub fn of_source(txn: &Txn, model: &Model, source: &Source, since: Ldts) -> Result<Ledger> {
    let mut ledger = Ledger::default();

    if since != Ldts::GHOST && txn.format == Format::NEWEST {
        let statement =
            sql!(file "ledger_excerpt", names = all_names(source), since, stands = stands(txn)?);
        ledger.excerpt = txn.first(&statement)?;
    }

    catch_up(txn, model, source, &mut ledger)?;
    Ok(ledger)
}

/// The newest load date up to `until` at which a load has had this recorded scope, among the source's recent ones.
pub fn last_date_of_scope(
    txn: &Txn,
    source: &Source,
    scope: &str,
    until: Ldts,
) -> Result<Option<Ldts>> {
    txn.one(&sql!(
        file "last_date_of_scope",
        names = all_names(source),
        until,
        stands = stands(txn)?,
        scope = Sql::text(scope)
    ))
}

/// Adds to a source's ledger what has been recorded since it was read.
pub fn catch_up(txn: &Txn, model: &Model, source: &Source, ledger: &mut Ledger) -> Result<()> {
    let start = ledger
        .excerpt
        .as_ref()
        .map_or(0, |excerpt| excerpt.position);

    // Retries are read first, so that the load of each is among the entries.
    let known = ledger.retries.last().map_or(0, |retry| retry.retry_id);
    let retries = retries_after(txn, source, start, known)?;

    let first = ledger
        .entries
        .last()
        .map_or(start, |entry| entry.position + 1);
    let are_wanted = sql!(
        "(l.source = any({names}) or l.action not in ('load', 'undo')) and l.position >= {first}",
        names = all_names(source),
        first
    );
    ledger.extend(entries(txn, model, are_wanted)?, retries);

    let has_extracts = source.inputs.iter().any(|input| input.is_extracted());
    if ledger.is_too_short(has_extracts) {
        *ledger = of_source(txn, model, source, Ldts::GHOST)?;
    }
    Ok(())
}

/// A source's retries from a position in the ledger on, and after the one with the number `known`.
pub fn retries_after(txn: &Txn, source: &Source, position: i64, known: i64) -> Result<Vec<Retry>> {
    if !txn.has_journal() {
        return Ok(Vec::new());
    }

    let mut retries: Vec<Retry> =
        txn.all(&sql!(file "retries_since", source = all_names(source), position, known))?;
    for input in retries.iter_mut().flat_map(|retry| &mut retry.inputs) {
        if source.was.iter().any(|former| **former == input.input) {
            input.input = source.name.to_string();
        }
    }
    Ok(retries)
}

/// The entries `l` that meet a condition, under today's names of their sources and tables.
fn entries(txn: &Txn, model: &Model, condition: Sql) -> Result<Vec<Entry>> {
    let mut entries: Vec<Entry> = txn.all(&sql!(
        "select l.load_id, to_json(l)::text from loads l where {condition} order by l.position",
        condition
    ))?;
    let renames = table_renames(txn)?;

    for entry in &mut entries {
        if let Some(source) = model.source_once_named(&entry.source)
            && *source.name != entry.source
        {
            entry.rename_source(&source.name);
        }

        for (position, TableRename { from, to }) in &renames {
            if entry.position <= *position {
                // A table that had the new name before must have been dropped.
                entry.rename_table(to, &format!("{to} (dropped)"));
                entry.rename_table(from, to);
            }
        }
    }
    Ok(entries)
}

/// The renames of tables, oldest first. Each comes with the position of the newest entry before it.
pub fn table_renames(txn: &Txn) -> Result<Vec<(i64, TableRename)>> {
    let mut renames = Vec::new();
    if txn.format < Format::Three {
        return Ok(renames);
    }

    txn.stream(
        &sql!("select position, from_name, to_name from renamed_tables order by number"),
        |row| {
            let position = row.take()?;
            let from = Ident::stored(row.text()?);
            let to = Ident::stored(row.text()?);
            renames.push((position, TableRename { from, to }));
            Ok(())
        },
    )?;
    Ok(renames)
}

/// An array of every name that a source has had.
pub(super) fn all_names(source: &Source) -> Sql {
    Sql::array(Type::Text, source.was.iter().chain([&source.name]))
}

pub fn newest_position(txn: &Txn) -> Result<i64> {
    txn.one(&sql!("select coalesce(max(position), 0) from loads"))
}

/// The dates from `since` on of the standing loads that have fed one of these tables, leaving one load out.
pub fn load_dates<'a>(
    txn: &Txn,
    model: &'a Model,
    tables: impl Iterator<Item = &'a Ident>,
    since: Ldts,
    left_out: Option<LoadId>,
) -> Result<BTreeSet<Ldts>> {
    let dates = txn.all(&sql!(
        file "ledger_dates",
        since,
        stands = stands(txn)?,
        tables = all_table_names(model, tables),
        left_out = Sql::loads(left_out)
    ))?;
    Ok(BTreeSet::from_iter(dates))
}

/// Whether a standing load of another source has fed one of these tables, at this load date or later.
pub fn has_other_feeder<'a>(
    txn: &Txn,
    model: &'a Model,
    source: &Source,
    tables: impl Iterator<Item = &'a Ident>,
    since: Ldts,
) -> Result<bool> {
    txn.one(&sql!(
        "select exists (select from loads l \
         where l.ldts >= {since} and l.source <> all({names}) and l.written ?| {tables} and {stands})",
        since,
        names = all_names(source),
        tables = all_table_names(model, tables),
        stands = stands(txn)?
    ))
}

/// An array of every name that some tables have had.
fn all_table_names<'a>(model: &'a Model, tables: impl Iterator<Item = &'a Ident>) -> Sql {
    let names = tables.flat_map(|table| {
        let former_names = model.former_tables.get(table).into_iter().flatten();
        former_names.chain([table])
    });

    Sql::array(Type::Text, names)
}

/// Whether the vault may hold values of a source, from a load or an import, even one that no longer stands.
pub fn may_have_values(txn: &Txn, source: &Source) -> Result<bool> {
    txn.one(&sql!(
        "select exists (select from loads where source = any({names}) or imported is not null)",
        names = all_names(source)
    ))
}

/// The files that a run has hashed, because they seemed to have changed.
pub fn file_digests(txn: &Txn, source: &Ident) -> Result<Vec<InputRecord>> {
    if !txn.has_journal() {
        return Ok(Vec::new());
    }

    // A record that cannot be read is passed over. Its file is then just hashed again.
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

impl Decode for Excerpt {
    fn decode(row: &mut Received) -> Result<Self> {
        let from = row.take()?;
        let position = row.take()?;
        let first_load_date = row.take()?;
        let habits: Vec<Habits> = serde_json::from_str(row.text()?).map_err(|error| {
            Error::damaged("loads: an entry was changed by hand; restore it from a backup")
                .caused_by(error)
        })?;

        Ok(Excerpt {
            from,
            position,
            first_load_date,
            habits: habits.iter().collect(),
            last_reset: row.take()?,
            has_old_keys: row.take()?,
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
