//! An input that holds many batches (`ldts: column`). It is read once, and its lines are kept in a
//! temporary file by load date.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::os::unix::fs::FileExt;
use std::sync::Mutex;

use super::batch_reader::BatchReader;
use super::faults::Faults;
use super::input_file::InputFiles;
use super::sink::Sink;
use crate::error::Result;
use crate::index::{ColumnIndex, FileIndex, Origin};
use crate::spill::{disk_error, lock, share_out, temporary_file};
use crate::value::time::UTC;
use crate::value::{Fault, Invalid, Ldts, Line, Spelling, Type, Unreadable};

pub struct DatedBatches {
    file: File,
    contents: Mutex<Contents>,
}

/// What the temporary file holds.
#[derive(Default)]
struct Contents {
    length: u64,
    blocks: BTreeMap<Ldts, Vec<Block>>,
    /// The files that each date has lines of.
    files: BTreeMap<Ldts, BTreeSet<FileIndex>>,
}

/// The lines of one load date.
pub struct DatedBatch<'a> {
    batches: &'a DatedBatches,
    ldts: Ldts,
    /// The files that it comes from, in their order among all. Its lines' origins count only these.
    file_numbers: Vec<FileIndex>,
}

/// Where some packed lines of one batch lie in the file.
#[derive(Clone, Copy)]
struct Block {
    offset: u64,
    length: usize,
}

impl DatedBatches {
    /// Reads all of the reader's lines, and files each under the load date in `column`.
    pub fn sort(reader: &BatchReader, column: ColumnIndex) -> Result<DatedBatches> {
        let batches = DatedBatches {
            file: temporary_file()?,
            contents: Mutex::default(),
        };

        let mut sorters: Vec<_> = (0..reader.workspace.threads)
            .map(|_| Sorter::new(reader, column, &batches))
            .collect();
        reader.read(&mut sorters)?;

        let mut faults = Faults::default();
        for mut sorter in sorters {
            sorter.flush()?;
            faults.merge(sorter.faults);
        }
        faults.check(|origin| reader.place(origin))?;

        Ok(batches)
    }

    /// The batches' load dates, oldest first.
    pub fn dates(&self) -> Vec<Ldts> {
        lock(&self.contents).blocks.keys().copied().collect()
    }

    /// `reader` is the one whose lines were sorted.
    pub fn batch(&self, reader: &BatchReader, ldts: Ldts) -> DatedBatch<'_> {
        let mut file_numbers = lock(&self.contents)
            .files
            .get(&ldts)
            .cloned()
            .unwrap_or_default();

        // The right side of a join has a part in every line, though it is no line's origin.
        for join in &reader.source.joins {
            let of_right_side = reader
                .files
                .iter_enumerated()
                .filter(|(_, file)| file.input == join.right);
            file_numbers.extend(of_right_side.map(|(number, _)| number));
        }

        DatedBatch {
            batches: self,
            ldts,
            file_numbers: file_numbers.into_iter().collect(),
        }
    }

    /// As [`DatedBatches::batch`], but with all of the reader's files, even those that have no line of the date.
    pub fn batch_of_all_files(&self, reader: &BatchReader, ldts: Ldts) -> DatedBatch<'_> {
        DatedBatch {
            batches: self,
            ldts,
            file_numbers: reader.files.keys().collect(),
        }
    }

    fn append(&self, ldts: Ldts, packed_lines: &[u8]) -> Result<()> {
        let mut contents = lock(&self.contents);
        let block = Block {
            offset: contents.length,
            length: packed_lines.len(),
        };
        contents.length += block.length as u64;
        contents.blocks.entry(ldts).or_default().push(block);

        self.file
            .write_all_at(packed_lines, block.offset)
            .map_err(disk_error)
    }
}

