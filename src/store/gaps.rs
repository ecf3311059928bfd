//! The table `incomplete_tables`.

use super::format::Format;
use super::received::{Decode, Received};
use super::sql::Sql;
use super::txn::Txn;
use crate::error::Result;
use crate::value::Type;

/// What a table lacks of its history.
#[derive(Clone, Debug)]
pub struct Gap {
    pub table: String,
    /// What is missing, in words that end with a remedy.
    pub message: String,
    /// The table is yet to be filled. After a migration, that means that old batches contradict it.
    pub needs_fill: bool,
    /// The model or the past has changed since it was recorded.
    pub is_outdated: bool,
}

impl Gap {
    /// A gap that a migration has only just recorded has no message yet.
    pub fn has_failed_to_fill(&self) -> bool {
        self.needs_fill && !self.message.is_empty()
    }
}

pub fn all(txn: &Txn) -> Result<Vec<Gap>> {
    if txn.format < Format::Three {
        return Ok(Vec::new());
    }
    txn.all(&sql!(
        "select table_name, message, needs_fill, is_outdated from incomplete_tables order by 1"
    ))
}

/// Records all that these tables lack.
pub fn replace<'a>(txn: &Txn, tables: impl Iterator<Item = &'a str>, gaps: &[Gap]) -> Result<()> {
    txn.execute(&sql!(
        "delete from incomplete_tables where table_name = any({tables})",
        tables = Sql::array(Type::Text, tables)
    ))?;

    for gap in gaps {
        txn.execute(&sql!(
            "insert into incomplete_tables values ({table}, {message}, {needs_fill}, false)",
            table = Sql::text(&gap.table),
            message = Sql::text(&super::quarantine::storable(&gap.message)),
            needs_fill = gap.needs_fill
        ))?;
    }
    Ok(())
}

/// The statement by which a migration has a table checked, and perhaps filled, once it has run.
pub(super) fn check_later(table: &str, needs_fill: bool) -> Sql {
    sql!(
        "insert into incomplete_tables values ({table}, '', {needs_fill}, true) \
         on conflict (table_name) do update \
         set is_outdated = true, needs_fill = incomplete_tables.needs_fill or excluded.needs_fill",
        table = Sql::text(table),
        needs_fill
    )
}

/// Has the next migration look at all incomplete tables again.
pub fn mark_outdated(txn: &Txn) -> Result<()> {
    // Locked rows are skipped, because the command that holds the lock is marking or replacing them.
    txn.execute(&sql!(
        "update incomplete_tables set is_outdated = true \
         where table_name in (select table_name from incomplete_tables for update skip locked)"
    ))?;
    Ok(())
}

impl Decode for Gap {
    fn decode(row: &mut Received) -> Result<Self> {
        Ok(Gap {
            table: row.take()?,
            message: row.take()?,
            needs_fill: row.take()?,
            is_outdated: row.take()?,
        })
    }
}
