//! What becomes of a delivery.
//!
//! A delivery is the files, or the query's result, that are offered as one batch. Each is settled
//! once: it is loaded, or skipped as a retry of a load. Both are recorded, and an undo marks the
//! load and its retries as undone. [`settle`] is the only place that decides.

mod by_clock;
mod by_date;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use super::coverage;
use super::file_name::{FileName, Naming};
use crate::ledger::{Entry, InputRecord, Ledger, Reach, Settlement};
use crate::model::Source;
use crate::value::Ldts;
use crate::value::time::DAY;

/// Time zones and a file that is named for tomorrow explain this much. More is a slip.
const LONGEST_LEAD: i64 = 2 * DAY;

/// All that is known of a delivery so far.
#[derive(Clone, Copy)]
pub struct Delivery<'a> {
    pub source: &'a Source,
    /// How each input's files are named.
    pub namings: &'a BTreeMap<String, Naming>,
    pub asker: Asker,
    pub dating: Dating,
    pub ldts: Ldts,
    /// The server's clock, unless any load date is allowed.
    pub now: Option<Ldts>,
    /// A file's digest may be left out if the ledger has no file of its length.
    pub inputs: &'a [InputRecord],
    pub reach: &'a Reach,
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
    /// Its path, or `--ldts`.
    Given,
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

#[derive(Debug)]
pub enum Verdict<'a> {
    /// Nothing that is known so far speaks against loading it.
    Load,
    /// It was settled before, as this load or as a retry of it. The load may have been undone.
    Settled(&'a Entry),
    /// It repeats this load, which may have been undone. That is to be recorded.
    Retry(&'a Entry),
    Refuse(Objection<'a>),
}

/// Why a delivery is refused.
#[derive(Debug)]
pub enum Objection<'a> {
    /// A file has other bytes than when this load read it.
    Changed {
        file: String,
        load: &'a Entry,
    },
    /// This load has its date, and other content.
    DateTaken(&'a Entry),
    /// This load is newer.
    Late(&'a Entry),
    /// It was undone to let an older batch in, and nothing makes up for it.
    UndoneForLateBatch(&'a Entry),
    /// It is this undone load and more, which may be a missing part or a correction.
    ContainsUndone(&'a Entry),
    /// These two files give it the very same rows.
    Twins(String, String),
    Future,
}

/// Decides from what is known, so it is asked again once the rows have been read.
/// `ledger` has all entries and retries of the source.
pub fn settle<'a>(delivery: &Delivery, ledger: &'a Ledger) -> Verdict<'a> {
    let repeat = match delivery.dating {
        Dating::Given | Dating::Column => by_date::repeat(delivery, ledger),
        Dating::Clock => by_clock::repeat(delivery, ledger),
    };
    if let Some(verdict) = repeat {
        return verdict;
    }

    // Only its rows can still show that it is a retry.
    let Some(content) = delivery.content else {
        return Verdict::Load;
    };

    let objection = twins(content)
        .or_else(|| future(delivery))
        .or_else(|| rival(delivery, content, ledger))
        .or_else(|| contained_undone(delivery, content, ledger));

    objection.map_or(Verdict::Load, Verdict::Refuse)
}

/// The standing loads of files that come after the delivery in its series of undated files.
/// What they wrote is newer than the delivery, whatever the clock says.
pub fn later_in_series<'a>(delivery: &Delivery, ledger: &'a Ledger) -> Vec<&'a Entry> {
    let is_of_series =
        delivery.asker == Asker::Schedule && delivery.dating == Dating::Clock && loads_each_file_alone(delivery.source);
    if !is_of_series {
        return Vec::new();
    }

    let follows = |file: File| delivery.files(delivery.inputs).any(|own| file.name.follows(own.name));
    let is_later = |load: &&Entry| delivery.files(&load.inputs).any(follows);
    ledger.live().filter(is_later).collect()
}

/// The load date of a batch that the clock dates. The sources of one run share `run_date`, but
/// each source's dates must rise.
pub fn clock_date(run_date: Option<Ldts>, now: Ldts, ledger: &Ledger) -> Ldts {
    match run_date {
        Some(run_date) if ledger.entries.iter().all(|entry| entry.ldts < run_date) => run_date,
        _ => now,
    }
}

/// Whether each undated file of a source is a batch by itself. Otherwise all of them form one.
pub fn loads_each_file_alone(source: &Source) -> bool {
    let has_one_file_input = matches!(&source.inputs[..], [input] if input.query.is_none());

    has_one_file_input && !source.is_snapshot() && source.ldts.is_none()
}

fn twins(content: &Content) -> Option<Objection<'static>> {
    let mut seen = BTreeMap::new();

    for (digest, file) in &content.by_file {
        if let Some(first) = seen.insert(digest, file) {
            return Some(Objection::Twins(first.clone(), file.clone()));
        }
    }

    None
}

fn future(delivery: &Delivery) -> Option<Objection<'static>> {
    let lead = delivery.ldts.0.saturating_sub(delivery.now?.0);

    (lead > LONGEST_LEAD).then_some(Objection::Future)
}

