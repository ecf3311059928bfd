//! Where a source's rows come from, and how they are spelled there.

use std::time::Duration;

use encoding_rs::Encoding;
use regex_lite::Regex;

use super::ident::Ident;
use super::query::Query;
use crate::index::{ColumnIndex, InputIndex};
use crate::value::Convention;
use crate::value::time::Span;

/// Files, a query or a program. A source with several inputs joins them, or takes the rows of all.
#[derive(Clone, Debug)]
pub struct Input {
    pub name: Ident,
    /// The pattern of its files' paths.
    pub files: Option<String>,
    /// The pattern of the marker file that says that a file is complete.
    pub ready: Option<String>,
    pub query: Option<Query>,
    /// A program and its arguments, if it is one.
    pub command: Vec<String>,
    /// How long its query or program may take.
    pub timeout: Option<Span>,
    /// Its bucket may be read with the role of the machine.
    pub uses_instance_role: bool,
    /// The columns that `files` names in braces, in their order there.
    pub path_columns: Vec<ColumnIndex>,
    /// Headers that differ in this input.
    pub headers: Vec<(ColumnIndex, String)>,
    pub dialect: Dialect,
}

impl Input {
    /// An input that no model declares. Its rows are handed over.
    pub fn bare(name: &Ident) -> Input {
        Input {
            name: name.clone(),
            files: None,
            ready: None,
            query: None,
            command: Vec::new(),
            timeout: None,
            uses_instance_role: false,
            path_columns: Vec::new(),
            headers: Vec::new(),
            dialect: Dialect::default(),
        }
    }

    pub fn time_limit(&self) -> Option<Duration> {
        self.timeout
            .map(|span| Duration::from_micros(span.0.unsigned_abs()))
    }

    /// Its rows are fetched anew for each load.
    pub fn is_extracted(&self) -> bool {
        self.query.is_some() || !self.command.is_empty()
    }
}

/// What stands before `://` in a URL.
pub fn scheme_of(text: &str) -> Option<&str> {
    let (scheme, _) = text.split_once("://")?;

    scheme
        .bytes()
        .all(|byte| byte.is_ascii_alphanumeric() || byte == b'+')
        .then_some(scheme)
}

/// What a file cannot say of itself.
#[derive(Clone, Debug, Default)]
pub struct Dialect {
    pub delimiter: Option<u8>,
    pub encoding: Option<&'static Encoding>,
    pub decimal: Option<Convention>,
    pub date_format: Option<String>,
    pub null_values: Vec<String>,
    pub sheet: Option<String>,
    /// Its columns stand in the model's order.
    pub lacks_header: bool,
    pub quoting: Quoting,
    /// Inside quotes, it stands before a quote or itself.
    pub escape: Option<u8>,
    /// A JSON Pointer to the array of rows.
    pub records: Option<String>,
    pub skip: Vec<(ColumnIndex, SkipTest)>,
    /// So many of the last rows are no data.
    pub footer: usize,
}

/// How a delimited file writes a value that holds its delimiter or a line break.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Quoting {
    /// In double quotes. A cell that seems to hold whole rows is refused.
    #[default]
    Usual,
    /// In double quotes, whatever it holds.
    Trusted,
    /// Not at all.
    None,
    /// By backslashes, as in PostgreSQL's text format.
    Backslashes,
}

/// What a cell has in a row that is no data.
#[derive(Clone, Debug)]
pub enum SkipTest {
    Empty,
    /// The whole cell matches this pattern.
    Matches(Regex),
}

impl SkipTest {
    /// A regular expression that must match a whole cell. The pattern is first checked by itself,
    /// because a stray `)` in it would close the bracket that is put around it.
    pub fn whole_cell(pattern: &str) -> Result<Regex, regex_lite::Error> {
        Regex::new(pattern)?;

        Regex::new(&format!("^(?:{pattern})$"))
    }

    pub fn holds(&self, cell: &str) -> bool {
        match self {
            SkipTest::Empty => cell.is_empty(),
            SkipTest::Matches(pattern) => pattern.is_match(cell),
        }
    }
}

/// Reading the settings that `init` takes too. An error says what to write.
impl Dialect {
    pub fn read_delimiter(text: &str) -> Result<u8, String> {
        match text.as_bytes() {
            b"tab" | b"\\t" => Ok(b'\t'),
            &[byte] if !b"\"\r\n".contains(&byte) => Ok(byte),
            _ => Err(
                "`delimiter` is one ASCII character in quotes, such as \";\", or the word tab"
                    .into(),
            ),
        }
    }

    /// The labels are those of <https://encoding.spec.whatwg.org/#names-and-labels>.
    pub fn read_encoding(label: &str) -> Result<&'static Encoding, String> {
        Encoding::for_label_no_replacement(label.as_bytes()).ok_or_else(|| {
            format!("`{label}` is no known encoding; write one like windows-1252, gbk or utf-16le")
        })
    }

    pub fn read_escape(text: &str) -> Result<u8, String> {
        match text.as_bytes() {
            &[byte] if byte.is_ascii_punctuation() => Ok(byte),
            _ => Err("`escape` is one sign in single quotes, such as '\\'".into()),
        }
    }

    pub fn read_quote(text: &str) -> Result<Quoting, String> {
        match text {
            "\"" => Ok(Quoting::Trusted),
            "none" => Ok(Quoting::None),
            _ => Err("`quote` is '\"' or none".into()),
        }
    }
}

/// Adds the columns of the input `right` to the rows of `left`.
#[derive(Clone, Debug)]
pub struct Join {
    pub left: InputIndex,
    pub right: InputIndex,
    pub on: Vec<ColumnIndex>,
    /// A left row with no partner stays, with NULLs.
    pub keeps_unmatched: bool,
    /// A left row with no partner is left out. With neither of the two, it is a bad row.
    pub drops_unmatched: bool,
    /// A left row may have several partners, and then gives a row with each.
    pub multiply: bool,
}
