//! A source's rows, put together again from the tables that it feeds.

use super::{folded, shown, sortable};
use crate::error::Result;
use crate::model::{Element, Ident, Kind, Source};
use crate::store::relation::{column, joins, state};
use crate::store::sql::Sql;
use crate::store::{Bound, Txn};
use crate::value::{Row, Type};

pub fn count(txn: &Txn, element: &Element, bound: Bound) -> Result<u64> {
    txn.number(&sql!("select count(*) from {rows} s", rows = state(element, bound))).map(|count| count as u64)
}

/// The first of `parts` has the source's grain, and each later one is found by columns of those before it.
/// Streams how often a row stands, then these columns.
pub fn read(
    txn: &Txn,
    source: &Source,
    parts: &[&Element],
    columns: &[usize],
    bound: Bound,
    each: impl FnMut(&Row) -> Result<()>,
) -> Result<()> {
    let visible: Vec<_> = parts.iter().map(|part| part.visible()).collect();
    let in_part = |n: usize, name: &Ident| {
        visible[n]
            .iter()
            .find(|field| field.name == *name)
            .map(|field| (sql!("e{n}.f{field}", n, field = field.field), field.ty))
    };
    let first = |name: &Ident| (0..parts.len()).find_map(|n| in_part(n, name));
    let with = parts.iter().zip(&visible).enumerate().map(|(n, (part, fields))| {
        let counter = if part.kind == Kind::Counter { "s.counter" } else { "1::bigint" };
        let named =
            Sql::list(fields.iter().map(|field| sql!("{column} as f{n}", column = column(field), n = field.field)));
        sql!(
            "e{n} as materialized (select {counter} as times, {named} from {rows} s{joins})",
            n,
            counter,
            named,
            rows = state(part, bound),
            joins = joins(part, fields, false, txn.citus)
        )
    });
    let joined = parts.iter().enumerate().skip(1).map(|(n, part)| {
        let key = || {
            source
                .columns_of(part)
                .into_iter()
                .take(part.key.end)
                .filter(|&column| source.constant(column).is_none())
                .map(|column| &source.columns[column])
        };
        // Arrays, because in them NULL equals NULL, and they can still be hashed.
        let side = |find: &dyn Fn(&Ident) -> Option<(Sql, Type)>| {
            Sql::list(key().filter_map(|column| Some((column.folds, find(&column.name)?))).map(
                |(folds, (value, ty))| match ty {
                    Type::Numeric(_) => sql!("trim_scale({value})::text", value),
                    _ if folds => folded(sql!("{value}::text", value)),
                    _ => sql!("{value}::text", value),
                },
            ))
        };
        sql!(
            "\n{kind} join e{n} on array[{own}]::text[] = array[{known}]::text[]",
            kind = if source.deletes_from(part) { "inner" } else { "left" },
            n,
            own = side(&|name| in_part(n, name)),
            known = side(&first)
        )
    });
    let values = || columns.iter().filter_map(|&column| first(&source.columns[column].name));
    let shown = Sql::list(values().map(|(value, ty)| shown(value, ty)));
    let order = Sql::list(values().map(|(value, ty)| sortable(value, ty)));
    txn.each(
        &sql!(
            "with {with}\nselect e0.times, {shown} from e0{joined}\norder by {order}",
            with = Sql::list(with),
            shown,
            joined = Sql::join(joined, ""),
            order
        ),
        each,
    )
    .map(drop)
}
