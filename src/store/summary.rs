//! Writing and checking a summary's table.
//!
//! The table has *records* and *totals*. A record is what one load has added to a group, or has reversed in it. The
//! total of a group is the sum of its records, and has the `load_id` 0. So the present is read from one row for
//! each group, and an earlier instant from the records up to it.

use std::collections::BTreeSet;

use super::answers::expression::{self, first_day};
use super::answers::terms::formula_of;
use super::relation::counter;
use super::txn::Txn;
use super::{Bound, Sql};
use crate::error::Result;
use crate::expression::{Expression, Operator};
use crate::ledger::LoadId;
use crate::model::{Ident, Summary, SummaryGroup};
use crate::value::{Ldts, Type};

/// A column that is added up.
struct Figure {
    name: Ident,
    /// What the link's record `s` adds to it.
    of_record: Sql,
}

/// The totals for the present, and the records for any other bound. The caller must still filter them by the bound.
pub(super) fn standing(summary: &Summary, bound: Bound) -> Sql {
    match bound {
        Bound::Now => sql!(
            "(select * from {table} where load_id = 0)",
            table = summary.table
        ),
        _ => records(summary),
    }
}

pub(super) fn records(summary: &Summary) -> Sql {
    sql!(
        "(select * from {table} where load_id <> 0)",
        table = summary.table
    )
}

/// Computes all of it from its link. Returns how many records it has.
pub fn rebuild(txn: &Txn, summary: &Summary) -> Result<u64> {
    clear(txn, &summary.table)?;
    add(txn, summary, &sql!("true"))
}

/// Returns how many rows it had. Unlike TRUNCATE, this lets a reader with an older snapshot see them.
pub fn clear(txn: &Txn, table: &Ident) -> Result<u64> {
    txn.execute(&sql!("delete from {table}", table))
}

/// Computes the records of these loads anew. Returns how many they have now.
pub fn renew(txn: &Txn, summary: &Summary, loads: &BTreeSet<LoadId>) -> Result<u64> {
    let table = &summary.table;
    // A block range index serves a range, and no list.
    let of_loads = &sql!(
        "s.load_id between {first} and {last} and s.load_id = any({loads})",
        first = loads.first().copied().unwrap_or_default(),
        last = loads.last().copied().unwrap_or_default(),
        loads = Sql::loads(loads.iter().copied())
    );

    // Look whether these loads have records already, and whether all of their figures are finite.
    let mut has_records = false;
    let mut are_finite = true;
    let is_finite = |name| sql!("{name} - {name} = 0", name);
    let statement = sql!(
        "select distinct {finite} from {table} s where {of_loads}",
        finite = Sql::all(figure_names(summary).iter().map(is_finite)),
        table,
        of_loads
    );
    txn.stream(&statement, |row| {
        has_records = true;
        are_finite &= row.take::<bool>()?;
        Ok(())
    })?;

    // An infinity or a NaN cannot be taken out of a total again.
    if !are_finite {
        return rebuild(txn, summary);
    }
    if has_records {
        change_totals(txn, summary, of_loads, Operator::Subtract)?;
        txn.execute(&sql!(
            "delete from {table} s where {of_loads}",
            table,
            of_loads
        ))?;
    }
    add(txn, summary, of_loads)
}

/// Whether the table has what a rebuild would give.
pub fn is_right(txn: &Txn, summary: &Summary) -> Result<bool> {
    let all = &sql!("true");
    txn.one(&sql!(
        "with records as materialized ({records}), \
         wanted as materialized (select * from records union all select * from ({totals}) s where not ({is_empty})), \
         stored as materialized (select {columns} from {table}) \
         select not exists (table wanted except all table stored) and not exists (table stored except all table wanted)",
        records = records_of_link(summary, all),
        totals = totals(summary, &sql!("records"), all, Operator::Add),
        is_empty = is_empty(summary),
        columns = columns(summary),
        table = summary.table
    ))
}

fn add(txn: &Txn, summary: &Summary, of_loads: &Sql) -> Result<u64> {
    let written = txn.execute(&sql!(
        "insert into {table} ({columns})\n{records}",
        table = summary.table,
        columns = columns(summary),
        records = records_of_link(summary, of_loads)
    ))?;
    if written > 0 {
        change_totals(txn, summary, of_loads, Operator::Add)?;
    }
    Ok(written)
}

/// Adds or subtracts the stored records of some loads. A group with nothing left loses its total.
fn change_totals(txn: &Txn, summary: &Summary, of_loads: &Sql, operator: Operator) -> Result<()> {
    let layout = summary.layout();
    let key = Sql::list(&layout.primary_key);
    let add = |figure| sql!("{figure} = s.{figure} + excluded.{figure}", figure);

    let table = &layout.name;
    let records = records(summary);
    let upsert = sql!(
        "insert into {table} as s ({columns})\n{totals}\n\
         on conflict ({key}) do update set {additions} returning s.rows = 0",
        table,
        columns = columns(summary),
        totals = totals(summary, &records, of_loads, operator),
        key,
        additions = Sql::list(figure_names(summary).iter().map(add))
    );
    let mut has_emptied_a_group = false;
    txn.stream(&upsert, |row| {
        has_emptied_a_group |= row.take::<bool>()?;
        Ok(())
    })?;
    if !has_emptied_a_group {
        return Ok(());
    }

    let group_key = Sql::list(summary.key_columns());
    txn.execute(&sql!(
        "delete from {table} s where s.load_id = 0 and {is_empty} \
         and ({group_key}) in (select {group_key} from {records} s where {of_loads})",
        table,
        is_empty = is_empty(summary),
        group_key,
        records,
        of_loads
    ))?;
    Ok(())
}

