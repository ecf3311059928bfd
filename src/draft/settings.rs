//! What a user can tell `init` that a sample cannot.

use crate::error::{Error, ErrorKind, Result};
use crate::model::Dialect;
use crate::value::json::yaml_text;

/// The model's keys that `init` has a flag for.
const FLAGS: [&str; 5] = ["encoding", "delimiter", "sheet", "quote", "escape"];

/// How to read sample files, and what to make of them. The texts are as in a model.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Settings {
    /// Such as `windows-1252`.
    pub encoding: Option<String>,
    /// One character, or `tab`.
    pub delimiter: Option<String>,
    /// `none`, or `"`.
    pub quote: Option<String>,
    /// The character that escapes a quote, such as a backslash.
    pub escape: Option<String>,
    /// A worksheet's name.
    pub sheet: Option<String>,
    /// The first row is data.
    pub lacks_header: bool,
    /// With none, a file with amounts or with no key gets a counter link.
    pub kind: Option<Kind>,
}

/// The table that keeps a file's rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// A counter link, which counts equal rows.
    Counter,
    /// A satellite, which has one row for each key.
    Satellite,
}

impl Settings {
    pub(super) fn dialect(&self) -> Result<Dialect> {
        fn read<T>(text: Option<&str>, read: fn(&str) -> Result<T, String>) -> Result<Option<T>> {
            text.map(read).transpose().map_err(Error::usage)
        }

        Ok(Dialect {
            encoding: read(self.encoding.as_deref(), Dialect::read_encoding)?,
            delimiter: read(self.delimiter.as_deref(), Dialect::read_delimiter)?,
            quoting: read(self.quote.as_deref(), Dialect::read_quote)?.unwrap_or_default(),
            escape: read(self.escape.as_deref(), Dialect::read_escape)?,
            sheet: self.sheet.clone(),
            lacks_header: self.lacks_header,
            ..Dialect::default()
        })
    }

    /// The given settings that apply to delimited text, as lines of a source.
    pub(super) fn lines(&self) -> Vec<String> {
        let given = [
            ("encoding", &self.encoding),
            ("delimiter", &self.delimiter),
            ("quote", &self.quote),
            ("escape", &self.escape),
        ];
        let lines = given
            .into_iter()
            .filter_map(|(key, value)| Some(format!("{key}: {}", yaml_text(value.as_ref()?))));

        lines.collect()
    }
}

/// Rewords a reader's refusal to name the flags of `init`, since there is no model yet whose keys
/// the user could set.
pub fn in_terms_of_flags(error: Error) -> Error {
    if error.kind() != ErrorKind::Refused {
        return error;
    }

    let mut message = error.to_string().replace(
        "leave it out by the source's `skip` or `footer`",
        "remove it from the sample",
    );
    for flag in FLAGS {
        message = message.replace(&format!("the source's `{flag}`"), &format!("--{flag}"));
    }
    if !message.contains(" --") {
        message += ". If the file is sound, say how it is written by --delimiter, --quote, \
                    --encoding, --sheet or --no-header";
    }

    Error::unreadable(message).caused_by(error)
}
