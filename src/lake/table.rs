//! One Delta table: its log, and its files.

use std::collections::BTreeSet;
use std::time::SystemTime;

use serde_json::{Value, json};
use uuid::Uuid;

use super::actions::{self, Operation};
use super::checkpoint;
use super::folder::Folder;
use super::local::UNFINISHED;
use super::state::State;
use crate::columnar::unwritable;
use crate::error::{Error, Refusal, Result};
use crate::rules::segments::DataFile;

const LOG: &str = "_delta_log";
const COMMIT: &str = "json";
const CHECKPOINT: &str = "checkpoint.parquet";
const DATA_FILE_PREFIX: &str = "rawvault-";

const COMMITS_PER_CHECKPOINT: u64 = 20;

/// The log keeps at least so many commits.
const KEPT_COMMITS: u64 = 100;

/// What becomes of the files that have left a table.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum OldFiles {
    Retain,
    /// They may hold values that were erased or purged.
    Delete,
}

pub struct DeltaTable<'a> {
    folder: &'a dyn Folder,
    pub name: String,
    /// The number of the newest commit, if there is one.
    pub version: Option<u64>,
    pub state: State,
    /// Someone else has made the newest commit, or has put files where the table would be.
    is_foreign: bool,
    /// The files that it had when it was opened, and those written since. No other is ever deleted.
    files: BTreeSet<String>,
    log_files: BTreeSet<String>,
}

fn now() -> u64 {
    SystemTime::UNIX_EPOCH
        .elapsed()
        .unwrap_or_default()
        .as_millis() as u64
}

fn log_file(version: u64, ending: &str) -> String {
    format!("{version:020}.{ending}")
}

/// The version that a file of the log belongs to, and the rest of its name.
fn split_log_file(name: &str) -> Option<(u64, &str)> {
    let (version, ending) = name.split_once('.')?;

    Some((version.parse().ok()?, ending))
}

fn is_rawvaults_file(name: &str) -> bool {
    name.starts_with(DATA_FILE_PREFIX) || name.starts_with(UNFINISHED)
}

impl<'a> DeltaTable<'a> {
    /// The table need not exist.
    pub fn open(folder: &'a dyn Folder, name: &str) -> Result<Self> {
        let listing = folder.list(name)?;
        let is_hidden = |name: &String| name.starts_with(['.', '_']);
        let has_other_files = listing
            .files
            .iter()
            .chain(&listing.folders)
            .any(|name| !is_rawvaults_file(name) && !is_hidden(name));

        let mut table = DeltaTable {
            folder,
            name: name.into(),
            version: None,
            state: State::default(),
            is_foreign: has_other_files,
            files: listing
                .files
                .into_iter()
                .filter(|name| is_rawvaults_file(name))
                .collect(),
            log_files: BTreeSet::from_iter(folder.list(&format!("{name}/{LOG}"))?.files),
        };

        table.version = table.versions(COMMIT).last();
        if let Some(version) = table.version {
            let commit = folder.read(&table.in_log(&log_file(version, COMMIT)))?;
            let state = state_in(&commit);
            table.is_foreign = state.is_none();
            table.state = state.unwrap_or_default();
        }
        Ok(table)
    }

    /// Whether rawvault has written its newest commit, or any of its files.
    pub fn was_published(&self) -> bool {
        !self.files.is_empty() || !self.state.table_id.is_empty()
    }

    pub fn check_has_no_other_writer(&self) -> Result<()> {
        if !self.is_foreign {
            return Ok(());
        }

        Err(Refusal::Unanswerable(format!(
            "someone else has written to {}; delete that folder or move it away, and `rawvault publish` writes it anew",
            self.path()
        ))
        .into())
    }

    /// Whether a file of the table still exists.
    pub fn has_file(&self, file: &DataFile) -> bool {
        self.files.contains(&file.name)
    }

    pub fn path(&self) -> String {
        format!("{}/{}", self.folder.name(), self.name)
    }

