//! A workbook's sheets, and their rows.

use std::io::BufReader;
use std::ops::ControlFlow;

use calamine::{Reader, Sheet, SheetType, Xlsx, XlsxError};

use super::cell::{formula_fault, interpret};
use super::package::Package;
use crate::error::{Error, Result};
use crate::source::file_reader::FileReader;
use crate::source::format::damage::damaged_file;
use crate::source::format::raw_row::{CellBuffer, CellKind, RawRow};
use crate::source::input_file::InputFile;

/// A sheet ends at column XFD.
const COLUMNS_OF_A_SHEET: u32 = 16_384;

pub struct Workbook {
    xlsx: Xlsx<BufReader<FileReader>>,
    awaits_calculation: bool,
}

impl Workbook {
    pub fn open(file: &InputFile, memory: usize) -> Result<Workbook> {
        let mut package = Package::open(file)?;
        package.check_size(memory)?;

        Ok(Workbook {
            xlsx: Xlsx::new(BufReader::new(file.reader()?)).map_err(not_a_workbook)?,
            awaits_calculation: package.awaits_calculation()?,
        })
    }

    /// The sheets that hold cells, and not a chart or macros.
    pub fn sheets(&self) -> Vec<Sheet> {
        let mut sheets = self.xlsx.sheets_metadata().to_vec();
        sheets.retain(|sheet| sheet.typ == SheetType::WorkSheet);
        sheets
    }

    /// Gives out the rows that are not blank, until `each` breaks off.
    pub fn rows(
        &mut self,
        sheet: &str,
        mut each: impl FnMut(RawRow) -> Result<ControlFlow<()>>,
    ) -> Result<()> {
        let mut give_row = |cells: &CellBuffer, row: u32| {
            let raw = cells.row(u64::from(row) + 1);
            if raw.texts().all(|text| text.trim().is_empty()) {
                return Ok(ControlFlow::Continue(()));
            }
            each(raw)
        };

        let reader = self.xlsx.worksheet_cells_reader(sheet);
        let mut reader = reader.map_err(damaged_file)?;
        let mut cells = CellBuffer::default();
        let mut current_row = 0;

        while let Some(cell) = reader
            .next_cell_with_formula_metadata()
            .map_err(damaged_file)?
        {
            let (row, column) = cell.pos;
            if row != current_row {
                if give_row(&cells, current_row)?.is_break() {
                    return Ok(());
                }
                cells.clear();
                current_row = row;
            }

            if column >= COLUMNS_OF_A_SHEET {
                return Err(damaged_file("a cell lies past the last column"));
            }

            if cell.formula.is_some()
                && let Some(why) = formula_fault(&cell.value, self.awaits_calculation)
            {
                cells.set(column as usize, CellKind::Broken, why);
            } else if let Some((kind, text)) = interpret(&cell.value) {
                cells.set_shared(column as usize, kind, &text, u64::from(row) + 1)?;
            }
        }

        // After the last row there is nothing left to break off.
        let _ = give_row(&cells, current_row)?;
        Ok(())
    }
}

fn not_a_workbook(error: XlsxError) -> Error {
    let message = format!(
        "this is a zip file, and no readable .xlsx workbook ({error}); unpack it, or save it as \
         .xlsx"
    );

    Error::unreadable(message).caused_by(error)
}
