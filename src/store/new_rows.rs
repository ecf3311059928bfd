//! The one writer of a table's new rows, whether they go into it one by one, in bulk, or into a copy.

use super::beside::Builder;
use super::bulk::{BulkLoad, CommonValue};
use super::copy::{Copy, SendRows};
use super::rows;
use super::txn::Txn;
use crate::error::Result;
use crate::model::{Model, Table};

pub struct NewRows<'a> {
    txn: &'a Txn,
    table: Table,
    bulk_load: Option<BulkLoad<'a>>,
}

impl<'a> NewRows<'a> {
    pub fn new(txn: &'a Txn, table: Table) -> Self {
        NewRows {
            txn,
            table,
            bulk_load: None,
        }
    }

    /// For many rows, none of whose keys the table has. It changes nothing unless the table is empty.
    pub fn prefer_bulk(
        &mut self,
        model: &Model,
        builder: Option<&'a Builder>,
        common: &[CommonValue],
    ) -> Result<()> {
        let indexes = model.indexes_of(&self.table.name);

        self.bulk_load = BulkLoad::begin(self.txn, builder, self.table.clone(), &indexes, common)?;
        Ok(())
    }

    /// `produce` sends the rows, with the columns of the table that it is shown, and returns their number.
    pub fn write(self, produce: impl FnOnce(&Table, SendRows) -> Result<u64>) -> Result<()> {
        if let Some(bulk_load) = self.bulk_load {
            return bulk_load.write(produce);
        }

        let count = Copy::all(self.txn, &self.table, produce)?;
        rows::analyze_if_grown(self.txn, &self.table.name, count)
    }
}
