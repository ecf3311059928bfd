//! Leading through the steps of history, each on all threads.

use std::collections::{BTreeMap, BTreeSet};

use super::batches::{Batch, Batches, Rules};
use super::findings::{BatchFaults, Findings, SetAside};
use super::found_events::FoundEvents;
use super::group::GroupHistory;
use super::key_state::GivenToGroup;
use super::mention::MentionWriter;
use super::naming::{self, Lines};
use super::request::{Request, TableIndex};
use super::stage::Stager;
use super::streams::{CollectedRows, Follower, collect_rows_from_elsewhere, truncates_by_batch};
use super::timeline::Timeline;
use crate::error::{Error, Result};
use crate::index::{BatchIndex, Origin};
use crate::ledger::Entry;
use crate::model::Tie;
use crate::rules::events::Truncation;
use crate::rules::grouping::Grouper;
use crate::rules::restatement::Affected;
use crate::rules::scopes::Scopes;
use crate::spill::{Partitions, each_key};
use crate::store::quarantine::QuarantinedRow;
use crate::value::Fields;
use crate::value::packing::{Unpacker, put_serialized};

pub struct History<'a> {
    batches: Batches<'a>,
    /// For each table of the request, the packed rows of the wanted groups, by their hash keys. A hub or
    /// link may have several for a key, which are equally right. The first is that of a new vault.
    pub rows: Vec<Partitions<'a>>,
    /// What the table `positions` should have for the wanted groups and rows of streams.
    pub positions: Partitions<'a>,
    set_aside: Partitions<'a>,
    faults: BatchFaults,
}

/// What the steps hand on to one another.
struct Work<'w, 'a> {
    batches: &'w Batches<'a>,
    /// The mentions for each table of the request.
    mentions: Vec<Partitions<'a>>,
    /// A complete copy of the mentions, if a change stream must know what another source has given its tables.
    mentions_of_first_pass: Vec<Partitions<'a>>,
    scopes: BTreeMap<BatchIndex, Scopes>,
    truncations: BTreeMap<BatchIndex, Truncation>,
    positions: &'w Partitions<'a>,
    set_aside: &'w Partitions<'a>,
    faults: BatchFaults,
}

/// Every row that the wanted groups should have.
pub fn history(request: Request) -> Result<History> {
    let _span = tracing::info_span!("history").entered();
    let Request {
        workspace, tables, ..
    } = request;

    let batches = Batches::new(request)?;
    let positions = Partitions::for_few_records(workspace);
    let set_aside = Partitions::for_few_records(workspace);
    let mut work = Work::new(&batches, &positions, &set_aside);

    // Two sources may each have to end the other's rows, so all rows are found first. They do not depend on what is ended.
    if batches.has_stream_after_other_source() {
        let unused = Partitions::for_few_records(workspace);
        let mut first_pass = Work::new(&batches, &unused, &unused);
        first_pass.stage_sources()?;
        work.mentions_of_first_pass = first_pass.mentions;
    }
    work.stage_sources()?;
    work.pass_on_idle_positions()?;
    work.complete_scopes();
    let rows = (0..tables.len())
        .map(|table| work.rows_of(table))
        .collect::<Result<_>>()?;

    let faults = work.faults;
    Ok(History {
        batches,
        rows,
        positions,
        set_aside,
        faults,
    })
}

impl<'a> History<'a> {
    /// The earliest batch that a table cannot take, and the error that lists its bad rows. If there
    /// is one, `rows` must not be used.
    pub fn contradiction(&self) -> Option<(&'a Entry, Error)> {
        let (batch, error) = self.faults.first(&self.batches)?;
        Some((self.batches.list[batch].load, error))
    }

    /// Shows the rows that a table has left out when it first had their batch.
    pub fn set_aside_rows(
        &self,
        each: &mut dyn FnMut(QuarantinedRow) -> Result<()>,
    ) -> Result<u64> {
        self.set_aside.peek_all(|record| {
            let (batch, origin, reason, raw): SetAside = Unpacker::new(record.body).deserialized();
            each(
                self.batches
                    .stamp(batch)
                    .quarantined(Origin(origin), reason, raw),
            )
        })?;
        Ok(self.set_aside.len())
    }
}

impl<'w, 'a> Work<'w, 'a> {
    fn new(
        batches: &'w Batches<'a>,
        positions: &'w Partitions<'a>,
        set_aside: &'w Partitions<'a>,
    ) -> Self {
        let Request {
            workspace, tables, ..
        } = batches.request;
        let new_mentions = |_| Partitions::new(workspace, tables.len() + 1);

        Work {
            batches,
            mentions: tables.iter().map(new_mentions).collect(),
            mentions_of_first_pass: Vec::new(),
            scopes: BTreeMap::new(),
            truncations: BTreeMap::new(),
            positions,
            set_aside,
            faults: BatchFaults::default(),
        }
    }

