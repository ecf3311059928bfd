//! Reading and removing a dimension's rows. `delta::dimension` says what they should be.

use super::Txn;
use super::relation::as_bytes;
use super::sql::Sql;
use crate::error::Result;
use crate::hash::HashKey;
use crate::model::Dimension;
use crate::value::{Row, Type};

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
        (Sql::list(table.columns.iter().map(|column| &column.name)), Sql::among(table.hk(), &dimension.hub, keys));
    txn.each(&sql!("select {columns} from {table} where {keys}", columns, table = table.name, keys), each).map(drop)
}

pub fn remove(txn: &Txn, dimension: &Dimension, rows: &[(HashKey, i64)]) -> Result<()> {
    let keys = Sql::among(&dimension.hub.hk, &dimension.hub, &rows.iter().map(|(key, _)| *key).collect::<Vec<_>>());
    let sks = Sql::array(Type::Bigint, rows.iter().map(|(_, sk)| sk.to_string()));
    // The sum keeps the planner from probing the primary key with every pair of the two lists.
    let delete = sql!(
        "delete from {table} where {keys} and {sk} + 0 = any({sks})",
        table = dimension.table,
        keys,
        sk = dimension.sk,
        sks
    );
    if rows.is_empty() { Ok(()) } else { txn.execute(&delete).map(drop) }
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
