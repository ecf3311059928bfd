//! Which groups and which rows of a source some lines of the journal name.
//!
//! An event can change what later events of its row do, and those can name other groups. So a
//! restatement widens from rows to groups. History then widens from groups to rows, since a group's
//! events are right only among all events of their rows.

use super::batches::{Batches, Rules};
use super::found_events::FoundEvents;
use super::request::Request;
use crate::error::Result;
use crate::hash::{HashKey, Hasher};
use crate::journal::SharedRow;
use crate::rules::admission::Admission;
use crate::rules::cdc::{self, EventKind};
use crate::rules::grouping::Grouper;
use crate::rules::restatement::Affected;
use crate::rules::{events, placeholders};
use crate::value::{Line, UNCHANGED};

/// Which lines count.
#[derive(Clone, Copy)]
pub enum Lines<'a> {
    All,
    OfRows(&'a Affected),
    /// Those that may name a wanted group.
    InWantedGroups,
}

pub struct Named {
    /// The rows of the source. Only a change stream has any.
    pub rows: Affected,
    /// The groups in each table of the request.
    pub groups: Vec<Affected>,
    /// Some line may have a key that is "as before".
    pub has_unknown_keys: bool,
    /// Only a search for the lines of some rows keeps any, and only if they are few.
    pub events: Option<FoundEvents>,
}

impl Named {
    pub fn everything(tables: usize) -> Named {
        Named {
            rows: Affected::All,
            groups: vec![Affected::All; tables],
            has_unknown_keys: true,
            events: None,
        }
    }

    pub fn merge(&mut self, other: Named, most: usize) {
        self.has_unknown_keys |= other.has_unknown_keys;
        self.rows.merge(other.rows, most);
        for (all, groups) in self.groups.iter_mut().zip(other.groups) {
            all.merge(groups, most);
        }

        // Rows that cannot be listed may name any group.
        if matches!(self.rows, Affected::All) {
            self.groups.fill(Affected::All);
        }
    }
}

/// One thread's share of the search.
struct Searcher<'a> {
    batches: &'a Batches<'a>,
    lines: Lines<'a>,
    admissions: Vec<Admission<'a>>,
    line: Line,
    hasher: Hasher,
    grouper: Grouper,
    most: usize,
    named: Named,
}

/// What some lines of a source's batches name.
pub fn named_by(request: Request, source: &str, lines: Lines) -> Result<Named> {
    search(&Batches::new(request)?, source, lines)
}

pub fn search(batches: &Batches, source: &str, lines: Lines) -> Result<Named> {
    let workspace = batches.request.workspace;
    let nothing = || Named {
        rows: Affected::default(),
        groups: vec![Affected::default(); batches.request.tables.len()],
        has_unknown_keys: false,
        events: match lines {
            Lines::OfRows(rows @ Affected::Groups(_)) => Some(FoundEvents::new(source, rows)),
            Lines::OfRows(Affected::All) | Lines::All | Lines::InWantedGroups => None,
        },
    };
    let new_searcher = |_| Searcher {
        batches,
        lines,
        admissions: batches.admissions(),
        line: Line::default(),
        hasher: Hasher::default(),
        grouper: Grouper::default(),
        most: workspace.most_listed_keys() / workspace.threads,
        named: nothing(),
    };
    let mut searchers = Vec::from_iter((0..workspace.threads).map(new_searcher));
    batches.read(
        |batch| batch.load.source == source,
        &mut searchers,
        |_, _, _| true,
        Searcher::take,
    )?;

    let mut named = nothing();
    for mut searcher in searchers {
        let events = named.events.take().zip(searcher.named.events.take());
        named.events = events.map(|(all, found)| all.merged(found));
        named.merge(searcher.named, workspace.most_listed_keys());
    }
    Ok(named)
}

