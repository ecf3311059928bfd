//! The workbooks whose sheets calamine reads whole: `.xls`, `.xlsb` and `.ods`.

use std::borrow::Cow;
use std::io::BufReader;
use std::ops::ControlFlow;

use calamine::{Data, DataRef, Reader, Sheet, Sheets};

use super::cell::interpret;
use crate::error::{Error, Result};
use crate::source::file_reader::FileReader;
use crate::source::format::damage::damaged_file;
use crate::source::format::raw_row::{CellBuffer, CellKind, RawRow};

pub struct WholeWorkbook(Sheets<BufReader<FileReader>>);

impl WholeWorkbook {
    pub fn open<R, E>(
        opened: Result<R, E>,
        kind: fn(R) -> Sheets<BufReader<FileReader>>,
    ) -> Result<Self>
    where
        E: std::error::Error + Send + Sync + 'static,
    {
        match opened {
            Ok(workbook) => Ok(WholeWorkbook(kind(workbook))),
            Err(error) => Err(not_a_workbook(error)),
        }
    }

    pub fn sheets(&self) -> &[Sheet] {
        self.0.sheets_metadata()
    }

    pub fn rows(
        &mut self,
        sheet: &str,
        mut each: impl FnMut(RawRow) -> Result<ControlFlow<()>>,
    ) -> Result<()> {
        let range = self.0.worksheet_range(sheet).map_err(damaged_file)?;
        let (first_row, first_column) = range.start().unwrap_or((0, 0));
        let mut cells = CellBuffer::default();

        for (row, line) in range.rows().zip(u64::from(first_row) + 1..) {
            cells.clear();
            for (value, cell) in row.iter().zip(first_column as usize..) {
                if let Some((kind, text)) = interpret_owned(value) {
                    cells.set_shared(cell, kind, &text, line)?;
                }
            }

            if each(cells.row(line))?.is_break() {
                break;
            }
        }
        Ok(())
    }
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
            let time = text
                .trim_start_matches("PT")
                .trim_end_matches('S')
                .replace(['H', 'M'], ":");
            return Some((CellKind::Value, time.into()));
        }
        Data::Int(number) => DataRef::Int(*number),
        Data::Float(number) => DataRef::Float(*number),
        Data::Bool(truth) => DataRef::Bool(*truth),
        Data::DateTime(moment) => DataRef::DateTime(*moment),
        Data::Error(error) => DataRef::Error(error.clone()),
    };

    interpret(&borrowed).map(|(kind, text)| (kind, text.into_owned().into()))
}
