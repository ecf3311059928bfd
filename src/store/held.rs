//! Reading what the vault holds, as far as the rules need it.

use super::relation::{as_bytes, by_keys, column, joins, role_hk};
use super::sql::Sql;
use super::{Bound, Txn};
use crate::delta::Held;
use crate::error::Result;
use crate::hash::{HashKey, Hashdiff};
use crate::model::{Element, Kind, Visible};
use crate::value::{Ldts, Row};

/// A condition on a key's rows.
pub enum Filter<'a> {
    Keys(&'a [HashKey]),
    /// The link's role has one of these hash keys.
    Role(usize, Vec<HashKey>),
    /// The field has one of these values.
    Values(&'a Visible, Vec<Option<&'a str>>),
    From(&'a Visible, &'a str),
    Below(&'a Visible, &'a str),
}

/// What to read besides hash key, hashdiff and dates.
pub struct Wanted<'a> {
    pub element: &'a Element,
    pub bound: Bound,
    pub fields: Vec<Visible>,
    /// The hash keys of the link's hubs.
    pub roles: bool,
}

/// The size of an element's table. Citus cannot tell it once a transaction has written, so there the ledger's rows do.
pub fn bytes(txn: &Txn, element: &Element) -> Result<u64> {
    let size = if txn.citus {
        sql!("select (200 * sum((written ->> {table})::bigint))::bigint from loads", table = Sql::text(&element.table))
    } else {
        sql!(file "table_bytes", table = Sql::regclass(&element.table))
    };
    txn.number(&size).map(|bytes| bytes as u64)
}

/// Whether all of a table's rows are in its own pages: it has no shards, partitions or heirs, and no other storage.
pub(super) fn is_one_heap(txn: &Txn, element: &Element) -> Result<bool> {
    if txn.citus {
        return Ok(false);
    }
    Ok(txn.number(&sql!(file "is_one_heap", table = Sql::regclass(&element.table)))? != 0)
}

impl Filter<'_> {
    fn condition(&self, element: &Element, citus: bool) -> Sql {
        let compared = |field: &Visible, sign: &'static str, value| {
            sql!("{column} {sign} {value}", column = column(field), sign, value = Sql::value(field.ty, Some(value)))
        };
        match self {
            Filter::Keys(keys) => by_keys(element, keys, citus),
            Filter::Role(role, keys) => {
                let role = &element.keyed().roles[*role];
                Sql::among(role_hk(element, role), &role.hub, keys)
            }
            Filter::Values(field, values) => {
                let null = values.contains(&None).then(|| sql!(" or {column} is null", column = column(field)));
                sql!(
                    "({column} = any({values}){null})",
                    column = column(field),
                    values = Sql::array(field.ty, values.iter().flatten()),
                    null
                )
            }
            Filter::From(field, value) => compared(field, ">=", value),
            Filter::Below(field, value) => compared(field, "<", value),
        }
    }

    fn field(&self) -> Option<&Visible> {
        match self {
            Filter::Values(field, _) | Filter::From(field, _) | Filter::Below(field, _) => Some(field),
            Filter::Keys(_) | Filter::Role(..) => None,
        }
    }
}

/// Gives `each` the rows of every key that has a row which passes the filters, with the wanted fields and roles.
pub fn read(
    txn: &Txn,
    wanted: &Wanted,
    filters: &[Filter],
    mut each: impl FnMut(Held<'static>, &Row, &[HashKey]) -> Result<()>,
) -> Result<()> {
    let element = wanted.element;
    let roles = if wanted.roles { &element.keyed().roles[..] } else { &[] };
    let (width, is_counter) = (HashKey::width(element.hash_keys), element.kind == Kind::Counter);
    let (mut fields, mut role_keys) = (Row::default(), Vec::new());
    let rows = txn.stream(&statement(txn, wanted, filters)?, |received| {
        role_keys.clear();
        role_keys.extend((0..roles.len()).map(|n| HashKey::from_bytes(received.bytes(5 + n)).unwrap_or_default()));
        fields.reset(element.fields.len());
        for (n, field) in wanted.fields.iter().enumerate() {
            received.decode(5 + roles.len() + n, &mut fields, field.field)?;
        }
        let number = received.number(3) as i32;
        let (seq, counter) = if is_counter { (0, number) } else { (number, 0) };
        let common =
            Held { ldts: Ldts(received.number(2)), seq, counter, deleted: received.number(4) != 0, ..Held::default() };
        let mut digests = received.bytes(1).as_chunks().0.iter();
        for key in received.bytes(0).chunks_exact(width).filter_map(HashKey::from_bytes) {
            let digest = Hashdiff(digests.next().copied().unwrap_or_default());
            if key != HashKey::UNKNOWN {
                each(Held { key, digest, ..common }, &fields, &role_keys)?;
            }
        }
        Ok(())
    });
    rows.map(drop)
}

/// Its columns: hash keys, hashdiffs, ldts, seq or counter, deleted, the roles, the fields.
fn statement(txn: &Txn, wanted: &Wanted, filters: &[Filter]) -> Result<Sql> {
    let Wanted { element, bound, fields, roles } = wanted;
    let Element { table, hk, .. } = element;
    let key = as_bytes(sql!("s.{hk}", hk), element);
    let digest = if element.kind.has_hashdiff() { "s.hashdiff" } else { "null::bytea" };
    let rest = match element.kind {
        Kind::Counter => "s.ldts, s.counter, false",
        kind if kind.is_versioned() => "s.ldts, s.seq, s.deleted",
        _ => "null::timestamptz, 0, false",
    };
    let newest = if element.end_date && *bound == Bound::Now {
        sql!("s.ledts = {open}", open = Ldts::OPEN)
    } else {
        bound.holds("s")
    };
    if filters.is_empty() && fields.is_empty() && !roles && is_one_heap(txn, element)? {
        return Ok(sql!(file "held_packed", table, key, digest, rest, newest, name = Sql::regclass(table)));
    }
    let mut condition = Sql::all(filters.iter().map(|filter| filter.condition(element, txn.citus)));
    let by_role = filters.iter().any(|filter| matches!(filter, Filter::Role(..)));
    let tested = || filters.iter().filter_map(Filter::field);
    let mut from = joins(element, fields.iter().chain(tested()), *roles || by_role, txn.citus);
    // An old version may pass where the newest does not, and would then be taken for the newest.
    if element.kind.is_versioned() && tested().any(|field| element.payload().contains(&field.field)) {
        let inner = joins(element, tested(), by_role, txn.citus);
        condition =
            sql!("s.{hk} in (select s.{hk} from {table} s{inner} where {condition})", hk, table, inner, condition);
        from = joins(element, fields, *roles, txn.citus);
    }
    let role_keys =
        element.keyed().roles.iter().filter(|_| *roles).map(|role| as_bytes(role_hk(element, role), &role.hub));
    let columns = Sql::list(
        [key, sql!("{digest}, {rest}", digest, rest)].into_iter().chain(role_keys).chain(fields.iter().map(column)),
    );
    Ok(sql!(
        "select {columns} from {table} s{from} where {newest} and {condition}",
        columns,
        table,
        from,
        newest,
        condition
    ))
}
