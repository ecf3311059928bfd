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
use crate::spill::{Sorter, lock};
use crate::store::Txn;
use crate::value::packing::{Unpacker, put_bytes};
use crate::value::{Line, Row, UNCHANGED, Unreadable};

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

/// A snapshot that has been read. Older rows that it covers are gone, unless it has kept them.
struct LaterSnapshot {
    conversion: Conversion,
    scopes: Scopes,
    /// The rows of the source that it has put into quarantine, and their keys in the tables.
    kept: HashSet<HashKey>,
}

/// What the batches say, from all threads.
struct Collected<'a> {
    mentions: Mutex<Sorter>,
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
    hasher: Hasher,
    scopes: Scopes,
    kept: HashSet<HashKey>,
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

    /// Shows the wanted columns of each row, in no order. `loads` are in the order of history.
    /// Returns false if the journal is not enough: if a load that counts is given, or a value is
    /// "as before" since a key change or an event in quarantine. What it has shown by then is to be dropped.
    pub fn read(&self, loads: &[&Entry], mut each: impl FnMut(Row) -> Result<()>) -> Result<bool> {
        self.read_with_quarantined(loads, |row, unreadable_columns| match unreadable_columns {
            None => each(row),
            Some(_) => Ok(()),
        })
    }

    /// After each row, this also shows its newer events in quarantine, if a later event may leave their values "as
    /// before". Those come with their unreadable columns.
    pub fn read_with_quarantined(
        &self,
        loads: &[&Entry],
        mut each: impl FnMut(Row, Option<&[ColumnIndex]>) -> Result<()>,
    ) -> Result<bool> {
        let workspace = &self.engine.workspace;
        let collected = Collected {
            mentions: Mutex::new(Sorter::new(workspace)),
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

        let mentions = std::mem::replace(&mut *lock(&collected.mentions), Sorter::new(workspace));
        let truncates = lock(&collected.truncates);
        let mut hasher = Hasher::default();
        let mut is_whole = true;
        let mut versions = VersionCheck::new(self.engine.model(), self.source, &self.identity);
        mentions.groups(|records| {
            let bodies = records
                .iter()
                .map(|record| &record.body)
                .chain(truncates.iter());
            let mut mentions = Vec::from_iter(bodies.map(|body| read_mention(body)));

            // A purged position stands for a deletion, unless the merged batch has the row.
            let is_purged =
                |mention: &Mention| mention.kind == EventKind::Delete && mention.values.is_empty();
            let has_merged_row = mentions.iter().any(|mention| {
                mention.batch == 0 && mention.kind == EventKind::Upsert && !mention.is_quarantined
            });
            mentions.retain(|mention| !(has_merged_row && is_purged(mention)));

            let standing = source_rows::standing(&self.identity, mentions);
            for whole_row in standing.rows {
                versions.add(&whole_row, standing.batch)?;
                collected.quarantine.add(&whole_row, &mut hasher);
                let row = self.wanted_columns(&whole_row);
                is_whole &= row.iter().all(|value| value != Some(UNCHANGED));
                each(row, None)?;
            }

            for event in standing
                .quarantined
                .iter()
                .filter(|_| self.source.has_placeholders())
            {
                let whole_row = Row::unpacked(event.values);
                let is_unreadable =
                    |&column: &ColumnIndex| whole_row.get(column) == Some(UNREADABLE);
                let unreadable_columns =
                    Vec::from_iter(self.source.columns.keys().filter(is_unreadable));
                let readable: Row = whole_row
                    .iter()
                    .map(|value| value.filter(|&value| value != UNREADABLE))
                    .collect();

                each(self.wanted_columns(&readable), Some(&unreadable_columns))?;
            }
            Ok(())
        })?;
        collected.quarantine.finish()?;
        Ok(is_whole)
    }

    fn wanted_columns(&self, whole_row: &Row) -> Row {
        self.columns
            .iter()
            .map(|&column| whole_row.get(column))
            .collect()
    }

    /// Mentions each position that a purge has kept of a stream's rows, so that older events stay stale.
    fn add_purged_positions(&self, batch: u32, collected: &Collected) -> Result<()> {
        let Some(given) = GivenBatch::find(self.txn, &name_of_stream(self.source))? else {
            return Ok(());
        };

        given.read(self.txn, &self.engine.workspace, None, |item| {
            let Given::Position(key, row) = item else {
                return Ok(());
            };
            let is_truncate = key == Truncation::KEY;
            let record = write_mention(&Mention {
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
            });

            if is_truncate {
                lock(&collected.truncates).push(record);
                return Ok(());
            }
            lock(&collected.mentions).push(key.0.into(), record)
        })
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
        let own = &self.conversion.source;
        let value = |column: ColumnIndex| row.get(source.column(&own.columns[column].name)?);

        let is_in_window = own.window_column().is_none_or(|column| {
            let coverage = &self.conversion.description.coverage;
            value(column).is_some_and(|value| {
                window::side(own.columns[column].ty, value, coverage) == Side::Inside
            })
        });
        let scope = own.rules.scope.iter().map(|&column| value(column));

        let date = own.window_column().and_then(value);
        is_in_window && self.scopes.find(own, hasher, scope, date).is_some()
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
            lock(&self.collected.truncates).push(self.mention(line, kind, false));
            return Ok(());
        }
        if let Some(former) = events::under_old_key(source, &mut self.hasher, line) {
            let deletion = self.mention(&former, EventKind::Delete, false);
            lock(&self.collected.mentions).push(self.identity_of(&former).0.into(), deletion)?;
        }

        self.await_kept_keys(row);
        let is_covered = |snapshot: &LaterSnapshot| {
            !snapshot.kept.contains(&identity) && snapshot.covers(source, row, &mut self.hasher)
        };
        let is_gone = self.later.iter().any(is_covered);

        // Without scopes and windows, all older rows are gone too, and need not be overruled.
        if is_gone
            && source.is_full_snapshot()
            && self
                .later
                .iter()
                .all(|snapshot| snapshot.conversion.source.is_full_snapshot())
        {
            return Ok(());
        }
        lock(&self.collected.mentions).push(identity.0.into(), self.mention(line, kind, is_gone))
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
    fn note_quarantined(&self, line: &Line, identity: HashKey) -> Result<()> {
        if self.conversion.source.stream().is_none() {
            return Ok(());
        }

        let kind = cdc::kind_of_row(&self.conversion.source, &line.row);
        lock(&self.collected.mentions).push(identity.0.into(), self.mention(line, kind, false))
    }

    fn is_before_window(&self, row: &Row) -> bool {
        let source = &self.conversion.source;
        let coverage = &self.conversion.description.coverage;

        source.window_column().is_some_and(|column| {
            window::side(source.columns[column].ty, row.text(column), coverage) == Side::Before
        })
    }

    /// The record that [`read_mention`] reads.
    fn mention(&self, line: &Line, kind: EventKind, is_gone: bool) -> Vec<u8> {
        let source = &self.conversion.source;
        let row = &line.row;
        let mut order = Vec::new();
        positions::put_order(source, line, &mut order);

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
        let mut values = Vec::new();
        Row::from_iter(state.source.columns.keys().map(cell)).pack(&mut values);

        write_mention(&Mention {
            batch: self.batch,
            is_of_snapshot: source.is_snapshot(),
            kind,
            is_gone,
            is_quarantined: line.was_quarantined,
            ordered_by: &self.ordered_by,
            position: positions::position(&source.rules.order, &order),
            order: &order,
            values: &values,
        })
    }
}

fn write_mention(mention: &Mention) -> Vec<u8> {
    let mut record = mention.batch.to_be_bytes().to_vec();

    record.extend([
        mention.is_of_snapshot.into(),
        mention.kind as u8,
        mention.is_gone.into(),
        mention.is_quarantined.into(),
    ]);
    put_bytes(mention.ordered_by.as_bytes(), &mut record);
    put_bytes(mention.position, &mut record);
    put_bytes(mention.order, &mut record);
    record.extend(mention.values);
    record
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
