//! A source, as far as it does not depend on the elements that it feeds.

use std::path::Path;

use jiff::tz::TimeZone;

use super::columns::Columns;
use super::entry::Entry;
use super::{derivation, derived, inputs, joins, reporting, stream};
use crate::error::Result;
use crate::expression::FiscalLag;
use crate::index::ColumnIndex;
use crate::model::batch_rules::{BatchRules, Rsrc, Window};
use crate::model::derive::Derive;
use crate::model::order::Order;
use crate::model::source::Source;
use crate::model::spec;
use crate::model::stream::Debezium;
use crate::model::yaml::forms::{Either, Parsed};
use crate::value::Type;

pub fn resolve(
    entry: &Entry<spec::Source>,
    folder: &Path,
    fiscal_lag: FiscalLag,
) -> Result<Source> {
    let reads = derivation::reads(entry)?;
    let mut columns = Columns::resolve(entry)?;
    let derived = derived::resolve(entry, &columns)?;
    derived::describe(&mut columns.all, &derived);
    if derived.len() == columns.all.len() {
        let message = "this source reads nothing; list its `columns`, such as { id: text }";
        return Err(entry.error(message));
    }

    columns.check_positions(entry, &derived)?;

    let scope = scope(entry, &columns, &derived)?;
    let inputs = inputs::resolve(entry, folder, &columns)?;
    let order = order(entry, &columns)?;

    let rules = BatchRules {
        delivery: stream::delivery(entry, &columns, &order)?,
        scope,
        window: window(entry, &columns)?,
        order,
        rsrc: rsrc(entry, &columns)?,
        quarantine: entry.spec.on_bad_row == Some(spec::OnBadRow::Quarantine),
        as_snapshot: false,
    };

    Ok(Source {
        name: entry.name.clone(),
        rules,
        joins: joins::resolve(entry, &columns, &inputs.raw, &derived)?,
        key: key(entry, &columns)?,
        ldts: ldts(entry.spec, &columns)?,
        refuses_late: entry.spec.on_late == Some(spec::OnLate::Refuse),
        persons: Vec::new(),
        every: entry.spec.every.map(|Parsed(rhythm)| rhythm),
        was: entry.file.idents(entry.spec.was.as_ref())?,
        controls: reporting::of_source(entry, &columns)?,
        timezone: timezone(entry)?,
        ambiguous_time: entry.spec.ambiguous_time,
        fiscal_lag,
        reads,
        inputs,
        derived,
        columns: columns.all,
    })
}

fn key(entry: &Entry<spec::Source>, columns: &Columns) -> Result<Vec<ColumnIndex>> {
    let Entry { file, spec, .. } = *entry;
    if spec.key.is_some() && spec.delivery() == spec::Delivery::Cdc {
        let message = "a change stream's key is that of `operation.of`; remove `key`";
        return Err(entry.error(message));
    }
    columns.find_all(file.distinct(spec.key.as_ref())?)
}

fn scope(
    entry: &Entry<spec::Source>,
    columns: &Columns,
    derived: &[(ColumnIndex, Derive)],
) -> Result<Vec<ColumnIndex>> {
    let Entry { file, spec, .. } = *entry;
    let mut scope = columns.find_all(file.distinct(spec.scope.as_ref())?)?;

    let is_partial = !scope.is_empty() || spec.window.is_some();
    if is_partial && spec.delivery() != spec::Delivery::Snapshot {
        return Err(entry.error(
            "`scope` and `window` limit a snapshot; write `delivery: snapshot`, or remove them",
        ));
    }

    // A constant limits nothing: it is the same in every row that the source's tables hold.
    for (column, rule) in derived {
        if matches!(rule, Derive::Constant(_)) {
            scope.retain(|scope_column| scope_column != column);
        }
    }

    Ok(scope)
}

fn window(entry: &Entry<spec::Source>, columns: &Columns) -> Result<Option<Window>> {
    let Some(window) = &entry.spec.window else {
        return Ok(None);
    };

    let name = &window.column;
    let last = window.last.map(|Parsed(span)| span);
    let each = window.each;
    let column = match (last, each) {
        (Some(_), Some(_)) => {
            return Err(entry
                .file
                .error(window, "a window has `last` or `each`; remove one"));
        }
        (None, None) => columns.find_typed(name, "a date, timestamp or number", has_ranges)?,
        _ => columns.find_typed(name, "a date or timestamp", Type::has_date)?,
    };
    Ok(Some(Window { column, last, each }))
}

fn has_ranges(ty: Type) -> bool {
    ty.is_number() || ty.has_date()
}

fn has_order(ty: Type) -> bool {
    has_ranges(ty)
        || matches!(
            ty,
            Type::Text | Type::Time | Type::Bytea | Type::Uuid | Type::Lsn
        )
}

fn order(entry: &Entry<spec::Source>, columns: &Columns) -> Result<Order> {
    let Entry { file, spec, .. } = *entry;
    if spec.is_debezium() && spec.order_by.is_none() {
        return Ok(Order {
            columns: vec![columns.added(Debezium::POSITION)],
            by_line: true,
        });
    }

    let mut order = Order::default();
    for name in file.distinct(spec.order_by.as_ref())? {
        if order.by_line {
            return Err(file.error(name, "no two rows have one `$line`; put that last"));
        }

        if name.as_str() == Order::LINE {
            order.by_line = true;
        } else {
            let column = columns.find_typed(name, "a column with an order", has_order)?;
            order.columns.push(column);
        }
    }

    Ok(order)
}

fn ldts(spec: &spec::Source, columns: &Columns) -> Result<Option<ColumnIndex>> {
    let Some(name) = &spec.ldts else {
        return Ok(None);
    };

    columns
        .find_typed(name, "a date or timestamp", Type::has_date)
        .map(Some)
}

fn rsrc(entry: &Entry<spec::Source>, columns: &Columns) -> Result<Rsrc> {
    let Some(rsrc) = &entry.spec.rsrc else {
        return Ok(Rsrc::Constant(entry.name.to_string()));
    };

    match &rsrc.value {
        Either::Short(text) if !text.is_empty() && !text.contains('\0') => {
            Ok(Rsrc::Constant(text.0.clone()))
        }
        Either::Long(spec::Rsrc {
            column: Some(column),
            file: false,
        }) => columns.find(column).map(Rsrc::Column),
        Either::Long(spec::Rsrc {
            column: None,
            file: true,
        }) => Ok(Rsrc::File),
        _ => {
            let message = "`rsrc` is a text, { column: NAME } or { file: true }";
            Err(entry.file.error(rsrc, message))
        }
    }
}

fn timezone(entry: &Entry<spec::Source>) -> Result<Option<TimeZone>> {
    let Some(name) = &entry.spec.timezone else {
        return Ok(None);
    };

    TimeZone::get(name).map(Some).map_err(|error| {
        let message = format!("`{name}` is no time zone; write one like UTC or Europe/Berlin");
        entry.file.error(name, message).caused_by(error)
    })
}
