//! Text and tables as HTML.

use std::fmt::{self, Write};

use crate::answer::{Answer, Heading, printable};
use crate::error::Result;
use crate::value::Row;

/// Text that stays text in a page.
pub struct Text<'a>(pub &'a str);

impl fmt::Display for Text<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        printable(self.0)
            .chars()
            .try_for_each(|c| if "&<>\"'".contains(c) { write!(f, "&#{};", c as u32) } else { f.write_char(c) })
    }
}

#[derive(Default)]
pub struct Table {
    is_number: Vec<bool>,
    body: String,
}

impl Table {
    /// Adds a row of cells that are HTML already.
    pub fn markup(&mut self, tag: &str, cells: impl IntoIterator<Item = String>) {
        let class = |is_number: &bool| if *is_number { r#" class="number""# } else { "" };
        let cells: String = cells
            .into_iter()
            .zip(&self.is_number)
            .map(|(cell, is_number)| format!("<{tag}{}>{cell}</{tag}>", class(is_number)))
            .collect();
        let _ = writeln!(self.body, "<tr>{cells}</tr>");
    }
}

impl Answer for Table {
    fn begin(&mut self, headings: &[Heading]) -> Result<()> {
        self.is_number = headings.iter().map(|heading| heading.ty.is_number()).collect();
        self.markup("th", headings.iter().map(|heading| Text(&heading.name).to_string()));
        Ok(())
    }

    fn row(&mut self, row: &Row) -> Result<()> {
        self.markup("td", row.iter().map(|cell| Text(cell.unwrap_or_default()).to_string()));
        Ok(())
    }

    fn is_for_people(&self) -> bool {
        true
    }
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "<div class=\"wide\"><table>\n{}</table></div>", self.body)
    }
}
