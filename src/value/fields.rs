//! An element's fields, wherever their values lie in a row.

use typed_index_collections::{TiSlice, TiVec};

use super::row::{Extent, Row};
use crate::index::{ColumnIndex, FieldIndex, FieldRange};

/// For each field of an element, the source's column that holds it. A field with none is NULL.
pub type FieldColumns = TiVec<FieldIndex, Option<ColumnIndex>>;

/// The values of an element's fields. It copies nothing.
#[derive(Clone, Copy)]
pub struct Fields<'a> {
    row: &'a Row,
    cells: Cells<'a>,
    /// No value needs escaping or normalizing before it is hashed.
    pub is_plain: bool,
}

#[derive(Clone, Copy)]
enum Cells<'a> {
    /// The row holds an element's fields, and these are meant.
    Fields(FieldRange),
    /// The row holds a source's columns.
    Columns(&'a TiSlice<FieldIndex, Option<ColumnIndex>>),
}

impl<'a> Fields<'a> {
    /// Of a row that holds just an element's fields.
    #[inline]
    pub fn of(row: &'a Row) -> Self {
        Fields {
            row,
            cells: Cells::Fields(FieldRange::new(0..row.width())),
            is_plain: row.is_plain(),
        }
    }

    /// Of a row that holds a source's columns. The caller passes [`Row::is_plain`], so that one
    /// test serves all elements.
    #[inline]
    pub fn in_columns(row: &'a Row, columns: &'a FieldColumns, is_plain: bool) -> Self {
        Fields {
            row,
            cells: Cells::Columns(columns),
            is_plain,
        }
    }

    #[inline]
    pub fn get(&self, field: FieldIndex) -> Option<&'a str> {
        self.row.get(self.cell(field)?)
    }

    #[inline]
    pub fn is_null(&self, field: FieldIndex) -> bool {
        self.extent(field).is_none()
    }

    pub fn iter(self) -> impl Iterator<Item = Option<&'a str>> {
        self.all().map(move |field| self.get(field))
    }

    /// Some of the fields, numbered from 0 again: a link's role, say, as the fields of its hub.
    #[inline]
    pub fn slice(&self, fields: FieldRange) -> Fields<'a> {
        let cells = match self.cells {
            Cells::Fields(whole) => {
                let start = whole.start().0 + fields.start().0;
                Cells::Fields(FieldRange::new(start..start + fields.len()))
            }
            Cells::Columns(columns) => Cells::Columns(&columns[fields.indexes()]),
        };

        Fields { cells, ..*self }
    }

    /// Appends a field's bytes.
    #[inline]
    pub fn append(&self, field: FieldIndex, out: &mut Vec<u8>) {
        const SHORT: usize = 32;

        let Some(Extent { start, end }) = self.extent(field) else {
            return;
        };

        match self.row.bytes()[start..].first_chunk::<SHORT>() {
            // A copy of fixed length that is cut back spares the call of `memcpy`.
            Some(bytes) if end - start <= SHORT => {
                let length = out.len() + end - start;
                out.extend_from_slice(bytes);
                out.truncate(length);
            }
            _ => out.extend_from_slice(&self.row.bytes()[start..end]),
        }
    }

    /// Appends the fields as a packed [`Row`].
    #[inline]
    pub fn pack(&self, out: &mut Vec<u8>) {
        let extents = self.all().map(|field| self.extent(field));

        self.row.pack_cells(extents, out);
    }

    #[inline]
    fn all(&self) -> impl ExactSizeIterator<Item = FieldIndex> + Clone + use<> {
        let count = match self.cells {
            Cells::Fields(fields) => fields.len(),
            Cells::Columns(columns) => columns.len(),
        };

        FieldRange::new(0..count).iter()
    }

    #[inline]
    fn cell(&self, field: FieldIndex) -> Option<usize> {
        match self.cells {
            Cells::Fields(fields) => Some(fields.start().0 + field.0),
            Cells::Columns(columns) => (*columns.get(field)?).map(usize::from),
        }
    }

    #[inline]
    fn extent(&self, field: FieldIndex) -> Option<Extent> {
        self.row.extent(self.cell(field)?)
    }
}
