//! Taking away all history before a date.

use std::collections::BTreeMap;
use std::time::Instant;

use crate::engine::closed_periods;
use crate::engine::effects::Effects;
use crate::engine::purging::batches::{Merger, old_loads};
use crate::engine::purging::kept_rows::Keeper;
use crate::engine::purging::positions;
use crate::engine::record::{commit, finish_record, new_entry, note_changes};
use crate::engine::restate::{self, Fill};
use crate::engine::{Engine, derivation, derived, migration, outdated_keys};
use crate::error::{Error, Refusal, Result, list};
use crate::hash::Tally;
use crate::journal::given::{GivenWriter, name_of_stream};
use crate::ledger::{Action, Digest, Entry, Ledger, LoadId, PurgeRecord};
use crate::model::Model;
use crate::store::answers::terms::Terms;
use crate::store::schema::{Catalog, EmptiedTable, Fate, Plan};
use crate::store::{Txn, ledger, quarantine, refusals, restated};
use crate::value::Ldts;

/// What [`Vault::purge`](crate::Vault::purge) is to do.
#[derive(Clone, Debug)]
#[must_use]
pub struct Purge {
    before: Ldts,
    reason: String,
    pub(crate) dry_run: bool,
}

impl Purge {
    /// A purge of all that had ended before this instant. The ledger keeps the reason.
    pub fn before(before: Ldts, reason: &str) -> Purge {
        Purge {
            before,
            reason: reason.into(),
            dry_run: false,
        }
    }

    /// Does everything, and rolls it back.
    pub fn dry_run(self, dry_run: bool) -> Purge {
        Purge { dry_run, ..self }
    }
}

pub struct Purged {
    pub entry: Entry,
    /// How many rows each table has lost. Those of `journal` are batches.
    pub rows: BTreeMap<String, u64>,
    pub notes: Vec<String>,
}

pub fn purge(engine: &Engine, request: &Purge) -> Result<Purged> {
    let _span = tracing::info_span!("purge").entered();
    let started = Instant::now();
    let model = engine.model();
    let before = request.before;
    if request.reason.trim().is_empty() {
        return Err(Error::usage("a purge needs a --reason, for the ledger"));
    }

    let (txn, _) = migration::begin_and_change_tables(engine)?;
    let earlier = ledger::all(&txn, model)?;
    check_is_possible(engine, &txn, &earlier, before)?;

    let incomplete = restate::recorded_gaps(engine, &txn)?.into_iter();
    let notes = Vec::from_iter(incomplete.map(|gap| {
        format!(
            "{} is incomplete, and no backfill reaches the purged time afterwards",
            gap.table
        )
    }));

    let old_loads = old_loads(&earlier, before);
    let surviving_loads = Vec::from_iter(old_loads.values().filter_map(|loads| loads.last()));
    let newest = surviving_loads
        .iter()
        .map(|load| load.ldts)
        .fold(Ldts::GHOST, Ord::max);
    let mut entry = new_entry(
        &txn,
        Action::Purge,
        list(old_loads.keys()),
        newest,
        Some(&request.reason),
    )?;

    let mut rows = BTreeMap::new();
    let merger = Merger {
        engine,
        txn: &txn,
        ledger: &earlier,
        before,
        entry: entry.load_id,
    };
    let (journal, removed_batches) = merger.run()?;
    entry.journal = journal;
    entry.purge = Some(PurgeRecord {
        before,
        kept: surviving_loads.iter().map(|load| load.load_id).collect(),
        old_rows: remove_old_rows(&txn, engine.model(), before, &mut rows)?,
    });
    rows.insert("journal".into(), removed_batches);
    rows.insert(
        "quarantine".into(),
        quarantine::remove_before(&txn, before)?,
    );
    rows.insert("refusals".into(), refusals::remove_before(&txn, before)?);

    // The merging needs the ledger as it was, and all that follows needs it as it will be.
    let mut ledger = ledger::all(&txn, model)?;
    ledger.extend(vec![entry.clone()], Vec::new());

    let keeper = Keeper::new(engine, &txn, &earlier, &ledger, before);
    let fills = keeper.fills();
    keeper.store_given_history(&fills)?;
    for (source, loads) in &old_loads {
        let mut given = GivenWriter::new(&engine.workspace, None);
        positions::keep(engine, &txn, loads, "", &mut given)?;
        given.save(&txn, &name_of_stream(&model.source_of_load(source)))?;
    }

    let mut effects = Effects::of_restatement(engine, &ledger, entry.load_id);
    effects.keeps_old_rows = false;
    restate::rebuild(
        engine,
        &txn,
        &ledger,
        &in_place(&fills),
        &fills,
        &mut effects,
    )?;
    check_later_history_stays(model, &effects, before)?;

    for (table, table_effects) in &effects.tables {
        let counts = table_effects.counts;
        rows.insert(
            table.to_string(),
            counts.removed.saturating_sub(counts.added),
        );
    }

    // The sums from that date on are as they were, so the closed periods are not checked.
    note_changes(model, &effects, &mut entry);
    entry.written = rows
        .iter()
        .map(|(table, &rows)| (table.clone(), -(rows as i64)))
        .collect();
    entry
        .written
        .retain(|table, _| model.element_of_table(table).is_some());
    finish_record(engine, &txn, &effects, &mut entry, started)?;

    // The instants of PITs and bridges follow from the ledger, which has the purge only now.
    for table in model.pits_and_bridges() {
        derived::rebuild(engine, &txn, table.table())?;
    }

    if !request.dry_run {
        commit(engine, txn, &entry, &[])?;
    }
    rows.retain(|_, rows| *rows > 0);
    Ok(Purged { entry, rows, notes })
}

