//! The rows of the tables `loads` and `retries`.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::closing::{ClosedChange, Closing};
use super::coverage::Coverage;
use super::digest::Digest;
use super::erasure::ErasureRecord;
use super::habits::Habits;
use super::id::LoadId;
use super::import::ImportRecord;
use super::input_record::InputRecord;
use super::purge::PurgeRecord;
use crate::error::{count, list};
use crate::hash::Tally;
use crate::value::Ldts;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    #[default]
    Load,
    Undo,
    /// It has filled tables from old batches, or the journal from old files.
    Backfill,
    Rebuild,
    /// It has recorded the totals of a period.
    Close,
    /// It has erased some people's values, or has lifted an erasure.
    Erase,
    /// It has made each source's batches before some date into one.
    Purge,
    /// It has dropped a table that had left the model.
    Drop,
    /// It has deleted a derived source's superseded batches, and the old rows of its tables.
    Forget,
}

/// Which bytes an entry's link in the chain is the hash of.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Encoding(u32);

impl Encoding {
    pub const ONE: Encoding = Encoding(1);
    pub const THREE: Encoding = Encoding(3);
    pub const NEWEST: Encoding = Encoding::THREE;
}

/// An entry that names none is from a vault of format 1.
impl Default for Encoding {
    fn default() -> Self {
        Encoding::ONE
    }
}

/// A row of the table `loads`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Entry {
    pub load_id: LoadId,
    /// Its place in the chain, which is the order of commits.
    pub position: i64,
    pub action: Action,
    /// The load that it has taken back. A load that does so replaces the other.
    pub undoes: Option<LoadId>,
    pub source: String,
    pub ldts: Ldts,
    pub rsrc: String,
    pub inputs: Vec<InputRecord>,
    /// A digest of the rows as they were read. Their order does not count.
    pub content: String,
    #[serde(rename = "reach")]
    pub coverage: Coverage,
    /// The scopes that it covered, each as 16 hex digits, sorted. Without `scope` it covered all.
    pub scopes: Option<String>,
    pub rows_read: u64,
    pub rows_skipped: u64,
    pub rows_quarantined: u64,
    /// Rows by table, for every table that it fed.
    pub written: BTreeMap<String, i64>,
    pub digests: Vec<Digest>,
    pub started_at: Ldts,
    pub duration_ms: u64,
    /// Its link in the chain.
    pub chain: String,
    #[serde(default)]
    pub encoding: Encoding,
    /// The user of the system, and the role in the database.
    pub run_by: Option<String>,
    pub reason: Option<String>,
    #[serde(default)]
    pub journal: Vec<JournalRef>,
    #[serde(default)]
    pub restated: Vec<Restated>,
    /// The conditions that its batch was held to.
    #[serde(default)]
    pub checks: Vec<String>,
    #[serde(default)]
    pub habits: Habits,
    pub closing: Option<Closing>,
    #[serde(default)]
    pub closed_changes: Vec<ClosedChange>,
    pub erasure: Option<ErasureRecord>,
    pub purge: Option<PurgeRecord>,
    pub imported: Option<ImportRecord>,
    /// How it has changed the digests of earlier entries' `restated_rows`, if it forgets.
    pub forgotten: Option<Vec<Digest>>,
    /// The entry as it is stored, if its source or a table has been renamed since.
    #[serde(skip)]
    pub as_stored: Option<Box<Entry>>,
}

/// A batch in the journal.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct JournalRef {
    pub load_id: LoadId,
    /// The entry that wrote the batch: the load itself, or a backfill that has read its files again.
    pub written_by: LoadId,
    /// The digest of its header. The header has the digests of its blocks.
    pub sha256: String,
}

/// How an entry has changed the past in one table.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Restated {
    pub table: String,
    /// The earliest load date whose rows have changed.
    pub from: Ldts,
    pub removed: u64,
    pub added: u64,
    /// A digest of what it has put into the table `restated_rows`.
    pub old_rows: Tally,
    /// The table has got a kind, or a column a type, by which its old rows would be misread.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_retyped: bool,
}

/// A row of the table `retries`: files that were skipped because they repeat a load.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Retry {
    pub retry_id: i64,
    pub load_id: LoadId,
    /// The position of the ledger's newest entry when the files were skipped.
    pub position: i64,
    pub inputs: Vec<InputRecord>,
    pub skipped_at: Ldts,
}

