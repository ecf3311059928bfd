//! A delivery, and how it compares with those that were settled before.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::verdict::Verdict;
use crate::ledger::{Coverage, Entry, InputRecord, Ledger, LoadId, Settlement};
use crate::model::Source;
use crate::rules::file_name::{FileName, Naming};
use crate::value::Ldts;

/// All that is known of a delivery so far.
#[derive(Clone, Copy)]
pub struct Offer<'a> {
    pub source: &'a Source,
    /// How each input's files are named.
    pub namings: &'a BTreeMap<String, Naming>,
    pub asker: Asker,
    pub dating: Dating,
    /// It may be older than the source's newest load.
    pub may_be_late: bool,
    /// It takes the place of a load that has its date.
    pub replaces: bool,
    /// It does so even if that load has the same rows.
    pub rewrites: bool,
    pub ldts: Ldts,
    /// The loads of its date whose scope or window had other columns or types. They may cover any of its rows.
    pub scoped_otherwise: &'a [LoadId],
    /// The server's clock, unless any load date is allowed.
    pub now: Option<Ldts>,
    /// A file's digest may be left out if the ledger has no file of its length.
    pub inputs: &'a [InputRecord],
    pub coverage: &'a Coverage,
    /// `None` until its rows have been read.
    pub content: Option<&'a Content>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Asker {
    /// Someone named it to `load`, which takes even what was undone.
    Person,
    /// `run` found it, and may have found it before.
    Schedule,
}

/// Where a delivery's load date comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dating {
    /// Its path, or `load --ldts`.
    Given,
    /// `run --ldts`. The date is the run's, so the same delivery may have come under another.
    Run,
    /// A column. Its files hold other batches too.
    Column,
    Clock,
}

/// What a delivery's rows amount to.
#[derive(Clone, Debug, Default)]
pub struct Content {
    /// As the ledger's `content`.
    pub digest: String,
    /// The same for each file that gave it rows, with the file's path.
    pub by_file: Vec<(String, String)>,
    /// As the ledger's `scopes`.
    pub scopes: Option<String>,
}

/// Whether each undated file of a source is loaded once. Otherwise each batch has all files.
pub fn loads_each_file_once(source: &Source) -> bool {
    !source.is_snapshot() && source.ldts.is_none()
}

/// Whether each undated file of a source is a batch by itself, too.
pub fn loads_each_file_alone(source: &Source) -> bool {
    let has_one_file_input = matches!(&source.inputs.raw[..], [input] if !input.is_extracted());

    has_one_file_input && loads_each_file_once(source)
}

/// An input that is a file with a path.
#[derive(Clone, Copy)]
pub(super) struct File<'a> {
    pub name: FileName<'a>,
    pub naming: &'a Naming,
    pub record: &'a InputRecord,
    path: &'a str,
}

impl<'a> File<'a> {
    pub(super) fn spelled_date(&self) -> Option<&'a str> {
        self.naming.spelled_date(self.path)
    }

    /// The values that its path gives to columns. They are as much a part of its rows as its bytes are.
    pub(super) fn column_values(&self) -> Vec<&'a str> {
        self.naming.column_values(self.path)
    }

    /// Whether both have the same bytes, and get the same values from their paths.
    pub(super) fn is_copy_of(&self, other: &File) -> bool {
        self.record.has_bytes_of(other.record) && self.column_values() == other.column_values()
    }

    pub(super) fn has_name_of(&self, other: &File) -> bool {
        self.record.input == other.record.input && self.name == other.name
    }
}

/// Some files, to be searched by name. A batch may have thousands.
pub(super) struct FileSet<'a>(HashMap<(&'a str, &'a str), Vec<File<'a>>>);

impl<'a> FileSet<'a> {
    pub fn of(files: impl Iterator<Item = File<'a>>) -> Self {
        let mut by_name: HashMap<_, Vec<File>> = HashMap::new();

        for file in files {
            by_name
                .entry((&*file.record.input, file.name.0))
                .or_default()
                .push(file);
        }
        FileSet(by_name)
    }

    pub fn named_like(&self, file: &File<'a>) -> &[File<'a>] {
        self.0
            .get(&(&*file.record.input, file.name.0))
            .map_or(&[], Vec::as_slice)
    }

    /// By name and bytes.
    pub fn has(&self, file: &File<'a>) -> bool {
        self.named_like(file)
            .iter()
            .any(|namesake| namesake.record.has_bytes_of(file.record))
    }
}

