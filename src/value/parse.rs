//! From a value's spelling to its canonical text.

use super::number::{self, DecimalMark};
use super::spelling::{Clue, Convention, Invalid, Spelling};
use super::text::{any_byte, is_filled_and_trimmed};
use super::types::Type;
use super::{json, lsn, time};

const WORDS_FOR_TRUE: [&str; 6] = ["true", "t", "yes", "y", "on", "1"];
const WORDS_FOR_FALSE: [&str; 6] = ["false", "f", "no", "n", "off", "0"];

impl Type {
    /// Appends the canonical text of `text`. Nothing is rounded, cut or guessed.
    #[inline]
    pub fn parse(self, text: &str, spelling: Spelling, out: &mut String) -> Result<(), Invalid> {
        match self {
            Type::Text => parse_text(text, out),
            Type::Integer | Type::Bigint | Type::Numeric(_) | Type::Double => {
                let mark = match spelling.convention {
                    Some(Convention::DecimalComma) => DecimalMark::Comma,
                    _ => DecimalMark::Point,
                };
                number::parse(self, text, mark, out)
            }
            Type::Date | Type::Time | Type::Timestamp | Type::Timestamptz => {
                time::parse(self, text, spelling, out)
            }
            Type::Boolean => parse_boolean(text, out),
            Type::Uuid => parse_uuid(text, out),
            Type::Jsonb => json::canonical(text, out),
            Type::Bytea => parse_bytes(text, out),
            Type::Lsn => parse_lsn(text, out),
        }
    }

    /// A shortcut to [`Type::parse`] for ASCII with no NUL. It takes only the commonest spelling,
    /// and for any other writes nothing.
    ///
    /// `has_point` says whether the column is known to have decimal points.
    #[inline]
    pub fn parse_usual(
        self,
        text: &str,
        has_point: impl Fn() -> bool,
        out: &mut String,
    ) -> Option<()> {
        match self {
            Type::Text if is_filled_and_trimmed(text) => out.push_str(text),
            Type::Integer | Type::Bigint | Type::Numeric(_) => {
                out.push_str(number::usual(self, text, has_point)?);
            }
            Type::Date | Type::Timestamp => time::usual(self, text, out)?,
            _ => return None,
        }

        Some(())
    }

    /// The canonical text of a value in a machine's spelling.
    pub fn canonical(self, text: &str) -> Result<String, Invalid> {
        let mut canonical = String::new();
        self.parse(text, Spelling::default(), &mut canonical)?;

        Ok(canonical)
    }

    /// What a value shows of its column's convention.
    #[inline]
    pub fn clue(self, text: &str) -> Clue {
        if self.is_number() {
            number::clue(text)
        } else if self.has_date() {
            time::clue(text)
        } else {
            Clue::Nothing
        }
    }
}

#[inline]
fn parse_text(text: &str, out: &mut String) -> Result<(), Invalid> {
    if any_byte(text, |byte| byte == 0) {
        return Err(
            "holds a NUL character, which PostgreSQL cannot store; remove it at the source".into(),
        );
    }

    out.push_str(text);
    Ok(())
}

/// Whether a text is one of the words that a boolean column reads as false.
pub fn means_false(text: &str) -> bool {
    is_among(&WORDS_FOR_FALSE, text)
}

fn is_among(words: &[&str; 6], text: &str) -> bool {
    words.iter().any(|word| text.eq_ignore_ascii_case(word))
}

fn parse_boolean(text: &str, out: &mut String) -> Result<(), Invalid> {
    if is_among(&WORDS_FOR_TRUE, text) {
        out.push_str("true");
    } else if means_false(text) {
        out.push_str("false");
    } else {
        return Err("is not a boolean; write true or false, yes or no, 1 or 0".into());
    }
    Ok(())
}

fn parse_uuid(text: &str, out: &mut String) -> Result<(), Invalid> {
    let uuid = uuid::Uuid::try_parse(text).map_err(|_| "is not a UUID")?;

    let mut buffer = uuid::Uuid::encode_buffer();
    out.push_str(uuid.hyphenated().encode_lower(&mut buffer));
    Ok(())
}

fn parse_lsn(text: &str, out: &mut String) -> Result<(), Invalid> {
    let position = lsn::read(text).ok_or("is not a log position, such as 16/B374D848")?;

    lsn::write(position, out);
    Ok(())
}

fn parse_bytes(text: &str, out: &mut String) -> Result<(), Invalid> {
    const NOT_HEX: &str = "is not bytes in hex, such as \\x0aff";

    let digits = text.strip_prefix("\\x").or_else(|| text.strip_prefix("0x"));
    let digits = digits.ok_or(NOT_HEX)?;
    if digits.len() % 2 != 0 || !digits.bytes().all(|digit| digit.is_ascii_hexdigit()) {
        return Err(NOT_HEX.into());
    }

    out.push_str("\\x");
    out.extend(digits.chars().map(|digit| digit.to_ascii_lowercase()));
    Ok(())
}
