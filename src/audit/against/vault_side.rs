//! The vault's side: the stored rows that the file names, and those that it should name.

use std::collections::HashSet;

use super::sides::VaultRow;
use crate::engine::pipeline::LoadContext;
use crate::error::Result;
use crate::hash::Hasher;
use crate::ledger::{Ledger, LoadId};
use crate::model::{Element, Storage};
use crate::rules::coverage::{CoverageFields, Extent};
use crate::rules::grouping::Grouper;
use crate::spill::Partitions;
use crate::store::Bound;
use crate::store::answers::against::{NewestRow, read};
use crate::value::{Fields, Ldts};

/// For a file with more rows than this, the table is scanned.
const MOST_LOOKUPS: u64 = 200_000;

pub struct VaultSide<'a> {
    pub context: &'a LoadContext<'a>,
    pub ledger: &'a Ledger,
    pub extent: Extent<'a>,
    /// The instant to compare with, unless that is now.
    pub at: Option<Ldts>,
}

impl<'a> VaultSide<'a> {
    pub fn read(&self, element: &Element, file_rows: &Partitions) -> Result<Partitions<'a>> {
        let LoadContext { engine, txn, .. } = *self.context;
        let coverage_fields = CoverageFields::of(self.context.source(), element);
        let foreign_loads = self.foreign_loads(element);

        let stored_rows = Partitions::new(&engine.workspace, 2);
        let mut writer = stored_rows.writer();
        let mut hasher = Hasher::default();
        let mut grouper = Grouper::default();
        let mut put = |row: &NewestRow| {
            let is_covered = !foreign_loads.contains(&row.load_id)
                && coverage_fields
                    .as_ref()
                    .is_some_and(|own| own.place(row.fields, self.extent, &mut hasher).is_some());

            let group = grouper.group_of(element, row.key, Fields::of(row.fields));
            writer.push(&group, |out| VaultRow::pack(row, is_covered, out))
        };

        let bound = self.bound(element);
        let needs_only_own_keys = coverage_fields.is_none() && element.driving_key().is_empty();
        if needs_only_own_keys && file_rows.len() <= MOST_LOOKUPS {
            file_rows.peek_keys(
                |record| record.hash_key(),
                |keys| read(txn, element, bound, Some(keys), &mut put),
            )?;
        } else {
            read(txn, element, bound, None, &mut put)?;
        }

        writer.finish()?;
        Ok(stored_rows)
    }

    fn bound(&self, element: &Element) -> Bound {
        // A key has the date of its first load, which may be another source's later one.
        match self.at {
            Some(at) if !element.stores_only_keys() => Bound::At(at),
            _ => Bound::Now,
        }
    }

    /// A transactional link keeps what an earlier source wrote. The file need not have that.
    fn foreign_loads(&self, element: &Element) -> HashSet<LoadId> {
        if element.storage() != Storage::Transactions {
            return HashSet::new();
        }

        let own_source = &*self.context.source().name;
        let others = self
            .ledger
            .standing()
            .filter(|load| load.source != own_source);
        others.map(|load| load.load_id).collect()
    }
}
