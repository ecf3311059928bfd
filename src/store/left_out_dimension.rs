//! Erasing in a dimension that has left the model.

use super::relation::by_keys;
use super::sql::Sql;
use super::txn::Txn;
use crate::error::Result;
use crate::hash::HashKey;
use crate::model::{Element, Ident};

pub struct LeftOutDimension<'a> {
    pub table: &'a Ident,
    pub hub: &'a Element,
    /// The column of its surrogate key.
    pub sk: &'a Ident,
}

impl LeftOutDimension<'_> {
    /// Returns how many rows these keys had. Their surrogate keys are not given out again.
    pub fn remove(&self, txn: &Txn, keys: &[HashKey]) -> Result<u64> {
        let LeftOutDimension { table, hub, sk } = *self;
        let highest = txn.one::<i64>(&sql!(
            "select coalesce(max({sk}), 0) from {table}",
            sk,
            table
        ))?;

        txn.execute(&sql!(file "remember_sk", name = Sql::text(table), highest))?;
        txn.execute(&sql!(
            "delete from {table} s where {keys}",
            table,
            keys = by_keys(hub, keys, txn.topology)
        ))
    }

    /// Returns how many rows of these keys had a value in those columns.
    pub fn blank(&self, txn: &Txn, columns: &[Ident], keys: &[HashKey]) -> Result<u64> {
        if columns.is_empty() {
            return Ok(0);
        }

        txn.execute(&sql!(
            "update {table} s set {nulls} where {keys} and num_nonnulls({columns}) > 0",
            table = self.table,
            nulls = Sql::list(columns.iter().map(|column| sql!("{column} = null", column))),
            keys = by_keys(self.hub, keys, txn.topology),
            columns = Sql::list(columns)
        ))
    }

    pub fn has_orphans(&self, txn: &Txn) -> Result<bool> {
        txn.one(&sql!(
            "select count(*) > 0 from {table} s where not exists (select 1 from {hub} h where h.{hk} = s.{hk})",
            table = self.table,
            hub = self.hub.table,
            hk = self.hub.hk
        ))
    }
}
