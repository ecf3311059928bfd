//! Keys that a vault of format 2 or older has stored, and that today's loads would spell otherwise.
//!
//! Loading on would give each such thing a second key, and split its history. So the source's next
//! load is refused until `rebuild` has written the table anew.

use std::collections::BTreeSet;

use super::handle::Engine;
use crate::Ldts;
use crate::error::{Refusal, Result, quoted};
use crate::index::{ColumnIndex, FieldIndex};
use crate::ledger::{Entry, Ledger};
use crate::model::{Element, Source, Storage};
use crate::rules::ghost;
use crate::store::respelled_keys::{self, OldSpellings, RespelledColumn};
use crate::store::{self, Txn, erasure, rows};
use crate::value::{Respelling, Row, Type, trim_key};

/// A respelling that the tables have not been searched for, or that one of them had.
struct Suspicion {
    column: RespelledColumn,
    /// A table that was rebuilt after this position in the ledger is in line.
    position: i64,
}

/// Refuses a source whose tables have such a key. It writes nothing.
pub fn check(engine: &Engine, txn: &Txn, ledger: &Ledger, source: &Source) -> Result<()> {
    check_with(engine, txn, ledger, source, &BTreeSet::new())?;
    Ok(())
}

/// The same for an arriving batch, and what its values have lost. Only that shows whether a stored
/// `1.0` was a number or a text.
pub fn check_arrival(
    engine: &Engine,
    txn: &Txn,
    ledger: &Ledger,
    source: &Source,
    respelled: &BTreeSet<(ColumnIndex, Respelling)>,
) -> Result<()> {
    let passed = check_with(engine, txn, ledger, source, respelled)?;
    if passed.is_empty() {
        return Ok(());
    }
    respelled_keys::add_passed(txn, source.first_name(), &passed)
}

/// Returns the columns that it has searched for a respelling.
fn check_with(
    engine: &Engine,
    txn: &Txn,
    ledger: &Ledger,
    source: &Source,
    respelled: &BTreeSet<(ColumnIndex, Respelling)>,
) -> Result<Vec<(String, &'static str)>> {
    let loads = || ledger.loads().filter(|load| load.source == *source.name);
    let has_older_ones = ledger
        .excerpt
        .as_ref()
        .is_some_and(|excerpt| excerpt.has_old_keys);
    if !has_older_ones && loads().all(Entry::has_todays_keys) {
        return Ok(Vec::new());
    }

    let has_passed =
        |load: &Entry| load.has_todays_keys() && load.undoes.is_none() && load.rows_read > 0;
    let is_first_check = !loads().any(has_passed);
    let suspicions = suspicions(txn, source, respelled)?;

    if !is_first_check && suspicions.is_empty() {
        return Ok(Vec::new());
    }
    if ledger.excerpt.is_some() {
        let whole = store::ledger::of_source(txn, engine.model(), source, Ldts::GHOST)?;
        return check_with(engine, txn, &whole, source, respelled);
    }

    let mut searched = BTreeSet::new();
    let mut found = None;

    for element in engine.model().fed_by(source) {
        for (field, index) in fields_that_identify(source, element) {
            let column = &source.columns[index];
            let stored = element.locate(field);
            let table = &element.holder(stored.place).table;
            let rebuild = ledger.last_rebuild_of(table);

            let mut spellings = OldSpellings::default();
            if is_first_check && column.is_key && !rebuild.is_some_and(Entry::has_todays_keys) {
                spellings.has_invisible_ends = !column.has_peer_rules;
                spellings.blank = column.blank.as_deref();
            }
            for suspicion in &suspicions {
                let (name, respelling) = &suspicion.column;
                if **name == **column.first_name() {
                    searched.insert((name.clone(), respelling.name()));
                    let is_open = rebuild.is_none_or(|entry| entry.position <= suspicion.position);
                    spellings.respellings.extend(is_open.then_some(respelling));
                }
            }

            if found.is_none() {
                let key = respelled_keys::find(txn, table, &stored.column, &spellings)?;
                found = key.map(|key| (table, key));
            }
        }
    }

    let searched = Vec::from_iter(searched);
    match found {
        None => Ok(searched),
        Some((table, key)) => Err(Refusal::OutdatedKey {
            table: table.to_string(),
            key: quoted(&key),
            respelled_columns: searched,
        }
        .into()),
    }
}

fn suspicions(
    txn: &Txn,
    source: &Source,
    respelled: &BTreeSet<(ColumnIndex, Respelling)>,
) -> Result<Vec<Suspicion>> {
    let recorded = respelled_keys::of_source(txn, source.first_name())?;
    let mut suspicions = Vec::new();

    for &(index, respelling) in respelled {
        let column = (source.columns[index].first_name().to_string(), respelling);
        if recorded.iter().all(|record| record.column != column) {
            suspicions.push(Suspicion {
                column,
                position: i64::MAX,
            });
        }
    }
    for record in recorded {
        suspicions.extend(record.refused_after.map(|position| Suspicion {
            column: record.column,
            position,
        }));
    }
    Ok(suspicions)
}

/// The text fields by which a load finds a stored row again. A transaction's values must all agree.
fn fields_that_identify(source: &Source, element: &Element) -> Vec<(FieldIndex, ColumnIndex)> {
    let columns = source.columns_of(element).into_iter_enumerated();
    let fields = columns.filter_map(|(field, column)| Some((field, column?)));
    let identifies = |&(field, column): &(FieldIndex, ColumnIndex)| {
        let is_compared = element.business_key().contains(field)
            || source.rules.scope.contains(&column)
            || element.storage() == Storage::Transactions;
        is_compared && source.columns[column].ty == Type::Text
    };
    fields.filter(identifies).collect()
}

/// Before a hub is rebuilt: a person who was erased under an old spelling stays erased under today's.
pub fn carry_erasures_over(
    engine: &Engine,
    txn: &Txn,
    ledger: &Ledger,
    hub: &Element,
) -> Result<()> {
    let is_old_erasure = |entry: &Entry| entry.erasure.is_some() && !entry.has_todays_keys();
    if !ledger.entries.iter().any(is_old_erasure) {
        return Ok(());
    }

    let mut respellings = BTreeSet::new();
    for source in &engine.model().sources {
        let recorded = respelled_keys::of_source(txn, source.first_name())?;
        respellings.extend(recorded.into_iter().map(|record| record.column.1));
    }
    let respell = |part: &str| {
        let respelled = respellings.iter().find_map(|kind| kind.apply(part));
        trim_key(respelled.as_deref().unwrap_or(part)).to_owned()
    };

    let erased = erasure::keys(txn)?;
    let mut carried = Vec::new();
    rows::all(txn, hub, |row, old_key| {
        let key: Row = old_key.iter().map(|part| part.map(respell)).collect();
        if row.load_id != ghost::LOAD_ID && key != *old_key {
            let entry = erased.erased_by(hub, old_key);
            carried.extend(entry.map(|entry| (erased.marks_of(hub, &key), entry)));
        }
        Ok(())
    })?;

    for (marks, entry) in carried {
        erasure::add(txn, hub.first_name(), &marks, entry)?;
    }
    Ok(())
}
