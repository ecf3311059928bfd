//! A table with aligned columns, for people.

use rawvault::{Heading, printable};
use unicode_width::UnicodeWidthStr;

/// The columns are as wide as this many rows need. Later rows stream, so memory stays bounded.
const MEASURED_ROWS: usize = 1_000;

/// A wider cell is written whole, but the other rows are not padded to it.
const WIDEST_COLUMN: usize = 80;

const GUTTER: &str = "  ";

pub enum Table {
    /// The first rows are held back until the widths are known.
    Measuring {
        rows: Vec<Vec<String>>,
    },
    Streaming {
        widths: Vec<usize>,
    },
}

impl Table {
    pub fn new() -> Table {
        Table::Measuring { rows: Vec::new() }
    }

    /// Takes a row, and returns the text that can be written now.
    pub fn add(&mut self, headings: &[Heading], values: &[Option<&str>]) -> String {
        let cells = values.iter().map(|value| printable(value.unwrap_or("")));

        match self {
            Table::Streaming { widths } => line(headings, widths, cells),
            Table::Measuring { rows } => {
                rows.push(cells.map(String::from).collect());
                if rows.len() < MEASURED_ROWS {
                    return String::new();
                }
                self.release(headings)
            }
        }
    }

    /// Settles the widths, and returns all that was held back.
    pub fn release(&mut self, headings: &[Heading]) -> String {
        let Table::Measuring { rows } = self else {
            return String::new();
        };

        let names: Vec<_> = headings
            .iter()
            .map(|heading| printable(&heading.name))
            .collect();
        let mut widths = Vec::new();
        for (column, name) in names.iter().enumerate() {
            let cell_widths = rows.iter().map(|row| row[column].width());
            let widest = cell_widths.fold(name.width(), usize::max);
            widths.push(widest.min(WIDEST_COLUMN));
        }

        let rule = widths.iter().map(|&width| "-".repeat(width));
        let mut text = line(headings, &widths, names);
        text += &line(headings, &widths, rule);
        for row in rows {
            text += &line(headings, &widths, row);
        }

        *self = Table::Streaming { widths };
        text
    }
}

/// Numbers are aligned to the right, and all else to the left.
fn line(
    headings: &[Heading],
    widths: &[usize],
    cells: impl IntoIterator<Item = impl AsRef<str>>,
) -> String {
    let mut line = String::new();

    for ((heading, width), cell) in headings.iter().zip(widths).zip(cells) {
        let cell = cell.as_ref();
        let padding = " ".repeat(width.saturating_sub(cell.width()));

        if heading.is_number() {
            line.extend([&padding, cell, GUTTER]);
        } else {
            line.extend([cell, &padding, GUTTER]);
        }
    }

    format!("{}\n", line.trim_end_matches(' '))
}
