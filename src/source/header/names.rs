//! The names of a file's columns.

use crate::value::{Type, nfc};

#[derive(Clone, Default)]
pub struct Header {
    pub names: Vec<String>,
    /// The names as a table's file has them, before any was replaced by its position.
    pub written: Vec<String>,
    /// The line that it stands on, if the format has lines.
    pub line: Option<u64>,
    /// How many cells it has, with the nameless ones at its end.
    pub width: usize,
    /// How many lines with text stand above it.
    pub title_lines: usize,
    /// In this file `1.250` is one and a quarter, unless other values show otherwise.
    pub point_is_decimal: bool,
    /// It is delimited text or a sheet, which may have rows that are no data.
    pub is_table: bool,
    /// Its rows are JSON objects, each of which may lack some of the names.
    pub is_json: bool,
    /// There is no object to take names from, so the wanted ones stand in.
    pub has_no_rows: bool,
    /// The JSON Pointers of the cells that follow those of the names.
    pub paths: Vec<String>,
    /// For each name, the type that the file declares, if its format has types.
    pub types: Vec<Type>,
    pub setting: FileSetting,
}

/// Where in its file a table was found. A draft writes it down.
#[derive(Clone, Default)]
pub struct FileSetting {
    pub delimiter: Option<u8>,
    pub sheet: Option<String>,
    pub other_sheets: Vec<String>,
    /// A JSON Pointer. It is empty for a document that is the array itself.
    pub records: Option<String>,
    /// The pointers to the document's other arrays of objects.
    pub other_records: Vec<String>,
}

impl Header {
    /// For a format that programs write, whose names stand apart from its rows.
    pub fn of_machine_format(names: Vec<String>) -> Header {
        Header {
            names,
            point_is_decimal: true,
            ..Header::default()
        }
    }

    /// Whether a row has the header's own cells, as in files that were joined with `cat`.
    #[inline]
    pub fn is_repeated_by<'t>(&self, texts: impl Iterator<Item = &'t str>) -> bool {
        let names = if self.written.is_empty() {
            &self.names
        } else {
            &self.written
        };
        let mut pairs = names.iter().zip(texts);
        self.is_table && pairs.all(|(name, text)| name == text.trim_start_matches('\u{feff}'))
    }

    /// For a table whose columns are known by their order.
    pub fn by_position(names: Vec<String>) -> Header {
        Header {
            names,
            is_table: true,
            ..Header::default()
        }
    }
}

/// The name of a column that has none in its file. `cell` counts from 0, and the name from 1.
pub fn name_by_position(cell: usize) -> String {
    format!("column_{}", cell + 1)
}

/// A name without letter case, spaces and punctuation, so that `Item No` matches `item_no`.
pub fn normalize(name: &str) -> String {
    let letters: String = nfc(name)
        .chars()
        .filter(|character| character.is_alphanumeric())
        .flat_map(char::to_lowercase)
        .collect();

    // A name such as `#` or `%` is nothing but punctuation.
    if letters.is_empty() {
        name.trim().into()
    } else {
        letters
    }
}
