//! Computing a table anew: a derived one from the raw vault, and a raw one from the journal.

use std::time::Instant;

use super::derive::derive;
use super::rebuild_losses::Losses;
use crate::engine::effects::{Effects, RowCounts};
use crate::engine::obstacles::Obstacles;
use crate::engine::record::{commit, record};
use crate::engine::restate::{self, Fill, upgrade};
use crate::engine::{Engine, Loaded, derivation, derived, migration, outdated_keys};
use crate::error::{Error, Refusal, Result, suggest};
use crate::ledger::Action;
use crate::model::{Element, Ident, Model, PitOrBridge, Source};
use crate::store::{Access, ledger, locks};

/// What [`Vault::rebuild_with`](crate::Vault::rebuild_with) is to do.
#[derive(Clone, Debug)]
#[must_use]
pub struct Rebuild {
    name: String,
    reason: Option<String>,
    dry_run: bool,
    allows_loss: bool,
}

impl Rebuild {
    /// A rebuild of the table of that name, and of those that depend on it.
    pub fn of(name: &str) -> Rebuild {
        Rebuild {
            name: name.into(),
            reason: None,
            dry_run: false,
            allows_loss: false,
        }
    }

    /// Says why, for the ledger.
    pub fn reason<'a>(self, reason: impl Into<Option<&'a str>>) -> Rebuild {
        Rebuild {
            reason: reason.into().map(String::from),
            ..self
        }
    }

    /// Does everything, and rolls it back.
    pub fn dry_run(self, dry_run: bool) -> Rebuild {
        Rebuild { dry_run, ..self }
    }

    /// Drops what former sources have loaded, and all else that the new tables cannot be given.
    pub fn allow_loss(self, allows_loss: bool) -> Rebuild {
        Rebuild {
            allows_loss,
            ..self
        }
    }
}

#[derive(Default)]
pub struct Rebuilt {
    pub table: String,
    pub rows_written: i64,
    pub counts: RowCounts,
    pub notes: Vec<String>,
    pub closed_change: Option<String>,
}

/// The name may be that of a derived source, too. One that feeds a named table is worked out anew after it.
pub fn rebuild(engine: &Engine, request: &Rebuild) -> Result<Vec<Rebuilt>> {
    let model = engine.model();
    let name = &request.name;
    let named = tables_named(
        model
            .elements
            .iter()
            .map(|element| &element.table)
            .chain(derived_tables(model)),
        name,
    );

    let mut sources = model.derived_sources();
    let is_meant = |element: &Element| !element.is_hub() && named.contains(&&element.table);
    sources.retain(|source| *source.name == **name || model.fed_by(source).any(is_meant));

    let mut rebuilt = Vec::new();
    let obstacles = Obstacles::find(engine)?;
    let is_blocked = |source: &&Source| {
        model
            .tables_fed_by(source)
            .into_iter()
            .any(|table| obstacles.has(table))
    };
    let blocked = Vec::from_iter(sources.iter().copied().filter(is_blocked));
    if !blocked.is_empty() {
        // Its old batches may lack what the new tables need, and its query gives all of them again.
        let mut tables = Vec::from_iter(
            blocked
                .iter()
                .flat_map(|source| model.fed_by(source))
                .map(|element| &element.table),
        );
        tables.extend(tables_named(
            model.elements.iter().map(|element| &element.table),
            name,
        ));
        rebuilt = rebuild_raw(engine, &tables, &blocked, request)?;
    } else if !named.is_empty() || sources.is_empty() {
        rebuilt = rebuild_tables(engine, request)?;
    }

    // A dry run has rolled the tables back, so it can try the query only if they fit the model as they are.
    let followers = if request.dry_run {
        model.derived_from(&sources)
    } else {
        model.derived_sources()
    };
    if !request.dry_run || blocked.is_empty() {
        for loaded in derive(engine, &followers, &sources, request.dry_run)?.loaded {
            add_derived_batch(&mut rebuilt, loaded);
        }
    }
    Ok(rebuilt)
}

fn add_derived_batch(rebuilt: &mut Vec<Rebuilt>, loaded: Loaded) {
    for (table, rows) in loaded.written {
        let place = rebuilt
            .iter()
            .position(|known| known.table == table)
            .unwrap_or_else(|| {
                rebuilt.push(Rebuilt {
                    table: table.clone(),
                    ..Rebuilt::default()
                });
                rebuilt.len() - 1
            });
        let known = &mut rebuilt[place];

        known.rows_written += rows;
        let (removed, added) = loaded
            .restated
            .get(&table)
            .copied()
            .unwrap_or((0, rows.unsigned_abs()));
        known.counts.removed += removed;
        known.counts.added += added;
        let names_table =
            |change: &&String| change.split([' ', ',', ':', ';']).any(|word| word == table);
        if let Some(change) = loaded.closed_changes.iter().find(names_table) {
            known.closed_change = Some(change.clone());
        }
    }
}

fn rebuild_tables(engine: &Engine, request: &Rebuild) -> Result<Vec<Rebuilt>> {
    let model = engine.model();
    let name = &request.name;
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
    if raw.is_empty() || (!derived.is_empty() && !must_be_rebuilt(engine, &raw)?) {
        return rebuild_derived(engine, &derived, request);
    }

    if engine.store.open(Access::Read)?.is_none() && !request.dry_run {
        migration::migrate(engine)?;
    }
    rebuild_raw(engine, &raw, &[], request)
}

