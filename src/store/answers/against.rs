//! The stored values that a file is compared with.

use crate::error::Result;
use crate::hash::HashKey;
use crate::ledger::LoadId;
use crate::model::{Element, Storage};
use crate::store::relation::{Bound, as_bytes, by_keys, column, joins, newer_version, state};
use crate::store::sql::Sql;
use crate::store::txn::Txn;
use crate::value::{Ldts, Row};

/// A key's newest row.
pub struct NewestRow<'a> {
    pub key: HashKey,
    pub ldts: Ldts,
    pub load_id: LoadId,
    /// How often it stands: a counter link's balance, 0 for a deletion row, and else 1.
    pub times: i64,
    /// All of the element's fields, with the business keys as its parents hold them.
    pub fields: &'a Row,
}

/// Streams the newest rows of these keys, or of all keys.
pub fn read(
    txn: &Txn,
    element: &Element,
    bound: Bound,
    keys: Option<&[HashKey]>,
    mut each: impl FnMut(&NewestRow) -> Result<()>,
) -> Result<()> {
    txn.stream(&statement(txn, element, bound, keys), |received| {
        each(&NewestRow {
            key: received.take()?,
            ldts: received.take()?,
            load_id: received.take()?,
            times: received.take()?,
            fields: &received.values(element.fields.len())?,
        })
    })?;

    Ok(())
}

fn statement(txn: &Txn, element: &Element, bound: Bound, keys: Option<&[HashKey]>) -> Sql {
    let Element { table, hk, .. } = element;
    let fields = element.locate_all();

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
        "select {key}, s.ldts, s.load_id, {times}, {columns} from {rows} s{joins} where {wanted}",
        key = as_bytes(sql!("s.{hk}", hk), element),
        times,
        columns = Sql::list(fields.iter().map(column)),
        rows,
        joins = joins(element, &fields, false, txn.topology),
        wanted = Sql::all(keys.map(|keys| by_keys(element, keys, txn.topology))),
    )
}
