//! Pieces of bytes in a temporary file, to be read back in the order in which they were written.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, Write};

use crate::error::Result;
use crate::spill::{disk_error, temporary_file};

/// The file is made with the first piece. Each piece has its length in front.
#[derive(Default)]
pub struct PieceWriter {
    file: Option<File>,
}

impl PieceWriter {
    pub fn write(&mut self, piece: &[u8]) -> Result<()> {
        let file = match &mut self.file {
            Some(file) => file,
            None => self.file.insert(temporary_file()?),
        };

        file.write_all(&piece.len().to_ne_bytes())
            .map_err(disk_error)?;
        file.write_all(piece).map_err(disk_error)
    }

    /// The file, ready to be read from its start.
    pub fn finish(self) -> Result<File> {
        let Some(mut file) = self.file else {
            return temporary_file();
        };

        file.rewind().map_err(disk_error)?;
        Ok(file)
    }
}

pub struct PieceReader<R> {
    file: BufReader<R>,
}

impl<R: Read> PieceReader<R> {
    pub fn new(file: R) -> Self {
        PieceReader {
            file: BufReader::new(file),
        }
    }

    pub fn next_piece(&mut self) -> Result<Option<Vec<u8>>> {
        self.read_piece().map_err(disk_error)
    }

    fn read_piece(&mut self) -> io::Result<Option<Vec<u8>>> {
        if self.file.fill_buf()?.is_empty() {
            return Ok(None);
        }

        let mut length = [0; size_of::<usize>()];
        self.file.read_exact(&mut length)?;

        let mut piece = vec![0; usize::from_ne_bytes(length)];
        self.file.read_exact(&mut piece)?;
        Ok(Some(piece))
    }
}
