//! A large first load. It has the empty table to itself, and so can spare the server a third of its work.

use super::schema::primary_key;
use super::sql::Sql;
use super::{Txn, held};
use crate::error::Result;
use crate::ledger::LoadId;
use crate::model::{Element, Slot, Table};
use crate::value::{Ldts, Type};

/// A table that has a ghost row and little else.
const EMPTY_BYTES: u64 = 16 << 10;

/// The primary key is built after the COPY, and what all rows have in common is a default for the time being.
pub struct Bulk {
    /// The columns that are still sent.
    pub sent: Table,
    restore: Sql,
}

impl Bulk {
    /// Only if the table is as good as empty, is this role's, and can be locked with no wait. No key of the batch may be held.
    pub fn begin(txn: &Txn, element: &Element, ldts: Ldts, load: LoadId) -> Result<Option<Bulk>> {
        if !held::is_one_heap(txn, element)? || held::bytes(txn, element)? > EMPTY_BYTES {
            return Ok(None);
        }
        if !can_be_restored(txn, &element.layout())? {
            return Ok(None);
        }

        let common = |slot| match slot {
            Slot::Ldts => Some(sql!("{ldts}", ldts)),
            Slot::LoadId => Some(sql!("{load}", load)),
            // With an order, a key can have several versions in one batch.
            _ if element.order.is_some() => None,
            Slot::Seq => Some(sql!("0")),
            Slot::Deleted => Some(sql!("false")),
            Slot::Ledts => Some(sql!("{open}", open = Ldts::OPEN)),
            _ => None,
        };
        let mut sent = element.layout();
        let defaults: Vec<_> =
            sent.columns.iter().filter_map(|column| Some((column.name.clone(), common(column.slot)?))).collect();
        sent.columns.retain(|column| common(column.slot).is_none());
        let (table, set) = (
            &sent.name,
            Sql::leading(defaults.iter().map(|(name, value)| sql!("alter {name} set default {value}", name, value))),
        );
        let prepare = sql!(
            "lock table {table} nowait; alter table {table} {set}drop constraint {key}",
            table,
            set,
            key = sent.primary_key_name()
        );
        let unset = Sql::leading(defaults.iter().map(|(name, _)| sql!("alter {name} drop default", name)));
        let restore = sql!("alter table {table} {unset}add {key}", table, unset, key = primary_key(&sent));
        Ok(txn.attempt(&prepare)?.ok().map(|()| Bulk { sent, restore }))
    }

    pub fn finish(&self, txn: &Txn) -> Result<()> {
        txn.script(&self.restore)
    }
}

/// Whether the primary key and the defaults are as rawvault made them. What an administrator has added would be lost.
fn can_be_restored(txn: &Txn, table: &Table) -> Result<bool> {
    let question = sql!(
        file "bulk_is_safe",
        table = Sql::regclass(&table.name),
        key = Sql::text(&table.primary_key_name()),
        columns = Sql::array(Type::Text, &table.primary_key)
    );
    Ok(txn.number(&question)? != 0)
}