impl Searcher<'_> {
    #[inline]
    fn take(&mut self, row: &SharedRow) -> Result<()> {
        let rules = &self.batches.rules[row.class];
        rules.decode(row, &mut self.line)?;

        // A truncate is about every row. A key change that needs values ties two rows together.
        let source = rules.source();
        let is_truncate = cdc::kind_of_row(source, &self.line.row) == EventKind::Truncate;
        let ties_rows = placeholders::key_change(source, &mut self.hasher, &self.line).is_some();
        if ties_rows || (is_truncate && matches!(self.lines, Lines::All)) {
            self.named.rows = Affected::All;
            self.named.has_unknown_keys |= ties_rows;
        }

        let counts = match self.lines {
            Lines::All => true,
            Lines::OfRows(rows) => is_of_rows(rules, &mut self.hasher, &self.line, rows),
            Lines::InWantedGroups => self.may_name_wanted_group(rules, row),
        };
        if (counts || is_truncate) && source.stream().is_some() {
            self.keep_event(row);
        }
        if counts && !is_truncate {
            self.add_line(rules, row);
        }
        Ok(())
    }

    fn keep_event(&mut self, row: &SharedRow) {
        let (batch, origin) = row.places[0];
        let load = self.batches.list[batch].load.load_id;
        let most_bytes = self.batches.request.workspace.share();

        self.named.events = self
            .named
            .events
            .take()
            .and_then(|events| events.with(load, origin, row.bytes, most_bytes));
    }

    fn may_name_wanted_group(&mut self, rules: &Rules, row: &SharedRow) -> bool {
        let tables = self.batches.request.tables;
        let mut is_wanted = false;
        self.each_group(rules, row, |table, group| {
            is_wanted |= group.is_none_or(|group| tables[table].groups.includes(&group));
        });
        is_wanted
    }

    fn add_line(&mut self, rules: &Rules, row: &SharedRow) {
        let mut found = Vec::new();
        self.each_group(rules, row, |table, group| found.push((table, group)));
        if let Some(former) = events::under_old_key(rules.source(), &mut self.hasher, &self.line) {
            self.add_rows(rules);
            self.line = former;
            self.each_group(rules, row, |table, group| found.push((table, group)));
        }
        self.add_rows(rules);

        for (table, group) in found {
            match group {
                Some(group) => self.named.groups[table].add(group, self.most),
                None => {
                    self.named.groups[table] = Affected::All;
                    self.named.has_unknown_keys = true;
                }
            }
        }
    }

    fn add_rows(&mut self, rules: &Rules) {
        for identity in &rules.identities {
            let row = events::row_by(rules.source(), identity, &mut self.hasher, &self.line);
            self.named.rows.add(row, self.most);
        }
    }

    /// Shows the line's group in each table. It is not known if a part of its key is "as before".
    #[inline]
    fn each_group(
        &mut self,
        rules: &Rules,
        row: &SharedRow,
        mut each: impl FnMut(usize, Option<HashKey>),
    ) {
        let admission = &mut self.admissions[row.class];
        admission.find_all_keys(&mut self.line);

        for keyed in admission.keyed_rows(&self.line.row) {
            let element = rules.route.targets[keyed.target];
            let mut key_parts = element.identifying_fields().iter();
            let is_known = key_parts.all(|field| keyed.fields.get(field) != Some(UNCHANGED));
            let group = is_known.then(|| self.grouper.group_of(element, keyed.key, keyed.fields));
            each(rules.targets[keyed.target].table, group);
        }
    }
}

/// Whether a line is about one of these rows of its source, under its key or its old one.
#[inline]
pub fn is_of_rows(rules: &Rules, hasher: &mut Hasher, line: &Line, rows: &Affected) -> bool {
    if matches!(rows, Affected::All) {
        return true;
    }

    let source = rules.source();
    let former = events::under_old_key(source, hasher, line);
    former.iter().chain([line]).any(|line| {
        let mut identities = rules.identities.iter();
        identities.any(|identity| rows.includes(&events::row_by(source, identity, hasher, line)))
    })
}
