//! Results as an Excel workbook, with typed cells.

use std::io;

use jiff::SignedDuration;
use jiff::fmt::temporal::Pieces;
use jiff::tz::Offset;
use rust_xlsxwriter::{ExcelDateTime, Format, Worksheet, XlsxError};

use crate::answer::{Heading, Precision};
use crate::value::Type;

/// Excel keeps so many digits of a number. One that has more stays text, so that none is lost.
const EXACT_DIGITS: usize = 15;

/// Below this, those digits keep the cents of a quotient.
const LARGEST_ROUNDED: f64 = 1e13;

/// A quotient shows at most so many of its decimals.
const APPROXIMATE_DECIMALS: usize = 4;

const FIRST_YEAR: u16 = 1900;
const LONGEST_SHEET_NAME: usize = 27;
const WIDEST_COLUMN_PIXELS: u32 = 480;

/// Takes results as an [`Answer`](crate::Answer), and gives each a sheet with a filter. It holds them in memory.
///
/// Text stays text, even if it looks like a number or a formula.
#[derive(Default)]
pub struct Workbook {
    sheets: Vec<Sheet>,
    next_name: Option<String>,
}

struct Sheet {
    cells: Worksheet,
    headings: Vec<Heading>,
    /// The last one written, counted from 0.
    last_row: u32,
    /// The filter leaves out the totals, which follow this row.
    last_filtered_row: u32,
}

impl Workbook {
    /// Names the sheet of the next result. The name is made of letters, digits, spaces, `-` and `_`.
    pub(crate) fn name_next_sheet(&mut self, name: &str) {
        let mut name: String = name.chars().take(LONGEST_SHEET_NAME).collect();

        if self.sheets.iter().any(|sheet| sheet.cells.name() == name) {
            name += &format!(" {}", self.sheets.len() + 1);
        }
        self.next_name = Some(name);
    }

    /// The bytes of the `.xlsx` file.
    pub fn finish(self) -> io::Result<Vec<u8>> {
        let mut workbook = rust_xlsxwriter::Workbook::new();

        for mut sheet in self.sheets {
            if let Some(last_column) = sheet.headings.len().checked_sub(1) {
                sheet
                    .cells
                    .autofilter(0, 0, sheet.last_filtered_row, last_column as u16)
                    .map_err(explain)?;
            }
            sheet
                .cells
                .set_autofit_max_width(WIDEST_COLUMN_PIXELS)
                .autofit();
            workbook.push_worksheet(sheet.cells);
        }
        workbook.save_to_buffer().map_err(explain)
    }

    pub(crate) fn add_sheet(&mut self, headings: &[Heading]) -> io::Result<()> {
        let mut cells = Worksheet::new();
        let name = self.next_name.take();
        let name = name.unwrap_or_else(|| format!("Result {}", self.sheets.len() + 1));
        let names = headings.iter().map(|heading| heading.name.as_str());

        cells
            .set_name(name)
            .and_then(|cells| cells.set_freeze_panes(1, 0))
            .and_then(|cells| cells.write_row_with_format(0, 0, names, &Format::new().set_bold()))
            .map_err(explain)?;

        self.sheets.push(Sheet {
            cells,
            headings: headings.to_vec(),
            last_row: 0,
            last_filtered_row: 0,
        });
        Ok(())
    }

    pub(crate) fn add_row(&mut self, cells: &[Option<&str>]) -> io::Result<()> {
        let sheet = self.last_sheet()?;

        sheet.add(cells, &Format::new())?;
        sheet.last_filtered_row = sheet.last_row;
        Ok(())
    }

    pub(crate) fn add_total(&mut self, cells: &[Option<&str>]) -> io::Result<()> {
        self.last_sheet()?.add(cells, &Format::new().set_bold())
    }

    fn last_sheet(&mut self) -> io::Result<&mut Sheet> {
        self.sheets
            .last_mut()
            .ok_or_else(|| io::Error::other("a row came before its headings"))
    }
}

impl Sheet {
    fn add(&mut self, cells: &[Option<&str>], style: &Format) -> io::Result<()> {
        self.last_row += 1;

        for ((column, cell), heading) in (0..).zip(cells).zip(&self.headings) {
            if let Some(text) = cell {
                write_cell(
                    &mut self.cells,
                    self.last_row,
                    column,
                    text,
                    heading,
                    style.clone(),
                )
                .map_err(explain)?;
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
    heading: &Heading,
    style: Format,
) -> Result<(), XlsxError> {
    if let Some(number) = number(text, heading) {
        let pattern = number_pattern(text, number, heading);
        sheet.write_number_with_format(row, column, number, &style.set_num_format(pattern))?;
    } else if let Some((time, pattern)) = time(text, heading.ty) {
        sheet.write_datetime_with_format(row, column, time, &style.set_num_format(pattern))?;
    } else if heading.ty == Type::Boolean {
        sheet.write_boolean_with_format(row, column, text.starts_with('t'), &style)?;
    } else {
        sheet.write_string_with_format(row, column, text, &style)?;
    }

    Ok(())
}

/// There is none if a number cell would lose a digit that means something.
fn number(text: &str, heading: &Heading) -> Option<f64> {
    let number: f64 = text
        .parse()
        .ok()
        .filter(|number: &f64| heading.is_number() && number.is_finite())?;

    let digits = text.replace(['-', '.'], "");
    let is_exact = heading.ty == Type::Double || digits.trim_matches('0').len() <= EXACT_DIGITS;
    let may_be_rounded =
        heading.precision == Some(Precision::Approximate) && number.abs() < LARGEST_ROUNDED;
    (is_exact || may_be_rounded).then_some(number)
}

/// An exact number shows all of its decimals, and an amount its thousands. The general format shows a double or a tiny
/// number with an exponent, so that it never looks like 0.
fn number_pattern(text: &str, number: f64, heading: &Heading) -> String {
    let mut decimals = text
        .split_once('.')
        .map_or(0, |(_, fraction)| fraction.len());
    if heading.precision == Some(Precision::Approximate) && number.abs() >= 1.0 {
        decimals = decimals.min(APPROXIMATE_DECIMALS);
    }
    if heading.ty == Type::Double || decimals > EXACT_DIGITS {
        return "General".into();
    }

    let whole = if heading.precision.is_some() {
        "#,##0"
    } else {
        "0"
    };
    match decimals {
        0 => whole.into(),
        _ => format!("{whole}.{}", "0".repeat(decimals)),
    }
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
