//! What one cell of an `.ods` file holds.
//!
//! See part 3 of <https://docs.oasis-open.org/office/OpenDocument/v1.3/>, `table:table-cell`.

use quick_xml::events::BytesStart;

use super::cell::NO_STORED_RESULT;
use super::open_document_text::CellText;
use super::package::attribute;
use crate::error::Result;
use crate::source::format::raw_row::CellKind;

const VALUE_ATTRIBUTES: [&str; 5] = [
    "office:value",
    "office:string-value",
    "office:date-value",
    "office:time-value",
    "office:boolean-value",
];

pub struct Cell {
    value_type: Option<String>,
    /// The value that an attribute stores. The content then only shows it.
    stored_value: Option<String>,
    is_formula: bool,
    is_marked_as_error: bool,
    pub content: CellText,
}

impl Cell {
    pub fn start(tag: &BytesStart) -> Result<Self> {
        let value_type = attribute(tag, "office:value-type")?;

        // Excel, LibreOffice and Gnumeric each mark an error in a way of their own.
        let is_marked_as_error = value_type.as_deref() == Some("error")
            || attribute(tag, "calcext:value-type")?.as_deref() == Some("error")
            || attribute(tag, "gnm:error-value")?.is_some();

        Ok(Cell {
            stored_value: stored_value(tag, value_type.as_deref())?,
            value_type,
            is_formula: attribute(tag, "table:formula")?.is_some(),
            is_marked_as_error,
            content: CellText::default(),
        })
    }

    /// It is `None` where calamine's reading of the cell holds.
    pub fn value(self) -> Option<(CellKind, String)> {
        if self.is_marked_as_error || self.is_unmarked_error() {
            return Some((CellKind::SpreadsheetError, self.error_name().into()));
        }
        if self.is_uncomputed_formula() {
            return Some((CellKind::Broken, NO_STORED_RESULT.into()));
        }
        if self.has_type("boolean")
            && let Some(truth) = &self.stored_value
        {
            // calamine takes `True` and `1` for false.
            return Some((CellKind::Value, truth.to_lowercase()));
        }

        let is_empty = self.content.text.is_empty() && !self.has_type("string");
        if self.has_stored_value() || is_empty {
            return None;
        }
        Some((CellKind::of_written(&self.content.text), self.content.text))
    }

    fn has_type(&self, name: &str) -> bool {
        self.value_type.as_deref() == Some(name)
    }

    fn has_stored_value(&self) -> bool {
        let stored_value = self.stored_value.as_deref();

        stored_value.is_some_and(|value| !value.is_empty())
    }

    /// OpenOffice stores zero or the empty text for a formula that has failed, and shows the error.
    fn is_unmarked_error(&self) -> bool {
        let stores_nothing = self.stored_value.as_deref() == Some("");
        let has_text_result = self.has_type("string") && !stores_nothing;

        self.is_formula && !has_text_result && is_error_name(&self.content.text)
    }

    fn error_name(&self) -> &str {
        match (self.content.text.trim(), &self.stored_value) {
            ("", Some(stored_value)) => stored_value,
            (shown, _) => shown,
        }
    }

    fn is_uncomputed_formula(&self) -> bool {
        // A formula that has given a text, even the empty one, may have it in a paragraph alone.
        let may_be_text = self.value_type.is_none() || self.has_type("string");
        let shows_result = may_be_text && self.content.has_paragraph;

        self.is_formula && self.stored_value.is_none() && !shows_result
    }
}

fn stored_value(tag: &BytesStart, value_type: Option<&str>) -> Result<Option<String>> {
    if value_type == Some("string") {
        return attribute(tag, "office:string-value");
    }

    for name in VALUE_ATTRIBUTES {
        if let Some(value) = attribute(tag, name)? {
            return Ok(Some(value));
        }
    }
    Ok(None)
}

/// Whether a text has the form of `#DIV/0!` or `Err:502`. The words are in the user's language.
fn is_error_name(text: &str) -> bool {
    if let Some(name) = text.strip_prefix('#') {
        return name.starts_with(char::is_alphabetic);
    }

    let Some((word, code)) = text.split_once(':') else {
        return false;
    };
    let is_word = word.starts_with(char::is_alphabetic);
    let is_code = code.len() == 3 && code.bytes().all(|byte| byte.is_ascii_digit());

    is_word && is_code
}
