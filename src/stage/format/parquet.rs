//! Parquet, by its column readers: the crate's row interface cuts timestamps.

use std::io::{BufReader, Read, Seek, SeekFrom};

use parquet::basic::{ConvertedType as Old, LogicalType, TimeUnit};
use parquet::column::reader::{ColumnReader, ColumnReaderImpl};
use parquet::data_type::{DataType, Int96};
use parquet::errors::Result as Parquet;
use parquet::file::reader::{ChunkReader, FileReader, Length, SerializedFileReader};
use parquet::schema::types::ColumnDescriptor;

use super::spool::Block;
use super::{Cells, Consumer, Header, Kind, damaged};
use crate::error::Result;
use crate::stage::Blob;
use crate::stage::blob::Reader;
use crate::stage::header::Wanted;
use crate::value::Type;
use crate::value::time::{self, DAY, UNIX_DAYS};

const STEP: usize = 256;
const JULIAN_DAY_OF_1970: i128 = 2_440_588;

impl Length for Reader {
    fn len(&self) -> u64 {
        self.length
    }
}

impl ChunkReader for Reader {
    type T = BufReader<Reader>;

    fn get_read(&self, start: u64) -> Parquet<Self::T> {
        let mut reader = self.clone();
        reader.seek(SeekFrom::Start(start))?;
        Ok(BufReader::new(reader))
    }

    fn get_bytes(&self, start: u64, length: usize) -> Parquet<bytes::Bytes> {
        let mut bytes = Vec::new();
        self.get_read(start)?.take(length as u64).read_to_end(&mut bytes)?;
        if bytes.len() == length {
            Ok(bytes.into())
        } else {
            Err(std::io::Error::from(std::io::ErrorKind::UnexpectedEof).into())
        }
    }
}

pub fn read(blob: &Blob, wanted: &Wanted, out: &mut dyn Consumer) -> Result<()> {
    let file = SerializedFileReader::new(blob.reader()).map_err(damaged)?;
    let schema = file.metadata().file_metadata().schema_descr();
    let names: Vec<String> = schema.root_schema().get_fields().iter().map(|field| field.name().into()).collect();
    let leaves = (0..schema.num_columns()).map(|leaf| (leaf, schema.get_column_root_idx(leaf), schema.column(leaf)));
    let (flat, nested): (Vec<_>, Vec<_>) = (leaves.filter(|(_, cell, _)| wanted.wants(&names[*cell])))
        .partition(|(_, _, column)| column.path().parts().len() == 1 && column.max_rep_level() == 0);
    out.header(Header { names, point_is_decimal: true, ..Header::default() })?;
    let (mut rows, mut block, mut line) = (vec![Cells::default(); STEP], Block::default(), 0);
    for group in 0..file.num_row_groups() {
        let group = file.get_row_group(group).map_err(damaged)?;
        let mut readers = flat
            .iter()
            .map(|(leaf, ..)| group.get_column_reader(*leaf))
            .collect::<Parquet<Vec<_>>>()
            .map_err(damaged)?;
        let total = usize::try_from(group.metadata().num_rows()).map_err(damaged)?;
        for start in (0..total).step_by(STEP) {
            let rows = &mut rows[..STEP.min(total - start)];
            rows.iter_mut().for_each(Cells::clear);
            for (reader, (_, cell, column)) in readers.iter_mut().zip(&flat) {
                fill(reader, column, *cell, rows)?;
            }
            for row in rows {
                nested.iter().for_each(|(_, cell, _)| {
                    row.set(*cell, Kind::Broken, "is a list, map or struct; deliver it flat, or as JSON text")
                });
                line += 1;
                block.add(row.raw(line), out)?;
            }
        }
    }
    block.flush(out)
}

type Cell = (Kind, String);

fn fill(reader: &mut ColumnReader, column: &ColumnDescriptor, cell: usize, rows: &mut [Cells]) -> Result<()> {
    fn typed<T: DataType>(
        reader: &mut ColumnReaderImpl<T>,
        optional: bool,
        cell: usize,
        rows: &mut [Cells],
        text: impl Fn(&T::T) -> Cell,
    ) -> Result<()> {
        let (mut levels, mut values) = (Vec::new(), Vec::new());
        if reader.read_records(rows.len(), Some(&mut levels), None, &mut values).map_err(damaged)?.0 != rows.len() {
            return Err(damaged("a column has too few values"));
        }
        let present = rows.iter_mut().enumerate().filter(|(n, _)| !optional || levels[*n] > 0);
        present.zip(values.iter().map(text)).for_each(|((_, row), (kind, text))| row.set(cell, kind, &text));
        Ok(())
    }
    let (optional, value) = (column.max_def_level() > 0, |text: String| (Kind::Value, text));
    let unsigned = matches!(column.converted_type(), Old::UINT_8 | Old::UINT_16 | Old::UINT_32 | Old::UINT_64);
    match reader {
        ColumnReader::BoolColumnReader(reader) => typed(reader, optional, cell, rows, |truth| value(truth.to_string())),
        ColumnReader::FloatColumnReader(reader) => {
            typed(reader, optional, cell, rows, |number| value(number.to_string()))
        }
        ColumnReader::DoubleColumnReader(reader) => {
            typed(reader, optional, cell, rows, |number| value(number.to_string()))
        }
        ColumnReader::Int32ColumnReader(reader) => typed(reader, optional, cell, rows, |&n| {
            integer(column, if unsigned { (n as u32).into() } else { n.into() })
        }),
        ColumnReader::Int64ColumnReader(reader) => typed(reader, optional, cell, rows, |&n| {
            integer(column, if unsigned { (n as u64).into() } else { n.into() })
        }),
        ColumnReader::Int96ColumnReader(reader) => typed(reader, optional, cell, rows, int96),
        ColumnReader::ByteArrayColumnReader(reader) => {
            typed(reader, optional, cell, rows, |array| bytes(column, array.data()))
        }
        ColumnReader::FixedLenByteArrayColumnReader(reader) => {
            typed(reader, optional, cell, rows, |array| bytes(column, array.data()))
        }
    }
}

