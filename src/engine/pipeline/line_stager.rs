//! One thread's share of staging: what becomes of each typed line.

use xxhash_rust::xxh3::xxh3_128;

use super::context::{LoadContext, Purpose};
use super::events::{CollectedEvents, EventCollector};
use super::rejected::RejectedRows;
use super::row_stager::RowStager;
use super::set_aside::{Ground, SetAsideLine};
use super::staged_batch::StagedBatch;
use super::statistics::BatchStatistics;
use crate::error::{Result, quoted};
use crate::hash::Hasher;
use crate::index::TargetIndex;
use crate::journal::{Fingerprint, Recorder, Recording};
use crate::rules::admission::LineKind;
use crate::rules::checks::Adder;
use crate::rules::erasure::{ErasedKeys, WITHHELD};
use crate::rules::shortcut::{KeyPrefix, UnchangedRows, tables_with_prefixes, unchanged_rows};
use crate::rules::stream_traits;
use crate::rules::window::{self, Side};
use crate::rules::{Operation, cdc};
use crate::source::{Eraser, Faults, Sink};
use crate::spill::Writer;
use crate::value::{Fault, Line, Unreadable};

pub struct LineStager<'a> {
    context: &'a LoadContext<'a>,
    rejected: &'a RejectedRows,
    eraser: Eraser<'a>,
    rows: RowStager<'a>,
    /// A stream's good lines go here, and are staged later.
    events: Option<EventCollector<'a>>,
    hasher: Hasher,
    set_aside: Writer<'a>,
    recorder: Option<Recorder<'a>>,
    takes_shortcut: bool,
    /// The tables that must see every row, even under the shortcut.
    tables_of_all_rows: Vec<TargetIndex>,
    tables_with_prefixes: Vec<TargetIndex>,
    /// The prefixes of the current line's keys, one for each of `tables_with_prefixes`.
    prefixes: Vec<KeyPrefix>,
    adder: Adder<'a>,
    statistics: BatchStatistics,
    /// What refuses the batch.
    faults: Faults,
}

impl<'a> LineStager<'a> {
    pub fn new(
        context: &'a LoadContext<'a>,
        rejected: &'a RejectedRows,
        erased_keys: &'a ErasedKeys,
        batch: &'a StagedBatch,
        events: Option<&'a CollectedEvents>,
    ) -> Self {
        let route = context.route;
        let mut tables_of_all_rows: Vec<TargetIndex> =
            route.feeds.iter().map(|feed| feed.target).collect();
        tables_of_all_rows
            .retain(|&target| unchanged_rows(route.targets[target]) == UnchangedRows::All);

        LineStager {
            context,
            rejected,
            eraser: Eraser::new(context.engine.model(), context.source(), erased_keys),
            rows: RowStager::new(context, batch),
            events: events.map(|events| events.collector(context.source())),
            hasher: Hasher::default(),
            set_aside: batch.set_aside.writer(),
            recorder: batch.recording.as_ref().map(Recording::recorder),
            takes_shortcut: context.shortcut().is_some(),
            tables_of_all_rows,
            tables_with_prefixes: tables_with_prefixes(route),
            prefixes: Vec::new(),
            adder: Adder::new(context.guards().checks),
            statistics: BatchStatistics::default(),
            faults: Faults::default(),
        }
    }

    /// Adds what it has seen to the batch's totals.
    pub fn finish(mut self, statistics: &mut BatchStatistics, faults: &mut Faults) -> Result<()> {
        self.rows.finish()?;
        self.set_aside.finish()?;
        if let Some(events) = self.events {
            events.finish()?;
        }
        if let Some(recorder) = self.recorder {
            recorder.finish()?;
        }

        self.statistics.totals = self.adder.totals;
        statistics.merge(self.context.source(), self.statistics);
        faults.merge(self.faults);
        Ok(())
    }

    /// Even a bad row shows that the snapshot has its scope.
    #[inline]
    fn note_scope(&mut self, line: &Line) {
        let source = self.context.source();

        if source.has_scopes() {
            self.statistics
                .scopes
                .add_line(source, &mut self.hasher, line);
        }
    }

    /// Says where a line lies, and notes how far back the extract reaches.
    #[inline]
    fn place_in_window(&mut self, line: &Line) -> Side {
        let source = self.context.source();
        let coverage = self.context.coverage;
        let Some(column) = source.window_column() else {
            return Side::Inside;
        };
        let Some(value) = line.row.get(column) else {
            return Side::Inside;
        };

        let ty = source.columns[column].ty;
        let side = window::side(ty, value, coverage);
        if coverage.is_rolling && side == Side::Inside {
            self.statistics.earliest.add(ty, value);
        }
        side
    }

