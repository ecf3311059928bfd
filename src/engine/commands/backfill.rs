//! Reading old files into the journal, and filling an element from that.

use std::collections::BTreeMap;
use std::time::Instant;

use crate::engine::effects::Effects;
use crate::engine::handle::Engine;
use crate::engine::migration;
use crate::engine::record::{commit, record};
use crate::engine::restate::{self, Fill};
use crate::error::{Error, Refusal, Result, count};
use crate::ledger::{Action, Entry, Ledger, LoadId};
use crate::model::{Element, Ident, Model};
use crate::store::answers::checks;
use crate::store::{Txn, ledger, locks};

pub struct Backfilled {
    /// There is none if there was nothing to do.
    pub entry: Option<Entry>,
    pub notes: Vec<String>,
}

/// A load of which the journal lacks columns, or everything.
struct Gap {
    load_id: LoadId,
    was_given: bool,
    /// The tables that take something of what it lacks.
    tables: Vec<Ident>,
}

/// All of it is one transaction, and each row gets the number of the load that brought it. If some files
/// cannot be read, it keeps what the others give, and fails.
pub fn backfill(engine: &Engine, name: &str, reason: Option<&str>) -> Result<Backfilled> {
    let _span = tracing::info_span!("backfill").entered();
    let started = Instant::now();
    let model = engine.model();
    let element = model.element(name, "hub, link, satellite or reference", |_| true)?;

    // A new column changes every table that takes it.
    let mut tables = Vec::new();
    for source in &element.sources {
        tables.extend(model.tables_fed_by(model.source(source)?));
    }

    // What the journal can fill needs no files.
    let migrated = migration::migrate(engine)?;
    let mut notes = Vec::from_iter(migrated.fills().cloned());
    notes.extend(
        migrated
            .closed_changes()
            .iter()
            .map(|change| format!("a fill has changed {change}")),
    );

    let txn = migration::begin(engine)?;
    locks::write(&txn, tables.iter().copied())?;
    let mut ledger = ledger::all(&txn, model)?;

    let whole = Fill {
        element,
        loads: ledger.loads_due(element).collect(),
    };
    let mut entry = restate::entry_for(&txn, Action::Backfill, &[whole], reason)?;
    let mut gaps = gaps(engine, &txn, &ledger, element)?;
    let loads = Vec::from_iter(gaps.iter().filter_map(|gap| ledger.load(gap.load_id)));
    let unread = restate::read_old_files(engine, &txn, &ledger, &loads, &mut entry)?;

    let mut failures = Vec::new();
    for (load_id, error) in unread {
        let error = error.at(format!(
            "cannot backfill `{}` from load {load_id}",
            element.name
        ));
        let gap = gaps.extract_if(.., |gap| gap.load_id == load_id).next();

        match gap {
            Some(gap) if !gap.tables.contains(&element.table) => notes.push(error.to_string()),
            _ if ledger.has_fed(load_id, &element.table) => failures.push(error),
            _ => return Err(error),
        }
    }

    // From here on, the loads have their new batches.
    ledger.extend(vec![entry.clone()], Vec::new());
    let fills = fills(model, &ledger, element, &gaps);
    let has_work = !fills.is_empty() || !gaps.is_empty();

    if has_work {
        let mut effects = Effects::of_restatement(engine, &ledger, entry.load_id);
        let deletions = deletions_by_load(&txn, &fills)?;

        restate::fill(engine, &txn, &ledger, &fills, &mut effects)?;
        check_rules_were_the_same(
            model,
            &ledger,
            &gaps,
            &deletions,
            &deletions_by_load(&txn, &fills)?,
        )?;
        record(engine, &txn, &effects, &mut entry, started)?;
        commit(engine, txn, &entry, &tables)?;
    }

    if let Some(error) = failures.first() {
        let kept = if has_work {
            format!("; entry {} has what the others give", entry.load_id)
        } else {
            String::new()
        };
        let loads = count(failures.len() as u64, "load");
        return Err(Error::unreadable(format!(
            "the files of {loads} were not read in{kept}. {error}"
        )));
    }
    if let Some(gap) = migration::migrate(engine)?
        .failures
        .into_iter()
        .find(|gap| gap.table == *element.table)
    {
        return Err(Refusal::Unanswerable(gap.message).into());
    }

    Ok(Backfilled {
        entry: has_work.then_some(entry),
        notes,
    })
}

