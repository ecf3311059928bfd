//! From one of a file's rows to a line.

use super::column_parser::ColumnParser;
use super::conventions::Conventions;
use super::totals::is_total_label;
use crate::error::{Result, quoted};
use crate::index::ColumnIndex;
use crate::model::Trailer;
use crate::source::context::ReadContext;
use crate::source::format::{BYTE_ORDER_MARK, CellKind, RawRow};
use crate::source::header::{Header, WantedColumns};
use crate::source::input_file::InputFile;
use crate::source::trailer::{FoundTrailer, stated_columns};
use crate::value::{Fault, Invalid, Line, Unreadable, any_byte};

/// Parses the rows of one file. All threads share it.
pub struct RowParser<'a> {
    /// How many columns the source has.
    width: usize,
    /// One for each of the source's columns that the file has.
    parsers: Vec<ColumnParser<'a>>,
    /// Every row starts with these, for the columns that the file lacks.
    lacking: Vec<Fault>,
    conventions: Conventions<'a>,
    header: Header,
}

impl<'a> RowParser<'a> {
    pub fn new(
        context: &ReadContext<'a>,
        file: &'a InputFile,
        wanted: &'a WantedColumns,
        header: Header,
    ) -> Result<Self> {
        let mut conventions = Conventions::new(file, wanted, &header);
        let mut parsers = Vec::new();

        let located = wanted.locate(&header)?;
        for &located in &located.cells {
            let ty = context.source.columns[located.column].ty;
            let watched = conventions.watch(ty, located.cell);
            parsers.push(ColumnParser::new(context, wanted.dialect, located, watched));
        }

        Ok(RowParser {
            width: context.source.columns.len(),
            parsers,
            lacking: located.lacking,
            conventions,
            header,
        })
    }

    /// The source's columns that the file has.
    pub fn columns(&self) -> Vec<ColumnIndex> {
        self.parsers.iter().map(|parser| parser.index).collect()
    }

    /// The header's names that no column takes.
    pub fn unused_names(&self) -> Vec<&str> {
        let mut unused = Vec::new();

        for (cell, name) in self.header.names.iter().enumerate() {
            let is_used = self.parsers.iter().any(|parser| parser.cell == cell);
            if !is_used && !name.trim().is_empty() {
                unused.push(name.as_str());
            }
        }

        unused
    }

    /// Whether the file has the column that marks a trailer.
    pub fn can_have(&self, trailer: &Trailer) -> bool {
        self.parser_of(trailer.column).is_some()
    }

    /// The row as a trailer, if it is one. Its other cells may hold anything, or be missing.
    pub fn as_trailer(&self, trailer: &Trailer, raw: &RawRow) -> Option<FoundTrailer> {
        let marker = raw.text_of(self.parser_of(trailer.column)?.cell);
        if !trailer.matches.is_match(marker.trim()) {
            return None;
        }

        let value = |column| {
            let parser = self.parser_of(column).ok_or("is not in this file")?;
            let (kind, text) = raw.cell(parser.cell);
            parser.total(kind, text, &self.conventions)
        };
        Some(FoundTrailer {
            line: raw.line,
            values: stated_columns(trailer).map(value).collect(),
        })
    }

    fn parser_of(&self, column: ColumnIndex) -> Option<&ColumnParser<'a>> {
        self.parsers.iter().find(|parser| parser.index == column)
    }

    /// Whether a row begins as the sum below a table does.
    #[inline]
    pub fn looks_like_total(&self, raw: &RawRow) -> bool {
        let is_filled = |&cell: &usize| raw.spans[cell].kind != CellKind::Null;
        let Some(first_filled) = (0..raw.spans.len()).find(is_filled) else {
            return false;
        };
        let (kind, text) = raw.cell(first_filled);

        kind == CellKind::Written
            && is_total_label(text)
            && self.header.names.len() > 1
            && !self.is_verbatim(first_filled)
    }

    fn is_verbatim(&self, cell: usize) -> bool {
        let mut parsers = self.parsers.iter();

        parsers.any(|parser| parser.cell == cell && parser.column.verbatim)
    }

    /// Sets the line's values and faults.
    #[inline]
    pub fn parse(&self, raw: &RawRow, line: &mut Line) {
        line.row.reset(self.width);
        line.faults.clear();

        if let Some(flaw) = self.flaw(raw) {
            line.faults.push(Fault {
                unreadable: Unreadable::Row,
                message: format!("the row {flaw}"),
            });
            return;
        }

        line.faults.extend_from_slice(&self.lacking);
        let is_plain_ascii = raw.original.is_some_and(is_ascii_without_nul);

        for parser in &self.parsers {
            let (kind, text) = raw.cell(parser.cell);

            // Most cells are canonical as they stand.
            if is_plain_ascii
                && kind == CellKind::Written
                && parser.parse_usual(text, &self.conventions, &mut line.row)
            {
                continue;
            }

            if let Err(why) = parser.parse(kind, text, &self.conventions, &mut line.row) {
                line.faults.push(cell_fault(parser, kind, text, &why));
            }
        }
    }

    /// Why none of a row's cells can be trusted.
    #[inline]
    fn flaw<'r>(&self, raw: &RawRow<'r>) -> Option<&'r str> {
        if raw.flaw.is_none() && self.repeats_header(raw) {
            return Some("repeats the header; remove it, or give the files one by one");
        }

        raw.flaw
    }

    /// Files that were joined with `cat` keep their headers, and their byte order marks.
    #[inline]
    fn repeats_header(&self, raw: &RawRow) -> bool {
        let mut pairs = self.header.names.iter().zip(raw.texts());

        self.header.line.is_some()
            && pairs.all(|(name, text)| name == text.trim_start_matches(BYTE_ORDER_MARK))
    }
}

#[inline]
fn is_ascii_without_nul(text: &str) -> bool {
    // As signed bytes, NUL and all that is not ASCII take one comparison.
    !any_byte(text, |byte| byte.cast_signed() <= 0)
}

#[cold]
fn cell_fault(parser: &ColumnParser, kind: CellKind, text: &str, why: &Invalid) -> Fault {
    let subject = if kind == CellKind::Broken {
        "the cell".into()
    } else {
        quoted(text)
    };

    Fault {
        unreadable: Unreadable::Column(parser.index),
        message: format!("column `{}`: {subject} {why}", parser.column.name),
    }
}
