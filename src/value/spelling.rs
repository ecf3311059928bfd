//! The ways in which one value can be written.

use std::borrow::Cow;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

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
    /// With none, a time that comes twice in that zone is refused.
    pub fold: Option<Fold>,
}

/// Which of the two is meant, when clocks go back and an hour comes twice.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Fold {
    /// The first time, in summer time.
    Earlier,
    /// The second time.
    Later,
}

/// A habit of spelling that a whole column must keep to, though not each of its values shows it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Convention {
    DecimalPoint,
    DecimalComma,
    DayFirst,
    MonthFirst,
    /// A decimal as Debezium encodes it by default. Its text may consist of digits by chance.
    Base64,
}

impl Convention {
    pub const ALL: [Convention; 5] = [
        Convention::DecimalPoint,
        Convention::DecimalComma,
        Convention::DayFirst,
        Convention::MonthFirst,
        Convention::Base64,
    ];

    /// The conventions that would give the same text another meaning.
    pub fn rivals(self) -> &'static [Convention] {
        match self {
            Convention::DecimalPoint => &[Convention::DecimalComma, Convention::Base64],
            Convention::DecimalComma | Convention::Base64 => &[Convention::DecimalPoint],
            Convention::DayFirst => &[Convention::MonthFirst],
            Convention::MonthFirst => &[Convention::DayFirst],
        }
    }

    pub fn describe(self) -> &'static str {
        match self {
            Convention::DecimalPoint => "a decimal point",
            Convention::DecimalComma => "a decimal comma",
            Convention::DayFirst => "the day first",
            Convention::MonthFirst => "the month first",
            Convention::Base64 => "base64",
        }
    }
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
