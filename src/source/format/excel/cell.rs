//! What a spreadsheet's cell holds.

use std::borrow::Cow;

use calamine::{DataRef, ExcelDateTime};

use crate::source::format::raw_row::CellKind;

/// The serial number of the day after 9999-12-31.
const END_OF_CALENDAR: f64 = 2_958_466.0;

pub const NO_STORED_RESULT: &str =
    "is a formula with no stored result; open the workbook in a spreadsheet, and save it";
/// A sheet ends at column XFD.
pub const COLUMNS_OF_A_SHEET: u32 = 16_384;
pub const NOT_A_DATE: &str =
    "is formatted as a date or time, and is none; correct the cell or its format";

/// A cell's kind and text, unless it is empty.
pub fn interpret<'a>(value: &'a DataRef) -> Option<(CellKind, Cow<'a, str>)> {
    let cell = match value {
        DataRef::Empty => return None,
        DataRef::String(text) => (CellKind::of_written(text), text.into()),
        DataRef::SharedString(text) => (CellKind::of_written(text), Cow::Borrowed(*text)),
        DataRef::Int(number) => (CellKind::SpreadsheetNumber, number.to_string().into()),
        DataRef::Float(number) => (CellKind::SpreadsheetNumber, number.to_string().into()),
        DataRef::Bool(truth) => (CellKind::Value, truth.to_string().into()),
        DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => (CellKind::Value, text.into()),
        DataRef::DateTime(moment) => match iso_text(moment) {
            Some(text) => (CellKind::Value, text.into()),
            None => (CellKind::Broken, NOT_A_DATE.into()),
        },
        DataRef::Error(error) => (CellKind::SpreadsheetError, error.to_string().into()),
    };

    Some(cell)
}

/// Why the stored result of a formula is not its value.
pub fn formula_fault(result: &DataRef, awaits_calculation: bool) -> Option<&'static str> {
    if matches!(result, DataRef::Empty) {
        return Some(NO_STORED_RESULT);
    }

    // Libraries that write formulas without computing them store 0 for each result.
    if awaits_calculation && is_zero(result) {
        return Some(
            "is a formula that was never computed; open the workbook in a spreadsheet, \
             recalculate it, and save it",
        );
    }

    None
}

/// The number 0, whatever the cell's format makes of it.
fn is_zero(value: &DataRef) -> bool {
    match value {
        DataRef::Int(number) => *number == 0,
        DataRef::Float(number) => *number == 0.0,
        DataRef::DateTime(moment) => moment.as_f64() == 0.0,
        _ => false,
    }
}

/// A date, a time of day, or both. A spreadsheet's times resolve only to the millisecond.
fn iso_text(moment: &ExcelDateTime) -> Option<String> {
    let days = moment.as_f64();
    let is_time_of_day = days < 1.0;
    let is_long_duration = !moment.is_datetime() && !is_time_of_day;
    if !(0.0..END_OF_CALENDAR).contains(&days) || is_long_duration {
        return None;
    }

    let (year, month, day, hour, minute, second, millisecond) = moment.to_ymd_hms_milli();
    let date = format!("{year:04}-{month:02}-{day:02}");
    let mut time = format!("{hour:02}:{minute:02}:{second:02}");
    if millisecond > 0 {
        time += &format!(".{millisecond:03}");
    }

    if is_time_of_day {
        Some(time)
    } else if time == "00:00:00" {
        Some(date)
    } else {
        Some(format!("{date}T{time}"))
    }
}
