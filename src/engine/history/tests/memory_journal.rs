//! A journal that needs no server.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Mutex;

use crate::error::Result;
use crate::journal::{Description, Fingerprint, Fingerprinting, Previous, Recording};
use crate::ledger::{JournalRef, LoadId};
use crate::model::Model;
use crate::rules::admission::Admission;
use crate::rules::routing::Route;
use crate::rules::testing::vault::{Batch, typed_line};
use crate::spill::{Block, Workspace, lock};
use crate::store::journal::JournalStore;
use crate::value::{Fault, Unreadable};

#[derive(Default)]
pub struct MemoryJournal(Mutex<BTreeMap<LoadId, StoredBatch>>);

struct StoredBatch {
    header: String,
    blocks: Vec<Vec<u8>>,
}

impl MemoryJournal {
    /// Stores an accepted batch. A snapshot is stored as its difference from `base`, if that fits.
    pub fn record(
        &self,
        model: &Model,
        workspace: &Workspace,
        batch: &Batch,
        base: Option<&JournalRef>,
    ) -> JournalRef {
        let source = &batch.source;
        let signature = format!("{source:?}");
        let previous =
            base.and_then(|base| Previous::read(self, workspace, base, &signature).unwrap());
        let fingerprinting = Fingerprinting {
            signature: &signature,
            prefixes_per_row: 0,
            previous: previous.as_ref(),
        };
        let recording =
            Recording::new(workspace, source.is_snapshot().then_some(fingerprinting)).unwrap();

        let route = Route::direct(model, source, |_| true);
        let mut admission = Admission::new(source, &route, &batch.coverage);
        let mut recorder = recording.recorder();
        for (text, number) in batch.lines.iter().zip(1..) {
            let mut line = typed_line(text, number);
            admission.admit(&mut line);
            if batch.rejected.contains(&line.origin) {
                line.faults.push(Fault {
                    unreadable: Unreadable::Nothing,
                    message: "it contradicts another row".into(),
                });
            }
            recorder
                .add(&line, Fingerprint::new(line.row.fingerprint()), &[])
                .unwrap();
        }
        recorder.finish().unwrap();

        let load_id = LoadId(lock(&self.0).len() as i64 + 1);
        let description = Description::new(source, Vec::new(), &batch.coverage, None);
        recording.save(self, load_id, load_id, description).unwrap()
    }
}

impl JournalStore for MemoryJournal {
    fn add_batch(&self, journal: &JournalRef, header: &str, blocks: &[Block]) -> Result<()> {
        let batch = StoredBatch {
            header: header.into(),
            blocks: blocks
                .iter()
                .map(|block| block.read().unwrap().into_owned())
                .collect(),
        };
        lock(&self.0).insert(journal.load_id, batch);
        Ok(())
    }

    fn header(&self, journal: &JournalRef) -> Result<Option<String>> {
        Ok(Some(lock(&self.0)[&journal.load_id].header.clone()))
    }

    fn blocks(
        &self,
        journal: &JournalRef,
        numbers: Range<usize>,
        each: &mut dyn FnMut(usize, &[u8]) -> Result<()>,
    ) -> Result<()> {
        let batches = lock(&self.0);
        numbers
            .into_iter()
            .try_for_each(|number| each(number, &batches[&journal.load_id].blocks[number]))
    }
}
