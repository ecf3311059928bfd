//! Reading one file on several threads. The calling thread cuts the file into chunks, and a worker
//! for each sink types their rows.

use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::sync::{Arc, Mutex, OnceLock};

use super::context::ReadContext;
use super::file_checks::FileChecks;
use super::format::{Chunk, Consumer};
use super::header::{Header, WantedColumns};
use super::input_file::InputFile;
use super::no_data::read_above_footer;
use super::sink::Sink;
use super::trailer::FileTotals;
use super::typing::RowParser;
use crate::error::{Error, ErrorKind, Result, count, quoted};
use crate::index::{ColumnIndex, FileIndex, Origin};
use crate::spill::lock;
use crate::value::Line;

const QUEUED_CHUNKS_PER_WORKER: usize = 2;

/// Gives the file's lines to the sinks, in any order. Returns the source's columns that it has, if it
/// has a header.
pub fn read_file<S: Sink>(
    context: &ReadContext,
    index: FileIndex,
    wanted: &WantedColumns,
    sinks: &mut [S],
) -> Result<Option<FileColumns>> {
    let file = &context.files[index];
    let reading = Reading {
        context,
        index,
        file,
        wanted,
        parser: OnceLock::new(),
        failure: OnceLock::new(),
        checks: Mutex::default(),
    };

    let outcome = reading.run(sinks);
    context.finish(file);

    // A change to the file is reported first, since it would explain any other fault.
    file.check_unchanged()?;

    match outcome {
        Ok(()) => Ok(reading.columns()),
        // A full disk or a lost connection is not the fault of the file.
        Err(error) if error.kind() == ErrorKind::Unavailable => Err(error),
        Err(error) => Err(error.at(&file.name)),
    }
}

pub struct FileColumns {
    pub columns: Vec<ColumnIndex>,
    /// The file's format names all of its columns, as JSON does not.
    pub are_all: bool,
}

/// What the cutting thread and the workers share.
struct Reading<'a> {
    context: &'a ReadContext<'a>,
    index: FileIndex,
    file: &'a InputFile,
    wanted: &'a WantedColumns<'a>,
    /// It is set once the header is known, which is before the first chunk.
    parser: OnceLock<RowParser<'a>>,
    /// The first error of any worker.
    failure: OnceLock<Error>,
    checks: Mutex<FileChecks>,
}

impl Reading<'_> {
    fn run<S: Sink>(&self, sinks: &mut [S]) -> Result<()> {
        let (sender, receiver) = sync_channel(QUEUED_CHUNKS_PER_WORKER * sinks.len());

        let cutting = std::thread::scope(|scope| {
            let receiver = Arc::new(Mutex::new(receiver));
            for sink in sinks {
                let receiver = receiver.clone();
                scope.spawn(move || self.work(&receiver, sink));
            }

            // The receiver must go with the last worker, or this thread could wait for it forever.
            drop(receiver);

            let mut dispatcher = Dispatcher {
                reading: self,
                sender,
            };
            read_above_footer(self.file, self.wanted, &mut dispatcher)
        });

        self.check_workers()?;
        cutting?;

        let source = self.context.source;
        match (self.parser.get(), source.controls.trailer()) {
            (Some(parser), _) => self.finish(parser),
            (None, Some(trailer)) => FileTotals::default().check(source, trailer),
            (None, None) => Ok(()),
        }
    }

    /// Concludes from all rows.
    fn finish(&self, parser: &RowParser) -> Result<()> {
        let context = self.context;
        let checks = std::mem::take(&mut *lock(&self.checks));

        let skipped_rows = checks.skipped_rows + self.wanted.dialect.footer as u64;
        if skipped_rows > 0 {
            lock(&context.skipped_rows).insert(self.index, skipped_rows);
            context.note(format!(
                "{}: skipped {} by `skip` and `footer`",
                self.file.name,
                count(skipped_rows, "row")
            ));
        }

        // Conventions are checked before totals, since a value that was misread would explain a wrong total.
        parser.conclude(context)?;
        checks.finish(context, self.file, parser)
    }

    /// Takes chunks until there are no more. It goes on after a failure, so that the cutting thread
    /// is not left waiting for room in the queue.
    fn work(&self, chunks: &Mutex<Receiver<Box<dyn Chunk>>>, sink: &mut impl Sink) {
        let next_chunk = || lock(chunks).recv().ok();
        let mut line = Line::default();

        while let Some(chunk) = next_chunk() {
            if self.failure.get().is_some() {
                continue;
            }
            if let Err(error) = self.parse_chunk(&*chunk, &mut line, sink) {
                self.failure.get_or_init(|| error);
            }
        }
    }

    fn parse_chunk(&self, chunk: &dyn Chunk, line: &mut Line, sink: &mut impl Sink) -> Result<()> {
        let parser = self.parser.get().expect("the header precedes all chunks");
        let mut checks = FileChecks::default();

        chunk.rows(&mut |raw| {
            if let Some(found) = parser.as_trailer(&raw) {
                checks.trailer_totals.add_trailer(found);
                return Ok(());
            }
            if parser.skipped.has(&raw) {
                checks.skipped_rows += 1;
                return Ok(());
            }

            if let Some(refusal) = &parser.refusal {
                return Err(refusal.clone());
            }

            line.origin = Origin::new(self.index, raw.line);
            parser.parse(&raw, line);
            checks.add(parser, &raw, line);

            sink.take(line, &|| raw.quarantine_text())
        })?;

        lock(&self.checks).merge(checks);
        Ok(())
    }

    fn check_workers(&self) -> Result<()> {
        match self.failure.get() {
            Some(error) => Err(error.clone()),
            None => Ok(()),
        }
    }

    fn columns(&self) -> Option<FileColumns> {
        let parser = self.parser.get()?;
        Some(FileColumns {
            columns: parser.columns(),
            are_all: !parser.header.is_json,
        })
    }
}

/// Takes what the format's reader finds, and hands it to the workers.
struct Dispatcher<'r, 'a> {
    reading: &'r Reading<'a>,
    sender: SyncSender<Box<dyn Chunk>>,
}

impl Consumer for Dispatcher<'_, '_> {
    fn header(&mut self, header: Header) -> Result<()> {
        let Reading {
            context,
            file,
            wanted,
            ..
        } = *self.reading;

        let title_lines = header.title_lines;
        let parser = RowParser::new(context, file, wanted, header)?;

        if title_lines > 0 {
            let lines = count(title_lines as u64, "line");
            context.note(format!("{}: skipped {lines} above the header", file.name));
        }

        let unused = parser.unused_names();
        lock(&context.unread_names).extend(unused.iter().map(|name| name.to_string()));
        if !unused.is_empty() {
            context.note_not_loaded(file, unused.into_iter().map(quoted));
        }

        self.reading.parser.get_or_init(|| parser);
        Ok(())
    }

    fn chunk(&mut self, chunk: Box<dyn Chunk>) -> Result<()> {
        self.reading.context.report_progress(self.reading.file);

        // This fails only if every worker has panicked, which the end of their scope reports.
        let _ = self.sender.send(chunk);

        self.reading.check_workers()
    }
}