/// A standing load that speaks for some of the same rows, at the same date or later.
fn rival<'a>(delivery: &Delivery, content: &Content, ledger: &'a Ledger) -> Option<Objection<'a>> {
    let source = delivery.source;
    let window_type = source.window.map(|window| source.columns[window.column].ty);
    let rivals = ledger.live().filter(|load| {
        load.ldts >= delivery.ldts
            && coverage::scopes_overlap(content.scopes.as_deref(), load.scopes.as_deref())
            && coverage::windows_overlap(delivery.reach, &load.reach, window_type)
    });

    match rivals.clone().find(|load| load.ldts == delivery.ldts) {
        Some(load) => Some(Objection::DateTaken(load)),
        None => rivals.max_by_key(|load| load.ldts).map(Objection::Late),
    }
}

/// An undone load that would come back as a part of the delivery.
fn contained_undone<'a>(delivery: &Delivery, content: &Content, ledger: &'a Ledger) -> Option<Objection<'a>> {
    if delivery.asker == Asker::Person || content.by_file.len() < 2 {
        return None;
    }

    let is_contained = |undone: &Settlement| {
        let has_its_rows = content.by_file.iter().any(|(digest, _)| *digest == undone.load.content);
        let is_of_its_date = undone.load.ldts == delivery.ldts;

        match delivery.dating {
            Dating::Given => is_of_its_date && (has_its_rows || delivery.extends(undone)),
            Dating::Column => is_of_its_date && has_its_rows,
            Dating::Clock => {
                (has_its_rows || delivery.extends(undone)) && !delivery.stands_elsewhere(undone.load, ledger)
            }
        }
    };

    let mut undone = ledger.settlements().filter(|settlement| settlement.is_undone);
    undone.rfind(is_contained).map(|settlement| Objection::ContainsUndone(settlement.load))
}

/// An input that is a file with a path.
#[derive(Clone, Copy)]
struct File<'a> {
    name: FileName<'a>,
    naming: &'a Naming,
    record: &'a InputRecord,
}

impl File<'_> {
    fn has_name_of(&self, other: &File) -> bool {
        self.record.input == other.record.input && self.name == other.name
    }

    fn equals(&self, other: &File) -> bool {
        self.has_name_of(other) && self.record.has_bytes_of(other.record)
    }
}

impl<'d> Delivery<'d> {
    /// The files among some inputs of this source, named by today's patterns.
    fn files<'a>(&self, inputs: &'a [InputRecord]) -> impl Iterator<Item = File<'a>> + Clone + use<'a, 'd>
    where
        'd: 'a,
    {
        let namings = self.namings;

        inputs.iter().filter_map(move |record| {
            let naming = namings.get(&record.input)?;
            let name = naming.name(record.file.as_ref()?);
            Some(File { name, naming, record })
        })
    }

    /// Whether it has all files of a settlement, at least one of them unchanged, and more.
    fn extends(&self, settlement: &Settlement) -> bool {
        let own = self.files(self.inputs);
        let mut settled = self.files(settlement.inputs);

        settled.clone().count() < own.clone().count()
            && settled.clone().all(|file| own.clone().any(|other| other.has_name_of(&file)))
            && settled.any(|file| own.clone().any(|other| other.equals(&file)))
    }

    /// Whether it is these very files, by name and bytes.
    fn is_files_of(&self, settlement: &Settlement) -> bool {
        let settled = self.files(settlement.inputs);
        let same = self.files(self.inputs).filter(|file| settled.clone().any(|other| other.equals(file))).count();

        same > 0 && same == self.inputs.len() && same == settlement.inputs.len()
    }

    /// Whether it says what this load said.
    fn repeats(&self, load: &Entry) -> bool {
        // A rolling window moves with the load date, and is no part of what was delivered.
        let has_its_reach = *self.reach == load.reach || (self.reach.is_rolling && load.reach.is_rolling);
        let has_its_rows = self.content.is_some_and(|content| content.digest == load.content);

        has_its_reach && (has_its_rows || load.has_same_files(self.inputs))
    }

    /// Whether a standing load has the content of an undone one, which was then not wrong in itself.
    fn stands_elsewhere(&self, undone: &Entry, ledger: &Ledger) -> bool {
        ledger.live().any(|load| load.content == undone.content && self.share_names(&load.inputs, &undone.inputs))
    }

    /// Whether two sets of inputs have the same file names. Standard input and queries have none,
    /// and so differ from nothing.
    fn share_names(&self, first: &[InputRecord], second: &[InputRecord]) -> bool {
        let names = |inputs| {
            let mut names: Vec<_> = self.files(inputs).map(|file| (&file.record.input, file.name.0)).collect();
            names.sort_unstable();
            names
        };
        let first = names(first);
        let second = names(second);

        first.is_empty() || second.is_empty() || first == second
    }

    /// The verdict on a delivery that repeats a load. Only files are recorded as retries: nothing
    /// else is found again.
    fn retry_of<'a>(&self, load: &'a Entry, ledger: &'a Ledger) -> Verdict<'a> {
        let is_recorded = ledger
            .settlements()
            .any(|settlement| settlement.load.load_id == load.load_id && self.is_files_of(&settlement));
        let has_only_files = self.files(self.inputs).count() == self.inputs.len();

        match self.dating {
            Dating::Given if has_only_files && !is_recorded => Verdict::Retry(load),
            // Under the clock a name's newest settlement counts, so an older record is not enough.
            Dating::Clock if has_only_files => Verdict::Retry(load),
            _ => Verdict::Settled(load),
        }
    }
}