impl<'d> Offer<'d> {
    /// The files among some inputs of this source, named by today's patterns.
    pub(super) fn files<'a>(
        &self,
        inputs: &'a [InputRecord],
    ) -> impl Iterator<Item = File<'a>> + Clone + use<'a, 'd>
    where
        'd: 'a,
    {
        let namings = self.namings;

        inputs.iter().filter_map(move |record| {
            let naming = namings.get(&record.input)?;
            let path = record.file.as_ref()?;
            Some(File {
                name: naming.name(path),
                path,
                naming,
                record,
            })
        })
    }

    /// Whether it has all files of a settlement, at least one of them unchanged, and more.
    pub(super) fn extends(&self, settlement: &Settlement) -> bool {
        let offered = FileSet::of(self.files(self.inputs));
        let mut settled = self.files(settlement.inputs);

        settled.clone().count() < self.files(self.inputs).count()
            && settled
                .clone()
                .all(|file| !offered.named_like(&file).is_empty())
            && settled.any(|file| offered.has(&file))
    }

    /// Whether it is these very files, by name and bytes. A file that loads alone may be one of them.
    pub(super) fn is_files_of(&self, settlement: &Settlement) -> bool {
        let settled = FileSet::of(self.files(settlement.inputs));
        let same = self
            .files(self.inputs)
            .filter(|file| settled.has(file))
            .count();

        same > 0 && same == self.inputs.len() && self.can_match_count_of(settlement)
    }

    /// Whether it has as many inputs as a settlement, or need not. A file that loads alone may have
    /// come with others, in a snapshot or by `load`.
    pub(super) fn can_match_count_of(&self, settlement: &Settlement) -> bool {
        loads_each_file_alone(self.source) || self.inputs.len() == settlement.inputs.len()
    }

    /// Whether it has variables, and a settlement had the same values of them.
    pub(super) fn has_variables_of(&self, settlement: &Settlement) -> bool {
        let variables = |inputs: &[InputRecord]| -> HashSet<String> {
            inputs
                .iter()
                .filter_map(|input| input.variables.clone())
                .collect()
        };
        let offered = variables(self.inputs);

        !offered.is_empty() && offered == variables(settlement.inputs)
    }

    /// Whether one of its files lies where one of the others did.
    pub(super) fn shares_a_path(&self, others: &[InputRecord]) -> bool {
        let paths: HashSet<&String> = self
            .inputs
            .iter()
            .filter_map(|input| input.file.as_ref())
            .collect();

        others
            .iter()
            .filter_map(|other| other.file.as_ref())
            .any(|path| paths.contains(path))
    }

    /// Whether it says what this load said.
    pub(super) fn repeats(&self, load: &Entry) -> bool {
        // A rolling window moves with the load date, and is no part of what was delivered.
        let has_its_coverage = *self.coverage == load.coverage
            || (self.coverage.is_rolling && load.coverage.is_rolling);
        let has_its_rows = self
            .content
            .is_some_and(|content| content.digest == load.content);

        // A correction may be the same files, read by a corrected model.
        let has_its_files = !self.replaces
            && load.has_same_files(self.inputs)
            && self.path_values(self.inputs) == self.path_values(&load.inputs);

        has_its_coverage && (has_its_rows || has_its_files)
    }

    /// The digest of each file whose path fills columns, with those values, in ascending order.
    fn path_values<'a>(&self, inputs: &'a [InputRecord]) -> Vec<(Option<&'a str>, Vec<&'a str>)>
    where
        'd: 'a,
    {
        let mut by_file: Vec<_> = self
            .files(inputs)
            .map(|file| (file.record.sha256.as_deref(), file.column_values()))
            .filter(|(_, values)| !values.is_empty())
            .collect();

        by_file.sort_unstable();
        by_file
    }

    /// Whether a standing load has the content of an undone one, which was then not wrong in itself.
    pub(super) fn stands_elsewhere(&self, undone: &Entry, ledger: &Ledger) -> bool {
        ledger.standing().any(|load| {
            load.content == undone.content && self.share_names(&load.inputs, &undone.inputs)
        })
    }

    /// Whether two sets of inputs have the same file names. Standard input and queries have none,
    /// and so differ from nothing.
    pub(super) fn share_names(&self, first: &[InputRecord], second: &[InputRecord]) -> bool {
        let names = |inputs| {
            let mut names: Vec<_> = self
                .files(inputs)
                .map(|file| (&file.record.input, file.name.0))
                .collect();
            names.sort_unstable();
            names
        };
        let first = names(first);
        let second = names(second);

        first.is_empty() || second.is_empty() || first == second
    }

    /// The verdict on a delivery that repeats a load. Files are recorded as retries, since they are
    /// found again. So is an extract, since it shows that its source has answered.
    pub(super) fn retry_of<'a>(&self, load: &'a Entry, ledger: &'a Ledger) -> Verdict<'a> {
        let is_recorded = ledger.settlements().any(|settlement| {
            settlement.load.load_id == load.load_id && self.is_files_of(&settlement)
        });
        let has_only_files = self.files(self.inputs).count() == self.inputs.len();

        let is_extract = self.inputs.iter().any(|input| input.since.is_some());

        match self.dating {
            Dating::Given if has_only_files && !is_recorded => Verdict::Retry(load),
            // Under the clock a name's newest settlement counts, so an older record is not enough.
            Dating::Clock | Dating::Run if has_only_files => Verdict::Retry(load),
            Dating::Clock if is_extract => Verdict::Retry(load),
            _ => Verdict::Settled(load),
        }
    }
}
