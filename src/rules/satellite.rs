//! A satellite or reference keeps versions: a key gets a row when it differs from its newest one.
//!
//! A batch may bring several versions of a key, which `order_by` tells apart. They are applied in
//! that order.

use super::change::{Contradiction, Decision};
use super::multi_active;
use super::partners::Partners;
use super::positions::has_position;
use super::rows::{BatchFacts, Operation, StagedRow};
use crate::model::{Element, SetRule};

/// `staged` is sorted by `order_by`.
#[inline]
pub fn decide<'a>(
    element: &Element,
    batch: BatchFacts,
    partners: &mut Partners<'a>,
    staged: &[StagedRow<'a>],
    decision: &mut Decision<'a>,
) {
    if staged.is_empty() {
        // Absence is a deletion only inside the snapshot's scope and window.
        partners.delete_covered(&mut decision.changes);
    } else if element.traits().has_members && multi_active::is_incomplete(staged) {
        multi_active::reject_incomplete(staged, decision);
    } else if element.set_rule() == Some(SetRule::Batch) {
        let set = multi_active::set_of_batch(staged);
        apply_version(element, partners, set, decision);
    } else {
        apply_versions(element, batch, partners, staged, decision);
    }

    if !decision.changes.is_empty() {
        decision.follows = partners.newest_ldts;
        decision.behind = partners.newest_ldts.filter(|&newest| newest > batch.ldts);
    }
}

#[inline]
fn apply_versions<'a>(
    element: &Element,
    batch: BatchFacts,
    partners: &mut Partners<'a>,
    staged: &[StagedRow<'a>],
    decision: &mut Decision<'a>,
) {
    let lowest_order = lowest_order_to_load(batch, partners, staged);
    let needs_position = batch.needs_known_positions && has_position(partners.highest_order);

    let versions = || staged.chunk_by(|a, b| a.order == b.order);
    let ends_with_position = has_position(staged[staged.len() - 1].order);
    let only_repeats = batch.is_snapshot && repeats_stored_version(element, partners, staged);
    let seen_versions = if only_repeats {
        versions().count() - 1
    } else {
        0
    };

    // A snapshot may repeat a key's first version beside the later ones.
    let is_repeated_beside_later = batch.is_snapshot && ends_with_position;

    for version in versions().skip(seen_versions) {
        let loadable = version
            .iter()
            .filter(|row| row.operation != Operation::Keep);

        if needs_position && !has_position(version[0].order) && !is_repeated_beside_later {
            for row in loadable {
                decision.conflict(row, None, Contradiction::NoPosition);
            }
            continue;
        }

        // Extracts overlap. Replaying an older version would invent history.
        if version[0].order < lowest_order {
            decision.stale_rows.extend(loadable.map(|row| row.origin));
            continue;
        }

        apply_version(element, partners, version, decision);

        // A row that only repeats the known position need not be remembered again.
        if !version[0].order.is_empty() && (batch.is_snapshot || version[0].order != lowest_order) {
            decision.last_row = Some(version[0]);
        }
    }
}

/// Whether a snapshot's several versions of a key end in the stored one, at its position. Those that only
/// `$line` puts before it have then been seen, and must not be written again with each snapshot.
#[inline]
fn repeats_stored_version(element: &Element, partners: &Partners, staged: &[StagedRow]) -> bool {
    let Some(last) = staged.chunk_by(|a, b| a.order == b.order).next_back() else {
        return false;
    };
    let stored_order = partners.highest_order;
    let shares_position =
        |row: &StagedRow| row.operation == Operation::Upsert && row.order.starts_with(stored_order);
    let earlier = &staged[..staged.len() - last.len()];
    let has_comparable_order = element.order().is_none() || !stored_order.is_empty();
    if !has_comparable_order
        || !earlier.last().is_some_and(shares_position)
        || !last.iter().all(shares_position)
    {
        return false;
    }

    let hashdiff = if element.traits().has_members {
        multi_active::members(last).0
    } else {
        last[0].digest
    };
    partners.has(last[0].key, hashdiff)
}

/// Versions whose `order_by` is below this are older than what the vault holds.
#[inline]
fn lowest_order_to_load<'a>(
    batch: BatchFacts,
    partners: &Partners<'a>,
    staged: &[StagedRow],
) -> &'a [u8] {
    let stored_order = partners.highest_order;
    if !batch.is_snapshot || stored_order.is_empty() {
        return stored_order;
    }

    // A snapshot's last version is the truth, however old it claims to be. But if one of the key's
    // rows is not loaded, that may have been the last.
    let is_whole = staged.iter().all(|row| row.operation != Operation::Keep);
    let goes_back = staged.last().is_some_and(|last| last.order < stored_order);

    if is_whole && goes_back {
        &[]
    } else {
        stored_order
    }
}

