//! Step 3: the rows of one group, from all that the batches say of it.
//!
//! The rules are asked at the batches that add or remove one of the group's rows, and at the first later
//! one that covers a live key. Any other batch repeats the one before it, or has no word on the group.

use std::collections::BTreeMap;

use super::batches::first_from;
use super::findings::Findings;
use super::key_state::{Cover, KeyState, LeftPosition, digest_of, read_given};
use super::mention::{Mention, Run};
use super::timeline::{Coverers, Timeline};
use crate::engine::rows::{
    Made, PackedRow, RecordForm, RowMaker, TableRow, explain, set_end_dates,
};
use crate::error::{Refusal, Result};
use crate::hash::HashKey;
use crate::index::BatchIndex;
use crate::model::{Rsrc, Storage};
use crate::rules::decide::Decider;
use crate::rules::grouping::{self, Grouper};
use crate::rules::{BatchFacts, Change, Decision, StagedRow, StoredRow, positions};
use crate::spill::{Record, Writer};
use crate::store::positions::PositionRow;
use crate::value::packing::put_serialized;
use crate::value::{Fields, Ldts};

/// So many different lines of one date are candidates for a hub's or link's row.
const MOST_TIES: usize = 64;

/// Works out one group after the other, on one thread.
pub struct GroupHistory<'a> {
    timeline: &'a Timeline<'a>,
    maker: RowMaker<'a>,
    grouper: Grouper,
    coverers: Coverers,
    /// The rows of the group at hand, and where each of its keys stands.
    rows: Vec<TableRow>,
    keys: BTreeMap<HashKey, KeyState>,
    positions: Vec<LeftPosition>,
    pub row_writer: Writer<'a>,
    pub position_writer: Writer<'a>,
    pub findings: Findings<'a>,
}

impl<'a> GroupHistory<'a> {
    pub fn new(
        timeline: &'a Timeline<'a>,
        row_writer: Writer<'a>,
        position_writer: Writer<'a>,
        findings: Findings<'a>,
    ) -> Self {
        GroupHistory {
            timeline,
            maker: RowMaker::new(timeline.element),
            grouper: Grouper::default(),
            coverers: Coverers::default(),
            rows: Vec::new(),
            keys: BTreeMap::new(),
            positions: Vec::new(),
            row_writer,
            position_writer,
            findings,
        }
    }

    /// Files the rows and the positions of one group. Each of `given` is a [`GivenToGroup`](super::key_state::GivenToGroup).
    pub fn take(&mut self, mentions: &[Record], given: &[Record]) -> Result<()> {
        let element = self.timeline.element;
        let first_record = mentions.first().or(given.first());
        let group = first_record.map(Record::hash_key).unwrap_or_default();
        self.rows.clear();
        self.keys.clear();
        self.positions.clear();

        let mut runs = Vec::with_capacity(mentions.len());
        let mut covers = Vec::new();
        for record in mentions {
            match Mention::read(RecordForm::of(element), record) {
                Mention::Row(run, row) => runs.push((run, row)),
                Mention::Cover(batch, key) => covers.push(Cover { batch, key }),
            }
        }
        covers.sort_unstable();

        let (given_rows, given_positions) = read_given(element, given);
        for row in &given_positions {
            self.position_writer
                .push(&group, |out| put_serialized(row, out))?;
            self.positions.push(LeftPosition::of(row));
        }

        // A purge gives a group rows where its merged batch would get them wrong, and those rows
        // overrule the batch. A merged batch is the base of no other, so its runs can go whole.
        let batches = &self.timeline.batches.list;
        let is_overruled = |batch: BatchIndex| {
            given_rows
                .iter()
                .any(|row| row.technical.load_id == batches[batch].load.load_id)
        };
        runs.retain(|(run, _)| !is_overruled(run.first));
        covers.retain(|cover| !is_overruled(cover.batch));
        runs.sort_unstable_by_key(|(run, _)| run.first);

        self.walk(group, &runs, &covers, given_rows)?;
        if element.stores_only_keys() {
            self.add_ties(&runs);
        }
        if element.has_end_dates() {
            set_end_dates(&mut self.rows);
        } else {
            self.rows
                .iter_mut()
                .for_each(|row| row.technical.ledts = Ldts::OPEN);
        }

        for TableRow { technical, fields } in &self.rows {
            self.row_writer.push(&technical.key, |out| {
                PackedRow::put(element, technical, fields, out)
            })?;
        }
        Ok(())
    }

