//! The first reading of a sample: its header, its last rows, and how it writes numbers.

use std::borrow::Cow;
use std::collections::{BTreeSet, VecDeque};

use crate::error::Result;
use crate::source::format::{self, CellKind, Chunk, Consumer, POSTGRES_NULL, RawRow};
use crate::source::header::{Header, WantedColumns, is_empty_or_repeated};
use crate::source::input_file::InputFile;
use crate::source::total_rows::total_label;
use crate::value::number::split_currency;
use crate::value::{Clue, Convention, Spelling, Type};

/// Totals and notes are sought among so many of the last rows.
const LAST_ROWS: usize = 30;

#[derive(Default)]
pub struct Outline {
    pub header: Header,
    pub last_rows: VecDeque<LastRow>,
    /// How many rows have a value in only one cell.
    pub rows_of_one_value: usize,
    /// The header's cells that repeat another, and its empty ones that have values below them.
    pub nameless_cells: BTreeSet<usize>,
    /// What the rows above `last_rows` have in common.
    body: Body,
    pub repeats_header: bool,
    pub has_postgres_null: bool,
    pub is_sheet: bool,
    /// The numbers with a decimal comma, less those with a point.
    commas_over_points: i64,
}

#[derive(Clone, Copy, Default)]
struct Body {
    rows: usize,
    fewest_values: Option<usize>,
    /// Some row's first cell is empty.
    lacks_first_value: bool,
    /// Some row's first cell has no digit.
    lacks_first_digit: bool,
}

pub struct LastRow {
    pub line: u64,
    pub is_flawed: bool,
    pub has_total_label: bool,
    /// The position of the table's first column. A sheet may leave some empty before it.
    first_column: usize,
    /// The cells that have a value, each with its position.
    pub values: Vec<(usize, String)>,
}

/// Shows each of a file's rows, and returns its header.
pub fn read_rows(
    file: &InputFile,
    wanted: &WantedColumns,
    each: impl FnMut(&Header, RawRow) -> Result<()>,
) -> Result<Header> {
    struct Rows<F>(Header, F);

    impl<F: FnMut(&Header, RawRow) -> Result<()>> Consumer for Rows<F> {
        fn header(&mut self, header: Header) -> Result<()> {
            self.0 = header;
            Ok(())
        }

        fn chunk(&mut self, chunk: Box<dyn Chunk>) -> Result<()> {
            let Rows(header, each) = self;
            chunk.rows(&mut |raw| each(header, raw))
        }
    }

    let mut rows = Rows(Header::default(), each);
    format::read(file, wanted, &mut rows)?;
    Ok(rows.0)
}

impl Outline {
    pub fn read(file: &InputFile, wanted: &WantedColumns) -> Result<Outline> {
        let mut outline = Outline::default();

        outline.header = read_rows(file, wanted, |header, raw| {
            outline.see(header, &raw);
            Ok(())
        })?;
        let written = &outline.header.written;
        let is_repeat =
            |&cell: &usize| !written[cell].trim().is_empty() && is_empty_or_repeated(written, cell);
        outline
            .nameless_cells
            .extend((0..written.len()).filter(is_repeat));

        outline.is_sheet = outline.header.setting.sheet.is_some();
        Ok(outline)
    }

    fn see(&mut self, header: &Header, raw: &RawRow) {
        let cells = raw.texts().map(str::trim).enumerate();
        let values: Vec<(usize, String)> = cells
            .filter(|(_, text)| !text.is_empty())
            .map(|(cell, text)| (cell, text.into()))
            .collect();

        self.rows_of_one_value += usize::from(values.len() == 1);
        self.repeats_header |=
            raw.spans.len() >= header.names.len() && header.is_repeated_by(raw.texts());
        self.has_postgres_null |= raw.texts().any(|text| text == POSTGRES_NULL);

        for (cell, text) in &values {
            if !raw.cell(*cell).0.is_text() || !text.contains(['.', ',']) {
                continue;
            }
            match Type::Numeric(None).clue(&without_currency(text)) {
                Clue::Shows(Convention::DecimalComma) => self.commas_over_points += 1,
                Clue::Shows(_) => self.commas_over_points -= 1,
                Clue::Nothing | Clue::Ambiguous => {}
            }
        }

        if raw.spans.len() <= header.width {
            let is_nameless = |&cell: &usize| {
                header
                    .names
                    .get(cell)
                    .is_none_or(|name| name.trim().is_empty())
            };
            self.nameless_cells
                .extend(values.iter().map(|(cell, _)| *cell).filter(is_nameless));
        }

        if self.last_rows.len() == LAST_ROWS
            && let Some(row) = self.last_rows.pop_front()
        {
            self.body.add(&row);
        }
        self.last_rows.push_back(LastRow {
            line: raw.line,
            is_flawed: raw.flaw.is_some(),
            has_total_label: total_label(raw).is_some(),
            first_column: header
                .names
                .iter()
                .take_while(|name| name.trim().is_empty())
                .count(),
            values,
        });
    }

    /// Whether one of the `last_rows` stands out from all above it, as a closing balance or a disclaimer
    /// does: it has at most half as many values, and another kind of first cell.
    pub fn stands_out(&self, row: &LastRow) -> bool {
        let mut above = self.body;
        for earlier in self
            .last_rows
            .iter()
            .take_while(|earlier| earlier.line < row.line)
        {
            above.add(earlier);
        }

        let is_sparse = above
            .fewest_values
            .is_some_and(|fewest| fewest >= 4 && row.values.len() * 2 <= fewest);
        let starts_differently = match row.first_cell() {
            None => !above.lacks_first_value,
            Some(_) => !row.has_digit_first() && !above.lacks_first_digit,
        };
        above.rows > 1 && is_sparse && starts_differently
    }

    /// A cell as an amount, roughly. One that is none is 0.
    pub fn amount(&self, kind: CellKind, text: &str) -> f64 {
        if !text.contains(char::is_numeric) {
            return 0.0;
        }
        let text = without_currency(text.trim());
        let convention = match Type::Numeric(None).clue(&text) {
            _ if !kind.is_text() => None,
            Clue::Shows(shown) => Some(shown),
            _ => (self.commas_over_points > 0).then_some(Convention::DecimalComma),
        };

        let mut canonical = String::new();
        let spelling = Spelling {
            convention,
            ..Spelling::default()
        };
        match Type::Numeric(None).parse(&text, spelling, &mut canonical) {
            Ok(()) => canonical.parse().unwrap_or(0.0),
            Err(_) => 0.0,
        }
    }
}

impl Body {
    fn add(&mut self, row: &LastRow) {
        self.rows += 1;
        let fewest = self.fewest_values.unwrap_or(usize::MAX);
        self.fewest_values = Some(fewest.min(row.values.len()));
        self.lacks_first_value |= row.first_cell().is_none();
        self.lacks_first_digit |= !row.has_digit_first();
    }
}

impl LastRow {
    fn first_cell(&self) -> Option<&str> {
        let (cell, text) = self.values.first()?;

        (*cell <= self.first_column).then_some(text)
    }

    fn has_digit_first(&self) -> bool {
        self.first_cell()
            .is_some_and(|text| text.contains(|character: char| character.is_ascii_digit()))
    }
}

fn without_currency(text: &str) -> Cow<'_, str> {
    split_currency(text).map_or(text.into(), |(amount, _)| amount.into())
}
