//! Restating whole tables, after the model has changed.

use std::collections::BTreeMap;

use super::restatement::{RestatedTable, Restatement};
use super::retyping::would_misread_old_rows;
use super::standing::Standing;
use crate::engine::effects::Effects;
use crate::engine::handle::Engine;
use crate::engine::record::new_entry;
use crate::error::{Result, list};
use crate::ledger::{Action, Entry, Ledger};
use crate::model::{Element, Ident, Model};
use crate::rules::restatement::{self, Affected};
use crate::store::Txn;
use crate::store::schema::Plan;
use crate::value::Ldts;

/// A table, and the loads from which its history is written anew.
#[derive(Clone)]
pub struct Fill<'a> {
    pub element: &'a Element,
    pub loads: Vec<&'a Entry>,
}

impl<'a> Fill<'a> {
    /// A fill that gives the element these loads, even if it has had them. History is written forwards, so all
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

        loads.find(|load| ledger.is_given(load))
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
    let gives_new_keys = |Fill { element, loads }: &Fill| {
        let is_new = |load: &&Entry| {
            !ledger.has_fed(load.load_id, &element.table)
                && !has_given_keys(engine.model(), ledger, load, element)
        };
        element.is_link() || loads.iter().any(is_new)
    };
    let fills = with_parents(engine.model(), ledger, fills, gives_new_keys);
    let standing = standing_with(ledger, &fills)?;
    restatement_of(engine, txn, &standing, &fills, &cause(&fills), effects)?.run(effects)
}

/// Restates a table whose given history has gained the rows of an import. `ledger` has the import's entry already.
pub fn put_before_loads<'a>(
    engine: &'a Engine,
    txn: &Txn,
    ledger: &Ledger,
    import: &Entry,
    element: &Element,
    cause: &str,
    effects: &mut Effects<'a>,
) -> Result<()> {
    let mut standing = Standing::of(ledger, None);
    standing.newly_fed.insert((import.load_id, &element.table));

    let fill = Fill {
        element,
        loads: vec![import],
    };
    restatement_of(engine, txn, &standing, &[fill], cause, effects)?.run(effects)
}

/// Writes the tables that a plan empties anew from just these loads, and carries the plan out on the way.
pub fn rebuild<'a>(
    engine: &'a Engine,
    txn: &Txn,
    ledger: &Ledger,
    plan: &Plan,
    fills: &[Fill],
    effects: &mut Effects<'a>,
) -> Result<()> {
    let mut parents = with_parents(engine.model(), ledger, fills, |_| true);
    parents.retain(|parent| {
        fills
            .iter()
            .all(|fill| fill.element.table != parent.element.table)
    });

    let mut standing = standing_with(ledger, &parents)?;
    for Fill { element, loads } in fills {
        standing.rebuild(element, loads);
    }

    let cause = cause(fills);
    // Parents that the plan may create or alter are filled after it. Any others share the one pass over the journal.
    let (with_plan, after_plan) = if plan.alters_tables {
        (fills.to_vec(), parents)
    } else {
        ([fills, &parents].concat(), Vec::new())
    };
    let mut restatement = restatement_of(engine, txn, &standing, &with_plan, &cause, effects)?;
    for table in &mut restatement.tables {
        table.emptied = plan
            .emptied
            .iter()
            .find(|emptied| emptied.table == table.element.table);

        if table
            .emptied
            .is_some_and(|emptied| !emptied.has_same_meaning)
        {
            table.keeping_loads.clear();
        }
    }
    restatement.run_around(effects, || plan.apply(txn))?;

    for RestatedTable {
        element, emptied, ..
    } in restatement.tables
    {
        if let Some(emptied) = emptied
            && let Some(restated) = &mut effects.table(element).restated
        {
            restated.is_retyped = would_misread_old_rows(engine.model(), txn, element, emptied)?;
        }
    }

    restatement_of(engine, txn, &standing, &after_plan, &cause, effects)?.run(effects)
}

fn cause(fills: &[Fill]) -> String {
    format!(
        "the model's {}",
        list(fills.iter().map(|fill| &fill.element.table))
    )
}

/// Adds a fill for each hub or link that may get new keys, in the order of the model.
fn with_parents<'f>(
    model: &'f Model,
    ledger: &Ledger,
    fills: &[Fill<'f>],
    gives_new_keys: impl Fn(&Fill) -> bool,
) -> Vec<Fill<'f>> {
    let mut all = fills.to_vec();

    for element in model.elements.iter().rev() {
        let fill = all.iter().find(|fill| fill.element.table == element.table);
        let Some(fill) = fill.filter(|fill| gives_new_keys(fill)) else {
            continue;
        };

        // A given load has given the parents their rows too.
        let mut loads = fill.loads.clone();
        loads.retain(|load| !ledger.is_given(load));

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

/// Whether a load has given a satellite's parent all keys that it would give the satellite. A hub may have had the
/// load only by a link's role, which takes other columns.
fn has_given_keys(model: &Model, ledger: &Ledger, load: &Entry, satellite: &Element) -> bool {
    let Some(parent) = satellite.parent() else {
        return false;
    };
    let has_had_load = |element: &Element| ledger.has_fed(load.load_id, &element.table);
    let is_sibling = |element: &Element| {
        element.table != satellite.table
            && element
                .parent()
                .is_some_and(|other| other.table == parent.table)
    };

    let sibling_has_had_load = || {
        model
            .elements
            .iter()
            .any(|element| is_sibling(element) && has_had_load(element))
    };

    has_had_load(parent) && (!parent.is_hub() || sibling_has_had_load())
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
) -> Result<Restatement<'r, 'a>> {
    let mut restatement = Restatement {
        engine,
        txn,
        standing,
        tables: Vec::new(),
        stream_rows: BTreeMap::new(),
        found_events: Vec::new(),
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
        restatement.tables.push(RestatedTable::new(
            engine,
            txn,
            standing,
            element,
            Affected::All,
        )?);

        if !element.stores_only_keys() || standing.rebuilt.contains(&element.table) {
            let sources = standing.sources_of(&[element]).into_iter();
            restatement
                .stream_rows
                .extend(sources.map(|source| (source, Affected::All)));
        }
    }
    Ok(restatement)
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
