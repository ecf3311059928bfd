//! Reading, ending and removing whole rows of an element's table.
//!
//! Each function that reads shows a row as its technical columns and its element's fields.

use std::collections::HashSet;

use super::received::Received;
use super::relation::{Newest, as_bytes, beside_keys, by_keys, column, is_first_member, joins};
use super::sql::Sql;
use super::technical::TechnicalColumns;
use super::txn::Txn;
use crate::error::Result;
use crate::hash::HashKey;
use crate::ledger::LoadId;
use crate::model::{Element, Ident, Place, Slot, StoredField};
use crate::rules::ghost;
use crate::spill::KEYS_PER_STATEMENT;
use crate::value::{Ldts, Row, Type};

/// With at least this many rows, threads, a bulk load and fresh statistics are worth their cost.
pub const MANY_ROWS: u64 = 20_000;

/// Every row. A link's rows come with its hubs' business keys, and the rows of a multi-active set
/// one after the other.
pub fn all(
    txn: &Txn,
    element: &Element,
    each: impl FnMut(&TechnicalColumns, &Row) -> Result<()>,
) -> Result<()> {
    let hub_keys = element.roles().iter().flat_map(|role| role.fields.iter());
    let hub_keys: Vec<_> = hub_keys.map(|field| element.locate(field)).collect();

    let mut order = None;
    if element.traits().has_members {
        order = Some(sql!(" order by s.{hk}, s.ldts, s.seq", hk = element.hk));
    }

    let statement = sql!(
        "select {columns} from {table} s{joins}{order}",
        columns = columns(element, &hub_keys),
        table = element.table,
        joins = joins(element, &hub_keys, false, txn.topology),
        order
    );
    receive(txn, element, &hub_keys, &statement, each)
}

/// The rows of some keys, or of all, up to a load date. They have all of the element's fields.
pub fn with_business_keys(
    txn: &Txn,
    element: &Element,
    keys: Option<&[HashKey]>,
    until: Ldts,
    each: impl FnMut(&TechnicalColumns, &Row) -> Result<()>,
) -> Result<()> {
    let mut joined = element.locate_all();
    joined.retain(|field| field.place != Place::Own);

    let statement = sql!(
        "select {columns} from {table} s{joins} \
         where {of_keys} and s.ldts <= {until} and s.load_id <> {ghost}",
        columns = columns(element, &joined),
        table = element.table,
        joins = joins(element, &joined, false, txn.topology),
        of_keys = Sql::all(keys.map(|keys| by_keys(element, keys, txn.topology))),
        until,
        ghost = ghost::LOAD_ID
    );
    receive(txn, element, &joined, &statement, each)
}

/// The rows of some keys, or of all, without the ghost row. They have only the table's own fields.
pub fn loaded(
    txn: &Txn,
    element: &Element,
    keys: Option<&[HashKey]>,
    each: impl FnMut(&TechnicalColumns, &Row) -> Result<()>,
) -> Result<()> {
    let of_keys = keys.map(|keys| by_keys(element, keys, txn.topology));
    loaded_where(txn, element, of_keys, each)
}

/// As [`loaded`], for the periods that a satellite has for some of its parent's keys, or for all.
pub fn of_parents(
    txn: &Txn,
    satellite: &Element,
    keys: Option<&[HashKey]>,
    each: impl FnMut(&TechnicalColumns, &Row) -> Result<()>,
) -> Result<()> {
    let of_keys = keys.map(|keys| by_keys(satellite.keyed(), keys, txn.topology));
    loaded_where(txn, satellite, of_keys, each)
}

fn loaded_where(
    txn: &Txn,
    element: &Element,
    condition: Option<Sql>,
    each: impl FnMut(&TechnicalColumns, &Row) -> Result<()>,
) -> Result<()> {
    let statement = sql!(
        "select {columns} from {table} s where {condition} and s.load_id <> {ghost}",
        columns = columns(element, &[]),
        table = element.table,
        condition = Sql::all(condition),
        ghost = ghost::LOAD_ID
    );
    receive(txn, element, &[], &statement, each)
}

/// Every row of these keys.
pub fn of_keys(
    txn: &Txn,
    element: &Element,
    keys: &[HashKey],
    each: impl FnMut(&TechnicalColumns, &Row) -> Result<()>,
) -> Result<()> {
    if keys.is_empty() {
        return Ok(());
    }

    let statement = sql!(
        "select {columns} from {table} s where {keys}",
        columns = columns(element, &[]),
        table = element.table,
        keys = by_keys(element, keys, txn.topology)
    );
    receive(txn, element, &[], &statement, each)
}

