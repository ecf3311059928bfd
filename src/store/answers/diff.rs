//! One state of a table against another. The statement is `sql/diff.sql`.

use super::columns::{alias, aliased, counter, exact, read_values, shown, sortable};
use crate::error::Result;
use crate::model::{Element, Slot, Storage, StoredField};
use crate::store::relation::joins;
use crate::store::sql::Sql;
use crate::store::{Bound, Txn};
use crate::value::Row;

pub struct Query<'a> {
    pub element: &'a Element,
    pub before: Bound,
    pub after: Bound,
    /// The fields on which a removed and an added row must agree to be one change.
    pub matched: Vec<StoredField>,
    /// All other fields.
    pub others: Vec<StoredField>,
    /// The fields whose net effect is wanted.
    pub summed: Vec<StoredField>,
    pub limit: Option<usize>,
}

/// A row that the later state has more or less often than the earlier one.
#[derive(Clone, Default)]
pub struct DifferingRow {
    /// How much more often. It is negative for a row that was removed.
    pub counter: i64,
    /// It is the old or the new side of one change.
    pub is_paired: bool,
    pub matched: Row,
    pub others: Row,
    /// By how much it, or its pair, moves the sum of each summed field.
    pub net_effects: Row,
}

/// Over all rows that differ, also those past the limit.
#[derive(Default)]
pub struct Totals {
    pub rows: i64,
    pub net_effects: Row,
}

impl Query<'_> {
    /// Streams the rows that differ. Of a pair, the old one comes first, and the new one next.
    /// Returns the totals, if any row differs.
    pub fn read(
        &self,
        txn: &Txn,
        mut each: impl FnMut(&DifferingRow) -> Result<()>,
    ) -> Result<Option<Totals>> {
        let mut row = DifferingRow::default();
        let mut totals: Option<Totals> = None;

        txn.stream(&self.statement(txn), |received| {
            row.counter = received.take()?;
            row.is_paired = received.take()?;
            read_values(received, self.matched.len(), &mut row.matched)?;
            read_values(received, self.others.len(), &mut row.others)?;
            read_values(received, self.summed.len(), &mut row.net_effects)?;

            // Every row ends with the same totals.
            if totals.is_none() {
                totals = Some(Totals {
                    net_effects: received.values(self.summed.len())?,
                    rows: received.take()?,
                });
            }

            each(&row)
        })?;

        Ok(totals)
    }

    fn statement(&self, txn: &Txn) -> Sql {
        let fields = || self.matched.iter().chain(&self.others);
        let stored_columns = self.stored_columns();

        let sorted = |field: &StoredField| sortable(value(field), field.ty);
        let mut order: Vec<Sql> = self.matched.iter().map(sorted).collect();
        order.push(sql!("counter"));
        order.extend(self.others.iter().map(sorted));

        sql!(
            file "diff",
            fields = aliased(fields()),
            stored_columns,
            counted_rows = self.counted_rows(&stored_columns),
            joins = joins(self.element, fields(), false, txn.citus),
            shown_fields = Sql::list(fields().map(|field| shown(value(field), field.ty))),
            net_effects = Sql::leading(self.summed.iter().map(net_effect)),
            total_effects = Sql::leading(self.summed.iter().map(total_effect)),
            matched = Sql::list(self.matched.iter().map(value)),
            order = Sql::list(order),
            limit = self.limit.map(|limit| sql!("limit {limit}", limit)),
        )
    }

    /// The table's columns that say what a row is, and not when or how it came.
    fn stored_columns(&self) -> Sql {
        let mut columns = self.element.layout().columns;
        columns.retain(|column| matches!(column.slot, Slot::Hk | Slot::RoleHk(_) | Slot::Field(_)));

        let names = columns.iter().map(|column| &column.name);
        Sql::list(names.map(|name| sql!("s.{name}", name)))
    }

    /// Rows with counters that add up to the difference.
    fn counted_rows(&self, stored_columns: &Sql) -> Sql {
        let Element { table, hk, .. } = self.element;
        let written_between = sql!(
            "{after} and not {before}",
            after = self.after.holds("s"),
            before = self.before.holds("s")
        );

        match self.element.storage() {
            Storage::Keys | Storage::Transactions | Storage::Counters => sql!(
                file "diff_records",
                stored_columns,
                counter = counter(self.element),
                table,
                written_between,
            ),
            Storage::Versions => sql!(
                file "diff_versions",
                stored_columns,
                table,
                hk,
                written_between,
                earlier = self.before.holds("s"), later = self.after.holds("s"),
            ),
        }
    }
}

/// A field in the statement's rows `c`.
fn value(field: &StoredField) -> Sql {
    sql!("c.{alias}", alias = alias(field))
}

fn effect(field: &StoredField) -> Sql {
    sql!("counter * {value}", value = exact(value(field), field.ty))
}

fn net_effect(field: &StoredField) -> Sql {
    sql!(
        "(case when is_paired then sum({effect}) over alike else {effect} end)::text",
        effect = effect(field)
    )
}

fn total_effect(field: &StoredField) -> Sql {
    sql!("(sum({effect}) over ())::text", effect = effect(field))
}