    /// Readers see the file only once a commit names it.
    pub fn write_file(&mut self, bytes: Vec<u8>, rows: u64) -> Result<DataFile> {
        let file = DataFile {
            name: format!("{DATA_FILE_PREFIX}{}.parquet", Uuid::new_v4()),
            bytes: bytes.len() as u64,
            rows,
            time: now(),
        };

        self.folder
            .write(&format!("{}/{}", self.name, file.name), bytes)?;
        self.files.insert(file.name.clone());
        Ok(file)
    }

    /// Makes this the newest state.
    pub fn commit(
        &mut self,
        mut state: State,
        operation: Operation,
        old_files: OldFiles,
    ) -> Result<()> {
        let now = now();
        if state.table_id.is_empty() {
            state.table_id = Uuid::new_v4().to_string();
        }
        match old_files {
            OldFiles::Retain => state.retain_files_of(&self.state, now),
            OldFiles::Delete => state.retained.clear(),
        }

        let lines = actions::commit(&self.state, &state, operation, now);
        let text = String::from_iter(lines.iter().map(|action| format!("{action}\n")));
        let version = self.version.map_or(0, |newest| newest + 1);
        let name = log_file(version, COMMIT);

        if !self.folder.create(&self.in_log(&name), text.into_bytes())? {
            return Err(Error::unavailable(format!(
                "someone else has just written to {}; try again",
                self.path()
            )));
        }
        self.log_files.insert(name);
        self.version = Some(version);
        self.state = state;
        Ok(())
    }

    /// Deletes the files that are neither in the table nor retained, and keeps the log short.
    pub fn tidy(&mut self) -> Result<()> {
        // Data files that no reader needs, and commits that a killed publish did not finish.
        let needed = self.state.files().chain(self.state.still_retained(now()));
        let needed = BTreeSet::from_iter(needed.map(|file| file.name.clone()));
        for name in self.files.difference(&needed) {
            self.folder.delete(&format!("{}/{name}", self.name))?;
        }
        self.files.retain(|name| needed.contains(name));

        for name in self
            .log_files
            .iter()
            .filter(|name| name.starts_with(UNFINISHED))
        {
            self.folder.delete(&self.in_log(name))?;
        }

        let newest = self.version.unwrap_or(0);
        let last_checkpoint = self.versions(CHECKPOINT).last().unwrap_or(0);
        if newest >= last_checkpoint + COMMITS_PER_CHECKPOINT {
            self.write_checkpoint(newest)?;
            self.delete_log_before(newest.saturating_sub(KEPT_COMMITS))?;
        }
        Ok(())
    }

    fn write_checkpoint(&mut self, version: u64) -> Result<()> {
        let actions = actions::whole(&self.state);
        let name = log_file(version, CHECKPOINT);
        self.folder.write(
            &self.in_log(&name),
            checkpoint::write(&actions).map_err(unwritable)?,
        )?;
        self.log_files.insert(name);

        let pointer = json!({ "version": version, "size": actions.len() });
        self.folder.write(
            &self.in_log("_last_checkpoint"),
            pointer.to_string().into_bytes(),
        )
    }

    /// The log must start with a checkpoint, so it is cut at the last one up to that version.
    fn delete_log_before(&self, version: u64) -> Result<()> {
        let start = self
            .versions(CHECKPOINT)
            .filter(|&checkpoint| checkpoint <= version)
            .last();

        for name in &self.log_files {
            if split_log_file(name).is_some_and(|(version, _)| Some(version) < start) {
                self.folder.delete(&self.in_log(name))?;
            }
        }
        Ok(())
    }

    /// The versions that have a file with this ending in the log, in ascending order.
    fn versions(&self, wanted_ending: &str) -> impl Iterator<Item = u64> {
        let files = self
            .log_files
            .iter()
            .filter_map(|name| split_log_file(name));

        files
            .filter(move |&(_, ending)| ending == wanted_ending)
            .map(|(version, _)| version)
    }

    fn in_log(&self, name: &str) -> String {
        format!("{}/{LOG}/{name}", self.name)
    }
}

/// The state in a commit, if rawvault has written that.
fn state_in(commit: &[u8]) -> Option<State> {
    let first_line = commit.split(|&byte| byte == b'\n').next()?;
    let mut action: Value = serde_json::from_slice(first_line).ok()?;

    serde_json::from_value(action.pointer_mut("/commitInfo/rawvault")?.take()).ok()
}
