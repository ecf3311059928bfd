//! Turning a Parquet file's columns into rows, a few hundred at a time.

use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::ops::Range;
use std::sync::Arc;

use parquet::errors::Result as ParquetResult;
use parquet::file::reader::{
    ChunkReader, FileReader as _, Length, RowGroupReader, SerializedFileReader,
};
use parquet::record::Row;
use parquet::schema::types::SchemaDescriptor;

use super::column::{FlatColumn, Value};
use super::logical_types::column_type;
use super::nested;
use crate::error::Result;
use crate::source::file_reader::FileReader;
use crate::source::format::contract::{Consumer, Format};
use crate::source::format::damage::damaged_file;
use crate::source::format::raw_row::CellBuffer;
use crate::source::format::{Chunk, RawRow};
use crate::source::header::{Header, WantedColumns};
use crate::source::input_file::InputFile;
use crate::value::Type;

pub const FORMAT: Format = Format::Binary {
    magic: b"PAR1",
    read,
};

const ROWS_AT_A_TIME: usize = 256;

fn read(file: &InputFile, wanted: &WantedColumns, consumer: &mut dyn Consumer) -> Result<()> {
    let parquet = SerializedFileReader::new(file.reader()?).map_err(damaged_file)?;
    let schema = parquet.metadata().file_metadata().schema_descr();

    let fields = schema.root_schema().get_fields();
    let names: Vec<String> = fields.iter().map(|field| field.name().into()).collect();
    let projection = Arc::new(Projection::new(schema, |cell| wanted.wants(&names[cell])));

    let mut types = vec![Type::Jsonb; names.len()];
    for column in &projection.flat_columns {
        types[column.cell] = column_type(&column.descriptor);
    }
    consumer.header(Header {
        types,
        ..Header::of_machine_format(names)
    })?;

    let mut next_number = 1;
    for index in 0..parquet.num_row_groups() {
        let group = parquet.get_row_group(index).map_err(damaged_file)?;
        projection.read_group(&*group, schema, &mut next_number, consumer)?;
    }
    Ok(())
}

/// The columns that are read. Each of the schema's top-level fields is a cell.
struct Projection {
    flat_columns: Vec<FlatColumn>,
    /// The cells of the wanted lists, maps and structs.
    nested_cells: Vec<usize>,
}

/// Some rows, still column by column.
struct Columns {
    projection: Arc<Projection>,
    /// The rows' numbers, which count from 1.
    numbers: Range<u64>,
    /// One list for each flat column.
    flat: Vec<Vec<Option<Value>>>,
    nested: Vec<Row>,
}

impl Projection {
    fn new(schema: &SchemaDescriptor, is_wanted: impl Fn(usize) -> bool) -> Self {
        let mut flat_columns = Vec::new();
        let mut nested_cells = Vec::new();

        for leaf in 0..schema.num_columns() {
            let cell = schema.get_column_root_idx(leaf);
            if !is_wanted(cell) {
                continue;
            }

            let descriptor = schema.column(leaf);
            let is_flat = descriptor.path().parts().len() == 1 && descriptor.max_rep_level() == 0;
            if is_flat {
                flat_columns.push(FlatColumn {
                    leaf,
                    cell,
                    descriptor,
                });
            } else if !nested_cells.contains(&cell) {
                nested_cells.push(cell);
            }
        }

        Projection {
            flat_columns,
            nested_cells,
        }
    }

    /// Hands on a row group's rows. `next_number` is that of its first row, and goes on from there.
    fn read_group(
        self: &Arc<Self>,
        group: &dyn RowGroupReader,
        schema: &SchemaDescriptor,
        next_number: &mut u64,
        consumer: &mut dyn Consumer,
    ) -> Result<()> {
        let mut readers = Vec::new();
        for column in &self.flat_columns {
            readers.push(group.get_column_reader(column.leaf).map_err(damaged_file)?);
        }

        let mut nested_rows = None;
        if !self.nested_cells.is_empty() {
            nested_rows = Some(nested::rows(group, schema, &self.nested_cells)?);
        }

        let mut rows_left = usize::try_from(group.metadata().num_rows()).map_err(damaged_file)?;
        while rows_left > 0 {
            let rows = rows_left.min(ROWS_AT_A_TIME);
            let numbers = *next_number..*next_number + rows as u64;
            rows_left -= rows;
            *next_number = numbers.end;

            let flat = self
                .flat_columns
                .iter()
                .zip(&mut readers)
                .map(|(column, reader)| column.read(reader, rows));
            let nested = nested_rows.iter_mut().flatten().take(rows);
            consumer.chunk(Box::new(Columns {
                projection: self.clone(),
                numbers,
                flat: flat.collect::<Result<_>>()?,
                nested: nested.collect::<ParquetResult<_>>().map_err(damaged_file)?,
            }))?;
        }
        Ok(())
    }
}

impl Chunk for Columns {
    fn rows(&self, each: &mut dyn FnMut(RawRow) -> Result<()>) -> Result<()> {
        let mut cells = CellBuffer::default();

        for (position, number) in self.numbers.clone().enumerate() {
            cells.clear();

            for (column, values) in self.projection.flat_columns.iter().zip(&self.flat) {
                if let Some(value) = &values[position] {
                    let cell = column.cell(value);
                    cells.set_shared(column.cell, cell.kind, &cell.text, number)?;
                }
            }

            let fields = self
                .nested
                .get(position)
                .into_iter()
                .flat_map(Row::get_column_iter);
            for (&place, (_, field)) in self.projection.nested_cells.iter().zip(fields) {
                if let Some(cell) = nested::cell(field) {
                    cells.set_shared(place, cell.kind, &cell.text, number)?;
                }
            }

            each(cells.row(number))?;
        }
        Ok(())
    }
}

impl Length for FileReader {
    fn len(&self) -> u64 {
        self.length()
    }
}

impl ChunkReader for FileReader {
    type T = BufReader<FileReader>;

    fn get_read(&self, start: u64) -> ParquetResult<Self::T> {
        let mut reader = self.clone();
        reader.seek(SeekFrom::Start(start))?;

        Ok(BufReader::new(reader))
    }

    fn get_bytes(&self, start: u64, length: usize) -> ParquetResult<bytes::Bytes> {
        // A damaged file may ask for any length, so the buffer grows only with what is there.
        let mut bytes = Vec::new();
        self.get_read(start)?
            .take(length as u64)
            .read_to_end(&mut bytes)?;

        if bytes.len() != length {
            return Err(io::Error::from(io::ErrorKind::UnexpectedEof).into());
        }
        Ok(bytes.into())
    }
}
