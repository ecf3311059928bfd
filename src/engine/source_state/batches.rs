//! A source's rows at an instant, put together from the journal's batches.
//!
//! The batches are read from the newest backwards. A row counts unless a later snapshot has covered
//! it, or a later batch has another word on the same row of the source.

use std::collections::HashSet;
use std::sync::Mutex;

use typed_index_collections::TiVec;

use super::ended_versions::VersionCheck;
use super::identity::identity;
use super::quarantined_keys::QuarantineCheck;
use super::tables::is_data;
use crate::engine::Engine;
use crate::engine::restate::conversion;
use crate::error::Result;
use crate::hash::{HashKey, Hasher, KeyPart};
use crate::index::ColumnIndex;
use crate::journal::given::{Given, GivenBatch, name_of_stream};
use crate::journal::{Conversion, JournaledBatch, Reader};
use crate::ledger::{Entry, Ledger};
use crate::model::Source;
use crate::rules::cdc::{self, EventKind};
use crate::rules::events::Truncation;
use crate::rules::scopes::Scopes;
use crate::rules::source_rows::{self, Identity, Mention};
use crate::rules::window::{self, Side};
use crate::rules::{events, positions};
use crate::source::Sink;
use crate::spill::{Partitions, Record, Writer, each_key, lock};
use crate::store::Txn;
use crate::value::packing::{Unpacker, put_bytes};
use crate::value::{Line, Row, UNCHANGED, Unreadable};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

/// Stands for a cell of a quarantined event that could not be read. No value has a NUL.
const UNREADABLE: &str = "\0unreadable";

pub struct SourceState<'a> {
    engine: &'a Engine,
    txn: &'a Txn,
    ledger: &'a Ledger,
    source: &'a Source,
    identity: Identity,
    columns: &'a [ColumnIndex],
    /// For each column, whether it is a part of the row itself.
    is_data: TiVec<ColumnIndex, bool>,
}

/// One of a source's rows, with the wanted columns.
pub struct StateRow<'a> {
    pub values: &'a Row,
    /// With some, it is no row but an event in quarantine, which has these unreadable columns. Such events follow
    /// their row, if a later event may leave their values "as before".
    pub quarantined: Option<&'a [ColumnIndex]>,
}

/// Works out which rows stand, once all batches have been read.
struct Standing<'a> {
    state: &'a SourceState<'a>,
    truncates: Vec<Vec<u8>>,
    versions: VersionCheck<'a>,
    /// There is none if it awaits no row.
    quarantine: Option<&'a QuarantineCheck<'a>>,
    is_whole: AtomicBool,
}

/// A snapshot that has been read. Older rows that it covers are gone, unless it has kept them.
struct LaterSnapshot {
    conversion: Conversion,
    scopes: Scopes,
    /// The rows of the source that it has put into quarantine, and their keys in the tables.
    kept: HashSet<HashKey>,
}

/// What the batches say, from all threads.
struct Collected<'a> {
    /// By the source's rows.
    mentions: Partitions<'a>,
    /// They mention every row.
    truncates: Mutex<Vec<Vec<u8>>>,
    quarantine: QuarantineCheck<'a>,
}

/// One thread's share of one batch.
struct Collector<'a, 'e> {
    state: &'a SourceState<'a>,
    conversion: &'a Conversion,
    /// The batch's place, counted from the oldest.
    batch: u32,
    ordered_by: String,
    later: &'a [LaterSnapshot],
    collected: &'a Collected<'e>,
    mentions: Writer<'a>,
    /// Whether it is a full snapshot, and all later batches are too.
    follows_only_full_snapshots: bool,
    hasher: Hasher,
    scopes: Scopes,
    kept: HashSet<HashKey>,
    buffers: Buffers,
}

/// What the mention of the line at hand is made of.
#[derive(Default)]
struct Buffers {
    order: Vec<u8>,
    values: Row,
    packed_values: Vec<u8>,
}

impl<'a> SourceState<'a> {
    pub fn new(
        engine: &'a Engine,
        txn: &'a Txn,
        ledger: &'a Ledger,
        source: &'a Source,
        columns: &'a [ColumnIndex],
    ) -> Self {
        SourceState {
            engine,
            txn,
            ledger,
            source,
            identity: identity(engine.model(), source),
            columns,
            is_data: is_data(engine.model(), source),
        }
    }

