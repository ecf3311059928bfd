//! The rows that the model declares as no data: by `skip`, and by `footer`.

use std::collections::VecDeque;

use super::format::{self, Chunk, Consumer, RawRow};
use super::header::{Header, WantedColumns};
use super::input_file::InputFile;
use crate::error::{Error, Result, count};
use crate::model::SkipTest;

/// Each test with the cell that it looks at.
#[derive(Clone, Default)]
pub struct SkippedRows<'a>(pub Vec<(usize, &'a SkipTest)>);

impl SkippedRows<'_> {
    #[inline]
    pub fn has(&self, raw: &RawRow) -> bool {
        self.0.iter().any(|&(cell, test)| {
            // A row that is cut off before the cell must not pass for one that leaves it empty.
            let is_cut_off = raw.flaw.is_some() && cell >= raw.spans.len();

            !is_cut_off && test.holds(raw.text_of(cell).trim())
        })
    }
}

/// As [`format::read`], but it keeps the last rows back that the model calls the `footer`.
pub fn read_above_footer(
    file: &InputFile,
    wanted: &WantedColumns,
    consumer: &mut dyn Consumer,
) -> Result<()> {
    let footer = wanted.dialect.footer;
    if footer == 0 {
        return format::read(file, wanted, consumer);
    }

    let mut holder = FooterHolder {
        consumer,
        footer,
        held: VecDeque::new(),
    };
    format::read(file, wanted, &mut holder)?;
    holder.finish()
}

/// Hands a chunk on once enough rows have followed it.
struct FooterHolder<'a> {
    consumer: &'a mut dyn Consumer,
    footer: usize,
    held: VecDeque<FirstRowsOf>,
}

/// A chunk that gives only its first `rows` rows.
struct FirstRowsOf {
    chunk: Box<dyn Chunk>,
    rows: usize,
}

impl FooterHolder<'_> {
    fn held_rows(&self) -> usize {
        self.held.iter().map(|held| held.rows).sum()
    }

    fn finish(mut self) -> Result<()> {
        let Some(rows) = self.held_rows().checked_sub(self.footer) else {
            return Err(Error::unreadable(format!(
                "it has fewer than the {} of the source's `footer`; it may be cut off, so have it \
                 delivered again",
                count(self.footer as u64, "row")
            )));
        };

        match self.held.pop_front() {
            Some(last_with_data) => self.consumer.chunk(Box::new(FirstRowsOf {
                rows,
                ..last_with_data
            })),
            None => Ok(()),
        }
    }
}

impl Consumer for FooterHolder<'_> {
    fn header(&mut self, header: Header) -> Result<()> {
        self.consumer.header(header)
    }

    fn chunk(&mut self, chunk: Box<dyn Chunk>) -> Result<()> {
        let mut rows = 0;
        chunk.rows(&mut |_| {
            rows += 1;
            Ok(())
        })?;
        self.held.push_back(FirstRowsOf { chunk, rows });

        let mut spare_rows = self.held_rows().saturating_sub(self.footer);
        while let Some(first) = self.held.pop_front_if(|first| first.rows <= spare_rows) {
            spare_rows -= first.rows;
            self.consumer.chunk(first.chunk)?;
        }
        Ok(())
    }
}

impl Chunk for FirstRowsOf {
    fn rows(&self, each: &mut dyn FnMut(RawRow) -> Result<()>) -> Result<()> {
        let mut wanted = 0..self.rows;

        self.chunk.rows(&mut |raw| match wanted.next() {
            Some(_) => each(raw),
            None => Ok(()),
        })
    }
}
