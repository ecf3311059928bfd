//! Recording what a command has changed in the past, so that nothing is rewritten unseen.
//!
//! A restatement removes rows and writes most of them again as they were. Only the real differences
//! go into the table `restated_rows`.

use std::collections::BTreeMap;

use super::effects::{Effects, TableEffects, read_image};
use crate::error::Result;
use crate::hash::{HashKey, Tally};
use crate::ledger::{LoadId, Restated};
use crate::model::Element;
use crate::rules::ghost;
use crate::spill::{Partitions, Record, Workspace};
use crate::store::Txn;
use crate::store::restated::{self, Image, OldRow};
use crate::value::Ldts;

/// The rows of one key and load date, as JSON.
#[derive(Default)]
struct Rows {
    before: Vec<String>,
    after: Vec<String>,
}

/// A key that has gained or lost rows, with those that it has lost.
struct TouchedKey {
    key: HashKey,
    removed: Vec<Image>,
}

/// Returns how the table's past has changed, if it has.
pub fn record(
    txn: &Txn,
    workspace: &Workspace,
    effects: &Effects,
    element: &Element,
    entry: LoadId,
) -> Result<Option<Restated>> {
    let table = &effects.tables[&element.table];
    let with_added = effects.restates(element);
    if table.removed.is_empty() && !with_added {
        return Ok(None);
    }

    let mut summary = Restated {
        table: element.table.to_string(),
        from: Ldts::OPEN,
        removed: 0,
        added: 0,
        old_rows: Tally::default(),
    };

    // A hub's or link's row can move to any earlier date. Other rows before this one have stayed.
    let from = match table.removed_from {
        Some(from) if !element.stores_only_keys() => from,
        _ => ghost::LDTS,
    };

    touched_keys(workspace, table, with_added)?.chunks(read_key, |keys| {
        let old_rows = differences(txn, element, keys, from, &mut summary)?;
        restated::add(txn, entry, element, &old_rows)
    })?;

    Ok((summary.old_rows.rows > 0).then_some(summary))
}

/// The removed images, and a record with no body for each added row.
fn touched_keys<'w>(
    workspace: &'w Workspace,
    table: &TableEffects,
    with_added: bool,
) -> Result<Partitions<'w>> {
    let mut sets: Vec<&Partitions> = table.removed.iter().collect();
    if with_added {
        sets.extend(&table.added);
    }

    let all = Partitions::new(workspace, 1);
    let mut writer = all.writer();
    for set in sets {
        set.peek_all(|record| writer.push(&record.hash_key(), |out| out.extend(record.body)))?;
    }
    writer.finish()?;

    Ok(all)
}

fn read_key(records: &[Record], keys: &mut Vec<TouchedKey>) {
    let removed = records.iter().filter(|record| !record.body.is_empty());

    keys.push(TouchedKey {
        key: records[0].hash_key(),
        removed: removed.map(read_image).collect(),
    });
}

/// Compares the keys' removed rows with those that they have now, and counts into `summary`.
fn differences(
    txn: &Txn,
    element: &Element,
    touched: Vec<TouchedKey>,
    from: Ldts,
    summary: &mut Restated,
) -> Result<Vec<OldRow>> {
    let keys: Vec<HashKey> = touched.iter().map(|own| own.key).collect();
    let mut by_key_and_date: BTreeMap<(HashKey, Ldts), Rows> = BTreeMap::new();

    for Image { key, ldts, json } in touched.into_iter().flat_map(|own| own.removed) {
        by_key_and_date
            .entry((key, ldts))
            .or_default()
            .before
            .push(json);
    }
    restated::images(
        txn,
        element,
        Some(&keys),
        from,
        |Image { key, ldts, json }| {
            by_key_and_date
                .entry((key, ldts))
                .or_default()
                .after
                .push(json);
            Ok(())
        },
    )?;

    let mut old_rows = Vec::new();
    for (
        (key, ldts),
        Rows {
            mut before,
            mut after,
        },
    ) in by_key_and_date
    {
        before.sort_unstable();
        after.sort_unstable();
        if before == after {
            continue;
        }

        summary.from = summary.from.min(ldts);
        summary.removed += before.len() as u64;
        summary.added += after.len() as u64;

        if before.is_empty() {
            old_rows.push(OldRow {
                key,
                ldts,
                json: None,
            });
        }
        old_rows.extend(before.into_iter().map(|json| OldRow {
            key,
            ldts,
            json: Some(json),
        }));
    }

    for row in &old_rows {
        summary.old_rows += row.tally();
    }
    Ok(old_rows)
}