fn gaps(engine: &Engine, txn: &Txn, ledger: &Ledger, named: &Element) -> Result<Vec<Gap>> {
    let mut gaps = Vec::new();

    for load in ledger.loads_due(named) {
        let mut elements = Vec::from_iter(&engine.model().elements);

        if let Some(journal) = ledger.journal(load.load_id) {
            let conversion = restate::conversion_of(engine.model(), txn, load, journal)?;
            if conversion.lacking.is_empty() && conversion.outdated.is_empty() {
                continue;
            }

            let fresh = [&conversion.lacking[..], &conversion.doubtful].concat();
            elements.retain(|element| !conversion.taken_by(element, &fresh).is_empty());
        }

        gaps.push(Gap {
            load_id: load.load_id,
            was_given: ledger.is_given(load),
            tables: elements
                .iter()
                .map(|element| element.table.clone())
                .collect(),
        });
    }
    Ok(gaps)
}

/// The named element and its parents get the loads that they have missed. Any table gets anew the
/// loads whose journal has gained one of its columns.
fn fills<'a>(model: &'a Model, ledger: &'a Ledger, named: &Element, read: &[Gap]) -> Vec<Fill<'a>> {
    let mut family = named.ancestors();
    family.push(named);

    let mut fills = Vec::new();
    for element in &model.elements {
        let takes_its_columns = |gap: &&Gap| {
            ledger.has_fed(gap.load_id, &element.table) && gap.tables.contains(&element.table)
        };
        let gaps = read.iter().filter(takes_its_columns);
        let loads_with_new_columns =
            Vec::from_iter(gaps.filter_map(|gap| ledger.load(gap.load_id)));

        let mut missed_loads: Vec<&Entry> = Vec::new();
        if family
            .iter()
            .any(|relative| relative.table == element.table)
        {
            let is_of_named =
                |load: &&Entry| named.sources.iter().any(|source| **source == load.source);
            missed_loads.extend(ledger.missed(element).filter(is_of_named));
        }

        // A table that was not asked for is left alone if the journal lacks one of its later loads.
        let is_asked_for = !missed_loads.is_empty();
        let fill = Fill::with(
            ledger,
            element,
            [loads_with_new_columns, missed_loads].concat(),
        );
        let is_possible = !fill.loads.is_empty() && fill.unreadable_load(ledger).is_none();
        if is_asked_for || is_possible {
            fills.push(fill);
        }
    }
    fills
}

/// How many deletion rows or negative counter records each load has in each table.
type Deletions = BTreeMap<(LoadId, Ident), u64>;

fn deletions_by_load(txn: &Txn, fills: &[Fill]) -> Result<Deletions> {
    let mut deletions = Deletions::new();

    for Fill { element, .. } in fills
        .iter()
        .filter(|fill| fill.element.traits().notices_absence)
    {
        for found in checks::removals(txn, element)? {
            deletions.insert((found.load_id, element.table.clone()), found.rows);
        }
    }

    Ok(deletions)
}

/// A load of format 1 has no record of its `delivery` and `scope`, so the model's stand in. If they
/// are not the same, the load invents or forgets deletions when it counts again.
fn check_rules_were_the_same(
    model: &Model,
    ledger: &Ledger,
    read: &[Gap],
    before: &Deletions,
    after: &Deletions,
) -> Result<()> {
    for key @ (load_id, table) in before.keys().chain(after.keys()) {
        let gap = read
            .iter()
            .find(|gap| gap.was_given && gap.load_id == *load_id);
        let Some(given) = gap.and_then(|gap| ledger.load(gap.load_id)) else {
            continue;
        };

        // A table with a gap in its history has had wrong deletions, which the fill has corrected.
        let mut same_source = ledger.standing().filter(|load| load.source == given.source);
        let was_complete = same_source.all(|load| ledger.has_fed(load.load_id, table));

        // 0.1.0 passed over a snapshot's rows with an older `order_by`, and so may have ended other versions.
        let may_differ = model.element_of_table(table).is_some_and(|element| {
            let had_deletions = before
                .keys()
                .any(|(_, earlier_table)| earlier_table == table);
            element.order().is_some() && (had_deletions || !element.driving_key().is_empty())
        });

        if was_complete && !may_differ && before.get(key) != after.get(key) {
            let why = "which has deleted other rows than it would under today's `delivery`, `scope` \
                       and `window`; backfill with the model that it was loaded by";
            return Err(Refusal::NotInJournal {
                table: table.to_string(),
                load: given.describe(),
                why: why.into(),
            }
            .into());
        }
    }

    Ok(())
}
