//! What every step of reading a batch needs.

use std::sync::Mutex;

use super::input_file::InputFiles;
use crate::index::Origin;
use crate::model::{HashKeys, Source};
use crate::spill::{Workspace, lock};

pub struct ReadContext<'a> {
    pub source: &'a Source,
    /// The rules of the hubs' keys, if they are another tool's.
    pub hash_keys: Option<HashKeys>,
    pub workspace: &'a Workspace,
    pub files: &'a InputFiles,
    /// Is called with the bytes read so far, and the bytes of all files.
    pub progress: &'a (dyn Fn(u64, u64) + Sync),
    pub notes: Mutex<Vec<String>>,
}

impl ReadContext<'_> {
    pub fn place(&self, origin: Origin) -> String {
        format!("{}:{}", self.files[origin.file()].name, origin.line())
    }

    pub fn note(&self, note: String) {
        let mut notes = lock(&self.notes);

        if !notes.contains(&note) {
            notes.push(note);
        }
    }

    pub fn report_progress(&self) {
        let read = self.files.iter().map(|file| file.reached()).sum();
        let total = self.files.iter().map(|file| file.length).sum();

        (self.progress)(read, total);
    }
}