fn must_be_rebuilt(engine: &Engine, tables: &[&Ident]) -> Result<bool> {
    let obstacles = Obstacles::find(engine)?;
    if tables.iter().any(|table| obstacles.has(table)) {
        return Ok(true);
    }
    let Some(txn) = engine.store.open(Access::Read)? else {
        return Ok(false);
    };

    let ledger = ledger::all(&txn, engine.model())?;
    Ok(engine.model().sources.iter().any(|source| {
        let error = outdated_keys::check(engine, &txn, &ledger, source).err();

        matches!(error.as_ref().and_then(Error::refusal),
            Some(Refusal::OutdatedKey { table, .. }) if tables.iter().any(|name| ***name == **table))
    }))
}

fn derived_tables(model: &Model) -> impl Iterator<Item = &Ident> {
    let dimensions = model.dimensions.iter().map(|dimension| &dimension.table);

    let by_instant = model.pits_and_bridges().map(PitOrBridge::table);
    let summaries = model.summaries.iter().map(|summary| &summary.table);

    dimensions.chain(by_instant).chain(summaries)
}

/// The name may be a table's, with or without its prefix.
fn tables_named<'a>(tables: impl Iterator<Item = &'a Ident>, name: &str) -> Vec<&'a Ident> {
    let is_named = |table: &&Ident| {
        ***table == *name
            || table
                .split_once('_')
                .is_some_and(|(_, unprefixed)| unprefixed == name)
    };

    tables.filter(is_named).collect()
}

fn rebuild_derived(engine: &Engine, tables: &[&Ident], request: &Rebuild) -> Result<Vec<Rebuilt>> {
    let (txn, _) = migration::begin_and_migrate(engine)?;
    locks::write(&txn, tables.iter().copied())?;

    let mut rebuilt = Vec::new();
    for table in tables {
        let rows = derived::rebuild(engine, &txn, table)?;
        rebuilt.push(Rebuilt {
            table: table.to_string(),
            rows_written: rows as i64,
            counts: RowCounts {
                changed: rows,
                ..RowCounts::default()
            },
            notes: Vec::new(),
            closed_change: None,
        });
    }

    if !request.dry_run {
        txn.commit()?;
    }
    Ok(rebuilt)
}

/// Rebuilds these tables, those that depend on them, and any other that cannot follow the model. The batches of the
/// `withdrawn` derived sources are taken back first, so all tables that those feed must be named.
fn rebuild_raw(
    engine: &Engine,
    named: &[&Ident],
    withdrawn: &[&Source],
    request: &Rebuild,
) -> Result<Vec<Rebuilt>> {
    let _span = tracing::info_span!("rebuild").entered();
    let started = Instant::now();
    let model = engine.model();

    let has_vault = engine.store.open(Access::Read)?.is_some();
    if !has_vault {
        return Ok(Vec::new());
    }
    let (txn, plan) = engine.store.for_rebuild(named)?;
    for source in withdrawn {
        derivation::withdraw_all(engine, &txn, source)?;
    }
    let mut ledger = ledger::all(&txn, model)?;

    let mut tables = Vec::new();
    for element in model.elements.iter().map(AsRef::as_ref) {
        let Some(emptied) = plan
            .emptied
            .iter()
            .find(|emptied| emptied.table == element.table)
        else {
            continue;
        };

        if emptied.has_same_columns && emptied.has_same_meaning {
            upgrade::store(engine, &txn, &ledger, element)?;
        }
        if emptied.has_same_meaning {
            restate::prefer_to_narrower_rows(engine, &txn, &ledger, element)?;
        }
        if element.is_hub() && emptied.has_same_columns {
            outdated_keys::carry_erasures_over(engine, &txn, &ledger, element)?;
        }
        tables.push((element, emptied));
    }

    let all_loads = tables.iter().map(|&(element, _)| Fill {
        element,
        loads: ledger.loads_for(element).collect(),
    });
    let mut entry = restate::entry_for(
        &txn,
        Action::Rebuild,
        &Vec::from_iter(all_loads),
        request.reason.as_deref(),
    )?;

    let losses = Losses {
        engine,
        txn: &txn,
        tables: &tables,
        are_allowed: request.allows_loss,
        keeps_former_keys: !withdrawn.is_empty(),
    };
    losses.read_files_again(&ledger, &mut entry)?;
    ledger.extend(vec![entry.clone()], Vec::new());
    let fills = losses.fills(&ledger)?;

    let mut effects = Effects::of_restatement(engine, &ledger, entry.load_id);
    restate::rebuild(engine, &txn, &ledger, &plan, &fills, &mut effects)?;
    record(engine, &txn, &effects, &mut entry, started)?;

    restate::catch_up(engine, &txn)?;
    for table in &plan.rebuilds {
        derived::rebuild(engine, &txn, table)?;
    }

    let after = ledger::all(&txn, model)?;
    let mut rebuilt = Vec::new();
    for element in &model.elements {
        let Some(table) = effects.tables.get(&element.table) else {
            continue;
        };
        if !table.was_rebuilt && table.changed_from.is_none() {
            continue;
        }

        let tallies = after
            .expected
            .values()
            .filter_map(|tables| tables.get(&element.table[..]));
        rebuilt.push(Rebuilt {
            table: element.table.to_string(),
            rows_written: tallies.map(|tally| tally.rows).sum(),
            counts: table.counts,
            closed_change: entry
                .closed_change_of(&element.table)
                .map(|change| change.description.clone()),
            notes: Vec::from_iter(restate::what_is_lacking(engine, &txn, &after, element)?),
        });
    }

    if !request.dry_run {
        commit(engine, txn, &entry, named)?;
    }
    Ok(rebuilt)
}
