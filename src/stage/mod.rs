//! Staging: from files and query results to typed rows. It knows neither the vault's tables nor SQL.

mod batches;
pub mod blob;
mod convention;
mod derive;
mod file;
mod format;
mod header;
mod join;
mod line;
pub mod sample;
mod typing;

use std::sync::Mutex;

pub use batches::Batches;
pub use blob::Blob;
pub use format::spool::Spool;
pub use line::{Fault, Faults, Line, Sink};
pub use typing::key_part;

use crate::delta::Origin;
use crate::error::{Error, Result};
use crate::model::{HashKeys, Model, Source};
use crate::spill::{Workspace, lock};
use derive::Deriving;
use header::Wanted;

/// The inputs of one batch.
pub struct Stage<'a> {
    pub source: &'a Source,
    pub hash_keys: Option<HashKeys>,
    pub workspace: &'a Workspace,
    pub blobs: &'a [Blob],
    /// Is told how many of how many bytes have been read.
    progress: &'a (dyn Fn(u64, u64) + Sync),
    notes: Mutex<Vec<String>>,
}

impl<'a> Stage<'a> {
    pub fn new(
        model: &Model,
        source: &'a Source,
        workspace: &'a Workspace,
        blobs: &'a [Blob],
        progress: &'a (dyn Fn(u64, u64) + Sync),
    ) -> Self {
        Stage { source, hash_keys: model.hash_keys(), workspace, blobs, progress, notes: Mutex::default() }
    }

    /// Gives every line to one of the sinks, in any order. Each sink gets a thread.
    pub fn read<S: Sink>(&self, sinks: &mut [S]) -> Result<()> {
        let mut sinks: Vec<_> = sinks.iter_mut().map(|sink| Deriving(self, sink)).collect();
        let mut roots =
            (0..self.source.inputs.len()).filter(|&input| self.source.joins.iter().all(|join| join.right != input));
        roots.try_for_each(|root| join::read(self, root, &mut sinks))
    }

    /// Reads all files of one input. Returns the columns that they have.
    fn input<S: Sink>(&self, input: usize, wanted: &Wanted, sinks: &mut [S]) -> Result<Vec<usize>> {
        let mut first: Option<(usize, Vec<usize>)> = None;
        for file in (0..self.blobs.len()).filter(|&file| self.blobs[file].input == input) {
            let columns = file::read(self, file, wanted, sinks)?;
            let (other, known) = first.get_or_insert_with(|| (file, columns.clone()));
            let differs = |column: &usize| {
                !self.source.columns[*column].optional && known.contains(column) != columns.contains(column)
            };
            if let Some(column) = (0..self.source.columns.len()).find(differs) {
                let [a, b] = [*other, file].map(|file| &self.blobs[file].name);
                return Err(Error::refused(format!(
                    "only one of {a} and {b} has `{}`; give an input's files the same columns",
                    self.source.columns[column].name
                )));
            }
            known.extend(columns.into_iter().filter(|column| !known.contains(column)).collect::<Vec<_>>());
        }
        Ok(first.map(|(_, columns)| columns).unwrap_or_default())
    }

    /// `orders.csv:12`.
    pub fn place(&self, origin: Origin) -> String {
        format!("{}:{}", self.blobs[origin.file()].name, origin.line())
    }

    /// Something that the user should hear, and that stops nothing.
    pub fn note(&self, note: String) {
        let mut notes = lock(&self.notes);
        if !notes.contains(&note) {
            notes.push(note);
        }
    }

    pub fn take_notes(&self) -> Vec<String> {
        std::mem::take(&mut lock(&self.notes))
    }
}