fn integer(column: &ColumnDescriptor, number: i128) -> Cell {
    let nanos = |unit: &TimeUnit| match unit {
        TimeUnit::MILLIS => number * 1_000_000,
        TimeUnit::MICROS => number * 1000,
        TimeUnit::NANOS => number,
    };
    match (column.logical_type_ref(), column.converted_type()) {
        (Some(LogicalType::Timestamp(stamp)), _) => {
            moment(if stamp.is_adjusted_to_u_t_c { Type::Timestamptz } else { Type::Timestamp }, nanos(&stamp.unit))
        }
        (Some(LogicalType::Time(time)), _) => moment(Type::Time, nanos(&time.unit)),
        (_, Old::TIMESTAMP_MILLIS) => moment(Type::Timestamptz, nanos(&TimeUnit::MILLIS)),
        (_, Old::TIMESTAMP_MICROS) => moment(Type::Timestamptz, nanos(&TimeUnit::MICROS)),
        (_, Old::TIME_MILLIS) => moment(Type::Time, nanos(&TimeUnit::MILLIS)),
        (_, Old::TIME_MICROS) => moment(Type::Time, nanos(&TimeUnit::MICROS)),
        (_, Old::DATE) => moment(Type::Date, number * i128::from(DAY) * 1000),
        (_, Old::DECIMAL) => decimal(column, &number.to_string()),
        _ => (Kind::Value, number.to_string()),
    }
}

/// The timestamp of Spark and Hive: nanoseconds from midnight, then a Julian day, in UTC.
fn int96(stamp: &Int96) -> Cell {
    let [low, high, day] = [0, 1, 2].map(|n| i128::from(stamp.data()[n]));
    let nanos = (day - JULIAN_DAY_OF_1970) * i128::from(DAY) * 1000 + (high << 32 | low);

    // Other writers put times with no zone into this type, so a `timestamp` column may take it too.
    match moment(Type::Timestamp, nanos) {
        (Kind::Value, text) => (Kind::Utc, text),
        broken => broken,
    }
}

/// From nanoseconds since 1970, or since midnight.
fn moment(ty: Type, nanos: i128) -> Cell {
    let micros = nanos / 1000 - if ty == Type::Time { 0 } else { i128::from(UNIX_DAYS * DAY) };
    let mut text = String::new();
    match time::write(ty, micros.try_into().unwrap_or(i64::MAX), &mut text) {
        _ if nanos % 1000 != 0 => (Kind::Broken, "is finer than the microsecond that PostgreSQL keeps, and nothing is rounded; deliver it in microseconds, or as text".into()),
        Ok(()) => (Kind::Value, text),
        Err(why) => (Kind::Broken, why.into()),
    }
}

fn decimal(column: &ColumnDescriptor, unscaled: &str) -> Cell {
    let (scale, digits) = (column.type_scale().clamp(0, i16::MAX.into()) as usize, unscaled.trim_start_matches('-'));
    let padded = format!("{digits:0>width$}", width = scale + 1);
    let (whole, fraction) = padded.split_at(padded.len() - scale);
    (
        Kind::Value,
        [&unscaled[..unscaled.len() - digits.len()], whole, if scale > 0 { "." } else { "" }, fraction].concat(),
    )
}

fn bytes(column: &ColumnDescriptor, bytes: &[u8]) -> Cell {
    match (column.logical_type_ref(), column.converted_type(), std::str::from_utf8(bytes)) {
        (_, Old::DECIMAL, _) => decimal(column, &num_bigint::BigInt::from_signed_bytes_be(bytes).to_string()),
        (Some(LogicalType::Uuid), ..) => {
            (Kind::Value, uuid::Uuid::from_slice(bytes).map_or_else(|_| hex::encode(bytes), |uuid| uuid.to_string()))
        }
        (_, Old::UTF8 | Old::ENUM, Ok(text)) => (Kind::Text, text.into()),
        (_, Old::JSON, Ok(text)) => (Kind::Value, text.into()),
        (_, Old::UTF8 | Old::ENUM | Old::JSON, Err(_)) => {
            (Kind::Broken, "is not UTF-8; correct it at the source".into())
        }
        (None, Old::NONE, _) => (Kind::Bytes, format!("\\x{}", hex::encode(bytes))),
        _ => (Kind::Broken, "is of a Parquet type that no column type holds; deliver it as text".into()),
    }
}
