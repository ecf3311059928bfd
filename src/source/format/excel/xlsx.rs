//! An `.xlsx` workbook, whose sheets are read cell by cell.

use std::io::BufReader;
use std::ops::ControlFlow;

use calamine::{Reader, Sheet, Xlsx};

use super::cell::{COLUMNS_OF_A_SHEET, formula_fault, interpret};
use super::package::Package;
use super::whole::not_a_workbook;
use crate::error::Result;
use crate::source::file_reader::FileReader;
use crate::source::format::damage::damaged_file;
use crate::source::format::raw_row::{CellBuffer, CellKind, RawRow};

pub struct StreamedWorkbook {
    xlsx: Xlsx<BufReader<FileReader>>,
    awaits_calculation: bool,
}

impl StreamedWorkbook {
    pub fn open(reader: BufReader<FileReader>, mut package: Package) -> Result<Self> {
        Ok(StreamedWorkbook {
            xlsx: Xlsx::new(reader).map_err(not_a_workbook)?,
            awaits_calculation: package.awaits_calculation()?,
        })
    }

    pub fn sheets(&self) -> &[Sheet] {
        self.xlsx.sheets_metadata()
    }

    pub fn rows(
        &mut self,
        sheet: &str,
        mut each: impl FnMut(RawRow) -> Result<ControlFlow<()>>,
    ) -> Result<()> {
        let mut give_row = |cells: &CellBuffer, row: u32| each(cells.row(u64::from(row) + 1));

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
