//! Reading and changing a dimension's rows. `delta::dimension` says what they should be.

use super::Txn;
use super::relation::{as_bytes, by_keys};
use super::sql::Sql;
use crate::error::Result;
use crate::hash::HashKey;
use crate::model::Dimension;
use crate::value::Row;

/// Every key that has rows, or should have. A key may come more than once.
pub fn keys(txn: &Txn, dimension: &Dimension, mut each: impl FnMut(HashKey) -> Result<()>) -> Result<()> {
    let key = as_bytes(sql!("{hk}", hk = dimension.hub.hk), &dimension.hub);
    [&dimension.hub.table, &dimension.table].into_iter().try_for_each(|table| {
        txn.stream(&sql!("select {key} from {table}", key, table), |row| {
            each(HashKey::from_bytes(row.bytes(0)).unwrap_or_default())
        })
        .map(drop)
    })
}

/// The rows of these keys, with the columns of the dimension's layout.
pub fn rows(txn: &Txn, dimension: &Dimension, keys: &[HashKey], each: impl FnMut(&Row) -> Result<()>) -> Result<()> {
    let table = dimension.layout();
    let (columns, keys) =
        (Sql::list(table.columns.iter().map(|column| &column.name)), by_keys(&dimension.hub, keys, txn.citus));
    txn.each(&sql!("select {columns} from {table} s where {keys}", columns, table = table.name, keys), each).map(drop)
}

/// These columns of the rows as the relation `u`, and the condition that matches it to the table `s`.
fn listed(dimension: &Dimension, rows: &[&Row], more: &[usize]) -> (Sql, Sql) {
    let table = dimension.layout();
    let columns = || [0, 1].iter().chain(more).map(|&n| (n, &table.columns[n]));
    let arrays =
        Sql::list(columns().map(|(n, column)| Sql::array_with_nulls(column.ty, rows.iter().map(|row| row.get(n)))));
    let relation =
        sql!("unnest({arrays}) u ({names})", arrays, names = Sql::list(columns().map(|(_, column)| &column.name)));
    (relation, sql!("s.{hk} = u.{hk} and s.{sk} = u.{sk}", hk = dimension.hub.hk, sk = dimension.sk))
}

pub fn remove(txn: &Txn, dimension: &Dimension, rows: &[&Row]) -> Result<()> {
    let (relation, matched) = listed(dimension, rows, &[]);
    let delete =
        sql!("delete from {table} s using {relation} where {matched}", table = dimension.table, relation, matched);
    if rows.is_empty() { Ok(()) } else { txn.execute(&delete).map(drop) }
}

/// Gives stored rows these rows' values in some columns.
pub fn change(txn: &Txn, dimension: &Dimension, rows: &[&Row], columns: &[usize]) -> Result<()> {
    let (table, (relation, matched)) = (dimension.layout(), listed(dimension, rows, columns));
    let set = Sql::list(columns.iter().map(|&n| sql!("{name} = u.{name}", name = table.columns[n].name)));
    let update =
        sql!("update {table} s set {set} from {relation} where {matched}", table = table.name, set, relation, matched);
    if rows.is_empty() { Ok(()) } else { txn.execute(&update).map(drop) }
}

pub fn last_sk(txn: &Txn, dimension: &Dimension) -> Result<i64> {
    txn.number(&sql!("select max({sk}) from {table}", sk = dimension.sk, table = dimension.table))
}

/// Some surrogate keys that stand more than once. No constraint can say so on a table that is distributed by hash key.
pub fn repeated_sks(txn: &Txn, dimension: &Dimension) -> Result<Vec<Row>> {
    txn.rows(&sql!(
        "select {sk} from {table} group by 1 having count(*) > 1 order by 1 limit 20",
        sk = dimension.sk,
        table = dimension.table
    ))
}
