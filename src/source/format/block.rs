//! The chunk of a format whose reader has split the rows into cells already.

use std::ops::Range;

use super::contract::{Chunk, Consumer};
use super::raw_row::{CellSpan, RawRow};
use crate::error::Result;

const FULL_BLOCK_BYTES: usize = 256 << 10;

/// What a cell or a row counts for besides its text, so that NULLs fill a block too.
const OVERHEAD_BYTES: usize = 8;

#[derive(Default)]
pub struct Block {
    text: String,
    spans: Vec<CellSpan>,
    rows: Vec<BlockRow>,
}

struct BlockRow {
    line: u64,
    spans: Range<usize>,
}

impl Block {
    /// Adds a row, and hands the block on once it is full.
    pub fn add(&mut self, raw: RawRow, consumer: &mut dyn Consumer) -> Result<()> {
        let offset = self.text.len();
        self.text.push_str(raw.text);

        let first_span = self.spans.len();
        self.spans.extend(raw.spans.iter().map(|span| CellSpan {
            kind: span.kind,
            start: offset + span.start,
            end: offset + span.end,
        }));
        self.rows.push(BlockRow {
            line: raw.line,
            spans: first_span..self.spans.len(),
        });

        let bytes = self.text.len() + OVERHEAD_BYTES * (self.spans.len() + self.rows.len());
        if bytes >= FULL_BLOCK_BYTES {
            self.flush(consumer)?;
        }
        Ok(())
    }

    /// Hands on the rows that it has, and starts anew.
    pub fn flush(&mut self, consumer: &mut dyn Consumer) -> Result<()> {
        consumer.chunk(Box::new(std::mem::take(self)))
    }
}

impl Chunk for Block {
    fn rows(&self, each: &mut dyn FnMut(RawRow) -> Result<()>) -> Result<()> {
        for row in &self.rows {
            each(RawRow {
                line: row.line,
                text: &self.text,
                spans: &self.spans[row.spans.clone()],
                flaw: None,
                original: None,
            })?;
        }
        Ok(())
    }
}
