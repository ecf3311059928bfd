//! The vault's side: the stored rows that the file names, and those that it should name.

use std::collections::HashSet;

use super::record::{self, VaultRow};
use crate::delta::coverage;
use crate::error::Result;
use crate::hash::{HashKey, Hasher};
use crate::ledger::{Ledger, Reach};
use crate::model::{Element, Kind};
use crate::spill::Partitions;
use crate::stage::Stage;
use crate::store::answers::against::{StoredRow, read};
use crate::store::{Bound, Txn};
use crate::value::{Ldts, Row};

/// For a file with more rows than this, the table is scanned.
const MAX_LOOKUPS: u64 = 200_000;

pub struct Vault<'a> {
    pub txn: &'a Txn,
    pub ledger: &'a Ledger,
    pub stage: &'a Stage<'a>,
    pub reach: &'a Reach,
    pub scopes: &'a HashSet<HashKey>,
    pub at: Option<Ldts>,
}

impl<'a> Vault<'a> {
    pub fn read(&self, element: &Element, file_rows: &Partitions) -> Result<Partitions<'a>> {
        // A key has the date of its first load, which may be another source's later one.
        let bound = match self.at {
            Some(at) if !element.kind.is_set() => Bound::At(at),
            _ => Bound::Now,
        };
        let coverage_fields = self.coverage_fields(element);
        let other_loads = self.ledger.live().filter(|load| load.source != *self.stage.source.name);
        let mut other_loads: Vec<_> = other_loads.map(|load| load.load_id).collect();
        other_loads.sort();

        let stored_rows = Partitions::new(self.stage.workspace, 2);
        let mut writer = stored_rows.writer();
        let mut hasher = Hasher::default();
        let all_fields = Vec::from_iter(0..element.fields.len());
        let mut put = |row: &StoredRow| {
            let is_foreign = element.kind == Kind::Transactional && other_loads.binary_search(&row.load_id).is_ok();
            let is_covered = !is_foreign
                && coverage_fields.as_ref().is_some_and(|fields| self.covers(row.fields, fields, &mut hasher));
            let group = record::group(element, &mut hasher, row.key, row.fields.view(&all_fields));
            writer.push(&group, |out| VaultRow::pack(row, is_covered, out))
        };

        if coverage_fields.is_none() && element.driving.is_empty() && file_rows.len() <= MAX_LOOKUPS {
            file_rows.peek_keys(
                |record| HashKey(*record.key),
                |keys| read(self.txn, element, bound, Some(keys), &mut put),
            )?;
        } else {
            read(self.txn, element, bound, None, &mut put)?;
        }
        writer.finish()?;
        Ok(stored_rows)
    }

    /// The fields of the scope and then of the window, if a row that the file lacks is a difference in this table.
    fn coverage_fields(&self, element: &Element) -> Option<Vec<usize>> {
        let source = self.stage.source;
        let mirrors_source = element.kind.notices_absence() || element.kind == Kind::Transactional;
        if !source.is_snapshot() || !mirrors_source {
            return None;
        }

        let visible = element.visible();
        let field_of = |column: usize| visible.iter().find(|field| field.name == source.columns[column].name);
        source.coverage_columns().map(|column| Some(field_of(column)?.field)).collect()
    }

    fn covers(&self, row: &Row, coverage_fields: &[usize], hasher: &mut Hasher) -> bool {
        let source = self.stage.source;
        let (scope, window) = coverage_fields.split_at(source.scope.len());

        let values = scope.iter().map(|&field| row.get(field));
        let is_in_scope = scope.is_empty() || self.scopes.contains(&record::scope(source, hasher, values));
        let is_in_window = source.window.zip(window.first()).is_none_or(|(window, &field)| {
            let ty = source.columns[window.column].ty;
            row.get(field).is_some_and(|value| coverage::place(ty, value, self.reach).is_eq())
        });
        is_in_scope && is_in_window
    }
}
