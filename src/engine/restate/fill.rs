//! Restating whole tables, after the model has changed.

use std::collections::BTreeMap;
use std::time::Instant;

use super::restatement::{RestatedTable, Restatement};
use super::standing::{Standing, conversion};
use crate::engine::effects::Effects;
use crate::engine::handle::Engine;
use crate::engine::record::{new_entry, record};
use crate::error::{ErrorKind, Result, count, list};
use crate::ledger::{Action, Entry, Ledger};
use crate::model::{Element, Ident, Model};
use crate::rules::restatement::{self, Affected};
use crate::store::schema::{GainedColumn, Plan};
use crate::store::{Txn, ledger};
use crate::value::Ldts;

/// A table, and the loads from which its history is written anew.
#[derive(Clone)]
pub struct Fill<'a> {
    pub element: &'a Element,
    pub loads: Vec<&'a Entry>,
}

impl<'a> Fill<'a> {
    /// So that the element has these loads, or has them anew. History is written forwards, so all
    /// loads after them count again too.
    pub fn with(ledger: &'a Ledger, element: &'a Element, mut loads: Vec<&'a Entry>) -> Self {
        let from = loads.iter().map(|load| load.ldts).min();

        if let Some(from) = from
            && !element.stores_only_keys()
        {
            loads.extend(restatement::loads_from(ledger, element, from));
        }
        loads.sort_by_key(|load| load.place_in_history());
        loads.dedup_by_key(|load| load.load_id);

        Fill { element, loads }
    }

    /// The first of its loads that the journal cannot give.
    pub fn unreadable_load(&self, ledger: &Ledger) -> Option<&'a Entry> {
        let mut loads = self.loads.iter().copied();

        loads.find(|load| !restatement::can_replay(ledger, load, self.element))
    }
}

/// Gives the tables their loads, and their new keys to their parents.
pub fn fill<'a>(
    engine: &'a Engine,
    txn: &Txn,
    ledger: &Ledger,
    fills: &[Fill],
    effects: &mut Effects<'a>,
) -> Result<()> {
    let fills = with_parents(engine.model(), ledger, fills);
    let standing = standing_with(ledger, &fills)?;
    restatement_of(engine, txn, &standing, &fills, &cause(&fills), effects).run(effects)
}

/// Writes the tables that a plan empties anew, and carries the plan out on the way.
pub fn rebuild<'a>(
    engine: &'a Engine,
    txn: &Txn,
    ledger: &Ledger,
    plan: &Plan,
    fills: &[Fill],
    effects: &mut Effects<'a>,
) -> Result<()> {
    let mut parents = with_parents(engine.model(), ledger, fills);
    let standing = standing_with(ledger, &parents)?;
    let cause = cause(fills);

    let loads_of_left_out_tables = standing.loads_of_left_out_tables(engine.model(), txn)?;
    let mut restatement = restatement_of(engine, txn, &standing, fills, &cause, effects);
    for table in &mut restatement.tables {
        let emptied = plan
            .emptied
            .iter()
            .find(|emptied| emptied.table == table.element.table);
        table.emptied = emptied;
        table.given_loads.clear();

        // A table that has left the model must find its keys when it is back.
        table.keeping_loads.clear();
        if emptied.is_some_and(|emptied| !emptied.is_recreated) {
            table.keeping_loads.clone_from(&loads_of_left_out_tables);
        }
    }
    restatement.run_around(effects, || plan.apply(txn))?;

    // Parents are filled last, because the plan may create or alter them.
    parents.retain(|parent| {
        fills
            .iter()
            .all(|fill| fill.element.table != parent.element.table)
    });
    restatement_of(engine, txn, &standing, &parents, &cause, effects).run(effects)
}

fn cause(fills: &[Fill]) -> String {
    format!(
        "the model's {}",
        list(fills.iter().map(|fill| &fill.element.table))
    )
}

