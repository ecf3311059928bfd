//! The way in: all files of one batch, read as lines.

use std::collections::BTreeSet;

use super::context::ReadContext;
use super::derive::DerivingSink;
use super::input_file::InputFiles;
use super::join::read_joined;
use super::sink::{FirstLine, Sink};
use crate::error::Result;
use crate::index::{ColumnIndex, Origin};
use crate::ledger::Habits;
use crate::model::{Model, Source};
use crate::spill::{Workspace, lock};
use crate::value::{Line, Respelling};

pub struct BatchReader<'a> {
    pub source: &'a Source,
    pub workspace: &'a Workspace,
    pub files: &'a InputFiles,
    context: ReadContext<'a>,
}

impl<'a> BatchReader<'a> {
    /// `progress` is called with the bytes read so far, and the bytes of all files.
    pub fn new(
        model: &Model,
        source: &'a Source,
        workspace: &'a Workspace,
        files: &'a InputFiles,
        progress: &'a (dyn Fn(u64, u64) + Sync),
    ) -> Self {
        let context = ReadContext::new(source, model.hash_keys(), workspace, files, progress);

        BatchReader {
            source,
            workspace,
            files,
            context,
        }
    }

    /// Ambiguous values are then read as earlier loads have had them.
    pub fn expecting(mut self, habits: Habits) -> Self {
        self.context.recorded_habits = habits;
        self
    }

    /// Takes over what another reader has learnt of the same files.
    pub fn knowing(self, other: &BatchReader) -> Self {
        *lock(&self.context.habits) = other.habits();
        *lock(&self.context.respelled_keys) = other.respelled_keys();
        *lock(&self.context.respelled_columns) = other.respelled_columns();
        *lock(&self.context.unread_names) = other.unread_names();
        self
    }

    /// How the files that have been read spell their values.
    pub fn habits(&self) -> Habits {
        lock(&self.context.habits).clone()
    }

    /// The key columns in which a value has lost its scale or its wrapping.
    pub fn respelled_keys(&self) -> BTreeSet<(ColumnIndex, Respelling)> {
        lock(&self.context.respelled_keys).clone()
    }

    /// The typed columns in which a file has spelled some value otherwise than its canonical text.
    pub fn respelled_columns(&self) -> BTreeSet<ColumnIndex> {
        lock(&self.context.respelled_columns).clone()
    }

    /// The names in the files' headers that no column takes.
    pub fn unread_names(&self) -> BTreeSet<String> {
        lock(&self.context.unread_names).clone()
    }

    /// How many rows `skip` and `footer` have left out.
    pub fn skipped_rows(&self) -> u64 {
        lock(&self.context.skipped_rows).values().sum()
    }

    /// Gives every line to one of the sinks, in any order. Each sink gets a thread.
    pub fn read<S: Sink>(&self, sinks: &mut [S]) -> Result<()> {
        let mut sinks: Vec<_> = sinks
            .iter_mut()
            .map(|sink| DerivingSink::new(&self.context, sink))
            .collect();

        for input in self.source.inputs.keys() {
            // The right side of a join is read together with its left side.
            let is_right_side = self.source.joins.iter().any(|join| join.right == input);
            if !is_right_side {
                read_joined(&self.context, input, &mut sinks)?;
            }
        }

        Ok(())
    }

    /// The first line that has no fault, unless finding it would take a join. The main reading reports any error.
    pub fn first_line(&self) -> Option<Line> {
        if !self.source.joins.is_empty() {
            return None;
        }

        let mut context = ReadContext::new(
            self.source,
            self.context.hash_keys,
            self.workspace,
            self.files,
            &|_, _| (),
        );
        context.recorded_habits = self.context.recorded_habits.clone();
        let mut first = [FirstLine(None)];
        let _ = BatchReader { context, ..*self }.read(&mut first);

        let [FirstLine(line)] = first;
        line
    }

    /// A row's file and line, such as `orders.csv:12`.
    pub fn place(&self, origin: Origin) -> String {
        self.context.place(origin)
    }

    /// Keeps something that the user should hear, and that stops nothing. A repeat is dropped.
    pub fn note(&self, note: String) {
        self.context.note(note);
    }

    pub fn file_names(&self) -> Vec<String> {
        self.files.iter().map(|file| file.name.clone()).collect()
    }

    pub fn take_notes(&self) -> Vec<String> {
        self.context.take_notes()
    }
}
