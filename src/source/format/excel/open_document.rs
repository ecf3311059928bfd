//! The cells of an `.ods` file that calamine gives as empty ones, or with another text.
//!
//! See part 3 of <https://docs.oasis-open.org/office/OpenDocument/v1.3/>, `table:table-cell`.

use std::io::BufRead;
use std::ops::Range;

use quick_xml::events::{BytesStart, Event};

use super::cell::NO_STORED_RESULT;
use super::open_document_text::CellText;
use super::package::attribute;
use crate::error::Result;
use crate::source::format::damage::damaged_file;
use crate::source::format::raw_row::CellKind;

const CELLS: [&str; 2] = ["table-cell", "covered-table-cell"];

/// Equal cells are stored once, with the number of their rows and columns.
pub struct MisreadCells {
    pub sheet: String,
    pub rows: Range<u32>,
    pub columns: Range<u32>,
    pub kind: CellKind,
    pub text: String,
}

/// The errors, the formulas that were never computed, and the texts that calamine gets wrong.
pub fn misread_cells(content: impl BufRead) -> Result<Vec<MisreadCells>> {
    let mut xml = quick_xml::Reader::from_reader(content);
    xml.config_mut().expand_empty_elements = true;

    let mut search = Search::default();
    let mut buffer = Vec::new();
    loop {
        let event = xml.read_event_into(&mut buffer).map_err(damaged_file)?;
        if let Some((_, text)) = &mut search.cell {
            text.add(&event)?;
        }

        match event {
            Event::Start(tag) => search.start(&tag)?,
            Event::End(tag) if CELLS.contains(&tag.local_name().as_ref()) => search.end_cell(),
            Event::Eof => return Ok(search.found),
            _ => {}
        }
        buffer.clear();
    }
}

/// What a cell holds, if its attributes give no usable value.
enum Content {
    Text,
    Error,
    FormulaWithNoType,
}

impl Content {
    fn of(cell: &BytesStart) -> Result<Option<Self>> {
        if attribute(cell, "calcext:value-type")?.as_deref() == Some("error") {
            return Ok(Some(Content::Error));
        }

        Ok(match attribute(cell, "office:value-type")?.as_deref() {
            Some("string") if attribute(cell, "office:string-value")?.is_none() => {
                Some(Content::Text)
            }
            None if attribute(cell, "table:formula")?.is_some() => Some(Content::FormulaWithNoType),
            _ => None,
        })
    }
}

#[derive(Default)]
struct Search {
    sheet: String,
    rows: Range<u32>,
    columns: Range<u32>,
    /// The cell at hand, if its content matters.
    cell: Option<(Content, CellText)>,
    found: Vec<MisreadCells>,
}

impl Search {
    fn start(&mut self, tag: &BytesStart) -> Result<()> {
        match tag.local_name().as_ref() {
            "table" => {
                self.sheet = attribute(tag, "table:name")?.unwrap_or_default();
                self.rows = 0..0;
            }
            "table-row" => {
                self.rows = following(&self.rows, tag, "table:number-rows-repeated")?;
                self.columns = 0..0;
            }
            name if CELLS.contains(&name) => {
                self.columns = following(&self.columns, tag, "table:number-columns-repeated")?;
                self.cell = Content::of(tag)?.map(|content| (content, CellText::default()));
            }
            _ => {}
        }
        Ok(())
    }

    fn end_cell(&mut self) {
        let Some((content, cell)) = self.cell.take() else {
            return;
        };

        let (kind, text) = match content {
            Content::Text if cell.is_misread => (CellKind::of_written(&cell.text), cell.text),
            Content::Error => (CellKind::SpreadsheetError, cell.text.trim().into()),
            // A formula whose result is the empty text has no type either, but it has a paragraph.
            Content::FormulaWithNoType if !cell.has_paragraph => {
                (CellKind::Broken, NO_STORED_RESULT.into())
            }
            Content::Text | Content::FormulaWithNoType => return,
        };

        self.found.push(MisreadCells {
            sheet: self.sheet.clone(),
            rows: self.rows.clone(),
            columns: self.columns.clone(),
            kind,
            text,
        });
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
