//! The cells of an `.ods` file that have no usable value. calamine gives those as empty ones.
//!
//! See part 3 of <https://docs.oasis-open.org/office/OpenDocument/v1.3/>, `table:table-cell`.

use std::io::BufRead;
use std::ops::Range;

use quick_xml::events::{BytesStart, Event};

use super::cell::NO_STORED_RESULT;
use super::package::attribute;
use crate::error::Result;
use crate::source::format::damage::damaged_file;
use crate::source::format::raw_row::CellKind;

/// Equal cells are stored once, with the number of their rows and columns.
pub struct FaultyCells {
    pub sheet: String,
    pub rows: Range<u32>,
    pub columns: Range<u32>,
    pub kind: CellKind,
    pub text: String,
}

/// The errors, and the formulas that were never computed.
pub fn faulty_cells(content: impl BufRead) -> Result<Vec<FaultyCells>> {
    let mut xml = quick_xml::Reader::from_reader(content);
    let mut search = Search::default();
    let mut buffer = Vec::new();
    loop {
        match xml.read_event_into(&mut buffer).map_err(damaged_file)? {
            Event::Start(tag) => search.start(&tag)?,
            Event::Empty(tag) => {
                search.start(&tag)?;
                search.end(tag.local_name().as_ref());
            }
            Event::End(tag) => search.end(tag.local_name().as_ref()),
            Event::Text(text) => search.add_text(text.as_ref()),
            Event::Eof => return Ok(search.found),
            _ => {}
        }
        buffer.clear();
    }
}

#[derive(Default)]
struct Search {
    sheet: String,
    rows: Range<u32>,
    columns: Range<u32>,
    /// The cell at hand, if it is faulty so far.
    suspect: Option<FaultyCells>,
    found: Vec<FaultyCells>,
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
            "table-cell" | "covered-table-cell" => {
                self.columns = following(&self.columns, tag, "table:number-columns-repeated")?;
                self.suspect = self.suspect_in(tag)?;
            }
            // A formula whose result is the empty text has no type either, but it has a paragraph.
            "p" => _ = self.suspect.take_if(|cells| cells.kind == CellKind::Broken),
            _ => {}
        }
        Ok(())
    }

    fn suspect_in(&self, cell: &BytesStart) -> Result<Option<FaultyCells>> {
        let is_error = attribute(cell, "calcext:value-type")?.as_deref() == Some("error");
        let lacks_result = attribute(cell, "table:formula")?.is_some()
            && attribute(cell, "office:value-type")?.is_none();

        let (kind, text) = match (is_error, lacks_result) {
            (true, _) => (CellKind::SpreadsheetError, ""),
            (false, true) => (CellKind::Broken, NO_STORED_RESULT),
            (false, false) => return Ok(None),
        };
        Ok(Some(FaultyCells {
            sheet: self.sheet.clone(),
            rows: self.rows.clone(),
            columns: self.columns.clone(),
            kind,
            text: text.into(),
        }))
    }

    fn add_text(&mut self, text: &str) {
        if let Some(cells) = &mut self.suspect {
            cells.text += text.trim();
        }
    }

    fn end(&mut self, name: &str) {
        if matches!(name, "table-cell" | "covered-table-cell") {
            self.found.extend(self.suspect.take());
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
