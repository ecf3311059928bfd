//! The indexes that a vault has besides its primary keys.

use xxhash_rust::xxh3::xxh3_64;

use super::element::Element;
use super::ident::Ident;
use super::table::Table;
use crate::index::FieldRange;
use crate::value::Type;

/// How much of an index's name tells its table and columns. The rest must fit PostgreSQL's limit.
const READABLE_BYTES: usize = 44;

/// PostgreSQL's limit.
pub const MOST_INDEX_COLUMNS: usize = 32;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Index {
    pub table: Ident,
    pub columns: Vec<IndexColumn>,
    pub kind: IndexKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IndexKind {
    Plain,
    /// An index on a business key. It serves only to find equal values.
    OfKey,
    /// It finds the rows of a load or a load date. Those lie together, so it needs only one entry for many pages.
    OfLoads,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct IndexColumn {
    pub name: Ident,
    pub ty: Type,
}

impl Index {
    /// An index on the named columns. Names that the table lacks are left out.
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
            kind: IndexKind::Plain,
        }
    }

    pub(super) fn of_key(table: &Table, owner: &Element, key: FieldRange) -> Index {
        let names = key.iter().map(|field| &owner.fields[field].name);

        Index {
            kind: IndexKind::OfKey,
            ..Index::new(table, names.take(MOST_INDEX_COLUMNS))
        }
    }

    pub(super) fn of_loads(table: &Table) -> Index {
        Index {
            kind: IndexKind::OfLoads,
            ..Index::new(table, &["load_id", "ldts"].map(Ident::built_in))
        }
    }

    /// Short enough for PostgreSQL, and unique by a digest of the whole.
    pub fn name(&self) -> Ident {
        let table = &self.table;
        let names: Vec<&str> = self.columns.iter().map(|column| &*column.name).collect();
        let mark = match self.kind {
            IndexKind::Plain => "",
            IndexKind::OfKey => "=",
            IndexKind::OfLoads => "~",
        };

        let whole = format!("{table}_{}", names.join("_"));
        let readable = &whole[..whole.floor_char_boundary(READABLE_BYTES)];
        let digest = xxh3_64(format!("{table}.{}{mark}", names.join(".")).as_bytes()) as u32;

        Ident::stored(readable).affixed("ix_", &format!("_{digest:08x}"))
    }
}
