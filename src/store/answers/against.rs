//! The stored values that a file is compared with.

use crate::error::{Error, Result};
use crate::hash::HashKey;
use crate::ledger::LoadId;
use crate::model::{Element, Kind, Visible};
use crate::store::relation::{as_bytes, by_keys, column, joins, state};
use crate::store::sql::Sql;
use crate::store::{Bound, Txn};
use crate::value::{Ldts, Row};

pub struct StoredRow<'a> {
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
    mut each: impl FnMut(&StoredRow) -> Result<()>,
) -> Result<()> {
    const FIRST_FIELD: usize = 4;

    let mut fields = Row::default();
    txn.stream(&statement(txn, element, bound, keys), |received| {
        fields.reset(element.fields.len());
        for field in 0..element.fields.len() {
            received.decode(FIRST_FIELD + field, &mut fields, field)?;
        }
        let key = HashKey::from_bytes(received.bytes(0))
            .ok_or_else(|| Error::refused(format!("a value of {} is too long for a hash key", element.hk)))?;

        each(&StoredRow {
            key,
            ldts: Ldts(received.number(1)),
            load_id: LoadId(received.number(2)),
            times: received.number(3),
            fields: &fields,
        })
    })?;
    Ok(())
}

fn statement(txn: &Txn, element: &Element, bound: Bound, keys: Option<&[HashKey]>) -> Sql {
    let Element { table, hk, kind, .. } = element;
    let fields: Vec<Visible> = (0..element.fields.len()).map(|field| element.locate(field)).collect();

    // A deletion row is read too, because its `order_by` makes older rows stale.
    let rows = if kind.is_versioned() {
        sql!(file "newest_versions", table, hk, held = bound.holds("s"), newer = bound.holds("n"))
    } else {
        state(element, bound)
    };
    let times = match kind {
        Kind::Counter => "s.counter::bigint",
        _ if kind.is_versioned() => "case when s.deleted then 0 else 1 end",
        _ => "1",
    };

    sql!(
        "select {key}, s.ldts, s.load_id, {times}, {columns} from {rows} s{joins} where {wanted}",
        key = as_bytes(sql!("s.{hk}", hk), element),
        times,
        columns = Sql::list(fields.iter().map(column)),
        rows,
        joins = joins(element, &fields, false, txn.citus),
        wanted = Sql::all(keys.map(|keys| by_keys(element, keys, txn.citus))),
    )
}