    /// Goes from each batch that can change the group to the next.
    fn walk(
        &mut self,
        group: HashKey,
        runs: &[(Run, StagedRow)],
        covers: &[Cover],
        given: Vec<TableRow>,
    ) -> Result<()> {
        let Timeline {
            batches, feeding, ..
        } = self.timeline;
        let mut given = given.into_iter().peekable();
        let mut upcoming = runs.iter().peekable();
        let mut present: Vec<&(Run, StagedRow)> = Vec::new();
        let mut from = 0;
        let mut repeat_changes_nothing = true;

        loop {
            let next_run = upcoming.peek().map(|(run, _)| run.first);
            let next_cover = covers
                .get(covers.partition_point(|cover| cover.batch < from))
                .map(|cover| cover.batch);
            let next_without_new_rows = match present.iter().map(|(run, _)| run.last).min() {
                // The same rows again would change nothing, so go on to where one of them is gone.
                Some(last) if repeat_changes_nothing => first_from(feeding, from.max(last + 1)),
                // The same rows may be decided differently at the very next batch.
                Some(_) => first_from(feeding, from),
                // With no rows, only a batch that covers a live key can change the group.
                None => self.next_covering_batch(from),
            };
            let next = [next_run, next_cover, next_without_new_rows]
                .into_iter()
                .flatten()
                .min();

            // A given row is taken as it is, unless a batch comes before it.
            let comes_first = |row: &TableRow| {
                next.is_none_or(|batch| {
                    row.place_in_history() <= batches.list[batch].load.place_in_history()
                })
            };
            if let Some(row) = given.next_if(comes_first) {
                from = from.max(batches.first_after(row.place_in_history()));
                repeat_changes_nothing = false;
                self.add_given(row);
                continue;
            }
            let Some(batch) = next else {
                return Ok(());
            };

            present.retain(|(run, _)| run.last >= batch);
            while let Some(starting) = upcoming.next_if(|(run, _)| run.first == batch) {
                present.push(starting);
            }
            repeat_changes_nothing = self.ask_rules(group, batch, &present, covers)?;
            from = batch + 1;
        }
    }

    fn next_covering_batch(&self, from: BatchIndex) -> Option<BatchIndex> {
        let live = self.keys.values().filter(|key| key.is_live);
        live.filter_map(|key| first_from(&key.covered_by, from))
            .min()
    }