    /// Gives each row to one of the workers, in no order. Each worker gets a thread. `loads` are in the order of history.
    ///
    /// Returns false if the journal is not enough: if a load that counts is given, or a value is
    /// "as before" since a key change or an event in quarantine. What it has shown by then is to be dropped.
    pub fn read<W: Send>(
        &self,
        loads: &[&Entry],
        workers: &mut [W],
        each: impl Fn(&mut W, StateRow) -> Result<()> + Sync,
    ) -> Result<bool> {
        let workspace = &self.engine.workspace;
        let collected = Collected {
            mentions: Partitions::new(workspace, 1),
            truncates: Mutex::default(),
            quarantine: QuarantineCheck::new(self.engine.model(), self.source, &self.identity),
        };
        let mut reader = Reader::new(self.txn, workspace);
        let mut later: Vec<LaterSnapshot> = Vec::new();

        for (batch, load) in loads.iter().enumerate().rev() {
            if self.ledger.is_given(load) {
                return Ok(false);
            }

            let conversion = conversion(self.engine, self.txn, self.ledger, load)?;
            let snapshot =
                self.read_batch(conversion, batch as u32, &later, &mut reader, &collected)?;
            if self.ledger.is_before_purge(load) {
                self.add_purged_positions(batch as u32, &collected)?;
            }
            if snapshot.conversion.source.is_snapshot() {
                later.push(snapshot);
            }

            if is_all_known(&later) {
                break;
            }
        }

        let standing = Standing {
            state: self,
            truncates: std::mem::take(&mut *lock(&collected.truncates)),
            versions: VersionCheck::new(self.engine.model(), self.source, &self.identity),
            quarantine: collected
                .quarantine
                .is_awaiting()
                .then_some(&collected.quarantine),
            is_whole: AtomicBool::new(true),
        };
        let mut workers = Vec::from_iter(workers.iter_mut().map(|worker| (worker, Row::default())));
        each_key(
            &collected.mentions,
            None,
            &mut workers,
            |(worker, buffer), records, _| standing.show(records, buffer, |row| each(worker, row)),
        )?;
        collected.quarantine.finish()?;
        Ok(standing.is_whole.into_inner())
    }

    /// Mentions each position that a purge has kept of a stream's rows, so that older events stay stale.
    fn add_purged_positions(&self, batch: u32, collected: &Collected) -> Result<()> {
        let Some(given) = GivenBatch::find(self.txn, &name_of_stream(self.source))? else {
            return Ok(());
        };

        let mut mentions = collected.mentions.writer();
        given.read(self.txn, &self.engine.workspace, None, |item| {
            let Given::Position(key, row) = item else {
                return Ok(());
            };
            let is_truncate = key == Truncation::KEY;
            let mention = Mention {
                batch,
                is_of_snapshot: false,
                kind: if is_truncate {
                    EventKind::Truncate
                } else {
                    EventKind::Delete
                },
                is_gone: false,
                is_quarantined: false,
                ordered_by: row.ordered_by,
                position: row.position,
                order: row.position,
                values: &[],
            };

            if is_truncate {
                collected.add_truncate(&mention);
                return Ok(());
            }
            mentions.push(&key, |out| put_mention(&mention, out))
        })?;
        mentions.finish()
    }

    fn read_batch(
        &self,
        conversion: Conversion,
        batch: u32,
        later: &[LaterSnapshot],
        reader: &mut Reader,
        collected: &Collected,
    ) -> Result<LaterSnapshot> {
        let new_collector = |_| Collector {
            state: self,
            conversion: &conversion,
            batch,
            ordered_by: positions::signature(&conversion.source),
            later,
            collected,
            mentions: collected.mentions.writer(),
            follows_only_full_snapshots: conversion.source.is_full_snapshot()
                && later
                    .iter()
                    .all(|snapshot| snapshot.conversion.source.is_full_snapshot()),
            buffers: Buffers::default(),
            hasher: Hasher::default(),
            scopes: Scopes::default(),
            kept: HashSet::new(),
        };
        let mut collectors: Vec<Collector> = (0..self.engine.workspace.threads)
            .map(new_collector)
            .collect();

        let rows = reader.batch(&conversion.journal)?;
        JournaledBatch {
            conversion: &conversion,
            rows,
        }
        .read(&mut collectors)?;

        let mut scopes = Scopes::default();
        let mut kept = HashSet::new();
        for collector in collectors {
            collector.mentions.finish()?;
            scopes.merge(collector.scopes);
            kept.extend(collector.kept);
        }
        scopes.add_given(&conversion.source, &conversion.description.coverage);

        Ok(LaterSnapshot {
            conversion,
            scopes,
            kept,
        })
    }
}