fn check_is_possible(engine: &Engine, txn: &Txn, ledger: &Ledger, before: Ldts) -> Result<()> {
    let model = engine.model();

    if before > txn.clock()? {
        return Err(Error::usage(format!(
            "--before {before} lies in the future, and no batch could be loaded until then"
        )));
    }
    if let Some((entry, purge)) = ledger.purge()
        && purge.before > before
    {
        return Err(Error::usage(format!(
            "entry {entry} has purged all before {} already; give that date or a later one",
            purge.before
        )));
    }

    let catalog = Catalog::read(txn, true)?;
    let left_out = Vec::from_iter(catalog.left_out(model).map(|(table, _)| table));
    if !left_out.is_empty() {
        return Err(Error::usage(format!(
            "a table that has left the model would keep its old rows: {}; put each back, or `rawvault drop` it",
            list(left_out)
        )));
    }

    for source in &model.sources {
        outdated_keys::check(engine, txn, ledger, source)?;
        if let Some(staleness) = derivation::staleness(model, txn, source)? {
            return Err(Refusal::Unanswerable(format!("{}: {staleness}", source.name)).into());
        }
    }
    if let Some(gap) = restate::recorded_gaps(engine, txn)?
        .into_iter()
        .find(|gap| gap.needs_fill)
    {
        return Err(Refusal::Unanswerable(gap.message).into());
    }
    for element in &model.elements {
        let terms = Terms { model, element };
        if let Some(changes) = closed_periods::unaccepted_changes(txn, &terms, ledger)? {
            let why = format!("a purge would remove the rows that show a change: {changes}");
            return Err(Refusal::Unanswerable(why).into());
        }
    }
    Ok(())
}

/// Returns how the digests of the entries' old rows have changed.
fn remove_old_rows(
    txn: &Txn,
    model: &Model,
    before: Ldts,
    rows: &mut BTreeMap<String, u64>,
) -> Result<Vec<Digest>> {
    let mut changes: BTreeMap<(LoadId, String), Tally> = BTreeMap::new();

    let removed = restated::remove_before(txn, model, before, |entry, table, row| {
        *changes.entry((entry, table)).or_default() += -row.tally();
    })?;
    rows.insert("restated_rows".into(), removed);

    let digest = |((load_id, table), tally)| Digest {
        table,
        load_id,
        tally,
    };
    Ok(changes.into_iter().map(digest).collect())
}

/// A plan that changes no table's shape, and has each counted anew.
fn in_place(fills: &[Fill]) -> Plan {
    let mut plan = Plan::default();

    for Fill { element, .. } in fills {
        plan.emptied.push(EmptiedTable {
            table: element.table.clone(),
            old_hk: Some(element.hk.clone()),
            has_same_columns: true,
            has_same_meaning: true,
            has_same_kind: true,
            lost_columns: Vec::new(),
            gained_columns: Vec::new(),
            old_types: BTreeMap::new(),
            fate: Fate::Kept,
        });
    }
    plan
}

/// Refuses a purge that has changed a row at or after its date. Hubs and links are exempt, since a key that only later
/// rows name gets a later date.
fn check_later_history_stays(model: &Model, effects: &Effects, before: Ldts) -> Result<()> {
    for element in model
        .elements
        .iter()
        .filter(|element| !element.stores_only_keys())
    {
        let changed_until = effects
            .tables
            .get(&element.table)
            .and_then(|table| table.changed_until);

        if let Some(ldts) = changed_until
            && ldts >= before
        {
            return Err(Refusal::Unanswerable(format!(
                "the rows of {} at {ldts} build on a version that had ended before {before}, and would change; purge before \
                 a date after those, or before an earlier one. If `rawvault verify` fails, mend that first",
                element.table
            ))
            .into());
        }
    }
    Ok(())
}
