//! What is to be said of how recently a source has delivered.

use crate::error::list;
use crate::ledger::{InputRecord, Ledger};
use crate::model::{Element, Model, Source};
use crate::rules::freshness::{Calendar, reported_since};
use crate::rules::scopes;
use crate::value::{Ldts, Type};

pub fn load_dates(source: &Source, ledger: &Ledger) -> Vec<Ldts> {
    let loads = ledger.standing().filter(|load| load.source == *source.name);

    let first = ledger
        .excerpt
        .as_ref()
        .map(|excerpt| excerpt.first_load_date);
    loads.map(|load| load.ldts).chain(first).collect()
}

/// The earliest date whose gaps are reported, and so whose entries the calendar needs.
pub fn needs_ledger_since(source: &Source, now: Ldts) -> Ldts {
    source
        .every
        .map_or(Ldts::OPEN, |rhythm| reported_since(rhythm, now))
}

/// The source's deliveries, if it has `every`. A query or a program that has answered with nothing new has delivered too.
pub fn calendar(source: &Source, ledger: &Ledger) -> Option<Calendar> {
    let mut dates = load_dates(source, ledger);
    let retries = ledger.retries.iter();
    let quiet_answers = retries.filter(|retry| retry.inputs.iter().any(InputRecord::is_extract));
    dates.extend(quiet_answers.map(|retry| retry.skipped_at));

    Calendar::new(source.every?, &dates)
}

/// Lists the dates, with midnight written as just its day.
pub fn describe_dates(dates: &[Ldts]) -> String {
    list(dates.iter().map(|date| {
        let is_midnight = Ldts(date.0 - 1).is_end_of_day();
        date.as_type(if is_midnight {
            Type::Date
        } else {
            Type::Timestamptz
        })
    }))
}

/// The skipped dates and the delay that a run reports. `newest_before` is the source's newest delivery before the run.
pub fn concerns(
    source: &Source,
    ledger: &Ledger,
    newest_before: Option<Ldts>,
    now: Ldts,
) -> Vec<String> {
    let dates = load_dates(source, ledger);
    let Some(calendar) = calendar(source, ledger) else {
        return Vec::new();
    };
    let mut concerns = Vec::new();

    let skipped = calendar.skipped_since(newest_before.unwrap_or(Ldts::GHOST));
    if !skipped.is_empty() {
        concerns.push(format!(
            "it has no batch for {}; one that comes late is still loaded",
            describe_dates(&skipped)
        ));
    }
    if calendar.is_overdue(now) {
        let newest = Vec::from_iter(dates.into_iter().max());
        concerns.push(format!(
            "it is overdue: its newest load date is {}",
            describe_dates(&newest)
        ));
    }

    concerns
}

/// Names each of an element's sources that has not delivered, or not for all of its scopes, since some time. Only the
/// loads up to `until` count.
pub fn deliveries_before(
    model: &Model,
    ledger: &Ledger,
    element: &Element,
    time: Ldts,
    until: Ldts,
) -> Vec<String> {
    let mut deliveries = Vec::new();

    for source in model
        .sources
        .iter()
        .filter(|source| element.sources.contains(&source.name))
    {
        let loads = ledger
            .standing()
            .filter(|load| load.source == *source.name && load.ldts <= until);
        let Some(load) = scopes::stalest(source, loads.collect()).filter(|load| load.ldts < time)
        else {
            continue;
        };

        let part = if source.rules.scope.is_empty() {
            ""
        } else {
            "a scope of "
        };
        deliveries.push(format!(
            "{part}{} is as of {}",
            source.name,
            load.describe()
        ));
    }
    deliveries
}
