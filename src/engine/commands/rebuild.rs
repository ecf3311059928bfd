//! Computing a table anew: a derived one from the raw vault, and a raw one from the journal.

use std::collections::BTreeMap;
use std::time::Instant;

use crate::engine::effects::Effects;
use crate::engine::handle::Engine;
use crate::engine::record::{commit, record};
use crate::engine::restate::{self, Fill};
use crate::engine::{derived, migration, outdated_keys};
use crate::error::{Error, Refusal, Result, count, suggest};
use crate::ledger::{Action, Entry, Ledger};
use crate::model::{Element, Ident, Model, PitOrBridge};
use crate::rules::restatement;
use crate::store::{Access, Txn, ledger, locks};

pub struct Rebuilt {
    pub table: String,
    pub rows_written: i64,
    pub notes: Vec<String>,
}

pub fn rebuild(engine: &Engine, name: &str, reason: Option<&str>) -> Result<Vec<Rebuilt>> {
    let model = engine.model();
    let all_raw = || model.elements.iter().map(|element| &element.table);
    let raw = tables_named(all_raw(), name);
    let derived = tables_named(derived_tables(model), name);

    if raw.is_empty() && derived.is_empty() {
        let advice = suggest(name, all_raw().chain(derived_tables(model)));
        return Err(Error::usage(format!(
            "the model has no table `{name}`; {advice}"
        )));
    }

    // A dimension often has its hub's name. The hub is then meant only if it must be rebuilt.
    if raw.is_empty() || (!derived.is_empty() && !must_be_rebuilt(engine, &raw)) {
        return rebuild_derived(engine, &derived);
    }

    if engine.store.open(Access::Read)?.is_none() {
        migration::migrate(engine)?;
    }
    rebuild_raw(engine, &raw, reason)
}

fn must_be_rebuilt(engine: &Engine, tables: &[&Ident]) -> bool {
    let Ok((txn, _)) = engine.store.preview() else {
        return true;
    };
    let Ok(ledger) = ledger::all(&txn) else {
        return false;
    };

    let mut checks = engine.model().sources.iter();
    checks.any(|source| {
        let error = outdated_keys::check(engine, &txn, &ledger, source).err();
        matches!(error.as_ref().and_then(Error::refusal),
            Some(Refusal::OutdatedKey { table, .. }) if tables.iter().any(|name| ***name == **table))
    })
}

fn derived_tables(model: &Model) -> impl Iterator<Item = &Ident> {
    let dimensions = model.dimensions.iter().map(|dimension| &dimension.table);

    dimensions.chain(model.pits_and_bridges().map(PitOrBridge::table))
}

/// The name may be a table's, with or without its prefix.
fn tables_named<'a>(tables: impl Iterator<Item = &'a Ident>, name: &str) -> Vec<&'a Ident> {
    let is_named = |table: &&Ident| {
        ***table == *name || table.split_once('_').is_some_and(|(_, own)| own == name)
    };

    tables.filter(is_named).collect()
}

fn rebuild_derived(engine: &Engine, tables: &[&Ident]) -> Result<Vec<Rebuilt>> {
    let txn = migration::begin(engine)?;
    locks::write(&txn, tables.iter().copied())?;

    let mut rebuilt = Vec::new();
    for table in tables {
        let rows = derived::rebuild(engine, &txn, table)?;
        rebuilt.push(Rebuilt {
            table: table.to_string(),
            rows_written: rows as i64,
            notes: Vec::new(),
        });
    }

    txn.commit()?;
    Ok(rebuilt)
}

/// Rebuilds these tables, those that depend on them, and any other that cannot follow the model.
fn rebuild_raw(engine: &Engine, named: &[&Ident], reason: Option<&str>) -> Result<Vec<Rebuilt>> {
    let _span = tracing::info_span!("rebuild").entered();
    let started = Instant::now();
    let model = engine.model();

    let (txn, plan) = engine.store.alone(Some(named))?;
    let ledger = ledger::all(&txn)?;

    let mut fills = Vec::new();
    for element in &model.elements {
        if let Some(emptied) = plan.emptied.iter().find(|own| own.table == element.table) {
            check_is_journaled(&ledger, element)?;
            if element.is_hub() && emptied.has_same_columns {
                outdated_keys::carry_erasures_over(engine, &txn, &ledger, element)?;
            }

            let mut loads: Vec<&Entry> = ledger.loads_for(element).collect();
            loads.sort_by_key(|load| load.place_in_history());
            fills.push(Fill { element, loads });
        }
    }

    let mut rebuilt = Vec::new();
    for fill in &fills {
        let notes = lacking_columns(engine, &txn, &ledger, fill)?;
        rebuilt.push(Rebuilt {
            table: fill.element.table.to_string(),
            rows_written: 0,
            notes,
        });
    }

    let mut entry = restate::entry_for(&txn, Action::Rebuild, &fills, reason)?;
    let mut effects = Effects::of_restatement(engine, &ledger, entry.load_id);
    restate::rebuild(engine, &txn, &ledger, &plan, &fills, &mut effects)?;
    record(engine, &txn, &effects, &mut entry, started)?;

    restate::catch_up(engine, &txn, &plan.gained_columns)?;
    for table in &plan.rebuilds {
        derived::rebuild(engine, &txn, table)?;
    }

    let after = ledger::all(&txn)?;
    for table in &mut rebuilt {
        let tallies = after
            .expected
            .values()
            .filter_map(|tables| tables.get(&table.table));
        table.rows_written = tallies.map(|tally| tally.rows).sum();
    }

    commit(engine, txn, &entry, named)?;
    Ok(rebuilt)
}

/// Rows that the journal does not have would be lost for good.
fn check_is_journaled(ledger: &Ledger, element: &Element) -> Result<()> {
    let has_fed_it = |load: &&Entry| ledger.has_fed(load.load_id, &element.table);
    let mut loads = ledger
        .loads_for(element)
        .chain(ledger.standing().filter(has_fed_it));

    match loads.find(|load| ledger.journal(load.load_id).is_none()) {
        Some(load) => Err(restatement::not_in_journal(ledger, load, element)),
        None => Ok(()),
    }
}

/// Says which of a table's columns will be NULL for old batches. A key's columns cannot be.
fn lacking_columns(
    engine: &Engine,
    txn: &Txn,
    ledger: &Ledger,
    fill: &Fill,
) -> Result<Vec<String>> {
    let element = fill.element;
    let key_fields = &element.fields[element.business_key().indexes()];
    let mut loads_by_column: BTreeMap<Ident, u64> = BTreeMap::new();

    for load in &fill.loads {
        for column in restate::conversion(engine, txn, ledger, load)?.lacking_in(element) {
            if key_fields.iter().any(|field| field.name == column.name) {
                return Err(lacking_key(element, load, &column.name));
            }
            *loads_by_column.entry(column.name.clone()).or_default() += 1;
        }
    }

    let note = |(column, loads): (Ident, u64)| {
        format!(
            "`{column}` is NULL for {} from before the source had it; if the old files have it, \
             `rawvault run --backfill {}` reads it in",
            count(loads, "load"),
            element.table
        )
    };
    Ok(loads_by_column.into_iter().map(note).collect())
}

fn lacking_key(element: &Element, load: &Entry, column: &Ident) -> Error {
    let table = element.table.to_string();
    let why = format!(
        "whose journal lacks the key column `{column}`; if its files have it, first add only the \
         source's column to the model, and read it in by `rawvault run --backfill {table}`"
    );

    Refusal::NotInJournal {
        table,
        load: load.describe(),
        why,
    }
    .into()
}
