//! The statements that change a table's columns. `evolution` has allowed the change already.

use super::plan::Plan;
use super::shape::{Column, Shape};
use crate::error::list;
use crate::model::{Element, Ident, Slot, Table, TableColumn};
use crate::store::rows::next_start;
use crate::store::sql::Sql;
use crate::value::{Ldts, Type};

/// A derived table has no `element`.
pub fn alter_table(
    plan: &mut Plan,
    table: &Table,
    element: Option<&Element>,
    old: &Shape,
    new: &Shape,
) {
    let name = &table.name;
    let changes_before = plan.changes.len();

    let renamed = rename_technical_columns(plan, name, old, new);

    for column in &table.columns {
        match renamed.column(&column.name) {
            None => add_column(plan, name, column, element),
            Some(was) if was.ty == column.ty.to_string() => {}
            Some(was) => change_type(plan, name, column, was, new.is_derived()),
        }
    }

    // Only what can be computed again is ever dropped: `ledts`, or a dimension's column.
    for was in &renamed.columns {
        if new.column(&was.name).is_none() {
            drop_column(plan, name, &Ident::stored(&was.name));
        }
    }

    if plan.changes.len() > changes_before {
        plan.alters_tables = true;
    }
    if old.recipe != new.recipe || (old.is_left_behind && new.is_derived()) {
        plan.changes.push(format!("rebuild {name}"));
    }
    if let (Some(element), Some(old), Some(new)) = (element, &old.meaning, &new.meaning)
        && old.sources != new.sources
    {
        let sources = list(&element.sources);
        plan.changes
            .push(format!("feed {name} by {sources} from the next load on"));
    }
}

/// Returns the old shape with the new names.
fn rename_technical_columns(plan: &mut Plan, table: &Ident, old: &Shape, new: &Shape) -> Shape {
    let mut renamed = old.clone();

    for (was, now) in old.technical_names().iter().zip(&new.technical_names()) {
        if was == now {
            continue;
        }

        let rename = sql!("alter table {table} rename {was} to {now}", table, was, now);
        plan.phases.tables.push(rename);
        plan.changes.push(format!("rename {table}.{was} to {now}"));

        for column in &mut renamed.columns {
            if column.name == **was {
                column.name = now.to_string();
            }
        }
    }

    renamed
}

fn add_column(plan: &mut Plan, table: &Ident, column: &TableColumn, element: Option<&Element>) {
    let TableColumn { name, ty, slot } = column;

    if let Some(element) = element
        && *slot == Slot::Ledts
    {
        plan.phases.tables.extend(add_end_dates(element));
    } else {
        let add = sql!("alter table {table} add {name} {ty}", table, name, ty);
        plan.phases.tables.push(add);
    }

    plan.changes.push(format!("add {table}.{name} as {ty}"));
}

fn add_end_dates(element: &Element) -> [Sql; 2] {
    let table = &element.table;
    let open = Ldts::OPEN;
    let next = next_start(element);

    let add = sql!(
        "alter table {table} add ledts timestamptz not null default {open}",
        table,
        open
    );
    let close = sql!(
        "update {table} s set ledts = {next} where {next} <> {open}",
        table,
        next,
        open
    );
    [add, close]
}

fn change_type(
    plan: &mut Plan,
    table: &Ident,
    column: &TableColumn,
    was: &Column,
    is_derived: bool,
) {
    let TableColumn { name, ty, .. } = column;
    let mut alter = sql!(
        "alter table {table} alter {name} type {ty}",
        table,
        name,
        ty
    );

    // A derived column may get any type, because the rebuild fills it. But `valid_from` cannot be
    // NULL until then, so dates are converted.
    if is_derived {
        let is_date_to_date = was.parsed_type().is_some_and(Type::has_date) && ty.has_date();
        let value = if is_date_to_date {
            sql!("{name}", name)
        } else {
            sql!("null")
        };

        alter = sql!("{alter} using {value}::{ty}", alter, value, ty);
    }

    plan.phases.tables.push(alter);
    plan.changes.push(format!("store {table}.{name} as {ty}"));
}

fn drop_column(plan: &mut Plan, table: &Ident, column: &Ident) {
    let statement = sql!("alter table {table} drop {column}", table, column);

    plan.phases.finish.push(statement);
    plan.changes
        .push(format!("drop the derived column {table}.{column}"));
}
