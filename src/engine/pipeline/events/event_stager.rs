//! From one row's sequence of events to staged rows.

use std::collections::HashSet;

use crate::engine::pipeline::context::{LoadContext, Purpose};
use crate::engine::pipeline::findings::Findings;
use crate::engine::pipeline::row_stager::RowStager;
use crate::engine::pipeline::set_aside::{Ground, SetAsideLine};
use crate::engine::pipeline::staged_batch::StagedBatch;
use crate::engine::pipeline::touched::put_position;
use crate::error::Result;
use crate::hash::HashKey;
use crate::index::{Origin, TargetIndex};
use crate::rules::Operation;
use crate::rules::cdc::EventKind;
use crate::rules::event_routing::{EventRouting, Taken, takes_stale_events};
use crate::rules::events::{self, Event, Sequence, Truncates};
use crate::rules::positions::{NO_POSITION, has_position, position};
use crate::spill::Writer;
use crate::store::positions::KeyPosition;
use crate::value::Line;

pub struct EventStager<'a> {
    context: &'a LoadContext<'a>,
    routing: EventRouting,
    truncates: &'a Truncates,
    rows: RowStager<'a>,
    touched: Writer<'a>,
    positions: Writer<'a>,
    set_aside: Writer<'a>,
    findings: Findings,
}

/// A key in one of the tables.
type TableKey = (TargetIndex, HashKey);

impl<'a> EventStager<'a> {
    pub fn new(
        context: &'a LoadContext<'a>,
        batch: &'a StagedBatch,
        truncates: &'a Truncates,
    ) -> Self {
        EventStager {
            context,
            routing: EventRouting::new(context.engine.model(), context.source(), context.route),
            truncates,

            rows: RowStager::new(context, batch),
            touched: batch.touched.rows.writer(),
            positions: batch.touched.positions.writer(),
            set_aside: batch.set_aside.writer(),
            findings: Findings::default(),
        }
    }

    pub fn stage(&mut self, sequence: &Sequence) -> Result<()> {
        for event in &sequence.stale {
            if self.context.source().order.spans_batches() && !has_position(&event.order) {
                self.note_bad(event.line.origin, NO_POSITION)?;
            } else {
                self.stage_stale(event)?;
            }
        }
        self.note_overwriting(sequence);

        let mut steps = sequence.steps().peekable();
        let mut before: &[Event] = &[];
        while let Some(step) = steps.next() {
            self.check_agreement(step)?;

            let keys = self.stage_step(step, steps.peek().is_none())?;
            self.end_other_keys(before, &step[0], &keys)?;
            before = step;
        }

        self.note_touched(sequence)
    }

    /// Returns the stale and the bad events.
    pub fn finish(mut self) -> Result<Findings> {
        for truncate in &self.truncates.stale {
            self.note_stale(truncate.line.origin)?;
        }

        self.rows.finish()?;
        self.touched.finish()?;
        self.positions.finish()?;
        self.set_aside.finish()?;
        Ok(self.findings)
    }

    fn stage_stale(&mut self, event: &Event) -> Result<()> {
        let targets = &self.context.route.targets;
        let taken = &self.routing.taken;
        let is_truncated = self.is_truncated(event);

        if let Some(operation) = operation(event) {
            let line = admitted(&mut self.rows, event);
            self.rows.stage_where(&line, operation, |target, _| {
                takes_stale_events(targets[target], taken[target], is_truncated)
            })?;
        }

        self.note_stale(event.line.origin)
    }

    /// Returns the keys that the step's rows have in the tables.
    fn stage_step(&mut self, step: &[Event], is_last: bool) -> Result<HashSet<TableKey>> {
        let is_truncated = self.is_truncated(&step[0]);
        let mut keys = HashSet::new();

        for (place, event) in step.iter().enumerate() {
            let Some(operation) = operation(event) else {
                continue;
            };
            let is_repeat = step[..place]
                .last()
                .is_some_and(|before| self.is_repeat(event, before));
            if is_repeat {
                continue;
            }

            let line = self.admit(event)?;
            let routing = &self.routing;
            self.rows.stage_where(&line, operation, |target, key| {
                match routing.taken[target] {
                    Taken::All | Taken::Steps => true,
                    Taken::LastStep => {
                        is_last
                            && (place == 0 || routing.has_sets)
                            && !keys.contains(&(target, *key))
                    }
                    Taken::Shared => !is_truncated,
                }
            })?;

            if operation == Operation::Upsert {
                let keyed_rows = self.rows.admission.keyed_rows(&line.row);
                keys.extend(keyed_rows.map(|keyed| (keyed.target, keyed.key)));
            }
        }

        Ok(keys)
    }

    fn is_truncated(&self, event: &Event) -> bool {
        self.truncates
            .have_ended(&self.context.source().order, event)
    }

    /// Under `on_bad_row: quarantine` a repeat shares its row's fate, and so must be staged too.
    fn is_repeat(&self, event: &Event, before: &Event) -> bool {
        !self.context.source().quarantine && event.line.row == before.line.row
    }

