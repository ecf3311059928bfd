//! The rows of old batches that the tables cannot take.

use std::collections::BTreeMap;

use super::batches::Batches;
use crate::error::{Error, Result};
use crate::hash::{HashKey, sha256};
use crate::index::{BatchIndex, Origin};
use crate::source::Faults;
use crate::spill::{Partitions, Writer};
use crate::value::packing::put_serialized;

/// What one thread has found wrong with old batches.
pub struct Findings<'a> {
    batches: &'a Batches<'a>,
    /// A batch with one of these faults cannot be replayed.
    faults: BatchFaults,
    set_aside: Writer<'a>,
}

#[derive(Default)]
pub struct BatchFaults(BTreeMap<BatchIndex, Faults>);

/// A row that is to go into quarantine: its batch, its origin, the reason, and its values as text.
pub type SetAside<'r> = (BatchIndex, u64, &'r str, &'r str);

impl<'a> Findings<'a> {
    pub fn new(batches: &'a Batches<'a>, set_aside: &'a Partitions) -> Self {
        Findings {
            batches,
            faults: BatchFaults::default(),
            set_aside: set_aside.writer(),
        }
    }

    pub fn add_fault(&mut self, batch: BatchIndex, origin: Origin, reason: &str) {
        let faults = self.faults.0.entry(batch).or_default();
        faults.add(origin, || reason.into());
    }

    /// Notes a row for quarantine, if its batch is new to a table. Otherwise the row went into
    /// quarantine when the tables first had the batch.
    pub fn set_aside(
        &mut self,
        batch: BatchIndex,
        origin: Origin,
        reason: &str,
        raw: &str,
    ) -> Result<()> {
        if !self.batches.request.batches[batch].is_new_to_a_table {
            return Ok(());
        }

        // Any key will do that spreads the rows over the partitions.
        let key = HashKey(sha256(&origin.0.to_be_bytes()));
        let row: SetAside = (batch, origin.0, reason, raw);
        self.set_aside.push(&key, |out| put_serialized(&row, out))
    }

    pub fn finish(self, all_faults: &mut BatchFaults) -> Result<()> {
        for (batch, faults) in self.faults.0 {
            all_faults.0.entry(batch).or_default().merge(faults);
        }
        self.set_aside.finish()
    }
}

impl BatchFaults {
    /// The earliest batch that has faults, and the error that lists them.
    pub fn first(&self, batches: &Batches) -> Option<(BatchIndex, Error)> {
        let (&batch, faults) = self.0.first_key_value()?;
        let stamp = batches.stamp(batch);
        Some((batch, faults.check(|origin| stamp.place(origin)).err()?))
    }
}
