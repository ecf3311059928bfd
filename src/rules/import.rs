//! Which rows a table gets from the history that one of its groups had elsewhere.

use crate::hash::{HashKey, Hashdiff, Hasher};
use crate::model::{Element, Storage};
use crate::value::Ldts;

/// What an import says of one key at one instant.
#[derive(Clone, Copy, Debug, Default)]
pub struct Claim {
    /// The place of its row among those of the group.
    pub row: usize,
    pub key: HashKey,
    pub ldts: Ldts,
    pub hashdiff: Hashdiff,
    /// A fingerprint of the values that are not in the hashdiff.
    pub untracked: u128,
    /// A fingerprint of the keys of the people whom its personal values belong to.
    pub owners: u128,
    /// A fingerprint of its place in the source's order. Later batches are skipped by that, so a new place is a new version.
    pub order: u128,
    pub is_deletion: bool,
    pub counter: i32,
}

/// A row that the table gets.
#[derive(Clone, Copy, Debug)]
pub struct Kept {
    pub claim: Claim,
    /// The row that has its values. A deletion repeats those of the version that it ends.
    pub values_of: usize,
    /// The row that has its value of `order_by`. A deletion takes the highest among its repeats.
    pub order_of: usize,
    pub member: i32,
}

/// Why a group's rows are no history. Each number is the place of a row.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Objection {
    SameInstant { row: usize, other: usize },
    Overlap { row: usize, other: usize },
    EndsBeforeStart { row: usize },
    ChangedTransaction { row: usize, other: usize },
    NegativeBalance { row: usize, balance: i64 },
    HugeBalance { row: usize },
    SecondPartner { row: usize, other: usize },
    OrderOfNoVersion { row: usize },
}

/// Adds the group's rows to `kept`, each key's in the order of history. A claim that changes nothing gives none.
/// `order` gives the bytes that sort a row by `order_by`.
pub fn decide(
    element: &Element,
    claims: &mut [Claim],
    order: &dyn Fn(usize) -> Vec<u8>,
    kept: &mut Vec<Kept>,
) -> Result<(), Objection> {
    claims.sort_unstable_by_key(|claim| (claim.key, claim.ldts, claim.hashdiff, claim.row));

    for of_key in claims.chunk_by(|one, other| one.key == other.key) {
        match element.storage() {
            Storage::Keys => first_of_each_owner(of_key, kept),
            Storage::Transactions => transaction(of_key, kept)?,
            Storage::Counters => counter_records(of_key, kept)?,
            Storage::Versions => versions(element, of_key, order, kept)?,
        }
    }

    if element.driving_key().is_empty() {
        return Ok(());
    }
    check_one_partner_at_a_time(kept)
}

impl Kept {
    fn of(claim: Claim) -> Kept {
        Kept {
            claim,
            values_of: claim.row,
            order_of: claim.row,
            member: 1,
        }
    }

    /// A repeated deletion gets no row, so the first keeps its order. Otherwise a later batch with an order between
    /// the two would bring the key back.
    fn take_highest_order(&mut self, repeats: &[Claim], order: &dyn Fn(usize) -> Vec<u8>) {
        for repeat in repeats {
            let is_higher_than = |row| order(repeat.row) > order(row);

            // A deletion with no order has that of the version that it ends.
            if repeat.order != self.claim.order
                && is_higher_than(self.order_of)
                && is_higher_than(self.values_of)
            {
                self.order_of = repeat.row;
            }
        }
    }
}

fn instants(claims: &[Claim]) -> impl Iterator<Item = &[Claim]> {
    claims.chunk_by(|one, other| one.ldts == other.ldts)
}

/// The table gets only the first. An erasure of one owner must leave the key to the others, so given history has all.
fn first_of_each_owner(claims: &[Claim], kept: &mut Vec<Kept>) {
    let mut later_owners = hashbrown::HashSet::new();

    kept.push(Kept::of(claims[0]));
    for claim in claims {
        if claim.owners != claims[0].owners && later_owners.insert(claim.owners) {
            kept.push(Kept::of(*claim));
        }
    }
}

fn transaction(claims: &[Claim], kept: &mut Vec<Kept>) -> Result<(), Objection> {
    let first = claims[0];

    if let Some(changed) = claims.iter().find(|claim| claim.hashdiff != first.hashdiff) {
        return Err(Objection::ChangedTransaction {
            row: changed.row,
            other: first.row,
        });
    }
    kept.push(Kept::of(first));
    Ok(())
}

