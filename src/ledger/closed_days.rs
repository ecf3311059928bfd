//! Which days of a link are closed, and which state each of them is compared with.

use std::collections::HashMap;

use super::closing::Closing;
use super::entries::Ledger;
use super::entry::{Encoding, Entry};
use super::id::LoadId;

/// An entry that has closed a link's days, opened some again, or accepted their changes.
#[derive(Clone, Copy)]
pub struct Close<'a> {
    pub entry: &'a Entry,
    pub closing: &'a Closing,
    /// The last day that was closed before it.
    pub was_through: Option<&'a str>,
}

/// A range of days, whose rows should stay as they were right after an entry.
#[derive(Clone, Copy)]
pub struct Baseline<'a> {
    /// The day before its first. With none, it has all earlier days.
    pub after: Option<&'a str>,
    pub through: &'a str,
    pub entry: &'a Entry,
}

/// A link's closed period.
pub struct ClosedDays<'a> {
    /// The close that says where the period ends.
    pub close: Close<'a>,
    /// From the earliest days to the latest. That is also the order of their entries.
    baselines: Vec<Baseline<'a>>,
    /// The entries since the first baseline after which closed days may have had other rows.
    pub changes: Vec<&'a Entry>,
    /// The first of those that may have opened days again. The ledger records no change to a day while that is open.
    first_reopening: Option<&'a Entry>,
    /// Whether the baselines together give the totals that `close` has recorded.
    pub gives_recorded_totals: bool,
    /// The entry that has deleted the old rows of changes which nobody had accepted.
    pub lost_changes: Option<&'a Entry>,
}

/// The closes of all links, oldest first.
pub fn closes(entries: &[Entry]) -> Vec<Close<'_>> {
    let mut last_days: HashMap<&str, &str> = HashMap::new();
    let mut closes = Vec::new();

    for entry in entries {
        last_days.retain(|table, _| !entry.drops(table));
        if let Some(closing) = &entry.closing {
            let was_through = last_days.insert(&closing.table, &closing.through);
            closes.push(Close {
                entry,
                closing,
                was_through,
            });
        }
    }
    closes
}

impl Close<'_> {
    pub fn is_reopening(&self) -> bool {
        self.was_through
            .is_some_and(|day| day > self.closing.through.as_str())
    }

    pub fn kind(&self) -> &'static str {
        match (self.is_reopening(), self.closing.accepts) {
            (false, false) => "close",
            (false, true) => "acceptance",
            (true, false) => "reopening",
            (true, true) => "reopening and acceptance",
        }
    }

    /// Before vault format 3, every close was the baseline of all of its days.
    fn is_baseline_of_all_days(&self) -> bool {
        self.closing.accepts || self.entry.encoding < Encoding::THREE
    }
}

impl<'a> ClosedDays<'a> {
    /// Each day with the close that closed it, or else with the last acceptance since.
    pub fn standing(ledger: &'a Ledger, table: &str) -> Option<Self> {
        let closes = closes_of(ledger, table);
        let mut baselines: Vec<Baseline> = Vec::new();

        for close in &closes {
            let through = close.closing.through.as_str();
            if close.is_baseline_of_all_days() {
                baselines.clear();
            }
            baselines.retain(|baseline| baseline.after.is_none_or(|after| after < through));

            match baselines.last_mut() {
                Some(last) if last.through >= through => last.through = through,
                last => {
                    let after = last.map(|last| last.through);
                    baselines.push(Baseline {
                        after,
                        through,
                        entry: close.entry,
                    });
                }
            }
        }

        let has_changed_it = |entry: &Entry| entry.closed_change_of(table).is_some();
        let days = ClosedDays::new(ledger, *closes.last()?, baselines, has_changed_it);
        Some(days.after_cut(ledger))
    }

    /// Each day that was ever closed, with the first close that closed it. No acceptance or reopening counts.
    pub fn ever(ledger: &'a Ledger, table: &str) -> Option<Self> {
        let closes = closes_of(ledger, table);
        let mut baselines: Vec<Baseline> = Vec::new();

        for close in &closes {
            let after = baselines.last().map(|last| last.through);
            let through = close.closing.through.as_str();
            if after < Some(through) {
                baselines.push(Baseline {
                    after,
                    through,
                    entry: close.entry,
                });
            }
        }

        let reopenings = Vec::from_iter(closes.iter().filter(|close| close.is_reopening()));
        let may_have_changed_it = |entry: &Entry| {
            entry.closed_change_of(table).is_some()
                || reopenings
                    .iter()
                    .any(|close| close.entry.load_id == entry.load_id)
        };
        let days = ClosedDays::new(ledger, *closes.last()?, baselines, may_have_changed_it);
        Some(days.after_cut(ledger))
    }

    /// All days of one close, with that close as their baseline. The error says why there are none.
    pub fn of_close(ledger: &'a Ledger, table: &str, entry: LoadId) -> Result<Self, String> {
        let mut closes = closes_of(ledger, table).into_iter();
        let Some(close) = closes.find(|close| close.entry.load_id == entry) else {
            return Err(format!(
                "entry {entry} is no close of {table}; `rawvault closes` lists them"
            ));
        };
        let baseline = Baseline {
            after: None,
            through: &close.closing.through,
            entry: close.entry,
        };

        // The ledger records no change to a day while that is open again.
        let may_open_days = |later: &Closing| {
            let has_same_days =
                later.column == close.closing.column && later.zone == close.closing.zone;
            later.table == table && (later.through < close.closing.through || !has_same_days)
        };
        let may_have_changed_it = |entry: &Entry| {
            entry.closed_change_of(table).is_some()
                || entry.closing.as_ref().is_some_and(may_open_days)
        };
        let days = ClosedDays::new(ledger, close, vec![baseline], may_have_changed_it);

        match newest_cut(ledger, table) {
            Some(cut) if has_entry_between(&days.changes, close.entry, cut) => Err(format!(
                "entry {} is {}, which has taken the rows that entry {entry} closed; ask about a later close",
                cut.load_id,
                cut.describe_action()
            )),
            _ => Ok(days.after_cut(ledger)),
        }
    }

