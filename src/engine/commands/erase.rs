//! Erasing some people's values, and lifting an erasure.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Instant;

use crate::engine::effects::Effects;
use crate::engine::erasure::old_rows::{Scrubbed, Scrubbing};
use crate::engine::erasure::{Erasing, Traces, bad_rows, batches, tables, unjournaled};
use crate::engine::handle::Engine;
use crate::engine::migration;
use crate::engine::record::{commit, finish_record, new_entry, note_changes};
use crate::error::{Error, Refusal, Result, count, list};
use crate::hash::Hasher;
use crate::ledger::{Action, Entry, ErasureRecord, Ledger};
use crate::model::{Element, Model, Source};
use crate::rules::erasure::{ErasedKeys, Mark};
use crate::rules::ghost;
use crate::rules::keys::parse_hub_key;
use crate::rules::mentions::Mentions;
use crate::spill::KEYS_PER_STATEMENT;
use crate::store::{self, Txn, ledger, locks, rows};
use crate::value::{Fields, Row};

/// What [`Vault::erase`](crate::Vault::erase) is to do.
///
/// ```
/// let request = rawvault::Erasure::of("customer", "request 17").key(["C001"]);
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Erasure {
    hub: String,
    reason: String,
    keys: Vec<Vec<String>>,
    dry_run: bool,
    lifts: bool,
}

impl Erasure {
    /// An erasure of some of a hub's people. The ledger keeps the reason, so it should name nobody.
    pub fn of(hub: &str, reason: &str) -> Erasure {
        Erasure {
            hub: hub.into(),
            reason: reason.into(),
            keys: Vec::new(),
            dry_run: false,
            lifts: false,
        }
    }

    /// Adds a person, by a value for each part of the hub's key. The empty text is NULL.
    pub fn key(mut self, parts: impl IntoIterator<Item = impl Into<String>>) -> Erasure {
        self.keys.push(parts.into_iter().map(Into::into).collect());
        self
    }

    /// Does everything, and rolls it back.
    pub fn dry_run(self, dry_run: bool) -> Erasure {
        Erasure { dry_run, ..self }
    }

    /// Ends an erasure of these keys, so that later batches keep their values. Nothing comes back.
    pub fn lift(self, lifts: bool) -> Erasure {
        Erasure { lifts, ..self }
    }
}

#[derive(Default)]
pub struct Report {
    pub entry: Entry,
    /// How many rows of each table have changed.
    pub rows: BTreeMap<String, u64>,
    pub notes: Vec<String>,
}

/// The people whom a request names.
struct People<'a> {
    hub: &'a Element,
    keys: Vec<Row>,
    /// The sources that have personal columns of that hub.
    sources: Vec<&'a Source>,
}

pub fn erase(engine: &Engine, request: &Erasure) -> Result<Report> {
    let _span = tracing::info_span!("erase").entered();
    let started = Instant::now();
    let model = engine.model();
    let people = People::of(model, request)?;

    // Every load reads the erased keys once it has its locks.
    let txn = migration::begin(engine)?;
    let tables = model.tables_behind(model.elements.iter().map(AsRef::as_ref));
    locks::write(&txn, tables.iter().copied())?;

    let ledger = ledger::all(&txn)?;
    let sources = list(people.sources.iter().map(|source| &source.name));
    let newest = ledger
        .standing()
        .map(|load| load.ldts)
        .fold(ghost::LDTS, Ord::max);
    let mut report = Report {
        entry: new_entry(&txn, Action::Erase, sources, newest, Some(&request.reason))?,
        ..Report::default()
    };

    let mut effects = Effects::of_restatement(engine, &ledger);
    let mut scrubbed = Scrubbed::default();
    if request.lifts {
        lift(&txn, &people)?;
    } else {
        scrubbed = erase_everywhere(engine, &txn, &ledger, &people, &mut effects, &mut report)?;
    }

    report.entry.erasure = Some(ErasureRecord {
        hub: people.hub.name.to_string(),
        keys: people.keys.len() as u64,
        is_lifted: request.lifts,
        old_rows: scrubbed.digests,
    });
    let derived_rows = finish_record(engine, &txn, &effects, &mut report.entry, started)?;

    report.rows.extend(
        derived_rows
            .into_iter()
            .map(|(table, rows)| (table, rows.unsigned_abs())),
    );
    report.rows.insert("restated_rows".into(), scrubbed.rows);
    report.rows.retain(|_, rows| *rows > 0);

    if !request.dry_run {
        commit(engine, txn, &report.entry, &tables)?;
    }
    Ok(report)
}

