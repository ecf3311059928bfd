//! Holding a file's rows against its trailer: the row that has their totals.

use bigdecimal::{BigDecimal, Zero};

use crate::error::{Error, Result};
use crate::expression::number_text;
use crate::index::ColumnIndex;
use crate::model::{Source, Trailer};
use crate::value::{Invalid, Line};

/// What some of a file's rows add up to, and the trailers among them.
#[derive(Default)]
pub struct FileTotals {
    rows: u64,
    /// A row that cannot be read is reported as such, and leaves the sums unknown.
    has_unreadable_amount: bool,
    /// One for each of the trailer's `sums`.
    sums: Vec<BigDecimal>,
    trailers: Vec<FoundTrailer>,
}

pub struct FoundTrailer {
    pub line: u64,
    /// Its value in each of the [`stated_columns`], as canonical text.
    pub values: Vec<Result<Option<String>, Invalid>>,
}

/// The columns in which a trailer has its sums, and then the one with its number of rows.
pub fn stated_columns(trailer: &Trailer) -> impl Iterator<Item = ColumnIndex> {
    trailer.sums.iter().copied().chain(trailer.rows)
}

impl FileTotals {
    pub fn add_row(&mut self, trailer: &Trailer, line: &Line) {
        self.rows += 1;
        self.has_unreadable_amount |= !line.can_read(trailer.sums.iter().copied());
        self.sums.resize(trailer.sums.len(), BigDecimal::zero());

        for (sum, &column) in self.sums.iter_mut().zip(&trailer.sums) {
            if let Ok(value) = line.row.text(column).parse::<BigDecimal>() {
                *sum += value;
            }
        }
    }

    pub fn add_trailer(&mut self, found: FoundTrailer) {
        self.trailers.push(found);
    }

    pub fn merge(&mut self, other: FileTotals) {
        self.rows += other.rows;
        self.has_unreadable_amount |= other.has_unreadable_amount;
        self.trailers.extend(other.trailers);

        self.sums
            .resize(self.sums.len().max(other.sums.len()), BigDecimal::zero());
        for (sum, other) in self.sums.iter_mut().zip(other.sums) {
            *sum += other;
        }
    }

    /// Refuses a whole file unless it has exactly one trailer, and that agrees with its rows.
    pub fn check(mut self, source: &Source, trailer: &Trailer) -> Result<()> {
        let name = |column: ColumnIndex| &source.columns[column].name;

        self.trailers.sort_by_key(|trailer| trailer.line);
        let found = match &self.trailers[..] {
            [found] => found,
            [] => {
                return Err(Error::unreadable(format!(
                    "it has no trailer, which is a row whose `{}` fits the source's `totals`; it may \
                     be cut off, so have it delivered again",
                    name(trailer.column)
                )));
            }
            [first, second, ..] => {
                return Err(Error::unreadable(format!(
                    "lines {} and {} are both trailers; give each file by itself, or narrow the \
                     `matches` of the source's `totals`",
                    first.line, second.line
                )));
            }
        };

        self.sums.resize(trailer.sums.len(), BigDecimal::zero());
        self.sums.push(self.rows.into());

        for (place, column) in stated_columns(trailer).enumerate() {
            let at = format!("line {}, the trailer: `{}`", found.line, name(column));
            let stated = found.values[place]
                .as_ref()
                .map_err(|why| Error::unreadable(format!("{at} {why}")))?;
            let shown = stated.as_deref().unwrap_or("empty");
            let stated = stated.as_deref().unwrap_or("0");

            let actual = number_text(&self.sums[place], 0);
            let is_reported_by_row = self.has_unreadable_amount && !source.rules.quarantine;
            if stated != actual && !is_reported_by_row {
                let what = if place < trailer.sums.len() {
                    "the rows add up to"
                } else {
                    "the number of rows is"
                };
                return Err(Error::unreadable(format!(
                    "{at} is {shown}, but {what} {actual}; rows are missing or wrong, so have the \
                     file delivered again"
                )));
            }
        }

        Ok(())
    }
}