impl DatedBatch<'_> {
    /// The files that this batch comes from, out of `all` that were sorted.
    pub fn files(&self, all: &InputFiles) -> InputFiles {
        self.file_numbers
            .iter()
            .map(|&number| all[number].clone())
            .collect()
    }

    /// Gives its lines to the sinks. Each sink gets a thread.
    pub fn read<S: Sink>(&self, sinks: &mut [S]) -> Result<()> {
        let blocks = lock(&self.batches.contents).blocks.get(&self.ldts).cloned();

        share_out(sinks, &blocks.unwrap_or_default(), |sink, &block| {
            self.read_block(block, sink)
        })
    }

    fn read_block(&self, block: Block, sink: &mut impl Sink) -> Result<()> {
        let mut bytes = vec![0; block.length];
        self.batches
            .file
            .read_exact_at(&mut bytes, block.offset)
            .map_err(disk_error)?;

        let mut line = Line::default();
        let mut unread = bytes.as_slice();
        while !unread.is_empty() {
            let (raw, rest) = line.unpack(unread);
            let file = self
                .file_numbers
                .partition_point(|&number| number < line.origin.file());
            line.origin = Origin::new(FileIndex(file), line.origin.line());

            sink.take(&mut line, &|| raw.clone())?;
            unread = rest;
        }

        Ok(())
    }
}

/// Gathers one thread's lines by load date, and writes them out whenever they fill its memory.
struct Sorter<'a> {
    reader: &'a BatchReader<'a>,
    column: ColumnIndex,
    batches: &'a DatedBatches,
    unwritten: BTreeMap<Ldts, Vec<u8>>,
    unwritten_bytes: usize,
    files: BTreeSet<(Ldts, FileIndex)>,
    faults: Faults,
}

impl Sink for Sorter<'_> {
    fn take(&mut self, line: &mut Line, raw: &dyn Fn() -> String) -> Result<()> {
        match self.load_date(line) {
            Ok(ldts) => self.keep(ldts, line, raw),
            Err(message) => {
                self.refuse(line, message);
                Ok(())
            }
        }
    }
}

impl<'a> Sorter<'a> {
    fn new(reader: &'a BatchReader<'a>, column: ColumnIndex, batches: &'a DatedBatches) -> Self {
        Sorter {
            reader,
            column,
            batches,
            unwritten: BTreeMap::new(),
            unwritten_bytes: 0,
            files: BTreeSet::new(),
            faults: Faults::default(),
        }
    }

    fn load_date(&self, line: &Line) -> Result<Ldts, String> {
        let name = &self.reader.source.columns[self.column].name;

        let Some(text) = line.row.get(self.column) else {
            return Err(format!(
                "column `{name}` is empty; give each row its load date"
            ));
        };

        self.instant(text)
            .map_err(|why| format!("column `{name}`: {text:?} {why}"))
    }

    /// A timestamp is in the source's time zone. A date is midnight in UTC.
    fn instant(&self, text: &str) -> Result<Ldts, Invalid> {
        let source = self.reader.source;
        let zone = match (source.columns[self.column].ty, &source.timezone) {
            (Type::Timestamp, Some(zone)) => zone,
            _ => &UTC,
        };
        let spelling = Spelling {
            zone: Some(zone),
            ..Spelling::default()
        };

        let mut instant = String::new();
        Type::Timestamptz.parse(text, spelling, &mut instant)?;
        Ldts::parse(&instant)
    }

    fn keep(&mut self, ldts: Ldts, line: &Line, raw: &dyn Fn() -> String) -> Result<()> {
        let raw = if self.reader.source.rules.quarantine {
            raw()
        } else {
            String::new()
        };

        self.files.insert((ldts, line.origin.file()));

        let packed_lines = self.unwritten.entry(ldts).or_default();
        let length_before = packed_lines.len();
        line.pack(&raw, packed_lines);
        self.unwritten_bytes += packed_lines.len() - length_before;

        if self.unwritten_bytes > self.reader.workspace.share() / 2 {
            self.flush()?;
        }
        Ok(())
    }

    /// Refuses a line with no load date. It belongs to no batch, so no batch could quarantine it.
    fn refuse(&mut self, line: &mut Line, message: String) {
        // If the column is unreadable, the line has a message for that already.
        if line.can_read([self.column]) {
            line.faults.push(Fault {
                unreadable: Unreadable::Row,
                message,
            });
        }

        self.faults.add_line(line);
    }

    fn flush(&mut self) -> Result<()> {
        self.unwritten_bytes = 0;

        for (ldts, packed_lines) in std::mem::take(&mut self.unwritten) {
            self.batches.append(ldts, &packed_lines)?;
        }

        let mut contents = lock(&self.batches.contents);
        for (ldts, file) in std::mem::take(&mut self.files) {
            contents.files.entry(ldts).or_default().insert(file);
        }
        Ok(())
    }
}