/// The records of one instant become one.
fn counter_records(claims: &[Claim], kept: &mut Vec<Kept>) -> Result<(), Objection> {
    let mut balance = 0;

    for records in instants(claims) {
        let first = records[0];
        if let Some(other) = records.iter().find(|other| other.owners != first.owners) {
            return Err(Objection::SameInstant {
                row: other.row,
                other: first.row,
            });
        }

        let change: i64 = records.iter().map(|record| i64::from(record.counter)).sum();
        balance += change;
        if balance < 0 {
            return Err(Objection::NegativeBalance {
                row: first.row,
                balance,
            });
        }
        if balance > i64::from(i32::MAX) {
            return Err(Objection::HugeBalance { row: first.row });
        }
        if change != 0 {
            kept.push(Kept::of(Claim {
                counter: change as i32,
                ..first
            }));
        }
    }
    Ok(())
}

fn versions(
    element: &Element,
    claims: &[Claim],
    order: &dyn Fn(usize) -> Vec<u8>,
    kept: &mut Vec<Kept>,
) -> Result<(), Objection> {
    // A key with no version gets no row that could keep its order, so an older event would bring it back.
    if claims.iter().all(|claim| claim.is_deletion)
        && let Some(ordered) = claims.iter().find(|claim| !order(claim.row).is_empty())
    {
        return Err(Objection::OrderOfNoVersion { row: ordered.row });
    }

    let traits = element.traits();
    // The version in force, or the first member of that.
    let mut live: Option<Claim> = None;

    for rows in instants(claims) {
        let first = rows[0];
        let contradicts = |other: &&Claim| {
            let is_one_row = !first.is_deletion && !traits.has_members;
            let values = |claim: &Claim| (claim.hashdiff, claim.untracked, claim.owners);
            other.is_deletion != first.is_deletion
                || (is_one_row && values(other) != values(&first))
        };
        if let Some(other) = rows.iter().find(contradicts) {
            return Err(Objection::SameInstant {
                row: other.row,
                other: first.row,
            });
        }

        if first.is_deletion {
            kept.extend(live.take().map(|ended| Kept {
                claim: Claim {
                    hashdiff: ended.hashdiff,
                    ..first
                },
                values_of: ended.row,
                order_of: first.row,
                member: 1,
            }));
            if let Some(deletion) = kept.last_mut().filter(|last| last.claim.key == first.key) {
                deletion.take_highest_order(rows, order);
            }
            continue;
        }

        let members = || {
            rows.chunk_by(|one, other| one.hashdiff == other.hashdiff)
                .map(|equal| equal[0])
        };
        let hashdiff = if traits.has_members {
            Hasher::set(members().map(|member| member.hashdiff))
        } else {
            first.hashdiff
        };
        let is_unchanged = live.is_some_and(|live| {
            (live.hashdiff, live.owners, live.order) == (hashdiff, first.owners, first.order)
        });
        if is_unchanged && !traits.records_sightings {
            continue;
        }

        live = Some(Claim { hashdiff, ..first });
        for (claim, member) in members().zip(1..) {
            kept.push(Kept {
                member,
                ..Kept::of(Claim { hashdiff, ..claim })
            });
        }
    }
    Ok(())
}

