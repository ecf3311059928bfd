//! One state against another, as a multiset difference.

use super::{exact, shown, sortable};
use crate::error::Result;
use crate::model::{Element, Kind, Slot, Visible};
use crate::store::relation::{column, joins, state};
use crate::store::sql::Sql;
use crate::store::{Bound, Txn};
use crate::value::Row;

pub struct Diff<'a> {
    pub element: &'a Element,
    pub before: Bound,
    pub after: Bound,
    /// The fields on which a removed and an added row must agree to be one change, then all others.
    pub matched: Vec<Visible>,
    pub others: Vec<Visible>,
    /// The fields whose net effect is wanted.
    pub summed: Vec<Visible>,
    pub limit: Option<usize>,
}

/// Each distinct row whose count differs, with the difference as `counter`.
fn changes(diff: &Diff) -> Sql {
    let Element { table, hk, kind, .. } = diff.element;
    let layout = diff.element.layout();
    let columns = layout.columns.iter().filter(|own| matches!(own.slot, Slot::Hk | Slot::RoleHk(_) | Slot::Field(_)));
    let columns = Sql::list(columns.map(|own| sql!("s.{name}", name = own.name)));
    let between = sql!("{after} and not {before}", after = diff.after.holds("s"), before = diff.before.holds("s"));
    let rows = match kind {
        _ if kind.is_versioned() => {
            sql!(file "diff_versions", columns, table, hk, between, old = state(diff.element, diff.before), new = state(diff.element, diff.after))
        }
        _ => sql!(
            "select {columns}, {counter} as counter from {table} s where {between}",
            columns,
            counter = if *kind == Kind::Counter { "s.counter" } else { "1" },
            table,
            between
        ),
    };
    sql!(
        "(select {columns}, sum(s.counter) as counter from ({rows}) s group by {columns} having sum(s.counter) <> 0)",
        columns,
        rows
    )
}

/// Streams the changed rows; of a pair, the old one first. Columns: counter, whether it is one of a pair, the total of
/// the counters, the matched and other fields, and for each summed field its net effect and the total of those.
pub fn read(txn: &Txn, diff: &Diff, each: impl FnMut(&Row) -> Result<()>) -> Result<()> {
    let fields = || diff.matched.iter().chain(&diff.others);
    let named = Sql::list(fields().map(|field| sql!("{column} as f{n}", column = column(field), n = field.field)));
    let name = |field: &Visible| sql!("c.f{n}", n = field.field);
    let sorted = |field: &Visible| sortable(name(field), field.ty);
    let effect = |field: &Visible| sql!("counter * {value}", value = exact(name(field), field.ty));
    let nets = diff.summed.iter().map(|field| {
        sql!(
            "(case when paired then sum({effect}) over alike else {effect} end)::text, (sum({effect}) over ())::text",
            effect = effect(field)
        )
    });
    let statement = sql!(
        file "diff",
        named,
        changes = changes(diff),
        joins = joins(diff.element, fields(), false, txn.citus),
        columns = Sql::list(fields().map(|field| shown(name(field), field.ty)).chain(nets)),
        matched = Sql::list(diff.matched.iter().map(name)),
        order = Sql::list(diff.matched.iter().map(sorted).chain([sql!("counter")]).chain(diff.others.iter().map(sorted))),
        limit = diff.limit.map(|limit| sql!("limit {limit}", limit)),
    );
    txn.each(&statement, each).map(drop)
}
