//! The history that the manual promises, worked out in plain values. It uses none of the rules, no
//! hashes and no model.

use std::collections::{BTreeMap, BTreeSet};

use super::deliveries::{Delivery, SourceBatch, SourceRow, Style};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Structure {
    Satellite,
    MultiActive,
    /// A satellite of a link, whose driving key has one partner at a time.
    DrivingKey,
}

/// A version of a key, or its deletion.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Event {
    pub day: i64,
    /// The rows of the version. A deletion has none.
    pub members: BTreeSet<Member>,
    pub partner: u8,
    pub at: u8,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Member {
    pub store: u8,
    pub week: u8,
    pub value: u8,
    pub untracked: u8,
}

/// The events of each key, oldest first.
pub type History = BTreeMap<u8, Vec<Event>>;

/// A batch's lines, sorted by what becomes of them.
pub struct Sorted {
    pub loadable: Vec<SourceRow>,
    pub bad: Vec<SourceRow>,
    pub before_window: Vec<SourceRow>,
}

pub fn sort_lines(style: Style, batch: &SourceBatch) -> Sorted {
    let (from, to) = batch.window;
    let mut sorted = Sorted {
        loadable: Vec::new(),
        bad: Vec::new(),
        before_window: Vec::new(),
    };

    for &row in &batch.rows {
        let row = SourceRow {
            is_deletion: row.is_deletion && style.delivery == Delivery::Cdc,
            at: if style.has_order { row.at } else { 0 },
            ..row
        };
        let is_outside = style.has_window && !is_in_window(batch, row.week);

        if (row.value.is_none() && !row.is_deletion) || (is_outside && to.is_some()) {
            sorted.bad.push(row);
        } else if is_outside && row.week < from {
            sorted.before_window.push(row);
        } else {
            sorted.loadable.push(row);
        }
    }

    sorted
}

/// Whether a snapshot is complete for this store and week.
pub fn covers(style: Style, batch: &SourceBatch, store: u8, week: u8) -> bool {
    style.delivery == Delivery::Snapshot
        && (!style.has_scope || batch.rows.iter().any(|row| row.store == store))
        && (!style.has_window || is_in_window(batch, week))
}

fn is_in_window(batch: &SourceBatch, week: u8) -> bool {
    let (from, to) = batch.window;

    from <= week && to.is_none_or(|to| week < to)
}

pub struct SatelliteOracle {
    pub style: Style,
    pub structure: Structure,
    pub history: History,
}

impl SatelliteOracle {
    /// Returns whether the batch is accepted.
    pub fn load(&mut self, day: i64, batch: &SourceBatch) -> bool {
        let lines = sort_lines(self.style, batch);
        let mut history = self.history.clone();
        let mut has_bad_rows = !lines.bad.is_empty();

        for key in 0..4 {
            let events = history.entry(key).or_default();

            if batch.rows.iter().any(|row| row.key == key) {
                has_bad_rows |= !self.load_key(day, key, &lines, events);
            } else if let Some(live) = live(events).cloned()
                && live
                    .members
                    .iter()
                    .any(|member| covers(self.style, batch, member.store, member.week))
            {
                events.push(Event {
                    day,
                    members: BTreeSet::new(),
                    ..live
                });
            }
        }

        if has_bad_rows && !self.style.quarantines {
            return false;
        }

        history.retain(|_, events| !events.is_empty());
        self.history = history;
        true
    }

    /// Returns whether the key's rows agree with each other.
    fn load_key(&self, day: i64, key: u8, lines: &Sorted, events: &mut Vec<Event>) -> bool {
        let mut versions: BTreeMap<u8, Vec<SourceRow>> = BTreeMap::new();
        for row in lines.loadable.iter().filter(|row| row.key == key) {
            versions.entry(row.at).or_default().push(*row);
        }
        let mut is_whole = !lines
            .bad
            .iter()
            .chain(&lines.before_window)
            .any(|row| row.key == key);

        // Part of a set is never loaded.
        if self.structure == Structure::MultiActive && !is_whole {
            return versions.is_empty();
        }

        // Versions older than the vault's are not looked at, unless they are a snapshot's last word.
        let stored_at = self.stored_at(events);
        let goes_back = |versions: &BTreeMap<u8, _>, is_whole| {
            let last = versions.keys().next_back();
            self.style.delivery == Delivery::Snapshot && is_whole && last < Some(&stored_at)
        };
        if !goes_back(&versions, is_whole) {
            versions.retain(|&at, _| at >= stored_at);
        }

        let agree = versions.values().all(|rows| self.agree(rows));
        if !agree {
            is_whole = false;
            versions.retain(|&at, rows| at >= stored_at && self.agree(rows));
        }

        if is_whole || self.structure != Structure::MultiActive {
            for rows in versions.values() {
                self.apply(day, rows, events);
            }
        }
        agree
    }

    /// The `order_by` that a row must reach. A snapshot forgets that of a deleted key.
    fn stored_at(&self, events: &[Event]) -> u8 {
        let newest_of = |partner| events.iter().rfind(|event| event.partner == partner);
        let counts =
            |event: &&Event| self.style.delivery != Delivery::Snapshot || !event.members.is_empty();

        let newest = [newest_of(0), newest_of(1)].into_iter().flatten();
        newest
            .filter(counts)
            .map(|event| event.at)
            .max()
            .unwrap_or(0)
    }

    /// Whether rows can all be true at once.
    fn agree(&self, rows: &[SourceRow]) -> bool {
        let says = |row: &SourceRow| match self.structure {
            _ if row.is_deletion => None,
            Structure::MultiActive => Some((0, None)),
            Structure::Satellite | Structure::DrivingKey => Some((self.partner(row), row.value)),
        };

        rows.iter().all(|row| says(row) == says(&rows[0]))
    }

    fn apply(&self, day: i64, rows: &[SourceRow], events: &mut Vec<Event>) {
        let first = &rows[0];
        let partner = self.partner(first);
        let live = live(events).cloned();
        let deletion_of = |live: &Event| Event {
            day,
            members: BTreeSet::new(),
            partner: live.partner,
            at: first.at,
        };

        if first.is_deletion {
            let is_named = |live: &Event| rows.iter().any(|row| self.partner(row) == live.partner);
            events.extend(live.filter(is_named).as_ref().map(deletion_of));
            return;
        }

        // Of rows that differ only in untracked values, the first is stored.
        let mut members = BTreeSet::new();
        for row in rows {
            let member = Member {
                store: row.store,
                week: row.week,
                value: row.value.unwrap(),
                untracked: row.untracked,
            };
            if !tracked(&members).contains(&(member.store, member.week, member.value)) {
                members.insert(member);
            }
        }

        match live {
            Some(live) if live.partner != partner => events.push(deletion_of(&live)),
            Some(live) if tracked(&live.members) == tracked(&members) => return,
            _ => {}
        }
        events.push(Event {
            day,
            members,
            partner,
            at: first.at,
        });
    }

    fn partner(&self, row: &SourceRow) -> u8 {
        if self.structure == Structure::DrivingKey {
            row.partner
        } else {
            0
        }
    }
}

fn live(events: &[Event]) -> Option<&Event> {
    events.last().filter(|event| !event.members.is_empty())
}

fn tracked(members: &BTreeSet<Member>) -> Vec<(u8, u8, u8)> {
    members
        .iter()
        .map(|member| (member.store, member.week, member.value))
        .collect()
}
