//! A workbook's sheets and their rows, whatever its kind.

use std::io::BufReader;
use std::ops::ControlFlow;

use calamine::{Ods, Reader, Sheet, SheetType, Sheets, Xls, Xlsb};

use super::open_document::reread_cells;
use super::package::Package;
use super::whole::WholeWorkbook;
use super::xlsx::StreamedWorkbook;
use crate::error::Result;
use crate::source::format::raw_row::RawRow;
use crate::source::input_file::InputFile;

pub enum Workbook {
    Streamed(Box<StreamedWorkbook>),
    Whole(Box<WholeWorkbook>),
}

impl Workbook {
    /// An `.xlsx`, `.xlsb` or `.ods` file.
    pub fn open_zipped(file: &InputFile, memory: usize) -> Result<Workbook> {
        let mut package = Package::open(file)?;
        package.check_size(memory)?;

        let reader = BufReader::new(file.reader()?);
        let whole = if package.has("content.xml") {
            let mut workbook = WholeWorkbook::open(Ods::new(reader), Sheets::Ods)?;
            workbook.reread_cells = reread_cells(package.read("content.xml")?)?;
            workbook
        } else if package.has("xl/workbook.bin") {
            WholeWorkbook::open(Xlsb::new(reader), Sheets::Xlsb)?
        } else {
            return Ok(Workbook::Streamed(
                StreamedWorkbook::open(reader, package)?.into(),
            ));
        };
        Ok(Workbook::Whole(whole.into()))
    }

    /// An `.xls` file.
    pub fn open_old(file: &InputFile) -> Result<Workbook> {
        let opened = Xls::new(BufReader::new(file.reader()?));

        Ok(Workbook::Whole(
            WholeWorkbook::open(opened, Sheets::Xls)?.into(),
        ))
    }

    /// The sheets that hold cells, and not a chart or macros.
    pub fn sheets(&self) -> Vec<Sheet> {
        let mut sheets = match self {
            Workbook::Streamed(workbook) => workbook.sheets().to_vec(),
            Workbook::Whole(workbook) => workbook.sheets().to_vec(),
        };

        sheets.retain(|sheet| sheet.typ == SheetType::WorkSheet);
        sheets
    }

    /// Gives out the rows that are not blank, until `each` breaks off.
    pub fn rows(
        &mut self,
        sheet: &str,
        mut each: impl FnMut(RawRow) -> Result<ControlFlow<()>>,
    ) -> Result<()> {
        let unless_blank = |raw: RawRow| {
            if raw.texts().all(|text| text.trim().is_empty()) {
                return Ok(ControlFlow::Continue(()));
            }
            each(raw)
        };

        match self {
            Workbook::Streamed(workbook) => workbook.rows(sheet, unless_blank),
            Workbook::Whole(workbook) => workbook.rows(sheet, unless_blank),
        }
    }
}
