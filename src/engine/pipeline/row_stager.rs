//! From an admitted line to a staged row for each table that it feeds.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use typed_index_collections::{TiSlice, TiVec};

use super::context::{LoadContext, Purpose};
use super::records::StagedWriter;
use super::staged_batch::StagedBatch;
use crate::error::Result;
use crate::hash::HashKey;
use crate::index::TargetIndex;
use crate::rules::admission::Admission;
use crate::rules::grouping::Grouper;
use crate::rules::restatement::Affected;
use crate::rules::{Operation, quarantine};

use crate::value::Line;

/// Each thread has its own.
pub struct RowStager<'a> {
    context: &'a LoadContext<'a>,
    /// It must have seen a line before that is staged.
    pub admission: Admission<'a>,
    grouper: Grouper,
    writers: TiVec<TargetIndex, StagedWriter<'a>>,
    dropped_repeats: &'a TiSlice<TargetIndex, AtomicU64>,
}

impl<'a> RowStager<'a> {
    pub fn new(context: &'a LoadContext<'a>, batch: &'a StagedBatch) -> Self {
        let source = context.source();

        let mut writers = TiVec::new();
        for (element, rows) in context.route.targets.iter().zip(&batch.staged) {
            let drops_duplicates = match context.purpose {
                Purpose::Arrival { .. } | Purpose::Replay { .. } => {
                    StagedWriter::can_drop_duplicates(source, element)
                }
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

        RowStager {
            context,
            admission: Admission::new(source, context.route, context.coverage),
            grouper: Grouper::default(),
            writers,
            dropped_repeats: &batch.dropped_repeats,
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

            if is_needed && is_affected && is_wanted(keyed.target, &keyed.key) {
                let grouped = self.grouper.staged(element, &keyed, operation, line.origin);
                self.writers[keyed.target].put(&grouped, keyed.fields, rsrc)?;
            }
        }

        Ok(())
    }

    pub fn finish(self) -> Result<()> {
        for (writer, dropped) in self.writers.into_iter().zip(self.dropped_repeats) {
            dropped.fetch_add(writer.dropped_repeats, Relaxed);
            writer.finish()?;
        }

        Ok(())
    }
}
