//! Reading one Parquet column by its physical type.

use parquet::column::reader::{ColumnReader, ColumnReaderImpl};
use parquet::data_type::DataType;
use parquet::schema::types::ColumnDescPtr;

use super::logical_types::{Cell, from_bytes, from_int32, from_int64, from_int96};
use crate::error::Result;
use crate::source::format::damage::damaged_file;
use crate::source::format::raw_row::CellBuffer;

/// A column with at most one value in a row.
pub struct FlatColumn {
    /// Its position among the schema's leaves.
    pub leaf: usize,
    pub cell: usize,
    pub descriptor: ColumnDescPtr,
}

impl FlatColumn {
    /// Sets its cell in each of the rows to the reader's next value.
    pub fn read_into(&self, reader: &mut ColumnReader, rows: &mut [CellBuffer]) -> Result<()> {
        let column = &*self.descriptor;

        match reader {
            ColumnReader::BoolColumnReader(reader) => self.fill(reader, rows, Cell::value),
            ColumnReader::FloatColumnReader(reader) => self.fill(reader, rows, Cell::value),
            ColumnReader::DoubleColumnReader(reader) => self.fill(reader, rows, Cell::value),
            ColumnReader::Int32ColumnReader(reader) => {
                self.fill(reader, rows, |number| from_int32(column, number))
            }
            ColumnReader::Int64ColumnReader(reader) => {
                self.fill(reader, rows, |number| from_int64(column, number))
            }
            ColumnReader::Int96ColumnReader(reader) => self.fill(reader, rows, from_int96),
            ColumnReader::ByteArrayColumnReader(reader) => {
                self.fill(reader, rows, |array| from_bytes(column, array.data()))
            }
            ColumnReader::FixedLenByteArrayColumnReader(reader) => {
                self.fill(reader, rows, |array| from_bytes(column, array.data()))
            }
        }
    }

    fn fill<T: DataType>(
        &self,
        reader: &mut ColumnReaderImpl<T>,
        rows: &mut [CellBuffer],
        to_cell: impl Fn(T::T) -> Cell,
    ) -> Result<()> {
        let mut definition_levels = Vec::new();
        let mut values = Vec::new();
        let (rows_read, _, _) = reader
            .read_records(rows.len(), Some(&mut definition_levels), None, &mut values)
            .map_err(damaged_file)?;
        if rows_read != rows.len() {
            return Err(damaged_file("a column has too few values"));
        }

        // NULLs are left out of the values. An optional column marks their rows with level 0.
        let is_optional = self.descriptor.max_def_level() > 0;
        let mut values = values.into_iter();

        for (position, row) in rows.iter_mut().enumerate() {
            let is_null = is_optional && definition_levels[position] <= 0;
            if !is_null && let Some(value) = values.next() {
                let Cell { kind, text } = to_cell(value);
                row.set(self.cell, kind, &text);
            }
        }
        Ok(())
    }
}
