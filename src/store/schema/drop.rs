//! Dropping a table that has left the model.

use super::catalog::Catalog;
use super::dependents;
use super::views::drop_views;
use crate::error::{Error, Result, list};
use crate::model::Ident;
use crate::store::journal;
use crate::store::sql::Sql;
use crate::store::txn::Txn;

/// Drops the table, its views, and all that the control tables have of it. Returns how many rows it had.
pub fn drop_table(txn: &Txn, catalog: &Catalog, table: &Ident) -> Result<u64> {
    let users_objects = dependents::of_table(txn, table)?;
    if !users_objects.is_empty() {
        return Err(Error::usage(format!(
            "{table} is used by {}; drop that first. Nothing was changed",
            list(users_objects)
        )));
    }

    let mut rows = 0;
    if catalog.has(table) {
        rows = txn.one(&sql!(
            "select count(*) from {table} where load_id <> 0",
            table
        ))?;
    }

    for statement in drop_views(table, catalog.shapes.get(&**table)) {
        txn.script(&statement)?;
    }
    txn.script(&sql!("drop table if exists {table}", table))?;
    journal::remove_given(txn, table)?;
    txn.execute(&sql!(file "forget_table", table = Sql::text(table)))?;
    Ok(rows)
}
