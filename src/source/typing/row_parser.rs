//! From one of a file's rows to a line.

use std::sync::atomic::Ordering::Relaxed;

use super::column_parser::ColumnParser;
use super::conventions::Conventions;
use super::path_values::path_values;
use crate::error::{Error, Result, quoted};
use crate::index::ColumnIndex;
use crate::ledger::Habits;
use crate::model::{Column, Source, Totals};
use crate::rules::cdc;
use crate::source::context::ReadContext;
use crate::source::format::{CellKind, RawRow};
use crate::source::header::{Header, Located, WantedColumns};
use crate::source::input_file::InputFile;
use crate::source::no_data::SkippedRows;
use crate::source::other_files::is_in_any_file;
use crate::source::total_rows::total_label;
use crate::source::trailer::{FoundTrailer, stated_columns};
use crate::spill::lock;
use crate::value::{Fault, Invalid, Line, Respelling, UNCHANGED, Unreadable, any_byte};

/// Parses the rows of one file. All threads share it.
pub struct RowParser<'a> {
    /// How many columns the source has.
    width: usize,
    /// One for each of the source's columns that the file has.
    parsers: Vec<ColumnParser<'a>>,
    /// The faults that every row starts with, for the columns that the file lacks.
    lacking: Vec<Fault>,
    /// The columns that are "as before" in an update which lacks them, each with its cell if it has one.
    unchanged_if_absent: Vec<(ColumnIndex, Option<usize>)>,
    source: &'a Source,
    /// The file lacks a column. It is refused at its first row of data.
    pub refusal: Option<Error>,
    /// The canonical values from the file's path, which every row starts with.
    from_path: Vec<(ColumnIndex, Option<String>)>,
    pub conventions: Conventions<'a>,
    pub header: Header,
    pub skipped: SkippedRows<'a>,
    /// What this file has in the way of total rows.
    pub totals: &'a Totals,
    /// The columns that a total row could add up.
    amount_columns: Vec<ColumnIndex>,
    /// The cells whose header is empty.
    nameless_cells: Vec<usize>,
}

impl<'a> RowParser<'a> {
    pub fn new(
        context: &ReadContext<'a>,
        file: &'a InputFile,
        wanted: &'a WantedColumns,
        header: Header,
    ) -> Result<Self> {
        let source = context.source;
        let is_in_other_file =
            |column| header.is_json && is_in_any_file(context, file.input, wanted, column);
        let mut located = wanted.locate(&header, is_in_other_file)?;

        // A missing column refuses a file at once. JSON is refused only at its first row of data,
        // because all of its objects may be skipped, and those need no members.
        if !header.is_json
            && let Some(refusal) = located.refusal
        {
            return Err(refusal);
        }

        // A value in the path counts instead of the same column in the rows.
        let is_in_path = |wanted| file.path_values.iter().any(|(column, _)| *column == wanted);
        located.cells.retain(|cell| !is_in_path(cell.column));
        let from_path = path_values(source, file, &located)?;
        let respelled = from_path
            .iter()
            .filter(|&value| !file.path_values.contains(value));
        lock(&context.respelled_columns).extend(respelled.map(|&(column, _)| column));

        let rules = wanted.dialect.skip.iter();
        let skipped = SkippedRows(
            rules
                .filter_map(|(column, test)| Some((located.cell_of(*column)?, test)))
                .collect(),
        );

        // The batch's earlier files count as earlier loads do.
        let recorded = Habits::from_iter([&context.recorded_habits, &lock(&context.habits)]);
        let mut conventions = Conventions::new(file, wanted, &header, skipped.clone());

        let mut parsers = Vec::new();
        for &place in &located.cells {
            let column = &source.columns[place.column];
            let key = habits_key(source, file, column);
            let watched = conventions.watch(column, place.cell, key, &recorded);
            let parser = ColumnParser::new(context, wanted.dialect, place, watched, &header);
            parsers.push(parser);
        }

        let amounts = parsers
            .iter()
            .filter(|parser| parser.column.ty.is_number() && !parser.column.is_key);
        let is_nameless = |&cell: &usize| header.names[cell].trim().is_empty();
        Ok(RowParser {
            width: source.columns.len(),
            amount_columns: amounts.map(|parser| parser.index).collect(),
            nameless_cells: (0..header.names.len()).filter(is_nameless).collect(),
            totals: totals_of_file(source, &header, &located),
            unchanged_if_absent: unchanged_if_absent(source, file, &header, &located),
            source,
            refusal: located.refusal,
            parsers,
            lacking: located.lacking,
            from_path,
            conventions,
            skipped,
            header,
        })
    }

