//! Step 1: reading a source's rows from the journal, and filing what each gives to the tables.

use std::collections::{BTreeMap, HashMap};

use super::batches::{Batches, Rules, RulesIndex};
use super::findings::Findings;
use super::mention::{MentionWriter, Run};
use super::request::WantedTable;
use super::streams::RowCollector;
use crate::error::Result;
use crate::hash::Hasher;
use crate::index::{BatchIndex, Origin};
use crate::journal::{SharedRow, as_text};
use crate::model::{Delivery, Source};
use crate::rules::Operation;
use crate::rules::admission::Admission;
use crate::rules::restatement::Affected;
use crate::rules::scopes::Scopes;
use crate::rules::window::{self, Side};
use crate::value::{Line, Row};

/// So many scopes are remembered with the batches that are known to have them.
const REMEMBERED_SCOPES: usize = 1 << 12;

/// One thread's share of staging a source.
pub struct Stager<'a> {
    batches: &'a Batches<'a>,
    admissions: Vec<Admission<'a>>,
    line: Line,
    runs: Vec<(Run, Operation)>,
    /// One for each table.
    pub mentions: Vec<MentionWriter<'a>>,
    /// There is one if some of the source's batches are events.
    pub collector: Option<RowCollector<'a>>,
    pub scopes: FoundScopes,
    pub findings: Findings<'a>,
}

/// The scopes that each batch has rows of.
#[derive(Default)]
pub struct FoundScopes {
    pub by_batch: BTreeMap<BatchIndex, Scopes>,
    /// For a fingerprint of a line's values, the batches that have them already, in ascending order.
    known: HashMap<u128, Vec<BatchIndex>>,
    hasher: Hasher,
}

impl<'a> Stager<'a> {
    pub fn new(
        batches: &'a Batches<'a>,
        mentions: Vec<MentionWriter<'a>>,
        collector: Option<RowCollector<'a>>,
        findings: Findings<'a>,
    ) -> Self {
        Stager {
            batches,
            admissions: batches.admissions(),
            line: Line::default(),
            runs: Vec::new(),
            mentions,
            collector,
            scopes: FoundScopes::default(),
            findings,
        }
    }

    /// Whether a row may be a bad one, show a scope, or name a wanted group.
    #[inline]
    pub fn may_matter(&mut self, class: RulesIndex, bytes: &[u8]) -> bool {
        let rules = &self.batches.rules[class];
        let source = rules.source();
        let wants_whole_table = |table: &WantedTable| matches!(table.groups, Affected::All);
        if self.collector.is_some()
            || source.has_scopes()
            || self.batches.request.tables.iter().any(wants_whole_table)
        {
            return true;
        }
        if rules
            .conversion
            .decode(Origin::default(), bytes, &mut self.line)
            .is_err()
        {
            return true;
        }

        let admission = &mut self.admissions[class];
        admission.admit(&mut self.line);

        !self.line.faults.is_empty()
            || admission.keyed_rows(&self.line.row).any(|keyed| {
                let mentions = &mut self.mentions[rules.targets[keyed.target].table];
                mentions.wanted_group(&keyed).is_some()
            })
    }

    #[inline]
    pub fn take(&mut self, row: &SharedRow) -> Result<()> {
        let rules = &self.batches.rules[row.class];
        let source = rules.source();
        rules.decode(row, &mut self.line)?;

        let is_event = source.stream().is_some();
        if is_event
            && self
                .collector
                .as_mut()
                .is_some_and(|collector| !collector.wants(rules, &self.line))
        {
            return Ok(());
        }

        self.admissions[row.class].admit(&mut self.line);
        if source.has_scopes() {
            self.scopes.add(source, &self.line, row);
        }
        if !self.line.faults.is_empty() && !self.take_bad_row(source, row)? {
            return Ok(());
        }

        self.find_runs(source, row);
        if let Some(collector) = &mut self.collector {
            collector.take(row, &self.line, &self.admissions[row.class], &self.runs)?;
        }
        // Events are staged later, once they are in order. One in quarantine only keeps its keys.
        if !is_event || self.line.was_quarantined {
            self.file_mentions(rules, row)?;
        }
        Ok(())
    }