impl Standing<'_> {
    /// Shows what the mentions of one of the source's rows add up to.
    fn show(
        &self,
        records: &[Record],
        buffer: &mut Row,
        mut each: impl FnMut(StateRow) -> Result<()>,
    ) -> Result<()> {
        let SourceState {
            source,
            identity,
            columns,
            ..
        } = self.state;
        let truncates = self.truncates.iter().map(Vec::as_slice);
        let bodies = records.iter().map(|record| record.body).chain(truncates);
        let mut mentions = Vec::from_iter(bodies.map(read_mention));

        // A purged position stands for a deletion, unless the merged batch has the row.
        let is_purged =
            |mention: &Mention| mention.kind == EventKind::Delete && mention.values.is_empty();
        let has_merged_row = mentions.iter().any(|mention| {
            mention.batch == 0 && mention.kind == EventKind::Upsert && !mention.is_quarantined
        });
        mentions.retain(|mention| !(has_merged_row && is_purged(mention)));

        let standing = source_rows::standing(identity, mentions);
        for whole_row in &standing.rows {
            self.versions.add(whole_row, standing.batch)?;
            if let Some(quarantine) = self.quarantine {
                quarantine.add(whole_row);
            }

            buffer.reset(0);
            for &column in *columns {
                buffer.push(whole_row.get(column));
            }
            if buffer.iter().any(|value| value == Some(UNCHANGED)) {
                self.is_whole.store(false, Relaxed);
            }
            each(StateRow {
                values: buffer,
                quarantined: None,
            })?;
        }

        for event in standing
            .quarantined
            .iter()
            .filter(|_| source.has_placeholders())
        {
            let whole_row = Row::unpacked(event.values);
            let is_unreadable = |&column: &ColumnIndex| whole_row.get(column) == Some(UNREADABLE);
            let readable =
                |column: &ColumnIndex| whole_row.get(*column).filter(|_| !is_unreadable(column));
            each(StateRow {
                values: &columns.iter().map(readable).collect(),
                quarantined: Some(&Vec::from_iter(source.columns.keys().filter(is_unreadable))),
            })?;
        }
        Ok(())
    }
}

/// Whether the full snapshots that have been read leave no row for an older batch to give.
fn is_all_known(later: &[LaterSnapshot]) -> bool {
    let full = || {
        later
            .iter()
            .filter(|snapshot| snapshot.conversion.source.is_full_snapshot())
    };
    let is_kept_by_all = |row: &HashKey| full().all(|snapshot| snapshot.kept.contains(row));

    full()
        .next()
        .is_some_and(|first| !first.kept.iter().any(is_kept_by_all))
}

impl LaterSnapshot {
    /// `source` is that of the older row, whose columns may stand elsewhere.
    fn covers(&self, source: &Source, row: &Row, hasher: &mut Hasher) -> bool {
        let as_loaded = &self.conversion.source;
        let value = |column: ColumnIndex| row.get(source.column(&as_loaded.columns[column].name)?);

        let is_in_window = as_loaded.window_column().is_none_or(|column| {
            let coverage = &self.conversion.description.coverage;
            value(column).is_some_and(|value| {
                window::side(as_loaded.columns[column].ty, value, coverage) == Side::Inside
            })
        });
        let scope = as_loaded.rules.scope.iter().map(|&column| value(column));

        let date = as_loaded.window_column().and_then(value);
        is_in_window && self.scopes.find(as_loaded, hasher, scope, date).is_some()
    }
}

impl Sink for Collector<'_, '_> {
    fn take(&mut self, line: &mut Line, _: &dyn Fn() -> String) -> Result<()> {
        let source = &self.conversion.source;
        let row = &line.row;

        self.scopes.add_line(source, &mut self.hasher, line);

        let identity = self.identity_of(line);

        if line.was_quarantined {
            let keys = self.collected.quarantine.keys_of(row, &mut self.hasher);
            self.kept.extend(keys.into_iter().map(|(key, _)| key));
            self.kept.insert(identity);
            return self.note_quarantined(line, identity);
        }
        if self.is_before_window(row) {
            return Ok(());
        }
        let kind = cdc::kind_of_row(source, row);
        if kind == EventKind::Truncate {
            return self.mention(None, line, kind, false);
        }
        if let Some(former) = events::under_old_key(source, &mut self.hasher, line) {
            let former_identity = self.identity_of(&former);
            self.mention(Some(former_identity), &former, EventKind::Delete, false)?;
        }

        self.await_kept_keys(row);
        let is_covered = |snapshot: &LaterSnapshot| {
            !snapshot.kept.contains(&identity) && snapshot.covers(source, row, &mut self.hasher)
        };
        let is_gone = self.later.iter().any(is_covered);

        // Without scopes and windows, all older rows are gone too, and need not be overruled.
        if is_gone && self.follows_only_full_snapshots {
            return Ok(());
        }
        self.mention(Some(identity), line, kind, is_gone)
    }
}