/// Those of these keys that have no row.
pub fn absent_keys(
    txn: &Txn,
    element: &Element,
    keys: impl IntoIterator<Item = HashKey>,
) -> Result<HashSet<HashKey>> {
    let mut absent = HashSet::from_iter(keys);

    for keys in Vec::from_iter(absent.clone()).chunks(KEYS_PER_STATEMENT) {
        of_keys(txn, element, keys, |row, _| {
            absent.remove(&row.key);
            Ok(())
        })?;
    }
    Ok(absent)
}

/// The rows that one load has given these keys.
pub fn of_load(
    txn: &Txn,
    element: &Element,
    keys: &[HashKey],
    load: LoadId,
    ldts: Ldts,
    each: impl FnMut(&TechnicalColumns, &Row) -> Result<()>,
) -> Result<()> {
    let statement = sql!(
        "select {columns} from {table} s where {keys} and s.ldts = {ldts} and s.load_id = {load}",
        columns = columns(element, &[]),
        table = element.table,
        keys = by_keys(element, keys, txn.topology),
        ldts = beside_keys(sql!("{ldts}", ldts), txn.topology),
        load = beside_keys(sql!("{load}", load), txn.topology)
    );

    receive(txn, element, &[], &statement, each)
}

/// For each key, the newest row that is not from this load. Of a set, that is the first member.
pub fn newest(
    txn: &Txn,
    element: &Element,
    keys: &[HashKey],
    load: LoadId,
    each: impl FnMut(&TechnicalColumns, &Row) -> Result<()>,
) -> Result<()> {
    let statement = sql!(
        "select {columns} from {newest} s where {is_first}",
        columns = columns(element, &[]),
        newest = newest_before_load(txn, element, keys, load),
        is_first = is_first_member(element)
    );
    receive(txn, element, &[], &statement, each)
}

/// Deletes all rows but the ghost row. Unlike TRUNCATE, that lets a reader with an older snapshot see them.
pub fn clear(txn: &Txn, table: &Ident) -> Result<()> {
    txn.execute(&sql!(
        "delete from {table} where load_id <> {ghost}",
        table,
        ghost = ghost::LOAD_ID
    ))?;
    Ok(())
}

/// Ends the open rows of these keys that other loads wrote.
pub fn end(txn: &Txn, element: &Element, keys: &[HashKey], load: LoadId, ldts: Ldts) -> Result<()> {
    txn.execute(&sql!(
        file "end_versions",
        table = element.table,
        ldts,
        hk = element.hk,
        newest = newest_before_load(txn, element, keys, load),
        open = Ldts::OPEN
    ))?;

    Ok(())
}

fn newest_before_load(txn: &Txn, element: &Element, keys: &[HashKey], load: LoadId) -> Sql {
    Newest::of(element, sql!("s.load_id <> {load}", load)).of_keys(keys, txn.topology)
}

/// Makes each version of these keys end where the next one starts.
pub fn mend_end_dates(txn: &Txn, element: &Element, keys: &[HashKey]) -> Result<()> {
    txn.execute(&sql!(
        file "mend_end_dates",
        table = element.table,
        keys = by_keys(element, keys, txn.topology),
        next_start = next_start(element)
    ))?;
    Ok(())
}

/// Where the row `s` ends by rights: at the start of its key's next version.
pub(super) fn next_start(element: &Element) -> Sql {
    sql!(file "next_start", table = element.table, hk = element.hk, open = Ldts::OPEN)
}

/// For a message: the business key behind a hash key, or else the hash key.
pub fn describe(txn: &Txn, element: &Element, key: HashKey) -> Result<String> {
    let keyed = element.hash_owner();
    let fields = keyed.locate_all();

    let statement = sql!(
        "select {columns} from {table} s{joins} where {key} limit 1",
        columns = Sql::list(fields.iter().map(column)),
        table = keyed.table,
        joins = joins(keyed, &fields, false, txn.topology),
        key = by_keys(keyed, &[key], txn.topology)
    );

    let mut description = format!("{}={}", keyed.hk, key.text(keyed));
    txn.each(&statement, |fields| {
        description = keyed.describe_key(fields);
        Ok(())
    })?;
    Ok(description)
}

pub fn table_exists(txn: &Txn, table: &str) -> Result<bool> {
    let quoted_name = sql!("{table}", table = Ident::stored(table)).numbered();

    txn.one(&sql!(
        "select to_regclass({name}) is not null",
        name = Sql::text(&quoted_name)
    ))
}

