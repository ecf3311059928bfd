//! Reading back, ending and removing whole rows of an element's table.

use super::relation::{as_bytes, by_keys, column, joins};
use super::sql::Sql;
use super::txn::Received;
use super::{Stored, Txn};
use crate::error::{Result, list, quoted};
use crate::hash::{HashKey, Hashdiff};
use crate::ledger::LoadId;
use crate::model::{Element, Ident, Kind, Slot, Visible};
use crate::value::{Ldts, Row};

/// Runs a statement that gives the table's columns and then the fields `more`.
fn receive(
    txn: &Txn,
    element: &Element,
    more: &[Visible],
    statement: impl FnOnce(Sql) -> Sql,
    mut each: impl FnMut(&Stored, &Row) -> Result<()>,
) -> Result<()> {
    let table = element.layout();
    let own = table.columns.iter().map(|own| match (own.slot, sql!("s.{name}", name = own.name)) {
        (Slot::Hk, column) => as_bytes(column, element),
        (Slot::RoleHk(role), column) => as_bytes(column, &element.roles[role].hub),
        (_, column) => column,
    });
    let (mut row, mut fields) = (Stored::ghost(element), Row::default());
    let read = |received: &Received| {
        fields.reset(element.fields.len());
        for (n, slot) in table
            .columns
            .iter()
            .map(|own| own.slot)
            .chain(more.iter().map(|field| Slot::Field(field.field)))
            .enumerate()
        {
            let key = || HashKey::from_bytes(received.bytes(n)).unwrap_or_default();
            match slot {
                Slot::Hk => row.key = key(),
                Slot::RoleHk(role) => row.roles[role] = key(),
                Slot::Ldts => row.ldts = Ldts(received.number(n)),
                Slot::Rsrc => received.text(n).clone_into(&mut row.rsrc),
                Slot::LoadId => row.load_id = LoadId(received.number(n)),
                Slot::Seq => row.seq = received.number(n) as i32,
                Slot::Member => row.member = received.number(n) as i32,
                Slot::Hashdiff => row.hashdiff = Hashdiff(key().0),
                Slot::Deleted => row.deleted = received.number(n) != 0,
                Slot::Counter => row.counter = received.number(n) as i32,
                Slot::Ledts => row.ledts = Ldts(received.number(n)),
                Slot::Field(field) => {
                    received.decode(n, &mut fields, field).map_err(|error| error.at(&element.table))?
                }
                Slot::Derived => {}
            }
        }
        each(&row, &fields)
    };
    txn.stream(&statement(Sql::list(own.chain(more.iter().map(column)))), read).map(drop)
}

/// Every row; a link's with its hubs' keys, and a multi-active set's one after the other.
pub fn all(txn: &Txn, element: &Element, each: impl FnMut(&Stored, &Row) -> Result<()>) -> Result<()> {
    let more: Vec<_> =
        element.roles.iter().flat_map(|role| role.fields.clone()).map(|field| element.locate(field)).collect();
    let order = (element.kind == Kind::MultiActive).then(|| sql!(" order by s.{hk}, s.ldts, s.seq", hk = element.hk));
    let joins = joins(element, &more, false, txn.citus);
    let statement =
        |columns| sql!("select {columns} from {table} s{joins}{order}", columns, table = element.table, joins, order);
    receive(txn, element, &more, statement, each)
}

/// Every row of these keys.
pub fn of_keys(
    txn: &Txn,
    element: &Element,
    keys: &[HashKey],
    each: impl FnMut(&Stored, &Row) -> Result<()>,
) -> Result<()> {
    if keys.is_empty() {
        return Ok(());
    }
    let statement = |columns| {
        sql!(
            "select {columns} from {table} s where {keys}",
            columns,
            table = element.table,
            keys = by_keys(element, keys, txn.citus)
        )
    };
    receive(txn, element, &[], statement, each)
}