impl Collector<'_, '_> {
    fn identity_of(&mut self, line: &Line) -> HashKey {
        let columns = &self.conversion.source.columns;
        let parts = self.state.identity.columns.iter().map(|&column| KeyPart {
            value: line.row.get(column),
            ignores_case: columns[column].ignores_case,
        });
        self.hasher.fingerprint([], parts)
    }

    /// Notes the keys of an older row that a table still holds only because of a quarantined row.
    fn await_kept_keys(&mut self, row: &Row) {
        if self.later.iter().all(|snapshot| snapshot.kept.is_empty()) {
            return;
        }

        let quarantine = &self.collected.quarantine;
        for (key, element) in quarantine.keys_of(row, &mut self.hasher) {
            let keeps_it = |snapshot: &LaterSnapshot| snapshot.kept.contains(&key);
            let ends_it = |snapshot: &LaterSnapshot| {
                !keeps_it(snapshot)
                    && snapshot.covers(&self.conversion.source, row, &mut self.hasher)
            };
            if self.later.iter().any(keeps_it) && !self.later.iter().any(ends_it) {
                quarantine.await_key(key, element);
            }
        }
    }

    /// An event in quarantine still matters to those around it.
    fn note_quarantined(&mut self, line: &Line, identity: HashKey) -> Result<()> {
        if self.conversion.source.stream().is_none() {
            return Ok(());
        }

        let kind = cdc::kind_of_row(&self.conversion.source, &line.row);
        self.mention(Some(identity), line, kind, false)
    }

    fn is_before_window(&self, row: &Row) -> bool {
        let source = &self.conversion.source;
        let coverage = &self.conversion.description.coverage;

        source.window_column().is_some_and(|column| {
            window::side(source.columns[column].ty, row.text(column), coverage) == Side::Before
        })
    }

    /// Notes what a line says of one of the source's rows. With no `identity`, it is about all rows.
    fn mention(
        &mut self,
        identity: Option<HashKey>,
        line: &Line,
        kind: EventKind,
        is_gone: bool,
    ) -> Result<()> {
        let Buffers {
            order,
            values,
            packed_values,
        } = &mut self.buffers;
        let source = &self.conversion.source;
        let row = &line.row;
        order.clear();
        positions::put_order(source, line, order);

        // Rows that differ only in how they were delivered are repeats, unless the question shows that.
        let state = self.state;
        let is_kept = |column| state.columns.contains(&column) || state.is_data[column];
        let is_unreadable = |column| {
            line.faults
                .iter()
                .any(|fault| fault.unreadable == Unreadable::Column(column))
        };
        let cell = |column| match line.was_quarantined && is_unreadable(column) {
            true => Some(UNREADABLE),
            false => row.get(column).filter(|_| is_kept(column)),
        };
        values.reset(0);
        for column in state.source.columns.keys() {
            values.push(cell(column));
        }
        packed_values.clear();
        values.pack(packed_values);

        let mention = Mention {
            batch: self.batch,
            is_of_snapshot: source.is_snapshot(),
            kind,
            is_gone,
            is_quarantined: line.was_quarantined,
            ordered_by: &self.ordered_by,
            position: positions::position(&source.rules.order, order),
            order,
            values: packed_values,
        };
        let Some(identity) = identity else {
            self.collected.add_truncate(&mention);
            return Ok(());
        };
        self.mentions
            .push(&identity, |out| put_mention(&mention, out))
    }
}

impl Collected<'_> {
    fn add_truncate(&self, mention: &Mention) {
        let mut record = Vec::new();
        put_mention(mention, &mut record);
        lock(&self.truncates).push(record);
    }
}

fn put_mention(mention: &Mention, record: &mut Vec<u8>) {
    record.extend(mention.batch.to_be_bytes());

    record.extend([
        mention.is_of_snapshot.into(),
        mention.kind as u8,
        mention.is_gone.into(),
        mention.is_quarantined.into(),
    ]);
    put_bytes(mention.ordered_by.as_bytes(), record);
    put_bytes(mention.position, record);
    put_bytes(mention.order, record);
    record.extend(mention.values);
}

fn read_mention(record: &[u8]) -> Mention<'_> {
    let mut body = Unpacker::new(record);

    Mention {
        batch: u32::from_be_bytes(body.array()),
        is_of_snapshot: body.byte() != 0,
        kind: EventKind::ALL[usize::from(body.byte())],
        is_gone: body.byte() != 0,
        is_quarantined: body.byte() != 0,
        ordered_by: body.text(),
        position: body.bytes(),
        order: body.bytes(),
        values: body.rest(),
    }
}
