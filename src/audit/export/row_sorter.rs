//! Sorting an export's rows by their columns, with NULLs last.

use crate::answer::Heading;
use crate::error::Result;
use crate::spill::{RunWriter, Sorter};
use crate::value::Row;

/// One thread's share. A record's body is the packed row as it is shown.
pub struct RowSorter<'a> {
    headings: &'a [Heading],
    writer: RunWriter<'a>,
    key: Vec<u8>,
    key_of_cell: Vec<u8>,
    shown: Row,
    body: Vec<u8>,
}

impl<'a> RowSorter<'a> {
    pub fn new(sorter: &'a Sorter, headings: &'a [Heading]) -> Self {
        RowSorter {
            headings,
            writer: sorter.writer(),
            key: Vec::new(),
            key_of_cell: Vec::new(),
            shown: Row::default(),
            body: Vec::new(),
        }
    }

    /// Cells past the headings are left out.
    pub fn push(&mut self, row: &Row) -> Result<()> {
        self.key.clear();
        self.shown.reset(0);
        for (heading, value) in self.headings.iter().zip(row.iter()) {
            self.shown
                .push(value.map(|value| heading.ty.with_scale(value)).as_deref());
            self.key_of_cell.clear();
            if let Some(value) = value {
                heading.ty.sort_key(value, &mut self.key_of_cell);
            }
            self.key.push(u8::from(value.is_none()));
            put_delimited(&self.key_of_cell, &mut self.key);
        }

        self.body.clear();
        self.shown.pack(&mut self.body);
        self.writer.push(&self.key, &self.body)
    }

    pub fn finish(self) -> Result<()> {
        self.writer.finish()
    }
}

/// Two zeros end a part of a key. They sort before whatever a longer part goes on with, since a zero within
/// a part is followed by a one.
fn put_delimited(part: &[u8], key: &mut Vec<u8>) {
    for piece in part.split_inclusive(|&byte| byte == 0) {
        key.extend_from_slice(piece);
        if piece.ends_with(&[0]) {
            key.push(1);
        }
    }
    key.extend([0, 0]);
}
