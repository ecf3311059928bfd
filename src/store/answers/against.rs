//! The stored values that a file is compared with.

use crate::error::Result;
use crate::hash::HashKey;
use crate::ledger::LoadId;
use crate::model::{Element, Storage, StoredField};
use crate::store::relation::{
    Bound, as_bytes, by_keys, column, joins, key_as_bytes, newer_version, state,
};
use crate::store::sql::Sql;
use crate::store::txn::Txn;
use crate::value::{Ldts, Row};

/// A key's newest row.
pub struct NewestRow<'a> {
    pub key: HashKey,
    pub ldts: Ldts,
    pub load_id: LoadId,
    /// The hash keys of a link's hubs.
    pub roles: &'a [HashKey],
    /// How often it stands: a counter link's balance, 0 for a deletion row, and else 1.
    pub times: i64,
    /// The element's fields, with the business keys as its parents hold them. Those that were not asked for are NULL.
    pub fields: &'a Row,
}

/// Streams the newest rows of these keys, or of all keys.
pub fn read(
    txn: &Txn,
    element: &Element,
    bound: Bound,
    keys: Option<&[HashKey]>,
    fields: &[StoredField],
    mut each: impl FnMut(&NewestRow) -> Result<()>,
) -> Result<()> {
    let mut values = Row::default();
    let mut roles = Vec::new();
    txn.stream(&statement(txn, element, bound, keys, fields), |received| {
        values.reset(element.fields.len());
        for field in fields {
            received.value_into(&mut values, field.field)?;
        }

        roles.clear();
        for _ in element.stored_roles() {
            roles.push(received.take()?);
        }

        each(&NewestRow {
            roles: &roles,
            key: received.take()?,
            ldts: received.take()?,
            load_id: received.take()?,
            times: received.take()?,
            fields: &values,
        })
    })?;

    Ok(())
}

fn statement(
    txn: &Txn,
    element: &Element,
    bound: Bound,
    keys: Option<&[HashKey]>,
    fields: &[StoredField],
) -> Sql {
    let Element { table, hk, .. } = element;

    let (rows, times) = match element.storage() {
        Storage::Keys | Storage::Transactions => (state(element, bound), "1"),
        Storage::Counters => (state(element, bound), "s.counter::bigint"),
        // A deletion row is read too, because its `order_by` makes older rows stale.
        Storage::Versions => (
            sql!(file "newest_versions", table, hk, held = bound.holds("s"), newer = newer_version(element, bound)),
            "case when s.deleted then 0 else 1 end",
        ),
    };

    sql!(
        "select {columns}{roles}{key}, s.ldts, s.load_id, {times} from {rows} s{joins} where {wanted}",
        key = key_as_bytes(element),
        times,
        roles = Sql::leading(
            element
                .stored_roles()
                .iter()
                .map(|role| as_bytes(sql!("s.{hk}", hk = role.hk), &role.hub))
        ),
        columns = Sql::leading(fields.iter().map(column)),
        rows,
        joins = joins(element, fields, false, txn.topology),
        wanted = Sql::all(keys.map(|keys| by_keys(element, keys, txn.topology))),
    )
}
