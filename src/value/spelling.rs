//! The ways in which one value can be written.

use std::borrow::Cow;

/// Why a text is no value of a type. It is worded to follow the quoted text: "is not a number".
pub type Invalid = Cow<'static, str>;

/// How values are spelled. The default is a machine's way: a decimal point and ISO dates.
#[derive(Clone, Copy, Default)]
pub struct Spelling<'a> {
    pub convention: Option<Convention>,
    /// A strftime pattern.
    pub format: Option<&'a str>,
    /// The zone of times that name none.
    pub zone: Option<&'a jiff::tz::TimeZone>,
}

/// A habit of spelling that a whole column must keep to, though not each of its values shows it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Convention {
    DecimalPoint,
    DecimalComma,
    DayFirst,
    MonthFirst,
}

/// What one value says about its column's convention.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Clue {
    /// It reads the same under any, as `12` does.
    Nothing,
    /// It can be read under only one, as `31/1/2024` can.
    Shows(Convention),
    /// It has two readings, as `1,250` has.
    Ambiguous,
}
