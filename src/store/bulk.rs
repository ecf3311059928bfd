//! A large first load. It has the empty table to itself, and so can spare the server a third of
//! its work.

use super::schema::primary_key;
use super::sql::Sql;
use super::stored;
use super::txn::Txn;
use crate::error::Result;
use crate::ledger::LoadId;
use crate::model::{Element, Slot, Table};
use crate::value::{Ldts, Type};

/// The size of a table that has a ghost row and little else.
const EMPTY_BYTES: u64 = 16 << 10;

/// While it lasts, the table has no primary key, and what all rows have in common is a default.
pub struct BulkLoad {
    /// The columns that COPY must still send.
    pub sent: Table,
    restore: Sql,
}

impl BulkLoad {
    /// Begins only if the table is as good as empty, is this role's, and can be locked with no
    /// wait. The table must hold no key of the batch.
    pub fn begin(
        txn: &Txn,
        element: &Element,
        ldts: Ldts,
        load_id: LoadId,
    ) -> Result<Option<BulkLoad>> {
        let mut sent = element.layout();
        let is_possible = stored::is_one_heap(txn, element)?
            && stored::table_bytes(txn, element)? <= EMPTY_BYTES
            && can_be_restored(txn, &sent)?;
        if !is_possible {
            return Ok(None);
        }

        let mut set_defaults = Vec::new();
        let mut drop_defaults = Vec::new();
        for column in std::mem::take(&mut sent.columns) {
            let Some(value) = common_value(element, column.slot, ldts, load_id) else {
                sent.columns.push(column);
                continue;
            };

            let name = column.name;
            set_defaults.push(sql!("alter {name} set default {value}", name, value));
            drop_defaults.push(sql!("alter {name} drop default", name));
        }

        let prepare = sql!(
            "lock table {table} nowait; alter table {table} {set_defaults}drop constraint {key}",
            table = sent.name,
            set_defaults = Sql::leading(set_defaults),
            key = sent.primary_key_name()
        );
        if txn.attempt(&prepare)?.is_err() {
            return Ok(None);
        }

        let restore = sql!(
            "alter table {table} {drop_defaults}add {key}",
            table = sent.name,
            drop_defaults = Sql::leading(drop_defaults),
            key = primary_key(&sent)
        );
        Ok(Some(BulkLoad { sent, restore }))
    }

    pub fn finish(&self, txn: &Txn) -> Result<()> {
        txn.script(&self.restore)
    }
}

/// The value that every row of a first load has in a column.
fn common_value(element: &Element, slot: Slot, ldts: Ldts, load_id: LoadId) -> Option<Sql> {
    match slot {
        Slot::Ldts => Some(sql!("{ldts}", ldts)),
        Slot::LoadId => Some(sql!("{load_id}", load_id)),

        // With `order_by`, a key can have several versions in one batch.
        _ if element.order().is_some() => None,
        Slot::Seq => Some(sql!("0")),
        Slot::Deleted => Some(sql!("false")),
        Slot::Ledts => Some(sql!("{open}", open = Ldts::OPEN)),
        _ => None,
    }
}

/// Whether the primary key and the defaults are as rawvault made them. What an administrator has
/// added would be lost.
fn can_be_restored(txn: &Txn, table: &Table) -> Result<bool> {
    let answer: Option<Option<bool>> = txn.first(&sql!(
        file "bulk_is_safe",
        table = Sql::regclass(&table.name),
        key = Sql::text(&table.primary_key_name()),
        columns = Sql::array(Type::Text, &table.primary_key)
    ))?;

    Ok(answer.flatten() == Some(true))
}