    /// Does for the group what a load of the batch does. Returns whether the same rows would change
    /// nothing in the next batch.
    fn ask_rules(
        &mut self,
        group: HashKey,
        batch: BatchIndex,
        present: &[&(Run, StagedRow)],
        covers: &[Cover],
    ) -> Result<bool> {
        let Timeline {
            batches, element, ..
        } = *self.timeline;
        let stamp = batches.stamp(batch);
        let mut staged = self.staged_rows(batch, present)?;

        // The decision borrows the keys and positions while rows are added to `self`. So they are
        // taken out here, and put back below.
        let keys = std::mem::take(&mut self.keys);
        let positions = std::mem::take(&mut self.positions);
        let keeps_positions = self.timeline.rules(batch).keeps_positions;
        let is_visible = |left: &&LeftPosition| {
            keeps_positions && batches.sees_position(batch, left.ldts, &left.ordered_by)
        };
        let position = positions
            .iter()
            .rfind(is_visible)
            .map(|left| &left.position[..]);

        // A truncate ends every key, unless the group has had a later event.
        let truncation = if stamp.source.is_snapshot() {
            None
        } else {
            self.timeline.truncations.get(&batch)
        };
        let is_spared = truncation
            .zip(position)
            .is_some_and(|(truncation, position)| truncation.spares(position));
        let stored_row = |(&key, state)| {
            let is_covered =
                staged.is_empty() && !is_spared && KeyState::is_covered(state, batch, key, covers);
            KeyState::stored_row(state, &self.rows, is_covered)
        };
        let mut stored = Vec::from_iter(keys.iter().map(stored_row));
        stored.extend(position.map(|position| StoredRow::position(group, position)));

        let facts = BatchFacts::new(
            stamp.source,
            element,
            stamp.ldts,
            batches.list[batch].positions_since,
        );
        let mut decider = Decider::new(element, facts);
        let decision = decider.decide(&mut stored, &mut staged);
        self.note_conflicts(batch, decision, &keys)?;

        // A position that a purge has given for this batch stays.
        let has_given_position = positions.iter().any(|left| left.ldts == stamp.ldts);
        let new_position = if has_given_position {
            None
        } else {
            self.file_position(group, batch, decision)?
        };

        let first_new = self.rows.len();
        for change in &decision.changes {
            self.make_row(batch, change, &keys);
        }
        let has_nothing_left = decision.changes.is_empty()
            || (present.len() == 1 && !element.traits().records_sightings);
        let repeat_changes_nothing = has_nothing_left && decision.conflicts.is_empty();

        self.keys = keys;
        self.positions = positions;
        self.positions.extend(new_position);
        for newest in first_new..self.rows.len() {
            self.note_newest(newest);
        }
        Ok(repeat_changes_nothing)
    }

    /// The group's rows in a batch. A run knows a row's line only in its first batch, so the line
    /// is looked up if it matters: for the order of several rows, or for `rsrc` by file.
    fn staged_rows<'r>(
        &self,
        batch: BatchIndex,
        present: &[&(Run, StagedRow<'r>)],
    ) -> Result<Vec<StagedRow<'r>>> {
        let batches = self.timeline.batches;
        let needs_origins =
            present.len() > 1 || matches!(batches.source_at(batch).rules.rsrc, Rsrc::File);

        let mut staged = Vec::with_capacity(present.len());
        for &&(run, mut row) in present {
            if needs_origins && run.first != batch {
                row.origin = batches
                    .lineage
                    .origin_in(batch, run.part, run.origin_in_part)?;
            }
            staged.push(row);
        }
        Ok(staged)
    }

    fn note_conflicts(
        &mut self,
        batch: BatchIndex,
        decision: &Decision,
        keys: &BTreeMap<HashKey, KeyState>,
    ) -> Result<()> {
        let Timeline {
            batches, element, ..
        } = *self.timeline;
        let stamp = batches.stamp(batch);

        for conflict in &decision.conflicts {
            let origin = conflict.row.origin;
            let reason = explain(stamp, element, conflict);

            // A batch that was accepted never loses a row because another batch has changed.
            let contradicts_the_vault = conflict.other.is_none();
            if stamp.source.rules.quarantine && !contradicts_the_vault {
                self.findings.set_aside(batch, origin, &reason, "")?;
            } else {
                self.findings.add_fault(batch, origin, &reason);
            }
        }

        match decision.behind.zip(keys.values().next()) {
            None => Ok(()),
            Some((stored_ldts, key)) => Err(Refusal::BehindKey {
                table: element.table.to_string(),
                key: element
                    .hash_owner()
                    .describe_key(&self.rows[key.newest].fields),
                stored_ldts: stored_ldts.to_string(),
                ldts: stamp.ldts.to_string(),
            }
            .into()),
        }
    }

