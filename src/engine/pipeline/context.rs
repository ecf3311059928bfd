//! All that the steps know of the batch at hand.

use super::later_files::LaterFiles;
use crate::engine::handle::Engine;
use crate::engine::rows::Stamp;
use crate::error::Result;
use crate::index::Origin;
use crate::journal::Fingerprinting;
use crate::ledger::{Coverage, LoadId};
use crate::model::{Check, Element, Source};
use crate::rules::fetch_plan::Timing;
use crate::rules::routing::Route;
use crate::rules::shortcut;
use crate::rules::{BatchFacts, positions};
use crate::source::{BatchReader, DatedBatch, Sink};
use crate::store::positions::Positions;
use crate::store::{Builder, Txn};
use crate::value::Ldts;

#[derive(Clone, Copy)]
pub struct LoadContext<'a> {
    pub engine: &'a Engine,
    pub txn: &'a Txn,
    /// It builds a first load's large tables beside the vault.
    pub builder: Option<&'a Builder<'a>>,
    pub purpose: Purpose<'a>,
    pub reader: &'a BatchReader<'a>,
    /// The batch's lines, if its files hold others too.
    pub dated: Option<&'a DatedBatch<'a>>,
    /// The names of the reader's files.
    pub files: &'a [String],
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
        /// The tables are as the previous snapshot has left them, so only what differs from that is compared.
        shortcut: Option<&'a shortcut::Base<'a>>,
        timing: Timing,
    },

    /// The batch is only staged, for `verify --against`. No line refuses it: each one that a load
    /// would not take is set aside.
    Compare,
}

/// The checks that a batch must pass when it arrives.
#[derive(Clone, Copy, Default)]
pub struct Guards<'a> {
    /// Refuse a snapshot that looks like a failed extract.
    pub shrink: bool,
    /// An empty snapshot is accepted, because it comes from a query that has never returned a row.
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
        self.reader.source
    }

    #[inline]
    pub fn stamp(&self) -> Stamp<'a> {
        Stamp {
            source: self.source(),
            ldts: self.ldts,
            load_id: self.load_id,
            files: self.files,
        }
    }

    /// Returns `None` if the batch is only compared.
    pub fn timing(&self) -> Option<Timing> {
        match self.purpose {
            Purpose::Arrival { timing, .. } => Some(timing),
            Purpose::Compare => None,
        }
    }

    /// Makes the batch one that changes the past. Which load it replaces is known only once its
    /// rows have been read.
    pub fn replacing(mut self, replaced: Option<LoadId>) -> Self {
        if let Purpose::Arrival { timing, .. } = &mut self.purpose {
            *timing = Timing::Past { replaced };
        }
        self
    }

    pub fn facts(&self, element: &Element) -> BatchFacts {
        BatchFacts::new(self.source(), element, self.ldts, self.positions_since)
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

    /// Like [`Self::positions`], but `None` unless earlier batches have left some.
    pub fn earlier_positions(&self, element: Option<&'a Element>) -> Result<Option<Positions<'a>>> {
        let positions = self.positions(element);
        let are_kept = match element {
            Some(element) => positions::are_kept_for(self.source(), element),
            None => positions::are_kept_for_rows(self.source()),
        };
        let exist = are_kept && positions.exist()?;

        Ok(exist.then_some(positions))
    }

    /// A batch that is only compared has no guards.
    #[inline]
    pub fn guards(&self) -> Guards<'a> {
        match self.purpose {
            Purpose::Arrival { guards, .. } => guards,
            Purpose::Compare => Guards::default(),
        }
    }

    /// Whether the batch is a snapshot that is refused if it looks like a failed extract.
    pub fn guards_shrink(&self) -> bool {
        self.guards().shrink && self.source().is_snapshot()
    }

    pub fn shortcut(&self) -> Option<&'a shortcut::Base<'a>> {
        match self.purpose {
            Purpose::Arrival { shortcut, .. } => shortcut,
            Purpose::Compare => None,
        }
    }

    pub fn without_shortcut(mut self) -> Self {
        if let Purpose::Arrival { shortcut, .. } = &mut self.purpose {
            *shortcut = None;
        }

        self
    }

    /// Gives every line of the batch to one of the sinks. Each sink gets a thread.
    pub fn read_lines<S: Sink>(&self, sinks: &mut [S]) -> Result<()> {
        match self.dated {
            Some(dated) => dated.read(sinks),
            None => self.reader.read(sinks),
        }
    }

    /// A line for a message: `orders.csv:12`.
    pub fn place(&self, origin: Origin) -> String {
        self.stamp().place(origin)
    }

    /// Something that the user should hear, and that stops nothing.
    pub fn note(&self, note: String) {
        self.reader.note(note);
    }
}
