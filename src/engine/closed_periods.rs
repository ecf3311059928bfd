//! Noticing that a command has changed a closed period, and whether it still differs from its close.

use super::effects::Effects;
use crate::answer::describe_values;
use crate::error::{Refusal, Result, count};
use crate::expression::Expression;
use crate::hash::Tally;
use crate::ledger::{Action, ClosedChange, ClosedDays, Closing, Entry, Ledger};
use crate::model::{Element, Model};
use crate::store::answers::Sight;
use crate::store::answers::balance::Query;
use crate::store::answers::closed::{SinceClose, changed_records};
use crate::store::answers::terms::{Amount, Group, Terms};
use crate::store::{Bound, Txn, ledger};
use crate::value::number::is_same_amount;

/// The number of a period's rows and the sum of each measure, with their names. A measure with a unit has a sum for each
/// unit, such as `amount EUR`.
pub fn totals(
    sight: Sight,
    terms: &Terms,
    period: &Closing,
    until: Bound,
) -> Result<Vec<(String, String)>> {
    let is_closed = terms.period_test(period)?.condition;
    let measures = terms.amounts(&[])?;
    let query = |amounts: Vec<Amount>| Query {
        element: terms.element,
        groups: Group::of_units(&amounts)
            .into_iter()
            .map(|unit| unit.formula)
            .collect(),
        amounts,
        conditions: vec![is_closed.clone()],
        top: None,
        summary: None,
    };
    let (unitless, with_units): (Vec<_>, Vec<_>) = measures
        .into_iter()
        .partition(|measure| measure.unit.is_empty());

    let mut totals = Vec::new();
    let whole = query(unitless);
    whole.totals(sight, until, |all| {
        let figures = all.figures.iter().flatten().map(String::from);
        totals.extend(whole.names().map(String::from).zip(figures));
        Ok(())
    })?;

    for measure in with_units {
        query(vec![measure.clone()]).totals(sight, until, |group| {
            let name = format!("{} {}", measure.name, describe_values(&group.values));
            totals.push((name, group.figures.text(1).into()));
            Ok(())
        })?;
    }
    Ok(totals)
}

/// Notes in the entry what it has changed. Its restated rows must have been recorded.
pub fn check(txn: &Txn, model: &Model, effects: &Effects, entry: &mut Entry) -> Result<()> {
    let mut links: Vec<&Element> = model.elements.iter().map(AsRef::as_ref).collect();
    links.retain(|link| link.has_facts() && has_changed(effects, entry, link));
    if links.is_empty() {
        return Ok(());
    }

    let closings = ledger::closings(txn, model)?;
    for link in links {
        if let Some(days) = ClosedDays::standing(&closings, &link.table) {
            let terms = Terms {
                model,
                element: link,
            };
            let change = change(txn, &terms, &days, entry)?;
            entry.closed_changes.extend(change);
        }
    }

    // An arriving batch is a fact, and is only reported. An undo, a replacement or a rebuild is someone's decision, and
    // needs a reason.
    let is_deliberate = entry.undoes.is_some() || entry.action == Action::Rebuild;
    match entry.closed_changes.first() {
        Some(change) if is_deliberate && entry.reason.is_none() => {
            Err(Refusal::ClosedPeriod(change.description.clone()).into())
        }
        _ => Ok(()),
    }
}

fn has_changed(effects: &Effects, entry: &Entry, link: &Element) -> bool {
    let rows_of_entry = effects
        .tables
        .get(&link.table)
        .and_then(|table| table.tallies.get(&entry.load_id));

    rows_of_entry.is_some_and(|tally| *tally != Tally::default())
        || entry
            .restated
            .iter()
            .any(|restated| restated.table == *link.table)
}

fn change(
    txn: &Txn,
    terms: &Terms,
    days: &ClosedDays,
    entry: &Entry,
) -> Result<Option<ClosedChange>> {
    let closing = days.close.closing;
    let Closing { table, through, .. } = closing;
    let mut period = Closing {
        totals: Vec::new(),
        accepts: false,
        ..closing.clone()
    };

    let Ok(test) = terms.period_test(closing) else {
        let description =
            format!("{table}, which was closed through {through} by a date that it no longer has");
        return Ok(Some(ClosedChange {
            period,
            records: 0,
            description,
        }));
    };
    let records = changed_records(txn, terms.element, &test, entry)?;
    if records == 0 {
        return Ok(None);
    }

    // A measure may divide by zero. The load must land all the same.
    match txn.isolated(|| totals(Sight::plain(txn), terms, closing, Bound::Now)) {
        Err(error) if error.is_division_by_zero() => {}
        outcome => period.totals = outcome?,
    }

    let mut description = format!(
        "{} of {table} in the period that is closed through {through}",
        count(records, "record")
    );
    for (name, now) in &period.totals {
        description += &match days.last_totals().iter().find(|(known, _)| known == name) {
            Some((_, before)) if !is_same_amount(before, now) => {
                format!(", {name} {before} → {now}")
            }
            Some(_) => format!(", {name} still {now}"),
            None => format!(", {name} now {now}"),
        };
    }
    // A unit that has lost all of its rows has no total.
    for (name, before) in days.last_totals() {
        if !period.totals.is_empty() && period.totals.iter().all(|(known, _)| known != name) {
            description += &format!(", {name} was {before}");
        }
    }
    Ok(Some(ClosedChange {
        period,
        records,
        description,
    }))
}

/// What differs in a link's closed days from their baselines, in words and with the way to accept it.
pub fn unaccepted_changes(txn: &Txn, terms: &Terms, ledger: &Ledger) -> Result<Option<String>> {
    let Element { table, name, .. } = terms.element;
    let Some(days) = &ClosedDays::standing(ledger, table) else {
        return Ok(None);
    };
    if let Some(entry) = days.lost_changes {
        return Ok(Some(format!(
            "{table} is closed through {}, and had changed there. That cannot be shown, since entry {} {}; \
             `rawvault closes` has the closed totals, and `rawvault close {name} --accept --reason TEXT` accepts today's",
            days.close.closing.through,
            entry.load_id,
            entry.describe_cut(table)
        )));
    }

    let entries = match days.changes[..] {
        [] => return Ok(None),
        [only] => format!("entry {}", only.load_id),
        [first, .., last] => format!(
            "{} entries from {} to {}",
            days.changes.len(),
            first.load_id,
            last.load_id
        ),
    };
    if let Err(date_is_gone) = terms.period_test(days.close.closing) {
        return Ok(Some(date_is_gone.to_string()));
    }

    let since_close = SinceClose {
        txn,
        terms,
        days,
        seen: ledger,
        today: ledger,
    };
    let records = since_close.changed_records()?;
    Ok((records > 0).then(|| {
        format!(
            "{table} is closed through {}, and differs there by {} after {entries}; `rawvault diff {name} \
             --since-close` shows the changes, and `rawvault close {name} --accept --reason TEXT` accepts them",
            days.close.closing.through,
            count(records, "record")
        )
    }))
}

/// Names the rows that lie in no period.
pub fn undated_rows(
    sight: Sight,
    terms: &Terms,
    period: &Closing,
    until: Bound,
) -> Result<Option<String>> {
    let date = Group::of(&terms.period_test(period)?.date);
    let rows = Query::count(
        terms,
        vec![Expression::IsNull(date.formula.into())],
        sight,
        until,
    )?;

    Ok((rows > 0).then(|| {
        format!(
            "{} has {} with no date in `{}`, which no close covers",
            period.table,
            count(rows, "row"),
            date.name
        )
    }))
}