/// A query for the records of some loads, in the column order of the summary's table.
fn records_of_link(summary: &Summary, of_loads: &Sql) -> Sql {
    let mut values = Vec::from_iter(summary.role_keys().iter().map(|hk| sql!("s.{hk}", hk)));
    let mut spellings = Vec::new();
    for group in summary.value_groups() {
        values.push(sql!(
            "{value} as {name}",
            value = stored_value(group),
            name = group.name
        ));
        if matches!(
            group.stored_type(),
            Type::Numeric(_) | Type::Double | Type::Jsonb
        ) {
            spellings.push(sql!("{name}::text", name = group.name));
        }
    }

    let figures = figures(summary);
    let names = figure_names(summary);
    let named =
        |Figure { name, of_record }: &Figure| sql!("{of_record} as {name}", of_record, name);
    let sum = |figure| sql!("coalesce(sum({figure}), 0) as {figure}", figure);
    let groups = group_columns(summary);
    let mut stored_groups = Vec::from_iter(groups.iter().map(|name| sql!("s.{name}", name)));
    stored_groups.extend(values_hash(summary));

    sql!(
        file "summary_records",
        stored_groups = Sql::leading(stored_groups),
        figure_names = Sql::list(&names),
        groups = Sql::leading(&groups),
        sums = Sql::list(names.iter().map(sum)),
        counter = counter(&summary.link),
        values = Sql::leading(values),
        figures = Sql::list(figures.iter().map(named)),
        link = summary.link.table,
        of_loads,
        spellings = Sql::leading(spellings),
    )
}

/// A query for the totals of some loads' records, in the column order of the summary's table.
fn totals(summary: &Summary, records: &Sql, of_loads: &Sql, operator: Operator) -> Sql {
    let mut stored_groups = group_columns(summary);
    stored_groups.extend(summary.values_hash_column());
    let sum = |figure| {
        sql!(
            "{sign}sum({figure}) as {figure}",
            sign = operator.symbol(),
            figure
        )
    };
    sql!(
        file "summary_totals",
        stored_groups = Sql::leading(&stored_groups),
        open = Ldts::OPEN,
        sums = Sql::list(figure_names(summary).iter().map(sum)),
        records,
        of_loads,
        group_by = Sql::list(&stored_groups),
        key = Sql::list(summary.key_columns()),
    )
}

fn stored_value(group: &SummaryGroup) -> Sql {
    match formula_of(&group.formula) {
        Expression::Period(period, date, zone) => first_day(period, &date, zone.as_ref()),
        formula => expression::in_own_type(&formula),
    }
}

/// Values can be NULL or very long, so their hash stands for them in the primary key.
fn values_hash(summary: &Summary) -> Option<Sql> {
    let name = summary.values_hash_column()?;
    let values = summary
        .value_groups()
        .map(|group| sql!("s.{name}", name = group.name));
    Some(sql!(
        "sha256(convert_to(row({values})::text, 'UTF8')) as {name}",
        values = Sql::list(values),
        name
    ))
}

/// The hash keys of its roles, and its other groups.
fn group_columns(summary: &Summary) -> Vec<Ident> {
    let mut columns = summary.role_keys();
    columns.extend(summary.value_groups().map(|group| group.name.clone()));
    columns
}

/// The rows, and then each measure with its NULL rows.
fn figures(summary: &Summary) -> Vec<Figure> {
    let counter = counter(&summary.link);
    let mut figures = vec![Figure {
        name: Ident::built_in("rows"),
        of_record: sql!("{counter}", counter),
    }];

    for (position, measure) in summary.link.reporting.measures.iter().enumerate() {
        let formula = formula_of(&measure.formula);
        let amount = expression::amount(&formula);
        let is_null = expression::is_null(&formula);
        figures.push(Figure {
            name: measure.name.clone(),
            of_record: sql!("{counter} * {amount}", counter, amount),
        });
        figures.push(Figure {
            name: Summary::null_rows_column(position),
            of_record: sql!("{counter} * {is_null}::integer", counter, is_null),
        });
    }
    figures
}

fn figure_names(summary: &Summary) -> Vec<Ident> {
    figures(summary)
        .into_iter()
        .map(|figure| figure.name)
        .collect()
}

/// The condition that the total `s` adds nothing to any sum. With no rows, it can still have a NaN.
fn is_empty(summary: &Summary) -> Sql {
    let names = figure_names(summary);
    Sql::all(names.iter().map(|figure| sql!("s.{figure} = 0", figure)))
}

fn columns(summary: &Summary) -> Sql {
    Sql::list(summary.layout().columns.iter().map(|column| &column.name))
}
