//! A Parquet list, map or struct as JSON.

use std::sync::Arc;

use num_bigint::BigInt;
use parquet::file::reader::RowGroupReader;
use parquet::record::Field;
use parquet::record::reader::RowIter;
use parquet::schema::types::{SchemaDescriptor, Type as SchemaType};

use super::logical_types::{
    Cell, NANOS_PER_DAY, NANOS_PER_MICRO, NANOS_PER_MILLI, moment, with_scale,
};
use crate::error::Result;
use crate::source::format::damage::damaged_file;
use crate::source::format::raw_row::CellKind;
use crate::value::limits::{LONGEST_VALUE, value_too_long};
use crate::value::{Invalid, Type, json};

/// A row group's rows, with only the top-level fields at these positions.
pub fn rows<'g>(
    group: &'g dyn RowGroupReader,
    schema: &SchemaDescriptor,
    cells: &[usize],
) -> Result<RowIter<'g>> {
    let root = schema.root_schema();
    let fields = cells
        .iter()
        .map(|&cell| Arc::clone(&root.get_fields()[cell]));

    let projection = SchemaType::group_type_builder(root.name()).with_fields(fields.collect());
    group
        .get_row_iter(Some(projection.build().map_err(damaged_file)?))
        .map_err(damaged_file)
}

/// Returns `None` for NULL.
pub fn cell(field: &Field) -> Option<Cell<'static>> {
    if *field == Field::Null {
        return None;
    }

    let mut text = String::new();
    Some(match write(field, &mut text) {
        Ok(()) => Cell::value(text),
        Err(why) => Cell::broken(why),
    })
}

fn write(field: &Field, out: &mut String) -> Result<(), Invalid> {
    if out.len() > LONGEST_VALUE {
        return Err(value_too_long());
    }

    match field {
        Field::Group(row) => write_object(
            row.get_column_iter()
                .map(|(name, value)| Ok((name.clone(), value))),
            out,
        )?,
        Field::MapInternal(map) => write_object(
            map.entries()
                .iter()
                .map(|(key, value)| Ok((scalar(key)?.1, value))),
            out,
        )?,
        Field::ListInternal(list) => {
            out.push('[');
            for (position, item) in list.elements().iter().enumerate() {
                if position > 0 {
                    out.push(',');
                }
                write(item, out)?;
            }
            out.push(']');
        }
        Field::Null => out.push_str("null"),
        _ => {
            let (ty, text) = scalar(field)?;
            out.push_str(&json::value(ty, Some(&text)));
        }
    }
    Ok(())
}

fn write_object<'f>(
    members: impl Iterator<Item = Result<(String, &'f Field), Invalid>>,
    out: &mut String,
) -> Result<(), Invalid> {
    out.push('{');
    for (position, member) in members.enumerate() {
        let (key, value) = member?;
        if position > 0 {
            out.push(',');
        }

        out.push_str(&json::quote(&key));
        out.push(':');
        write(value, out)?;
    }
    out.push('}');
    Ok(())
}

fn scalar(field: &Field) -> Result<(Type, String), Invalid> {
    let time = |ty, count: i64, nanos: i128| {
        let cell = moment(ty, i128::from(count) * nanos);
        if cell.kind == CellKind::Broken {
            Err(Invalid::from(cell.text))
        } else {
            Ok((ty, cell.text.into_owned()))
        }
    };

    Ok(match field {
        Field::Str(text) => (Type::Text, text.clone()),
        Field::Bytes(bytes) => (Type::Bytea, format!("\\x{}", hex::encode(bytes.data()))),
        Field::Bool(truth) => (Type::Boolean, truth.to_string()),
        Field::Float(number) => (Type::Double, number.to_string()),
        Field::Double(number) => (Type::Double, number.to_string()),
        Field::Decimal(number) => {
            let unscaled = BigInt::from_signed_bytes_be(number.data()).to_string();
            (Type::Numeric(None), with_scale(&unscaled, number.scale()))
        }

        Field::Date(days) => time(Type::Date, (*days).into(), NANOS_PER_DAY)?,
        Field::TimeMillis(count) => time(Type::Time, (*count).into(), NANOS_PER_MILLI)?,
        Field::TimeMicros(count) => time(Type::Time, *count, NANOS_PER_MICRO)?,
        Field::TimestampMillis(count) => time(Type::Timestamp, *count, NANOS_PER_MILLI)?,
        Field::TimestampMicros(count) => time(Type::Timestamp, *count, NANOS_PER_MICRO)?,

        Field::Group(_) | Field::MapInternal(_) | Field::ListInternal(_) | Field::Null => {
            return Err("is a map whose key JSON cannot hold; deliver it as a list".into());
        }
        number => (Type::Numeric(None), number.to_string()),
    })
}
