//! Closing a link's days, opening some again, and accepting their changes.

use std::time::Instant;

use crate::engine::freshness::deliveries_before;
use crate::engine::handle::Engine;
use crate::engine::record::{commit, new_entry, record_without_rows};
use crate::engine::{closed_periods, migration};
use crate::error::{Error, Refusal, Result, quoted};
use crate::ledger::{Action, ClosedDays, Closing, Entry, LoadId};
use crate::model::Element;
use crate::rules::restatement::incompleteness;
use crate::store::answers::Sight;
use crate::store::answers::terms::Terms;
use crate::store::{Bound, ledger, locks};
use crate::value::time::DAY;
use crate::value::{Ldts, Type};

/// A last day that is more than a quarter past the newest load is taken for a slip, such as 2042 for 2024.
const MOST_DAYS_AHEAD: i64 = 92;

pub struct CloseRequest<'a> {
    pub link: &'a str,
    /// The period's last day. With none, the period keeps its days.
    pub through: Option<&'a str>,
    pub accepts: bool,
    pub reason: Option<&'a str>,
}

pub struct Closed {
    pub entry: Entry,
    /// The previous entry, as of which `diff --since-close` shows the accepted changes. There is none if
    /// the close accepts nothing, or if the link has lost its old rows or the date by which it was closed.
    pub accepted_as_of: Option<LoadId>,
    pub notes: Vec<String>,
    pub unaccepted_changes: Option<String>,
}

pub fn close(engine: &Engine, request: &CloseRequest) -> Result<Closed> {
    let started = Instant::now();
    let model = engine.model();
    let link = model.element(
        request.link,
        "counter or transactional link",
        Element::has_facts,
    )?;
    let terms = Terms {
        model,
        element: link,
    };
    let through = request.through.map(last_day).transpose()?;

    let txn = migration::begin(engine)?;
    let tables = [&link.table];
    locks::write(&txn, tables)?;

    let mut ledger = ledger::all(&txn, model)?;
    let last_close = ClosedDays::standing(&ledger, &link.table).map(|days| days.close);
    let closed = last_close.map(|close| close.closing);
    let mut period = new_period(&terms, through, closed, request.accepts)?;

    // The changes of a closed link whose loads were all undone can still be accepted.
    let loads = ledger
        .standing()
        .filter(|load| ledger.has_fed(load.load_id, &link.table));
    let newest_load = loads.chain(ledger.missed(link)).map(|load| load.ldts).max();
    let Some(newest) = newest_load.or(last_close.map(|close| close.entry.ldts)) else {
        let why = format!(
            "{} has had no load, so there is nothing to close",
            link.table
        );
        return Err(Refusal::Unanswerable(why).into());
    };
    if let Some(gap) = incompleteness(&ledger, link) {
        return Err(Refusal::Unanswerable(gap).into());
    }
    if request.reason.is_none_or(|reason| reason.trim().is_empty()) {
        check_needs_no_reason(&period, closed, newest)?;
    }

    let mut notes = Vec::from_iter(closed_periods::undated_rows(
        Sight::plain(&txn),
        &terms,
        &period,
        Bound::Now,
    )?);
    for delivery in deliveries_before(model, &ledger, link, period.through.parse()?, Ldts::OPEN) {
        notes.push(format!("{delivery}, which is before the period ends"));
    }
    if closed.is_some_and(|closed| !have_same_days(&terms, closed, &period)) {
        notes.push(format!(
            "{} is now closed by `{}` in {}",
            link.table, period.column, period.zone
        ));
    }
    let can_be_compared = ClosedDays::standing(&ledger, &link.table).is_some_and(|days| {
        days.lost_changes.is_none() && terms.period_test(days.close.closing).is_ok()
    });
    let mut accepted_as_of = None;
    if request.accepts && can_be_compared {
        accepted_as_of = ledger.entries.last().map(|entry| entry.load_id);
    }

    period.totals = closed_periods::totals(Sight::plain(&txn), &terms, &period, Bound::Now)?;
    let source = link.sources[0].to_string();
    let mut entry = new_entry(&txn, Action::Close, source, newest, request.reason)?;
    entry.closing = Some(period);
    record_without_rows(engine, &txn, &mut entry, started)?;

    ledger.extend(vec![entry.clone()], Vec::new());
    let unaccepted_changes = closed_periods::unaccepted_changes(&txn, &terms, &ledger)?;

    commit(engine, txn, &entry, &tables)?;
    Ok(Closed {
        entry,
        accepted_as_of,
        notes,
        unaccepted_changes,
    })
}

fn last_day(text: &str) -> Result<String> {
    let date = Type::Date.canonical(text.trim()).ok();

    date.filter(|date| !date.ends_with("infinity"))
        .ok_or_else(|| {
            Error::usage(format!(
                "--through {}: write the period's last day, such as 2024-01-31",
                quoted(text)
            ))
        })
}

/// `closed` is the period so far. The new one has no totals yet.
fn new_period(
    terms: &Terms,
    through: Option<String>,
    closed: Option<&Closing>,
    accepts: bool,
) -> Result<Closing> {
    let link = terms.element;
    let still_dated = closed.filter(|closed| terms.period_test(closed).is_ok());

    let period = match (through, still_dated, closed) {
        (None, Some(closed), _) => closed.clone(),
        (None, None, Some(closed)) => terms.period_through(&closed.through)?,
        (None, None, None) => {
            let why = format!(
                "{} was never closed, so it has no changes to accept; give --through",
                link.table
            );
            return Err(Error::usage(why));
        }
        // A period stays closed when the model no longer names its date.
        (Some(through), Some(closed), _) if link.reporting.period.is_none() => Closing {
            through,
            ..closed.clone()
        },
        (Some(through), ..) => terms.period_through(&through)?,
    };

    if let Some(closed) = closed
        && !accepts
        && !have_same_days(terms, closed, &period)
    {
        return Err(Error::usage(format!(
            "{} was closed by `{}` in {}, and its period now goes by `{}` in {}, which puts other rows \
             into it; if you mean that, give --accept and --reason",
            link.table, closed.column, closed.zone, period.column, period.zone
        )));
    }
    Ok(Closing { accepts, ..period })
}

/// Whether two periods put each row on the same day.
fn have_same_days(terms: &Terms, one: &Closing, other: &Closing) -> bool {
    let Ok(first) = terms.period_test(one) else {
        return false;
    };
    let Ok(second) = terms.period_test(other) else {
        return false;
    };

    let zone_counts = first.date.ty == Type::Timestamptz;

    first.date == second.date && (one.zone == other.zone || !zone_counts)
}

fn check_needs_no_reason(
    period: &Closing,
    closed: Option<&Closing>,
    newest_load: Ldts,
) -> Result<()> {
    let Closing { table, through, .. } = period;
    let was_through = closed.map(|closed| &closed.through);

    if period.accepts {
        return Err(Error::usage("--accept needs a --reason, for the ledger"));
    }
    if let Some(was_through) = was_through.filter(|&day| day > through) {
        return Err(Error::usage(format!(
            "{table} is closed through {was_through}, and this would open the days after {through} again; \
             if you mean that, say why by --reason"
        )));
    }

    let latest_day = Ldts(newest_load.0.saturating_add(MOST_DAYS_AHEAD * DAY));
    if was_through != Some(through) && through.parse::<Ldts>()? > latest_day {
        return Err(Refusal::Unanswerable(format!(
            "{through} is more than {MOST_DAYS_AHEAD} days after the newest load of {table}, which is of \
             {newest_load}; check the date, or say by --reason why those days are complete"
        ))
        .into());
    }
    Ok(())
}
