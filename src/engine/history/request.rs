//! What history is asked for, and what it is made of.

use std::collections::BTreeMap;

use super::found_events::FoundEvents;
use crate::ledger::{Entry, JournalRef, LoadId};
use crate::model::{Element, Model};
use crate::rules::restatement::Affected;
use crate::spill::{Partitions, Workspace};
use crate::store::journal::JournalStore;
use crate::store::respelled_keys::RespelledColumn;

/// A table's place in [`Request::tables`].
pub type TableIndex = usize;

#[derive(Clone, Copy)]
pub struct Request<'a> {
    pub model: &'a Model,
    pub workspace: &'a Workspace,
    pub journal: &'a dyn JournalStore,
    /// All standing batches of the tables' sources, in the order of history.
    pub batches: &'a [StandingBatch<'a>],
    pub tables: &'a [WantedTable<'a>],
    /// For some change streams, by their names: the rows of the source whose positions are wanted.
    pub stream_rows: &'a BTreeMap<String, Affected>,
    /// The positions that a purge has left, each as a [`PositionRow`](crate::store::positions::PositionRow).
    pub given_positions: Option<&'a Partitions<'a>>,
    /// What searches of these very batches have found.
    pub found_events: &'a [FoundEvents],
}

pub struct StandingBatch<'a> {
    pub load: &'a Entry,
    pub journal: &'a JournalRef,
    /// The model's tables that have had it, or are about to.
    pub tables: Vec<&'a Element>,
    /// One of the tables has never had the batch, and may be the first to find fault with some of its rows.
    pub is_new_to_a_table: bool,
    pub respelled_columns: Vec<RespelledColumn>,
}

pub struct WantedTable<'a> {
    pub element: &'a Element,
    pub groups: Affected,
    /// The groups' packed rows that come from no batch of a source. History takes them as they are, each at its
    /// own load date. If their load has a batch too, that batch is ignored for their groups.
    pub given: Option<Partitions<'a>>,
    /// The load whose given rows come from an import.
    pub import: Option<LoadId>,
}

impl<'a> WantedTable<'a> {
    pub fn new(element: &'a Element, groups: Affected) -> Self {
        WantedTable {
            element,
            groups,
            given: None,
            import: None,
        }
    }
}
