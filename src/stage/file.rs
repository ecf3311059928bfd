//! One file through the workers: this thread reads and cuts it, and they type its rows.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::mpsc::{SyncSender, sync_channel};
use std::sync::{Mutex, OnceLock};

use super::format::{self, Chunk, Consumer, Header};
use super::header::Wanted;
use super::typing::Typing;
use super::{Line, Sink, Stage};
use crate::delta::Origin;
use crate::error::{Error, ErrorKind, Result, count, list, quoted};
use crate::spill::lock;

struct Reading<'a> {
    stage: &'a Stage<'a>,
    file: usize,
    wanted: &'a Wanted<'a>,
    typing: OnceLock<Typing<'a>>,
    failure: OnceLock<Error>,
    /// Twice the last line, plus one if that looks like a total.
    last: AtomicU64,
}

struct Cutter<'r, 'a>(&'r Reading<'a>, SyncSender<Box<dyn Chunk>>);

impl Consumer for Cutter<'_, '_> {
    fn header(&mut self, header: Header) -> Result<()> {
        let Reading { stage, wanted, .. } = *self.0;
        let (blob, titles) = (&stage.blobs[self.0.file], header.titles);
        let typing = Typing::new(stage, blob, wanted, header)?;
        if titles > 0 {
            stage.note(format!("{}: skipped {} above the header", blob.name, count(titles as u64, "line")));
        }
        if typing.unused().next().is_some() {
            stage.note(format!(
                "{}: not in the model, and not loaded: {}",
                blob.name,
                list(typing.unused().map(|name| quoted(name)))
            ));
        }
        Ok(_ = self.0.typing.set(typing))
    }

    fn chunk(&mut self, chunk: Box<dyn Chunk>) -> Result<()> {
        let Reading { stage, failure, .. } = self.0;
        (stage.progress)(
            stage.blobs.iter().map(|blob| blob.reached()).sum(),
            stage.blobs.iter().map(|blob| blob.length).sum(),
        );
        let _ = self.1.send(chunk);
        failure.get().cloned().map_or(Ok(()), Err)
    }
}

impl Reading<'_> {
    fn work(&self, chunk: &dyn Chunk, line: &mut Line, sink: &mut impl Sink) -> Result<()> {
        let (Some(typing), None) = (self.typing.get(), self.failure.get()) else { return Ok(()) };
        let mut last = 0;
        chunk.rows(&mut |raw| {
            last = 2 * raw.line + u64::from(typing.is_total(&raw));
            line.origin = Origin::new(self.file, raw.line);
            typing.apply(&raw, line);
            sink.take(line, &|| raw.shown())
        })?;
        Ok(_ = self.last.fetch_max(last, Relaxed))
    }
}

/// Gives the file's lines to the sinks, in any order. Returns which of the source's columns it has.
pub fn read<S: Sink>(stage: &Stage, file: usize, wanted: &Wanted, sinks: &mut [S]) -> Result<Vec<usize>> {
    let blob = &stage.blobs[file];
    let reading =
        Reading { stage, file, wanted, typing: OnceLock::new(), failure: OnceLock::new(), last: AtomicU64::new(0) };
    let (sender, receiver) = sync_channel::<Box<dyn Chunk>>(2 * sinks.len());
    let cut = std::thread::scope(|scope| {
        // When the last worker is gone, so is the receiver, and the cutter cannot wait for it forever.
        let receiver = std::sync::Arc::new(Mutex::new(receiver));
        for sink in sinks {
            let (reading, receiver) = (&reading, receiver.clone());
            scope.spawn(move || {
                let mut line = Line::default();
                for chunk in std::iter::from_fn(|| lock(&receiver).recv().ok()) {
                    reading.work(&*chunk, &mut line, sink).unwrap_or_else(|error| _ = reading.failure.set(error));
                }
            });
        }
        drop(receiver);
        format::read(blob, wanted, &mut Cutter(&reading, sender))
    });
    // A file that is still being written explains any other fault.
    blob.check_unchanged()?;
    let last = reading.last.load(Relaxed);
    let total = || {
        Error::refused(format!(
            "line {}, the last, looks like a total; remove it, or if it is data, make its first column `verbatim: true`",
            last / 2
        ))
    };
    match reading.failure.get().cloned().or(cut.err()).or_else(|| (last % 2 == 1).then(total)) {
        Some(error) if error.kind() == ErrorKind::Unavailable => Err(error),
        Some(error) => Err(error.at(&blob.name)),
        None => Ok(reading.typing.get().map(Typing::columns).unwrap_or_default()),
    }
}
