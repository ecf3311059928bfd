//! Looking at the headers of a batch's other files.
//!
//! Spark leaves a NULL out of its object. So one part of a batch may lack a member that the other
//! parts have, and that is no missing column.

use super::context::ReadContext;
use super::format::{self, Chunk, Consumer, stop_reading};
use super::header::{Header, WantedColumns};
use crate::error::Result;
use crate::index::{ColumnIndex, InputIndex};
use crate::spill::lock;

/// Whether some file of the input has this column.
pub fn is_in_any_file(
    context: &ReadContext,
    input: InputIndex,
    wanted: &WantedColumns,
    column: ColumnIndex,
) -> bool {
    let files = || context.files.iter().filter(|file| file.input == input);
    if files().count() < 2 {
        return false;
    }

    let has_column = |file| {
        let mut look = HeaderLook {
            wanted,
            column,
            has_column: false,
        };
        // A fault of the file is reported when its rows are read.
        let _ = format::read(file, wanted, &mut look);
        look.has_column
    };
    *lock(&context.columns_in_any_file)
        .entry((input, column))
        .or_insert_with(|| files().any(has_column))
}

struct HeaderLook<'a> {
    wanted: &'a WantedColumns<'a>,
    column: ColumnIndex,
    has_column: bool,
}

impl Consumer for HeaderLook<'_> {
    fn header(&mut self, header: Header) -> Result<()> {
        let located = self.wanted.locate(&header, |_| true)?;
        self.has_column = !header.has_no_rows && located.cell_of(self.column).is_some();
        Err(stop_reading())
    }

    fn chunk(&mut self, _: Box<dyn Chunk>) -> Result<()> {
        Ok(())
    }
}
