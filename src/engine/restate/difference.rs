//! Holding the rows that a key has against those that history gives it.

use crate::engine::rows::PackedRow;
use crate::error::Result;
use crate::hash::HashKey;
use crate::ledger::LoadId;
use crate::model::Element;
use crate::spill::Record;
use crate::value::Ldts;

#[derive(Clone, Copy)]
pub struct Comparison<'a> {
    pub element: &'a Element,
    /// Whether a load's row of a key may stay in a hub or link, though history does not give it.
    pub may_stay: &'a (dyn Fn(LoadId, &HashKey) -> bool + Sync),
    pub compares_load_ids: bool,
    /// Whether a hub or link keeps its stored row where history gives several that are equally right.
    pub prefers_stored_row: bool,
}

/// The rows of one key and load date, in the order of `seq` and `member`.
pub struct DateRows<'r> {
    pub key: HashKey,
    pub ldts: Ldts,
    pub stored: &'r [PackedRow<'r>],
    pub wanted: &'r [PackedRow<'r>],
    /// End dates do not count here, since they follow from the key's other rows.
    pub are_same: bool,
}

impl<'a> Comparison<'a> {
    /// For rows that add to a table. A hub or link keeps the earlier of a key's two rows.
    pub fn of_new_rows(element: &'a Element) -> Self {
        Comparison {
            element,
            may_stay: &|_, _| true,
            compares_load_ids: true,
            prefers_stored_row: true,
        }
    }

    /// Shows each load date at which a key has or should have rows.
    pub fn each_date(
        &self,
        wanted: &[Record],
        stored: &[Record],
        mut each: impl FnMut(DateRows) -> Result<()>,
    ) -> Result<()> {
        let key = wanted
            .iter()
            .chain(stored)
            .next()
            .map(Record::hash_key)
            .unwrap_or_default();
        let mut wanted = Vec::from_iter(wanted.iter().map(PackedRow::read));
        let mut stored = Vec::from_iter(stored.iter().map(PackedRow::read));

        if self.element.stores_only_keys() {
            self.choose_row(key, &mut wanted, &stored);
        }
        for rows in [&mut wanted, &mut stored] {
            rows.sort_unstable_by_key(|row| (row.ldts, row.content));
        }

        let mut wanted = &wanted[..];
        let mut stored = &stored[..];
        while let Some(ldts) = wanted
            .first()
            .into_iter()
            .chain(stored.first())
            .map(|row| row.ldts)
            .min()
        {
            let wanted = take_date(&mut wanted, ldts);
            let stored = take_date(&mut stored, ldts);
            let mut pairs = wanted.iter().zip(stored);
            each(DateRows {
                key,
                ldts,
                stored,
                wanted,
                are_same: wanted.len() == stored.len()
                    && pairs.all(|(one, other)| self.is_same(one, other)),
            })?;
        }
        Ok(())
    }

    fn is_same(&self, one: &PackedRow, other: &PackedRow) -> bool {
        one.ldts == other.ldts
            && one.content == other.content
            && (one.load_id == other.load_id || !self.compares_load_ids)
    }

    /// Leaves one of the candidates for a hub's or link's row. That is the stored row if it is as good.
    fn choose_row<'r>(
        &self,
        key: HashKey,
        candidates: &mut Vec<PackedRow<'r>>,
        stored: &[PackedRow<'r>],
    ) {
        let is_as_good = |row: &&PackedRow| {
            let is_earliest = candidates
                .first()
                .is_none_or(|first| row.ldts <= first.ldts);
            candidates
                .iter()
                .any(|candidate| self.is_same(candidate, row))
                || (is_earliest && row.json().is_none() && (self.may_stay)(row.load_id, &key))
        };

        let chosen = stored
            .iter()
            .filter(|_| self.prefers_stored_row)
            .find(is_as_good)
            .or(candidates.first())
            .copied();
        candidates.clear();
        candidates.extend(chosen);
    }
}

/// Takes the rows of a load date off the front.
fn take_date<'s, 'r>(rows: &mut &'s [PackedRow<'r>], ldts: Ldts) -> &'s [PackedRow<'r>] {
    let (taken, rest) = rows.split_at(rows.partition_point(|row| row.ldts <= ldts));
    *rows = rest;
    taken
}