    fn stage_sources(&mut self) -> Result<()> {
        let batches = self.batches.request.batches.iter();
        let sources = BTreeSet::from_iter(batches.map(|batch| &batch.load.source));

        sources
            .into_iter()
            .try_for_each(|source| self.stage_source(source))
    }

    fn stage_source(&mut self, source: &str) -> Result<()> {
        let batches = self.batches;
        let is_of_events = |&batch: &BatchIndex| {
            batches.list[batch].load.source == source && batches.source_at(batch).stream().is_some()
        };
        let event_batches = Vec::from_iter((0..batches.list.len()).filter(is_of_events));
        let collected = if event_batches.is_empty() {
            None
        } else {
            Some(CollectedRows::new(
                batches,
                event_batches.clone(),
                rows_to_follow(batches, source)?,
            ))
        };

        let new_stager = |_| {
            let collector = collected
                .as_ref()
                .map(|collected| collected.collector(batches));
            let findings = Findings::new(batches, self.set_aside);
            Stager::new(
                batches,
                mention_writers(batches, &self.mentions),
                collector,
                findings,
            )
        };
        let mut stagers = Vec::from_iter((0..batches.request.workspace.threads).map(new_stager));

        // If a search has kept the events of the followed rows, their batches are not read again.
        let mut searches = batches.request.found_events.iter();
        let found = searches.find(|found| {
            collected
                .as_ref()
                .is_some_and(|collected| found.covers(source, &collected.rows))
        });
        if let Some(found) = found {
            stage_found_events(batches, found, &event_batches, &mut stagers[0])?;
        }

        let is_unread = |batch: &Batch| {
            let is_of_events = batches.rules[batch.rules].source().stream().is_some();
            batch.load.source == source && !(is_of_events && found.is_some())
        };
        batches.read(is_unread, &mut stagers, Stager::may_matter, Stager::take)?;

        for stager in stagers {
            stager
                .mentions
                .into_iter()
                .try_for_each(MentionWriter::finish)?;
            stager.findings.finish(&mut self.faults)?;
            if let Some(collector) = stager.collector {
                collector.finish()?;
            }
            for (batch, scopes) in stager.scopes.by_batch {
                self.scopes.entry(batch).or_default().merge(scopes);
            }
        }

        match &collected {
            Some(collected) => self.follow_rows(source, collected),
            None => Ok(()),
        }
    }

    fn follow_rows(&mut self, source: &str, collected: &CollectedRows) -> Result<()> {
        let _span = tracing::info_span!("order the events").entered();
        let batches = self.batches;
        collect_rows_from_elsewhere(batches, source, collected, &self.mentions_of_first_pass)?;

        let mut positions = self.positions.writer();
        let truncates = truncates_by_batch(batches, collected, &mut positions)?;
        positions.finish()?;

        let new_follower = |_| {
            let mentions = mention_writers(batches, &self.mentions);
            let findings = Findings::new(batches, self.set_aside);
            Follower::new(
                batches,
                collected,
                &truncates,
                mentions,
                self.positions.writer(),
                findings,
            )
        };
        let mut followers =
            Vec::from_iter((0..batches.request.workspace.threads).map(new_follower));
        each_key(
            &collected.by_row,
            None,
            &mut followers,
            |follower, facts, _| follower.take(facts),
        )?;

        // The rows that key changes tie together may lie with any thread, so one follows them all.
        let tied_rows = followers
            .iter_mut()
            .flat_map(|follower| std::mem::take(&mut follower.tied_rows));
        let tied_rows = Vec::from_iter(tied_rows);
        followers[0].follow_together(&tied_rows)?;

        for follower in followers {
            follower
                .mentions
                .into_iter()
                .try_for_each(MentionWriter::finish)?;
            follower.positions.finish()?;
            follower.findings.finish(&mut self.faults)?;
        }
        self.truncations.extend(truncates.last);
        Ok(())
    }

    /// A stream that has no batch of events keeps the positions that it is given.
    fn pass_on_idle_positions(&self) -> Result<()> {
        let batches = self.batches;
        let mut writer = self.positions.writer();

        for (name, rows) in batches.request.stream_rows {
            let source = batches.request.model.source_of_load(name);
            let mut streams = batches
                .rules
                .iter()
                .map(Rules::source)
                .filter(|batch| batch.stream().is_some());
            if streams.any(|stream| stream.name == source.name) {
                continue;
            }

            batches.each_given_position_of_stream(&source, |row, position| {
                if !rows.includes(&row) {
                    return Ok(());
                }
                writer.push(&row, |out| put_serialized(&position, out))
            })?;
        }
        writer.finish()
    }

