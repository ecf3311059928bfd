//! The first section: what someone should look at.

use super::sources::age;
use super::verdict::Verdict;
use crate::answer::printable;
use crate::engine::Engine;
use crate::engine::closed_periods::unaccepted_changes;
use crate::error::{Result, count, list};
use crate::ledger::{ClosedDays, Entry, Ledger};
use crate::model::Element;
use crate::store::answers::terms::Terms;
use crate::value::Ldts;

/// A source is stale once it has been silent for so many of its usual intervals.
const MISSED_INTERVALS: i64 = 2;

/// A source's usual interval is the longest of so many recent ones, which allows for weekends.
const RECENT_INTERVALS: usize = 15;

/// A source with fewer load dates has no usual interval.
const FEWEST_DATES: usize = 3;

/// What stands for the subject's name in a line about several subjects.
const ANY_NAME: &str = "…";

/// One line of the section.
pub struct Item {
    subjects: Vec<String>,
    pub text: String,
    pub urgency: Urgency,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Urgency {
    /// The command does not end with 0.
    Problem,
    Notice,
    Fine,
}

impl Urgency {
    /// Its class in the page's style sheet.
    pub fn class(self) -> &'static str {
        match self {
            Urgency::Problem => "problem",
            Urgency::Notice => "notice",
            Urgency::Fine => "fine",
        }
    }
}

impl Item {
    fn new(urgency: Urgency, subject: &str, text: &str) -> Item {
        Item {
            subjects: vec![printable(subject).into()],
            text: printable(&text.replace('\n', " ")).into(),
            urgency,
        }
    }

    pub fn subjects(&self) -> String {
        list(&self.subjects)
    }

    /// Its text without the name of its subject, wherever that stands as a word or as a part of a path.
    fn general_text(&self) -> String {
        let name = &self.subjects[0];
        let mut text = self.text.clone();

        for (start, _) in self.text.rmatch_indices(name.as_str()) {
            let end = start + name.len();
            if !self.text[..start].ends_with(char::is_alphanumeric)
                && !self.text[end..].starts_with(char::is_alphanumeric)
            {
                text.replace_range(start..end, ANY_NAME);
            }
        }
        text
    }
}

/// The problems come first.
pub fn items(engine: &Engine, ledger: &Ledger, verdict: &Verdict, now: Ldts) -> Result<Vec<Item>> {
    let mut items = verification(verdict);
    for concern in &verdict.concerns {
        items.push(Item::new(Urgency::Problem, &concern.source, &concern.text));
    }

    for source in &engine.model().sources {
        let loads = Vec::from_iter(ledger.standing().filter(|load| load.source == *source.name));

        let silence = match source.every {
            // `status` has said whether it is overdue.
            Some(_) => None,
            None => staleness(&loads, now),
        };
        for text in [silence, quarantined(&loads)].iter().flatten() {
            items.push(Item::new(Urgency::Notice, &source.name, text));
        }
    }
    for link in &engine.model().elements {
        items.extend(unchanged_period(engine, ledger, link)?);
    }

    if let Some(newest) = ledger.restatements().next_back() {
        let times = count(ledger.restatements().count() as u64, "time");
        let text = format!(
            "History was restated {times}, last by entry {}: {}.",
            newest.load_id,
            newest.describe_action()
        );
        items.push(Item::new(Urgency::Notice, "ledger", &text));
    }

    items.sort_by_key(|item| item.urgency);
    Ok(merged(items))
}

/// Subjects with the same complaint share a line.
fn merged(items: Vec<Item>) -> Vec<Item> {
    let mut lines: Vec<(String, Item)> = Vec::new();

    for item in items {
        let general_text = item.general_text();
        let same_complaint = lines
            .iter_mut()
            .find(|(known, line)| *known == general_text || line.text == item.text);
        match same_complaint {
            Some((_, line)) => {
                if line.text != item.text {
                    line.text = general_text;
                }
                line.subjects.extend(item.subjects);
            }
            None => lines.push((general_text, item)),
        }
    }
    lines.into_iter().map(|(_, line)| line).collect()
}

fn verification(verdict: &Verdict) -> Vec<Item> {
    if verdict.failure.is_none() {
        let text = "Every table agrees with the ledger.";
        return vec![Item::new(Urgency::Fine, "verify", text)];
    }

    let mut items = Vec::new();
    for finding in &verdict.findings.rows {
        let [table, result, detail] = [0, 1, 2].map(|cell: usize| finding.text(cell));
        if !matches!(result, "ok" | "skipped") {
            let text = format!("verify: {detail}");
            items.push(Item::new(Urgency::Problem, table, &text));
        }
    }
    items
}

fn staleness(loads: &[&Entry], now: Ldts) -> Option<String> {
    let mut dates: Vec<Ldts> = loads.iter().map(|load| load.ldts).collect();
    dates.sort();
    dates.dedup();
    let Some(&newest) = dates.last() else {
        return Some("It has never been loaded.".into());
    };

    let intervals = dates
        .array_windows()
        .map(|[earlier, later]| later.0 - earlier.0);
    let longest = intervals.rev().take(RECENT_INTERVALS).max()?;
    let silence = now.0 - newest.0;

    let is_stale = dates.len() >= FEWEST_DATES && silence > MISSED_INTERVALS * longest;
    is_stale.then(|| {
        format!(
            "Its newest load is {} old, and before that none was more than {} apart.",
            age(silence),
            age(longest)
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

/// Says that a link's closed period is unchanged. A changed one needs no item here, since it is a concern of `status`.
fn unchanged_period(engine: &Engine, ledger: &Ledger, link: &Element) -> Result<Option<Item>> {
    let Some(days) = ClosedDays::standing(ledger, &link.table) else {
        return Ok(None);
    };
    let terms = Terms {
        model: engine.model(),
        element: link,
    };
    let changes = unaccepted_changes(&engine.store.read()?, &terms, ledger)?;

    let text = format!(
        "It is closed through {}, and has no changes there that are not accepted.",
        days.close.closing.through
    );
    Ok(changes
        .is_none()
        .then(|| Item::new(Urgency::Fine, &link.table, &text)))
}
