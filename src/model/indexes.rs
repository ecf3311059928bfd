//! The indexes that a vault has besides its primary keys.

use xxhash_rust::xxh3::xxh3_64;

use super::checked::Model;
use super::element::Element;
use super::ident::Ident;
use super::source::Source;
use super::stored_field::Place;
use super::stream::Tie;
use super::table::Table;
use crate::index::{ColumnIndex, FieldRange};
use crate::value::Type;

/// How much of an index's name tells its table and columns. The rest must fit PostgreSQL's limit.
const READABLE_BYTES: usize = 44;

/// PostgreSQL's limit.
pub const MOST_INDEX_COLUMNS: usize = 32;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Index {
    pub table: Ident,
    pub columns: Vec<IndexColumn>,
    /// It is that of a business key, and serves only to find equal values.
    pub is_of_key: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct IndexColumn {
    pub name: Ident,
    pub ty: Type,
}

impl Index {
    /// Names that the table lacks are left out.
    pub(super) fn new<'a>(table: &Table, names: impl IntoIterator<Item = &'a Ident>) -> Index {
        let column = |name: &Ident| {
            let column = table.columns.iter().find(|column| column.name == *name)?;
            Some(IndexColumn {
                name: name.clone(),
                ty: column.ty,
            })
        };

        Index {
            table: table.name.clone(),
            columns: names.into_iter().filter_map(column).collect(),
            is_of_key: false,
        }
    }

    fn of_key(table: &Table, owner: &Element, key: FieldRange) -> Index {
        let names = key.iter().map(|field| &owner.fields[field].name);

        Index {
            is_of_key: true,
            ..Index::new(table, names.take(MOST_INDEX_COLUMNS))
        }
    }

    /// Short enough for PostgreSQL, and unique by a digest of the whole.
    pub fn name(&self) -> Ident {
        let table = &self.table;
        let names: Vec<&str> = self.columns.iter().map(|column| &*column.name).collect();
        let mark = if self.is_of_key { "=" } else { "" };

        let whole = format!("{table}_{}", names.join("_"));
        let readable = &whole[..whole.floor_char_boundary(READABLE_BYTES)];
        let digest = xxh3_64(format!("{table}.{}{mark}", names.join(".")).as_bytes()) as u32;

        Ident::stored(readable).affixed("ix_", &format!("_{digest:08x}"))
    }
}

impl Model {
    pub(crate) fn indexes(&self) -> Vec<Index> {
        let mut wanted = self.declared_indexes.clone();

        // Hubs and references have a business key that is all their own.
        for element in &self.elements {
            if element.parents().is_empty() {
                wanted.push(Index::of_key(&element.layout(), element, element.own_key));
            }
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
            wanted.push(Index::new(&table.layout(), [&Ident::own("as_of")]));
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