/// For each key, the newest row that is not from this load.
pub fn newest(
    txn: &Txn,
    element: &Element,
    keys: &[HashKey],
    load: LoadId,
    each: impl FnMut(&Stored, &Row) -> Result<()>,
) -> Result<()> {
    let Element { table, hk, .. } = element;
    let then = match element.kind {
        Kind::Counter => "",
        Kind::MultiActive => ", s.seq desc, s.member",
        _ => ", s.seq desc",
    };
    let statement =
        |columns| sql!(file "newest", columns, table, hk, keys = by_keys(element, keys, txn.citus), load, then);
    receive(txn, element, &[], statement, each)
}

pub enum Removal<'a> {
    Load(LoadId),
    /// All but the ghost row.
    Everything,
    /// These keys, where they were first seen after this instant.
    SeenLater(&'a [HashKey], Ldts),
}

/// Deletes rows, and shows each.
pub fn remove(
    txn: &Txn,
    element: &Element,
    removal: Removal,
    each: impl FnMut(&Stored, &Row) -> Result<()>,
) -> Result<()> {
    let condition = match removal {
        Removal::Load(load) => sql!("s.load_id = {load}", load),
        Removal::Everything => sql!("s.load_id <> 0"),
        Removal::SeenLater(keys, ldts) => {
            sql!("{keys} and s.ldts > {ldts}", keys = by_keys(element, keys, txn.citus), ldts)
        }
    };
    let statement = |columns| {
        sql!("delete from {table} s where {condition} returning {columns}", table = element.table, condition, columns)
    };
    receive(txn, element, &[], statement, each)
}

/// Ends the open rows of these keys that earlier loads wrote.
pub fn end(txn: &Txn, element: &Element, keys: &[HashKey], load: LoadId, ldts: Ldts) -> Result<()> {
    let (keys, open) = (by_keys(element, keys, txn.citus), Ldts::OPEN);
    txn.execute(&sql!(
        "update {table} s set ledts = {ldts} where {keys} and s.ledts = {open} and s.load_id <> {load}",
        table = element.table,
        ldts,
        keys,
        open,
        load
    ))
    .map(drop)
}

/// Where a row ends by rights: at the start of its key's next version.
pub(super) fn next_start(element: &Element) -> Sql {
    sql!(file "next_start", table = element.table, hk = element.hk, open = Ldts::OPEN)
}

/// Opens the newest row of each of these keys again.
pub fn reopen(txn: &Txn, element: &Element, keys: &[HashKey]) -> Result<()> {
    txn.execute(
        &sql!(file "reopen", table = element.table, hk = element.hk, keys = by_keys(element, keys, txn.citus), open = Ldts::OPEN),
    )
    .map(drop)
}

/// A business key for a message: `customer_no="C001"`.
pub fn name_key(element: &Element, fields: &Row) -> String {
    let named = if element.kind == Kind::Counter { 0..element.fields.len() } else { element.business_key() };
    list(
        named
            .map(|field| format!("{}={}", element.fields[field].name, fields.get(field).map_or("NULL".into(), quoted))),
    )
}

/// The business key behind a hash key, or else the hash key.
pub fn describe(txn: &Txn, element: &Element, key: HashKey) -> Result<String> {
    let keyed = element.keyed();
    let fields: Vec<_> = (0..keyed.fields.len()).map(|field| keyed.locate(field)).collect();
    let (columns, joins) = (Sql::list(fields.iter().map(column)), joins(keyed, &fields, false, txn.citus));
    let found = txn.rows(&sql!(
        "select {columns} from {table} s{joins} where {key} limit 1",
        columns,
        table = keyed.table,
        joins,
        key = by_keys(keyed, &[key], txn.citus)
    ))?;
    Ok(found.first().map_or_else(|| format!("{}={}", keyed.hk, key.text(keyed)), |fields| name_key(keyed, fields)))
}

/// Fresh statistics. The server passes over a table that this role does not own, or that autovacuum is at.
pub fn analyze(txn: &Txn, table: &Ident) -> Result<()> {
    if txn.citus { Ok(()) } else { txn.script(&sql!("analyze (skip_locked) {table}", table)) }
}
