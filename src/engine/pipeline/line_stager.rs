//! One thread's share of staging: from a typed line to a staged row for each table that it feeds.

use std::collections::HashMap;

use typed_index_collections::{TiSlice, TiVec};
use xxhash_rust::xxh3::xxh3_128;

use super::context::{LoadContext, Purpose};
use super::records::StagedWriter;
use super::set_aside::{Ground, SetAsideLine};
use super::statistics::BatchStatistics;
use crate::error::{Result, quoted};
use crate::hash::Hasher;
use crate::index::{Origin, TargetIndex};
use crate::journal::{Recorder, Recording};
use crate::rules::admission::{Admission, LineKind};
use crate::rules::grouping::Grouper;
use crate::rules::restatement::Affected;
use crate::rules::window::{self, Side};
use crate::rules::{Operation, quarantine};
use crate::source::{Faults, Sink};
use crate::spill::{Partitions, Writer};
use crate::value::{Fault, Line, Unreadable};

/// Rows that an earlier attempt found to contradict others, each with the reason.
pub type RejectedRows = HashMap<Origin, String>;

pub struct LineStager<'a> {
    context: &'a LoadContext<'a>,
    rejected: &'a RejectedRows,
    admission: Admission<'a>,
    grouper: Grouper,
    hasher: Hasher,
    writers: TiVec<TargetIndex, StagedWriter<'a>>,
    set_aside: Writer<'a>,
    recorder: Option<Recorder<'a>>,
    statistics: BatchStatistics,
    /// What refuses the batch.
    faults: Faults,
}

impl<'a> LineStager<'a> {
    pub fn new(
        context: &'a LoadContext<'a>,
        rejected: &'a RejectedRows,
        staged: &'a TiSlice<TargetIndex, Partitions>,
        set_aside: &'a Partitions,
        recording: Option<&'a Recording>,
    ) -> Self {
        let source = context.source();

        let writers = context
            .route
            .targets
            .iter()
            .zip(staged)
            .map(|(element, rows)| {
                let drops_duplicates = match context.purpose {
                    Purpose::Arrival { .. } | Purpose::Replay { .. } => {
                        StagedWriter::can_drop_duplicates(source, element)
                    }
                    // A comparison looks at untracked values too, in which repeats may differ.
                    Purpose::Compare => element.stores_only_keys(),
                };
                StagedWriter::new(rows, element, drops_duplicates)
            });

        LineStager {
            context,
            rejected,
            admission: Admission::new(source, context.route, context.coverage),
            grouper: Grouper::default(),
            hasher: Hasher::default(),
            writers: writers.collect(),
            set_aside: set_aside.writer(),
            recorder: recording.map(Recording::recorder),
            statistics: BatchStatistics::default(),
            faults: Faults::default(),
        }
    }

    /// Adds what it has seen to the batch's totals.
    pub fn finish(self, statistics: &mut BatchStatistics, faults: &mut Faults) -> Result<()> {
        for writer in self.writers {
            writer.finish()?;
        }
        self.set_aside.finish()?;
        if let Some(recorder) = self.recorder {
            recorder.finish()?;
        }

        statistics.merge(self.context.source(), self.statistics);
        faults.merge(self.faults);
        Ok(())
    }

    /// Even a bad row shows that the snapshot has its scope, and how far back the extract reaches.
    #[inline]
    fn note_extent(&mut self, line: &Line, kind: LineKind) {
        let source = self.context.source();
        let coverage = self.context.coverage;

        if !source.scope.is_empty() && line.can_read(source.scope.iter().copied()) {
            let values = source.scope.iter().map(|&column| line.row.get(column));
            let rows = u64::from(kind != LineKind::BeforeWindow);
            self.statistics
                .scopes
                .add(source, &mut self.hasher, values, rows);
        }

        if coverage.is_rolling
            && let Some(column) = source.window_column()
            && let Some(value) = line.row.get(column)
        {
            let ty = source.columns[column].ty;
            if window::side(ty, value, coverage) == Side::Inside {
                self.statistics.earliest.add(ty, value);
            }
        }
    }

