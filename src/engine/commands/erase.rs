//! Erasing some people's values, and lifting an erasure.

use std::collections::BTreeMap;
use std::time::Instant;

use crate::engine::effects::Effects;
use crate::engine::erasure::given::GivenTables;
use crate::engine::erasure::old_rows::{Scrubbed, Scrubbing};
use crate::engine::erasure::{
    Erasing, Erasure, People, Traces, bad_rows, batches, leftovers, tables,
};
use crate::engine::handle::Engine;
use crate::engine::record::{commit, finish_record, new_entry, note_changes};
use crate::engine::{derivation, migration, outdated_keys};
use crate::error::{Result, list};
use crate::ledger::{Action, Entry, ErasureRecord, LoadId};
use crate::rules::erasure::ErasedKeys;
use crate::rules::ghost;
use crate::rules::sought_texts::{Signs, SoughtTexts};
use crate::store::schema::Catalog;
use crate::store::{self, Txn, ledger, locks, refusals, rows};

#[derive(Default)]
pub struct Report {
    pub entry: Entry,
    /// How many rows of each table have changed.
    pub rows: BTreeMap<String, u64>,
    /// Where personal values may be left.
    pub notes: Vec<String>,
}

pub fn erase(engine: &Engine, request: &Erasure) -> Result<Report> {
    let _span = tracing::info_span!("erase").entered();
    let started = Instant::now();

    let mut model = engine.model().clone();
    model.is_about_to_erase = !request.lifts;
    let engine = &engine.with_model(model);
    let (txn, _) = migration::begin_and_migrate(engine)?;
    let catalog = Catalog::read(&txn, true)?;

    // An erasure goes by what the vault stores.
    let engine = &leftovers::widen(engine, &catalog);
    let model = engine.model();
    let people = People::of(model, request)?;

    // Every load reads the erased keys once it has its locks.
    let tables = model.tables_behind(model.elements.iter().map(AsRef::as_ref));
    locks::write(&txn, tables.iter().copied())?;

    let ledger = ledger::all(&txn, engine.model())?;
    for source in &people.sources {
        outdated_keys::check(engine, &txn, &ledger, source)?;
    }
    let sources = list(people.sources.iter().map(|source| &source.name));
    let newest = ledger
        .standing()
        .map(|load| load.ldts)
        .fold(ghost::LDTS, Ord::max);
    let mut report = Report {
        entry: new_entry(&txn, Action::Erase, sources, newest, Some(&request.reason))?,
        ..Report::default()
    };

    let keys;
    let mut effects = Effects::of_restatement(engine, &ledger, report.entry.load_id);
    let mut scrubbed = Scrubbed::default();
    if request.lifts {
        people.check_can_be_lifted(model)?;
        lift(&txn, &people)?;
    } else {
        keys = add_to_erased_keys(&txn, &people, report.entry.load_id)?;
        let erasing = Erasing {
            engine,
            txn: &txn,
            ledger: &ledger,
            keys: &keys,
        };
        scrubbed = erase_everywhere(erasing, &catalog, &people, &mut effects, &mut report)?;
    }

    report.entry.erasure = Some(ErasureRecord {
        hub: people.hub.first_name().to_string(),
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

fn lift(txn: &Txn, people: &People) -> Result<()> {
    let erased = store::erasure::keys(txn)?;
    people.check_all("there is no erasure of", |key| {
        erased.erased_by(people.hub, key).is_some()
    })?;

    store::erasure::remove(txn, &people.marks(&erased))
}

/// Returns all erased keys.
fn add_to_erased_keys(txn: &Txn, people: &People, entry: LoadId) -> Result<ErasedKeys> {
    store::erasure::make_secret(txn)?;

    let marks = people.marks(&store::erasure::keys(txn)?);
    store::erasure::add(txn, people.hub.first_name(), &marks, entry)?;

    store::erasure::keys(txn)
}

fn erase_everywhere<'a>(
    erasing: Erasing<'a>,
    catalog: &Catalog,
    people: &People,
    effects: &mut Effects<'a>,
    report: &mut Report,
) -> Result<Scrubbed> {
    let Report { entry, rows, notes } = report;

    // Nothing changes until all of their values are known.
    let mut traces = Traces::default();
    let batches = batches::search(erasing, people, &mut traces)?;
    let given = GivenTables::search(erasing, &mut traces)?;
    check_all_were_seen(erasing, people, &traces, entry.load_id)?;

    let signs = Signs {
        keys: people.sought_keys(),
        values: SoughtTexts::of(traces.values.keys().map(String::as_str)),
    };
    let (journals, journal_rows) = batches::rewrite(erasing, &batches, &signs, &mut traces)?;
    entry.journal = journals;
    rows.insert("journal".into(), journal_rows);

    given.rewrite(erasing, &mut traces)?;
    tables::restate(erasing, entry, &traces, effects)?;
    note_changes(erasing.engine.model(), effects, entry);
    rows.extend(
        entry
            .restated
            .iter()
            .map(|restated| (restated.table.clone(), restated.removed)),
    );

    rows.extend(leftovers::erase_in_tables(erasing, catalog, &mut traces)?);
    leftovers::name_unknown_columns(erasing, &mut traces)?;
    leftovers::name_unmarked_columns(erasing, &mut traces);
    traces
        .unreached
        .extend(derivation::unreached(erasing.engine.model(), erasing.txn)?);
    notes.extend(
        traces
            .unreached
            .iter()
            .map(|place| format!("personal values may be left in {place}; then erase again")),
    );

    for source in &people.sources {
        *rows.entry("quarantine".into()).or_default() +=
            bad_rows::scrub_quarantine(erasing, source, &traces, &signs)?;
        *rows.entry("refusals".into()).or_default() +=
            bad_rows::scrub_refusals(erasing, source, &signs)?;
    }

    // A query's failure may quote any value, in a form that only the query knows.
    for source in erasing.engine.model().derived_sources() {
        *rows.entry("refusals".into()).or_default() += refusals::remove_of(erasing.txn, source)?;
    }

    let scrubbing = Scrubbing {
        erasing,
        traces: &traces,
        entry: entry.load_id,
        hub: people.hub,
        people: people.hash_keys().collect(),
    };
    let mut scrubbed = scrubbing.run()?;
    scrubbed.correct(entry);
    Ok(scrubbed)
}

/// A key was seen if the hub or any batch has it, or if it has been erased before.
fn check_all_were_seen(
    erasing: Erasing,
    people: &People,
    traces: &Traces,
    entry: LoadId,
) -> Result<()> {
    let not_in_hub = rows::absent_keys(erasing.txn, people.hub, people.hash_keys())?;

    people.check_all("the vault has never seen", |key| {
        let hash_key = people.hash_key(key);
        let marks = people.marks_of(erasing.keys, key);

        let is_in_hub = hash_key.is_some_and(|key| !not_in_hub.contains(&key));
        let is_in_a_batch = marks.iter().any(|mark| traces.marks.contains(mark));
        let was_erased_before = erasing.keys.erased_by(people.hub, key) != Some(entry);
        is_in_hub || is_in_a_batch || was_erased_before
    })
}