impl Restated {
    pub fn nothing(table: &str) -> Restated {
        Restated {
            table: table.into(),
            from: Ldts::OPEN,
            removed: 0,
            added: 0,
            old_rows: Tally::default(),
            is_retyped: false,
        }
    }
}

impl JournalRef {
    /// Whether both stand in the same place in the journal. An erasure changes only a batch's digest.
    pub fn is_version_of(&self, other: &JournalRef) -> bool {
        self.load_id == other.load_id && self.written_by == other.written_by
    }
}

impl Entry {
    /// Whether its keys were trimmed and spelled by the rules of format 3.
    pub fn has_todays_keys(&self) -> bool {
        self.encoding >= Encoding::THREE
    }

    /// Batches count in this order: by load date, and within a date as they came.
    pub fn place_in_history(&self) -> (Ldts, LoadId) {
        (self.ldts, self.load_id)
    }

    /// The earliest load date that its rows can have. Only an import has several.
    pub fn first_ldts(&self) -> Ldts {
        self.imported
            .as_ref()
            .map_or(self.ldts, |import| import.from)
    }

    /// Whether it is an erasure, and not the lifting of one.
    pub fn erases(&self) -> bool {
        self.erasure
            .as_ref()
            .is_some_and(|erasure| !erasure.is_lifted)
    }

    pub fn is_import_into(&self, table: &str) -> bool {
        self.imported
            .as_ref()
            .is_some_and(|import| import.table == table)
    }

    /// For a message: `load 3 of 2024-03-01T00:00:00Z (sales.csv)`.
    pub fn describe(&self) -> String {
        let Entry { load_id, ldts, .. } = self;

        if let Some(ImportRecord { from, .. }) = self.imported {
            return format!("load {load_id} (an import, from {from} through {ldts})");
        }
        match &self.files()[..] {
            [] => format!("load {load_id} of {ldts}"),
            files => format!("load {load_id} of {ldts} ({})", list(files)),
        }
    }

    /// For a message: `the undo of load 2`.
    pub fn describe_action(&self) -> String {
        match (self.action, self.undoes) {
            (Action::Load, Some(load)) => format!("the replacement of load {load}"),
            (Action::Load, None) if self.imported.is_some() => "an import".into(),
            (Action::Load, None) => format!("a load of {}", self.ldts),
            (_, Some(load)) => format!("the undo of load {load}"),
            (Action::Rebuild, None) => "a rebuild".into(),
            (Action::Erase, None) => self
                .erasure
                .as_ref()
                .map_or("an erasure".into(), ErasureRecord::describe),
            (Action::Close, None) => self
                .closing
                .as_ref()
                .map_or("a close".into(), Closing::describe),
            (Action::Purge, None) => match &self.purge {
                Some(purge) => format!("a purge of all before {}", purge.before),
                None => "a purge".into(),
            },
            (Action::Drop, None) => format!("the drop of {}", list(self.written.keys())),
            (Action::Forget, None) => "the deletion of superseded batches".into(),
            (Action::Backfill | Action::Undo, None) => "a backfill".into(),
        }
    }

    /// For a message: `link_sale from 2024-03-02T00:00:00Z on (2 rows removed, 4 added)`.
    pub fn describe_restated(&self) -> Option<String> {
        let describe = |restated: &Restated| {
            let Restated { table, from, .. } = restated;
            let removed = count(restated.removed, "row");
            let added = restated.added;

            format!("{table} from {from} on ({removed} removed, {added} added)")
        };

        (!self.restated.is_empty()).then(|| list(self.restated.iter().map(describe)))
    }

    /// Makes it an entry of its source under today's name. A source's only input has that name too.
    pub fn rename_source(&mut self, name: &str) {
        self.keep_as_stored();

        for input in self
            .inputs
            .iter_mut()
            .filter(|input| input.input == self.source)
        {
            input.input = name.into();
        }
        self.source = name.into();
    }

    /// Makes it an entry of a table under its new name.
    pub fn rename_table(&mut self, from: &str, to: &str) {
        if self.tables_mut().all(|table| table != from) && !self.written.contains_key(from) {
            return;
        }

        self.keep_as_stored();
        for table in self.tables_mut().filter(|table| *table == from) {
            to.clone_into(table);
        }
        if let Some(rows) = self.written.remove(from) {
            self.written.insert(to.into(), rows);
        }
    }