    #[inline]
    fn stage(&mut self, line: &Line, operation: Operation) -> Result<()> {
        let context = self.context;
        let rsrc_column = context.source().rsrc_column();
        let rsrc = rsrc_column.map_or("", |column| line.row.text(column));

        for keyed in self.admission.keyed_rows(&line.row) {
            let element = context.route.targets[keyed.target];

            let is_needed = match (operation, context.purpose) {
                (Operation::Upsert | Operation::Delete, _) => true,
                (Operation::Keep, Purpose::Compare) => !element.stores_only_keys(),
                (Operation::Keep, _) => quarantine::keeps_key_in(element),
            };
            let is_affected = match context.affected(keyed.target) {
                Affected::All => true,
                some => some.includes(&self.grouper.group_of(element, keyed.key, keyed.fields)),
            };

            if is_needed && is_affected {
                let grouped = self.grouper.staged(element, &keyed, operation, line.origin);
                self.writers[keyed.target].put(&grouped, keyed.fields, rsrc)?;
            }
        }

        Ok(())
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

        self.stage(line, Operation::Keep)
    }

    #[inline]
    fn take_row(&mut self, line: &Line, kind: LineKind) -> Result<()> {
        match kind {
            LineKind::Row => self.stage(line, Operation::Upsert),
            LineKind::Deletion => self.stage(line, Operation::Delete),
            LineKind::BeforeWindow => self.skip_old_row(line),
        }
    }

    #[cold]
    fn take_bad_row(&mut self, line: &Line, kind: LineKind, raw: &str) -> Result<()> {
        // Its values may be unreadable, so its text stands for it in the batch's content.
        self.statistics
            .add_content(line.origin.file(), xxh3_128(raw.as_bytes()));

        let reason = line.messages().collect::<Vec<_>>().join("; ");
        if !matches!(self.context.purpose, Purpose::Compare) && self.refuses_batch(line, &reason) {
            return Ok(());
        }
        if line.was_quarantined {
            return self.stage(line, Operation::Keep);
        }

        self.statistics.rows_quarantined += 1;
        let bad_row = SetAsideLine {
            origin: line.origin,
            ground: Ground::BadRow,
            reason: &reason,
            raw,
        };
        bad_row.put(&mut self.set_aside)?;

        match self.context.purpose {
            // A row that was accepted stays so. It is left out only where its key is faulty.
            Purpose::Replay { .. } => self.take_row(line, kind),
            Purpose::Arrival { .. } | Purpose::Compare => self.stage(line, Operation::Keep),
        }
    }

    /// Notes a bad row that cannot be quarantined, and returns whether this is one.
    fn refuses_batch(&mut self, line: &Line, reason: &str) -> bool {
        if !self.context.source().quarantine {
            self.faults.add_line(line);
            return true;
        }

        let Some(obstacle) = self.admission.quarantine_obstacle() else {
            return false;
        };
        self.faults.add(line.origin, || {
            format!(
                "{reason} (it cannot be quarantined: {obstacle}, so leaving it out could look \
                 like a deletion)"
            )
        });
        true
    }
}

impl Sink for LineStager<'_> {
    #[inline]
    fn take(&mut self, line: &mut Line, raw: &dyn Fn() -> String) -> Result<()> {
        self.statistics.rows += 1;

        let kind = self.admission.admit(line);
        self.note_extent(line, kind);

        if !self.rejected.is_empty()
            && let Some(reason) = self.rejected.get(&line.origin)
        {
            line.faults.push(Fault {
                unreadable: Unreadable::Nothing,
                message: reason.clone(),
            });
        }

        if let Some(recorder) = &mut self.recorder {
            recorder.add(line)?;
        }
        if !line.faults.is_empty() || line.was_quarantined {
            return self.take_bad_row(line, kind, &raw());
        }

        self.statistics
            .add_content(line.origin.file(), line.row.fingerprint());
        self.take_row(line, kind)
    }
}