/// Applies rows that all claim to be true at once.
#[inline]
fn apply_version<'a>(
    element: &Element,
    partners: &mut Partners<'a>,
    version: &[StagedRow<'a>],
    decision: &mut Decision<'a>,
) {
    if version.len() > 1 && reject_contradictions(element, version, decision) {
        return;
    }

    let changes = &mut decision.changes;
    for row in version {
        if row.operation == Operation::Delete {
            partners.delete_key_of(row, changes);
        }
    }

    let Some(first) = version.iter().find(is_upsert) else {
        return;
    };
    partners.delete_others_than(first, changes);

    let upserts = version.iter().filter(is_upsert).count();
    let traits = element.traits();
    if traits.has_members {
        let (hashdiff, members) = multi_active::members(version);
        decision.repeated_rows += (upserts - members.len()) as u64;

        if !partners.has(first.key, hashdiff) {
            partners.add_version(hashdiff, &members, changes);
        }
    } else {
        decision.repeated_rows += upserts as u64 - 1;

        if traits.records_sightings || !partners.has(first.key, first.digest) {
            partners.add_version(first.digest, &[*first], changes);
        }
    }
}

/// If the rows of one version cannot all be true, each of them is a bad row. Returns whether so.
fn reject_contradictions<'a>(
    element: &Element,
    version: &[StagedRow<'a>],
    decision: &mut Decision<'a>,
) -> bool {
    let Some(first) = version.iter().find(is_upsert) else {
        return false;
    };

    let contradicts_first = |row: &StagedRow| match row.operation {
        Operation::Upsert if row.key != first.key => true,
        Operation::Upsert => row.digest != first.digest && !element.traits().has_members,
        Operation::Delete => row.key == first.key,
        Operation::Keep => false,
    };
    let Some(second) = version.iter().find(|row| contradicts_first(row)) else {
        return false;
    };

    let contradiction = if second.key == first.key {
        Contradiction::TwoVersions
    } else {
        Contradiction::TwoPartners
    };
    for row in version {
        if contradicts_first(row) {
            decision.conflict(row, Some(first), contradiction);
        } else if row.operation == Operation::Upsert {
            decision.conflict(row, Some(second), contradiction);
        }
    }

    true
}

#[inline]
fn is_upsert(row: &&StagedRow) -> bool {
    row.operation == Operation::Upsert
}

#[cfg(test)]
mod tests {
    use crate::rules::testing::vault::MemoryVault;

    const ORDERED_DELTAS: &str = "
        sources: { s: { delivery: delta, order_by: at, columns: { k: text, v: text, at: integer } } }
        hubs: { k: { key: k } }
        satellites: { a: { of: k, from: s, columns: [v] } }";

    const WAREHOUSE_OF_ORDER: &str = "
        sources: { s: { delivery: delta, columns: { o: text, w: text } } }
        hubs: { o: { key: o }, w: { key: w } }
        links: { ow: { hubs: [o, w] } }
        satellites: { a: { of: ow, from: s, driving_key: o } }";

    #[test]
    fn a_batchs_versions_are_applied_in_their_order() {
        let mut vault = MemoryVault::new(ORDERED_DELTAS);

        vault
            .load(1, &["A,blue,10", "A,red,9", "A,blue,11"])
            .unwrap();

        assert_eq!(vault.history("sat_a"), ["1 A,red,9", "1 A,blue,10"]);
    }

    #[test]
    fn an_older_version_than_the_stored_one_is_skipped() {
        let mut vault = MemoryVault::new(ORDERED_DELTAS);

        vault.load(1, &["A,blue,10"]).unwrap();
        vault.load(2, &["A,red,9"]).unwrap();

        assert_eq!(vault.history("sat_a"), ["1 A,blue,10"]);
    }

    #[test]
    fn two_different_rows_with_one_order_refuse_the_batch() {
        let mut vault = MemoryVault::new(ORDERED_DELTAS);

        assert!(vault.load(1, &["A,blue,10", "A,red,10"]).is_err());
    }

    #[test]
    fn a_new_partner_ends_the_one_before() {
        let mut vault = MemoryVault::new(WAREHOUSE_OF_ORDER);

        vault.load(1, &["O1,north"]).unwrap();
        vault.load(2, &["O1,south"]).unwrap();

        assert_eq!(
            vault.history("sat_a"),
            ["1 O1,north", "2 O1,north deleted", "2 O1,south"]
        );
    }
}