    /// Returns whether the row is still staged. Under `quarantine`, a row that its load accepted is
    /// left out only of the tables in which its key is faulty.
    #[cold]
    fn take_bad_row(&mut self, source: &Source, row: &SharedRow) -> Result<bool> {
        let line = &self.line;
        let (first_batch, origin) = row.places[0];

        if !source.rules.quarantine {
            for message in line.messages() {
                self.findings.add_fault(first_batch, origin, message);
            }
            return Ok(false);
        }
        if let Some(obstacle) = self.admissions[row.class].quarantine_obstacle() {
            self.findings
                .add_fault(first_batch, origin, &obstacle.explain(&line.reason()));
            return Ok(false);
        }

        if !line.was_quarantined {
            let raw = as_text(row.bytes);
            for &(batch, origin) in row.places {
                self.findings
                    .set_aside(batch, origin, &line.reason(), &raw)?;
            }
        }
        Ok(true)
    }

    /// Joins the row's batches into runs. The row means the same in all batches of a run.
    #[inline]
    fn find_runs(&mut self, source: &Source, row: &SharedRow) {
        // Only a source of snapshots has runs, since a snapshot of any other source resets the
        // positions. Under `$line` it has none either, since a row's line is part of its order.
        let can_repeat =
            matches!(source.rules.delivery, Delivery::Snapshot) && !source.rules.order.by_line;
        let window_value = source
            .window_column()
            .map(|column| (source.columns[column].ty, self.line.row.text(column)));

        self.runs.clear();
        for &(batch, origin) in row.places {
            let is_before_window = window_value.is_some_and(|(ty, value)| {
                let coverage = self.batches.coverage(batch);
                coverage.is_rolling
                    && !self.line.was_quarantined
                    && window::side(ty, value, coverage) == Side::Before
            });
            let operation = if self.line.was_quarantined || is_before_window {
                Operation::Keep
            } else {
                Operation::Upsert
            };

            match self.runs.last_mut() {
                Some((run, same))
                    if can_repeat
                        && *same == operation
                        && self.batches.list[batch].previous == Some(run.last)
                        && !self.batches.list[batch].follows_other_source =>
                {
                    run.last = batch;
                }
                _ => {
                    let run = Run {
                        part: row.part,
                        origin_in_part: row.origin,
                        ..Run::of_one_batch(batch, origin)
                    };
                    self.runs.push((run, operation));
                }
            }
        }
    }

    #[inline]
    fn file_mentions(&mut self, rules: &Rules, row: &SharedRow) -> Result<()> {
        let source = rules.source();

        for &(run, operation) in &self.runs {
            let admission = &mut self.admissions[row.class];
            if source.rules.order.by_line && run.origin != self.line.origin {
                self.line.origin = run.origin;
                admission.admit(&mut self.line);
            }

            for keyed in admission.keyed_rows(&self.line.row) {
                let mentions = &mut self.mentions[rules.targets[keyed.target].table];
                if mentions.wanted_group(&keyed).is_some() {
                    mentions.put(source, &keyed, &self.line, operation, run)?;
                }
            }
        }
        Ok(())
    }
}

impl FoundScopes {
    /// Even a bad row shows that its snapshots have its scope.
    fn add(&mut self, source: &Source, line: &Line, row: &SharedRow) {
        // Lines with the same scope values, period and readability have the same scope.
        let scope_columns = source.rules.scope.iter().copied();
        let mut values = Row::from_iter(scope_columns.clone().map(|column| line.row.get(column)));
        let date = source
            .window_column()
            .and_then(|column| line.row.get(column));
        let period = date.and_then(|date| window::period_of(source, date));
        values.push(period.map(|period| period.to_string()).as_deref());
        values.push(line.can_read(scope_columns).then_some(""));

        if self.known.len() >= REMEMBERED_SCOPES {
            self.known.clear();
        }
        let known = self.known.entry(values.fingerprint()).or_default();
        for &(batch, _) in row.places {
            if let Err(position) = known.binary_search(&batch) {
                known.insert(position, batch);
                let scopes = self.by_batch.entry(batch).or_default();
                scopes.add_line(source, &mut self.hasher, line);
            }
        }
    }
}
