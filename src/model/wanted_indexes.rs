//! Which indexes a model's tables need.

use super::checked::Model;
use super::element::Element;
use super::ident::Ident;
use super::indexes::Index;
use super::source::Source;
use super::stored_field::Place;
use super::stream::Tie;
use crate::index::ColumnIndex;

impl Model {
    pub(crate) fn indexes(&self) -> Vec<Index> {
        let mut wanted = self.declared_indexes.clone();

        for element in &self.elements {
            // Hubs and references have a business key that is all their own.
            if element.parents().is_empty() {
                wanted.push(Index::of_key(&element.layout(), element, element.own_key));
            }
            if let Some(columns) = element.period_lookup() {
                wanted.push(Index::new(&element.layout(), columns));
            }
            wanted.push(Index::of_loads(&element.layout()));
        }
        for source in &self.sources {
            for element in self.fed_by(source) {
                if element.traits().notices_absence {
                    wanted.extend(for_small_batches(source, element));
                }
            }
        }

        for dimension in &self.dimensions {
            let table = dimension.layout();
            wanted.push(Index::new(&table, [&dimension.sk]));
            wanted.push(Index::of_key(&table, &dimension.hub, dimension.hub.own_key));
        }
        for table in self.pits_and_bridges() {
            wanted.push(Index::new(&table.layout(), [&Ident::built_in("as_of")]));
        }

        let mut distinct = Vec::new();
        for index in wanted {
            if !distinct.contains(&index) {
                distinct.push(index);
            }
        }
        distinct
    }

    pub(crate) fn indexes_of(&self, table: &Ident) -> Vec<Index> {
        let mut indexes = self.indexes();

        indexes.retain(|index| index.table == *table);
        indexes
    }
}

/// The indexes by which a small batch finds the rows of its driving keys, scopes, window and
/// events.
fn for_small_batches(source: &Source, element: &Element) -> Vec<Index> {
    let keyed = element.keyed();
    let mut indexes = Vec::new();

    if let Some((_, role)) = element.driving_roles().next() {
        indexes.push(Index::new(&keyed.layout(), [&role.hk]));
    }

    let mut searched: Vec<ColumnIndex> = source.coverage_columns().collect();
    if source.tie(element) == Tie::Part {
        searched.extend(source.identity());
    }

    for field in element.distinct_fields() {
        let column = source.column(&field.name);
        if !column.is_some_and(|column| searched.contains(&column)) {
            continue;
        }

        if let Place::Hub(role) = field.place {
            indexes.push(Index::new(&keyed.layout(), [&keyed.roles()[role].hk]));
        }

        // A scope that is a hub's whole key is found by its hash.
        let holder = element.holder(field.place);
        if column == source.window_column() || !holder.is_keyed_by_one() {
            indexes.push(Index::new(&holder.layout(), [&field.column]));
        }
    }

    indexes
}
