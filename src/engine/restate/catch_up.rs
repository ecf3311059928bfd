//! Filling the tables that a change to the model has left behind, and recording what they still lack.

use std::collections::BTreeMap;
use std::time::Instant;

use super::fill::{Fill, entry_for, fill};
use super::merged_rows::prefer_to_narrower_rows;
use super::standing::{conversion, conversion_of};
use super::upgrade;
use crate::engine::Engine;
use crate::engine::effects::Effects;
use crate::engine::record::record;
use crate::error::{ErrorKind, Result, count, list};
use crate::journal::given::GivenBatch;
use crate::ledger::{Action, Entry, Ledger};
use crate::model::{Element, Ident, Model};
use crate::rules::restatement;
use crate::store::gaps::{self, Gap};
use crate::store::{Txn, ledger};

/// What the model's tables are recorded to lack.
pub fn recorded_gaps(engine: &Engine, txn: &Txn) -> Result<Vec<Gap>> {
    let mut gaps = gaps::all(txn)?;

    gaps.retain(|gap| engine.model().element_of_table(&gap.table).is_some());
    Ok(gaps)
}

/// An entry that has filled tables from the journal.
pub struct CatchUp {
    pub entry: Entry,
    /// What it has filled, in words.
    pub fills: Vec<String>,
}

/// Fills each table that is recorded as outdated, if the journal has what it needs.
pub fn catch_up(engine: &Engine, txn: &Txn) -> Result<Vec<CatchUp>> {
    let mut recorded = recorded_gaps(engine, txn)?;
    recorded.retain(|gap| gap.is_outdated || gap.needs_fill);
    if recorded.is_empty() {
        return Ok(Vec::new());
    }

    let is_recorded = |element: &&Element| recorded.iter().any(|gap| gap.table == *element.table);
    let elements = Vec::from_iter(
        engine
            .model()
            .elements
            .iter()
            .map(AsRef::as_ref)
            .filter(is_recorded),
    );
    let catching_up = CatchingUp {
        engine,
        txn,
        recorded: &recorded,
    };

    let ledger = ledger::all(txn, engine.model())?;
    for element in &elements {
        upgrade::store(engine, txn, &ledger, element)?;
        prefer_to_narrower_rows(engine, txn, &ledger, element)?;
    }

    let mut done = Vec::new();
    let mut failures = BTreeMap::new();
    match txn.isolated(|| catching_up.fill_together(&ledger, &elements)) {
        // Old batches can contradict a new element. That must stop neither the others, nor the loads.
        Err(error) if error.kind() == ErrorKind::Refused => {
            for &element in &elements {
                let ledger = ledger::all(txn, engine.model())?;

                match txn.isolated(|| catching_up.fill_together(&ledger, &[element])) {
                    Err(error) if error.kind() == ErrorKind::Refused => {
                        failures.insert(&element.table, error);
                    }
                    outcome => done.extend(outcome?),
                }
            }
        }
        outcome => done.extend(outcome?),
    }

    let ledger = ledger::all(txn, engine.model())?;
    let mut found = Vec::new();
    for element in &elements {
        let failure = failures.get(&element.table);
        let message = match failure {
            Some(error) => Some(format!(
                "{} cannot be filled from the journal, and is incomplete: {error}",
                element.table
            )),
            None => what_is_lacking(engine.model(), txn, &ledger, element)?,
        };

        found.extend(message.map(|message| Gap {
            table: element.table.to_string(),
            message,
            needs_fill: failure.is_some(),
            is_outdated: false,
        }));
    }

    gaps::replace(
        txn,
        elements.iter().map(|element| &element.table[..]),
        &found,
    )?;
    Ok(done)
}

/// The loads that a table has missed, or else the columns that it lacks for some, with a remedy.
pub fn what_is_lacking(
    model: &Model,
    txn: &Txn,
    ledger: &Ledger,
    element: &Element,
) -> Result<Option<String>> {
    // A derived source completes its tables by itself, and says so while it is stale.
    let is_derived = |name: &Ident| model.source(name).is_ok_and(|source| source.is_derived());
    if element.sources.iter().all(is_derived) {
        return Ok(None);
    }
    if let Some(missed) = restatement::incompleteness(ledger, element) {
        return Ok(Some(missed));
    }

    let mut columns: Vec<Ident> = Vec::new();
    let mut loads = Vec::new();
    let mut has_no_values = false;
    let given = GivenBatch::find(txn, &element.table)?
        .map(|given| given.header)
        .unwrap_or_default();

    for load in ledger.loads_due(element) {
        let mut missing = Vec::new();

        if let Some(journal) = ledger.journal(load.load_id) {
            let conversion = conversion_of(model, txn, load, journal)?;
            has_no_values |= !conversion.taken_by(element, &conversion.lacking).is_empty();
            missing.extend(
                conversion
                    .missing_in(element)
                    .iter()
                    .map(|column| column.name.clone()),
            );
        } else if given.loads.contains(&load.load_id) {
            let fields = element
                .fields
                .iter()
                .filter(|field| !given.fields.contains(&field.first_name().to_string()));
            missing.extend(fields.map(|field| field.name.clone()));
            has_no_values |= !missing.is_empty();
        }

        if !missing.is_empty() {
            columns.append(&mut missing);
            loads.push(load);
        }
    }

    columns.sort();
    columns.dedup();
    let state = if has_no_values {
        "is NULL"
    } else {
        "may differ from the files"
    };
    Ok(loads.first().map(|first| {
        format!(
            "{} is incomplete: {} {state} for {}, the first being {}; {}. \
             If the source did not have a column then, make it `optional: true` first",
            element.table,
            list(columns.iter().map(|column| format!("`{column}`"))),
            count(loads.len() as u64, "load"),
            first.describe(),
            restatement::remedy(ledger, element, &loads)
        )
    }))
}