/// Adds a fill for each hub or link that may get new keys, in the order of the model.
fn with_parents<'f>(model: &'f Model, ledger: &Ledger, fills: &[Fill<'f>]) -> Vec<Fill<'f>> {
    let mut all = fills.to_vec();

    for element in model.elements.iter().rev() {
        let Some(Fill { loads, .. }) = all
            .iter()
            .find(|fill| fill.element.table == element.table)
            .cloned()
        else {
            continue;
        };
        let is_new = |load: &&Entry| !ledger.has_fed(load.load_id, &element.table);
        if !element.is_link() && !loads.iter().any(is_new) {
            continue;
        }

        for parent in element.parents().into_iter().map(|parent| parent.element) {
            match all
                .iter_mut()
                .find(|fill| fill.element.table == parent.table)
            {
                Some(fill) => fill.loads.extend(&loads),
                None if parent.stores_only_keys() => all.push(Fill {
                    element: parent,
                    loads: loads.clone(),
                }),
                None => {}
            }
        }
    }

    all.sort_by_key(|fill| {
        model
            .elements
            .iter()
            .position(|element| element.table == fill.element.table)
    });
    all
}

fn standing_with<'f>(ledger: &'f Ledger, fills: &[Fill<'f>]) -> Result<Standing<'f>> {
    let mut standing = Standing::of(ledger, None);
    for fill in fills {
        if let Some(load) = fill.unreadable_load(ledger) {
            return Err(restatement::not_in_journal(ledger, load, fill.element));
        }
        let fed = fill
            .loads
            .iter()
            .map(|load| (load.load_id, &fill.element.table));
        standing.newly_fed.extend(fed);
    }
    Ok(standing)
}

/// The restatement of all groups of these tables. It notes in `effects` that they have their loads.
fn restatement_of<'r, 'a>(
    engine: &'a Engine,
    txn: &'r Txn,
    standing: &'r Standing<'r>,
    fills: &[Fill],
    cause: &'r str,
    effects: &mut Effects,
) -> Restatement<'r, 'a> {
    let mut restatement = Restatement {
        engine,
        txn,
        standing,
        tables: Vec::new(),
        stream_rows: BTreeMap::new(),
        cause,
    };

    for element in &engine.model().elements {
        let Some(fill) = fills
            .iter()
            .find(|fill| fill.element.table == element.table)
        else {
            continue;
        };
        for load in &fill.loads {
            effects.note_fed(element, load);
        }

        restatement
            .tables
            .push(RestatedTable::new(standing, element, Affected::All));
        if !element.stores_only_keys() {
            let sources = element
                .sources
                .iter()
                .map(|source| (source.to_string(), Affected::All));
            restatement.stream_rows.extend(sources);
        }
    }
    restatement
}

/// The entry of a command that fills these tables.
pub fn entry_for(txn: &Txn, action: Action, fills: &[Fill], reason: Option<&str>) -> Result<Entry> {
    let mut sources: Vec<&Ident> = fills
        .iter()
        .flat_map(|fill| &fill.element.sources)
        .collect();
    sources.sort();
    sources.dedup();

    let loads = fills.iter().flat_map(|fill| &fill.loads);
    let ldts = loads.map(|load| load.ldts).fold(Ldts::GHOST, Ldts::max);

    new_entry(txn, action, list(sources), ldts, reason)
}

/// Whether [`catch_up`] would fill a table, in a vault that fits the model.
pub fn has_tables_to_catch_up(engine: &Engine, txn: &Txn, ledger: &Ledger) -> Result<bool> {
    Ok(!possible_fills(engine, txn, ledger, &[])?.is_empty())
}

/// What [`catch_up`] has done, and what it could not, in words.
#[derive(Default)]
pub struct CaughtUp {
    pub done: Vec<String>,
    pub failures: Vec<String>,
}

/// Fills each element that has missed loads or gained columns, if the journal has what it needs.
pub fn catch_up(engine: &Engine, txn: &Txn, gained: &[GainedColumn]) -> Result<CaughtUp> {
    let ledger = ledger::all(txn)?;
    let fills = possible_fills(engine, txn, &ledger, gained)?;
    if fills.is_empty() {
        return Ok(CaughtUp::default());
    }

    match txn.isolated(|| fill_and_record(engine, txn, &ledger, &fills)) {
        Err(error) if error.kind() == ErrorKind::Refused => {}
        outcome => {
            return Ok(CaughtUp {
                done: outcome?,
                failures: Vec::new(),
            });
        }
    }

    // Old batches can contradict a new element. That must stop neither the others, nor the loads.
    let mut report = CaughtUp::default();
    for element in fills.iter().map(|fill| fill.element) {
        let ledger = ledger::all(txn)?;
        let Some(fill) = possible_fill(engine, txn, &ledger, element, gained, &[])? else {
            continue;
        };

        match txn.isolated(|| fill_and_record(engine, txn, &ledger, &[fill])) {
            Err(error) if error.kind() == ErrorKind::Refused => {
                report.failures.push(format!(
                    "{} cannot be filled from the journal: {error}",
                    element.table
                ));
            }
            outcome => report.done.extend(outcome?),
        }
    }
    Ok(report)
}

fn fill_and_record(
    engine: &Engine,
    txn: &Txn,
    ledger: &Ledger,
    fills: &[Fill],
) -> Result<Vec<String>> {
    let started = Instant::now();
    let mut entry = entry_for(txn, Action::Backfill, fills, None)?;
    let mut effects = Effects::of_restatement(engine, ledger, entry.load_id);

    fill(engine, txn, ledger, fills, &mut effects)?;
    record(engine, txn, &effects, &mut entry, started)?;

    let describe = |fill: &Fill| {
        let loads = count(fill.loads.len() as u64, "load");
        format!(
            "fill {} from the journal of {loads}, as entry {}",
            fill.element.table, entry.load_id
        )
    };
    Ok(fills.iter().map(describe).collect())
}

fn possible_fills<'a>(
    engine: &'a Engine,
    txn: &Txn,
    ledger: &'a Ledger,
    gained: &[GainedColumn],
) -> Result<Vec<Fill<'a>>> {
    let mut fills = Vec::new();

    for element in &engine.model().elements {
        let fill = possible_fill(engine, txn, ledger, element, gained, &fills)?;
        fills.extend(fill);
    }

    Ok(fills)
}

