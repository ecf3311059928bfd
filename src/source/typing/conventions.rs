//! Finding the convention by which a column's ambiguous values are read.
//!
//! It comes from the model, from the input's earlier loads, from the column's other values, or else
//! from the file's other columns. `evidence` refuses the file if the first three disagree.

use std::collections::BTreeSet;

use typed_index_collections::TiVec;

use super::evidence::{Evidence, Expectation, Settlement};
use crate::error::{Error, Result};
use crate::ledger::Habits;
use crate::model::{Column, Dialect};
use crate::source::format::{CellKind, Chunk, Consumer, RawRow, decimal_clue, stop_reading};
use crate::source::header::{Header, WantedColumns};
use crate::source::input_file::InputFile;
use crate::source::no_data::{SkippedRows, read_above_footer};
use crate::value::number::split_currency;
use crate::value::{Clue, Convention, time};

/// What is known of the columns of one file. All threads share it.
pub struct Conventions<'a> {
    file: &'a InputFile,
    wanted: &'a WantedColumns<'a>,
    skipped: SkippedRows<'a>,
    point_is_decimal: bool,
    columns: TiVec<WatchedColumn, Watched<'a>>,
}

/// One of the columns that were given to [`Conventions::watch`].
#[derive(Clone, Copy)]
pub struct WatchedColumn(usize);

impl From<usize> for WatchedColumn {
    fn from(position: usize) -> Self {
        WatchedColumn(position)
    }
}

impl From<WatchedColumn> for usize {
    #[inline]
    fn from(column: WatchedColumn) -> Self {
        column.0
    }
}

struct Watched<'a> {
    column: &'a Column,
    cell: usize,
    /// Its name among the [`Habits`].
    key: String,
    evidence: Evidence,
}

/// The conventions, as one row sees them.
#[derive(Clone, Copy)]
pub struct RowConventions<'c> {
    all: &'c Conventions<'c>,
    line: u64,
}

impl<'a> Conventions<'a> {
    pub fn new(
        file: &'a InputFile,
        wanted: &'a WantedColumns,
        header: &Header,
        skipped: SkippedRows<'a>,
    ) -> Self {
        Conventions {
            file,
            wanted,
            skipped,
            point_is_decimal: header.point_is_decimal,
            columns: TiVec::new(),
        }
    }

    /// `recorded` has the column's earlier habits under `key`.
    pub fn watch(
        &mut self,
        column: &'a Column,
        cell: usize,
        key: String,
        recorded: &Habits,
    ) -> WatchedColumn {
        let recorded = recorded.0.get(&key).cloned().unwrap_or_default();

        let convention = match written_convention(column, self.wanted.dialect) {
            Some(written) => Expectation::Written(written),
            None => Expectation::Recorded(recorded.conventions),
        };
        let currency = match &column.currency {
            Some(written) => Expectation::Written(written.clone()),
            None => Expectation::Recorded(recorded.currencies),
        };

        let evidence = Evidence::new(convention, currency);
        self.columns.push_and_get_key(Watched {
            column,
            cell,
            key,
            evidence,
        })
    }

