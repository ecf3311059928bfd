//! Which way a column writes its numbers or dates. The first value in the file that shows it decides.

use std::sync::{Mutex, OnceLock};

use super::Blob;
use super::format::{self, Chunk, Consumer, Header, Kind};
use super::header::Wanted;
use crate::error::{Error, Result};
use crate::spill::lock;
use crate::value::{Clue, Convention, Invalid, Type};

/// A convention, and the line that shows it.
type Evidence = Option<(Convention, u64)>;

pub struct Conventions<'a> {
    blob: &'a Blob,
    wanted: &'a Wanted<'a>,
    point_is_decimal: bool,
    /// The type and cell of each column, and what is known of it.
    columns: Vec<(Type, usize, OnceLock<Evidence>)>,
    surveying: Mutex<()>,
}

fn describe(convention: Convention) -> &'static str {
    match convention {
        Convention::DecimalPoint => "a decimal point",
        Convention::DecimalComma => "a decimal comma",
        Convention::DayFirst => "the day first",
        Convention::MonthFirst => "the month first",
    }
}

impl<'a> Conventions<'a> {
    pub fn new(
        blob: &'a Blob,
        wanted: &'a Wanted,
        header: &Header,
        columns: impl Iterator<Item = (Type, usize)>,
    ) -> Self {
        let columns = columns.map(|(ty, cell)| (ty, cell, OnceLock::new())).collect();
        Conventions { blob, wanted, point_is_decimal: header.point_is_decimal, columns, surveying: Mutex::new(()) }
    }

    #[inline]
    pub fn settled(&self, n: usize) -> Option<Convention> {
        self.columns[n].2.get()?.map(|(convention, _)| convention)
    }

    /// The convention to read a value of the `n`th column by.
    #[inline]
    pub fn of(&self, n: usize, text: &str) -> Result<Option<Convention>, Invalid> {
        let (ty, _, evidence) = &self.columns[n];
        let clue = ty.clue(text, self.point_is_decimal);
        if clue == Clue::Nothing {
            return Ok(None);
        }
        let setting = if ty.is_number() {
            "`decimal: \",\"` or `decimal: \".\"`"
        } else {
            "`date_format: \"%d/%m/%Y\"` or \"%m/%d/%Y\""
        };
        match (clue, evidence.get().copied().unwrap_or_else(|| self.survey(n))) {
            (Clue::Shows(own), Some((first, line))) if own != first => Err(format!(
                "has {}, where line {line} has {}; write the column one way, or set the source's {setting}",
                describe(own),
                describe(first)
            )
            .into()),
            (Clue::Shows(convention), _) | (_, Some((convention, _))) => Ok(Some(convention)),
            _ => {
                Err(format!("is ambiguous, and no other value of the column settles it; set the source's {setting}")
                    .into())
            }
        }
    }

    /// Reads the file again from its start, until the column shows its way. Threads meet rows in any order, so none
    /// of them can know the first.
    #[cold]
    fn survey(&self, n: usize) -> Evidence {
        let _alone = lock(&self.surveying);
        // The main reading reports what is wrong with the file.
        if self.columns[n].2.get().is_none() && format::read(self.blob, self.wanted, &mut Survey(self, n)).is_ok() {
            self.columns.iter().for_each(|(.., evidence)| _ = evidence.set(None));
        }
        *self.columns[n].2.get_or_init(|| None)
    }
}

struct Survey<'a>(&'a Conventions<'a>, usize);

impl Consumer for Survey<'_> {
    fn header(&mut self, _: Header) -> Result<()> {
        Ok(())
    }

    fn chunk(&mut self, chunk: Box<dyn Chunk>) -> Result<()> {
        let Survey(conventions, asked) = self;
        chunk.rows(&mut |raw| {
            for (ty, cell, evidence) in
                conventions.columns.iter().filter(|(.., evidence)| raw.flaw.is_none() && evidence.get().is_none())
            {
                if let (Kind::Written | Kind::Text | Kind::JsonString, text) = raw.cell(*cell)
                    && !conventions.wanted.dialect.null_values.iter().any(|null| null == text.trim())
                    && let Clue::Shows(convention) = ty.clue(text.trim(), conventions.point_is_decimal)
                {
                    _ = evidence.set(Some((convention, raw.line)));
                }
            }
            Ok(())
        })?;
        conventions.columns[*asked].2.get().map_or(Ok(()), |_| Err(Error::refused("the survey has seen enough")))
    }
}
