//! What every step of reading a batch needs.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::input_file::{InputFile, InputFiles};
use crate::error::list;
use crate::index::{ColumnIndex, FileIndex, InputIndex, Origin};
use crate::ledger::Habits;
use crate::model::{HashKeys, Source};
use crate::spill::{Workspace, lock};
use crate::value::Respelling;

pub struct ReadContext<'a> {
    pub source: &'a Source,
    /// The rules of the hubs' keys, if they are another tool's.
    pub hash_keys: Option<HashKeys>,
    pub workspace: &'a Workspace,
    pub files: &'a InputFiles,
    /// Is called with the bytes read so far, and the bytes of all files.
    pub progress: &'a (dyn Fn(u64, u64) + Sync),
    /// How the input's standing loads have spelled their values.
    pub recorded_habits: Habits,
    /// How the batch's files that have been read spell their values.
    pub habits: Mutex<Habits>,
    /// For each file that has been read, how many of its rows are no data.
    pub skipped_rows: Mutex<BTreeMap<FileIndex, u64>>,
    /// The key columns in which a value has lost its scale or its wrapping.
    pub respelled_keys: Mutex<BTreeSet<(ColumnIndex, Respelling)>>,
    /// The typed columns in which a file has spelled some value otherwise than its canonical text.
    pub respelled_columns: Mutex<BTreeSet<ColumnIndex>>,
    /// The names in the files' headers that no column takes.
    pub unread_names: Mutex<BTreeSet<String>>,
    /// Whether some file of an input has a column, where that has been asked.
    pub columns_in_any_file: Mutex<BTreeMap<(InputIndex, ColumnIndex), bool>>,
    notes: Mutex<Notes>,
    total_bytes: u64,
    /// The bytes of the files that have been read to their ends.
    finished_bytes: AtomicU64,
}

#[derive(Default)]
struct Notes {
    in_order: Vec<String>,
    seen: HashSet<String>,
}

impl<'a> ReadContext<'a> {
    pub fn new(
        source: &'a Source,
        hash_keys: Option<HashKeys>,
        workspace: &'a Workspace,
        files: &'a InputFiles,
        progress: &'a (dyn Fn(u64, u64) + Sync),
    ) -> Self {
        ReadContext {
            source,
            hash_keys,
            workspace,
            files,
            progress,
            recorded_habits: Habits::default(),
            habits: Mutex::default(),
            skipped_rows: Mutex::default(),
            respelled_keys: Mutex::default(),
            respelled_columns: Mutex::default(),
            unread_names: Mutex::default(),
            columns_in_any_file: Mutex::default(),
            notes: Mutex::default(),
            total_bytes: files.iter().map(|file| file.length).sum(),
            finished_bytes: AtomicU64::new(0),
        }
    }

    pub fn place(&self, origin: Origin) -> String {
        format!("{}:{}", self.files[origin.file()].name, origin.line())
    }

    pub fn note(&self, note: String) {
        let mut notes = lock(&self.notes);

        if notes.seen.insert(note.clone()) {
            notes.in_order.push(note);
        }
    }

    /// Tells the user of the parts of a file that no column takes.
    pub fn note_not_loaded(&self, file: &InputFile, parts: impl Iterator<Item = String>) {
        self.note(format!(
            "{}: not in the model, and not loaded: {}",
            file.name,
            list(parts)
        ));
    }

    pub fn take_notes(&self) -> Vec<String> {
        std::mem::take(&mut *lock(&self.notes)).in_order
    }

    /// `file` is the one that is being read.
    pub fn report_progress(&self, file: &InputFile) {
        let read = self.finished_bytes.load(Relaxed) + file.reached();

        // The count is capped, because a batch may be read twice.
        (self.progress)(read.min(self.total_bytes), self.total_bytes);
    }

    pub fn finish(&self, file: &InputFile) {
        self.finished_bytes.fetch_add(file.length, Relaxed);
    }
}
