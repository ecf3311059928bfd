//! Filing a source's events, and whatever else its later events build on, by their row of the source.

use std::collections::{BTreeMap, HashSet};
use std::sync::Mutex;

use serde::{Deserialize, Serialize};

use crate::engine::history::batches::{Batches, Rules, first_from};
use crate::engine::history::mention::Run;
use crate::engine::history::naming::is_of_rows;
use crate::engine::history::request::TableIndex;
use crate::engine::rows::TableRow;
use crate::error::Result;
use crate::hash::{HashKey, Hasher};
use crate::index::BatchIndex;
use crate::journal::SharedRow;
use crate::model::Storage;
use crate::rules::Operation;
use crate::rules::admission::Admission;
use crate::rules::carried::has_row_values;
use crate::rules::cdc::{self, EventKind};
use crate::rules::events::{self, Event, Filed, Truncation};
use crate::rules::grouping::Grouper;
use crate::rules::placeholders;
use crate::rules::positions::put_order;
use crate::rules::restatement::Affected;
use crate::spill::{Partitions, Writer, lock};
use crate::store::positions::PositionRow;
use crate::value::packing::put_serialized;
use crate::value::{Fields, Line, UNCHANGED};

pub struct CollectedRows<'a> {
    /// The rows of the source that are followed.
    pub rows: Affected,
    /// The source's batches of events, in ascending order.
    pub event_batches: Vec<BatchIndex>,
    /// Each record has a batch, a [`Fact`], and for some facts a packed line.
    pub by_row: Partitions<'a>,
    pub truncates: Mutex<BTreeMap<BatchIndex, Vec<Event>>>,
    /// The positions that a purge has kept of truncates, each a packed [`PositionRow`].
    pub given_truncates: Mutex<Vec<Vec<u8>>>,
    /// The positions of the key changes that need values from their old key.
    pub key_changes: Mutex<HashSet<Vec<u8>>>,
}

/// What is known of a row of the source when a batch of events comes, or what that batch says of it.
/// The facts of one batch are taken in the order of these variants.
#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Fact<'r> {
    /// A purge has left the row this position. It belongs to no batch.
    Given(#[serde(borrow)] PositionRow<'r>),
    /// A snapshot, a delta or a given row has had the line's values. Those that it lacks are "as before".
    Values {
        seen_in: BatchIndex,
        order: &'r [u8],
        is_live: bool,
    },
    /// A snapshot, a delta or a given row has given a key to a table.
    Holds {
        table: TableIndex,
        group: [u8; 32],
        key: [u8; 32],
    },
    Event(Filed),
}

/// One thread's way to add facts.
pub struct RowCollector<'a> {
    batches: &'a Batches<'a>,
    collected: &'a CollectedRows<'a>,
    has_placeholders: bool,
    writer: Writer<'a>,
    hasher: Hasher,
    grouper: Grouper,
}

impl<'a> CollectedRows<'a> {
    pub fn new(batches: &Batches<'a>, event_batches: Vec<BatchIndex>, rows: Affected) -> Self {
        CollectedRows {
            rows,
            event_batches,
            by_row: Partitions::new(batches.request.workspace, 2),
            truncates: Mutex::default(),
            given_truncates: Mutex::default(),
            key_changes: Mutex::default(),
        }
    }

    pub fn collector(&'a self, batches: &'a Batches<'a>) -> RowCollector<'a> {
        let mut sources = self
            .event_batches
            .iter()
            .map(|&batch| batches.source_at(batch));
        RowCollector {
            batches,
            collected: self,
            has_placeholders: sources.any(|source| source.has_placeholders()),
            writer: self.by_row.writer(),
            hasher: Hasher::default(),
            grouper: Grouper::default(),
        }
    }
}

impl RowCollector<'_> {
    /// Whether a line is about a row that is followed.
    #[inline]
    pub fn wants(&mut self, rules: &Rules, line: &Line) -> bool {
        is_of_rows(rules, &mut self.hasher, line, &self.collected.rows)
            || cdc::kind_of_row(rules.source(), &line.row) == EventKind::Truncate
    }

    /// Takes a line that `admission` has just seen.
    pub fn take(
        &mut self,
        row: &SharedRow,
        line: &Line,
        admission: &Admission,
        runs: &[(Run, Operation)],
    ) -> Result<()> {
        let rules = &self.batches.rules[row.class];
        let source = rules.source();

        for &(run, operation) in runs {
            if source.stream().is_some() {
                self.add_event(rules, run, line)?;
            }

            // Later events build on this line if it is no event, or if they have another identity.
            let Some(batch) = first_from(&self.collected.event_batches, run.last + 1) else {
                continue;
            };
            for identity in &rules.identities {
                if source.stream().is_some() && identity == source.identity() {
                    continue;
                }
                let source_row = events::row_by(source, identity, &mut self.hasher, line);
                if !self.collected.rows.includes(&source_row) {
                    continue;
                }

                for keyed in admission.keyed_rows(&line.row) {
                    let table = rules.targets[keyed.target].table;
                    self.add_held_key(source_row, batch, table, keyed.key, keyed.fields)?;
                }
                if self.has_placeholders && operation == Operation::Upsert {
                    let mut order = Vec::new();
                    put_order(source, line, &mut order);
                    let values = Fact::Values {
                        seen_in: run.last,
                        order: &order,
                        is_live: cdc::kind_of_row(source, &line.row) == EventKind::Upsert,
                    };
                    put(&mut self.writer, source_row, batch, &values, Some(line))?;
                }
            }
        }
        Ok(())
    }

