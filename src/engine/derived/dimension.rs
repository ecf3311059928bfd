//! Making a dimension's rows right.

use std::collections::BTreeSet;

use super::dimension_differences::{BusinessKeys, Differences};
use crate::error::Result;
use crate::hash::HashKey;
use crate::model::Dimension;
use crate::rules::ghost;
use crate::rules::surrogate_keys::{NewVersions, SurrogateKey};
use crate::spill::{Partitions, Record, Workspace, join};
use crate::store::dimension::{self, DimensionRow};
use crate::store::{Copy, IN_FAILED_TRANSACTION, Txn, rows};

/// The threads share the connection: while one computes, the server works for another.
const THREADS: usize = 3;
const FEWEST_KEYS_FOR_A_THREAD: usize = 500;

/// After so many new rows, the planner's statistics are worth renewing.
const MANY_ROWS: u64 = 50_000;

/// Every key that the dimension has or should have.
pub fn all_keys<'w>(
    txn: &Txn,
    workspace: &'w Workspace,
    dimension: &Dimension,
) -> Result<Partitions<'w>> {
    let keys = Partitions::new(workspace, 1);

    let mut writer = keys.writer();
    dimension::keys(txn, dimension, |key| writer.push(&key, |_| ()))?;
    writer.finish()?;

    Ok(keys)
}

/// The first keys whose rows are not what their satellites give.
pub fn drifted_keys(
    txn: &Txn,
    workspace: &Workspace,
    dimension: &Dimension,
    most: usize,
) -> Result<Vec<HashKey>> {
    let mut drifted = BTreeSet::new();

    all_keys(txn, workspace, dimension)?.keys(|keys| {
        if drifted.len() < most {
            let differences = Differences::find(txn, dimension, &keys, BusinessKeys::Recheck)?;
            drifted.extend(differences.keys());
        }
        Ok(())
    })?;

    Ok(drifted.into_iter().take(most).collect())
}

/// Makes the rows of these keys right. Returns how many it wrote.
pub fn reconcile(
    txn: &Txn,
    workspace: &Workspace,
    dimension: &Dimension,
    keys: &Partitions,
    business_keys: BusinessKeys,
) -> Result<u64> {
    let highest_sk = dimension::highest_sk(txn, dimension)?;

    // New rows wait until all are known, because their surrogate keys depend on one another.
    let new_rows = Partitions::new(workspace, 1);
    let mut new_versions = NewVersions::default();
    let mut corrected = 0;
    let mut has_removed = false;

    let mut writer = new_rows.writer();
    keys.keys(|keys| {
        for differences in correct_side_by_side(txn, dimension, &keys, business_keys)? {
            corrected += differences.wrong.len() as u64;
            has_removed |= !differences.surplus.is_empty();

            for row in differences.missing {
                if row.key != ghost::KEY {
                    new_versions.add(row.load_id);
                }
                writer.push(&row.key, |out| row.pack(out))?;
            }
        }
        Ok(())
    })?;
    writer.finish()?;

    if has_removed {
        dimension::remember_sk(txn, dimension, highest_sk)?;
    }

    let inserted = insert(txn, dimension, &new_rows, new_versions, highest_sk)?;
    if inserted > MANY_ROWS {
        rows::analyze(txn, &dimension.table)?;
    }
    Ok(corrected + inserted)
}

/// Corrects and removes the stored rows of these keys. What is missing is left to the caller.
fn correct_side_by_side(
    txn: &Txn,
    dimension: &Dimension,
    keys: &[HashKey],
    business_keys: BusinessKeys,
) -> Result<Vec<Differences>> {
    let correct = |keys| -> Result<Differences> {
        let differences = Differences::find(txn, dimension, keys, business_keys)?;

        dimension::remove(txn, dimension, &differences.surplus)?;
        dimension::correct(txn, dimension, &differences.wrong)?;
        Ok(differences)
    };

    let keys_per_thread = keys.len().div_ceil(THREADS).max(FEWEST_KEYS_FOR_A_THREAD);
    let mut outcomes: Vec<Result<Differences>> = std::thread::scope(|scope| {
        let parts = keys.chunks(keys_per_thread);
        let threads: Vec<_> = parts.map(|part| scope.spawn(|| correct(part))).collect();
        threads.into_iter().map(join).collect()
    });

    // Once one thread's statement has failed, the others hear only that the transaction has.
    outcomes.sort_by_key(
        |outcome| matches!(outcome, Err(error) if error.sqlstate() == Some(IN_FAILED_TRANSACTION)),
    );
    outcomes.into_iter().collect()
}

fn insert(
    txn: &Txn,
    dimension: &Dimension,
    new_rows: &Partitions,
    new_versions: NewVersions,
    highest_sk: SurrogateKey,
) -> Result<u64> {
    let table = dimension.layout();
    let mut copy = Copy::new(txn, &table);
    let mut numbering = new_versions.number_after(highest_sk);
    let count = new_rows.len();

    let unpack = |records: &[Record], rows: &mut Vec<DimensionRow>| {
        for record in records {
            rows.push(DimensionRow::unpack(record.hash_key(), record.body));
        }
    };
    new_rows.chunks(unpack, |rows| {
        for row in rows {
            let sk = match row.key {
                ghost::KEY => SurrogateKey::UNKNOWN_MEMBER,
                _ => numbering.next(row.load_id),
            };
            copy.row(&row.cells(sk, dimension))?;
        }
        Ok(())
    })?;

    copy.finish(count)?;
    Ok(count)
}
