//! Many rows for an empty table. It is filled with no indexes, which are built afterwards.

use super::beside::Builder;
use super::copy::{Copy, SendRows};
use super::pristine::{can_be_restored, is_as_it_was_made, is_empty};
use super::schema::{create_index, primary_key};
use super::sql::Sql;
use super::swap::Swap;
use super::txn::Txn;
use crate::error::Result;
use crate::ledger::LoadId;
use crate::model::{Index, Rsrc, Slot, Source, Table, TableColumn};
use crate::value::Ldts;

/// A value that every row has in a column, and that COPY therefore need not send.
pub struct CommonValue {
    slot: Slot,
    value: Sql,
}

impl CommonValue {
    /// The values that all rows share in a table's first load from this source.
    pub fn all_of(source: &Source, ldts: Ldts, load_id: LoadId) -> Vec<CommonValue> {
        let mut values = vec![
            (Slot::Ldts, sql!("{ldts}", ldts)),
            (Slot::LoadId, sql!("{load_id}", load_id)),
        ];

        if let Rsrc::Constant(text) = &source.rules.rsrc {
            values.push((Slot::Rsrc, Sql::literal(text)));
        }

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

/// While it lasts, the table has no indexes, and what all rows have in common is a default.
pub struct BulkLoad<'a> {
    /// The table that COPY fills, with the columns that it must still send.
    sent: Table,
    place: Place<'a>,
    /// The statements that take the defaults away, and build the indexes.
    completion: Vec<Sql>,
}

enum Place<'a> {
    InPlace(&'a Txn),
    /// The rows go into a copy, which this side transaction has.
    Beside(&'a Builder<'a>, Box<Txn>),
}

impl<'a> BulkLoad<'a> {
    /// Returns `None` unless the table is as good as empty, and is this role's. The `builder` may have the rows go into a
    /// copy. Otherwise the table must be free to be locked. The table must hold no key of the rows that will come.
    pub fn begin(
        txn: &'a Txn,
        builder: Option<&'a Builder>,
        table: Table,
        indexes: &[Index],
        common: &[CommonValue],
    ) -> Result<Option<Self>> {
        if !is_empty(txn, &table.name)? || !can_be_restored(txn, &table)? {
            return Ok(None);
        }

        let swap = Swap::new(&table, indexes);
        if let Some(builder) = builder
            && let Some(side) = builder.begin(txn, &swap)?
        {
            let copy = swap.copy();
            side.script(&Sql::join(set_defaults(&copy, common), "; "))?;
            return Ok(Some(BulkLoad::new(
                Place::Beside(builder, Box::new(side)),
                copy,
                &swap.indexes_of_copy(),
                common,
            )));
        }

        let name = &table.name;
        let mut prepare = vec![
            sql!("lock table {name} nowait", name),
            sql!(
                "alter table {name} drop constraint {key}",
                name,
                key = table.primary_key_name()
            ),
        ];
        prepare.extend(set_defaults(&table, common));

        let mut dropped = Vec::new();
        for index in indexes {
            if is_as_it_was_made(txn, index)? {
                prepare.push(sql!("drop index {index}", index = index.name()));
                dropped.push(index.clone());
            }
        }

        let is_prepared = txn.attempt(&Sql::join(prepare, "; "))?.is_ok();
        Ok(is_prepared.then(|| BulkLoad::new(Place::InPlace(txn), table, &dropped, common)))
    }

    fn new(place: Place<'a>, mut table: Table, indexes: &[Index], common: &[CommonValue]) -> Self {
        let name = &table.name;
        let mut completion = vec![sql!(file "room_to_sort")];

        let is_common =
            |column: &mut TableColumn| common.iter().any(|value| value.slot == column.slot);
        for column in table.columns.extract_if(.., is_common) {
            completion.push(sql!(
                "alter table {name} alter {column} drop default",
                name,
                column = column.name
            ));
        }
        let add_key = sql!(
            "alter table {name} add {key}",
            name,
            key = primary_key(&table)
        );
        completion.push(match place {
            Place::InPlace(_) => add_key,
            Place::Beside(..) => sql!(file "without_workers", statement = add_key),
        });
        completion.extend(indexes.iter().map(create_index));
        completion.push(sql!("analyze {name}", name));

        BulkLoad {
            sent: table,
            place,
            completion,
        }
    }

    pub fn write(self, produce: impl FnOnce(&Table, SendRows) -> Result<u64>) -> Result<()> {
        let completion = Sql::join(self.completion, "; ");

        match self.place {
            Place::InPlace(txn) => {
                Copy::all(txn, &self.sent, produce)?;
                txn.script(&completion)
            }
            Place::Beside(builder, side) => builder.fill(*side, self.sent, completion, produce),
        }
    }
}

fn set_defaults(table: &Table, common: &[CommonValue]) -> Vec<Sql> {
    let set_default = |column: &TableColumn| {
        let CommonValue { value, .. } = common.iter().find(|value| value.slot == column.slot)?;
        Some(sql!(
            "alter table {name} alter {column} set default {value}",
            name = table.name,
            column = column.name,
            value
        ))
    };

    table.columns.iter().filter_map(set_default).collect()
}
