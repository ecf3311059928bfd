//! All that the steps know of the batch at hand.

use typed_index_collections::TiSlice;

use super::later_files::LaterFiles;
use crate::engine::handle::Engine;
use crate::error::Result;
use crate::index::{FileIndex, Origin, TargetIndex};
use crate::journal::{Fingerprinting, JournaledBatch, Previous};
use crate::ledger::{Coverage, LoadId};
use crate::model::{Check, Element, Rsrc, Source};
use crate::rules::restatement::Affected;
use crate::rules::routing::Route;
use crate::rules::{BatchFacts, positions};
use crate::source::{BatchReader, DatedBatch, Sink};
use crate::store::Txn;
use crate::store::positions::Positions;
use crate::value::Ldts;

#[derive(Clone, Copy)]
pub struct LoadContext<'a> {
    pub engine: &'a Engine,
    pub txn: &'a Txn,
    pub purpose: Purpose<'a>,
    pub lines: Lines<'a>,
    pub route: &'a Route<'a>,
    pub ldts: Ldts,
    pub load_id: LoadId,
    pub coverage: &'a Coverage,
    /// The positions of loads before this date have been reset.
    pub positions_since: Ldts,
}

#[derive(Clone, Copy)]
pub enum Purpose<'a> {
    /// The batch arrives now. Its bad rows are decided, it must pass the guards, and it goes into
    /// the journal.
    Arrival {
        guards: Guards<'a>,
        /// Only a snapshot has fingerprints.
        fingerprinting: Option<Fingerprinting<'a>>,
        shortcut: Option<Shortcut<'a>>,
        /// No load of the source has this date or a later one.
        is_newest: bool,
        /// It changes the past, so it is only tried out. A restatement will write it.
        is_trial: bool,
    },
    /// The batch was accepted before, and counts again for some keys.
    Replay {
        /// For each target.
        affected: &'a TiSlice<TargetIndex, &'a Affected>,
        /// A target has never had the batch, and may be the first to find fault with some rows.
        is_new_to_a_table: bool,
    },
    /// The batch is only staged, for `verify --against`. No line refuses it: each one that a load
    /// would not take is set aside.
    Compare,
}

/// The tables are as the previous snapshot has left them, so only what differs from that is compared.
#[derive(Clone, Copy)]
pub struct Shortcut<'a> {
    pub previous: &'a Previous,
    /// Those of the newest load of an earlier date.
    pub rows_before: u64,
}

/// Where the batch's lines come from.
#[derive(Clone, Copy)]
pub enum Lines<'a> {
    Files {
        reader: &'a BatchReader<'a>,
        /// The batch's lines, if its files hold others too.
        dated: Option<&'a DatedBatch<'a>>,
    },
    Journal(&'a JournaledBatch<'a>),
}

/// The checks that a batch must pass when it arrives.
#[derive(Clone, Copy, Default)]
pub struct Guards<'a> {
    /// Refuse a snapshot that looks like a failed extract.
    pub shrink: bool,
    /// It is a query's result, and its table has had no rows so far.
    pub may_be_empty: bool,
    /// The files that come after the batch's own, and have been loaded.
    pub later_files: Option<&'a LaterFiles<'a>>,
    /// The tables that Debezium's events may be of. With none, any will do.
    pub tables: &'a [String],
    /// The source's checks, and those of this load.
    pub checks: &'a [Check],
}

