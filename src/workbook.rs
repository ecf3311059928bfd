//! Results as an Excel workbook, with typed cells.

use std::io;

use jiff::SignedDuration;
use jiff::fmt::temporal::Pieces;
use jiff::tz::Offset;
use rust_xlsxwriter::{ExcelDateTime, Format, Worksheet, XlsxError};

use crate::answer::Heading;
use crate::value::Type;

/// Excel keeps so many digits of a number. One that has more stays text, so that none is lost.
const EXACT_DIGITS: usize = 15;

const FIRST_YEAR: u16 = 1900;
const LONGEST_SHEET_NAME: usize = 28;
const WIDEST_COLUMN_PIXELS: u32 = 480;

/// Takes results as an [`Answer`](crate::Answer), and gives each a sheet. It holds them in memory.
///
/// Text stays text, even if it looks like a number or a formula.
#[derive(Default)]
pub struct Workbook {
    sheets: Vec<Worksheet>,
    next_name: Option<String>,
    types: Vec<Type>,
    /// The last one written, counted from 0.
    row: u32,
}

impl Workbook {
    /// Names the sheet of the next result. The name is made of letters, digits, spaces and `_`.
    pub(crate) fn name_next_sheet(&mut self, name: &str) {
        let mut name: String = name.chars().take(LONGEST_SHEET_NAME).collect();

        if self.sheets.iter().any(|sheet| sheet.name() == name) {
            name += &self.sheets.len().to_string();
        }
        self.next_name = Some(name);
    }

    /// The bytes of the `.xlsx` file.
    pub fn finish(self) -> io::Result<Vec<u8>> {
        let mut workbook = rust_xlsxwriter::Workbook::new();

        for mut sheet in self.sheets {
            sheet.set_autofit_max_width(WIDEST_COLUMN_PIXELS).autofit();
            workbook.push_worksheet(sheet);
        }
        workbook.save_to_buffer().map_err(explain)
    }

    pub(crate) fn add_sheet(&mut self, headings: &[Heading]) -> io::Result<()> {
        let mut sheet = Worksheet::new();
        let name = self.next_name.take();
        let name = name.unwrap_or_else(|| format!("Result {}", self.sheets.len() + 1));
        let names = headings.iter().map(|heading| heading.name.as_str());

        sheet
            .set_name(name)
            .and_then(|sheet| sheet.set_freeze_panes(1, 0))
            .and_then(|sheet| sheet.write_row_with_format(0, 0, names, &Format::new().set_bold()))
            .map_err(explain)?;

        self.sheets.push(sheet);
        self.types = headings.iter().map(|heading| heading.ty).collect();
        self.row = 0;
        Ok(())
    }

    pub(crate) fn add_row(&mut self, cells: &[Option<&str>]) -> io::Result<()> {
        let sheet = self
            .sheets
            .last_mut()
            .ok_or_else(|| io::Error::other("a row came before its headings"))?;
        self.row += 1;

        for ((column, cell), &ty) in (0..).zip(cells).zip(&self.types) {
            if let Some(text) = cell {
                write_cell(sheet, self.row, column, text, ty).map_err(explain)?;
            }
        }
        Ok(())
    }
}

fn write_cell(
    sheet: &mut Worksheet,
    row: u32,
    column: u16,
    text: &str,
    ty: Type,
) -> Result<(), XlsxError> {
    if let Some(number) = number(text, ty) {
        sheet.write_number_with_format(row, column, number, &number_format(text, ty))?;
    } else if let Some((time, pattern)) = time(text, ty) {
        sheet.write_datetime_with_format(
            row,
            column,
            time,
            &Format::new().set_num_format(pattern),
        )?;
    } else if ty == Type::Boolean {
        sheet.write_boolean(row, column, text.starts_with('t'))?;
    } else {
        sheet.write_string(row, column, text)?;
    }

    Ok(())
}

fn number(text: &str, ty: Type) -> Option<f64> {
    let number: f64 = text
        .parse()
        .ok()
        .filter(|own: &f64| ty.is_number() && own.is_finite())?;

    let digits = text.replace(['-', '.'], "");
    let is_exact = ty == Type::Double || digits.trim_matches('0').len() <= EXACT_DIGITS;
    is_exact.then_some(number)
}

/// An exact number shows all of its decimals. A double may need an exponent, which the general format gives it.
fn number_format(text: &str, ty: Type) -> Format {
    if ty == Type::Double {
        return Format::new();
    }

    let pattern = match text.split_once('.') {
        Some((_, fraction)) => format!("0.{}", "0".repeat(fraction.len())),
        None => "0".into(),
    };
    Format::new().set_num_format(pattern)
}

/// Excel has no dates before 1900, and no time zones. An instant is given in UTC.
fn time(text: &str, ty: Type) -> Option<(ExcelDateTime, &'static str)> {
    let pattern = match ty {
        Type::Date => "yyyy-mm-dd",
        Type::Timestamp => "yyyy-mm-dd hh:mm:ss",
        Type::Timestamptz => r#"yyyy-mm-dd hh:mm:ss "UTC""#,
        _ => return None,
    };

    let pieces = Pieces::parse(text).ok()?;
    let local = pieces.date().to_datetime(pieces.time().unwrap_or_default());
    let offset = pieces.to_numeric_offset().unwrap_or(Offset::UTC);
    let utc = local
        .checked_sub(SignedDuration::from_secs(offset.seconds().into()))
        .ok()?;

    let year = u16::try_from(utc.year())
        .ok()
        .filter(|&year| year >= FIRST_YEAR)?;
    let day = ExcelDateTime::from_ymd(year, utc.month() as u8, utc.day() as u8).ok()?;
    let time = day.and_hms_milli(
        utc.hour() as u16,
        utc.minute() as u8,
        utc.second() as u8,
        utc.millisecond() as u16,
    );
    Some((time.ok()?, pattern))
}

fn explain(error: XlsxError) -> io::Error {
    let why = match error {
        XlsxError::RowColumnLimitError => "a sheet has at most 1,048,576 rows".into(),
        XlsxError::MaxStringLengthExceeded => "a cell has at most 32,767 characters".into(),
        other => other.to_string(),
    };

    io::Error::new(
        io::ErrorKind::InvalidInput,
        format!("{why}; ask for less, or use --format csv"),
    )
}
