//! The first section: what someone should look at.

use super::grid::Grid;
use super::sources::age;
use crate::answer::printable;
use crate::audit::verify::{Verify, verify};
use crate::engine::Engine;
use crate::engine::closed_periods::unaccepted_changes;
use crate::engine::freshness::{calendar, describe_dates};
use crate::error::{Result, count};
use crate::ledger::{Close, ClosedDays, Entry, Ledger, closes};
use crate::model::{Element, Source};
use crate::store::answers::terms::Terms;
use crate::store::ledger::RefusedBatch;
use crate::value::Ldts;

/// A source is stale once it has been silent for so many of its usual intervals.
const MISSED_INTERVALS: i64 = 2;

/// Of its newest loads, so many say what its usual interval is. It must have had three.
const RECENT_LOADS: usize = 15;

pub struct Item {
    pub subject: String,
    pub text: String,
    pub is_fine: bool,
}

impl Item {
    fn problem(subject: &str, text: &str) -> Item {
        Item {
            subject: printable(subject).into(),
            text: printable(&text.replace('\n', " ")).into(),
            is_fine: false,
        }
    }

    fn fine(subject: &str, text: &str) -> Item {
        Item {
            is_fine: true,
            ..Item::problem(subject, text)
        }
    }
}

/// The problems come first.
pub fn items(
    engine: &Engine,
    ledger: &Ledger,
    refusals: &[RefusedBatch],
    now: Ldts,
) -> Result<Vec<Item>> {
    let mut items = verification(engine)?;

    for source in &engine.model().sources {
        let loads: Vec<&Entry> = ledger
            .standing()
            .filter(|load| load.source == *source.name)
            .collect();

        let problems = [
            silence(source, ledger, &loads, now),
            failure(&source.name, ledger, refusals),
            quarantined(&loads),
        ];
        items.extend(
            problems
                .iter()
                .flatten()
                .map(|text| Item::problem(&source.name, text)),
        );
    }
    for link in &engine.model().elements {
        items.extend(closed_period(engine, ledger, link)?);
    }
    items.extend(closes(&ledger.entries).iter().filter_map(decision));

    if let Some(newest) = ledger.restatements().next_back() {
        let times = count(ledger.restatements().count() as u64, "time");
        let text = format!(
            "History was restated {times}, last by entry {}: {}.",
            newest.load_id,
            newest.describe_action()
        );
        items.push(Item::problem("ledger", &text));
    }

    items.sort_by_key(|item| item.is_fine);
    Ok(items)
}

fn verification(engine: &Engine) -> Result<Vec<Item>> {
    let mut findings = Grid::default();
    match verify(engine, &Verify::new(), &mut findings) {
        Err(error) if !error.is_failed_check() => {
            return Err(error);
        }
        _ => {}
    }

    let mut items = Vec::new();
    for finding in &findings.rows {
        if let [table, result, detail] = &finding[..]
            && !matches!(result.text.as_str(), "ok" | "skipped")
        {
            items.push(Item::problem(
                &table.text,
                &format!("verify: {}", detail.text),
            ));
        }
    }

    if items.is_empty() {
        items.push(Item::fine("verify", "Every table agrees with the ledger."));
    }
    Ok(items)
}

/// By the source's `every`, or else by its own past.
fn silence(source: &Source, ledger: &Ledger, loads: &[&Entry], now: Ldts) -> Option<String> {
    let Some(calendar) = calendar(source, ledger) else {
        return staleness(loads, now);
    };

    let missing = calendar.missing(now);
    let start = if calendar.is_overdue(now) {
        "It is overdue, and has"
    } else {
        "It has"
    };
    (!missing.is_empty()).then(|| format!("{start} no batch for {}.", describe_dates(&missing)))
}

fn staleness(loads: &[&Entry], now: Ldts) -> Option<String> {
    let mut dates: Vec<Ldts> = loads.iter().map(|load| load.ldts).collect();
    dates.sort();
    dates.dedup();
    let Some(&newest) = dates.last() else {
        return Some("It has never been loaded.".into());
    };

    // The longest interval allows for weekends.
    let intervals = dates
        .array_windows()
        .rev()
        .take(RECENT_LOADS)
        .map(|[a, b]| b.0 - a.0);
    let longest = intervals.max()?;
    let silence = now.0 - newest.0;

    let is_stale = dates.len() > 2 && silence > MISSED_INTERVALS * longest;
    is_stale.then(|| {
        format!(
            "Its newest load is {} old, and before that none was more than {} apart.",
            age(silence),
            age(longest)
        )
    })
}

/// A refusal that no load has followed.
fn failure(source: &str, ledger: &Ledger, refusals: &[RefusedBatch]) -> Option<String> {
    let refused = refusals.iter().rfind(|batch| batch.source == source)?;
    let is_open = !ledger.has_had_delivery_since(source, refused.refused_at);

    is_open.then(|| {
        format!(
            "Its last batch ({}) has failed: {}",
            refused.inputs, refused.reason
        )
    })
}

fn quarantined(loads: &[&Entry]) -> Option<String> {
    let newest = loads.iter().rfind(|load| load.rows_quarantined > 0)?;
    let rows = count(loads.iter().map(|load| load.rows_quarantined).sum(), "row");

    Some(format!(
        "Its loads have put {rows} into quarantine, which no sum has; the last was {}.",
        newest.describe()
    ))
}

fn closed_period(engine: &Engine, ledger: &Ledger, link: &Element) -> Result<Option<Item>> {
    let Some(days) = ClosedDays::standing(ledger, &link.table) else {
        return Ok(None);
    };
    let terms = Terms {
        model: engine.model(),
        element: link,
    };
    let through = &days.close.closing.through;

    Ok(Some(
        match unaccepted_changes(&engine.store.read()?, &terms, ledger)? {
            Some(changes) => Item::problem(&link.table, &format!("{changes}.")),
            None => Item::fine(
                &link.table,
                &format!("It is closed through {through}, and has no changes there."),
            ),
        },
    ))
}

/// A reopening or an acceptance, with its reason.
fn decision(close: &Close) -> Option<Item> {
    let Close { entry, closing, .. } = close;
    if !close.is_reopening() && !closing.accepts {
        return None;
    }

    let text = format!(
        "The {} in entry {} leaves it closed through {}: {}",
        close.kind(),
        entry.load_id,
        closing.through,
        entry.reason.as_deref()?
    );
    Some(Item::fine(&closing.table, &text))
}
