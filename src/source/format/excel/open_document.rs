//! Reads again the cells of an `.ods` file that calamine may get wrong.
//!
//! calamine misses errors and uncomputed formulas, drops CDATA sections, and takes indentation and
//! drawings for text. It is trusted with the numbers, dates and texts that attributes store.

use std::io::BufRead;
use std::ops::Range;

use quick_xml::events::{BytesStart, Event};

use super::open_document_cell::Cell;
use super::package::attribute;
use crate::error::{Error, Result};
use crate::source::format::damage::damaged_file;
use crate::source::format::raw_row::CellKind;

const CELLS: [&str; 2] = ["table-cell", "covered-table-cell"];

/// Equal cells are stored once, with the number of their rows and columns.
pub struct RereadCells {
    pub rows: Range<u32>,
    pub columns: Range<u32>,
    pub kind: CellKind,
    pub text: String,
}

/// A list for each sheet, in the order of the file.
pub fn reread_cells(content: impl BufRead) -> Result<Vec<Vec<RereadCells>>> {
    let mut xml = quick_xml::Reader::from_reader(content);
    xml.config_mut().expand_empty_elements = true;

    let mut search = Search::default();
    let mut buffer = Vec::new();
    loop {
        let event = xml.read_event_into(&mut buffer).map_err(damaged_file)?;
        if let Some(cell) = &mut search.cell {
            cell.content.add(&event)?;
        }

        match event {
            Event::Start(tag) => search.start(&tag)?,
            Event::End(tag) => search.end(tag.local_name().as_ref()),
            Event::Eof => return Ok(search.finished_sheets),
            _ => {}
        }
        buffer.clear();
    }
}

#[derive(Default)]
struct Search {
    finished_sheets: Vec<Vec<RereadCells>>,
    /// The cells of the sheet at hand. It is `None` between sheets.
    sheet: Option<Vec<RereadCells>>,
    rows: Range<u32>,
    columns: Range<u32>,
    cell: Option<Cell>,
}

impl Search {
    fn start(&mut self, tag: &BytesStart) -> Result<()> {
        match tag.local_name().as_ref() {
            "table" if self.sheet.is_some() => {
                return Err(Error::unreadable(
                    "a sheet has another table inside it; remove that, or save the sheet as CSV",
                ));
            }
            "table" => {
                // A table with no name is the cache of a link to another file, and no sheet.
                self.sheet = attribute(tag, "table:name")?.map(|_| Vec::new());
                self.rows = 0..0;
            }
            "table-row" => {
                self.rows = following(&self.rows, tag, "table:number-rows-repeated")?;
                self.columns = 0..0;
            }
            name if CELLS.contains(&name) => {
                self.columns = following(&self.columns, tag, "table:number-columns-repeated")?;
                self.cell = Some(Cell::start(tag)?);
            }
            _ => {}
        }
        Ok(())
    }

    fn end(&mut self, name: &str) {
        if name == "table" {
            self.finished_sheets.extend(self.sheet.take());
        }

        if CELLS.contains(&name)
            && let Some(cell) = self.cell.take()
            && let Some((kind, text)) = cell.value()
            && let Some(sheet) = &mut self.sheet
        {
            sheet.push(RereadCells {
                rows: self.rows.clone(),
                columns: self.columns.clone(),
                kind,
                text,
            });
        }
    }
}

/// The rows or columns that a tag stands for, after those of the tag before it.
fn following(before: &Range<u32>, tag: &BytesStart, repeats: &str) -> Result<Range<u32>> {
    let count = match attribute(tag, repeats)? {
        Some(text) => text.parse().map_err(damaged_file)?,
        None => 1,
    };
    Ok(before.end..before.end.saturating_add(count))
}
