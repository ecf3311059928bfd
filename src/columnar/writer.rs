//! A Parquet file of flat rows.

use std::io::Write;
use std::sync::Arc;

use parquet::basic::Compression;
use parquet::errors::ParquetError;
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::types::{ColumnPath, Type as SchemaType};

use super::column::{Column, ColumnBuffer};
use crate::error::{Error, Result};
use crate::value::Type;

/// A row group is held in memory until it has about so many bytes.
const ROW_GROUP_BYTES: usize = 16 << 20;

pub struct ParquetWriter<W: Write + Send> {
    file: SerializedFileWriter<W>,
}

/// Rows that wait in memory, column by column.
pub struct RowGroup<'c> {
    columns: &'c [Column],
    buffers: Vec<ColumnBuffer>,
    rows: u64,
    bytes: usize,
}

pub fn unwritable(error: ParquetError) -> Error {
    Error::unavailable(format!("cannot write Parquet: {error}")).caused_by(error)
}

impl<W: Write + Send> ParquetWriter<W> {
    pub fn new(out: W, columns: &[Column]) -> Result<Self> {
        let fields = columns.iter().map(|column| column.schema().map(Arc::new));
        let fields = fields.collect::<Result<_, _>>().map_err(unwritable)?;
        let schema = SchemaType::group_type_builder("schema")
            .with_fields(fields)
            .build()
            .map_err(unwritable)?;
        let mut properties = WriterProperties::builder().set_compression(Compression::SNAPPY);

        // Binary columns get no compression and no statistics. They mostly hold hashes, which gain from neither.
        for column in columns.iter().filter(|column| column.ty == Type::Bytea) {
            let path = ColumnPath::from(&column.name[..]);
            properties = properties
                .set_column_compression(path.clone(), Compression::UNCOMPRESSED)
                .set_column_statistics_enabled(path, EnabledStatistics::None);
        }
        let properties = properties.build();

        let file = SerializedFileWriter::new(out, schema.into(), properties.into());
        Ok(ParquetWriter {
            file: file.map_err(unwritable)?,
        })
    }

    /// The rows must have the file's columns.
    pub fn write(&mut self, rows: RowGroup) -> Result<()> {
        if rows.is_empty() {
            return Ok(());
        }

        let mut group = self.file.next_row_group().map_err(unwritable)?;
        for buffer in rows.buffers {
            let column = group.next_column().map_err(unwritable)?;
            let mut column = column.expect("the schema has a column for each buffer");
            buffer.write(&mut column).map_err(unwritable)?;
            column.close().map_err(unwritable)?;
        }
        group.close().map(drop).map_err(unwritable)
    }

    pub fn bytes_written(&self) -> usize {
        self.file.bytes_written()
    }

    pub fn finish(self) -> Result<W> {
        self.file.into_inner().map_err(unwritable)
    }
}

impl<'c> RowGroup<'c> {
    pub fn new(columns: &'c [Column]) -> Self {
        let buffers = columns.iter().map(|column| ColumnBuffer::new(column.ty));

        RowGroup {
            columns,
            buffers: buffers.collect(),
            rows: 0,
            bytes: 0,
        }
    }

    /// Adds a row that has a value in PostgreSQL's binary form for each column.
    #[inline]
    pub fn add_row<'v>(&mut self, values: impl Iterator<Item = Option<&'v [u8]>>) -> Result<()> {
        for ((buffer, column), value) in self.buffers.iter_mut().zip(self.columns).zip(values) {
            self.bytes += size_of::<usize>() + value.map_or(0, <[u8]>::len);
            if buffer.push(value).is_none() {
                return Err(Error::damaged(format!(
                    "column `{}` holds a value that is no {}",
                    column.name, column.ty
                )));
            }
        }

        self.rows += 1;
        Ok(())
    }

    pub fn rows(&self) -> u64 {
        self.rows
    }

    pub fn is_empty(&self) -> bool {
        self.rows == 0
    }

    /// Takes all rows out, once they are enough for a row group.
    #[inline]
    pub fn take_if_full(&mut self) -> Option<Self> {
        if self.bytes < ROW_GROUP_BYTES {
            return None;
        }
        Some(std::mem::replace(self, RowGroup::new(self.columns)))
    }
}
