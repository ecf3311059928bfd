//! Reading one batch, and filing what each of its lines says of a row of the source.

use std::collections::HashSet;

use super::mentions::{Collected, UNREADABLE, Wanted, put_mention};
use crate::error::Result;
use crate::hash::{HashKey, Hasher, KeyPart};
use crate::index::ColumnIndex;
use crate::journal::{Conversion, JournaledBatch, Reader};
use crate::model::Source;
use crate::rules::cdc::{self, EventKind};
use crate::rules::scopes::Scopes;
use crate::rules::source_rows::Mention;
use crate::rules::window::{self, Side};
use crate::rules::{events, positions};
use crate::source::Sink;
use crate::spill::{Workspace, Writer};
use crate::value::{Line, Row, Unreadable};

/// A snapshot that has been read. Older rows that it covers are gone, unless it has kept them.
pub struct LaterSnapshot {
    pub conversion: Conversion,
    batch: u32,
    scopes: Scopes,
    /// The rows of the source that it has put into quarantine, and their keys in the tables.
    kept: HashSet<HashKey>,
}

/// One thread's share of one batch.
struct Collector<'a, 'e> {
    wanted: &'a Wanted<'a>,
    conversion: &'a Conversion,
    /// The batch's place, counted from the oldest.
    batch: u32,
    ordered_by: String,
    later: &'a [LaterSnapshot],
    collected: &'a Collected<'e>,
    mentions: Writer<'a>,
    /// Whether the batch is a full snapshot, and all later snapshots are too.
    has_only_full_snapshots: bool,
    hasher: Hasher,
    scopes: Scopes,
    kept: HashSet<HashKey>,
    skipped: Vec<HashKey>,
    buffers: Buffers,
}

/// What the mention of the line at hand is made of.
#[derive(Default)]
struct Buffers {
    order: Vec<u8>,
    values: Row,
    packed_values: Vec<u8>,
}

/// Files the mentions of one batch. `later` has the snapshots that come after it. Returns what the
/// batch covers, which counts only if it is a snapshot.
pub fn read_batch(
    workspace: &Workspace,
    reader: &mut Reader,
    conversion: Conversion,
    batch: u32,
    later: &[LaterSnapshot],
    collected: &mut Collected,
) -> Result<LaterSnapshot> {
    let source = &conversion.source;
    let new_collector = |_| Collector {
        wanted: collected.wanted,
        conversion: &conversion,
        batch,
        ordered_by: positions::signature(source),
        later,
        collected,
        mentions: collected.mentions.writer(),
        has_only_full_snapshots: source.is_full_snapshot()
            && later.iter().all(LaterSnapshot::is_full),
        buffers: Buffers::default(),
        hasher: Hasher::default(),
        scopes: Scopes::default(),
        kept: HashSet::new(),
        skipped: Vec::new(),
    };
    let mut collectors = Vec::from_iter((0..workspace.threads).map(new_collector));

    let journaled = JournaledBatch {
        conversion: &conversion,
        rows: reader.batch(&conversion.journal)?,
    };
    journaled.read(&mut collectors)?;

    let mut scopes = Scopes::default();
    let mut kept = HashSet::new();
    let mut skipped = Vec::new();
    for collector in collectors {
        collector.mentions.finish()?;
        scopes.merge(collector.scopes);
        kept.extend(collector.kept);
        skipped.extend(collector.skipped);
    }
    for row in skipped {
        let batches = collected.skipped.entry(row).or_insert(batch..=batch);
        *batches = batch..=*batches.end();
    }
    scopes.add_given(source, &conversion.coverage);

    Ok(LaterSnapshot {
        conversion,
        batch,
        scopes,
        kept,
    })
}

/// Whether the full snapshots that have been read leave no row for an older batch to give.
pub fn is_all_known(later: &[LaterSnapshot]) -> bool {
    let full = || later.iter().filter(|snapshot| snapshot.is_full());
    let is_kept_by_all = |row: &HashKey| full().all(|snapshot| snapshot.kept.contains(row));

    full()
        .next()
        .is_some_and(|first| !first.kept.iter().any(is_kept_by_all))
}

impl LaterSnapshot {
    fn is_full(&self) -> bool {
        self.conversion.source.is_full_snapshot()
    }

    /// `source` is that of the older row, whose columns may stand elsewhere.
    fn covers(&self, source: &Source, row: &Row, hasher: &mut Hasher) -> bool {
        let as_loaded = &self.conversion.source;
        let value = |column: ColumnIndex| row.get(source.column(&as_loaded.columns[column].name)?);

        let is_in_window = as_loaded.window_column().is_none_or(|column| {
            let coverage = &self.conversion.coverage;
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
            self.skipped.push(identity);
            return Ok(());
        }
        let kind = cdc::kind_of_row(source, row);
        if kind == EventKind::Truncate {
            return self.mention(None, line, kind, false);
        }
        // An update that changes the key deletes the row under its old key.
        if let Some(former) = events::under_old_key(source, &mut self.hasher, line) {
            let former_identity = self.identity_of(&former);
            self.mention(Some(former_identity), &former, EventKind::Delete, false)?;
        }

        self.await_kept_keys(row);
        let skipped_in = self.collected.skipped.get(&identity);
        let is_covered = |snapshot: &LaterSnapshot| {
            let is_skipped = skipped_in.is_some_and(|batches| batches.contains(&snapshot.batch));
            let is_kept = is_skipped || snapshot.kept.contains(&identity);
            !is_kept && snapshot.covers(source, row, &mut self.hasher)
        };
        let is_gone = self.later.iter().any(is_covered);

        // Without scopes and windows, all older rows are gone too, and need not be overruled.
        if is_gone && self.has_only_full_snapshots {
            return Ok(());
        }
        self.mention(Some(identity), line, kind, is_gone)
    }
}

impl Collector<'_, '_> {
    fn identity_of(&mut self, line: &Line) -> HashKey {
        let columns = &self.conversion.source.columns;
        let parts = self.wanted.identity.columns.iter().map(|&column| KeyPart {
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
        let coverage = &self.conversion.coverage;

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

        // Rows that differ only in how they were delivered count as repeats. So the columns
        // about delivery are left out, unless they are wanted.
        let wanted = self.wanted;
        let is_kept = |column| wanted.columns.contains(&column) || wanted.is_data[column];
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
        for column in wanted.source.columns.keys() {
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
