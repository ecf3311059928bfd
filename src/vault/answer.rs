//! How a result reaches the caller.

use std::io;

use crate::answer::{self as internal, Heading, Rows};
use crate::columnar::ParquetFile;
use crate::error::{Error, Result};
use crate::value::Row;
use crate::workbook::Workbook;

/// Takes a result row by row, so that it need not fit in memory. [`Rows`] collects one that does.
///
/// If a method fails, the question ends with an error of kind
/// [`Unavailable`](crate::ErrorKind::Unavailable), whose source is that failure.
///
/// ```
/// use std::io::{self, Write};
///
/// struct TabSeparated(io::Stdout);
///
/// impl rawvault::Answer for TabSeparated {
///     fn begin(&mut self, _headings: &[rawvault::Heading]) -> io::Result<()> {
///         Ok(())
///     }
///
///     fn row(&mut self, cells: &[Option<&str>]) -> io::Result<()> {
///         let cells: Vec<&str> = cells.iter().map(|cell| cell.unwrap_or("NULL")).collect();
///         writeln!(self.0, "{}", cells.join("\t"))
///     }
/// }
/// ```
pub trait Answer {
    /// Starts a result, and ends any before it. Only SQL of several statements gives several.
    fn begin(&mut self, headings: &[Heading]) -> io::Result<()>;

    /// Takes a row, with a cell for each heading: its value as text, or `None` for NULL.
    fn row(&mut self, cells: &[Option<&str>]) -> io::Result<()>;

    /// Takes something that the reader should know, and that is no part of the result. By default
    /// it is dropped.
    fn note(&mut self, _note: String) {}

    /// Whether people read the result, so that a cell may be a phrase such as `10 → 12`. By default
    /// a program does.
    fn is_for_people(&self) -> bool {
        false
    }
}

/// Keeps the last result.
impl Answer for Rows {
    fn begin(&mut self, headings: &[Heading]) -> io::Result<()> {
        let names = headings.iter().map(|heading| heading.name.clone());

        self.columns = names.collect();
        self.rows.clear();
        Ok(())
    }

    fn row(&mut self, cells: &[Option<&str>]) -> io::Result<()> {
        let owned = cells.iter().map(|cell| cell.map(String::from));

        self.rows.push(owned.collect());
        Ok(())
    }
}

impl Answer for Workbook {
    fn begin(&mut self, headings: &[Heading]) -> io::Result<()> {
        self.add_sheet(headings)
    }

    fn row(&mut self, cells: &[Option<&str>]) -> io::Result<()> {
        self.add_row(cells)
    }
}

impl Answer for ParquetFile {
    fn begin(&mut self, headings: &[Heading]) -> io::Result<()> {
        self.set_headings(headings)
    }

    fn row(&mut self, cells: &[Option<&str>]) -> io::Result<()> {
        self.add_row(cells)
    }
}

/// Passes the crate's rows on to a caller's [`Answer`].
pub(super) struct Adapter<'a>(pub &'a mut dyn Answer);

impl internal::Answer for Adapter<'_> {
    fn begin(&mut self, headings: &[Heading]) -> Result<()> {
        self.0.begin(headings).map_err(unwritable)
    }

    fn row(&mut self, row: &Row) -> Result<()> {
        let cells: Vec<Option<&str>> = row.iter().collect();

        self.0.row(&cells).map_err(unwritable)
    }

    fn note(&mut self, note: String) {
        self.0.note(note);
    }

    fn is_for_people(&self) -> bool {
        self.0.is_for_people()
    }
}

fn unwritable(error: io::Error) -> Error {
    let message = format!("cannot write the result: {error}");

    // Trying again cannot help a result that its format has no room for.
    if error.kind() == io::ErrorKind::InvalidInput {
        return Error::usage(message).caused_by(error);
    }
    Error::unavailable(message).caused_by(error)
}
