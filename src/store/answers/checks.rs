//! What `verify` and `report` leave to the server. A search gives the first few hash keys that it finds.

use std::collections::BTreeMap;

use crate::error::Result;
use crate::hash::HashKey;
use crate::ledger::LoadId;
use crate::model::{Element, Ident, Kind};
use crate::store::Txn;
use crate::store::relation::{apart, as_bytes};
use crate::store::sql::Sql;
use crate::value::Ldts;

fn first_keys(txn: &Txn, element: &Element, rows: Sql) -> Result<Vec<HashKey>> {
    let (mut keys, key) = (Vec::new(), as_bytes(sql!("s.{hk}", hk = element.hk), element));
    // A LIMIT would have the planner bet on early finds with a nested loop, and a sound vault has none.
    txn.stream(&sql!("select distinct {key} from {rows} order by 1", key, rows), |row| {
        keys.extend(HashKey::from_bytes(row.bytes(0)).filter(|_| keys.len() < 20));
        Ok(())
    })?;
    Ok(keys)
}

/// Rows whose `column` names a key that `parent` lacks.
pub fn orphans(txn: &Txn, element: &Element, column: &Ident, parent: &Element) -> Result<Vec<HashKey>> {
    let keys = apart(
        sql!("(select {hk} from {table})", hk = parent.hk, table = parent.table),
        txn.citus && element.parent.is_none(),
    );
    first_keys(
        txn,
        element,
        sql!(
            "{table} s where s.load_id <> 0 and not exists (select from {keys} p where p.{hk} = s.{column})",
            table = element.table,
            keys,
            hk = parent.hk,
            column
        ),
    )
}

pub fn negative_balances(txn: &Txn, link: &Element) -> Result<Vec<HashKey>> {
    first_keys(txn, link, sql!(file "negative_balances", table = link.table, hk = link.hk))
}

pub fn broken_end_dates(txn: &Txn, element: &Element) -> Result<Vec<HashKey>> {
    first_keys(txn, element, sql!(file "broken_end_dates", table = element.table, hk = element.hk, open = Ldts::OPEN))
}

fn by_load(txn: &Txn, table: &Ident, condition: &'static str) -> Result<BTreeMap<LoadId, u64>> {
    let mut counts = BTreeMap::new();
    let statement = sql!("select load_id, count(*) from {table} where {condition} group by 1", table, condition);
    txn.stream(&statement, |row| Ok(_ = counts.insert(LoadId(row.number(0)), row.number(1) as u64))).map(|_| counts)
}

pub fn quarantined(txn: &Txn) -> Result<BTreeMap<LoadId, u64>> {
    by_load(txn, &Ident::own("quarantine"), "true")
}

/// The counter records and deletion rows of each load.
pub fn removals(txn: &Txn, element: &Element) -> Result<BTreeMap<LoadId, u64>> {
    by_load(txn, &element.table, if element.kind == Kind::Counter { "counter < 0" } else { "deleted" })
}
