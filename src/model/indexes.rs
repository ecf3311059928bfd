//! The indexes that a vault needs besides its primary keys.

use xxhash_rust::xxh3::xxh3_64;

use super::checked::Model;
use super::element::Element;
use super::ident::Ident;
use super::source::Source;
use super::stored_field::Place;

/// How much of an index's name tells its table and column. The rest must fit PostgreSQL's limit.
const READABLE_BYTES: usize = 44;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Index {
    pub table: Ident,
    pub column: Ident,
}

impl Index {
    fn new(table: &Ident, column: &Ident) -> Index {
        Index {
            table: table.clone(),
            column: column.clone(),
        }
    }

    /// Short enough for PostgreSQL, and unique by a digest of the whole.
    pub fn name(&self) -> Ident {
        let Index { table, column } = self;

        let whole = format!("{table}_{column}");
        let readable = &whole[..whole.floor_char_boundary(READABLE_BYTES)];
        let digest = xxh3_64(format!("{table}.{column}").as_bytes()) as u32;

        Ident::stored(readable).affixed("ix_", &format!("_{digest:08x}"))
    }
}

impl Model {
    pub(crate) fn indexes(&self) -> Vec<Index> {
        let mut wanted = Vec::new();

        for source in &self.sources {
            for element in self.fed_by(source) {
                if element.traits().notices_absence {
                    wanted.extend(for_small_batches(source, element));
                }
            }
        }
        for dimension in &self.dimensions {
            wanted.push(Index::new(&dimension.table, &dimension.sk));
        }
        for table in self.pits_and_bridges() {
            wanted.push(Index::new(table.table(), &Ident::own("as_of")));
        }

        let mut distinct = Vec::new();
        for index in wanted {
            if !distinct.contains(&index) {
                distinct.push(index);
            }
        }
        distinct
    }
}

/// The indexes by which a small batch finds the rows of its driving keys, scopes and window.
fn for_small_batches(source: &Source, element: &Element) -> Vec<Index> {
    let keyed = element.keyed();
    let mut indexes = Vec::new();

    if let Some((_, role)) = element.driving_roles().next() {
        indexes.push(Index::new(&keyed.table, &role.hk));
    }

    for field in element.distinct_fields() {
        let column = source.column(&field.name);
        if !source.coverage_columns().any(|own| Some(own) == column) {
            continue;
        }

        if let Place::Hub(role) = field.place {
            indexes.push(Index::new(&keyed.table, &keyed.roles()[role].hk));
        }

        // A scope that is a hub's whole key is found by its hash.
        let holder = element.holder(field.place);
        if column == source.window_column() || !holder.is_keyed_by_one() {
            indexes.push(Index::new(&holder.table, &field.column));
        }
    }

    indexes
}
