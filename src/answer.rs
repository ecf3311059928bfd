//! Where a result's rows go, one at a time.

use std::borrow::Cow;

use crate::error::Result;
use crate::value::{Row, Type, json};

/// Takes rows inside the crate. A caller's own [`crate::Answer`] is adapted to it, so that [`Row`]
/// is no part of the public API.
pub trait Answer {
    /// Starts a result, and ends any before it.
    fn begin(&mut self, headings: &[Heading]) -> Result<()>;

    fn row(&mut self, row: &Row) -> Result<()>;

    /// A row that adds up those before it.
    fn total(&mut self, row: &Row) -> Result<()> {
        self.row(row)
    }

    /// Something that the reader should know, and that is no part of the result.
    fn note(&mut self, _note: String) {}

    /// Whether people read it, so that a cell may be a phrase such as `10 → 12`.
    fn is_for_people(&self) -> bool {
        false
    }
}

/// A column of a result.
#[derive(Clone, Debug)]
pub struct Heading {
    /// Its name. Two columns of a result may have the same one.
    pub name: String,
    pub(crate) ty: Type,
    /// There is one if its values are amounts, and not numbers that name something.
    pub(crate) precision: Option<Precision>,
}

/// Which of an amount's digits mean something.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Precision {
    Exact,
    /// The last ones come from a division or from a double.
    Approximate,
}

impl Heading {
    pub(crate) fn new(name: impl AsRef<str>, ty: Type) -> Heading {
        Heading {
            name: name.as_ref().into(),
            ty,
            precision: None,
        }
    }

    pub(crate) fn amount(name: impl AsRef<str>, precision: Precision) -> Heading {
        Heading {
            precision: Some(precision),
            ..Heading::number(name.as_ref())
        }
    }

    /// A column of text.
    pub fn text(name: &str) -> Heading {
        Heading::new(name, Type::Text)
    }

    /// A column of numbers.
    pub fn number(name: &str) -> Heading {
        Heading::new(name, Type::Numeric(None))
    }

    /// A column of JSON documents.
    pub fn json(name: &str) -> Heading {
        Heading::new(name, Type::Jsonb)
    }

    /// Whether its values are free text, and not the spelling of a number, a date or the like.
    pub fn is_text(&self) -> bool {
        self.ty == Type::Text
    }

    /// Whether its values are numbers.
    pub fn is_number(&self) -> bool {
        self.ty.is_number()
    }

    /// One of its values as a member of a JSON object, such as `"price": 10.00`.
    ///
    /// A number keeps all of its digits. Characters that a terminal would act on are escaped.
    pub fn json_member(&self, value: Option<&str>) -> String {
        let name = json::quote(&self.name);
        let value = json::value(self.ty, value);
        let member = format!("{name}: {value}");
        if !member.contains(is_unprintable) {
            return member;
        }

        escaped(&member, |character| {
            format!("\\u{:04x}", u32::from(character))
        })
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

/// Some values that together name a group, such as `DE EUR`.
pub(crate) fn describe_values(values: &Row) -> String {
    Vec::from_iter(values.iter().map(|value| value.unwrap_or("NULL"))).join(" ")
}

/// Spells out each character that a terminal would act on or reorder text by, as in `\u{1b}`.
///
/// Values and error messages hold text from the sources, so pass them through this to show them.
pub fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(is_unprintable) {
        return text.into();
    }

    escaped(text, |character| character.escape_default().to_string()).into()
}

/// Control characters, Unicode's line separators, and the formatting characters of
/// <https://www.unicode.org/reports/tr9/> that embed, override or isolate a direction.
fn is_unprintable(character: char) -> bool {
    character.is_control() || matches!(character, '\u{2028}'..='\u{202E}' | '\u{2066}'..='\u{2069}')
}

fn escaped(text: &str, escape: impl Fn(char) -> String) -> String {
    let mut escaped = String::new();

    for character in text.chars() {
        if is_unprintable(character) {
            escaped += &escape(character);
        } else {
            escaped.push(character);
        }
    }

    escaped
}
