//! Rows of one key, for the test of a single rule.

use crate::hash::{HashKey, Hashdiff};
use crate::index::{FileIndex, Origin};
use crate::rules::shrink::Placement;
use crate::rules::{Decision, Operation, StagedRow, StoredRow};
use crate::value::Ldts;

const KEY: HashKey = HashKey([1; 32]);
const YESTERDAY: Ldts = Ldts(1);
pub const TODAY: Ldts = Ldts(2);

pub fn staged(line: u64, digest: u8) -> StagedRow<'static> {
    StagedRow {
        key: KEY,
        digest: Hashdiff([digest; 32]),
        operation: Operation::Upsert,
        origin: Origin::new(FileIndex(0), line),
        order: &[],
        values: &[],
    }
}

/// Yesterday's row, which today's batch covers.
pub fn stored(digest: u8) -> StoredRow<'static> {
    StoredRow {
        key: KEY,
        digest: Hashdiff([digest; 32]),
        ldts: YESTERDAY,
        covered: Some(Placement::default()),
        ..StoredRow::default()
    }
}

pub fn decided<'a>(rule: impl FnOnce(&mut Decision<'a>)) -> Decision<'a> {
    let mut decision = Decision::default();
    rule(&mut decision);
    decision
}
