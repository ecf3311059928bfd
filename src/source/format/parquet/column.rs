//! Reading one Parquet column by its physical type.

use parquet::column::reader::{ColumnReader, ColumnReaderImpl};
use parquet::data_type::{ByteArray, DataType};
use parquet::schema::types::ColumnDescPtr;

use super::logical_types::{Cell, from_bytes, from_int32, from_int64, from_int96};
use crate::error::Result;
use crate::source::format::damage::damaged_file;

/// A column with at most one value in a row.
pub struct FlatColumn {
    /// Its position among the schema's leaves.
    pub leaf: usize,
    pub cell: usize,
    pub descriptor: ColumnDescPtr,
}

/// A value that has been read. Bytes are not copied yet, since a dictionary may give the same
/// megabytes to every row.
pub enum Value {
    Cell(Cell),
    Bytes(ByteArray),
}

impl FlatColumn {
    /// The reader's next values, for so many rows.
    pub fn read(&self, reader: &mut ColumnReader, rows: usize) -> Result<Vec<Option<Value>>> {
        let column = &*self.descriptor;

        match reader {
            ColumnReader::BoolColumnReader(reader) => self.values(reader, rows, Cell::value),
            ColumnReader::FloatColumnReader(reader) => self.values(reader, rows, Cell::value),
            ColumnReader::DoubleColumnReader(reader) => self.values(reader, rows, Cell::value),
            ColumnReader::Int32ColumnReader(reader) => {
                self.values(reader, rows, |number| from_int32(column, number))
            }
            ColumnReader::Int64ColumnReader(reader) => {
                self.values(reader, rows, |number| from_int64(column, number))
            }
            ColumnReader::Int96ColumnReader(reader) => self.values(reader, rows, from_int96),
            ColumnReader::ByteArrayColumnReader(reader) => self.values(reader, rows, Value::Bytes),
            ColumnReader::FixedLenByteArrayColumnReader(reader) => {
                self.values(reader, rows, |array| Value::Bytes(array.into()))
            }
        }
    }

    pub fn cell(&self, value: Value) -> Cell {
        match value {
            Value::Cell(cell) => cell,
            Value::Bytes(array) => from_bytes(&self.descriptor, array.data()),
        }
    }

    fn values<T: DataType, V: Into<Value>>(
        &self,
        reader: &mut ColumnReaderImpl<T>,
        rows: usize,
        convert: impl Fn(T::T) -> V,
    ) -> Result<Vec<Option<Value>>> {
        let mut definition_levels = Vec::new();
        let mut values = Vec::new();
        let (rows_read, _, _) = reader
            .read_records(rows, Some(&mut definition_levels), None, &mut values)
            .map_err(damaged_file)?;
        if rows_read != rows {
            return Err(damaged_file("a column has too few values"));
        }

        // NULLs are left out of the values. An optional column marks their rows with level 0.
        let is_optional = self.descriptor.max_def_level() > 0;
        let mut values = values.into_iter().map(|value| convert(value).into());
        let value_of_row = |row: usize| {
            if is_optional && definition_levels[row] <= 0 {
                None
            } else {
                values.next()
            }
        };

        Ok((0..rows).map(value_of_row).collect())
    }
}

impl From<Cell> for Value {
    fn from(cell: Cell) -> Self {
        Value::Cell(cell)
    }
}
