//! Reading a whole text as a date, a time of day and an offset, in that order.

use super::calendar::{OUT_OF_RANGE, WrittenDate};
use super::clock::{read_offset, read_time};
use super::cursor::Cursor;
use super::date::read_date;
use super::epoch::EpochUnit;
use super::moment::Moment;
use super::strftime::read_by_format;
use crate::value::spelling::{Convention, Invalid, Spelling};
use crate::value::types::Type;

const NOT_A_DATE: &str = "is not a date in a form that explains itself, such as 2024-01-31 or \
                          31.01.2024; correct it, or set the column's `format`";

const NOT_AN_OFFSET: &str = "ends in something that is no offset from UTC, such as Z or +01:00";

#[inline]
pub fn read_moment(ty: Type, text: &str, spelling: Spelling) -> Result<Moment, Invalid> {
    if let Some(unit) = spelling.format.and_then(EpochUnit::of_format) {
        return unit.read(ty, text);
    }

    let (mut moment, mut cursor) = match spelling.format {
        Some(format) => read_by_format(ty, text, format)?,
        None if ty == Type::Time => (Moment::default(), Cursor::new(text)),
        None => read_leading_date(text, spelling.convention)?,
    };

    // A time of day may follow any date, even that of a pattern.
    if moment.micros.is_none() && (ty == Type::Time || !cursor.is_at_end()) {
        cursor.skip(b" ,Tt");
        moment.micros = Some(read_time(&mut cursor)?);
    }

    if !cursor.is_at_end() {
        let offset = read_offset(&mut cursor).ok_or(NOT_AN_OFFSET)?;
        if !cursor.is_at_end() || moment.offset.is_some() {
            return Err(NOT_AN_OFFSET.into());
        }
        moment.offset = Some(offset);
    }

    Ok(moment)
}

/// The date that a text starts with, and a cursor after it.
#[inline]
fn read_leading_date(
    text: &str,
    convention: Option<Convention>,
) -> Result<(Moment, Cursor<'_>), Invalid> {
    let without_era = text.strip_suffix(" BC");
    let mut cursor = Cursor::new(without_era.unwrap_or(text));

    let date = read_date(&mut cursor, convention).ok_or(NOT_A_DATE)?;
    let moment = Moment {
        days: Some(local_days(date, without_era.is_some())?),
        ..Moment::default()
    };
    Ok((moment, cursor))
}

/// The days of a local date. An offset can put that just outside the years 1 to 9999 while its
/// instant is inside, so the instant's range is checked later, when it is written.
///
/// In Berlin, PostgreSQL writes the last second of 9999 as `10000-01-01 00:59:59+01`. In New York,
/// it writes the first of the year 1 as `0001-12-31 19:03:58-04:56:02 BC`.
#[inline]
fn local_days(date: WrittenDate, is_bc: bool) -> Result<i32, Invalid> {
    match (date.year, is_bc) {
        (1, true) => WrittenDate { year: 0, ..date }.days_in_any_year(),
        (_, true) => Err(OUT_OF_RANGE.into()),
        (10_000, false) => date.days_in_any_year(),
        (_, false) => date.days(),
    }
}
