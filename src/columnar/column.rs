//! One column of a Parquet file.
//!
//! The types are those of <https://github.com/apache/parquet-format/blob/master/LogicalTypes.md>.

use bytes::Bytes;
use parquet::basic::{LogicalType, Repetition, TimeUnit, Type as Physical};
use parquet::data_type::{
    BoolType, ByteArray, ByteArrayType, DataType, DoubleType, FixedLenByteArray,
    FixedLenByteArrayType, Int32Type, Int64Type,
};
use parquet::errors::Result;
use parquet::file::writer::SerializedColumnWriter;
use parquet::schema::types::Type as SchemaType;

use crate::value::time::{DAY, UNIX_DAYS};
use crate::value::{Type, decode, number};

/// The most digits that readers take in a decimal.
pub const LARGEST_PRECISION: u16 = 38;

#[derive(Clone, Debug)]
pub struct Column {
    pub name: String,
    /// It is one that [`stored_type`] gives.
    pub ty: Type,
}

/// A column's values in the row group at hand.
pub struct ColumnBuffer {
    ty: Type,
    /// For each row, 1 if it has a value and 0 if it is NULL.
    levels: Vec<i16>,
    /// The values of a type that Parquet stores in at most 64 bits. A double is its bits.
    numbers: Vec<i64>,
    /// The values of any other type, one after the other.
    bytes: Vec<u8>,
    /// Where each value ends in `bytes`.
    ends: Vec<usize>,
    /// A buffer for a decimal's text, which serves value after value.
    digits: String,
}

/// The type itself, or text if Parquet and Delta have no type that holds each of its values exactly.
pub fn stored_type(ty: Type) -> Type {
    match ty {
        Type::Numeric(Some((precision, _))) if precision <= LARGEST_PRECISION => ty,
        Type::Numeric(_) | Type::Time | Type::Uuid | Type::Jsonb | Type::Lsn => Type::Text,
        _ => ty,
    }
}

fn physical_type(ty: Type) -> Physical {
    match ty {
        Type::Boolean => Physical::BOOLEAN,
        Type::Integer | Type::Date | Type::Numeric(Some((..=9, _))) => Physical::INT32,
        Type::Bigint | Type::Timestamp | Type::Timestamptz | Type::Numeric(Some((..=18, _))) => {
            Physical::INT64
        }
        Type::Double => Physical::DOUBLE,
        Type::Numeric(_) => Physical::FIXED_LEN_BYTE_ARRAY,
        _ => Physical::BYTE_ARRAY,
    }
}

impl Column {
    pub(super) fn schema(&self) -> Result<SchemaType> {
        let field = SchemaType::primitive_type_builder(&self.name, physical_type(self.ty))
            .with_repetition(Repetition::OPTIONAL);

        match self.ty {
            Type::Text => field.with_logical_type(Some(LogicalType::String)),
            Type::Date => field.with_logical_type(Some(LogicalType::Date)),
            Type::Timestamp | Type::Timestamptz => {
                let is_instant = self.ty == Type::Timestamptz;
                field.with_logical_type(Some(LogicalType::timestamp(is_instant, TimeUnit::MICROS)))
            }
            Type::Numeric(Some((precision, scale))) => field
                .with_logical_type(Some(LogicalType::decimal(scale.into(), precision.into())))
                .with_precision(precision.into())
                .with_scale(scale.into())
                .with_length(size_of::<i128>() as i32),
            _ => field,
        }
        .build()
    }
}

impl ColumnBuffer {
    pub fn new(ty: Type) -> Self {
        ColumnBuffer {
            ty,
            levels: Vec::new(),
            numbers: Vec::new(),
            bytes: Vec::new(),
            ends: Vec::new(),
            digits: String::new(),
        }
    }

    /// Adds a value in PostgreSQL's binary form. Returns `None` if the column's type cannot hold it.
    #[inline]
    pub fn push(&mut self, value: Option<&[u8]>) -> Option<()> {
        self.levels.push(value.is_some().into());
        let Some(value) = value else {
            return Some(());
        };

        let as_i32 = || value.try_into().ok().map(i32::from_be_bytes).map(i64::from);
        let as_i64 = || value.try_into().ok().map(i64::from_be_bytes);
        match self.ty {
            Type::Boolean => self.numbers.push((*value.first()?).into()),
            Type::Integer => self.numbers.push(as_i32()?),
            Type::Bigint | Type::Double => self.numbers.push(as_i64()?),
            Type::Date => self
                .numbers
                .push(since_1970(as_i32()?, UNIX_DAYS, i32::MAX.into())),
            Type::Timestamp | Type::Timestamptz => {
                self.numbers
                    .push(since_1970(as_i64()?, UNIX_DAYS * DAY, i64::MAX))
            }
            Type::Numeric(size) => self.push_decimal(value, size?.1)?,
            _ => self.push_bytes(value),
        }
        Some(())
    }

