//! From the collected events to each row's sequence, with what earlier batches have said of it.

use std::collections::{HashMap, HashSet};

use super::collected::{CollectedEvents, read_event};
use super::event_stager::EventStager;
use super::filling::Filling;
use crate::engine::pipeline::context::LoadContext;
use crate::engine::pipeline::staged_batch::StagedBatch;
use crate::engine::pipeline::touched::spared_keys;
use crate::error::Result;
use crate::hash::HashKey;
use crate::rules::carried::OVERTAKEN;
use crate::rules::events::{Event, Known, Sequence, Truncates, Truncation};
use crate::rules::positions::position;
use crate::rules::steps::{StepSink, Steps};
use crate::spill::{Record, lock};
use crate::store::positions::Positions;

/// One row of the source, and its events in any order.
type RowEvents = (HashKey, Vec<Event>);

/// Stages the events, and notes in the batch which rows they touch and which of them are stale or bad.
pub fn stage_events(
    context: &LoadContext,
    collected: &CollectedEvents,
    batch: &mut StagedBatch,
) -> Result<()> {
    let _span = tracing::info_span!("order the events").entered();

    let positions = context.earlier_positions(None)?;
    let truncates = truncates(context, positions.as_ref(), collected)?;
    let source = context.source();
    let truncation = truncates.last(&source.rules.order);
    let mut sequencer = Sequencer {
        context,
        positions: positions.as_ref(),
        truncates: &truncates,
        spared_rows: match &truncation {
            Some(truncation) => spared_keys(truncation, positions.as_ref())?,
            None => HashSet::new(),
        },
        filling: Filling::new(context, positions.as_ref()),
        steps: Steps::new(
            context.engine.model(),
            source,
            context.route,
            context.coverage,
        ),
        stager: EventStager::new(context, batch),
    };

    let key_changes = lock(&collected.key_changes);
    let with_key_changes = sequencer.stage_ordinary_rows(collected, &key_changes)?;
    sequencer.stage(with_key_changes, &key_changes)?;

    let Sequencer {
        mut stager,
        spared_rows,
        ..
    } = sequencer;
    for truncate in &truncates.stale {
        stager.note_stale(truncate.line.origin)?;
    }
    batch.findings = stager.finish()?;
    batch.touched.truncation = truncation;
    batch.touched.spared_rows = spared_rows;
    Ok(())
}

fn truncates(
    context: &LoadContext,
    positions: Option<&Positions>,
    collected: &CollectedEvents,
) -> Result<Truncates> {
    let mut known = known(positions, &[Truncation::KEY])?;
    let earlier = known.remove(&Truncation::KEY).unwrap_or_default();
    let of_batch = std::mem::take(&mut *lock(&collected.truncates));

    Ok(Truncates::new(
        &context.source().rules.order,
        of_batch,
        earlier.position,
    ))
}

fn known(positions: Option<&Positions>, rows: &[HashKey]) -> Result<HashMap<HashKey, Known>> {
    let mut known = HashMap::new();

    if let Some(positions) = positions {
        positions.of_keys(rows, |stored| {
            let of_key = Known {
                position: stored.position.into(),
                carried: stored.carried.into(),
            };
            known.insert(stored.key, of_key);
            Ok(())
        })?;
    }
    Ok(known)
}

struct Sequencer<'a> {
    context: &'a LoadContext<'a>,
    /// There are none if no earlier batch has left any.
    positions: Option<&'a Positions<'a>>,
    truncates: &'a Truncates,
    /// The rows that outlive the batch's truncate.
    spared_rows: HashSet<HashKey>,
    steps: Steps<'a>,
    /// There is none if no cell can say "as before".
    filling: Option<Filling<'a>>,
    stager: EventStager<'a>,
}

impl Sequencer<'_> {
    /// Stages the rows chunk by chunk, except those with an event at the position of a key change.
    /// Those are returned, because the two keys of a key change may lie in different chunks.
    fn stage_ordinary_rows(
        &mut self,
        collected: &CollectedEvents,
        key_changes: &HashSet<Vec<u8>>,
    ) -> Result<Vec<RowEvents>> {
        let source = self.context.source();
        let read = |records: &[Record], rows: &mut Vec<RowEvents>| {
            let events = records.iter().map(|record| read_event(source, record));
            rows.push((records[0].hash_key(), events.collect()));
        };
        let is_of_key_change =
            |event: &Event| key_changes.contains(position(&source.rules.order, &event.order));

        let mut left_out = Vec::new();
        collected.by_row.chunks(read, |mut rows| {
            left_out.extend(rows.extract_if(.., |(_, events)| events.iter().any(is_of_key_change)));
            self.stage(rows, &HashSet::new())
        })?;
        Ok(left_out)
    }

    /// `key_changes` has the positions of the key changes among these rows' events.
    fn stage(&mut self, rows: Vec<RowEvents>, key_changes: &HashSet<Vec<u8>>) -> Result<()> {
        if rows.is_empty() {
            return Ok(());
        }

        let keys: Vec<HashKey> = rows.iter().map(|&(row, _)| row).collect();
        let mut known = known(self.positions, &keys)?;

        let mut sequences = Vec::with_capacity(rows.len());
        for (row, events) in rows {
            let known = known.remove(&row).unwrap_or_default();
            sequences.push(Sequence::new(
                &self.context.source().rules.order,
                row,
                events,
                self.truncates,
                known,
            ));
        }

        if let Some(filling) = &self.filling {
            for origin in filling.fill(&mut sequences, key_changes)? {
                self.stager.note_bad(origin, OVERTAKEN)?;
            }
        }

        for sequence in &sequences {
            if !sequence.events.is_empty() {
                self.spared_rows.remove(&sequence.row);
            }
            self.steps
                .stage(sequence, self.truncates, &mut self.stager)?;
            self.stager.note_touched(sequence)?;
        }
        Ok(())
    }
}