/// Whether a table has any row but its ghost row.
pub fn has_loaded_rows(txn: &Txn, table: &Ident) -> Result<bool> {
    let query = sql!(
        "select true from {table} where load_id <> {ghost} limit 1",
        table,
        ghost = ghost::LOAD_ID
    );

    Ok(txn.first::<bool>(&query)?.is_some())
}

/// How many rows the server's statistics say that a table has.
pub fn estimate(txn: &Txn, table: &Ident) -> Result<u64> {
    txn.one(&sql!(
        "select greatest(reltuples, 0)::bigint from pg_class where oid = {table}",
        table = Sql::regclass(table)
    ))
}

/// Analyzes a table that has grown by a tenth. Autovacuum would come too late for this transaction's next statement.
pub fn analyze_if_grown(txn: &Txn, table: &Ident, added_rows: u64) -> Result<()> {
    if added_rows >= MANY_ROWS && added_rows >= estimate(txn, table)? / 10 {
        analyze(txn, table)?;
    }
    Ok(())
}

/// Gathers fresh statistics. The server passes over a table that this role does not own, or that
/// autovacuum is working on.
pub fn analyze(txn: &Txn, table: &Ident) -> Result<()> {
    if !txn.topology.has_local_tables() {
        return Ok(());
    }

    txn.script(&sql!("analyze (skip_locked) {table}", table))
}

/// The table's columns, and then some fields that other tables hold.
fn columns(element: &Element, joined: &[StoredField]) -> Sql {
    let stored = element.layout().columns.into_iter().map(|layout_column| {
        let column = sql!("s.{name}", name = layout_column.name);

        match layout_column.slot {
            Slot::Hk => as_bytes(column, element),
            Slot::RoleHk(role) => as_bytes(column, &element.stored_roles()[role].hub),
            _ => column,
        }
    });

    Sql::list(stored.chain(joined.iter().map(column)))
}

/// Runs a statement that gives those [`columns`].
fn receive(
    txn: &Txn,
    element: &Element,
    joined: &[StoredField],
    statement: &Sql,
    mut each: impl FnMut(&TechnicalColumns, &Row) -> Result<()>,
) -> Result<()> {
    let mut slots: Vec<Slot> = element
        .layout()
        .columns
        .iter()
        .map(|column| column.slot)
        .collect();
    slots.extend(joined.iter().map(|field| Slot::Field(field.field)));

    let mut row = TechnicalColumns::ghost(element);
    let mut fields = Row::default();

    txn.stream(statement, |received| {
        fields.reset(element.fields.len());
        for &slot in &slots {
            let read = read_column(received, slot, &mut row, &mut fields);
            read.map_err(|error| error.at(&element.table))?;
        }

        each(&row, &fields)
    })?;

    Ok(())
}

#[inline]
fn read_column(
    received: &mut Received,
    slot: Slot,
    row: &mut TechnicalColumns,
    fields: &mut Row,
) -> Result<()> {
    match slot {
        Slot::Hk => row.key = received.take()?,
        Slot::RoleHk(role) => row.roles[role] = received.take()?,
        Slot::Ldts => row.ldts = received.take()?,
        Slot::Rsrc => received.text()?.clone_into(&mut row.rsrc),
        Slot::LoadId => row.load_id = received.take()?,
        Slot::Seq => row.seq = received.take()?,
        Slot::Member => row.member = received.take()?,
        Slot::Hashdiff => row.hashdiff = received.take()?,
        Slot::Deleted => row.deleted = received.take()?,
        Slot::Counter => row.counter = received.take()?,
        Slot::Ledts => row.ledts = received.take()?,
        Slot::Field(field) => received.value_into(fields, field)?,
        // An element's table has none.
        Slot::Other { .. } => {}
    }

    Ok(())
}

/// Whether any column of a table has one of these hash keys.
pub fn has_any_hash_key(txn: &Txn, table: &Ident, keys: &[HashKey]) -> Result<bool> {
    let digits = keys.iter().map(|key| hex::encode(key.significant_bytes()));

    // The text of a `bytea` is hex digits after `\x`, and other tools' keys are just the digits.
    txn.one(&sql!(
        "select count(*) > 0 from {table} s, jsonb_each_text(to_jsonb(s.*)) cell \
         where lower(ltrim(cell.value, E'\\\\x')) = any({keys})",
        table,
        keys = Sql::array(Type::Text, digits)
    ))
}