    fn push_decimal(&mut self, value: &[u8], scale: u16) -> Option<()> {
        self.digits.clear();
        decode(self.ty.unconstrained(), value, &mut self.digits).ok()?;

        let unscaled = unscaled(&self.digits, scale)?;
        match physical_type(self.ty) {
            Physical::FIXED_LEN_BYTE_ARRAY => self.push_bytes(&unscaled.to_be_bytes()),
            _ => self.numbers.push(unscaled.try_into().ok()?),
        }
        Some(())
    }

    #[inline]
    fn push_bytes(&mut self, value: &[u8]) {
        self.bytes.extend_from_slice(value);
        self.ends.push(self.bytes.len());
    }

    pub fn write(mut self, out: &mut SerializedColumnWriter) -> Result<()> {
        let bytes = Bytes::from(std::mem::take(&mut self.bytes));
        let starts = [0].into_iter().chain(self.ends.iter().copied());
        let arrays = starts
            .zip(&self.ends)
            .map(|(start, &end)| ByteArray::from(bytes.slice(start..end)));
        let numbers = self.numbers.iter().copied();

        match physical_type(self.ty) {
            Physical::BOOLEAN => self.write_as::<BoolType>(numbers.map(|number| number != 0), out),
            Physical::INT32 => self.write_as::<Int32Type>(numbers.map(|number| number as i32), out),
            Physical::INT64 => self.write_as::<Int64Type>(numbers, out),
            Physical::DOUBLE => self.write_as::<DoubleType>(
                numbers.map(|bits| f64::from_bits(bits.cast_unsigned())),
                out,
            ),
            Physical::FIXED_LEN_BYTE_ARRAY => {
                self.write_as::<FixedLenByteArrayType>(arrays.map(FixedLenByteArray::from), out)
            }
            _ => self.write_as::<ByteArrayType>(arrays, out),
        }?;
        Ok(())
    }

    fn write_as<T: DataType>(
        &self,
        values: impl Iterator<Item = T::T>,
        out: &mut SerializedColumnWriter,
    ) -> Result<usize> {
        out.typed::<T>()
            .write_batch(&Vec::from_iter(values), Some(&self.levels), None)
    }
}

/// PostgreSQL counts from 2000. Its infinities become the `largest` value and its negative, as in DuckDB.
fn since_1970(since_2000: i64, offset: i64, largest: i64) -> i64 {
    if since_2000 < -largest {
        return -largest;
    }
    since_2000.saturating_add(offset).min(largest)
}

/// A canonical number times ten to the power of `scale`, if that is whole.
fn unscaled(canonical: &str, scale: u16) -> Option<i128> {
    let (is_negative, whole, fraction) = number::parts(canonical);
    let missing_zeros = usize::from(scale).checked_sub(fraction.len())?;

    let mut value: i128 = 0;
    for digit in whole.chars().chain(fraction.chars()) {
        value = value
            .checked_mul(10)?
            .checked_add(digit.to_digit(10)?.into())?;
    }
    value = value.checked_mul(10i128.checked_pow(missing_zeros as u32)?)?;
    Some(if is_negative { -value } else { value })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_decimal_loses_no_digit() {
        assert_eq!(unscaled("-1.5", 2), Some(-150));
        assert_eq!(unscaled("0.05", 2), Some(5));
        assert_eq!(unscaled("0.005", 2), None);
        assert_eq!(unscaled("NaN", 2), None);
    }

    #[test]
    fn the_infinities_stay_the_first_and_the_last() {
        let day = |days: i32| since_1970(days.into(), UNIX_DAYS, i32::MAX.into());

        assert_eq!(day(-10_957), 0);
        assert_eq!(day(i32::MAX), i64::from(i32::MAX));
        assert_eq!(day(i32::MIN), -i64::from(i32::MAX));
    }
}
