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

/// Of its newest loads, so many say what its usual interval is. It must have had three.
const RECENT_LOADS: usize = 15;

/// In a line about several subjects, it stands for the name of each.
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

        // With `every`, `status` has said whether it is overdue.
        let silence = staleness(&loads, now).filter(|_| source.every.is_none());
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
        match lines
            .iter_mut()
            .find(|(known, line)| *known == general_text || line.text == item.text)
        {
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
        return vec![Item::new(
            Urgency::Fine,
            "verify",
            "Every table agrees with the ledger.",
        )];
    }

    let failures = verdict
        .findings
        .rows
        .iter()
        .filter(|finding| !matches!(finding.text(1), "ok" | "skipped"));
    failures
        .map(|finding| {
            Item::new(
                Urgency::Problem,
                finding.text(0),
                &format!("verify: {}", finding.text(2)),
            )
        })
        .collect()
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

fn quarantined(loads: &[&Entry]) -> Option<String> {
    let newest = loads.iter().rfind(|load| load.rows_quarantined > 0)?;
    let rows = count(loads.iter().map(|load| load.rows_quarantined).sum(), "row");

    Some(format!(
        "Its loads have put {rows} into quarantine, which no sum has; the last was {}.",
        newest.describe()
    ))
}

/// A period that has changed is among the concerns of `status`.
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
