//! An input that holds many batches (`ldts: column`): read once, and kept in a temporary file by load date.

use std::collections::BTreeMap;
use std::fs::File;
use std::os::unix::fs::FileExt;
use std::sync::Mutex;

use super::{Fault, Faults, Line, Sink, Stage};
use crate::error::Result;
use crate::spill::{disk_error, join, lock, temporary_file};
use crate::value::{Ldts, Spelling, Type};

#[derive(Default)]
struct Index {
    length: u64,
    /// Where each batch's packed lines lie.
    blocks: BTreeMap<Ldts, Vec<(u64, usize)>>,
}

pub struct Batches {
    file: File,
    index: Mutex<Index>,
}

struct Sorter<'a> {
    stage: &'a Stage<'a>,
    column: usize,
    batches: &'a Batches,
    open: BTreeMap<Ldts, Vec<u8>>,
    bytes: usize,
    faults: Faults,
}

impl Sorter<'_> {
    fn ldts(&self, line: &Line) -> Result<Ldts, String> {
        let source = self.stage.source;
        let (column, mut instant) = (&source.columns[self.column], String::new());
        let zone = source.timezone.clone().filter(|_| column.ty == Type::Timestamp).unwrap_or(jiff::tz::TimeZone::UTC);
        let text = line
            .row
            .get(self.column)
            .ok_or_else(|| format!("column `{}` is empty; give each row its load date", column.name))?;
        let ldts = Type::Timestamptz
            .parse(text, Spelling { zone: Some(&zone), ..Spelling::default() }, &mut instant)
            .and_then(|()| Ldts::parse(&instant));
        ldts.map_err(|why| format!("column `{}`: {text:?} {why}", column.name))
    }

    fn flush(&mut self) -> Result<()> {
        self.bytes = 0;
        let mut index = lock(&self.batches.index);
        std::mem::take(&mut self.open).into_iter().try_for_each(|(ldts, bytes)| {
            let offset = index.length;
            index.length += bytes.len() as u64;
            index.blocks.entry(ldts).or_default().push((offset, bytes.len()));
            self.batches.file.write_all_at(&bytes, offset).map_err(disk_error)
        })
    }
}

impl Sink for Sorter<'_> {
    fn take(&mut self, line: &mut Line, raw: &dyn Fn() -> String) -> Result<()> {
        let ldts = match self.ldts(line) {
            Ok(ldts) => ldts,
            // It belongs to no batch, so no batch could quarantine it.
            Err(message) => {
                line.faults.extend(line.can_read(&[self.column]).then_some(Fault { column: None, message }));
                self.faults.add_line(line);
                return Ok(());
            }
        };
        let open = self.open.entry(ldts).or_default();
        let before = open.len();
        line.pack(&if self.stage.source.quarantine { raw() } else { String::new() }, open);
        self.bytes += open.len() - before;
        if self.bytes > self.stage.workspace.share() / 2 { self.flush() } else { Ok(()) }
    }
}

impl Batches {
    pub fn sort(stage: &Stage, column: usize) -> Result<Batches> {
        let batches = Batches { file: temporary_file()?, index: Mutex::default() };
        let new =
            |_| Sorter { stage, column, batches: &batches, open: BTreeMap::new(), bytes: 0, faults: Faults::default() };
        let (mut sorters, mut faults) = ((0..stage.workspace.threads).map(new).collect::<Vec<_>>(), Faults::default());
        stage.read(&mut sorters)?;
        for mut sorter in sorters {
            sorter.flush()?;
            faults.merge(sorter.faults);
        }
        faults.check(|origin| stage.place(origin)).map(|()| batches)
    }

    pub fn dates(&self) -> Vec<Ldts> {
        lock(&self.index).blocks.keys().copied().collect()
    }

    /// Gives one batch's lines to the sinks.
    pub fn read<S: Sink>(&self, ldts: Ldts, sinks: &mut [S]) -> Result<()> {
        let (blocks, count) = (lock(&self.index).blocks.get(&ldts).cloned().unwrap_or_default(), sinks.len());
        let work = |first: usize, sink: &mut S| {
            let (mut line, mut bytes) = (Line::default(), Vec::new());
            for &(offset, length) in blocks.iter().skip(first).step_by(count) {
                bytes.resize(length, 0);
                self.file.read_exact_at(&mut bytes, offset).map_err(disk_error)?;
                let mut rest = &bytes[..];
                while !rest.is_empty() {
                    let raw;
                    (raw, rest) = line.unpack(rest);
                    sink.take(&mut line, &|| raw.clone())?;
                }
            }
            Ok(())
        };
        std::thread::scope(|scope| {
            let threads: Vec<_> =
                sinks.iter_mut().enumerate().map(|(first, sink)| scope.spawn(move || work(first, sink))).collect();
            threads.into_iter().try_for_each(join)
        })
    }
}
