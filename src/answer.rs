//! Where a result's rows go, one at a time.

use crate::error::Result;
use crate::value::{Row, Type};

#[derive(Clone, Debug)]
pub struct Heading {
    pub name: String,
    pub ty: Type,
}

impl Heading {
    pub fn new(name: impl AsRef<str>, ty: Type) -> Heading {
        Heading { name: name.as_ref().into(), ty }
    }
}

pub fn headings<const N: usize>(columns: [(&str, Type); N]) -> [Heading; N] {
    columns.map(|(name, ty)| Heading::new(name, ty))
}

pub trait Answer {
    /// Starts a result, and ends any before it.
    fn begin(&mut self, headings: &[Heading]) -> Result<()>;

    fn row(&mut self, row: &Row) -> Result<()>;

    /// Something that the reader should know, and that is no part of the result.
    fn note(&mut self, _note: String) {}

    /// People read it, not a program, so a cell may be a phrase such as `10 → 12`.
    fn is_for_people(&self) -> bool {
        false
    }
}

/// A whole result, in memory.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Rows {
    /// The names of the columns.
    pub columns: Vec<String>,
    /// Each value as text, or `None` for NULL.
    pub rows: Vec<Vec<Option<String>>>,
}

impl Rows {
    /// Gives the rows on as text, if there is a result at all.
    pub(crate) fn replay(&self, out: &mut dyn Answer) -> Result<()> {
        if !self.columns.is_empty() {
            out.begin(&self.columns.iter().map(|name| Heading::new(name, Type::Text)).collect::<Vec<_>>())?;
        }
        self.rows.iter().try_for_each(|row| out.row(&row.iter().map(Option::as_ref).collect()))
    }
}

impl Answer for Rows {
    fn begin(&mut self, headings: &[Heading]) -> Result<()> {
        *self = Rows { columns: headings.iter().map(|heading| heading.name.clone()).collect(), rows: vec![] };
        Ok(())
    }

    fn row(&mut self, row: &Row) -> Result<()> {
        self.rows.push(row.iter().map(|cell| cell.map(String::from)).collect());
        Ok(())
    }
}

/// Whether a terminal would act on it, or reorder text by it, and not show it.
pub fn is_active(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202E}' | '\u{2066}'..='\u{2069}')
}

/// Text with such characters spelled out.
pub fn printable(text: &str) -> std::borrow::Cow<'_, str> {
    let spell = |c: char| if is_active(c) { c.escape_default().collect() } else { String::from(c) };
    if text.contains(is_active) { text.chars().map(spell).collect() } else { text.into() }
}
