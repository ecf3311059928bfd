//! Turning a Parquet file's columns into rows, a few hundred at a time.

use std::io::{self, BufReader, Read, Seek, SeekFrom};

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
use crate::source::format::block::Block;
use crate::source::format::contract::{Consumer, Format};
use crate::source::format::damage::damaged_file;
use crate::source::format::raw_row::CellBuffer;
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
    let mut assembler = RowAssembler::new(schema, |cell| wanted.wants(&names[cell]));

    let mut types = vec![Type::Jsonb; names.len()];
    for column in &assembler.flat_columns {
        types[column.cell] = column_type(&column.descriptor);
    }
    consumer.header(Header {
        types,
        ..Header::of_machine_format(names)
    })?;

    for index in 0..parquet.num_row_groups() {
        let group = parquet.get_row_group(index).map_err(damaged_file)?;
        assembler.read_group(&*group, schema, consumer)?;
    }
    assembler.block.flush(consumer)
}

struct RowAssembler {
    flat_columns: Vec<FlatColumn>,
    /// The cells of the wanted lists, maps and structs.
    nested_cells: Vec<usize>,
    row: CellBuffer,
    rows_read: u64,
    block: Block,
}

impl RowAssembler {
    /// Each of the schema's top-level fields is a cell. Only the wanted ones are read.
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

        RowAssembler {
            flat_columns,
            nested_cells,
            row: CellBuffer::default(),
            rows_read: 0,
            block: Block::default(),
        }
    }

    fn read_group(
        &mut self,
        group: &dyn RowGroupReader,
        schema: &SchemaDescriptor,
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
            rows_left -= rows;

            let mut values = Vec::new();
            for (column, reader) in self.flat_columns.iter().zip(&mut readers) {
                values.push(column.read(reader, rows)?);
            }

            for position in 0..rows {
                let flat = values
                    .iter_mut()
                    .map(|of_column| of_column[position].take());
                let nested = nested_rows
                    .as_mut()
                    .and_then(Iterator::next)
                    .transpose()
                    .map_err(damaged_file)?;
                self.add_row(flat, nested, consumer)?;
            }
        }
        Ok(())
    }

    /// `values` has one for each flat column.
    fn add_row(
        &mut self,
        values: impl Iterator<Item = Option<Value>>,
        nested: Option<Row>,
        consumer: &mut dyn Consumer,
    ) -> Result<()> {
        self.rows_read += 1;
        self.row.clear();

        for (column, value) in self.flat_columns.iter().zip(values) {
            if let Some(value) = value {
                let cell = column.cell(value);
                self.row
                    .set_shared(column.cell, cell.kind, &cell.text, self.rows_read)?;
            }
        }
        for (&position, (_, field)) in self
            .nested_cells
            .iter()
            .zip(nested.iter().flat_map(Row::get_column_iter))
        {
            if let Some(cell) = nested::cell(field) {
                self.row
                    .set_shared(position, cell.kind, &cell.text, self.rows_read)?;
            }
        }

        self.block.add(self.row.row(self.rows_read), consumer)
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
