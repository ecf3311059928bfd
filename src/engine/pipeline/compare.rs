//! Step 3: running the rules over a table's staged and stored rows, on all threads.

use crate::engine::rows::RecordForm;
use crate::error::Result;
use crate::hash::HashKey;
use crate::model::Element;
use crate::rules::decide::Decider;
use crate::rules::{BatchFacts, Decision};
use crate::spill::{Groups, Partitions, Record, in_order, sorted_parts};
use crate::store::Copy;

/// Acts on the rules' decisions, on one thread.
pub trait ChangeSink: Send {
    /// May append rows for COPY to `out`.
    fn take(&mut self, group: HashKey, decision: &Decision, out: &mut Vec<u8>) -> Result<()>;
}

/// Uses both sides up. `send` gets what the sinks append in key order, which keeps the inserts into
/// the primary key's index sequential.
pub fn compare<S: ChangeSink>(
    element: &Element,
    batch: BatchFacts,
    staged: &Partitions,
    stored: &Partitions,
    sinks: &mut [S],
    send: impl FnMut(Vec<u8>) -> Result<()>,
) -> Result<()> {
    let compare_partition =
        |sink: &mut S, partition, send: &mut dyn FnMut(Vec<u8>) -> Result<()>| {
            sorted_parts(staged, stored, partition, &mut |groups| {
                compare_groups(element, batch, groups, sink, send)
            })
        };

    in_order(sinks, compare_partition, send)
}

fn compare_groups(
    element: &Element,
    batch: BatchFacts,
    groups: Groups,
    sink: &mut impl ChangeSink,
    send: &mut dyn FnMut(Vec<u8>) -> Result<()>,
) -> Result<()> {
    let form = RecordForm::of(element);
    let mut decider = Decider::new(element, batch);
    let mut staged = Vec::new();
    let mut stored = Vec::new();
    let mut out = Vec::new();

    for (staged_records, stored_records) in groups {
        staged.clear();
        staged.extend(staged_records.iter().map(|record| form.staged(record)));
        stored.clear();
        stored.extend(stored_records.iter().map(|record| form.stored(record)));

        let decision = decider.decide(&mut stored, &mut staged);
        let group = staged_records
            .iter()
            .chain(stored_records)
            .next()
            .map(Record::hash_key);
        sink.take(group.expect("a group has a record"), decision, &mut out)?;

        if out.len() >= Copy::CHUNK {
            // The margin is for the row that crosses the limit.
            let next = Vec::with_capacity(Copy::CHUNK + 1024);
            send(std::mem::replace(&mut out, next))?;
        }
    }

    if !out.is_empty() {
        send(out)?;
    }
    Ok(())
}
