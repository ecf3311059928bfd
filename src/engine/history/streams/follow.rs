//! Taking some rows of a source through all batches of events, and filing what they give to the tables.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ops::Range;

use super::collect::{CollectedRows, Fact};
use super::row_state::{FiledFact, RowState};
use crate::engine::history::batches::{Batches, Rules};
use crate::engine::history::findings::Findings;
use crate::engine::history::mention::{MentionWriter, Run};
use crate::error::Result;
use crate::hash::HashKey;
use crate::index::{BatchIndex, ColumnIndex, Origin};
use crate::model::{Source, Tie};
use crate::rules::carried::{self, Carried, always_carried};
use crate::rules::cdc::EventKind;
use crate::rules::events::{Known, Sequence, Truncates, Truncation};
use crate::rules::placeholders::{LastValues, OldKeys};
use crate::rules::positions::position;
use crate::rules::steps::{StepSink, Steps};
use crate::rules::{KeyedRow, Operation};
use crate::spill::{Record, Writer, lock};
use crate::value::Line;
use crate::value::packing::Unpacker;

/// A source's truncates, which are the same for all of its rows.
pub struct StreamTruncates {
    by_batch: HashMap<BatchIndex, Truncates>,
    /// The last truncate of each batch that has one.
    pub last: BTreeMap<BatchIndex, Truncation>,
    /// The batches after which no row is live but those that they name: full snapshots and truncates.
    clearing_batches: Vec<BatchIndex>,
}

/// One thread's share of following a source's rows.
pub struct Follower<'a> {
    batches: &'a Batches<'a>,
    source: &'a Source,
    truncates: &'a StreamTruncates,
    key_changes: HashSet<Vec<u8>>,
    /// This and `carried_columns` have an item for each of [`Batches::rules`].
    steps: Vec<Steps<'a>>,
    carried_columns: Vec<Vec<ColumnIndex>>,
    /// The rows that a key change ties to others. They must be followed together, after all the rest.
    pub tied_rows: Vec<TiedRow>,
    pub mentions: Vec<MentionWriter<'a>>,
    pub positions: Writer<'a>,
    pub findings: Findings<'a>,
}

/// A row that has an event at the position of a key change, with its packed facts.
pub struct TiedRow {
    row: HashKey,
    facts: Vec<Vec<u8>>,
}

/// Why a batch speaks for a row.
#[derive(Clone, Copy, PartialEq)]
enum Cause {
    Event,
    Truncate,
}

/// Takes what one row's events in one batch come to.
struct Sink<'s, 'a> {
    batches: &'a Batches<'a>,
    batch: BatchIndex,
    state: &'s mut RowState,
    mentions: &'s mut [MentionWriter<'a>],
    findings: &'s mut Findings<'a>,
}

/// Puts a source's truncates into order, and files the position of each batch's last.
pub fn truncates_by_batch(
    batches: &Batches,
    collected: &CollectedRows,
    positions: &mut Writer,
) -> Result<StreamTruncates> {
    let mut events = std::mem::take(&mut *lock(&collected.truncates));
    let mut truncates = StreamTruncates {
        by_batch: HashMap::new(),
        last: BTreeMap::new(),
        clearing_batches: Vec::new(),
    };
    let mut state = RowState {
        row: Truncation::KEY,
        ..RowState::default()
    };

    for record in lock(&collected.given_truncates).iter() {
        state.add_given(&Unpacker::new(record).deserialized());
    }

    for &batch in &collected.event_batches {
        let order_by = &batches.source_at(batch).rules.order;
        let earlier = state.known_in(batches, batch).position;
        let of_batch = Truncates::new(order_by, events.remove(&batch).unwrap_or_default(), earlier);

        if let Some(last) = of_batch.last(order_by) {
            state.add_known(batches, batch, &last.position, "");
            truncates.last.insert(batch, last);
        }
        truncates.by_batch.insert(batch, of_batch);
    }

    state.file_positions(
        batches,
        batches.source_at(collected.event_batches[0]),
        positions,
    )?;

    let to_previous = |&batch: &BatchIndex| batches.list[batch].previous;
    let of_source = std::iter::successors(collected.event_batches.last().copied(), to_previous);
    let clears = |batch: &BatchIndex| {
        batches.source_at(*batch).is_full_snapshot() || truncates.last.contains_key(batch)
    };
    truncates.clearing_batches = of_source.filter(clears).collect();
    truncates.clearing_batches.reverse();
    Ok(truncates)
}

impl<'a> Follower<'a> {
    pub fn new(
        batches: &'a Batches<'a>,
        collected: &CollectedRows,
        truncates: &'a StreamTruncates,
        mentions: Vec<MentionWriter<'a>>,
        positions: Writer<'a>,
        findings: Findings<'a>,
    ) -> Self {
        let model = batches.request.model;
        let new_steps =
            |rules: &'a Rules| Steps::new(model, rules.source(), &rules.route, &batches.no_window);
        Follower {
            batches,
            source: batches.source_at(collected.event_batches[0]),
            truncates,
            key_changes: lock(&collected.key_changes).clone(),
            steps: batches.rules.iter().map(new_steps).collect(),
            carried_columns: batches
                .rules
                .iter()
                .map(|rules| always_carried(model, rules.source()))
                .collect(),
            tied_rows: Vec::new(),
            mentions,
            positions,
            findings,
        }
    }