    /// Returns the group's new position, if the table `positions` must have one.
    fn file_position(
        &mut self,
        group: HashKey,
        batch: BatchIndex,
        decision: &Decision,
    ) -> Result<Option<LeftPosition>> {
        let Timeline {
            batches, element, ..
        } = *self.timeline;
        if !self.timeline.rules(batch).keeps_positions {
            return Ok(None);
        }
        let rules = batches.rules_at(batch);
        let Some(position) = positions::position_to_store(rules.source(), element, decision) else {
            return Ok(None);
        };

        let row = PositionRow {
            source: rules.source().first_name(),
            table: &element.table,
            ordered_by: &rules.ordered_by,
            ldts: batches.list[batch].load.ldts.0,
            position,
            carried: "",
        };
        self.position_writer
            .push(&group, |out| put_serialized(&row, out))?;
        Ok(Some(LeftPosition {
            ldts: Ldts(row.ldts),
            ordered_by: rules.ordered_by.clone(),
            position: position.into(),
        }))
    }

    fn make_row(&mut self, batch: BatchIndex, change: &Change, keys: &BTreeMap<HashKey, KeyState>) {
        let stamp = self.timeline.batches.stamp(batch);
        match self.maker.make(stamp, change) {
            Made::Row { .. } => self.rows.push(self.maker.table_row()),
            Made::Repeat(repeat) => {
                let mut row = self.rows[keys[&repeat.key].newest].clone();
                repeat.apply(
                    self.timeline.element,
                    stamp,
                    &mut row.technical,
                    &mut row.fields,
                );
                self.rows.push(row);
            }
            // End dates are set once all of the group's rows are known.
            Made::End(_) => {}
        }
    }

    fn add_given(&mut self, row: TableRow) {
        let has_its_only_row = self.timeline.element.stores_only_keys() && !self.rows.is_empty();
        if !has_its_only_row && !row.is_placeholder() && !self.is_imported_repeat(&row) {
            self.rows.push(row);
            self.note_newest(self.rows.len() - 1);
        }
    }

    /// Whether an imported version has come to equal the one before it, as when a column has become untracked.
    /// An import of the same rows would leave it out today.
    fn is_imported_repeat(&self, row: &TableRow) -> bool {
        let Timeline {
            batches,
            element,
            table,
            ..
        } = *self.timeline;
        let is_imported = batches.request.tables[table].import == Some(row.technical.load_id);
        let newest = self.keys.get(&row.technical.key);

        is_imported && newest.is_some_and(|state| row.repeats(element, &self.rows[state.newest]))
    }

    /// Makes one of the group's rows the newest of its key. Of a set, that is the first member.
    fn note_newest(&mut self, newest: usize) {
        let element = self.timeline.element;
        let row = &self.rows[newest];
        if row.technical.member != 1 {
            return;
        }

        let key = row.technical.key;
        let balance_before = self.keys.get(&key).map_or(0, |state| state.balance);
        let balance = balance_before + i64::from(row.technical.counter);
        let mut order = Vec::new();
        grouping::put_order(element, Fields::of(&row.fields), &mut order);

        let state = KeyState {
            newest,
            digest: digest_of(element, row, &mut self.grouper),
            order,
            balance,
            is_live: match element.storage() {
                Storage::Counters => balance != 0,
                _ => !row.technical.deleted,
            },
            covered_by: self.coverers.of_row(self.timeline, &row.fields),
        };
        self.keys.insert(key, state);
    }

    /// A hub's or link's row may come from any line that names its key at the earliest date. The other
    /// candidates stand after the first.
    fn add_ties(&mut self, runs: &[(Run, StagedRow)]) {
        let batches = self.timeline.batches;
        if runs.len() < 2 {
            return;
        }
        let Some(first_row) = self.rows.first() else {
            return;
        };
        let earliest = first_row.technical.ldts;

        let mut known = Vec::new();
        for (run, row) in runs
            .iter()
            .filter(|(run, _)| batches.list[run.first].load.ldts == earliest)
        {
            let candidate = (run.first, run.origin.file(), row.values);
            if known.len() < MOST_TIES && !known.contains(&candidate) {
                known.push(candidate);
                self.make_row(run.first, &Change::Insert(*row), &BTreeMap::new());
            }
        }
    }
}