    /// The event's line was admitted when it was read, but has had values filled in since.
    fn admit(&mut self, event: &Event) -> Result<Line> {
        let mut line = admitted(&mut self.rows, event);
        if event.kind == EventKind::Upsert {
            self.rows.admission.check_filled(&mut line);
        }

        // A line with older faults has been reported for those.
        if event.line.faults.is_empty() && !line.faults.is_empty() {
            let reason = line.messages().collect::<Vec<_>>().join("; ");
            self.note_bad(line.origin, &reason)?;
        }
        Ok(line)
    }

    /// Deletes the keys that the step `before` had, and that the one of `cause` has not.
    fn end_other_keys(
        &mut self,
        before: &[Event],
        cause: &Event,
        keys: &HashSet<TableKey>,
    ) -> Result<()> {
        let source = self.context.source();
        let taken = &self.routing.taken;

        for event in before
            .iter()
            .filter(|event| event.kind == EventKind::Upsert)
        {
            let mut line = event.line.clone();

            // A deletion row tells when and whence it came.
            line.origin = cause.line.origin;
            for column in source
                .order
                .columns
                .iter()
                .copied()
                .chain(source.rsrc_column())
            {
                if !source.columns[column].is_key {
                    line.row.set(column, cause.line.row.get(column));
                }
            }

            self.rows.admission.admit(&mut line);
            self.rows
                .stage_where(&line, Operation::Delete, |target, key| {
                    taken[target] == Taken::Steps && !keys.contains(&(target, *key))
                })?;
        }

        Ok(())
    }

    fn check_agreement(&mut self, step: &[Event]) -> Result<()> {
        let agreeing_columns = self.routing.agreeing_columns.as_deref();
        let Some([first, second]) =
            agreeing_columns.and_then(|columns| events::contradiction(step, columns))
        else {
            return Ok(());
        };

        for event in step {
            let is_first = event.line.origin == first.line.origin;
            let other = if is_first { second } else { first };

            let reason = format!(
                "it is one of several events for one row at once, as is {}; give the source an \
                 `order_by` with their places in the log, and end it in `$line` only if the input has \
                 the log's order; if they are different rows, name what identifies those in the \
                 operation's `of`",
                self.context.place(other.line.origin)
            );
            self.note_bad(event.line.origin, &reason)?;
        }
        Ok(())
    }

    /// A table need have no row for a deletion, so only the events show that a later file had one.
    fn note_overwriting(&mut self, sequence: &Sequence) {
        let last_event = sequence.last_event();
        if let Some(event) = last_event.filter(|event| event.kind == EventKind::Upsert)
            && let Some(later_files) = self.context.guards().later_files
            && let Some(load) = later_files.deletion_of(&sequence.row)
        {
            self.findings.revived = Some((load, event.line.origin));
        }
    }

    fn note_touched(&mut self, sequence: &Sequence) -> Result<()> {
        let source = self.context.source();
        let mut new = KeyPosition {
            key: sequence.row,
            position: &sequence.known.position,
            carried: &sequence.known.carried,
        };

        if let Some(last) = sequence.last_event() {
            let identity = events::identity(source, &last.line);
            self.touched.push(&sequence.row, |out| identity.pack(out))?;
            new.position = position(&source.order, &last.order);
        } else if sequence.quarantined.is_empty() || new.carried.is_empty() {
            return Ok(());
        }

        put_position(new, &mut self.positions)
    }

    fn note_stale(&mut self, origin: Origin) -> Result<()> {
        self.findings.stale_rows.push(origin);

        let reason = "it is older by `order_by` than an earlier event, so a load skips it";
        self.set_aside_for_comparison(origin, Ground::Stale, reason)
    }

    fn note_bad(&mut self, origin: Origin, reason: &str) -> Result<()> {
        // A batch that was accepted never loses a row because another batch has changed.
        match self.context.purpose {
            Purpose::Arrival { .. } if self.context.source().quarantine => {
                self.findings.rejected.add(origin, reason)?
            }
            Purpose::Arrival { .. } | Purpose::Replay { .. } => {
                self.findings.faults.add(origin, || reason.into())
            }
            Purpose::Compare => {}
        }

        self.set_aside_for_comparison(origin, Ground::BadRow, reason)
    }

    fn set_aside_for_comparison(
        &mut self,
        origin: Origin,
        ground: Ground,
        reason: &str,
    ) -> Result<()> {
        if !matches!(self.context.purpose, Purpose::Compare) {
            return Ok(());
        }

        let line = SetAsideLine {
            origin,
            ground,
            reason,
            raw: "",
        };
        line.put(&mut self.set_aside)
    }
}

fn admitted(rows: &mut RowStager, event: &Event) -> Line {
    let mut line = event.line.clone();
    if event.kind == EventKind::Delete {
        rows.admission.admit_as_deletion(&mut line);
    } else {
        rows.admission.admit(&mut line);
    }
    line
}

/// A truncate and a before-image name no key to stage.
fn operation(event: &Event) -> Option<Operation> {
    match event.kind {
        EventKind::Upsert => Some(Operation::Upsert),
        EventKind::Delete => Some(Operation::Delete),
        EventKind::Truncate | EventKind::BeforeImage => None,
    }
}
