//! The upgrade's reader, which turns the rows of format 1 into given history.
//!
//! Those loads have no batch, so their rows are read from the tables, and checked against the ledger. The
//! first migration stores them in the journal. Until then, a command that only reads gets them from here.

use std::collections::{BTreeMap, BTreeSet};

use crate::engine::Engine;
use crate::engine::rows::TableRow;
use crate::error::{Error, Refusal, Result};
use crate::hash::Tally;
use crate::journal::given::{Given, GivenBatch, GivenWriter};
use crate::ledger::{Entry, Ledger, LoadId};
use crate::model::Element;
use crate::store::{Encoder, Txn, rows};
use crate::value::Ldts;

/// Those of a table's loads that have no batch, and that its given history lacks too.
pub fn pending(ledger: &Ledger, stored: Option<&GivenBatch>, loads: &[&Entry]) -> BTreeSet<LoadId> {
    let is_stored = |load: &LoadId| stored.is_some_and(|stored| stored.header.loads.contains(load));
    let given = loads.iter().filter(|load| ledger.is_given(load));

    given
        .map(|load| load.load_id)
        .filter(|load| !is_stored(load))
        .collect()
}

/// Stores what is pending of a table. Rows that were changed by hand stay pending, and `verify` names them.
pub fn store(engine: &Engine, txn: &Txn, ledger: &Ledger, element: &Element) -> Result<()> {
    let stored = GivenBatch::find(txn, &element.table)?;
    let fed = Vec::from_iter(
        ledger
            .standing()
            .filter(|load| ledger.has_fed(load.load_id, &element.table)),
    );
    let loads = pending(ledger, stored.as_ref(), &fed);
    if loads.is_empty() {
        return Ok(());
    }

    let mut writer = GivenWriter::new(&engine.workspace, Some(element));
    if let Some(stored) = &stored {
        writer.continue_from(&stored.header);
        stored.read(txn, &engine.workspace, Some(element), |given| {
            writer.add(given)
        })?;
    }
    writer.header.loads.extend(&loads);

    match txn.isolated(|| read(txn, ledger, element, &loads, |given| writer.add(given))) {
        Err(error) if matches!(error.refusal(), Some(Refusal::Damaged(_))) => Ok(()),
        outcome => outcome.and_then(|()| writer.save(txn, &element.table)),
    }
}

/// Shows the rows of these loads, and fails if they are not as they were written.
pub fn read(
    txn: &Txn,
    ledger: &Ledger,
    element: &Element,
    loads: &BTreeSet<LoadId>,
    mut each: impl FnMut(Given) -> Result<()>,
) -> Result<()> {
    if loads.is_empty() {
        return Ok(());
    }

    let mut encoder = Encoder::new(element);
    let mut tallies: BTreeMap<LoadId, Tally> = BTreeMap::new();
    rows::with_business_keys(txn, element, None, Ldts::OPEN, |technical, fields| {
        if !loads.contains(&technical.load_id) {
            return Ok(());
        }

        // The digest covers a value only by its hash. That of a set covers the values themselves.
        let mut row = TableRow {
            technical: technical.clone(),
            fields: fields.clone(),
        };
        row.hash_anew(element);
        if element.traits().has_members {
            row.technical.hashdiff = technical.hashdiff;
        }

        *tallies.entry(technical.load_id).or_default() += encoder.digest(&row.technical, fields);
        each(Given::Row(technical, fields))
    })?;

    let is_changed = |load: &&LoadId| {
        let expected = ledger
            .expected
            .get(load)
            .and_then(|tables| tables.get(&element.table[..]));
        expected.copied().unwrap_or_default() != tallies.get(load).copied().unwrap_or_default()
    };
    match loads.iter().find(is_changed) {
        None => Ok(()),
        Some(load) => Err(Error::damaged(format!(
            "the rows of load {load} in {0} differ from the ledger's digest, and the load is older than the journal; \
             restore the table from a backup, or read the old files in by `rawvault run --backfill {0}`",
            element.table
        ))),
    }
}