impl<'a> LoadContext<'a> {
    #[inline]
    pub fn source(&self) -> &'a Source {
        match self.lines {
            Lines::Files { reader, .. } => reader.source,
            Lines::Journal(batch) => &batch.conversion.source,
        }
    }

    pub fn facts(&self, element: &Element) -> BatchFacts {
        BatchFacts {
            ordered_since: positions::stored_orders_since(self.source(), self.positions_since),
            ..BatchFacts::new(self.source(), element, self.ldts)
        }
    }

    /// The positions of a table's groups, or with no table those of a stream's rows.
    pub fn positions(&self, element: Option<&'a Element>) -> Positions<'a> {
        Positions {
            txn: self.txn,
            source: self.source().first_name(),
            table: element.map(|element| &element.table),
            ordered_by: positions::signature(self.source()),
            since: self.positions_since,
            ldts: self.ldts,
        }
    }

    /// The same, if earlier batches have left any.
    pub fn earlier_positions(&self, element: Option<&'a Element>) -> Result<Option<Positions<'a>>> {
        let positions = self.positions(element);
        let are_kept = match element {
            Some(element) => positions::are_kept_for(self.source(), element),
            None => positions::are_kept_for_rows(self.source()),
        };
        let exist = are_kept && positions.exist()?;

        Ok(exist.then_some(positions))
    }

    /// Only an arriving batch has any.
    #[inline]
    pub fn guards(&self) -> Guards<'a> {
        match self.purpose {
            Purpose::Arrival { guards, .. } => guards,
            Purpose::Replay { .. } | Purpose::Compare => Guards::default(),
        }
    }

    /// Whether the batch is a snapshot that is refused if it looks like a failed extract.
    pub fn guards_shrink(&self) -> bool {
        self.guards().shrink && self.source().is_snapshot()
    }

    pub fn shortcut(&self) -> Option<Shortcut<'a>> {
        match self.purpose {
            Purpose::Arrival { shortcut, .. } => shortcut,
            Purpose::Replay { .. } | Purpose::Compare => None,
        }
    }

    pub fn without_shortcut(mut self) -> Self {
        if let Purpose::Arrival { shortcut, .. } = &mut self.purpose {
            *shortcut = None;
        }

        self
    }

    /// The groups of a table that the batch is compared for.
    #[inline]
    pub fn affected(&self, target: TargetIndex) -> &'a Affected {
        match self.purpose {
            Purpose::Replay { affected, .. } => affected[target],
            Purpose::Arrival { .. } | Purpose::Compare => &Affected::All,
        }
    }

    /// Gives every line of the batch to one of the sinks. Each sink gets a thread.
    pub fn read_lines<S: Sink>(&self, sinks: &mut [S]) -> Result<()> {
        match self.lines {
            Lines::Files {
                dated: Some(dated), ..
            } => dated.read(sinks),
            Lines::Files { reader, .. } => reader.read(sinks),
            Lines::Journal(batch) => batch.read(sinks),
        }
    }

    /// The name of each of the batch's files.
    pub fn file_names(&self) -> Vec<String> {
        match self.lines {
            Lines::Files { reader, .. } => {
                reader.files.iter().map(|file| file.name.clone()).collect()
            }
            Lines::Journal(batch) => batch.conversion.description.files.clone(),
        }
    }

    #[inline]
    pub fn file_name(&self, file: FileIndex) -> &'a str {
        match self.lines {
            Lines::Files { reader, .. } => &reader.files[file].name,
            Lines::Journal(batch) => batch.conversion.file_name(file),
        }
    }

    /// A line for a message: `orders.csv:12`.
    pub fn place(&self, origin: Origin) -> String {
        format!("{}:{}", self.file_name(origin.file()), origin.line())
    }

    /// Something that the user should hear, and that stops nothing. A replay would only repeat it.
    pub fn note(&self, note: String) {
        if let Lines::Files { reader, .. } = self.lines {
            reader.note(note);
        }
    }

    /// The record source of what the batch as a whole says, such as that a row is gone.
    pub fn batch_rsrc(&self) -> &'a str {
        let source = self.source();
        let files = match self.lines {
            Lines::Files { reader, .. } => reader.files.len(),
            Lines::Journal(batch) => batch.conversion.description.files.len(),
        };

        match &source.rsrc {
            Rsrc::Constant(text) => text,
            Rsrc::File if files == 1 => without_folder(self.file_name(FileIndex(0))),
            Rsrc::File | Rsrc::Column(_) => &source.name,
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
            Rsrc::File => without_folder(self.file_name(origin.file())),
        }
    }
}

#[inline]
pub fn without_folder(path: &str) -> &str {
    path.rsplit_once('/').map_or(path, |(_, name)| name)
}
