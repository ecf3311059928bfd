//! What a delimited file's first rows show: its delimiter, its header, and the width of a row.

use super::rows::Layout;
use super::tokenizer::{Tokenizer, is_blank};
use crate::error::Result;
use crate::model::Quoting;
use crate::source::format::text::{Text, split_line};
use crate::source::header::{
    Candidate, FirstRow, Header, SEARCHED_ROWS, WantedColumns, header_at, header_by_position,
    likeliest_header,
};

const USUAL_DELIMITER: u8 = b',';

/// Of two that fit equally well, the earlier one is taken.
const OTHER_DELIMITERS: [u8; 3] = *b";\t|";

/// The first rows, split at one delimiter.
pub struct FirstRows {
    delimiter: u8,
    first_line: u64,
    rows: Vec<FirstRow>,
    /// Where each row ends in the text.
    row_ends: Vec<usize>,
    header: Candidate,
}

impl FirstRows {
    /// Splits them at the given delimiter, or else at the one that fits best.
    pub fn split(text: &Text, wanted: &WantedColumns, delimiter: Option<u8>) -> FirstRows {
        if let Some(delimiter) = delimiter {
            return FirstRows::split_at(text, wanted, delimiter);
        }

        let mut best = FirstRows::split_at(text, wanted, USUAL_DELIMITER);
        for delimiter in OTHER_DELIMITERS {
            let other = FirstRows::split_at(text, wanted, delimiter);
            if other.fit(wanted) > best.fit(wanted) {
                best = other;
            }
        }

        best
    }

    /// A row is read from the start of each line, even inside quotes. So a stray quote in a title
    /// spoils only that title.
    fn split_at(text: &Text, wanted: &WantedColumns, delimiter: u8) -> FirstRows {
        let mut tokenizer =
            Tokenizer::new(delimiter, wanted.dialect.quoting, wanted.dialect.escape);
        let mut rows = Vec::new();
        let mut row_ends = Vec::new();

        let mut from_line = text.ahead();
        while !from_line.is_empty() && rows.len() < SEARCHED_ROWS {
            let line = text.line() + rows.len() as u64;

            let (cells, end) = match tokenizer.row(from_line, line) {
                Some((raw, rest)) => {
                    let cells = raw.texts().map(String::from).collect();
                    (cells, text.ahead().len() - rest.len())
                }
                // A quote is never closed, so there is no row to take off the text.
                None => (Vec::new(), 0),
            };
            rows.push(FirstRow { line, cells });
            row_ends.push(end);

            (_, from_line) = split_line(from_line);
        }

        FirstRows {
            delimiter,
            first_line: text.line(),
            header: likeliest_header(wanted, &rows),
            rows,
            row_ends,
        }
    }

    /// How well the delimiter fits: a measure, and one to break a tie. Greater is better.
    fn fit(&self, wanted: &WantedColumns) -> (usize, usize) {
        if wanted.dialect.lacks_header {
            let width = if wanted.is_anything() {
                self.usual_width()
            } else {
                wanted.names_in_order().len()
            };
            return (self.rows_of_width(width), width);
        }

        let width = self.header_width();
        if !wanted.is_anything() {
            return (self.header.score, width);
        }

        // With no names to look for, the right delimiter shows by rows of equal width.
        (self.rows_of_width(width), self.header.score)
    }

    /// How many rows have this width. Rows of one field do not count, since they show no delimiter.
    fn rows_of_width(&self, width: usize) -> usize {
        self.rows
            .iter()
            .filter(|row| width > 1 && row.cells.len() == width)
            .count()
    }

    fn usual_width(&self) -> usize {
        let widths = self.rows.iter().map(|row| row.cells.len());

        widths
            .max_by_key(|&width| self.rows_of_width(width))
            .unwrap_or(1)
    }

    /// It counts the nameless fields at the header's end too.
    fn header_width(&self) -> usize {
        match self.rows.get(self.header.row) {
            Some(header) => header.cells.len(),
            None => 0,
        }
    }

    pub fn header(&self, wanted: &WantedColumns) -> Result<Header> {
        let mut header = if wanted.dialect.lacks_header {
            header_by_position(wanted, self.usual_width())
        } else {
            header_at(wanted, &self.rows, self.header.row, self.first_line)?
        };
        header.setting.delimiter = Some(self.delimiter);

        // Where commas part the fields, they are not the decimal mark.
        header.point_is_decimal =
            self.delimiter == b',' || wanted.dialect.quoting == Quoting::Backslashes;
        Ok(header)
    }

    /// Where the data starts in the text.
    pub fn header_end(&self, wanted: &WantedColumns) -> usize {
        match self.row_ends.get(self.header.row) {
            Some(&end) if !wanted.dialect.lacks_header => end,
            _ => 0,
        }
    }

    pub fn layout(&self, wanted: &WantedColumns, header: &Header) -> Layout {
        let named_fields = header.names.len();
        let header_width = if wanted.dialect.lacks_header {
            named_fields
        } else {
            self.header_width()
        };

        // Rows may end in a delimiter where the header does not, or the other way round. That is a
        // habit of the file only if most rows do it. Otherwise a value has slipped.
        let usual_width = [header_width + 1, named_fields]
            .into_iter()
            .find(|&width| self.most_rows_have(width));

        Layout {
            delimiter: self.delimiter,
            quoting: wanted.dialect.quoting,
            escape: wanted.dialect.escape,
            named_fields,
            width: usual_width.unwrap_or(header_width),
        }
    }

    fn most_rows_have(&self, width: usize) -> bool {
        let below_header = self.rows.iter().skip(self.header.row + 1);
        let data = below_header.filter(|row| !row.cells.iter().all(|cell| is_blank(cell)));

        let as_wide = data.clone().filter(|row| row.cells.len() == width);
        2 * as_wide.count() > data.count()
    }
}