    /// Each place that names a table, except for `written`.
    fn tables_mut(&mut self) -> impl Iterator<Item = &mut String> {
        let erased = self
            .erasure
            .iter_mut()
            .flat_map(|erasure| &mut erasure.old_rows);
        let purged = self.purge.iter_mut().flat_map(|purge| &mut purge.old_rows);
        let digests = self
            .digests
            .iter_mut()
            .chain(erased)
            .chain(purged)
            .chain(self.forgotten.iter_mut().flatten());
        let periods = self
            .closed_changes
            .iter_mut()
            .map(|change| &mut change.period);

        digests
            .map(|digest| &mut digest.table)
            .chain(self.restated.iter_mut().map(|restated| &mut restated.table))
            .chain(self.imported.iter_mut().map(|import| &mut import.table))
            .chain(
                periods
                    .chain(&mut self.closing)
                    .map(|period| &mut period.table),
            )
    }

    fn keep_as_stored(&mut self) {
        if self.as_stored.is_none() {
            self.as_stored = Some(self.clone().into());
        }
    }

    /// Whether it has dropped this table.
    pub fn drops(&self, table: &str) -> bool {
        self.action == Action::Drop && self.written.contains_key(table)
    }

    /// Whether the table's states from before this entry can no longer be shown.
    pub fn cuts_off(&self, table: &str) -> bool {
        let has_forgotten = self.action == Action::Forget && self.written.contains_key(table);

        self.purge.is_some() || has_forgotten || self.has_retyped(table)
    }

    /// For a message about an erasure's or a rebuild's entry that [cuts a table off](Self::cuts_off).
    pub fn describe_cut(&self, table: &str) -> String {
        if self.has_retyped(table) {
            format!("has given {table} a kind or a column type that would misread its old rows")
        } else {
            format!("has deleted the old rows of {table} after an erasure")
        }
    }

    fn has_retyped(&self, table: &str) -> bool {
        let mut restated = self.restated.iter();
        restated.any(|restated| restated.is_retyped && restated.table == table)
    }

    /// How it has changed the digests of earlier entries' `restated_rows`.
    pub fn changed_old_rows(&self) -> impl Iterator<Item = &Digest> {
        let erased = self.erasure.iter().flat_map(|erasure| &erasure.old_rows);
        let purged = self.purge.iter().flat_map(|purge| &purge.old_rows);

        erased.chain(purged).chain(self.forgotten.iter().flatten())
    }

    /// Whether it has written rows to a table, or has restated some.
    pub fn has_changed(&self, table: &str) -> bool {
        let has_rows = |digest: &Digest| digest.table == table && digest.tally.rows != 0;

        self.digests.iter().any(has_rows) || self.has_restated(table)
    }

    pub fn has_restated(&self, table: &str) -> bool {
        self.restated.iter().any(|restated| restated.table == table)
    }

    /// How it has changed this link's closed period, if it has.
    pub fn closed_change_of(&self, table: &str) -> Option<&ClosedChange> {
        self.closed_changes
            .iter()
            .find(|change| change.period.table == table)
    }

    pub fn describe_closed_changes(&self) -> Vec<String> {
        self.closed_changes
            .iter()
            .map(|change| change.description.clone())
            .collect()
    }

    /// The paths of its files.
    pub fn files(&self) -> Vec<String> {
        let inputs = self.inputs.iter();

        inputs.filter_map(|input| input.file.clone()).collect()
    }

    /// Whether it came from files with the same bytes as these inputs.
    pub fn has_same_files(&self, inputs: &[InputRecord]) -> bool {
        match (file_digests(&self.inputs), file_digests(inputs)) {
            (Some(ours), Some(theirs)) => !ours.is_empty() && ours == theirs,
            _ => false,
        }
    }
}

/// Each input's name and digest, sorted. It returns `None` if some input has no digest, as a query has none.
fn file_digests(inputs: &[InputRecord]) -> Option<Vec<(&str, &str)>> {
    let mut digests = Vec::new();

    for input in inputs {
        digests.push((input.input.as_str(), input.sha256.as_deref()?));
    }

    digests.sort_unstable();
    Some(digests)
}