/// `earlier` are the fills that go with it, its parents' among them.
fn possible_fill<'a>(
    engine: &Engine,
    txn: &Txn,
    ledger: &'a Ledger,
    element: &'a Element,
    gained: &[GainedColumn],
    earlier: &[Fill],
) -> Result<Option<Fill<'a>>> {
    let mut loads = restatement::loads_to_catch_up(ledger, element);
    if !have_columns(engine, txn, ledger, &loads, element)?
        || would_be_orphaned(ledger, &loads, element, earlier)
    {
        loads.clear();
    }

    for gained in gained.iter().filter(|gained| gained.table == element.table) {
        for load in restatement::loads_from(ledger, element, Ldts::GHOST) {
            if has_column(engine, txn, ledger, load, element, &gained.column)? {
                loads.push(load);
                break;
            }
        }
    }

    let fill = Fill::with(ledger, element, loads);
    let is_possible = !fill.loads.is_empty() && fill.unreadable_load(ledger).is_none();
    Ok(is_possible.then_some(fill))
}

/// Whether the journal has all of an element's columns for each of these loads.
fn have_columns(
    engine: &Engine,
    txn: &Txn,
    ledger: &Ledger,
    loads: &[&Entry],
    element: &Element,
) -> Result<bool> {
    for load in loads {
        if !restatement::can_replay(ledger, load, element) {
            return Ok(false);
        }
        if !conversion(engine, txn, ledger, load)?
            .lacking_in(element)
            .is_empty()
        {
            return Ok(false);
        }
    }

    Ok(true)
}

fn has_column(
    engine: &Engine,
    txn: &Txn,
    ledger: &Ledger,
    load: &Entry,
    element: &Element,
    name: &Ident,
) -> Result<bool> {
    if !restatement::can_replay(ledger, load, element) {
        return Ok(false);
    }

    let conversion = conversion(engine, txn, ledger, load)?;
    Ok(conversion
        .lacking_in(element)
        .iter()
        .all(|column| column.name != *name))
}

/// A satellite cannot give a key to a transactional link, as it can to any other parent.
fn would_be_orphaned(ledger: &Ledger, loads: &[&Entry], element: &Element, fills: &[Fill]) -> bool {
    element.parent().is_some_and(|parent| {
        !parent.stores_only_keys()
            && fills.iter().all(|fill| fill.element.table != parent.table)
            && loads
                .iter()
                .any(|load| !ledger.has_fed(load.load_id, &parent.table))
    })
}