/// What a table with a recorded gap lacks now. The recorded words may be from before a restatement.
pub fn describe_gap(
    model: &Model,
    txn: &Txn,
    ledger: &Ledger,
    element: &Element,
    gap: &Gap,
) -> Result<Option<String>> {
    if gap.is_outdated && !gap.has_failed_to_fill() {
        return what_is_lacking(model, txn, ledger, element);
    }
    Ok(Some(gap.message.clone()))
}

struct CatchingUp<'a> {
    engine: &'a Engine,
    txn: &'a Txn,
    recorded: &'a [Gap],
}

impl CatchingUp<'_> {
    /// Parents stand before their children.
    fn fill_together(&self, ledger: &Ledger, elements: &[&Element]) -> Result<Option<CatchUp>> {
        let CatchingUp { engine, txn, .. } = *self;
        let started = Instant::now();

        let mut fills = Vec::new();
        for element in elements {
            let fill = self.possible_fill(ledger, element, &fills)?;
            fills.extend(fill);
        }
        if fills.is_empty() {
            return Ok(None);
        }

        let mut entry = entry_for(txn, Action::Backfill, &fills, None)?;
        let mut effects = Effects::of_restatement(engine, ledger, entry.load_id);
        fill(engine, txn, ledger, &fills, &mut effects)?;

        // A table that has had all of its loads may turn out to be right as it is.
        let has_changed = |Fill { element, loads }: &Fill| {
            let is_new = |load: &&Entry| !ledger.has_fed(load.load_id, &element.table);
            loads.iter().any(is_new) || effects.tables[&element.table].changed_from.is_some()
        };
        fills.retain(has_changed);
        let has_changed_rows = effects
            .tables
            .values()
            .any(|table| table.changed_from.is_some());
        if fills.is_empty() && !has_changed_rows {
            return Ok(None);
        }

        record(engine, txn, &effects, &mut entry, started)?;
        let describe = |fill: &Fill| {
            let loads = count(fill.loads.len() as u64, "load");
            format!(
                "fill {} from the journal of {loads}, as entry {}",
                fill.element.table, entry.load_id
            )
        };
        let fills = fills.iter().map(describe).collect();
        Ok(Some(CatchUp { entry, fills }))
    }

    /// `earlier` are the fills that go with it, its parents' among them.
    fn possible_fill<'l>(
        &self,
        ledger: &'l Ledger,
        element: &'l Element,
        earlier: &[Fill],
    ) -> Result<Option<Fill<'l>>> {
        let mut fill = Fill::with(
            ledger,
            element,
            restatement::loads_to_catch_up(ledger, element),
        );
        if fill.unreadable_load(ledger).is_some()
            || would_be_orphaned(ledger, &fill, earlier)
            || !self.has_columns(ledger, &fill)?
        {
            fill.loads.clear();
        }

        // A table that needs a fill also gets anew each batch that it has had.
        let needs_fill = |gap: &Gap| gap.needs_fill && gap.table == *element.table;
        if self.recorded.iter().any(needs_fill) {
            let had = ledger
                .batches()
                .filter(|(load, _)| ledger.has_fed(load.load_id, &element.table));
            fill.loads.extend(had.map(|(load, _)| load));
            fill.loads.sort_by_key(|load| load.place_in_history());
            fill.loads.dedup_by_key(|load| load.load_id);
        }
        Ok(Some(fill).filter(|fill| !fill.loads.is_empty()))
    }

    /// Whether the journal has all of a table's columns for each load that it has missed.
    fn has_columns(&self, ledger: &Ledger, Fill { element, loads }: &Fill) -> Result<bool> {
        for load in loads
            .iter()
            .filter(|load| !ledger.has_fed(load.load_id, &element.table))
        {
            if !conversion(self.engine, self.txn, ledger, load)?
                .missing_in(element)
                .is_empty()
            {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

/// Whether a satellite's transactional link lacks one of the fill's loads. A satellite can give its keys to any other
/// parent, but not to such a link.
fn would_be_orphaned(ledger: &Ledger, Fill { element, loads }: &Fill, fills: &[Fill]) -> bool {
    element.parent().is_some_and(|parent| {
        !parent.stores_only_keys()
            && fills.iter().all(|fill| fill.element.table != parent.table)
            && loads
                .iter()
                .any(|load| !ledger.has_fed(load.load_id, &parent.table))
    })
}
