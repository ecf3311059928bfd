//! A large first load. It has the empty table to itself, and so can spare the server a third of
//! its work.

use super::schema::{create_index, primary_key};
use super::sql::Sql;
use super::stored;
use super::txn::Txn;
use crate::error::Result;
use crate::ledger::LoadId;
use crate::model::{Index, Slot, Source, Table};
use crate::value::{Ldts, Type};

/// The size of a table that has a ghost row and little else.
const EMPTY_BYTES: u64 = 16 << 10;

/// A value that every row has in a column, and that COPY therefore need not send.
pub struct CommonValue {
    slot: Slot,
    value: Sql,
}

/// While it lasts, the table has no indexes, and what all rows have in common is a default.
pub struct BulkLoad {
    /// The columns that COPY must still send.
    pub sent: Table,
    restore: Vec<Sql>,
}

impl CommonValue {
    /// Those of a table's first load from this source.
    pub fn all_of(source: &Source, ldts: Ldts, load_id: LoadId) -> Vec<CommonValue> {
        let mut values = vec![
            (Slot::Ldts, sql!("{ldts}", ldts)),
            (Slot::LoadId, sql!("{load_id}", load_id)),
        ];

        // With `order_by`, a key can have several versions in one batch.
        if source.rules.order.is_empty() {
            values.push((Slot::Seq, sql!("0")));
            values.push((Slot::Deleted, sql!("false")));
            values.push((Slot::Ledts, sql!("{open}", open = Ldts::OPEN)));
        }

        values
            .into_iter()
            .map(|(slot, value)| CommonValue { slot, value })
            .collect()
    }
}

impl BulkLoad {
    /// Begins only if the table is as good as empty, is this role's, and can be locked with no
    /// wait. The table must hold no key of the rows that will come.
    pub fn begin(
        txn: &Txn,
        mut table: Table,
        indexes: &[Index],
        common: &[CommonValue],
    ) -> Result<Option<BulkLoad>> {
        let name = table.name.clone();
        let is_possible = stored::is_one_heap(txn, &name)?
            && stored::table_bytes(txn, &name)? <= EMPTY_BYTES
            && can_be_restored(txn, &table)?;
        if !is_possible {
            return Ok(None);
        }

        let mut prepare = vec![sql!("lock table {name} nowait", name)];
        let mut restore = Vec::new();

        for column in std::mem::take(&mut table.columns) {
            let Some(CommonValue { value, .. }) = common.iter().find(|own| own.slot == column.slot)
            else {
                table.columns.push(column);
                continue;
            };

            let column = column.name;
            prepare.push(sql!(
                "alter table {name} alter {column} set default {value}",
                name,
                column,
                value
            ));
            restore.push(sql!(
                "alter table {name} alter {column} drop default",
                name,
                column
            ));
        }

        let key = table.primary_key_name();
        prepare.push(sql!("alter table {name} drop constraint {key}", name, key));
        restore.push(sql!(
            "alter table {name} add {key}",
            name,
            key = primary_key(&table)
        ));

        for index in indexes {
            if is_as_it_was_made(txn, index)? {
                prepare.push(sql!("drop index {index}", index = index.name()));
                restore.push(create_index(index));
            }
        }

        if txn.attempt(&Sql::join(prepare, "; "))?.is_err() {
            return Ok(None);
        }
        Ok(Some(BulkLoad {
            sent: table,
            restore,
        }))
    }

    pub fn finish(&self, txn: &Txn) -> Result<()> {
        txn.script(&sql!(file "room_to_sort"))?;

        txn.script(&Sql::join(&self.restore, "; "))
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

fn is_as_it_was_made(txn: &Txn, index: &Index) -> Result<bool> {
    txn.one(&sql!(file "index_is_plain", index = Sql::regclass(&index.name())))
}
