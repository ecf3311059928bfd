//! Rows that come as cells and not as text: in blocks for the workers, and in a temporary file for a query's result.

use std::fs::File;
use std::io::{BufReader, Read, Seek, Write};

use super::{Cells, Chunk, Consumer, Header, Kind, Raw};
use crate::answer::{Answer, Heading};
use crate::error::Result;
use crate::spill::{disk_error, temporary_file};
use crate::stage::Blob;
use crate::stage::header::Wanted;
use crate::value::{Row, Type};

const BLOCK: usize = 256 << 10;

/// Rows, each with its line and the end of its cells.
#[derive(Default)]
pub struct Block {
    cells: Cells,
    rows: Vec<(u64, usize)>,
}

impl Block {
    /// Adds a row, and hands the block on once it is full.
    pub fn add(&mut self, raw: Raw, out: &mut dyn Consumer) -> Result<()> {
        let start = self.cells.text.len();
        self.cells.text.push_str(raw.text);
        self.cells.spans.extend(raw.spans.iter().map(|&(kind, from, to)| (kind, start + from, start + to)));
        self.rows.push((raw.line, self.cells.spans.len()));
        if self.cells.text.len() + 8 * (self.cells.spans.len() + self.rows.len()) >= BLOCK {
            self.flush(out)
        } else {
            Ok(())
        }
    }

    pub fn flush(&mut self, out: &mut dyn Consumer) -> Result<()> {
        out.chunk(Box::new(std::mem::take(self)))
    }
}

impl Chunk for Block {
    fn rows(&self, each: &mut dyn FnMut(Raw) -> Result<()>) -> Result<()> {
        let mut start = 0;
        self.rows.iter().try_for_each(|&(line, end)| {
            each(Raw { spans: &self.cells.spans[std::mem::replace(&mut start, end)..end], ..self.cells.raw(line) })
        })
    }
}

/// Numbered pieces, kept in a temporary file to be read back in order.
#[derive(Default)]
pub struct Shelf(Option<File>);

impl Shelf {
    pub fn put(&mut self, number: u64, bytes: &[u8]) -> Result<()> {
        let file = match &mut self.0 {
            Some(file) => file,
            none => none.insert(temporary_file()?),
        };
        file.write_all(&[number.to_ne_bytes(), (bytes.len() as u64).to_ne_bytes()].concat())
            .and_then(|()| file.write_all(bytes))
            .map_err(disk_error)
    }

    pub fn each(self, each: impl FnMut(u64, Vec<u8>) -> Result<()>) -> Result<()> {
        self.0.map_or(Ok(()), |mut file| file.rewind().map_err(disk_error).and_then(|()| pieces(file, each)))
    }
}

fn pieces(file: impl Read, mut each: impl FnMut(u64, Vec<u8>) -> Result<()>) -> Result<()> {
    let (mut file, mut head) = (BufReader::new(file), [0; 16]);
    while !std::io::BufRead::fill_buf(&mut file).map_err(disk_error)?.is_empty() {
        file.read_exact(&mut head).map_err(disk_error)?;
        let [number, length] = [0, 1].map(|n| u64::from_ne_bytes(head.as_chunks().0[n]));
        let mut bytes = vec![0; length as usize];
        file.read_exact(&mut bytes).map_err(disk_error)?;
        each(number, bytes)?;
    }
    Ok(())
}

/// Takes a result, and gives it back as an input. It holds packed rows: the names, which columns are text, the rows.
#[derive(Default)]
pub struct Spool {
    shelf: Shelf,
    open: Vec<u8>,
}

impl Answer for Spool {
    fn begin(&mut self, headings: &[Heading]) -> Result<()> {
        self.row(&headings.iter().map(|heading| Some(&heading.name)).collect())?;
        self.row(&headings.iter().map(|heading| (heading.ty == Type::Text).then_some("")).collect())
    }

    fn row(&mut self, row: &Row) -> Result<()> {
        row.pack(&mut self.open);
        if self.open.len() >= BLOCK { self.shelf.put(0, &std::mem::take(&mut self.open)) } else { Ok(()) }
    }
}

impl Spool {
    pub fn finish(mut self, input: usize, name: String) -> Result<Blob> {
        self.shelf.put(0, &self.open)?;
        Blob::new(input, name, self.shelf.0.map_or_else(temporary_file, Ok)?, true)
    }
}

pub fn read(blob: &Blob, _: &Wanted, out: &mut dyn Consumer) -> Result<()> {
    let (mut row, mut cells, mut block, mut kinds, mut number) =
        (Row::default(), Cells::default(), Block::default(), Vec::new(), 0u64);
    pieces(blob.reader(), |_, bytes| {
        let mut rest = &bytes[..];
        while !rest.is_empty() {
            rest = row.unpack(rest);
            match number {
                0 => out.header(Header {
                    names: row.iter().flatten().map(String::from).collect(),
                    point_is_decimal: true,
                    ..Header::default()
                })?,
                1 => {
                    kinds = row.iter().map(|is_text| if is_text.is_some() { Kind::Text } else { Kind::Value }).collect()
                }
                _ => {
                    cells.clear();
                    row.iter().zip(&kinds).enumerate().for_each(|(n, (cell, &kind))| {
                        cells.set(n, cell.map_or(Kind::Null, |_| kind), cell.unwrap_or_default())
                    });
                    block.add(cells.raw(number - 1), out)?;
                }
            }
            number += 1;
        }
        Ok(())
    })?;
    block.flush(out)
}
