//! Rows from a query or a library's caller, kept in a temporary file and read like any other input.
//!
//! The file's first piece holds the columns. Each of the others holds the number of rows before it, and then packed rows.

use std::sync::Arc;

use super::contract::Consumer;
use super::piece_file::{PieceReader, PieceWriter};
use super::raw_row::{CellBuffer, CellKind};
use crate::answer::{Answer, Heading};
use crate::error::Result;
use crate::index::InputIndex;
use crate::source::format::{Chunk, RawRow};
use crate::source::header::Header;
use crate::source::input_file::InputFile;
use crate::value::packing::{Unpacker, put_bytes};
use crate::value::{Row, Type};

const PIECE_BYTES: usize = 256 << 10;

/// Takes one result, and gives it back as an input file.
#[derive(Default)]
pub struct Spool {
    pieces: PieceWriter,
    unwritten_rows: Vec<u8>,
    rows: u64,
}

impl Answer for Spool {
    fn begin(&mut self, headings: &[Heading]) -> Result<()> {
        self.pieces.write(&Columns::pack(headings))
    }

    fn row(&mut self, row: &Row) -> Result<()> {
        if self.unwritten_rows.is_empty() {
            self.unwritten_rows.extend(self.rows.to_ne_bytes());
        }
        row.pack(&mut self.unwritten_rows);
        self.rows += 1;

        if self.unwritten_rows.len() >= PIECE_BYTES {
            self.flush()?;
        }
        Ok(())
    }
}

impl Spool {
    /// `name` stands for the rows in messages.
    pub fn finish(mut self, input: InputIndex, name: String) -> Result<InputFile> {
        if !self.unwritten_rows.is_empty() {
            self.flush()?;
        }

        InputFile::spooled(input, name, self.pieces.finish()?)
    }

    fn flush(&mut self) -> Result<()> {
        self.pieces.write(&self.unwritten_rows)?;
        self.unwritten_rows.clear();
        Ok(())
    }
}

#[derive(Default)]
struct Columns {
    names: Vec<String>,
    kinds: Vec<CellKind>,
}

impl Columns {
    fn pack(headings: &[Heading]) -> Vec<u8> {
        let mut piece = Vec::new();

        for heading in headings {
            put_bytes(heading.name.as_bytes(), &mut piece);
            piece.push(u8::from(heading.ty == Type::Text));
        }

        piece
    }

    fn unpack(piece: &[u8]) -> Columns {
        let mut packed = Unpacker::new(piece);
        let mut columns = Columns::default();

        while !packed.rest().is_empty() {
            columns.names.push(packed.text().into());

            let is_text = packed.byte() != 0;
            let kind = if is_text {
                CellKind::Text
            } else {
                CellKind::Value
            };
            columns.kinds.push(kind);
        }

        columns
    }
}

pub fn read(file: &InputFile, consumer: &mut dyn Consumer) -> Result<()> {
    let mut pieces = PieceReader::new(file.reader()?);

    let Some(first_piece) = pieces.next_piece()? else {
        return Ok(());
    };
    let Columns { names, kinds } = Columns::unpack(&first_piece);
    consumer.header(Header::of_machine_format(names))?;

    let kinds: Arc<[CellKind]> = kinds.into();
    while let Some(piece) = pieces.next_piece()? {
        consumer.chunk(Box::new(PackedRows {
            piece,
            kinds: kinds.clone(),
        }))?;
    }
    Ok(())
}

struct PackedRows {
    piece: Vec<u8>,
    kinds: Arc<[CellKind]>,
}

impl Chunk for PackedRows {
    fn rows(&self, each: &mut dyn FnMut(RawRow) -> Result<()>) -> Result<()> {
        let mut packed = Unpacker::new(&self.piece);
        let mut row_number = u64::from_ne_bytes(packed.array());
        let mut unread = packed.rest();
        let mut row = Row::default();
        let mut cells = CellBuffer::default();

        while !unread.is_empty() {
            unread = row.unpack(unread);
            row_number += 1;
            fill_cells(&row, &self.kinds, &mut cells);
            each(cells.row(row_number))?;
        }
        Ok(())
    }
}

fn fill_cells(row: &Row, kinds: &[CellKind], cells: &mut CellBuffer) {
    cells.clear();

    for (value, &kind) in row.iter().zip(kinds) {
        match value {
            Some(text) => cells.push(kind, text),
            None => cells.push(CellKind::Null, ""),
        }
    }
}
