//! The workbooks whose sheets calamine reads whole: `.xls`, `.xlsb` and `.ods`.

use std::borrow::Cow;
use std::io::BufReader;
use std::ops::{ControlFlow, Range};

use calamine::{Data, DataRef, Reader, Sheet, Sheets};
use jiff::SpanRelativeTo;

use super::cell::{COLUMNS_OF_A_SHEET, NOT_A_DATE, interpret};
use super::open_document::RereadCells;
use crate::error::{Error, Result};
use crate::source::file_reader::FileReader;
use crate::source::format::damage::damaged_file;
use crate::source::format::raw_row::{CellBuffer, CellKind, RawRow};
use crate::value::time::write_duration;

const ROWS_OF_A_SHEET: u32 = 1 << 20;

pub struct WholeWorkbook {
    sheets: Sheets<BufReader<FileReader>>,
    /// For each sheet of an `.ods` file, the cells that replace calamine's.
    pub reread_cells: Vec<Vec<RereadCells>>,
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
                reread_cells: Vec::new(),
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
        let reread = self.reread_cells_of(sheet);

        let filled_rows = first_row..first_row.saturating_add(range.height() as u32);
        let mut rows_of_values = range.rows();
        let mut cells = CellBuffer::default();

        for row in with_reread_rows(filled_rows.clone(), reread) {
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

            // The reread cells are in the order of their rows.
            let above = reread.partition_point(|equal_cells| equal_cells.rows.end <= row);
            let in_row = reread[above..]
                .iter()
                .take_while(|equal_cells| equal_cells.rows.contains(&row));
            for RereadCells {
                columns,
                kind,
                text,
                ..
            } in in_row
            {
                for column in columns.start..columns.end.min(COLUMNS_OF_A_SHEET) {
                    cells.set_shared(column as usize, *kind, text, line)?;
                }
            }

            if each(cells.row(line))?.is_break() {
                break;
            }
        }
        Ok(())
    }

    fn reread_cells_of(&self, sheet: &str) -> &[RereadCells] {
        // Of two sheets with the same name, calamine keeps the later one.
        let position = self.sheets().iter().rposition(|other| other.name == sheet);

        position
            .and_then(|position| self.reread_cells.get(position))
            .map_or(&[], Vec::as_slice)
    }
}

/// The rows to read. calamine may take reread cells for empty ones, so its `filled` rows lack those
/// at the top and the bottom of a sheet that have nothing else.
fn with_reread_rows(filled: Range<u32>, reread: &[RereadCells]) -> Range<u32> {
    let (Some(first), Some(last)) = (reread.first(), reread.last()) else {
        return filled;
    };

    let reread_end = last.rows.end.min(ROWS_OF_A_SHEET);
    filled.start.min(first.rows.start)..filled.end.max(reread_end)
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
    fn rows_of_only_reread_cells_are_read_at_both_ends_of_a_sheet() {
        let reread = |rows| RereadCells {
            rows,
            columns: 0..2,
            kind: CellKind::Broken,
            text: String::new(),
        };

        assert_eq!(with_reread_rows(2..5, &[]), 2..5);
        assert_eq!(with_reread_rows(2..5, &[reread(3..4)]), 2..5);
        assert_eq!(with_reread_rows(2..5, &[reread(1..2), reread(5..7)]), 1..7);
        assert_eq!(
            with_reread_rows(2..5, &[reread(5..u32::MAX)]),
            2..ROWS_OF_A_SHEET
        );
    }
}
