//! File formats. A reader finds the header, and cuts the rest into chunks that any thread can turn into rows.

mod delimited;
mod excel;
mod json_lines;
mod parquet;
mod recalculation;
pub mod spool;
mod text;
mod tokens;

use std::io::Read;
use std::panic::{AssertUnwindSafe, catch_unwind};

use super::Blob;
use super::header::Wanted;
use crate::error::{Error, Result};

/// How a cell's text is to be taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Null,
    /// As a person or a spreadsheet wrote it: it is trimmed, and empty means NULL.
    Written,
    /// The same, with a carriage return in it, which comes and goes with the file's line ends.
    Lines,
    /// A string that is kept exactly.
    Text,
    /// The same, from JSON. In a `jsonb` column it is a JSON string, and not the text of a document.
    JsonString,
    /// A number, date or the like in a machine's spelling.
    Value,
    /// A timestamp that is in UTC, though its text does not say so.
    Utc,
    /// Bytes in hex. Old writers store text so.
    Bytes,
    /// A spreadsheet's number.
    Float,
    /// It has no value. Its text says why.
    Broken,
}

/// A cell's kind, and its start and end in the row's text.
pub type Span = (Kind, usize, usize);

/// A row as its file has it.
#[derive(Clone, Copy)]
pub struct Raw<'a> {
    pub line: u64,
    pub text: &'a str,
    pub spans: &'a [Span],
    /// Why its cells cannot be trusted.
    pub flaw: Option<&'a str>,
    /// Its text in the file, if that is text.
    pub original: Option<&'a str>,
}

impl<'a> Raw<'a> {
    #[inline]
    pub fn cell(&self, cell: usize) -> (Kind, &'a str) {
        self.spans.get(cell).map_or((Kind::Null, ""), |&(kind, start, end)| (kind, &self.text[start..end]))
    }

    pub fn texts(self) -> impl Iterator<Item = &'a str> {
        (0..self.spans.len()).map(move |cell| self.cell(cell).1)
    }

    /// For the quarantine.
    pub fn shown(&self) -> String {
        let cells = (0..self.spans.len())
            .map(|cell| Some(self.cell(cell)).filter(|(kind, _)| *kind != Kind::Null).map(|(_, text)| text));
        self.original.map_or_else(|| serde_json::Value::from_iter(cells).to_string(), String::from)
    }
}

/// A row's cells, while they are put together.
#[derive(Clone, Default)]
pub struct Cells {
    text: String,
    spans: Vec<Span>,
}

impl Cells {
    pub fn clear(&mut self) {
        self.text.clear();
        self.spans.clear();
    }

    pub fn set(&mut self, cell: usize, kind: Kind, text: &str) {
        self.spans.resize(self.spans.len().max(cell + 1), (Kind::Null, 0, 0));
        self.spans[cell] = (kind, self.text.len(), self.text.len() + text.len());
        self.text.push_str(text);
    }

    pub fn raw(&self, line: u64) -> Raw<'_> {
        Raw { line, text: &self.text, spans: &self.spans, flaw: None, original: None }
    }
}

#[derive(Clone, Default)]
pub struct Header {
    pub names: Vec<String>,
    /// The line that it stands on, if the format has lines.
    pub line: Option<u64>,
    /// How many lines with text stand above it.
    pub titles: usize,
    /// `1.250` is one and a quarter.
    pub point_is_decimal: bool,
}

pub trait Chunk: Send {
    fn rows(&self, each: &mut dyn FnMut(Raw) -> Result<()>) -> Result<()>;
}

/// What a reader hands its file to: first the header, then the chunks in order.
pub trait Consumer {
    fn header(&mut self, header: Header) -> Result<()>;
    fn chunk(&mut self, chunk: Box<dyn Chunk>) -> Result<()>;
}

type Reader = fn(&Blob, &Wanted, &mut dyn Consumer) -> Result<()>;

/// Each format by its first bytes. A file's name may lie.
const FORMATS: [(&[u8], Reader); 6] = [
    (b"PAR1", parquet::read),
    (b"PK\x03\x04", excel::read),
    (b"\xD0\xCF\x11\xE0", |_, _, _| {
        Err(Error::refused("this is an old .xls workbook, or one with a password; save it as .xlsx without one"))
    }),
    (b"\x1F\x8B", |blob, wanted, out| {
        text::read(&mut flate2::read::MultiGzDecoder::new(blob.reader()), blob, wanted, out)
    }),
    (b"\x28\xB5\x2F\xFD", |blob, wanted, out| {
        text::read(&mut zstd::Decoder::new(blob.reader()).map_err(damaged)?, blob, wanted, out)
    }),
    (b"", |blob, wanted, out| text::read(&mut blob.reader(), blob, wanted, out)),
];

pub fn read(blob: &Blob, wanted: &Wanted, out: &mut dyn Consumer) -> Result<()> {
    let mut start = Vec::new();
    blob.reader().take(8).read_to_end(&mut start).map_err(damaged)?;
    let format = FORMATS.iter().find(|(magic, _)| !blob.is_spool && start.starts_with(magic));
    let reader = format.map_or(spool::read as Reader, |(_, reader)| *reader);
    // The libraries for binary formats panic on some damaged files.
    catch_unwind(AssertUnwindSafe(|| reader(blob, wanted, out)))
        .unwrap_or_else(|_| Err(damaged("its structure contradicts itself")))
}

fn damaged(why: impl std::fmt::Display) -> Error {
    Error::refused(format!("the file is damaged or cut off ({why}); have it delivered again"))
}