    /// Adds the scopes that each snapshot covers without having rows of them.
    fn complete_scopes(&mut self) {
        for batch in 0..self.batches.list.len() {
            let source = self.batches.source_at(batch);
            if source.has_scopes() {
                let scopes = self.scopes.entry(batch).or_default();
                scopes.add_given(source, self.batches.coverage(batch));
            }
        }
    }

    fn rows_of(&mut self, table: TableIndex) -> Result<Partitions<'a>> {
        let Request {
            workspace, tables, ..
        } = self.batches.request;
        let element = tables[table].element;
        let _span = tracing::info_span!("work out", table = %element.table).entered();

        let given = given_by_group(self.batches, table)?;
        let rows = Partitions::new(workspace, 2);
        let timeline = Timeline::new(self.batches, table, &self.scopes, &self.truncations);
        let new_worker = |_| {
            let findings = Findings::new(self.batches, self.set_aside);
            GroupHistory::new(&timeline, rows.writer(), self.positions.writer(), findings)
        };
        let mut workers = Vec::from_iter((0..workspace.threads).map(new_worker));
        each_key(
            &self.mentions[table],
            Some(&given),
            &mut workers,
            GroupHistory::take,
        )?;

        for worker in workers {
            worker.row_writer.finish()?;
            worker.position_writer.finish()?;
            worker.findings.finish(&mut self.faults)?;
        }
        Ok(rows)
    }
}

/// Files a table's given rows and positions under their groups, each as a [`GivenToGroup`].
fn given_by_group<'a>(batches: &Batches<'a>, table: TableIndex) -> Result<Partitions<'a>> {
    let wanted = &batches.request.tables[table];
    let element = wanted.element;
    let given = Partitions::new(batches.request.workspace, 1);
    let mut writer = given.writer();

    let mut grouper = Grouper::default();
    batches.each_given_row(table, |record, row| {
        let group = grouper.group_of(element, row.technical.key, Fields::of(&row.fields));
        writer.push(&group, |out| {
            put_serialized(&GivenToGroup::Row { key: *record.key }, out);
            out.extend(record.body);
        })
    })?;
    batches.each_given_position(&element.table, |group, row| {
        if !wanted.groups.includes(&group) {
            return Ok(());
        }
        writer.push(&group, |out| {
            put_serialized(&GivenToGroup::Position(row), out)
        })
    })?;
    writer.finish()?;
    Ok(given)
}

fn stage_found_events(
    batches: &Batches,
    found: &FoundEvents,
    event_batches: &[BatchIndex],
    stager: &mut Stager,
) -> Result<()> {
    for &index in event_batches {
        let batch = &batches.list[index];

        for (origin, bytes) in found.of_load(batch.load.load_id) {
            let place = (index, *origin);
            let row = batches.lineage.unshared_row(batch.rules, &place, bytes);
            stager.take(&row)?;
        }
    }
    Ok(())
}

fn mention_writers<'w>(batches: &'w Batches, mentions: &'w [Partitions]) -> Vec<MentionWriter<'w>> {
    let tables = batches.request.tables.iter().zip(mentions);
    tables
        .map(|(table, mentions)| MentionWriter::new(table.element, &table.groups, mentions))
        .collect()
}

/// The rows of a stream whose positions are wanted, and those that may name a wanted group.
fn rows_to_follow(batches: &Batches, source: &str) -> Result<Affected> {
    let Request {
        tables,
        stream_rows,
        workspace,
        ..
    } = batches.request;
    let wanted_rows = stream_rows.get(source);

    // The stream's own lines do not show which groups another source has given its rows.
    if batches.has_stream_after_other_source() {
        return Ok(Affected::All);
    }

    // If each group comes from one row of the source, the wanted rows include every row that names it.
    let mut has_shared_groups = wanted_rows.is_none();
    for rules in batches
        .rules
        .iter()
        .filter(|rules| *rules.source().name == *source)
    {
        for feed in &rules.route.feeds {
            let element = rules.route.targets[feed.target];
            let target = &rules.targets[feed.target];
            let groups = &tables[target.table].groups;
            if matches!(groups, Affected::All) {
                return Ok(Affected::All);
            }

            let is_of_one_row = target.tie != Tie::Shared
                && rules.identities.len() == 1
                && element.driving_key().is_empty()
                && feed.columns == rules.source().columns_of(element);
            has_shared_groups |= !is_of_one_row && !groups.is_empty();
        }
    }

    let mut rows = wanted_rows.cloned().unwrap_or_default();
    if has_shared_groups && !matches!(rows, Affected::All) {
        let named = naming::search(batches, source, Lines::InWantedGroups)?;
        rows.merge(named.rows, workspace.most_listed_keys());
    }
    Ok(rows)
}