    /// Takes a line if the previous snapshot has it too, and returns whether so.
    #[inline]
    fn take_if_unchanged(&mut self, line: &mut Line, fingerprint: Fingerprint) -> Result<bool> {
        let Some(recorder) = &mut self.recorder else {
            return Ok(false);
        };
        if !line.faults.is_empty() || !recorder.add_if_unchanged(line, fingerprint)? {
            return Ok(false);
        }

        if self.statistics.unchanged.add(self.context.source(), line) {
            self.note_scope(line);
        }

        if !self.tables_of_all_rows.is_empty() {
            let tables = &self.tables_of_all_rows;
            self.rows
                .admission
                .admit_for(line, |target| tables.contains(&target));
            self.rows.stage(line, Operation::Upsert)?;
        }
        Ok(true)
    }

    #[inline]
    fn record(&mut self, line: &Line, fingerprint: Fingerprint) -> Result<()> {
        let Some(recorder) = &mut self.recorder else {
            return Ok(());
        };

        self.prefixes.clear();
        for &target in &self.tables_with_prefixes {
            let key = self.rows.admission.key_in(target);
            self.prefixes
                .push(key.as_ref().map_or(KeyPrefix::default(), KeyPrefix::of));
        }

        recorder.add(line, fingerprint, &self.prefixes)
    }

    fn skip_old_row(&mut self, line: &Line) -> Result<()> {
        self.statistics.rows_before_window += 1;

        if matches!(self.context.purpose, Purpose::Compare)
            && let Some(column) = self.context.source().window_column()
        {
            let value = quoted(line.row.text(column));
            let reason = format!("{value} lies before the window {}", self.context.coverage);
            let skipped = SetAsideLine {
                origin: line.origin,
                ground: Ground::BeforeWindow,
                reason: &reason,
                raw: "",
            };
            skipped.put(&mut self.set_aside)?;
        }

        self.rows.stage(line, Operation::Keep)
    }

    #[inline]
    fn take_row(&mut self, line: &Line, kind: LineKind) -> Result<()> {
        if let Some(events) = &mut self.events {
            return events.add(line);
        }

        match kind {
            LineKind::Row => self.rows.stage(line, Operation::Upsert),
            LineKind::Deletion => self.rows.stage(line, Operation::Delete),
            LineKind::BeforeWindow => self.skip_old_row(line),
        }
    }

    #[cold]
    fn take_bad_row(&mut self, line: &Line, raw: &str) -> Result<()> {
        let reason = line.reason();
        if !matches!(self.context.purpose, Purpose::Compare) && self.refuses_batch(line, &reason) {
            return Ok(());
        }

        self.statistics.rows_quarantined += 1;
        let bad_row = SetAsideLine {
            origin: line.origin,
            ground: Ground::BadRow,
            reason: &reason,
            raw,
        };
        bad_row.put(&mut self.set_aside)?;

        // A line in quarantine must not look like a deletion.
        if let Some(events) = &mut self.events {
            events.add_quarantined(line)?;
        }

        self.rows.stage(line, Operation::Keep)
    }

    /// Returns whether a bad row cannot be quarantined, and if so notes it as a fault of the batch.
    fn refuses_batch(&mut self, line: &Line, reason: &str) -> bool {
        if !self.context.source().rules.quarantine {
            self.faults.add_line(line);
            return true;
        }

        let Some(obstacle) = self.rows.admission.quarantine_obstacle() else {
            return false;
        };
        self.faults.add(line.origin, || obstacle.explain(reason));
        true
    }
}

impl Sink for LineStager<'_> {
    #[inline]
    fn take(&mut self, line: &mut Line, raw: &dyn Fn() -> String) -> Result<()> {
        self.statistics.rows += 1;
        self.adder.add(line);

        // A batch's content is what was delivered, so that a repeat is known as one after an erasure.
        let content = line.row.fingerprint();
        cdc::take_old_key(self.context.source(), line);
        let fingerprint = if self.eraser.blank(line) {
            Fingerprint::new(line.row.fingerprint())
        } else {
            Fingerprint::new(content)
        };

        let side = self.place_in_window(line);
        if self.takes_shortcut
            && side == Side::Inside
            && self.take_if_unchanged(line, fingerprint)?
        {
            self.statistics.add_content(line.origin.file(), content);
            return Ok(());
        }

        let kind = self.rows.admission.admit(line);
        self.note_scope(line);

        let source = self.context.source();
        stream_traits::check_table(source, self.context.guards().tables, line);
        if line.faults.is_empty() {
            self.statistics.order_lengths.add(source, line);
        }

        if let Some(reason) = self.rejected.reason(line.origin)? {
            line.faults.push(Fault {
                unreadable: Unreadable::Nothing,
                message: reason,
            });
        }

        if !line.faults.is_empty() {
            // Its values may be unreadable, so its text stands for it in the batch's content.
            let mut raw = raw();
            self.statistics
                .add_content(line.origin.file(), xxh3_128(raw.as_bytes()));

            if self.eraser.withhold(line) {
                raw = WITHHELD.into();
            }
            self.record(line, fingerprint)?;
            return self.take_bad_row(line, &raw);
        }

        self.record(line, fingerprint)?;

        self.statistics.add_content(line.origin.file(), content);
        self.take_row(line, kind)
    }
}
