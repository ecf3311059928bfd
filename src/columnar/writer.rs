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

pub struct ParquetWriter<'c, W: Write + Send> {
    file: SerializedFileWriter<W>,
    columns: &'c [Column],
    buffers: Vec<ColumnBuffer>,
    buffered_bytes: usize,
}

pub fn unwritable(error: ParquetError) -> Error {
    Error::unavailable(format!("cannot write Parquet: {error}")).caused_by(error)
}

impl<'c, W: Write + Send> ParquetWriter<'c, W> {
    pub fn new(out: W, columns: &'c [Column]) -> Result<Self> {
        let fields = columns.iter().map(|column| column.schema().map(Arc::new));
        let fields = fields.collect::<Result<_, _>>().map_err(unwritable)?;
        let schema = SchemaType::group_type_builder("schema")
            .with_fields(fields)
            .build()
            .map_err(unwritable)?;
        let mut properties = WriterProperties::builder().set_compression(Compression::SNAPPY);

        // Bytes are mostly hashes. Those do not compress, and their least and greatest say nothing.
        for column in columns.iter().filter(|column| column.ty == Type::Bytea) {
            let path = ColumnPath::from(&column.name[..]);
            properties = properties
                .set_column_compression(path.clone(), Compression::UNCOMPRESSED)
                .set_column_statistics_enabled(path, EnabledStatistics::None);
        }
        let properties = properties.build();

        Ok(ParquetWriter {
            file: SerializedFileWriter::new(out, schema.into(), properties.into())
                .map_err(unwritable)?,
            columns,
            buffers: columns
                .iter()
                .map(|column| ColumnBuffer::new(column.ty))
                .collect(),
            buffered_bytes: 0,
        })
    }

    /// Adds a row that has a value in PostgreSQL's binary form for each column.
    #[inline]
    pub fn add_row<'v>(&mut self, values: impl Iterator<Item = Option<&'v [u8]>>) -> Result<()> {
        for ((buffer, column), value) in self.buffers.iter_mut().zip(self.columns).zip(values) {
            self.buffered_bytes += size_of::<usize>() + value.map_or(0, <[u8]>::len);
            if buffer.push(value).is_none() {
                return Err(Error::damaged(format!(
                    "column `{}` holds a value that is no {}",
                    column.name, column.ty
                )));
            }
        }

        if self.buffered_bytes >= ROW_GROUP_BYTES {
            self.write_row_group().map_err(unwritable)?;
        }
        Ok(())
    }

    /// How large the file is without the rows that are still in memory.
    pub fn bytes_written(&self) -> usize {
        self.file.bytes_written()
    }

    pub fn finish(mut self) -> Result<W> {
        if self.buffered_bytes > 0 {
            self.write_row_group().map_err(unwritable)?;
        }
        self.file.into_inner().map_err(unwritable)
    }

    fn write_row_group(&mut self) -> Result<(), ParquetError> {
        let mut group = self.file.next_row_group()?;

        for buffer in &mut self.buffers {
            let mut column = group
                .next_column()?
                .expect("the schema has a column for each buffer");
            buffer.write(&mut column)?;
            column.close()?;
        }
        group.close()?;

        self.buffered_bytes = 0;
        Ok(())
    }
}
