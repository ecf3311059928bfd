//! Keeping dimensions, PITs and bridges in step with the raw vault.

pub mod dimension;

use std::collections::BTreeSet;

use super::{Loader, Progress};
use crate::delta::instants::wanted;
use crate::error::{Error, Result, suggest};
use crate::hash::HashKey;
use crate::model::{Helper, Ident};
use crate::spill::Partitions;
use crate::store::{Txn, instants, ledger, locks};
use crate::value::Ldts;

/// A table that a load or an undo has fed.
pub struct Changed<'a> {
    pub table: &'a Ident,
    pub rows: i64,
    /// Its keys that have changed, if a dimension needs to know.
    pub keys: Option<&'a Partitions<'a>>,
}

/// The instants of a PIT or bridge that the ledger calls for.
pub fn due(txn: &Txn, helper: Helper) -> Result<BTreeSet<Ldts>> {
    Ok(wanted(helper.instants(), &ledger::dates(txn, helper.inputs())?))
}

/// From the instants `before` to those `after`. Those from `changed` on are computed anew. Returns the rows written.
pub(super) fn shift(
    txn: &Txn,
    helper: Helper,
    before: &BTreeSet<Ldts>,
    after: &BTreeSet<Ldts>,
    changed: Option<Ldts>,
) -> Result<i64> {
    let kept: BTreeSet<Ldts> =
        before.intersection(after).copied().filter(|&at| changed.is_none_or(|changed| at < changed)).collect();
    if kept.len() < before.len() {
        instants::remove(txn, helper, &(before - &kept))?;
    }
    after.difference(&kept).map(|&at| instants::build(txn, helper, at).map(|rows| rows as i64)).sum()
}

impl Loader {
    /// After a load of this date that is not in the ledger yet. Returns the rows written to each derived table.
    pub(super) fn keep_up(&self, txn: &Txn, changed: &[Changed], ldts: Ldts) -> Result<Vec<(String, i64)>> {
        let mut written = self.keep_dimensions_up(txn, changed)?;
        for helper in self.store.model.helpers() {
            let fed: Vec<_> =
                changed.iter().filter(|changed| helper.inputs().any(|input| input == changed.table)).collect();
            if !fed.is_empty() {
                (self.progress)(Progress::Writing { table: helper.table() });
                let mut dates = ledger::dates(txn, helper.inputs())?;
                let before = wanted(helper.instants(), &dates);
                dates.insert(ldts);
                let from = fed.iter().any(|changed| changed.rows != 0).then_some(ldts);
                written.push((
                    helper.table().to_string(),
                    shift(txn, helper, &before, &wanted(helper.instants(), &dates), from)?,
                ));
            }
        }
        Ok(written)
    }

    pub(super) fn keep_dimensions_up(&self, txn: &Txn, changed: &[Changed]) -> Result<Vec<(String, i64)>> {
        let mut written = Vec::new();
        for dimension in &self.store.model.dimensions {
            let fed =
                changed.iter().filter(|changed| dimension.satellites.iter().any(|own| own.table == *changed.table));
            let sets: Vec<_> = fed.filter_map(|changed| changed.keys).collect();
            if !sets.is_empty() {
                (self.progress)(Progress::Writing { table: &dimension.table });
                let keys = Partitions::new(&self.workspace, 1);
                let mut writer = keys.writer();
                for (set, partition) in
                    sets.iter().flat_map(|set| (0..Partitions::COUNT).map(move |partition| (set, partition)))
                {
                    set.peek(partition, |record| writer.push(&HashKey(*record.key), |_| ()))?;
                }
                writer.finish()?;
                written.push((
                    dimension.table.to_string(),
                    dimension::update(txn, &self.workspace, dimension, &keys, false)?,
                ));
            }
        }
        Ok(written)
    }

    /// Computes a derived table from the vault's history. Returns the rows written.
    pub(super) fn rebuild_in(&self, txn: &Txn, table: &Ident) -> Result<i64> {
        let model = &self.store.model;
        if let Some(dimension) = model.dimensions.iter().find(|dimension| dimension.table == *table) {
            return dimension::update(
                txn,
                &self.workspace,
                dimension,
                &dimension::all_keys(txn, &self.workspace, dimension)?,
                true,
            );
        }
        let rebuild =
            |helper| shift(txn, helper, &instants::stored(txn, helper)?, &due(txn, helper)?, Some(Ldts::GHOST));
        model.helpers().filter(|helper| helper.table() == table).map(rebuild).sum()
    }

    /// Rebuilds each dimension, PIT and bridge of that name. Returns the rows written to each.
    pub fn rebuild(&self, name: &str) -> Result<Vec<(String, i64)>> {
        let model = &self.store.model;
        let all =
            || model.dimensions.iter().map(|dimension| &dimension.table).chain(model.helpers().map(Helper::table));
        let tables: Vec<&Ident> = all()
            .filter(|table| ***table == *name || table.split_once('_').is_some_and(|(_, own)| own == name))
            .collect();
        if tables.is_empty() {
            return Err(Error::usage(format!(
                "the model has no dimension, PIT or bridge `{name}`; {}",
                suggest(name, all())
            )));
        }
        let txn = self.migrated(false)?;
        locks::write(&txn, tables.iter().copied())?;
        let written =
            tables.iter().map(|table| Ok((table.to_string(), self.rebuild_in(&txn, table)?))).collect::<Result<_>>()?;
        txn.commit().map(|()| written)
    }
}