    /// Takes a row of a table that comes from no batch of this source. `next_batch` is the first batch after it.
    pub fn take_given(
        &mut self,
        table: TableIndex,
        given: &TableRow,
        next_batch: BatchIndex,
    ) -> Result<()> {
        let Some(batch) = first_from(&self.collected.event_batches, next_batch) else {
            return Ok(());
        };
        let source = self.batches.source_at(batch);
        let element = self.batches.request.tables[table].element;
        let technical = &given.technical;

        let mut line = Line {
            row: source.columns.iter().map(|_| Some(UNCHANGED)).collect(),
            ..Line::default()
        };
        for (column, value) in source
            .columns_of(element)
            .into_iter()
            .zip(given.fields.iter())
        {
            if let Some(column) = column {
                line.row.set(column, value);
            }
        }

        let source_row = events::row_of(source, &mut self.hasher, &line);
        self.add_held_key(
            source_row,
            batch,
            table,
            technical.key,
            Fields::of(&given.fields),
        )?;
        if !self.has_placeholders || !has_row_values(source, element) {
            return Ok(());
        }

        // Given rows sort by load date and `seq`. The shift makes a negative date sort first as bytes.
        let order = [
            technical.ldts.0.wrapping_sub(i64::MIN),
            technical.seq.into(),
        ]
        .map(i64::to_be_bytes);
        let values = Fact::Values {
            seen_in: next_batch.saturating_sub(1),
            order: order.as_flattened(),
            is_live: match element.storage() {
                Storage::Counters => technical.counter > 0,
                _ => !technical.deleted,
            },
        };
        put(&mut self.writer, source_row, batch, &values, Some(&line))
    }

    pub fn take_given_position(&mut self, row: HashKey, position: PositionRow) -> Result<()> {
        if row == Truncation::KEY {
            let mut record = Vec::new();
            put_serialized(&position, &mut record);
            lock(&self.collected.given_truncates).push(record);
        } else if self.collected.rows.includes(&row) {
            put(&mut self.writer, row, 0, &Fact::Given(position), None)?;
        }
        Ok(())
    }

    pub fn finish(self) -> Result<()> {
        self.writer.finish()
    }

    fn add_event(&mut self, rules: &Rules, run: Run, line: &Line) -> Result<()> {
        let source = rules.source();
        let batch = run.first;
        let moved;
        let line = if line.origin == run.origin {
            line
        } else {
            moved = Line {
                origin: run.origin,
                ..line.clone()
            };
            &moved
        };

        if !line.was_quarantined {
            if cdc::kind_of_row(source, &line.row) == EventKind::Truncate {
                let truncate = Event::new(source, line.clone(), Filed::Loaded);
                lock(&self.collected.truncates)
                    .entry(batch)
                    .or_default()
                    .push(truncate);
                return Ok(());
            }
            if let Some(position) = placeholders::key_change(source, &mut self.hasher, line) {
                lock(&self.collected.key_changes).insert(position);
            }
        }

        events::file(
            source,
            &mut self.hasher,
            line,
            line.was_quarantined,
            |row, filed, line| {
                // An update may be of a followed row under only one of its two keys.
                if !self.collected.rows.includes(&row) {
                    return Ok(());
                }
                put(
                    &mut self.writer,
                    row,
                    batch,
                    &Fact::Event(filed),
                    Some(line),
                )
            },
        )
    }

    fn add_held_key(
        &mut self,
        row: HashKey,
        batch: BatchIndex,
        table: TableIndex,
        key: HashKey,
        fields: Fields,
    ) -> Result<()> {
        let wanted = &self.batches.request.tables[table];
        let group = self.grouper.group_of(wanted.element, key, fields);
        if !wanted.element.traits().notices_absence || !wanted.groups.includes(&group) {
            return Ok(());
        }

        let holds = Fact::Holds {
            table,
            group: group.0,
            key: key.0,
        };
        put(&mut self.writer, row, batch, &holds, None)
    }
}

fn put(
    writer: &mut Writer,
    row: HashKey,
    batch: BatchIndex,
    fact: &Fact,
    line: Option<&Line>,
) -> Result<()> {
    writer.push(&row, |out| {
        put_serialized(&(batch, fact), out);
        if let Some(line) = line {
            line.pack("", out);
        }
    })
}
