//! What a format provides, and whom it gives its rows to.

use std::io::{self, Read};

use super::raw_row::RawRow;
use super::text::Text;
use crate::error::{Error, Result};
use crate::source::file_reader::FileReader;
use crate::source::header::{Header, WantedColumns};
use crate::source::input_file::InputFile;

/// How to recognize a kind of file, and how to read it.
pub enum Format {
    Binary {
        /// The bytes that such a file starts with.
        magic: &'static [u8],
        read: fn(&InputFile, &WantedColumns, &mut dyn Consumer) -> Result<()>,
    },
    /// A wrapper around any of the text formats.
    Compressed {
        recognizes: fn(&[u8]) -> bool,
        decompress: fn(FileReader) -> io::Result<Box<dyn Read>>,
    },
    Text {
        /// Is given the start of the text, without its leading white space.
        recognizes: fn(&str, &InputFile) -> bool,
        read: fn(Text, &InputFile, &WantedColumns, &mut dyn Consumer) -> Result<()>,
    },
}

/// What a reader hands its file to: first the header, then the chunks in order. An error from
/// either stops the reader.
pub trait Consumer {
    fn header(&mut self, header: Header) -> Result<()>;
    fn chunk(&mut self, chunk: Box<dyn Chunk>) -> Result<()>;
}

/// What a consumer returns once it has seen enough, since only an error stops a reader. Whoever
/// started the reading drops it, so no user sees it.
pub fn stop_reading() -> Error {
    Error::unreadable("the reading was stopped")
}

/// Some whole rows of a file. The work of splitting them is left to the thread that takes them.
pub trait Chunk: Send {
    fn rows(&self, each: &mut dyn FnMut(RawRow) -> Result<()>) -> Result<()>;
}
