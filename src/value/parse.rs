//! From a value's spelling to its canonical text.

use super::{Invalid, Type, json, number, time};

/// A habit of spelling that one value may not show, but a column must keep to.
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
    /// It reads the same under any.
    Nothing,
    Shows(Convention),
    /// It has two readings.
    Ambiguous,
}

/// How values are spelled. The default is a machine's way: a decimal point and ISO dates.
#[derive(Clone, Copy, Default)]
pub struct Spelling<'a> {
    pub convention: Option<Convention>,
    /// A strftime pattern.
    pub format: Option<&'a str>,
    /// The zone of times that name none.
    pub zone: Option<&'a jiff::tz::TimeZone>,
}

impl Type {
    /// With `point_is_decimal`, as in a comma-separated file, `1.250` is no riddle.
    #[inline]
    pub fn clue(self, text: &str, point_is_decimal: bool) -> Clue {
        match self {
            _ if self.is_number() => number::clue(text, point_is_decimal),
            _ if self.has_date() => time::clue(text),
            _ => Clue::Nothing,
        }
    }

    /// Appends the canonical text of `text`. Nothing is rounded, cut or guessed.
    #[inline]
    pub fn parse(self, text: &str, spelling: Spelling, out: &mut String) -> Result<(), Invalid> {
        match self {
            Type::Text if super::any_byte(text, |byte| byte == 0) => {
                return Err("holds a NUL character, which PostgreSQL cannot store; remove it at the source".into());
            }
            Type::Text => out.push_str(text),
            Type::Integer | Type::Bigint | Type::Numeric(_) | Type::Double => {
                number::parse(self, text, spelling.convention == Some(Convention::DecimalComma), out)?;
            }
            Type::Date | Type::Time | Type::Timestamp | Type::Timestamptz => time::parse(self, text, spelling, out)?,
            Type::Boolean => out.push_str(boolean(text)?),
            Type::Uuid => {
                let uuid = uuid::Uuid::try_parse(text).map_err(|_| "is not a UUID")?;
                out.push_str(uuid.hyphenated().encode_lower(&mut [0; 36]));
            }
            Type::Jsonb => json::canonical(text, out)?,
            Type::Bytea => {
                let digits = (text.strip_prefix("\\x").or_else(|| text.strip_prefix("0x")))
                    .filter(|digits| digits.len() % 2 == 0 && digits.bytes().all(|b| b.is_ascii_hexdigit()))
                    .ok_or("is not bytes in hex, such as \\x0aff")?;
                out.push_str("\\x");
                out.extend(digits.chars().map(|c| c.to_ascii_lowercase()));
            }
        }
        Ok(())
    }

    /// A shortcut to [`Type::parse`] for ASCII with no NUL: it takes only the commonest spelling, and else writes nothing.
    #[inline]
    pub fn parse_usual(self, text: &str, has_point: impl Fn() -> bool, out: &mut String) -> Option<()> {
        match self {
            Type::Text => {
                matches!(text.as_bytes(), [b'!'..=b'~'] | [b'!'..=b'~', .., b'!'..=b'~']).then(|| out.push_str(text))
            }
            Type::Integer | Type::Bigint | Type::Numeric(_) => {
                number::usual(self, text, has_point).map(|text| out.push_str(text))
            }
            Type::Date | Type::Timestamp => time::usual(self, text, out),
            _ => None,
        }
    }

    /// The canonical text of a value in a machine's spelling.
    pub fn canonical(self, text: &str) -> Result<String, Invalid> {
        let mut out = String::new();
        self.parse(text, Spelling::default(), &mut out).map(|()| out)
    }
}

fn boolean(text: &str) -> Result<&'static str, Invalid> {
    let among = |words: [&str; 6]| words.iter().any(|word| text.eq_ignore_ascii_case(word));
    if among(["true", "t", "yes", "y", "on", "1"]) {
        Ok("true")
    } else if among(["false", "f", "no", "n", "off", "0"]) {
        Ok("false")
    } else {
        Err("is not a boolean; write true or false, yes or no, 1 or 0".into())
    }
}
