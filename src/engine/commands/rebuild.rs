//! Computing a table anew: a raw table from the journal, and a derived table (a dimension, PIT, bridge or summary) from
//! the raw vault. A derived source, whose batches a query gives, runs that query again for all of its dates.

use std::time::Instant;

use super::derive::derive;
use super::rebuild_losses::Losses;
use crate::engine::effects::{Effects, RowCounts};
use crate::engine::obstacles::Obstacles;
use crate::engine::record::{commit, record};
use crate::engine::restate::{self, Fill, upgrade};
use crate::engine::{Engine, Loaded, derivation, derived, migration, outdated_keys};
use crate::error::{Error, Refusal, Result, suggest};
use crate::ledger::{Action, Entry};
use crate::model::{Element, Ident, Model, PitOrBridge, Source};
use crate::store::{Access, Txn, ledger, locks};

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

/// Which tables a rebuild writes, before any derived source runs its query.
enum Target<'m> {
    /// The name is only that of a derived source, whose tables fit the model.
    NoTable,
    DerivedTables(Vec<&'m Ident>),
    RawTables(Vec<&'m Ident>),
    /// Some tables of derived sources cannot follow the model. The sources' old batches may lack what the new tables
    /// need, so they are withdrawn, and the queries give all of them again.
    TablesOfSources {
        tables: Vec<&'m Ident>,
        sources: Vec<&'m Source>,
    },
}

/// The name may be that of a derived source, too. A derived source that feeds a named table is worked out anew after it.
pub fn rebuild(engine: &Engine, request: &Rebuild) -> Result<Vec<Rebuilt>> {
    let model = engine.model();
    let named_sources = derived_sources_named(model, &request.name);
    let target = Target::find(engine, &request.name, &named_sources)?;

    let mut rebuilt = match &target {
        Target::NoTable => Vec::new(),
        Target::DerivedTables(tables) => rebuild_derived(engine, tables, request)?,
        Target::RawTables(tables) => {
            if !has_vault(engine)? && !request.dry_run {
                migration::migrate(engine)?;
            }
            rebuild_raw(engine, tables, &[], request)?
        }
        Target::TablesOfSources { tables, sources } => {
            rebuild_raw(engine, tables, sources, request)?
        }
    };

    // A dry run has rolled the tables back, so it can try a query only if they fit the model as they are.
    let followers = match target {
        _ if !request.dry_run => model.derived_sources(),
        Target::TablesOfSources { .. } => Vec::new(),
        _ => model.derived_from(&named_sources),
    };
    for loaded in derive(engine, &followers, &named_sources, request.dry_run)?.loaded {
        add_derived_batch(&mut rebuilt, loaded);
    }
    Ok(rebuilt)
}

/// The derived sources that have this name, or that feed a table of this name which is no hub.
fn derived_sources_named<'m>(model: &'m Model, name: &str) -> Vec<&'m Source> {
    let is_meant = |element: &Element| !element.is_hub() && is_named(&element.table, name);

    let mut sources = model.derived_sources();
    sources.retain(|source| *source.name == *name || model.fed_by(source).any(is_meant));
    sources
}

impl<'m> Target<'m> {
    fn find(engine: &'m Engine, name: &str, named_sources: &[&'m Source]) -> Result<Self> {
        let model = engine.model();
        let obstacles = Obstacles::find(engine)?;
        let raw = Vec::from_iter(raw_tables(model).filter(|table| is_named(table, name)));
        let derived = Vec::from_iter(derived_tables(model).filter(|table| is_named(table, name)));

        let mut blocked = named_sources.to_vec();
        blocked.retain(|source| {
            let tables = model.tables_fed_by(source);
            tables.iter().any(|table| obstacles.has(table))
        });
        if !blocked.is_empty() {
            let fed = blocked.iter().flat_map(|source| model.fed_by(source));
            let tables = fed.map(|element| &element.table).chain(raw).collect();
            return Ok(Target::TablesOfSources {
                tables,
                sources: blocked,
            });
        }

        match (&raw[..], &derived[..]) {
            ([], []) if named_sources.is_empty() => {
                let advice = suggest(name, raw_tables(model).chain(derived_tables(model)));
                Err(Error::usage(format!(
                    "the model has no table `{name}`; {advice}"
                )))
            }
            ([], []) => Ok(Target::NoTable),
            ([], _) => Ok(Target::DerivedTables(derived)),
            (_, []) => Ok(Target::RawTables(raw)),
            // A dimension often has its hub's name. The hub is then meant only if it must be rebuilt.
            _ if must_be_rebuilt(engine, &obstacles, &raw)? => Ok(Target::RawTables(raw)),
            _ => Ok(Target::DerivedTables(derived)),
        }
    }
}