impl<'a> People<'a> {
    fn of(model: &'a Model, request: &Erasure) -> Result<People<'a>> {
        let hub = model.element(&request.hub, "hub", Element::is_hub)?;
        let mut sources: Vec<&Source> = model.sources.iter().collect();
        sources.retain(|source| !source.personal_columns(&hub.name).is_empty());

        if sources.is_empty() {
            return Err(Error::usage(format!(
                "no column is personal to `{0}`, so there is nothing to erase; give those \
                 columns `personal: {0}` in the model",
                hub.name
            )));
        }
        if request.keys.is_empty() {
            return Err(Error::usage("no key is given; name at least one"));
        }
        if request.reason.trim().is_empty() {
            return Err(Error::usage("an erasure needs a --reason, for the ledger"));
        }

        let mut keys = Vec::new();
        for parts in BTreeSet::from_iter(&request.keys) {
            keys.push(parse_hub_key(hub, parts)?);
        }
        Ok(People { hub, keys, sources })
    }

    fn marks(&self, erased: &ErasedKeys) -> Vec<Mark> {
        self.keys
            .iter()
            .flat_map(|key| erased.marks_of(self.hub, key))
            .collect()
    }

    /// Refuses the request if any key is not `is_known`. A slip must not pass for a finished erasure.
    fn check_all(&self, problem: &str, is_known: impl Fn(&Row) -> bool) -> Result<()> {
        let unknown: Vec<&Row> = self.keys.iter().filter(|key| !is_known(key)).collect();
        let Some(first) = unknown.first() else {
            return Ok(());
        };

        let mut named = self.hub.describe_key(first);
        if unknown.len() > 1 {
            named += &format!(" and {}", count(unknown.len() as u64 - 1, "other key"));
        }
        Err(Refusal::Unanswerable(format!(
            "{problem} {named}; check the spelling and the letter case. Nothing was changed"
        ))
        .into())
    }
}

fn lift(txn: &Txn, people: &People) -> Result<()> {
    let erased = store::erasure::keys(txn)?;
    people.check_all("there is no erasure of", |key| {
        erased.erased_by(people.hub, key).is_some()
    })?;

    store::erasure::remove(txn, &people.marks(&erased))
}

fn erase_everywhere<'a>(
    engine: &'a Engine,
    txn: &Txn,
    ledger: &'a Ledger,
    people: &People,
    effects: &mut Effects<'a>,
    report: &mut Report,
) -> Result<Scrubbed> {
    let Report { entry, rows, notes } = report;

    store::erasure::make_secret(txn)?;
    let marks = people.marks(&store::erasure::keys(txn)?);
    store::erasure::add(txn, &people.hub.name, &marks, entry.load_id)?;
    let keys = store::erasure::keys(txn)?;
    let erasing = Erasing {
        engine,
        txn,
        ledger,
        keys: &keys,
    };

    // Nothing changes until all of their values are known.
    let mut traces = Traces::default();
    let batches = batches::search(erasing, &mut traces)?;
    let mut unjournaled = BTreeMap::new();
    for element in &engine.model().elements {
        let rewritten = unjournaled::search(erasing, element, &mut traces)?;
        unjournaled.extend(rewritten.map(|rewritten| (&element.table, rewritten)));
    }
    check_all_were_seen(erasing, people, &traces, entry)?;
    notes.extend(out_of_reach(erasing, &batches));

    let key_parts = people
        .keys
        .iter()
        .flat_map(|key| telling_parts(people, key));
    let mentions = Mentions::of(traces.values.iter().map(String::as_str).chain(key_parts));
    let (journals, journal_rows) = batches::rewrite(erasing, &batches, &mentions, &mut traces)?;
    entry.journal = journals;
    rows.insert("journal".into(), journal_rows);

    let mut rewritten_ledger = ledger.clone();
    rewritten_ledger.extend(vec![entry.clone()], Vec::new());
    tables::restate(erasing, &rewritten_ledger, &traces, &unjournaled, effects)?;
    note_changes(engine, txn, effects, entry)?;
    rows.extend(
        entry
            .restated
            .iter()
            .map(|own| (own.table.clone(), own.removed)),
    );

    for source in &people.sources {
        *rows.entry("quarantine".into()).or_default() +=
            bad_rows::scrub_quarantine(erasing, source, &traces, &mentions)?;
        *rows.entry("refusals".into()).or_default() +=
            bad_rows::scrub_refusals(erasing, source, &mentions)?;
    }

    let hash_keys = people
        .keys
        .iter()
        .filter_map(|key| Hasher::default().key(people.hub, Fields::of(key)));
    let scrubbing = Scrubbing {
        erasing,
        traces: &traces,
        entry: entry.load_id,
        hub: people.hub,
        people: hash_keys.collect(),
    };
    let mut scrubbed = scrubbing.run()?;

    // The entry must not keep a digest of its own old rows as they were before they were scrubbed.
    for own in scrubbed
        .digests
        .extract_if(.., |digest| digest.load_id == entry.load_id)
    {
        for restated in entry
            .restated
            .iter_mut()
            .filter(|restated| restated.table == own.table)
        {
            restated.old_rows += own.tally;
        }
    }
    Ok(scrubbed)
}

