//! All that the steps know of the batch at hand.

use crate::engine::handle::Engine;
use crate::error::Result;
use crate::index::Origin;
use crate::ledger::{Coverage, Entry, LoadId};
use crate::model::{Rsrc, Source};
use crate::rules::BatchFacts;
use crate::rules::routing::Route;
use crate::source::{BatchReader, DatedBatches, Sink};
use crate::store::Txn;
use crate::value::Ldts;

#[derive(Clone, Copy)]
pub struct LoadContext<'a> {
    pub engine: &'a Engine,
    pub txn: &'a Txn,
    pub purpose: Purpose,
    pub lines: Lines<'a>,
    pub route: &'a Route<'a>,
    pub ldts: Ldts,
    pub load_id: LoadId,
    pub coverage: &'a Coverage,
    /// No load of the source has this date or a later one.
    pub is_newest: bool,
    pub guards: Guards<'a>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Load,
    /// The batch was loaded before, and goes to tables that have missed it. Its bad rows are in
    /// the table `quarantine` already.
    Replay,
    /// The batch is only staged, for `verify --against`. No line refuses it: each one that a load
    /// would not take is set aside.
    Compare,
}

/// Where the batch's lines come from.
#[derive(Clone, Copy)]
pub struct Lines<'a> {
    pub reader: &'a BatchReader<'a>,
    /// The reader's lines by load date, if its files hold many batches.
    pub dated: Option<&'a DatedBatches>,
}

/// The checks that a batch must pass when it arrives.
#[derive(Clone, Copy, Default)]
pub struct Guards<'a> {
    /// Refuse a snapshot that looks like a failed extract.
    pub shrink: bool,
    /// The loads of later files in the batch's series, whose rows it must not overwrite.
    pub later_in_series: &'a [&'a Entry],
}

impl<'a> LoadContext<'a> {
    pub fn source(&self) -> &'a Source {
        self.lines.reader.source
    }

    pub fn facts(&self) -> BatchFacts {
        BatchFacts {
            ldts: self.ldts,
            is_snapshot: self.source().is_snapshot(),
        }
    }

    /// Gives every line of the batch to one of the sinks. Each sink gets a thread.
    pub fn read_lines<S: Sink>(&self, sinks: &mut [S]) -> Result<()> {
        match self.lines.dated {
            Some(dated) => dated.read(self.ldts, sinks),
            None => self.lines.reader.read(sinks),
        }
    }

    /// A line for a message: `orders.csv:12`.
    pub fn place(&self, origin: Origin) -> String {
        self.lines.reader.place(origin)
    }

    /// Something that the user should hear, and that stops nothing.
    pub fn note(&self, note: String) {
        self.lines.reader.note(note);
    }

    /// The record source of what the batch as a whole says, such as that a row is gone.
    pub fn batch_rsrc(&self) -> &'a str {
        let source = self.source();

        match (&source.rsrc, &self.lines.reader.files.raw[..]) {
            (Rsrc::Constant(text), _) => text,
            (Rsrc::File, [only_file]) => only_file.file_name(),
            (Rsrc::File | Rsrc::Column(_), _) => &source.name,
        }
    }

    /// The record source of one row. `column_value` is its value in the source's `rsrc` column.
    #[inline]
    pub fn row_rsrc<'r>(&self, origin: Origin, column_value: &'r str) -> &'r str
    where
        'a: 'r,
    {
        match &self.source().rsrc {
            Rsrc::Constant(text) => text,
            Rsrc::Column(_) => column_value,
            Rsrc::File => self.lines.reader.files[origin.file()].file_name(),
        }
    }
}