/// Adds the rows of a derived source's batch to the figures of its tables.
fn add_derived_batch(rebuilt: &mut Vec<Rebuilt>, loaded: Loaded) {
    for (table, rows) in loaded.written {
        let place = rebuilt.iter().position(|known| known.table == table);
        let place = place.unwrap_or_else(|| {
            rebuilt.push(Rebuilt {
                table: table.clone(),
                ..Rebuilt::default()
            });
            rebuilt.len() - 1
        });
        let known = &mut rebuilt[place];

        let restated = loaded.restated.get(&table).copied();
        let (removed, added) = restated.unwrap_or((0, rows.unsigned_abs()));
        known.rows_written += rows;
        known.counts.removed += removed;
        known.counts.added += added;

        let names_table =
            |change: &&String| change.split([' ', ',', ':', ';']).any(|word| word == table);
        if let Some(change) = loaded.closed_changes.iter().find(names_table) {
            known.closed_change = Some(change.clone());
        }
    }
}

/// Whether one of the tables cannot follow the model, or has keys in an outdated spelling.
fn must_be_rebuilt(engine: &Engine, obstacles: &Obstacles, tables: &[&Ident]) -> Result<bool> {
    if tables.iter().any(|table| obstacles.has(table)) {
        return Ok(true);
    }
    let Some(txn) = engine.store.open(Access::Read)? else {
        return Ok(false);
    };

    let ledger = ledger::all(&txn, engine.model())?;
    Ok(engine.model().sources.iter().any(|source| {
        let error = outdated_keys::check(engine, &txn, &ledger, source).err();

        match error.as_ref().and_then(Error::refusal) {
            Some(Refusal::OutdatedKey { table, .. }) => {
                tables.iter().any(|name| name[..] == table[..])
            }
            _ => false,
        }
    }))
}

fn has_vault(engine: &Engine) -> Result<bool> {
    Ok(engine.store.open(Access::Read)?.is_some())
}

fn raw_tables(model: &Model) -> impl Iterator<Item = &Ident> {
    model.elements.iter().map(|element| &element.table)
}

fn derived_tables(model: &Model) -> impl Iterator<Item = &Ident> {
    let dimensions = model.dimensions.iter().map(|dimension| &dimension.table);
    let by_instant = model.pits_and_bridges().map(PitOrBridge::table);
    let summaries = model.summaries.iter().map(|summary| &summary.table);

    dimensions.chain(by_instant).chain(summaries)
}

/// A user may name a table with or without its prefix.
pub(super) fn is_named(table: &str, name: &str) -> bool {
    let unprefixed = table.split_once('_').map(|(_, unprefixed)| unprefixed);
    table == name || unprefixed == Some(name)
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
            ..Rebuilt::default()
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

    if !has_vault(engine)? {
        return Ok(Vec::new());
    }
    let (txn, plan) = engine.store.for_rebuild(named)?;
    for source in withdrawn {
        derivation::withdraw_all(engine, &txn, source)?;
    }
    let mut ledger = ledger::all(&txn, model)?;

    // What only the old tables know is saved before they are emptied.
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

    // Each table keeps the loads that the journal or the old files can give. Losing any other needs permission.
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

    let rebuilt = describe_raw_tables(engine, &txn, &effects, &entry)?;
    if !request.dry_run {
        commit(engine, txn, &entry, named)?;
    }
    Ok(rebuilt)
}

/// The figures of each raw table that the recorded `entry` has rebuilt or changed.
fn describe_raw_tables(
    engine: &Engine,
    txn: &Txn,
    effects: &Effects,
    entry: &Entry,
) -> Result<Vec<Rebuilt>> {
    let model = engine.model();
    let ledger = ledger::all(txn, model)?;

    let mut rebuilt = Vec::new();
    for element in &model.elements {
        let Some(table) = effects.tables.get(&element.table) else {
            continue;
        };
        if !table.was_rebuilt && table.changed_from.is_none() {
            continue;
        }

        let tallies = ledger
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
            notes: Vec::from_iter(restate::what_is_lacking(
                engine.model(),
                txn,
                &ledger,
                element,
            )?),
        });
    }
    Ok(rebuilt)
}
