//! Writing a batch into the journal. Its rows are compressed while it is read, and saved once it
//! has been accepted.

use std::sync::Mutex;

use super::block::BlockWriter;
use super::claims::{Claimant, Claims};
use super::fingerprints::{self, Fingerprint};
use super::header::{Description, Fingerprints, Header, digest, save};
use super::previous::Previous;
use super::row::{self, Fate};
use crate::error::Result;
use crate::ledger::{JournalRef, LoadId};
use crate::rules::shortcut::KeyPrefix;
use crate::spill::{Block, BlockStore, Workspace, lock};
use crate::store::journal::JournalStore;
use crate::value::Line;

/// How a snapshot's fingerprints are made and used. Other batches have none.
#[derive(Clone, Copy)]
pub struct Fingerprinting<'a> {
    pub signature: &'a str,
    pub prefixes_per_row: usize,
    /// The snapshot to store only the difference from.
    pub previous: Option<&'a Previous>,
}

pub struct Recording<'a> {
    fingerprinting: Option<Fingerprinting<'a>>,
    /// What has become of the previous snapshot's rows.
    pub claims: Option<Claims<'a>>,
    store: BlockStore,
    recorded: Mutex<Recorded>,
}

#[derive(Default)]
struct Recorded {
    row_blocks: Blocks,
    fingerprint_blocks: Blocks,
    rows: u64,
    /// Those that the previous snapshot lacks.
    added_rows: u64,
}

#[derive(Default)]
struct Blocks {
    blocks: Vec<Block>,
    digests: Vec<String>,
}

/// One thread's way into a recording.
pub struct Recorder<'a> {
    recording: &'a Recording<'a>,
    row_block: BlockWriter,
    fingerprint_block: BlockWriter,
    encoded: Vec<u8>,
    /// The entry in the fingerprints of the line at hand.
    entry: Vec<u8>,
    claimant: Option<Claimant<'a>>,
    rows: u64,
    added_rows: u64,
}

impl<'a> Recording<'a> {
    pub fn new(workspace: &Workspace, fingerprinting: Option<Fingerprinting<'a>>) -> Result<Self> {
        let previous = fingerprinting.and_then(|fingerprinting| fingerprinting.previous);
        let claims = previous.map(|previous| Claims::new(previous, workspace));
        Ok(Recording {
            fingerprinting,
            claims: claims.transpose()?,
            store: BlockStore::new(workspace),
            recorded: Mutex::default(),
        })
    }

    pub fn recorder(&self) -> Recorder<'_> {
        Recorder {
            recording: self,
            row_block: BlockWriter::default(),
            fingerprint_block: BlockWriter::default(),
            encoded: Vec::new(),
            entry: Vec::new(),
            claimant: self.claims.as_ref().map(Claims::claimant),
            rows: 0,
            added_rows: 0,
        }
    }

    /// Stores the batch of a load. `written_by` is the ledger's entry that will vouch for it.
    pub fn save(
        &self,
        store: &dyn JournalStore,
        load_id: LoadId,
        written_by: LoadId,
        description: Description,
    ) -> Result<JournalRef> {
        let _span = tracing::info_span!("write the journal").entered();
        let recorded = std::mem::take(&mut *lock(&self.recorded));

        let mut blocks = recorded.row_blocks.blocks;
        blocks.extend(recorded.fingerprint_blocks.blocks);
        let mut header = Header {
            description,
            rows: recorded.rows,
            blocks: recorded.row_blocks.digests,
            fingerprints: self.fingerprinting.map(|made| Fingerprints {
                signature: made.signature.into(),
                prefixes: made.prefixes_per_row,
                blocks: recorded.fingerprint_blocks.digests,
            }),
            base: None,
        };

        if let Some(claims) = &self.claims
            && claims.previous.is_base
            && let Some((base, moves)) = claims
                .previous
                .as_base(&claims.moves()?, recorded.added_rows)
        {
            header.base = Some(base);
            blocks.push(self.store.put(moves)?);
        }

        save(store, load_id, written_by, &header, &blocks)
    }

    /// Compresses a block, and adds it to the list that `pick` chooses.
    fn close(&self, block: &mut BlockWriter, pick: fn(&mut Recorded) -> &mut Blocks) -> Result<()> {
        let Some(frame) = block.finish() else {
            return Ok(());
        };
        let digest = digest(&frame);
        let block = self.store.put(frame)?;

        let mut recorded = lock(&self.recorded);
        let list = pick(&mut recorded);
        list.blocks.push(block);
        list.digests.push(digest);
        Ok(())
    }
}

impl Recorder<'_> {
    /// Records a line with no faults if the previous snapshot has it too, and returns whether so.
    #[inline]
    pub fn add_if_unchanged(&mut self, line: &Line, fingerprint: Fingerprint) -> Result<bool> {
        let (Some(claims), Some(claimant)) = (&self.recording.claims, &mut self.claimant) else {
            return Ok(false);
        };
        let Some(entry) = claimant.claim(fingerprint, line.origin)? else {
            return Ok(false);
        };

        self.rows += 1;
        if !claims.previous.is_base {
            entry.clone_into(&mut self.entry);
            self.write(line)?;
        }
        Ok(true)
    }

    /// Records any line. One that has faults is recorded as quarantined.
    #[inline]
    pub fn add(
        &mut self,
        line: &Line,
        mut fingerprint: Fingerprint,
        prefixes: &[KeyPrefix],
    ) -> Result<()> {
        if !line.faults.is_empty() {
            fingerprint = Fingerprint::NONE;
        } else if self.add_if_unchanged(line, fingerprint)? {
            return Ok(());
        }

        self.rows += 1;
        self.added_rows += 1;
        self.entry.clear();
        fingerprints::encode(fingerprint, prefixes, &mut self.entry);
        self.write(line)
    }

    pub fn finish(mut self) -> Result<()> {
        self.close_blocks()?;
        if let Some(claimant) = self.claimant {
            claimant.finish();
        }

        let mut recorded = lock(&self.recording.recorded);
        recorded.rows += self.rows;
        recorded.added_rows += self.added_rows;
        Ok(())
    }

    #[inline]
    fn write(&mut self, line: &Line) -> Result<()> {
        self.encoded.clear();
        row::encode(&Fate::of(line), &line.row, &mut self.encoded);
        self.row_block.push(line.origin, &self.encoded);

        if self.recording.fingerprinting.is_some() {
            self.fingerprint_block.push(line.origin, &self.entry);
        }

        if self.row_block.is_full() {
            self.close_blocks()?;
        }
        Ok(())
    }

    fn close_blocks(&mut self) -> Result<()> {
        let recording = self.recording;

        recording.close(&mut self.row_block, |recorded| &mut recorded.row_blocks)?;
        recording.close(&mut self.fingerprint_block, |recorded| {
            &mut recorded.fingerprint_blocks
        })
    }
}
