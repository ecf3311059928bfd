//! The versions and deletions that the rows of a dbt snapshot stand for.
//!
//! A row has a start and an end: <https://docs.getdbt.com/docs/build/snapshots#snapshot-meta-fields>. A hard delete shows
//! as an end at which no row starts, or under `hard_deletes: new_record` as a row of its own.

use super::import::{Claim, Objection};
use crate::value::Ldts;

/// A row of a snapshot. Its claim is dated at `dbt_valid_from`.
#[derive(Clone, Copy, Debug)]
pub struct SnapshotRow {
    pub claim: Claim,
    pub valid_to: Ldts,
}

impl SnapshotRow {
    /// The row of a deletion ends at the date of the return, and that may lie before its start.
    fn end(&self) -> Ldts {
        self.valid_to.max(self.claim.ldts)
    }

    fn deletion_at_end(&self) -> Claim {
        Claim {
            ldts: self.valid_to,
            is_deletion: true,
            ..self.claim
        }
    }
}

/// Adds what a group's rows claim. Returns how many returns it has moved behind their deletions.
///
/// Under the timestamp strategy, dbt dates a deletion by its own clock and a return by the source's `updated_at`. So a row
/// that comes back unchanged starts before it was deleted.
pub fn add_claims(rows: &mut [SnapshotRow], claims: &mut Vec<Claim>) -> Result<u64, Objection> {
    rows.sort_unstable_by_key(|row| (row.claim.key, row.end(), row.claim.ldts, row.claim.row));

    let mut moved_returns = 0;
    for of_key in rows.chunk_by(|one, other| one.claim.key == other.claim.key) {
        moved_returns += add_claims_of_key(of_key, claims)?;
    }
    Ok(moved_returns)
}

fn add_claims_of_key(rows: &[SnapshotRow], claims: &mut Vec<Claim>) -> Result<u64, Objection> {
    let mut moved_returns = 0;
    let mut last_version: Option<&SnapshotRow> = None;
    let mut deleted_at = None;

    for row in rows {
        let mut claim = row.claim;
        if !claim.is_deletion && row.valid_to < claim.ldts {
            return Err(Objection::EndsBeforeStart { row: claim.row });
        }

        if let Some(last) = last_version {
            let overlap = Objection::Overlap {
                row: claim.row,
                other: last.claim.row,
            };
            if deleted_at.is_none() && last.valid_to != claim.ldts {
                deleted_at = Some(last.valid_to);
                claims.push(last.deletion_at_end());
            }

            if let Some(deletion) = deleted_at.filter(|&deletion| claim.ldts <= deletion) {
                let may_be_return =
                    !claim.is_deletion && claim.ldts >= last.claim.ldts && deletion != Ldts::OPEN;
                claim.ldts = Ldts(deletion.0.saturating_add(1));
                if !may_be_return || claim.ldts >= row.valid_to {
                    return Err(overlap);
                }
                moved_returns += 1;
            }
        }

        claims.push(claim);
        if claim.is_deletion {
            deleted_at = Some(claim.ldts);
        } else {
            deleted_at = None;
            last_version = Some(row);
        }
    }

    let last = last_version.filter(|last| deleted_at.is_none() && last.valid_to != Ldts::OPEN);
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
