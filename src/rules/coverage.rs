//! Which stored rows a snapshot speaks for.
//!
//! A stored row is *covered* if it lies in one of the snapshot's scopes, and in its window. A full
//! snapshot covers every row, and a delta none. A covered row whose key the snapshot lacks is gone.

use super::scopes::Scopes;
use super::shrink::{EarliestValues, Placement};
use super::window::{self, Side};
use crate::hash::Hasher;
use crate::index::ColumnIndex;
use crate::ledger::Coverage;
use crate::model::{Element, Source, Storage, StoredField};
use crate::value::Row;

/// The fields of an element that decide whether a row is covered.
pub struct CoverageFields {
    /// One for each of the scope's columns.
    pub scope: Vec<StoredField>,
    pub window: Option<StoredField>,
}

/// What one snapshot is complete for.
#[derive(Clone, Copy)]
pub struct Extent<'a> {
    pub source: &'a Source,
    pub scopes: &'a Scopes,
    pub window: &'a Coverage,
    pub earliest: &'a EarliestValues,
}

impl CoverageFields {
    /// Returns `None` if it means nothing when the source's batches lack a row of this element.
    pub fn of(source: &Source, element: &Element) -> Option<CoverageFields> {
        // A transactional link deletes nothing, but a load says if a snapshot lacks its rows.
        let absence_counts =
            element.traits().notices_absence || element.storage() == Storage::Transactions;
        if !source.is_snapshot() || !absence_counts {
            return None;
        }

        // The model makes sure that an element which notices absence has these fields.
        let fields = element.distinct_fields();
        let field_of = |column: ColumnIndex| {
            let name = &source.columns[column].name;
            fields.iter().find(|field| field.name == *name).cloned()
        };

        let scope = source.rules.scope.iter().map(|&column| field_of(column));
        Some(CoverageFields {
            scope: scope.collect::<Option<_>>()?,
            window: match source.window_column() {
                Some(column) => Some(field_of(column)?),
                None => None,
            },
        })
    }

    pub fn all(&self) -> impl Iterator<Item = &StoredField> {
        self.scope.iter().chain(&self.window)
    }

    /// Whether a key can move into a scope or window. It cannot if its hash key fixes where it lies.
    pub fn can_move(&self, element: &Element) -> bool {
        let identifying = element.identifying_fields();

        self.all().any(|field| !identifying.contains(field.field))
    }

    /// Where a stored row with these fields lies in the snapshot, if it is covered.
    #[inline]
    pub fn place(&self, fields: &Row, extent: Extent, hasher: &mut Hasher) -> Option<Placement> {
        let mut placement = Placement::default();

        if extent.source.has_scopes() {
            let values = self.scope.iter().map(|column| fields.get(column.field));
            let date = self
                .window
                .as_ref()
                .and_then(|column| fields.get(column.field));
            placement.scope = Some(extent.scopes.find(extent.source, hasher, values, date)?);
        }

        if let Some(StoredField { field, ty, .. }) = self.window {
            let value = fields.get(field)?;
            if window::side(ty, value, extent.window) != Side::Inside {
                return None;
            }
            if extent.window.is_rolling {
                placement.rows_before = extent.earliest.rows_up_to(ty, value);
            }
        }

        Some(placement)
    }
}

#[cfg(test)]
mod tests {
    use crate::rules::testing::vault::MemoryVault;

    #[test]
    fn a_snapshot_counters_only_rows_of_its_own_scopes() {
        let mut vault = MemoryVault::new(
            "{ sources: { s: { delivery: snapshot, scope: store, columns: { store: text, n: text } } },
               hubs: { store: { key: store } },
               links: { sale: { kind: counter, from: s, hubs: [store], columns: [n] } } }",
        );

        vault.load(1, &["north,1", "south,1"]).unwrap();
        vault.load(2, &["north,2"]).unwrap();

        assert_eq!(
            vault.history("link_sale"),
            [
                "1 north,1 +1",
                "1 south,1 +1",
                "2 north,1 -1",
                "2 north,2 +1"
            ]
        );
    }
}