    /// The source's columns that the file has.
    pub fn columns(&self) -> Vec<ColumnIndex> {
        let from_path = self.from_path.iter().map(|(column, _)| *column);

        self.parsers
            .iter()
            .map(|parser| parser.index)
            .chain(from_path)
            .collect()
    }

    /// Once the whole file is read: passes on what its values have shown.
    pub fn conclude(&self, context: &ReadContext) -> Result<()> {
        for parser in &self.parsers {
            if parser.has_lost_spelling.load(Relaxed) {
                lock(&context.respelled_columns).insert(parser.index);
            }
            for respelling in Respelling::ALL {
                if parser.was_respelled[respelling as usize].load(Relaxed) {
                    lock(&context.respelled_keys).insert((parser.index, respelling));
                }
            }

            // Nothing in an event shows that the declared scale of a base64 decimal is wrong. So the
            // first load that decodes one shows the user an example.
            let is_known = |habits: &Habits| self.conventions.had_base64(parser.watched, habits);
            if let Some(example) = parser.decoded_example.get()
                && !is_known(&context.recorded_habits)
                && !is_known(&lock(&context.habits))
            {
                context.note(format!(
                    "column `{}`: {example}, by the scale of {}; if that is off by a power of ten, \
                     undo the load and declare the scale that the source has",
                    parser.column.name, parser.column.ty
                ));
            }
        }
        self.conventions.conclude(&mut lock(&context.habits))
    }

    /// The header's names that no column takes.
    pub fn unused_names(&self) -> Vec<&str> {
        let mut unused = Vec::new();

        for (cell, name) in self.header.names.iter().enumerate() {
            let is_used = self.parsers.iter().any(|parser| parser.cell == cell);
            let starts_path = self
                .header
                .paths
                .iter()
                .any(|path| path.split('/').nth(1) == Some(name));
            if !is_used && !starts_path && !name.trim().is_empty() {
                unused.push(name.as_str());
            }
        }

        unused
    }

    /// The cells of a row that the header has no name for.
    #[inline]
    pub fn nameless_cells(&self, raw: &RawRow) -> impl Iterator<Item = usize> {
        let past_header = self.header.names.len() + self.header.paths.len()..raw.spans.len();

        self.nameless_cells.iter().copied().chain(past_header)
    }

    #[inline]
    pub fn can_read_amounts(&self, line: &Line) -> bool {
        line.can_read(self.amount_columns.iter().copied())
    }

    /// A line's amounts, roughly. NULL is 0.
    #[inline]
    pub fn amounts(&self, line: &Line) -> impl Iterator<Item = f64> {
        self.amount_columns
            .iter()
            .map(|&column| line.row.text(column).parse().unwrap_or(0.0))
    }

