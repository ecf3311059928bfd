//! What only all of a file's rows together can show. Each chunk gathers its part.

use std::collections::BTreeMap;

use super::context::ReadContext;
use super::format::{CellKind, RawRow};
use super::input_file::InputFile;
use super::total_rows::RowSums;
use super::trailer::FileTotals;
use super::typing::RowParser;
use crate::error::{Error, Result, count, quoted};
use crate::model::Totals;
use crate::value::Line;

/// A note names so many of the values that no column takes.
const MOST_STRAYS: usize = 20;

#[derive(Default)]
pub struct FileChecks {
    /// The rows that `skip` has left out.
    pub skipped_rows: u64,
    /// The exact sums that the trailer is held against, if the source has one.
    pub trailer_totals: FileTotals,
    /// The rough sums that give a total row away, if the source expects none.
    row_sums: RowSums,
    last_row: LastRow,
    /// The keys and cells that the header lacks, each with its first line.
    strays: BTreeMap<String, u64>,
    /// The amounts of the row at hand. The buffer is used again for the next row.
    amounts: Vec<f64>,
}

/// The last row seen so far. A later one is greater.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct LastRow {
    line: u64,
    has_total_label: bool,
}

impl FileChecks {
    /// Takes in a row of data, and the line that it has become.
    #[inline]
    pub fn add(&mut self, parser: &RowParser, raw: &RawRow, line: &Line) {
        match parser.totals {
            Totals::Trailer(trailer) => self.trailer_totals.add_row(trailer, line),
            Totals::None => {}
            Totals::Unexpected => {
                self.last_row = LastRow {
                    line: raw.line,
                    has_total_label: parser.has_total_label(raw),
                };

                self.row_sums.is_incomplete |= !parser.can_read_amounts(line);
                self.amounts.clear();
                self.amounts.extend(parser.amounts(line));
                self.row_sums
                    .add(raw, parser.header.names.len(), &self.amounts);
            }
        }

        if raw.flaw.is_none() {
            for cell in parser.nameless_cells(raw) {
                self.add_stray(raw, cell);
            }
        }
    }

    #[cold]
    fn add_stray(&mut self, raw: &RawRow, cell: usize) {
        let stray = match raw.cell(cell) {
            (CellKind::UnknownKey, key) => quoted(key),
            (_, text) if text.trim().is_empty() => return,
            _ => format!("column {}, which has no header", cell + 1),
        };

        if self.strays.len() < MOST_STRAYS {
            self.strays.entry(stray).or_insert(raw.line);
        }
    }

    pub fn merge(&mut self, other: FileChecks) {
        self.skipped_rows += other.skipped_rows;
        self.trailer_totals.merge(other.trailer_totals);
        self.row_sums.merge(other.row_sums);
        self.last_row = self.last_row.max(other.last_row);

        for (stray, line) in other.strays {
            let first = self.strays.entry(stray).or_insert(line);
            *first = line.min(*first);
        }
        while self.strays.len() > MOST_STRAYS {
            self.strays.pop_last();
        }
    }

    /// Notes or refuses what the rows have shown, once the checks of all chunks are merged.
    pub fn finish(self, context: &ReadContext, file: &InputFile, parser: &RowParser) -> Result<()> {
        if !self.strays.is_empty() {
            let strays = self
                .strays
                .iter()
                .map(|(stray, line)| format!("{stray} (from line {line})"));
            context.note_not_loaded(file, strays);
        }

        match parser.totals {
            Totals::Trailer(trailer) => self.trailer_totals.check(context.source, trailer),
            Totals::None => Ok(()),
            Totals::Unexpected => self.check_has_no_total(),
        }
    }

    /// Refuses a file that seems to have total rows, because they would be loaded as data.
    fn check_has_no_total(&self) -> Result<()> {
        let finding = match self.row_sums.total_rows() {
            Some(found) if found.rows == 1 => {
                format!("line {} is the total of the other rows", found.last_line)
            }
            Some(found) => format!(
                "{}, the last on line {}, are totals of the other rows",
                count(found.rows, "row"),
                found.last_line
            ),
            None if self.last_row.has_total_label || self.row_sums.may_end_in_a_total() => {
                format!("line {}, the last, looks like a total", self.last_row.line)
            }
            None => return Ok(()),
        };

        Err(Error::unreadable(format!(
            "{finding}; have a total checked by the source's `totals`, leave totals out by `skip`, or \
             if it is data, write `totals: none`"
        )))
    }
}
