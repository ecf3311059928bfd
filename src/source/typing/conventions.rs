//! Which way a column writes its numbers or dates, where the model does not say.
//!
//! `1,250` and `3/4/2024` each have two readings. The first value in the file that has only one,
//! such as `1,5` or `31/1/2024`, decides for its whole column.

use std::sync::{Mutex, OnceLock};

use typed_index_collections::TiVec;

use crate::error::{Error, Result};
use crate::source::format::{self, CellKind, Chunk, Consumer, RawRow};
use crate::source::header::{Header, WantedColumns};
use crate::source::input_file::InputFile;
use crate::spill::lock;
use crate::value::{Clue, Convention, Invalid, Type};

/// What is known of the columns of one file.
pub struct Conventions<'a> {
    file: &'a InputFile,
    wanted: &'a WantedColumns<'a>,
    point_is_decimal: bool,
    columns: TiVec<WatchedColumn, ColumnState>,
    /// One survey runs at a time, since it may settle the other columns too.
    survey_lock: Mutex<()>,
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

struct ColumnState {
    ty: Type,
    cell: usize,
    /// Unset until the file has been surveyed, and `None` if no value shows a convention.
    evidence: OnceLock<Option<Evidence>>,
}

/// A convention, and the first line that shows it.
#[derive(Clone, Copy)]
struct Evidence {
    convention: Convention,
    line: u64,
}

impl<'a> Conventions<'a> {
    pub fn new(file: &'a InputFile, wanted: &'a WantedColumns, header: &Header) -> Self {
        Conventions {
            file,
            wanted,
            point_is_decimal: header.point_is_decimal,
            columns: TiVec::new(),
            survey_lock: Mutex::new(()),
        }
    }

    pub fn watch(&mut self, ty: Type, cell: usize) -> WatchedColumn {
        self.columns.push_and_get_key(ColumnState {
            ty,
            cell,
            evidence: OnceLock::new(),
        })
    }

    /// A column's convention, if it has been found already.
    #[inline]
    pub fn known(&self, column: WatchedColumn) -> Option<Convention> {
        let evidence = (*self.columns[column].evidence.get()?)?;

        Some(evidence.convention)
    }

    /// The convention to read a value by, or `None` if it reads the same under any.
    #[inline]
    pub fn for_value(
        &self,
        column: WatchedColumn,
        text: &str,
    ) -> Result<Option<Convention>, Invalid> {
        let column = &self.columns[column];

        let clue = column.ty.clue(text, self.point_is_decimal);
        if clue == Clue::Nothing {
            return Ok(None);
        }

        let evidence = match column.evidence.get() {
            Some(evidence) => *evidence,
            None => self.survey(column),
        };

        match (clue, evidence) {
            (Clue::Shows(own), Some(first)) if own != first.convention => {
                Err(contradiction(column.ty, own, first))
            }
            (Clue::Shows(own), _) => Ok(Some(own)),
            (_, Some(first)) => Ok(Some(first.convention)),
            (_, None) => Err(ambiguity(column.ty)),
        }
    }

    /// Reads the file again from its start, until the column shows its convention. Threads meet
    /// rows in any order, so none of them can know which value is the first.
    #[cold]
    fn survey(&self, asked: &ColumnState) -> Option<Evidence> {
        let _one_at_a_time = lock(&self.survey_lock);

        if asked.evidence.get().is_none() {
            let mut survey = Survey {
                conventions: self,
                asked,
            };

            // An error needs no report here: the main reading meets whatever is wrong.
            let has_seen_all = format::read(self.file, self.wanted, &mut survey).is_ok();
            if has_seen_all {
                for column in &self.columns {
                    column.evidence.get_or_init(|| None);
                }
            }
        }

        *asked.evidence.get_or_init(|| None)
    }

    /// Settles each column whose value in this row is the first to show a convention.
    fn gather_evidence(&self, raw: &RawRow) {
        if raw.flaw.is_some() {
            return;
        }

        for column in &self.columns {
            if column.evidence.get().is_none()
                && let Clue::Shows(convention) = self.clue(column, raw)
            {
                let line = raw.line;
                column
                    .evidence
                    .get_or_init(|| Some(Evidence { convention, line }));
            }
        }
    }

    fn clue(&self, column: &ColumnState, raw: &RawRow) -> Clue {
        let (kind, text) = raw.cell(column.cell);
        let text = text.trim();

        let is_text = matches!(
            kind,
            CellKind::Written | CellKind::Text | CellKind::JsonString
        );
        let null_values = &self.wanted.dialect.null_values;
        if !is_text || null_values.iter().any(|null| null == text) {
            return Clue::Nothing;
        }

        column.ty.clue(text, self.point_is_decimal)
    }
}

struct Survey<'a> {
    conventions: &'a Conventions<'a>,
    asked: &'a ColumnState,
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

        // An error is the only way to stop a format's reader. No user sees this one.
        if self.asked.evidence.get().is_some() {
            return Err(Error::unreadable("the survey has seen enough"));
        }
        Ok(())
    }
}

fn contradiction(ty: Type, own: Convention, first: Evidence) -> Invalid {
    Invalid::from(format!(
        "has {}, where line {} has {}; write the column one way, or set the source's {}",
        describe(own),
        first.line,
        describe(first.convention),
        setting_for(ty)
    ))
}

fn ambiguity(ty: Type) -> Invalid {
    Invalid::from(format!(
        "is ambiguous, and no other value of the column settles it; set the source's {}",
        setting_for(ty)
    ))
}

fn describe(convention: Convention) -> &'static str {
    match convention {
        Convention::DecimalPoint => "a decimal point",
        Convention::DecimalComma => "a decimal comma",
        Convention::DayFirst => "the day first",
        Convention::MonthFirst => "the month first",
    }
}

fn setting_for(ty: Type) -> &'static str {
    if ty.is_number() {
        r#"`decimal: ","` or `decimal: "."`"#
    } else {
        r#"`date_format: "%d/%m/%Y"` or "%m/%d/%Y""#
    }
}
