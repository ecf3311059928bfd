//! Reading one Parquet column by its physical type.

use parquet::column::reader::{ColumnReader, ColumnReaderImpl};
use parquet::data_type::Int96;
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
    Boolean(bool),
    Float(f32),
    Double(f64),
    Int32(i32),
    Int64(i64),
    Int96(Int96),
    Bytes(ByteArray),
}

impl FlatColumn {
    /// The reader's next values, for so many rows.
    pub fn read(&self, reader: &mut ColumnReader, rows: usize) -> Result<Vec<Option<Value>>> {
        match reader {
            ColumnReader::BoolColumnReader(reader) => self.values(reader, rows, Value::Boolean),
            ColumnReader::FloatColumnReader(reader) => self.values(reader, rows, Value::Float),
            ColumnReader::DoubleColumnReader(reader) => self.values(reader, rows, Value::Double),
            ColumnReader::Int32ColumnReader(reader) => self.values(reader, rows, Value::Int32),
            ColumnReader::Int64ColumnReader(reader) => self.values(reader, rows, Value::Int64),
            ColumnReader::Int96ColumnReader(reader) => self.values(reader, rows, Value::Int96),
            ColumnReader::ByteArrayColumnReader(reader) => self.values(reader, rows, Value::Bytes),
            ColumnReader::FixedLenByteArrayColumnReader(reader) => {
                self.values(reader, rows, |array| Value::Bytes(array.into()))
            }
        }
    }

    #[inline]
    pub fn cell<'v>(&self, value: &'v Value) -> Cell<'v> {
        match value {
            Value::Boolean(truth) => Cell::value(truth),
            Value::Float(number) => Cell::value(number),
            Value::Double(number) => Cell::value(number),
            Value::Int32(number) => from_int32(&self.descriptor, *number),
            Value::Int64(number) => from_int64(&self.descriptor, *number),
            Value::Int96(timestamp) => from_int96(*timestamp),
            Value::Bytes(array) => from_bytes(&self.descriptor, array.data()),
        }
    }

    fn values<T: DataType>(
        &self,
        reader: &mut ColumnReaderImpl<T>,
        rows: usize,
        convert: impl Fn(T::T) -> Value,
    ) -> Result<Vec<Option<Value>>> {
        let mut definition_levels = Vec::with_capacity(rows);
        let mut values = Vec::with_capacity(rows);
        let (rows_read, _, _) = reader
            .read_records(rows, Some(&mut definition_levels), None, &mut values)
            .map_err(damaged_file)?;
        if rows_read != rows {
            return Err(damaged_file("a column has too few values"));
        }

        // NULLs are left out of the values. An optional column marks their rows with level 0.
        let is_optional = self.descriptor.max_def_level() > 0;
        let mut values = values.into_iter().map(convert);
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
