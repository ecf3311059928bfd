//! What a table holds. Its JSON stands in each commit's `commitInfo`, and is part of the lake's format.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::rules::decimals::NumberForm;
use crate::rules::segments::{DataFile, Segment};

/// A file that has left its table stays so long, for the queries that are still reading it.
const RETENTION_MILLISECONDS: u64 = 24 * 60 * 60 * 1000;

/// A table retains all files that its newest commit has removed, and older ones up to this number in all.
const MOST_RETAINED_FILES: usize = 64;

/// Which vault a table is from, and as of when.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Mark {
    pub schema: String,
    /// The position of the ledger's newest entry.
    pub position: i64,
    /// That entry's link in the chain. Only a copy of the vault has the same.
    pub chain: String,
    /// A digest of the shapes of the vault's tables. A migration changes it, and leaves no entry.
    pub shapes: String,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct State {
    pub mark: Mark,
    pub table_id: String,
    /// The protocol's `schemaString`.
    pub columns: String,
    /// The form of each column whose values decide its type.
    pub number_forms: BTreeMap<String, NumberForm>,
    /// It has had a timestamp with no zone. A table's protocol never goes back.
    pub has_local_timestamps: bool,
    pub segments: Vec<Segment>,
    /// The files that have left it and are not deleted yet, newest first.
    pub retained: Vec<DataFile>,
    /// Only in `loads`: the version of each other table of the lake. Those versions are right as of this state's mark.
    pub versions: BTreeMap<String, u64>,
}

impl State {
    pub fn files(&self) -> impl Iterator<Item = &DataFile> {
        self.segments.iter().flat_map(|segment| &segment.files)
    }

    /// Its files that another state lacks.
    pub fn files_missing_in<'a>(&'a self, other: &'a State) -> impl Iterator<Item = &'a DataFile> {
        let others =
            hashbrown::HashSet::<&str>::from_iter(other.files().map(|file| &file.name[..]));

        self.files()
            .filter(move |file| !others.contains(&file.name[..]))
    }

    /// Those of the retained files whose time is not up.
    pub fn still_retained(&self, now: u64) -> impl Iterator<Item = &DataFile> {
        self.retained
            .iter()
            .filter(move |file| file.time + RETENTION_MILLISECONDS > now)
    }

    /// Sets `retained` for a state that follows the one `before`.
    pub fn retain_files_of(&mut self, before: &State, now: u64) {
        let removed = before.files_missing_in(self).map(|file| DataFile {
            time: now,
            ..file.clone()
        });
        let mut retained = Vec::from_iter(removed);

        let room = MOST_RETAINED_FILES.saturating_sub(retained.len());
        retained.extend(before.still_retained(now).take(room).cloned());
        self.retained = retained;
    }
}
