//! The first reading of a sample: its header, its last rows, and how it writes numbers.

use std::collections::VecDeque;

use crate::error::Result;
use crate::source::format::{self, CellKind, Chunk, Consumer, POSTGRES_NULL, RawRow};
use crate::source::header::{Header, WantedColumns};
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
    pub repeats_header: bool,
    pub has_postgres_null: bool,
    pub is_sheet: bool,
    /// The numbers with a decimal comma, less those with a point.
    commas_over_points: i64,
}

pub struct LastRow {
    pub line: u64,
    pub is_flawed: bool,
    pub has_total_label: bool,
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
        self.repeats_header |= header
            .names
            .iter()
            .map(String::as_str)
            .eq(raw.texts().take(header.names.len()));
        self.has_postgres_null |= raw.texts().any(|text| text == POSTGRES_NULL);

        for (cell, text) in &values {
            match Type::Numeric(None).clue(&without_currency(text)) {
                _ if !raw.cell(*cell).0.is_text() => {}
                Clue::Shows(Convention::DecimalComma) => self.commas_over_points += 1,
                Clue::Shows(_) => self.commas_over_points -= 1,
                Clue::Nothing | Clue::Ambiguous => {}
            }
        }

        if self.last_rows.len() == LAST_ROWS {
            self.last_rows.pop_front();
        }
        self.last_rows.push_back(LastRow {
            line: raw.line,
            is_flawed: raw.flaw.is_some(),
            has_total_label: total_label(raw).is_some(),
            values,
        });
    }

    /// A cell as an amount, roughly. One that is none is 0.
    pub fn amount(&self, kind: CellKind, text: &str) -> f64 {
        let text = without_currency(text.trim());
        let convention = match Type::Numeric(None).clue(&text) {
            _ if !kind.is_text() => None,
            Clue::Shows(own) => Some(own),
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

fn without_currency(text: &str) -> String {
    split_currency(text).map_or_else(|| text.into(), |(amount, _)| amount)
}
