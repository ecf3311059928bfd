//! Whole rows of an element's table: encoding, digesting, reading back and removing them.

use super::Txn;
use super::relation::{as_bytes, by_keys, column, joins};
use super::sql::Sql;
use super::txn::Received;
use crate::error::{Result, list, quoted};
use crate::hash::{HashKey, Hashdiff, Hasher, Tally};
use crate::ledger::LoadId;
use crate::model::{Element, Ident, Kind, Slot, Table, Visible};
use crate::value::{Ldts, Row, Type, View, encode};

/// A row's technical columns.
#[derive(Clone, Debug, Default)]
pub struct Stored {
    pub key: HashKey,
    pub roles: Vec<HashKey>,
    pub ldts: Ldts,
    pub rsrc: String,
    pub load_id: LoadId,
    pub ledts: Ldts,
    pub seq: i32,
    pub member: i32,
    pub hashdiff: Hashdiff,
    pub deleted: bool,
    pub counter: i32,
}

impl Stored {
    pub fn ghost(element: &Element) -> Stored {
        let roles = vec![HashKey::UNKNOWN; element.roles.len()];
        Stored { roles, ldts: Ldts::GHOST, rsrc: "SYSTEM".into(), ledts: Ldts::OPEN, member: 1, ..Stored::default() }
    }
}

pub struct Encoder<'a> {
    element: &'a Element,
    table: Table,
    /// The fields in the digest, in the order of their names, so that reordering the model keeps it.
    by_name: Vec<usize>,
    /// Whether each column goes to the server.
    is_sent: Vec<bool>,
    sent: u16,
    hasher: Hasher,
    technical: Vec<u8>,
}

#[inline]
fn put(bytes: &[u8], out: &mut Vec<u8>) {
    out.extend((bytes.len() as u32).to_be_bytes());
    out.extend_from_slice(bytes);
}

#[inline]
pub(super) fn put_key(key: &HashKey, element: &Element, out: &mut Vec<u8>) {
    match element.hk_type() {
        Type::Bytea => put(&key.0[..HashKey::width(element.hash_keys)], out),
        _ => put(key.text(element).as_bytes(), out),
    }
}

impl<'a> Encoder<'a> {
    pub fn new(element: &'a Element) -> Self {
        Encoder::sending(element, &element.layout())
    }

    /// For a COPY of only these columns.
    pub fn sending(element: &'a Element, sent: &Table) -> Self {
        let table = element.layout();
        let is_sent =
            table.columns.iter().map(|column| sent.columns.iter().any(|own| own.slot == column.slot)).collect();
        let is_hashed = |field: &usize| element.tracked.contains(field) && element.kind != Kind::MultiActive;
        let mut by_name: Vec<usize> = element.stored().filter(|field| !is_hashed(field)).collect();
        by_name.sort_by_key(|&field| &element.fields[field].name);
        Encoder {
            element,
            table,
            by_name,
            is_sent,
            sent: sent.columns.len() as u16,
            hasher: Hasher::default(),
            technical: Vec::new(),
        }
    }

    /// Appends a row for COPY. Returns its digest, which leaves out what `verify` checks by other means: what the
    /// hash key and hashdiff are computed from, and `ledts`, the one column that later loads change.
    pub fn row(&mut self, row: &Stored, fields: View, out: &mut Vec<u8>) -> Tally {
        self.technical.clear();
        out.extend(self.sent.to_be_bytes());
        for (column, is_sent) in self.table.columns.iter().zip(&self.is_sent) {
            let start = out.len();
            match column.slot {
                Slot::Hk => put_key(&row.key, self.element, out),
                Slot::RoleHk(role) => put_key(&row.roles[role], &self.element.roles[role].hub, out),
                Slot::Ldts => put(&row.ldts.0.to_be_bytes(), out),
                Slot::Rsrc => put(row.rsrc.as_bytes(), out),
                Slot::LoadId => put(&row.load_id.0.to_be_bytes(), out),
                Slot::Seq => put(&row.seq.to_be_bytes(), out),
                Slot::Member => put(&row.member.to_be_bytes(), out),
                Slot::Hashdiff => put(&row.hashdiff.0, out),
                Slot::Deleted => put(&[row.deleted.into()], out),
                Slot::Counter => put(&row.counter.to_be_bytes(), out),
                Slot::Ledts => put(&row.ledts.0.to_be_bytes(), out),
                Slot::Field(field) => encode(column.ty, fields.get(field), out),
                Slot::Derived => {}
            }
            match column.slot {
                Slot::RoleHk(_) if self.element.hash_keys.is_none() => {}
                Slot::LoadId | Slot::Ledts | Slot::Field(_) => {}
                Slot::Rsrc => self.technical.extend(row.rsrc.bytes().chain([0])),
                _ => self.technical.extend_from_slice(&out[start + 4..]),
            }
            if !is_sent {
                out.truncate(start);
            }
        }
        Tally::of(self.hasher.row(&self.technical, self.element, &self.by_name, fields))
    }

    pub fn digest(&mut self, row: &Stored, fields: &Row) -> Tally {
        let all: Vec<usize> = (0..fields.width()).collect();
        self.row(row, fields.view(&all), &mut Vec::new())
    }
}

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
    receive(
        txn,
        element,
        &more,
        |columns| sql!("select {columns} from {table} s{joins}{order}", columns, table = element.table, joins, order),
        each,
    )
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
    receive(
        txn,
        element,
        &[],
        |columns| {
            sql!(
                "select {columns} from {table} s where {keys}",
                columns,
                table = element.table,
                keys = by_keys(element, keys, txn.citus)
            )
        },
        each,
    )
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
    receive(
        txn,
        element,
        &[],
        |columns| sql!(file "newest", columns, table, hk, keys = by_keys(element, keys, txn.citus), load, then),
        each,
    )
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
    receive(
        txn,
        element,
        &[],
        |columns| {
            sql!(
                "delete from {table} s where {condition} returning {columns}",
                table = element.table,
                condition,
                columns
            )
        },
        each,
    )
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