    fn new(
        ledger: &'a Ledger,
        close: Close<'a>,
        baselines: Vec<Baseline<'a>>,
        is_change: impl Fn(&Entry) -> bool,
    ) -> Self {
        let first = baselines[0].entry;
        let later_entries = ledger
            .entries
            .iter()
            .filter(|entry| entry.position > first.position);
        let changes = Vec::from_iter(later_entries.filter(|entry| is_change(entry)));
        let gives_recorded_totals = changes
            .iter()
            .all(|change| change.position > close.entry.position);

        ClosedDays {
            first_reopening: changes
                .iter()
                .copied()
                .find(|change| change.closing.is_some()),
            close,
            baselines,
            changes,
            gives_recorded_totals,
            lost_changes: None,
        }
    }

    /// Moves the baselines that lie before the newest cut up to that cut.
    ///
    /// A cut is an entry after which no earlier state can be compared. It is a purge, a derived source's forgetting
    /// after an erasure, or a rebuild whose new types would misread the old rows. A purge is refused while closed days
    /// differ from their baselines. The others record that they differed, and become `lost_changes`.
    fn after_cut(mut self, ledger: &'a Ledger) -> Self {
        let table = &self.close.closing.table;
        self.lost_changes = self
            .changes
            .iter()
            .copied()
            .rfind(|change| change.cuts_off(table));

        if let Some(cut) = newest_cut(ledger, table) {
            self.changes.retain(|change| change.position > cut.position);
            for baseline in &mut self.baselines {
                if baseline.entry.position < cut.position {
                    baseline.entry = cut;
                }
            }
        }
        self
    }

    /// The entry that the earliest days are compared with.
    pub fn first_baseline(&self) -> &'a Entry {
        self.baselines[0].entry
    }

    /// The baselines from which the rows may differ.
    pub fn baselines_to_compare(&self) -> Vec<Baseline<'a>> {
        let mut baselines = self.baselines_separated_by(&self.changes);
        let last_change = self.changes.last();

        baselines.retain(|baseline| {
            last_change.is_some_and(|change| change.position > baseline.entry.position)
        });
        baselines
    }

    /// The baselines, with neighbours merged unless one of these entries lies between them. Each baseline costs a query.
    pub fn baselines_separated_by(&self, entries: &[&Entry]) -> Vec<Baseline<'a>> {
        let mut merged: Vec<Baseline> = Vec::new();

        for &baseline in &self.baselines {
            match merged.last_mut() {
                Some(last) if !has_entry_between(entries, last.entry, baseline.entry) => {
                    last.through = baseline.through;
                    last.entry = baseline.entry;
                }
                _ => merged.push(baseline),
            }
        }
        merged
    }

    /// Each entry that may have changed these days after their baselines. It comes with the days that had a baseline by
    /// then, which are compared with the entry before it.
    pub fn by_entry(&self, ledger: &'a Ledger) -> Vec<(&'a Entry, ClosedDays<'a>)> {
        let table = &self.close.closing.table;
        let mut steps = Vec::new();

        for [previous, entry] in ledger.entries.array_windows() {
            let Some(newest) = self
                .baselines
                .iter()
                .rfind(|baseline| baseline.entry.position < entry.position)
            else {
                continue;
            };

            let may_be_open = self
                .first_reopening
                .is_some_and(|reopening| reopening.position < entry.position);
            if entry.closed_change_of(table).is_some() || (may_be_open && entry.has_changed(table))
            {
                let days = ClosedDays {
                    close: self.close,
                    baselines: vec![Baseline {
                        after: None,
                        through: newest.through,
                        entry: previous,
                    }],
                    changes: vec![entry],
                    first_reopening: None,
                    gives_recorded_totals: false,
                    lost_changes: None,
                };
                steps.push((entry, days));
            }
        }
        steps
    }

    /// The period's totals as the ledger last recorded them, at its close or after a change.
    pub fn last_totals(&self) -> &'a [(String, String)] {
        let Close { entry, closing, .. } = self.close;
        let last_change = self
            .changes
            .last()
            .copied()
            .filter(|change| change.position > entry.position);

        match last_change.and_then(|change| change.closed_change_of(&closing.table)) {
            Some(change) => &change.period.totals,
            None => &closing.totals,
        }
    }
}

fn has_entry_between(entries: &[&Entry], earlier: &Entry, later: &Entry) -> bool {
    let positions = earlier.position..later.position;

    entries
        .iter()
        .any(|entry| positions.contains(&entry.position))
}

/// A table that was dropped and made again has none of its earlier closes.
pub fn closes_of<'a>(ledger: &'a Ledger, table: &str) -> Vec<Close<'a>> {
    let since_last_drop = ledger.entries.rsplit(|entry| entry.drops(table)).next();

    let mut closes = closes(since_last_drop.unwrap_or_default());
    closes.retain(|close| close.closing.table == table);
    closes
}

fn newest_cut<'a>(ledger: &'a Ledger, table: &str) -> Option<&'a Entry> {
    ledger.entries.iter().rfind(|entry| entry.cuts_off(table))
}
