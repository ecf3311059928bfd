//! The versions and deletions that the rows of a dbt snapshot stand for.
//!
//! A row has a start and an end: <https://docs.getdbt.com/docs/build/snapshots#snapshot-meta-fields>. A hard delete shows
//! as an end at which no row starts, or under `hard_deletes: new_record` as a row of its own.

use std::collections::BTreeMap;

use super::import::{Claim, Objection};
use crate::value::Ldts;

/// A row of a snapshot. Its claim is dated at `dbt_valid_from`.
#[derive(Clone, Copy, Debug)]
pub struct SnapshotRow {
    pub claim: Claim,
    pub valid_to: Ldts,
}

/// A row, with the end of its *life*: the versions that follow each other with no deletion between them.
struct Placed {
    row: SnapshotRow,
    life_end: Ldts,
}

impl SnapshotRow {
    fn deletion_at_end(&self) -> Claim {
        Claim {
            ldts: self.valid_to,
            is_deletion: true,
            ..self.claim
        }
    }
}

/// Adds what a group's rows claim. Returns how many versions it has moved behind a deletion.
///
/// Under the timestamp strategy, dbt dates a deletion by its own clock and a version by the source's `updated_at`. So a row
/// that comes back can start before it was deleted, and so can its next versions.
pub fn add_claims(rows: &mut [SnapshotRow], claims: &mut Vec<Claim>) -> Result<u64, Objection> {
    rows.sort_unstable_by_key(|row| (row.claim.key, row.claim.ldts, row.claim.row));

    let mut moved_returns = 0;
    for of_key in rows.chunk_by(|one, other| one.claim.key == other.claim.key) {
        moved_returns += add_claims_of_key(&in_order_of_lives(of_key), claims)?;
    }
    Ok(moved_returns)
}

/// `rows` are one key's, in the order of their starts.
fn in_order_of_lives(rows: &[SnapshotRow]) -> Vec<Placed> {
    // For each start, the earliest end among the lives of the rows that start then. A deletion ends at once.
    let mut life_ends: BTreeMap<Ldts, Ldts> = BTreeMap::new();
    let mut placed = Vec::new();

    for &row in rows.iter().rev() {
        let start = row.claim.ldts;
        let life_end = match life_ends.get(&row.valid_to) {
            _ if row.claim.is_deletion => start,
            Some(&end) if row.valid_to > start => end,
            _ => row.valid_to.max(start),
        };

        let earliest = life_ends.entry(start).or_insert(life_end);
        *earliest = life_end.min(*earliest);
        placed.push(Placed { row, life_end });
    }

    placed.sort_unstable_by_key(|Placed { row, life_end }| {
        (*life_end, row.claim.ldts, row.claim.row)
    });
    placed
}

fn add_claims_of_key(rows: &[Placed], claims: &mut Vec<Claim>) -> Result<u64, Objection> {
    let mut moved_returns = 0;
    let mut last_version: Option<&SnapshotRow> = None;
    let mut is_deleted = false;

    for Placed { row, life_end } in rows {
        let mut claim = row.claim;
        if !claim.is_deletion && row.valid_to < claim.ldts {
            return Err(Objection::EndsBeforeStart { row: claim.row });
        }

        if let Some(last) = last_version {
            // A version that ends where no row starts has been deleted.
            if !is_deleted && last.valid_to != claim.ldts {
                claims.push(last.deletion_at_end());
                is_deleted = true;
            }

            // A row that returns before its deletion moves just behind that, and its next versions behind it.
            let newest = claims.last().map_or(Ldts::GHOST, |newest| newest.ldts);
            let is_after_deletion = is_deleted || newest != last.claim.ldts;
            if is_after_deletion && claim.ldts <= newest {
                let may_move =
                    !claim.is_deletion && claim.ldts >= last.claim.ldts && newest != Ldts::OPEN;
                claim.ldts = Ldts(newest.0.saturating_add(1));
                if !may_move || claim.ldts >= *life_end {
                    return Err(Objection::Overlap {
                        row: claim.row,
                        other: last.claim.row,
                    });
                }
                moved_returns += 1;
            }
        }

        claims.push(claim);
        is_deleted = claim.is_deletion;
        if !is_deleted {
            last_version = Some(row);
        }
    }

    let last = last_version.filter(|last| !is_deleted && last.valid_to != Ldts::OPEN);
    claims.extend(last.map(SnapshotRow::deletion_at_end));
    Ok(moved_returns)
}

#[cfg(test)]
mod tests {
    use super::*;

    const OPEN: i64 = Ldts::OPEN.0;

    /// Each row is its start, its end, and whether it is a deletion.
    fn claimed(rows: &[(i64, i64, bool)]) -> Result<Vec<(i64, bool)>, Objection> {
        let snapshot_row = |(row, &(start, end, is_deletion))| SnapshotRow {
            claim: Claim {
                row,
                ldts: Ldts(start),
                is_deletion,
                ..Claim::default()
            },
            valid_to: Ldts(end),
        };

        let mut claims = Vec::new();
        add_claims(
            &mut Vec::from_iter(rows.iter().enumerate().map(snapshot_row)),
            &mut claims,
        )?;
        Ok(claims
            .iter()
            .map(|claim| (claim.ldts.0, claim.is_deletion))
            .collect())
    }

    #[test]
    fn an_end_at_which_no_row_starts_is_a_deletion() {
        let rows = [(40, 50, false), (10, 20, false), (20, 30, false)];

        assert_eq!(
            claimed(&rows),
            Ok(vec![
                (10, false),
                (20, false),
                (30, true),
                (40, false),
                (50, true)
            ])
        );
    }

    #[test]
    fn a_return_that_is_dated_before_its_deletion_follows_it() {
        let history = Ok(vec![(10, false), (30, true), (31, false)]);

        assert_eq!(claimed(&[(10, 30, false), (10, OPEN, false)]), history);
        assert_eq!(
            claimed(&[(10, 30, false), (30, 10, true), (10, OPEN, false)]),
            history
        );
        assert_eq!(
            claimed(&[(10, 30, false), (30, 30, true), (30, OPEN, false)]),
            history
        );
    }

    #[test]
    fn the_versions_after_such_a_return_follow_it_too() {
        let history = Ok(vec![
            (10, false),
            (50, true),
            (51, false),
            (52, false),
            (70, true),
        ]);

        assert_eq!(
            claimed(&[(10, 50, false), (20, 30, false), (30, 70, false)]),
            history
        );
        assert_eq!(
            claimed(&[
                (10, 50, false),
                (50, 20, true),
                (20, 30, false),
                (30, 70, false),
                (70, OPEN, true)
            ]),
            history
        );
    }

    #[test]
    fn any_other_overlap_is_refused() {
        assert_eq!(
            claimed(&[(10, OPEN, false), (20, OPEN, false)]),
            Err(Objection::Overlap { row: 1, other: 0 })
        );
        assert_eq!(
            claimed(&[(10, 50, false), (20, 30, false)]),
            Err(Objection::Overlap { row: 0, other: 1 })
        );
        assert_eq!(
            claimed(&[(10, 30, false), (20, 30, false)]),
            Err(Objection::Overlap { row: 1, other: 0 })
        );
        assert_eq!(
            claimed(&[(20, 10, false)]),
            Err(Objection::EndsBeforeStart { row: 0 })
        );
    }
}
