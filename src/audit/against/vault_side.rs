//! The vault's side: the stored rows that the file names, and those that it should name.

use std::collections::HashSet;

use super::sides::VaultRow;
use crate::engine::pipeline::{LoadContext, Narrowing, StagedBatch, keys_covered_by_events};
use crate::engine::restate::in_statements;
use crate::error::Result;
use crate::hash::{HashKey, Hasher};
use crate::index::TargetIndex;
use crate::ledger::{Ledger, LoadId};
use crate::model::{Element, Place, Storage, StoredField};
use crate::rules::coverage::{CoverageFields, Extent};
use crate::rules::grouping::{self, Grouper};
use crate::spill::Partitions;
use crate::store::answers::against::{NewestRow, read};
use crate::store::{Bound, stored};
use crate::value::{Fields, Ldts};

/// For more keys than this, the table is scanned.
const MOST_LOOKUPS: usize = 200_000;

pub struct VaultSide<'a> {
    pub context: &'a LoadContext<'a>,
    pub ledger: &'a Ledger,
    pub extent: Extent<'a>,
    /// The instant to compare with, unless that is now.
    pub at: Option<Ldts>,
}

/// The table's columns, and those parts of its parents' keys that place or group a row. The other parts are compared in
/// the hub or link that stores them, because joining them here would cost more than all else.
fn fields_to_read(element: &Element, coverage_fields: Option<&CoverageFields>) -> Vec<StoredField> {
    let mut placing = grouping::needed_fields(element);
    placing.extend(element.driving_key());
    if let Some(fields) = coverage_fields {
        placing.extend(fields.all().map(|field| field.field));
    }

    let mut fields = element.locate_all();
    fields.retain(|field| field.place == Place::Own || placing.contains(&field.field));
    fields
}

impl<'a> VaultSide<'a> {
    pub fn read(&self, staged: &StagedBatch, target: TargetIndex) -> Result<Partitions<'a>> {
        let LoadContext { engine, txn, .. } = *self.context;
        let element = self.context.route.targets[target];
        let bound = self.bound(element);
        let covered_by_events = keys_covered_by_events(self.context, staged, target, bound)?;
        let coverage_fields = CoverageFields::of(self.context.source(), element);
        let foreign_loads = self.foreign_loads(element);

        let stored_rows = Partitions::new(&engine.workspace, 2);
        let mut writer = stored_rows.writer();
        let mut hasher = Hasher::default();
        let mut grouper = Grouper::default();
        let mut put = |row: &NewestRow| {
            let is_in_snapshot = !foreign_loads.contains(&row.load_id)
                && coverage_fields.as_ref().is_some_and(|fields| {
                    fields.place(row.fields, self.extent, &mut hasher).is_some()
                });
            let is_covered = is_in_snapshot || covered_by_events.contains(&row.key);

            let group = grouper.group_of(element, row.key, Fields::of(row.fields));
            writer.push(&group, |out| VaultRow::pack(row, is_covered, out))
        };

        let fields = fields_to_read(element, coverage_fields.as_ref());
        let keys = self.keys_to_look_up(
            element,
            coverage_fields.as_ref(),
            &covered_by_events,
            &staged.staged[target],
        )?;
        for keys in in_statements(keys.as_deref()) {
            read(txn, element, bound, keys, &fields, &mut put)?;
        }

        writer.finish()?;
        Ok(stored_rows)
    }

    /// The keys of the file, and those of the stored rows that it may cover. With `None`, the table is scanned.
    fn keys_to_look_up(
        &self,
        element: &Element,
        coverage_fields: Option<&CoverageFields>,
        covered_by_events: &HashSet<HashKey>,
        file_rows: &Partitions,
    ) -> Result<Option<Vec<HashKey>>> {
        let lookups = file_rows.len() as usize + covered_by_events.len();
        if !element.driving_key().is_empty() || lookups > MOST_LOOKUPS {
            return Ok(None);
        }

        let mut keys = Vec::new();
        if let Some(fields) = coverage_fields {
            let narrowing = Narrowing::new(element, fields, self.extent);
            let filters = narrowing.filters();
            if filters.is_empty() {
                return Ok(None);
            }
            keys = stored::keys_that_pass(self.context.txn, element, &filters, MOST_LOOKUPS + 1)?;
            if keys.len() > MOST_LOOKUPS {
                return Ok(None);
            }
        }

        keys.extend(covered_by_events);
        file_rows.peek_all(|record| {
            keys.push(record.hash_key());
            Ok(())
        })?;
        keys.sort_unstable();
        keys.dedup();
        Ok(Some(keys))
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

        let source = &*self.context.source().name;
        let others = self.ledger.standing().filter(|load| load.source != source);
        others.map(|load| load.load_id).collect()
    }
}