    /// Takes the facts of one row.
    pub fn take(&mut self, records: &[Record]) -> Result<()> {
        let row = records[0].hash_key();
        let facts = Vec::from_iter(records.iter().map(|record| FiledFact::read(0, record.body)));

        if !self.key_changes.is_empty() && facts.iter().any(|filed| self.is_at_key_change(filed)) {
            let bodies = records.iter().map(|record| record.body.to_vec());
            self.tied_rows.push(TiedRow {
                row,
                facts: bodies.collect(),
            });
            return Ok(());
        }
        self.follow(&[row], facts)
    }

    pub fn follow_together(&mut self, tied_rows: &[TiedRow]) -> Result<()> {
        let mut facts = Vec::new();
        for (place, tied) in tied_rows.iter().enumerate() {
            facts.extend(tied.facts.iter().map(|body| FiledFact::read(place, body)));
        }
        let rows = Vec::from_iter(tied_rows.iter().map(|tied| tied.row));
        self.follow(&rows, facts)
    }

    fn is_at_key_change(&self, filed: &FiledFact) -> bool {
        let order_by = &self.batches.source_at(filed.batch).rules.order;
        let event = filed.event(self.batches);
        event.is_some_and(|event| self.key_changes.contains(position(order_by, &event.order)))
    }

    fn follow(&mut self, rows: &[HashKey], mut facts: Vec<FiledFact>) -> Result<()> {
        facts.sort_by(|a, b| (a.batch, a.row, &a.fact).cmp(&(b.batch, b.row, &b.fact)));
        let new_state = |&row: &HashKey| RowState {
            row,
            ..RowState::default()
        };
        let mut states = Vec::from_iter(rows.iter().map(new_state));

        // Given positions belong to no batch, so the rows start with them.
        facts.retain(|filed| {
            let Fact::Given(given) = &filed.fact else {
                return true;
            };
            states[filed.row].add_given(given);
            false
        });

        let mut last_values = HashMap::new();
        let mut passed = 0;
        for of_batch in facts.chunk_by(|a, b| a.batch == b.batch) {
            let batch = of_batch[0].batch;
            self.pass_truncates(passed..batch, &mut states)?;
            self.take_batch(batch, of_batch, &mut states, &mut last_values)?;
            passed = batch;
        }
        self.pass_truncates(passed..BatchIndex::MAX, &mut states)?;

        for state in &states {
            state.file_positions(self.batches, self.source, &mut self.positions)?;
        }
        Ok(())
    }

    fn take_batch(
        &mut self,
        batch: BatchIndex,
        facts: &[FiledFact],
        states: &mut [RowState],
        last_values: &mut HashMap<HashKey, LastValues>,
    ) -> Result<()> {
        let batches = self.batches;
        let rules_index = batches.list[batch].rules;
        let source = batches.source_at(batch);
        let truncates = &self.truncates.by_batch[&batch];

        let mut sequences = Vec::new();
        let mut sequence_rows = Vec::new();
        for of_row in facts.chunk_by(|a, b| a.row == b.row) {
            let state = &mut states[of_row[0].row];
            state.take_earlier_facts(batches, of_row, last_values);

            let events = Vec::from_iter(of_row.iter().filter_map(|filed| filed.event(batches)));
            if events.is_empty() {
                continue;
            }
            let known = state.known_in(batches, batch);
            if let Some(last) = last_values.get_mut(&state.row) {
                last.is_live &= !self.was_cleared(state, batch, &known);
            }
            sequences.push(Sequence::new(
                &source.rules.order,
                state.row,
                events,
                truncates,
                known,
            ));
            sequence_rows.push(of_row[0].row);
        }

        if source.has_placeholders() {
            let old_keys = self.old_keys(batch, &sequences, states);
            carried::fill(
                source,
                &self.carried_columns[rules_index],
                &mut sequences,
                &old_keys,
                last_values,
            );
        }

        for (sequence, row) in sequences.iter().zip(sequence_rows) {
            let mut sink = Sink {
                batches,
                batch,
                state: &mut states[row],
                mentions: &mut self.mentions,
                findings: &mut self.findings,
            };
            self.steps[rules_index].stage(sequence, truncates, &mut sink)?;
            self.note_touched(batch, sequence, &mut states[row])?;
        }
        Ok(())
    }

