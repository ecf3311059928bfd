//! Keeping what an arriving batch's events come to: staged rows, touched rows, and their positions.

use crate::engine::pipeline::context::{LoadContext, Purpose};
use crate::engine::pipeline::findings::Findings;
use crate::engine::pipeline::row_stager::RowWriters;
use crate::engine::pipeline::set_aside::{Ground, SetAsideLine};
use crate::engine::pipeline::staged_batch::StagedBatch;
use crate::engine::pipeline::touched::put_position;
use crate::error::Result;
use crate::index::Origin;
use crate::rules::cdc::EventKind;
use crate::rules::events::{self, Sequence};
use crate::rules::steps::StepSink;
use crate::rules::{KeyedRow, Operation};
use crate::spill::Writer;
use crate::store::positions::KeyPosition;
use crate::value::Line;

pub struct EventStager<'a> {
    context: &'a LoadContext<'a>,
    rows: RowWriters<'a>,
    touched: Writer<'a>,
    positions: Writer<'a>,
    set_aside: Writer<'a>,
    findings: Findings,
}

impl<'a> EventStager<'a> {
    pub fn new(context: &'a LoadContext<'a>, batch: &'a StagedBatch) -> Self {
        EventStager {
            context,
            rows: RowWriters::new(context, batch),
            touched: batch.touched.rows.writer(),
            positions: batch.touched.positions.writer(),
            set_aside: batch.set_aside.writer(),
            findings: Findings::default(),
        }
    }

    /// Notes that the batch speaks for a row, and where that row stands now.
    pub fn note_touched(&mut self, sequence: &Sequence) -> Result<()> {
        let source = self.context.source();
        self.note_revived_row(sequence);

        if let Some(last) = sequence.last_event() {
            let identity = events::identity(source, &last.line);
            self.touched.push(&sequence.row, |out| identity.pack(out))?;
        }

        let Some(position) = sequence.new_position(&source.rules.order) else {
            return Ok(());
        };
        let new = KeyPosition {
            key: sequence.row,
            position,
            carried: &sequence.known.carried,
        };
        put_position(new, &mut self.positions)
    }

    /// Returns the stale and the bad events.
    pub fn finish(self) -> Result<Findings> {
        self.rows.finish()?;
        self.touched.finish()?;
        self.positions.finish()?;
        self.set_aside.finish()?;
        Ok(self.findings)
    }

    /// Notes an upsert of a row that a later file has deleted. The tables may not show that deletion.
    fn note_revived_row(&mut self, sequence: &Sequence) {
        let last_event = sequence.last_event();
        if let Some(event) = last_event.filter(|event| event.kind == EventKind::Upsert)
            && let Some(later_files) = self.context.guards().later_files
            && let Some(load) = later_files.deletion_of(&sequence.row)
        {
            self.findings.revived = Some((load, event.line.origin));
        }
    }

    fn set_aside(&mut self, origin: Origin, ground: Ground, reason: &str) -> Result<()> {
        let line = SetAsideLine {
            origin,
            ground,
            reason,
            raw: "",
        };
        line.put(&mut self.set_aside)
    }
}

impl StepSink for EventStager<'_> {
    fn stage(&mut self, keyed: &KeyedRow, operation: Operation, line: &Line) -> Result<()> {
        self.rows.put(keyed, operation, line)
    }

    fn note_stale(&mut self, origin: Origin) -> Result<()> {
        self.findings.stale_rows.push(origin);

        let reason = "it is older by `order_by` than an earlier event, so a load skips it";
        match self.context.purpose {
            Purpose::Arrival { .. } => Ok(()),
            Purpose::Compare => self.set_aside(origin, Ground::Stale, reason),
        }
    }

    fn note_bad(&mut self, origin: Origin, reason: &str) -> Result<()> {
        match self.context.purpose {
            Purpose::Compare => self.set_aside(origin, Ground::BadRow, reason),
            Purpose::Arrival { .. } => self
                .findings
                .add_bad_row(self.context, origin, || reason.into()),
        }
    }

    fn place(&self, origin: Origin) -> String {
        self.context.place(origin)
    }
}
