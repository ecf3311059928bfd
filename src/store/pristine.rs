//! Whether a table is as good as empty, and as rawvault made it.

use super::sql::Sql;
use super::stored;
use super::txn::Txn;
use crate::error::Result;
use crate::model::{Ident, Index, Table};
use crate::value::Type;

/// The size of a table that has a ghost row and little else.
const EMPTY_BYTES: u64 = 16 << 10;

pub fn is_empty(txn: &Txn, table: &Ident) -> Result<bool> {
    Ok(stored::is_one_heap(txn, table)? && stored::table_bytes(txn, table)? <= EMPTY_BYTES)
}

/// Whether the primary key and the defaults are as rawvault made them. What an administrator has
/// added would be lost.
pub fn can_be_restored(txn: &Txn, table: &Table) -> Result<bool> {
    let answer: Option<Option<bool>> = txn.first(&sql!(
        file "bulk_is_safe",
        table = Sql::regclass(&table.name),
        key = Sql::text(&table.primary_key_name()),
        columns = Sql::array(Type::Text, &table.primary_key)
    ))?;

    Ok(answer.flatten() == Some(true))
}

pub fn is_as_it_was_made(txn: &Txn, index: &Index) -> Result<bool> {
    txn.one(&sql!(file "index_is_plain", index = Sql::regclass(&index.name())))
}