    /// Whether a full snapshot or a truncate has ended a row since it was last seen.
    fn was_cleared(&self, state: &RowState, batch: BatchIndex, known: &Known) -> bool {
        let clearing = &self.truncates.clearing_batches;
        let since = &clearing[clearing.partition_point(|&other| other <= state.seen_in)..];
        let mut between = since.iter().take_while(|&&other| other < batch);
        let is_spared = |other| {
            self.truncates
                .last
                .get(other)
                .is_some_and(|truncation| truncation.spares(&known.position))
        };

        // A load does not look at the tables for a row that carries its own values.
        let carries_values =
            Carried::read(&known.carried).is_some_and(|carried| carried.has_values());
        !carries_values && between.any(|other| !is_spared(other))
    }

    /// The rows that were deleted where a key has changed. The batch's own deletions come first.
    fn old_keys(&self, batch: BatchIndex, sequences: &[Sequence], states: &[RowState]) -> OldKeys {
        let source = self.batches.source_at(batch);
        let mut old_keys = OldKeys::default();
        if states.len() == 1
            || !source
                .stream()
                .is_some_and(|stream| stream.pairs_key_changes)
        {
            return old_keys;
        }

        for sequence in sequences {
            let events = sequence.events.iter().chain(&sequence.quarantined);
            for deletion in events.filter(|event| event.kind == EventKind::Delete) {
                old_keys.add(position(&source.rules.order, &deletion.order), sequence.row);
            }
        }

        let earlier = states.iter().flat_map(|state| {
            state
                .deleted_at
                .iter()
                .map(|position| (position, state.row))
        });
        let unpaired = Vec::from_iter(earlier.filter(|(position, _)| !old_keys.has(position)));
        for (position, row) in unpaired {
            old_keys.add(position, row);
        }
        old_keys
    }

    fn note_touched(
        &mut self,
        batch: BatchIndex,
        sequence: &Sequence,
        state: &mut RowState,
    ) -> Result<()> {
        let order_by = &self.batches.source_at(batch).rules.order;
        state.seen_in = batch;
        if let Some(position) = sequence.new_position(order_by) {
            state.add_known(self.batches, batch, position, &sequence.known.carried);
        }

        let Some(last) = sequence.last_event() else {
            return Ok(());
        };
        state.touched_in = Some(batch);
        let position = position(order_by, &last.order);
        if last.kind == EventKind::Delete && self.key_changes.contains(position) {
            state.deleted_at.push(position.into());
        }
        self.cover(batch, state, Cause::Event)
    }

    /// Lets each truncate in these batches speak for the rows that have had no later event.
    fn pass_truncates(
        &mut self,
        batches: Range<BatchIndex>,
        states: &mut [RowState],
    ) -> Result<()> {
        for (&batch, truncation) in self.truncates.last.range(batches) {
            for state in states.iter_mut().filter(|state| !state.held.is_empty()) {
                let has_later_event =
                    truncation.spares(&state.known_in(self.batches, batch).position);
                if state.touched_in == Some(batch) || !has_later_event {
                    self.cover(batch, state, Cause::Truncate)?;
                }
            }
        }
        Ok(())
    }

    /// Tells the tables that a batch speaks for the keys which a row has given them. Each that the
    /// batch has not given again is gone.
    fn cover(&mut self, batch: BatchIndex, state: &mut RowState, cause: Cause) -> Result<()> {
        let rules = self.batches.rules_at(batch);
        if rules.source().is_snapshot() {
            return Ok(());
        }

        let mut still_held = Vec::new();
        for held in std::mem::take(&mut state.held) {
            let is_covered = rules.of_table(held.table).is_some_and(|table| {
                table.tie != Tie::Shared && (cause == Cause::Truncate || table.is_covered_by_events)
            });
            if !is_covered || held.staged_in == Some(batch) {
                still_held.push(held);
                continue;
            }

            self.mentions[held.table].put_cover(batch, held.group, held.key)?;
            // Another row's event may keep a driving key's partner from being ended.
            if held.group != held.key {
                still_held.push(held);
            }
        }
        state.held = still_held;
        Ok(())
    }
}

impl StepSink for Sink<'_, '_> {
    fn stage(&mut self, keyed: &KeyedRow, operation: Operation, line: &Line) -> Result<()> {
        let rules = self.batches.rules_at(self.batch);
        let target = &rules.targets[keyed.target];
        let mentions = &mut self.mentions[target.table];
        let Some(group) = mentions.wanted_group(keyed) else {
            return Ok(());
        };

        let notices_absence = rules.route.targets[keyed.target].traits().notices_absence;
        if notices_absence && target.tie != Tie::Shared {
            self.state
                .hold(target.table, group, keyed.key, Some(self.batch));
        }
        let run = Run::of_one_batch(self.batch, line.origin);
        mentions.put(rules.source(), keyed, line, operation, run)
    }

    fn note_stale(&mut self, _: Origin) -> Result<()> {
        Ok(())
    }

    /// A batch that was accepted never loses a row because another batch has changed.
    fn note_bad(&mut self, origin: Origin, reason: &str) -> Result<()> {
        self.findings.add_fault(self.batch, origin, reason);
        Ok(())
    }

    fn place(&self, origin: Origin) -> String {
        self.batches.stamp(self.batch).place(origin)
    }
}