    #[inline]
    pub fn of_row(&self, raw: &RawRow) -> RowConventions<'_> {
        RowConventions {
            all: self,
            line: raw.line,
        }
    }

    /// Whether earlier loads have had this column in base64.
    pub fn had_base64(&self, column: WatchedColumn, recorded: &Habits) -> bool {
        let habits = recorded.0.get(&self.columns[column].key);
        habits.is_some_and(|habits| habits.conventions.contains(&Convention::Base64))
    }

    /// Once the whole file is read: adds its habits, or refuses it.
    pub fn conclude(&self, habits: &mut Habits) -> Result<()> {
        for Watched {
            column,
            key,
            evidence,
            ..
        } in &self.columns
        {
            let setting = if column.ty.is_number() && self.wanted.debezium_placeholder().is_some() {
                r#"`decimal: base64`, or under decimal.handling.mode=string `decimal: "."`"#
            } else if column.ty.is_number() {
                r#"`decimal: ","` or `decimal: "."`"#
            } else {
                r#"`date_format: "%d/%m/%Y"` or "%m/%d/%Y""#
            };

            let shown = evidence
                .conclude(setting)
                .map_err(|why| Error::unreadable(format!("column `{}`: {why}", column.name)))?;
            habits.add(key, &shown);
        }

        Ok(())
    }

    /// The convention for a column's ambiguous values, of which `text` is the first to be met.
    #[cold]
    fn settle(&self, asked: &Watched, text: &str) -> Option<Convention> {
        // Threads meet rows in any order, so only a separate reading can tell that the file has no
        // evidence. An error needs no report here: the main reading meets whatever is wrong.
        if asked.evidence.convention().is_none() {
            let mut survey = Survey {
                conventions: self,
                asked,
            };
            let _ = read_above_footer(self.file, self.wanted, &mut survey);
        }

        asked
            .evidence
            .convention()
            .or_else(|| self.of_other_columns(asked, text))
    }

    fn of_other_columns(&self, asked: &Watched, text: &str) -> Option<Convention> {
        let is_number = asked.column.ty.is_number();
        let alike = self
            .columns
            .iter()
            .filter(|other| other.column.ty.is_number() == is_number);
        let shown: BTreeSet<Convention> = alike.flat_map(|other| other.evidence.shown()).collect();

        match shown.len() {
            0 if is_number && self.point_is_decimal && text.contains('.') => {
                Some(Convention::DecimalPoint)
            }
            1 => shown.first().copied(),
            _ => None,
        }
    }

    fn gather_evidence(&self, raw: &RawRow) {
        if raw.flaw.is_some() || self.skipped.has(raw) {
            return;
        }

        for Watched {
            column,
            cell,
            evidence,
            ..
        } in &self.columns
        {
            let (kind, text) = raw.cell(*cell);
            if kind == CellKind::DebeziumDecimal
                && let Clue::Shows(convention) = decimal_clue(text)
            {
                evidence.note(convention, raw.line);
            }

            let text = text.trim();
            if !kind.is_text() || column.means_null(self.wanted.dialect, text) {
                continue;
            }

            let amount = column
                .ty
                .is_number()
                .then(|| split_currency(text))
                .flatten();
            let text = amount.as_ref().map_or(text, |(amount, _)| amount);
            if let Clue::Shows(convention) = column.ty.clue(text) {
                evidence.note(convention, raw.line);
            }
        }
    }
}

impl RowConventions<'_> {
    /// The convention to read a value by, or `None` if it reads the same under any.
    #[inline]
    pub fn for_value(self, column: WatchedColumn, text: &str) -> Option<Convention> {
        let clue = self.all.columns[column].column.ty.clue(text);
        self.by_clue(column, clue, text)
    }

    /// As [`RowConventions::for_value`], for a value whose clue is known.
    #[inline]
    pub fn by_clue(self, column: WatchedColumn, clue: Clue, text: &str) -> Option<Convention> {
        let watched = &self.all.columns[column];
        match clue {
            Clue::Nothing => None,
            Clue::Shows(convention) => {
                watched.evidence.note(convention, self.line);
                Some(convention)
            }
            Clue::Ambiguous => {
                let settle = || Settlement {
                    line: self.line,
                    text: text.into(),
                    convention: self.all.settle(watched, text),
                };
                watched.evidence.settlement.get_or_init(settle).convention
            }
        }
    }

    /// For the shortcut: whether a plain number with a point can be read as it stands.
    #[inline]
    pub fn has_decimal_point(self, column: WatchedColumn, number: &str) -> bool {
        let evidence = &self.all.columns[column].evidence;

        let could_group_thousands = matches!(number.as_bytes(), [.., b'.', _, _, _]);
        if could_group_thousands {
            let settlement = evidence.settlement.get();
            return settlement
                .is_some_and(|settlement| settlement.convention == Some(Convention::DecimalPoint));
        }

        evidence.note(Convention::DecimalPoint, self.line);
        true
    }

    pub fn note_currency(self, column: WatchedColumn, currency: &str) {
        self.all.columns[column]
            .evidence
            .note_currency(currency, self.line);
    }
}

pub fn written_convention(column: &Column, dialect: &Dialect) -> Option<Convention> {
    if column.ty.is_number() {
        return dialect.decimal;
    }

    time::convention_of(column.format.as_ref().or(dialect.date_format.as_ref())?)
}

/// Gathers evidence from a file's rows, until the `asked` column has shown its convention.
struct Survey<'a> {
    conventions: &'a Conventions<'a>,
    asked: &'a Watched<'a>,
}

impl Consumer for Survey<'_> {
    fn header(&mut self, _: Header) -> Result<()> {
        Ok(())
    }

    fn chunk(&mut self, chunk: Box<dyn Chunk>) -> Result<()> {
        chunk.rows(&mut |raw| {
            self.conventions.gather_evidence(&raw);
            Ok(())
        })?;

        if self.asked.evidence.convention().is_some() {
            return Err(stop_reading());
        }
        Ok(())
    }
}
