//! The workbooks whose sheets calamine reads whole: `.xls`, `.xlsb` and `.ods`.

use std::borrow::Cow;
use std::io::BufReader;
use std::ops::{ControlFlow, Range};

use calamine::{Data, DataRef, Reader, Sheet, Sheets};
use jiff::SpanRelativeTo;

use super::cell::{COLUMNS_OF_A_SHEET, NOT_A_DATE, interpret};
use super::open_document::MisreadCells;
use crate::error::{Error, Result};
use crate::source::file_reader::FileReader;
use crate::source::format::damage::damaged_file;
use crate::source::format::raw_row::{CellBuffer, CellKind, RawRow};
use crate::value::time::write_duration;

const ROWS_OF_A_SHEET: u32 = 1 << 20;

pub struct WholeWorkbook {
    sheets: Sheets<BufReader<FileReader>>,
    /// They take the place of what calamine has read there.
    pub misread_cells: Vec<MisreadCells>,
}

impl WholeWorkbook {
    pub fn open<R, E>(
        opened: Result<R, E>,
        kind: fn(R) -> Sheets<BufReader<FileReader>>,
    ) -> Result<Self>
    where
        E: std::error::Error + Send + Sync + 'static,
    {
        match opened {
            Ok(workbook) => Ok(WholeWorkbook {
                sheets: kind(workbook),
                misread_cells: Vec::new(),
            }),
            Err(error) => Err(not_a_workbook(error)),
        }
    }

    pub fn sheets(&self) -> &[Sheet] {
        self.sheets.sheets_metadata()
    }

    pub fn rows(
        &mut self,
        sheet: &str,
        mut each: impl FnMut(RawRow) -> Result<ControlFlow<()>>,
    ) -> Result<()> {
        let range = self.sheets.worksheet_range(sheet).map_err(damaged_file)?;
        let (first_row, first_column) = range.start().unwrap_or((0, 0));
        // The cells are in the order of their rows.
        let mut misread: Vec<&MisreadCells> = self.misread_cells.iter().collect();
        misread.retain(|cells| cells.sheet == sheet.trim());

        let filled_rows = first_row..first_row.saturating_add(range.height() as u32);
        let mut rows_of_values = range.rows();
        let mut cells = CellBuffer::default();

        for row in with_misread_rows(filled_rows.clone(), &misread) {
            let line = u64::from(row) + 1;
            let values = if filled_rows.contains(&row) {
                rows_of_values.next().unwrap_or_default()
            } else {
                &[]
            };

            cells.clear();
            for (value, cell) in values.iter().zip(first_column as usize..) {
                if let Some((kind, text)) = interpret_owned(value) {
                    cells.set_shared(cell, kind, &text, line)?;
                }
            }

            let from_row = &misread[misread.partition_point(|cells| cells.rows.end <= row)..];
            for correction in from_row
                .iter()
                .take_while(|cells| cells.rows.contains(&row))
            {
                for column in
                    correction.columns.start..correction.columns.end.min(COLUMNS_OF_A_SHEET)
                {
                    cells.set_shared(column as usize, correction.kind, &correction.text, line)?;
                }
            }

            if each(cells.row(line))?.is_break() {
                break;
            }
        }
        Ok(())
    }
}

/// The rows to read. calamine may take misread cells for empty ones, so its `filled` rows lack those
/// at the top and the bottom of a sheet that have nothing else.
fn with_misread_rows(filled: Range<u32>, misread: &[&MisreadCells]) -> Range<u32> {
    let (Some(first), Some(last)) = (misread.first(), misread.last()) else {
        return filled;
    };

    let misread_end = last.rows.end.min(ROWS_OF_A_SHEET);
    filled.start.min(first.rows.start)..filled.end.max(misread_end)
}

pub fn not_a_workbook(error: impl std::error::Error + Send + Sync + 'static) -> Error {
    let message = format!(
        "this is no workbook that can be read ({error}); if it has a password, save it without one"
    );

    Error::unreadable(message).caused_by(error)
}

fn interpret_owned(value: &Data) -> Option<(CellKind, Cow<'_, str>)> {
    let borrowed = match value {
        Data::Empty => return None,
        Data::String(text) => return Some((CellKind::of_written(text), text.into())),
        Data::DateTimeIso(text) => return Some((CellKind::Value, text.into())),
        // OpenDocument writes a time of day as a duration, such as `PT10H05M34S`.
        Data::DurationIso(text) => {
            return Some(match time_of_duration(text) {
                Some(time) => (CellKind::Value, time.into()),
                None => (CellKind::Broken, NOT_A_DATE.into()),
            });
        }
        Data::Int(number) => DataRef::Int(*number),
        Data::Float(number) => DataRef::Float(*number),
        Data::Bool(truth) => DataRef::Bool(*truth),
        Data::DateTime(moment) => DataRef::DateTime(*moment),
        Data::Error(error) => DataRef::Error(error.clone()),
    };

    interpret(&borrowed).map(|(kind, text)| (kind, text.into_owned().into()))
}

fn time_of_duration(text: &str) -> Option<String> {
    let span: jiff::Span = text.parse().ok()?;
    let duration = span.to_duration(SpanRelativeTo::days_are_24_hours()).ok()?;
    let duration = duration.round(jiff::Unit::Microsecond).ok()?;
    Some(write_duration(duration.as_micros().try_into().ok()?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rows_of_only_misread_cells_are_read_at_both_ends_of_a_sheet() {
        let misread = |rows| MisreadCells {
            sheet: String::new(),
            rows,
            columns: 0..2,
            kind: CellKind::Broken,
            text: String::new(),
        };

        assert_eq!(with_misread_rows(2..5, &[]), 2..5);
        assert_eq!(with_misread_rows(2..5, &[&misread(3..4)]), 2..5);
        assert_eq!(
            with_misread_rows(2..5, &[&misread(1..2), &misread(5..7)]),
            1..7
        );
        assert_eq!(
            with_misread_rows(2..5, &[&misread(5..u32::MAX)]),
            2..ROWS_OF_A_SHEET
        );
    }
}
