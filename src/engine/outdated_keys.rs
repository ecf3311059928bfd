//! Keys that a vault of format 2 or older has stored, and that today's loads would spell otherwise.
//!
//! Loading on would give each such thing a second key, and split its history. So the source's next
//! load is refused until `rebuild` has written the table anew.

use std::collections::BTreeSet;

use super::handle::Engine;
use crate::error::{Refusal, Result, quoted};
use crate::index::ColumnIndex;
use crate::ledger::{Entry, Ledger};
use crate::model::Source;
use crate::store::Txn;
use crate::store::respelled_keys::{self, OldSpellings};
use crate::value::Type;

/// `respelled` are the key columns in which the arriving batch had a scale or a wrapping. Only that
/// shows whether a stored `1.0` was a number or a text.
pub fn check(
    engine: &Engine,
    txn: &Txn,
    ledger: &Ledger,
    source: &Source,
    respelled: &BTreeSet<ColumnIndex>,
) -> Result<()> {
    let mut loads = ledger.loads().filter(|load| load.source == *source.name);
    let has_passed =
        |load: &Entry| load.has_todays_keys() && load.undoes.is_none() && load.rows_read > 0;
    if loads.clone().all(Entry::has_todays_keys) || loads.any(has_passed) {
        return Ok(());
    }

    for element in engine.model().fed_by(source) {
        let columns = source.columns_of(element);
        for field in element.business_key().iter() {
            let Some(index) =
                columns[field].filter(|&index| source.columns[index].ty == Type::Text)
            else {
                continue;
            };
            let column = &source.columns[index];
            let spellings = OldSpellings {
                has_invisible_ends: !column.has_peer_rules,
                has_scale_or_wrapping: respelled.contains(&index),
                blank: column.blank.as_deref(),
            };

            let stored = element.locate(field);
            let table = &element.holder(stored.place).table;
            if let Some(key) = respelled_keys::find(txn, table, &stored.column, &spellings)? {
                let names = respelled
                    .iter()
                    .map(|&index| source.columns[index].name.to_string());
                return Err(Refusal::OutdatedKey {
                    table: table.to_string(),
                    key: quoted(&key),
                    respelled_columns: names.collect(),
                }
                .into());
            }
        }
    }
    Ok(())
}
