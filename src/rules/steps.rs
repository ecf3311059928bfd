//! From one row's sequence of events to the rows that it gives to each table.

use std::collections::HashSet;

use typed_index_collections::TiSlice;

use super::admission::Admission;
use super::cdc::EventKind;
use super::event_routing::{EventRouting, Taken, takes_stale_events};
use super::events::{self, Event, Sequence, Truncates};
use super::positions::{NO_POSITION, has_position};
use super::routing::Route;
use super::rows::{KeyedRow, Operation};
use crate::error::Result;
use crate::hash::HashKey;
use crate::index::{Origin, TargetIndex};
use crate::ledger::Coverage;
use crate::model::{Element, Model, Source};
use crate::value::Line;

/// Takes what the events of one batch come to.
pub trait StepSink {
    fn stage(&mut self, keyed: &KeyedRow, operation: Operation, line: &Line) -> Result<()>;

    /// The event is older than one in an earlier batch.
    fn note_stale(&mut self, origin: Origin) -> Result<()>;

    fn note_bad(&mut self, origin: Origin, reason: &str) -> Result<()>;

    /// A line for a message: `orders.csv:12`.
    fn place(&self, origin: Origin) -> String;
}

pub struct Steps<'a> {
    source: &'a Source,
    targets: &'a TiSlice<TargetIndex, &'a Element>,
    routing: EventRouting,
    admission: Admission<'a>,
}

/// A key in one of the tables.
type TableKey = (TargetIndex, HashKey);

impl<'a> Steps<'a> {
    pub fn new(
        model: &Model,
        source: &'a Source,
        route: &'a Route<'a>,
        coverage: &'a Coverage,
    ) -> Self {
        Steps {
            source,
            targets: &route.targets,
            routing: EventRouting::new(model, source, route),
            admission: Admission::new(source, route, coverage),
        }
    }

    pub fn stage(
        &mut self,
        sequence: &Sequence,
        truncates: &Truncates,
        sink: &mut impl StepSink,
    ) -> Result<()> {
        let order_by = &self.source.rules.order;

        for event in &sequence.stale {
            if order_by.spans_batches() && !has_position(&event.order) {
                sink.note_bad(event.line.origin, NO_POSITION)?;
            } else {
                self.stage_stale(event, truncates.have_ended(order_by, event), sink)?;
            }
        }

        let mut steps = sequence.steps().peekable();
        let mut before: &[Event] = &[];
        while let Some(step) = steps.next() {
            self.check_agreement(step, sink)?;

            let is_last = steps.peek().is_none();
            let is_truncated = truncates.have_ended(order_by, &step[0]);
            let keys = self.stage_step(step, is_last, is_truncated, sink)?;
            self.end_other_keys(before, &step[0], &keys, sink)?;
            before = step;
        }
        Ok(())
    }

    fn stage_stale(
        &mut self,
        event: &Event,
        is_truncated: bool,
        sink: &mut impl StepSink,
    ) -> Result<()> {
        if let Some(operation) = operation(event) {
            let line = self.admitted(event);
            for keyed in self.admission.keyed_rows(&line.row) {
                let taken = self.routing.taken[keyed.target];
                if takes_stale_events(self.targets[keyed.target], taken, is_truncated) {
                    sink.stage(&keyed, operation, &line)?;
                }
            }
        }
        sink.note_stale(event.line.origin)
    }

    /// Returns the keys that the step's rows have in the tables.
    fn stage_step(
        &mut self,
        step: &[Event],
        is_last: bool,
        is_truncated: bool,
        sink: &mut impl StepSink,
    ) -> Result<HashSet<TableKey>> {
        let mut keys = HashSet::new();

        for (place, event) in step.iter().enumerate() {
            let Some(operation) = operation(event) else {
                continue;
            };
            if place > 0 && self.is_repeat(event, &step[place - 1]) {
                continue;
            }

            let line = self.admit_filled(event, sink)?;
            for keyed in self.admission.keyed_rows(&line.row) {
                let is_taken = match self.routing.taken[keyed.target] {
                    Taken::All | Taken::Steps => true,
                    Taken::LastStep => {
                        let is_new = !keys.contains(&(keyed.target, keyed.key));
                        is_last && is_new && (place == 0 || self.routing.has_sets)
                    }
                    Taken::Shared => !is_truncated,
                };
                if is_taken {
                    sink.stage(&keyed, operation, &line)?;
                }
            }

            if operation == Operation::Upsert {
                let keyed_rows = self.admission.keyed_rows(&line.row);
                keys.extend(keyed_rows.map(|keyed| (keyed.target, keyed.key)));
            }
        }
        Ok(keys)
    }

    /// Whether an event only repeats the one before, and can be left out. Under `on_bad_row: quarantine` none
    /// can, since a repeat must go into quarantine with its row.
    fn is_repeat(&self, event: &Event, before: &Event) -> bool {
        !self.source.rules.quarantine && event.line.row == before.line.row
    }

    fn admitted(&mut self, event: &Event) -> Line {
        let mut line = event.line.clone();
        if event.kind == EventKind::Delete {
            self.admission.admit_as_deletion(&mut line);
        } else {
            self.admission.admit(&mut line);
        }
        line
    }

    /// Admits an event's line again, since values have been filled in after it was read.
    fn admit_filled(&mut self, event: &Event, sink: &mut impl StepSink) -> Result<Line> {
        let mut line = self.admitted(event);
        if event.kind == EventKind::Upsert {
            self.admission.check_filled(&mut line);
        }

        // A line with older faults has been reported for those.
        if event.line.faults.is_empty() && !line.faults.is_empty() {
            sink.note_bad(line.origin, &line.reason())?;
        }
        Ok(line)
    }

    /// Deletes the keys that the step `before` had, and that the one of `cause` has not.
    fn end_other_keys(
        &mut self,
        before: &[Event],
        cause: &Event,
        keys: &HashSet<TableKey>,
        sink: &mut impl StepSink,
    ) -> Result<()> {
        let source = self.source;

        for event in before
            .iter()
            .filter(|event| event.kind == EventKind::Upsert)
        {
            let mut line = event.line.clone();

            // A deletion row tells when and whence it came.
            line.origin = cause.line.origin;
            let order_columns = source.rules.order.columns.iter().copied();
            for column in order_columns.chain(source.rsrc_column()) {
                if !source.columns[column].is_key {
                    line.row.set(column, cause.line.row.get(column));
                }
            }

            self.admission.admit(&mut line);
            for keyed in self.admission.keyed_rows(&line.row) {
                let is_gone = !keys.contains(&(keyed.target, keyed.key));
                if is_gone && self.routing.taken[keyed.target] == Taken::Steps {
                    sink.stage(&keyed, Operation::Delete, &line)?;
                }
            }
        }
        Ok(())
    }

    fn check_agreement(&self, step: &[Event], sink: &mut impl StepSink) -> Result<()> {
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
                sink.place(other.line.origin)
            );
            sink.note_bad(event.line.origin, &reason)?;
        }
        Ok(())
    }
}

/// A truncate and a before-image name no key to stage.
fn operation(event: &Event) -> Option<Operation> {
    match event.kind {
        EventKind::Upsert => Some(Operation::Upsert),
        EventKind::Delete => Some(Operation::Delete),
        EventKind::Truncate | EventKind::BeforeImage => None,
    }
}
