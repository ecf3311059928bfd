//! Holding the stored positions against those that the journal gives.
//!
//! If a key's newest position is lost or changed, a load takes an old event for a new one, or the reverse.

use std::collections::{BTreeMap, BTreeSet};

use crate::engine::Engine;
use crate::engine::history::History;
use crate::engine::restate::Standing;
use crate::error::{Result, count};
use crate::model::Element;
use crate::spill::{Partitions, Record, each_key};
use crate::store::Txn;
use crate::store::positions::{self, PositionRow};
use crate::value::packing::{Unpacker, put_serialized};

pub fn position_problems(
    engine: &Engine,
    txn: &Txn,
    standing: &Standing,
    elements: &[&Element],
    history: &History,
) -> Result<Vec<String>> {
    let mut places = BTreeSet::new();
    for element in elements {
        for source in standing.sources_of(&[element]) {
            let source = engine.model().source_of_load(&source).first_name().clone();
            places.extend([(source.clone(), ""), (source, &*element.table)]);
        }
    }

    let stored = Partitions::new(&engine.workspace, 1);
    let mut writer = stored.writer();
    for (source, table) in places {
        positions::read(txn, &source, table, |key, row| {
            writer.push(&key, |out| put_serialized(&row, out))
        })?;
    }
    writer.finish()?;

    let mut wrong_keys = [BTreeMap::<String, u64>::new()];
    each_key(
        &history.positions,
        Some(&stored),
        &mut wrong_keys,
        |wrong_keys, wanted, stored| {
            let [wanted, stored] = [wanted, stored].map(newest_positions);
            let mut places = wanted.keys().chain(stored.keys());
            if let Some([source, ..]) =
                places.find(|place| wanted.get(*place) != stored.get(*place))
            {
                *wrong_keys.entry(source.to_string()).or_default() += 1;
            }
            Ok(())
        },
    )?;

    let [wrong_keys] = wrong_keys;
    let problem = |(source, keys)| {
        format!(
            "the position of {} of source `{source}` is not the one that the journal gives; rebuild the tables of that source",
            count(keys, "key")
        )
    };
    Ok(wrong_keys.into_iter().map(problem).collect())
}

/// One key's newest position for each source, table and order.
fn newest_positions<'r>(records: &[Record<'r>]) -> BTreeMap<[&'r str; 3], &'r [u8]> {
    let rows = records
        .iter()
        .map(|record| Unpacker::new(record.body).deserialized());
    let mut rows: Vec<PositionRow> = rows.collect();
    rows.retain(|row| !row.position.is_empty());
    rows.sort_unstable();
    rows.into_iter()
        .map(|row| ([row.source, row.table, row.ordered_by], row.position))
        .collect()
}
