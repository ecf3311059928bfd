//! A batch's window and added scopes, from `--window`, `--scope` and the model.

use crate::engine::batch::Batch;
use crate::error::{Error, Result, list, quoted, suggest};
use crate::index::ColumnIndex;
use crate::ledger::Coverage;
use crate::model::{Column, Model, Source};
use crate::rules::window;
use crate::source::flag_value;
use crate::value::time::Period;
use crate::value::{Ldts, Type};

pub fn coverage(model: &Model, source: &Source, batch: &Batch, ldts: Ldts) -> Result<Coverage> {
    let window = window_of(model, source, batch, ldts)?;

    Ok(Coverage {
        added: added_scopes(model, source, batch)?,
        as_snapshot: source.rules.as_snapshot,
        ..window
    })
}

fn window_of(model: &Model, source: &Source, batch: &Batch, ldts: Ldts) -> Result<Coverage> {
    let name = &source.name;
    let Some(window) = source.rules.window else {
        return match batch.window {
            None => Ok(Coverage::default()),
            Some(_) => Err(Error::usage(format!(
                "source `{name}` has no `window`; add one to the model, or leave --window out"
            ))),
        };
    };
    let column = &source.columns[window.column];

    if let Some((from, to)) = batch
        .window
        .as_deref()
        .and_then(|range| range.split_once(".."))
    {
        let given = given_window(model, source, window.column, from, to)?;
        return match window.each {
            Some(_) => given_periods(source, column, &given),
            None => Ok(given),
        };
    }
    if batch.window.is_none() && window.each.is_some() {
        return Ok(Coverage::default());
    }

    if batch.window.is_none()
        && let Some(last) = window.last
    {
        let start = window::rolling_start(column.ty, ldts, last, source.timezone.as_ref());
        return Ok(Coverage {
            from: Some(start),
            is_rolling: true,
            ..Coverage::default()
        });
    }

    Err(Error::usage(format!(
        "source `{name}` is complete only for a range of `{}`; give it as --window FROM..TO, or \
         set the window's `last` or `each`",
        column.name
    )))
}

fn given_window(
    model: &Model,
    source: &Source,
    column: ColumnIndex,
    from: &str,
    to: &str,
) -> Result<Coverage> {
    let from = canonical(model, source, column, "--window", from)?;
    let to = canonical(model, source, column, "--window", to)?;

    if let Some(from) = &from
        && let Some(to) = &to
        && window::compare(source.columns[column].ty, from, to).is_ge()
    {
        return Err(Error::usage(
            "--window FROM..TO is empty; TO is the first value past the window, and must be the \
             greater",
        ));
    }

    Ok(Coverage {
        from,
        to,
        ..Coverage::default()
    })
}

/// Under `each`, `--window` adds the periods of its range to those of the batch's rows.
fn given_periods(source: &Source, column: &Column, range: &Coverage) -> Result<Coverage> {
    let period_starting_at = |value: &Option<String>| {
        let value = value.as_deref()?;
        let period = window::period_of(source, value)?;
        (first_value(source, column, period)? == value).then_some(period)
    };
    let (Some(first), Some(end)) = (
        period_starting_at(&range.from),
        period_starting_at(&range.to),
    ) else {
        return Err(Error::usage(
            "--window adds whole periods to a window with `each`; give the first day of the first, \
             and the day after the last, as in 2024-01-01..2024-04-01",
        ));
    };

    let periods = std::iter::successors(Some(first), |period| period.next());
    let values = periods
        .take_while(|&period| period < end)
        .filter_map(|period| first_value(source, column, period));
    Ok(Coverage {
        periods: values.collect(),
        ..Coverage::default()
    })
}

/// Where the clocks skip a period's first midnight, it starts when they have gone forward.
fn first_value(source: &Source, column: &Column, period: Period) -> Option<String> {
    let midnight = Ldts(period.start());
    let Some(zone) = source
        .timezone
        .as_ref()
        .filter(|_| column.ty == Type::Timestamptz)
    else {
        return Some(midnight.as_type(column.ty));
    };
    let day: jiff::civil::Date = midnight.as_type(Type::Date).parse().ok()?;
    let start = day.to_zoned_datetime(zone.clone()).ok()?.timestamp();
    Some(Ldts::from_unix(start.as_microsecond())?.as_type(column.ty))
}

/// The first value that is given for each column forms the first scope, and so on.
pub fn added_scopes(
    model: &Model,
    source: &Source,
    batch: &Batch,
) -> Result<Vec<Vec<Option<String>>>> {
    let names = || {
        source
            .rules
            .scope
            .iter()
            .map(|&column| &source.columns[column].name)
    };

    let mut values_by_column = vec![Vec::new(); source.rules.scope.len()];
    for (name, text) in &batch.scopes {
        let Some(position) = names().position(|scope_name| **scope_name == **name) else {
            return Err(Error::usage(format!(
                "--scope: `{name}` is not in the `scope` of source `{}`; {}",
                source.name,
                suggest(name, names())
            )));
        };

        let value = canonical(model, source, source.rules.scope[position], "--scope", text)?;
        values_by_column[position].push(value);
    }

    let count = values_by_column.first().map_or(0, Vec::len);
    if values_by_column.iter().any(|values| values.len() != count) {
        return Err(Error::usage(format!(
            "--scope needs a value for each of {}, for each scope",
            list(names())
        )));
    }

    let scope = |number: usize| {
        Vec::from_iter(values_by_column.iter().map(|values| values[number].clone()))
    };
    let mut scopes: Vec<_> = (0..count).map(scope).collect();
    scopes.sort();
    Ok(scopes)
}

fn canonical(
    model: &Model,
    source: &Source,
    column: ColumnIndex,
    flag: &str,
    text: &str,
) -> Result<Option<String>> {
    flag_value(source, model.hash_keys(), column, text)
        .map_err(|why| Error::usage(format!("{flag}: {} {why}", quoted(text))))
}