/// A key's parts without the constant ones, which are everybody's.
fn telling_parts<'k>(people: &People, key: &'k Row) -> Vec<&'k str> {
    let is_constant = |part: &str| {
        let mut sources = people.sources.iter();
        sources.any(|source| {
            source
                .columns
                .keys()
                .any(|column| source.constant(column) == Some(part))
        })
    };

    key.iter()
        .flatten()
        .filter(|part| !is_constant(part))
        .collect()
}

/// A key was seen if the hub or any batch has it, or if it has been erased before.
fn check_all_were_seen(
    erasing: Erasing,
    people: &People,
    traces: &Traces,
    entry: &Entry,
) -> Result<()> {
    let hub = people.hub;
    let hash_key = |key: &Row| Hasher::default().key(hub, Fields::of(key));

    let mut in_hub = BTreeSet::new();
    for keys in Vec::from_iter(people.keys.iter().filter_map(hash_key)).chunks(KEYS_PER_STATEMENT) {
        rows::of_keys(erasing.txn, hub, keys, |row, _| {
            in_hub.insert(row.key);
            Ok(())
        })?;
    }

    people.check_all("the vault has never seen", |key| {
        let [mark, _] = erasing.keys.marks_of(hub, key);

        hash_key(key).is_some_and(|key| in_hub.contains(&key))
            || traces.marks.contains(&mark)
            || erasing.keys.erased_by(hub, key) != Some(entry.load_id)
    })
}

/// What has left the model may hold personal values too.
fn out_of_reach(erasing: Erasing, batches: &[batches::Batch]) -> Option<String> {
    let Erasing { engine, ledger, .. } = erasing;
    let model = engine.model();
    let mut names = batches::former_columns(batches);

    for load in ledger.loads() {
        if model.source(&load.source).is_err() {
            names.insert(load.source.clone());
        }
        names.extend(
            ledger
                .fed(load.load_id)
                .filter(|table| model.element_of_table(table).is_none())
                .map(String::from),
        );
    }

    (!names.is_empty()).then(|| {
        format!(
            "nothing is erased in what has left the model: {}; if that has personal values, put it \
             back with `personal`, and erase again",
            list(names)
        )
    })
}