    /// The row as a trailer, if it is one. Its other cells may hold anything, or be missing.
    #[inline]
    pub fn as_trailer(&self, raw: &RawRow) -> Option<FoundTrailer> {
        let Totals::Trailer(trailer) = self.totals else {
            return None;
        };

        let marker = raw.text_of(self.parser_of(trailer.column)?.cell);
        if !trailer.matches.is_match(marker.trim()) {
            return None;
        }

        let value = |column| {
            let parser = self.parser_of(column).ok_or("is not in this file")?;
            let (kind, text) = raw.cell(parser.cell);
            parser.total(kind, text, self.conventions.of_row(raw))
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
    pub fn has_total_label(&self, raw: &RawRow) -> bool {
        total_label(raw).is_some_and(|cell| self.header.names.len() > 1 && !self.is_verbatim(cell))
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
        for (column, value) in &self.from_path {
            line.row.set(*column, value.as_deref());
        }

        let conventions = self.conventions.of_row(raw);
        let is_plain_ascii = raw.original.is_some_and(is_ascii_without_nul);

        for parser in &self.parsers {
            let (kind, text) = raw.cell(parser.cell);

            // Most cells are canonical as they stand.
            let is_ascii =
                (is_plain_ascii && kind == CellKind::Written) || is_ascii_without_nul(text);
            let is_parsed = is_ascii && parser.parse_usual(kind, text, conventions, &mut line.row);
            if !is_parsed && let Err(why) = parser.parse(kind, text, conventions, &mut line.row) {
                line.faults.push(cell_fault(parser, kind, text, &why));
            }
            parser.watch_spelling(text, &line.row);
        }

        if !self.unchanged_if_absent.is_empty() && cdc::may_be_update(self.source, &line.row) {
            self.mark_absent_as_unchanged(raw, line);
        }
    }

    fn mark_absent_as_unchanged(&self, raw: &RawRow, line: &mut Line) {
        for &(column, cell) in &self.unchanged_if_absent {
            if cell.is_none_or(|cell| raw.cell(cell).0 == CellKind::Absent) {
                line.row.set(column, Some(UNCHANGED));
                line.faults
                    .retain(|fault| fault.unreadable != Unreadable::Column(column));
            }
        }
    }

    /// Why none of a row's cells can be trusted.
    #[inline]
    fn flaw<'r>(&self, raw: &RawRow<'r>) -> Option<&'r str> {
        if raw.flaw.is_none() && !raw.spans.is_empty() && self.header.is_repeated_by(raw.texts()) {
            return Some(
                "repeats the header; remove it, or give the files one by one, or leave it out by `skip`",
            );
        }

        raw.flaw
    }
}

fn unchanged_if_absent(
    source: &Source,
    file: &InputFile,
    header: &Header,
    located: &Located,
) -> Vec<(ColumnIndex, Option<usize>)> {
    if !header.is_json || !source.takes_absent_for_unchanged() {
        return Vec::new();
    }

    let is_read_from_rows = |&column: &ColumnIndex| {
        source.is_payload(column)
            && source.derivation(column).is_none()
            && !source.inputs[file.input].path_columns.contains(&column)
    };
    let columns = source.columns.keys().filter(is_read_from_rows);
    columns
        .map(|column| (column, located.cell_of(column)))
        .collect()
}

fn habits_key(source: &Source, file: &InputFile, column: &Column) -> String {
    if source.inputs.len() == 1 {
        return column.first_name().to_string();
    }

    format!("{}.{}", source.inputs[file.input].name, column.first_name())
}

fn totals_of_file<'a>(source: &'a Source, header: &Header, located: &Located) -> &'a Totals {
    match &source.controls.totals {
        // A stream of events is no report.
        Totals::Unexpected if source.stream().is_some() => &Totals::None,
        // Programs add no totals to the records that they write.
        Totals::Unexpected if !header.is_table => &Totals::None,
        // Of joined inputs, only those that have the trailer's column have a trailer.
        Totals::Trailer(trailer)
            if !source.joins.is_empty() && located.cell_of(trailer.column).is_none() =>
        {
            &Totals::Unexpected
        }
        totals => totals,
    }
}

#[inline]
fn is_ascii_without_nul(text: &str) -> bool {
    // As signed bytes, NUL and all that is not ASCII take one comparison.
    !any_byte(text, |byte| byte.cast_signed() <= 0)
}

#[cold]
fn cell_fault(parser: &ColumnParser, kind: CellKind, text: &str, why: &Invalid) -> Fault {
    // Such as `n/a` or `0000-00-00`, for which no format would help.
    let is_placeholder = kind.is_text()
        && parser.column.ty.has_date()
        && !text.contains(|character| matches!(character, '1'..='9'));
    let why = if is_placeholder {
        "is no date; if it means that there is none, list it under `null_values`"
    } else {
        why
    };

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
