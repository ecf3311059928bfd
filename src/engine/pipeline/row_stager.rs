//! From an admitted line to a staged row for each table that it feeds.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use typed_index_collections::{TiSlice, TiVec};

use super::context::{LoadContext, Purpose};
use super::staged_batch::StagedBatch;
use crate::engine::rows::StagedWriter;
use crate::error::Result;
use crate::hash::HashKey;
use crate::index::TargetIndex;
use crate::rules::admission::Admission;
use crate::rules::grouping::Grouper;
use crate::rules::{KeyedRow, Operation, quarantine};
use crate::value::Line;

/// One thread's way to stage lines.
pub struct RowStager<'a> {
    /// A line must have passed this admission before it is staged.
    pub admission: Admission<'a>,
    writers: RowWriters<'a>,
}

/// Writes staged rows into each table's partitions.
pub struct RowWriters<'a> {
    context: &'a LoadContext<'a>,
    grouper: Grouper,
    writers: TiVec<TargetIndex, StagedWriter<'a>>,
    dropped_repeats: &'a TiSlice<TargetIndex, AtomicU64>,
}

impl<'a> RowStager<'a> {
    pub fn new(context: &'a LoadContext<'a>, batch: &'a StagedBatch) -> Self {
        RowStager {
            admission: Admission::new(context.source(), context.route, context.coverage),
            writers: RowWriters::new(context, batch),
        }
    }

    #[inline]
    pub fn stage(&mut self, line: &Line, operation: Operation) -> Result<()> {
        self.stage_where(line, operation, |_, _| true)
    }

    /// Stages the line for those tables in which its key `is_wanted`.
    #[inline]
    pub fn stage_where(
        &mut self,
        line: &Line,
        operation: Operation,
        is_wanted: impl Fn(TargetIndex, &HashKey) -> bool,
    ) -> Result<()> {
        for keyed in self.admission.keyed_rows(&line.row) {
            if is_wanted(keyed.target, &keyed.key) {
                self.writers.put(&keyed, operation, line)?;
            }
        }
        Ok(())
    }

    pub fn finish(self) -> Result<()> {
        self.writers.finish()
    }
}

impl<'a> RowWriters<'a> {
    pub fn new(context: &'a LoadContext<'a>, batch: &'a StagedBatch) -> Self {
        let source = context.source();

        let mut writers = TiVec::new();
        for (element, rows) in context.route.targets.iter().zip(&batch.staged) {
            let drops_duplicates = match context.purpose {
                Purpose::Arrival { .. } => StagedWriter::can_drop_duplicates(source, element),
                // A comparison looks at untracked values too, in which repeats may differ.
                Purpose::Compare => element.stores_only_keys(),
            };
            let remembered = if drops_duplicates {
                StagedWriter::FEW_REMEMBERED
            } else {
                0
            };
            writers.push(StagedWriter::new(rows, element, remembered));
        }

        RowWriters {
            context,
            grouper: Grouper::default(),
            writers,
            dropped_repeats: &batch.dropped_repeats,
        }
    }

    /// Stages what a line gives to one table.
    #[inline]
    pub fn put(&mut self, keyed: &KeyedRow, operation: Operation, line: &Line) -> Result<()> {
        let context = self.context;
        let element = context.route.targets[keyed.target];
        let is_needed = match (operation, context.purpose) {
            (Operation::Upsert | Operation::Delete, _) => true,
            (Operation::Keep, Purpose::Compare) => !element.stores_only_keys(),
            (Operation::Keep, Purpose::Arrival { .. }) => quarantine::keeps_key_in(element),
        };
        if !is_needed {
            return Ok(());
        }

        let rsrc_column = context.source().rsrc_column();
        let rsrc = rsrc_column.map_or("", |column| line.row.text(column));
        let grouped = self.grouper.staged(element, keyed, operation, line.origin);
        self.writers[keyed.target].put(&grouped, keyed.fields, rsrc)
    }

    pub fn finish(self) -> Result<()> {
        for (writer, dropped) in self.writers.into_iter().zip(self.dropped_repeats) {
            dropped.fetch_add(writer.dropped_repeats, Relaxed);
            writer.finish()?;
        }

        Ok(())
    }
}
