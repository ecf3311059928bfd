//! Writing a batch into the journal. Its rows are compressed while it is read, and saved once it
//! has been accepted.

use std::sync::Mutex;

use super::block::BlockWriter;
use super::header::{Description, Header, digest};
use super::previous::Previous;
use super::row::{self, Fate};
use crate::error::Result;
use crate::ledger::{JournalRef, LoadId};
use crate::spill::{Block, BlockStore, Workspace, lock};
use crate::store::{self, Txn};
use crate::value::Line;

pub struct Recording<'a> {
    previous: Option<&'a Previous>,
    store: BlockStore,
    recorded: Mutex<Recorded>,
}

#[derive(Default)]
struct Recorded {
    blocks: Vec<Block>,
    digests: Vec<String>,
    rows: u64,
    /// Those that the previous snapshot lacks.
    added_rows: u64,
}

/// One thread's way into a recording.
pub struct Recorder<'a> {
    recording: &'a Recording<'a>,
    block: BlockWriter,
    encoded_row: Vec<u8>,
    expected_position: usize,
    rows: u64,
    added_rows: u64,
}

impl<'a> Recording<'a> {
    /// With a `previous` snapshot, only the difference from that is kept.
    pub fn new(workspace: &Workspace, previous: Option<&'a Previous>) -> Self {
        if let Some(previous) = previous {
            previous.reset();
        }

        Recording {
            previous,
            store: BlockStore::new(workspace),
            recorded: Mutex::default(),
        }
    }

    pub fn recorder(&self) -> Recorder<'_> {
        Recorder {
            recording: self,
            block: BlockWriter::default(),
            encoded_row: Vec::new(),
            expected_position: 0,
            rows: 0,
            added_rows: 0,
        }
    }

    /// Stores the batch of a load. `written_by` is the ledger's entry that will vouch for it.
    pub fn save(
        &self,
        txn: &Txn,
        load_id: LoadId,
        written_by: LoadId,
        description: Description,
    ) -> Result<JournalRef> {
        let _span = tracing::info_span!("write the journal").entered();
        let mut recorded = std::mem::take(&mut *lock(&self.recorded));

        let mut header = Header {
            description,
            rows: recorded.rows,
            blocks: recorded.digests,
            base: None,
        };
        if let Some(previous) = self.previous
            && let Some((base, moves)) = previous.as_base(recorded.added_rows)
        {
            header.base = Some(base);
            recorded.blocks.push(self.store.put(moves)?);
        }

        let text = serde_json::to_string(&header).expect("a header is valid JSON");
        let journal = JournalRef {
            load_id,
            written_by,
            sha256: digest(text.as_bytes()),
        };

        store::journal::add(
            txn,
            &journal,
            &text,
            recorded.blocks.iter().map(Block::read),
        )?;
        Ok(journal)
    }
}

impl Recorder<'_> {
    /// A line that has faults is recorded as quarantined.
    #[inline]
    pub fn add(&mut self, line: &Line) -> Result<()> {
        self.rows += 1;
        self.encoded_row.clear();
        row::encode(&Fate::of(line), &line.row, &mut self.encoded_row);

        if let Some(previous) = self.recording.previous
            && previous.claim(&self.encoded_row, line.origin, &mut self.expected_position)
        {
            return Ok(());
        }

        self.added_rows += 1;
        self.block.push(line.origin, &self.encoded_row);
        if self.block.is_full() {
            self.close_block()?;
        }
        Ok(())
    }

    pub fn finish(mut self) -> Result<()> {
        self.close_block()?;

        let mut recorded = lock(&self.recording.recorded);
        recorded.rows += self.rows;
        recorded.added_rows += self.added_rows;
        Ok(())
    }

    fn close_block(&mut self) -> Result<()> {
        let Some(frame) = self.block.finish() else {
            return Ok(());
        };
        let digest = digest(&frame);
        let block = self.recording.store.put(frame)?;

        let mut recorded = lock(&self.recording.recorded);
        recorded.blocks.push(block);
        recorded.digests.push(digest);
        Ok(())
    }
}