fn check_one_partner_at_a_time(kept: &[Kept]) -> Result<(), Objection> {
    let mut claims = Vec::from_iter(kept.iter().map(|row| row.claim));
    claims.sort_by_key(|claim| (claim.ldts, !claim.is_deletion));

    let mut live: Option<Claim> = None;
    for claim in claims {
        if let Some(other) = live.filter(|other| other.key != claim.key) {
            return Err(Objection::SecondPartner {
                row: claim.row,
                other: other.row,
            });
        }
        live = (!claim.is_deletion).then_some(claim);
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Model;

    const MODEL: &str = "
        sources: { s: { delivery: snapshot, columns: { k: text, p: text, v: text } } }
        hubs: { k: { key: k }, p: { key: p } }
        links: { pair: { hubs: [k, p] }, sale: { kind: counter, from: s, hubs: [k], columns: [v] } }
        satellites:
          plain: { of: k, from: s, columns: [v] }
          set: { of: k, from: s, kind: multi_active, columns: [v] }
          partner: { of: pair, from: s, driving_key: [k] }";

    /// Each claim is a key, a day and a value. The value 0 is a deletion, and a counter link takes it for its counter.
    fn decided(table: &str, claims: &[(u8, i64, i8)]) -> Result<Vec<(i64, usize, i32)>, Objection> {
        let model = Model::from_yaml(MODEL).unwrap();
        let element = model.element_of_table(table).unwrap();
        let claim = |(row, &(key, day, value)): (usize, &(u8, i64, i8))| Claim {
            row,
            key: HashKey([key; 32]),
            ldts: Ldts(day),
            hashdiff: Hashdiff([value as u8; 32]),
            untracked: 0,
            is_deletion: value == 0,
            counter: value.into(),
            owners: 0,
            order: 0,
        };

        let mut kept = Vec::new();
        decide(
            element,
            &mut Vec::from_iter(claims.iter().enumerate().map(claim)),
            &|_| Vec::new(),
            &mut kept,
        )?;
        Ok(kept
            .iter()
            .map(|row| (row.claim.ldts.0, row.values_of, row.claim.counter))
            .collect())
    }

    #[test]
    fn a_version_that_changes_nothing_is_left_out_and_a_deletion_repeats_the_last() {
        let claims = [
            (1, 1, 0),
            (1, 2, 7),
            (1, 3, 7),
            (1, 4, 0),
            (1, 5, 0),
            (1, 6, 7),
        ];

        assert_eq!(
            decided("sat_plain", &claims),
            Ok(vec![(2, 1, 7), (4, 1, 0), (6, 5, 7)])
        );
    }

    #[test]
    fn a_deletion_takes_the_highest_order_of_its_repeats() {
        let model = Model::from_yaml(MODEL).unwrap();
        let element = model.element_of_table("sat_plain").unwrap();

        // The first row is a version, and each of the others deletes it.
        let orders = [1_u8, 5, 9, 7];
        let mut claims = Vec::from_iter((0..orders.len()).map(|row| Claim {
            row,
            ldts: Ldts(row as i64),
            order: orders[row].into(),
            is_deletion: row > 0,
            ..Claim::default()
        }));

        let mut kept = Vec::new();
        decide(element, &mut claims, &|row| vec![orders[row]], &mut kept).unwrap();

        let dates_and_orders = kept
            .iter()
            .map(|row| (row.claim.ldts.0, orders[row.order_of]));
        assert_eq!(Vec::from_iter(dates_and_orders), [(0, 1), (1, 9)]);
    }

    #[test]
    fn two_rows_of_one_instant_must_be_equal_or_form_a_set() {
        let objection = Err(Objection::SameInstant { row: 1, other: 0 });

        assert_eq!(
            decided("sat_plain", &[(1, 1, 7), (1, 1, 7)]),
            Ok(vec![(1, 0, 7)])
        );
        assert_eq!(decided("sat_plain", &[(1, 1, 7), (1, 1, 8)]), objection);
        assert_eq!(
            decided("sat_set", &[(1, 1, 7), (1, 1, 8)]),
            Ok(vec![(1, 0, 7), (1, 1, 8)])
        );
        assert_eq!(decided("sat_set", &[(1, 1, 0), (1, 1, 8)]), objection);
    }

    #[test]
    fn counter_records_of_one_instant_add_up_and_no_balance_is_negative() {
        assert_eq!(
            decided("link_sale", &[(1, 1, 2), (1, 1, 3), (1, 2, -5)]),
            Ok(vec![(1, 0, 5), (2, 2, -5)])
        );
        assert_eq!(
            decided("link_sale", &[(1, 1, 1), (1, 2, -2), (1, 3, 1)]),
            Err(Objection::NegativeBalance {
                row: 1,
                balance: -1
            })
        );
    }

    #[test]
    fn a_driving_key_has_one_partner_at_a_time() {
        assert!(decided("sat_partner", &[(2, 1, 7), (1, 2, 7), (2, 2, 0)]).is_ok());
        assert_eq!(
            decided("sat_partner", &[(2, 1, 7), (1, 2, 7), (2, 3, 0)]),
            Err(Objection::SecondPartner { row: 1, other: 0 })
        );
    }
}
