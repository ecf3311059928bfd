//! What `verify` and `report` leave to the server.

use crate::error::Result;
use crate::hash::HashKey;
use crate::ledger::LoadId;
use crate::model::{Element, Ident, Storage};
use crate::store::Txn;
use crate::store::received::{Decode, Received};
use crate::store::relation::key_as_bytes;
use crate::store::sql::Sql;
use crate::value::Ldts;

/// How many rows of some sort a load has written.
pub struct LoadCount {
    pub load_id: LoadId,
    pub rows: u64,
}

impl Decode for LoadCount {
    fn decode(row: &mut Received) -> Result<Self> {
        Ok(LoadCount {
            load_id: row.take()?,
            rows: row.take()?,
        })
    }
}

/// Up to `most` keys of rows whose `column` names a key that `parent` lacks.
pub fn orphans(
    txn: &Txn,
    element: &Element,
    column: &Ident,
    parent: &Element,
    most: usize,
) -> Result<Vec<HashKey>> {
    let mut parent_keys = sql!(
        "(select {hk} from {table})",
        hk = parent.hk,
        table = parent.table
    );

    // On Citus, a table lies in its parent's shards only if it has the parent's hash key.
    if *column != element.hk {
        parent_keys = txn.topology.apart(parent_keys);
    }

    let rows = sql!(
        file "orphans",
        table = element.table,
        parent_keys,
        parent_hk = parent.hk,
        column,
    );
    first_keys(txn, element, rows, most)
}

/// Up to `most` keys that were at some time countered more often than they were added.
pub fn negative_balances(txn: &Txn, link: &Element, most: usize) -> Result<Vec<HashKey>> {
    let rows = sql!(file "negative_balances", table = link.table, hk = link.hk);

    first_keys(txn, link, rows, most)
}

/// Up to `most` keys with a version that does not end where the next one starts.
pub fn broken_end_dates(txn: &Txn, element: &Element, most: usize) -> Result<Vec<HashKey>> {
    let Element { table, hk, .. } = element;
    let rows = sql!(file "broken_end_dates", table, hk, open = Ldts::OPEN);

    first_keys(txn, element, rows, most)
}

/// The rows in the table `quarantine`, in the order of the loads.
pub fn quarantined(txn: &Txn) -> Result<Vec<LoadCount>> {
    count_by_load(txn, &Ident::built_in("quarantine"), "true")
}

/// The counter records or deletion rows in an element's table.
pub fn removals(txn: &Txn, element: &Element) -> Result<Vec<LoadCount>> {
    let is_removal = match element.storage() {
        Storage::Counters => "counter < 0",
        Storage::Versions => "deleted",
        Storage::Keys | Storage::Transactions => return Ok(Vec::new()),
    };

    count_by_load(txn, &element.table, is_removal)
}

/// `rows` is a query whose result has the element's hash key.
fn first_keys(txn: &Txn, element: &Element, rows: Sql, most: usize) -> Result<Vec<HashKey>> {
    // With a LIMIT the planner would bet on early finds and choose a nested loop. A sound vault has
    // no finds, so that loop would run to its end.
    let statement = sql!(
        "select distinct {key} from ({rows}) s order by 1",
        key = key_as_bytes(element),
        rows
    );

    let mut keys = Vec::new();
    txn.stream(&statement, |received| {
        // A value of the wrong length names no key. The check of the hashes reports its row.
        if keys.len() < most
            && let Some(key) = HashKey::from_bytes(received.bytes()?)
        {
            keys.push(key);
        }
        Ok(())
    })?;

    Ok(keys)
}

fn count_by_load(txn: &Txn, table: &Ident, condition: &'static str) -> Result<Vec<LoadCount>> {
    txn.all(&sql!(
        "select load_id, count(*) from {table} where {condition} group by 1 order by 1",
        table,
        condition
    ))
}

pub fn rows(txn: &Txn, table: &Ident) -> Result<u64> {
    txn.one(&sql!("select count(*) from {table}", table))
}
