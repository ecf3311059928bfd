//! What a spreadsheet does to numbers: it keeps 15 digits, and shows long ones with an exponent.

use crate::value::{Invalid, Type};

/// Excel keeps 15 digits of a number that is typed in, and turns the others into zeros.
const EXACT_SPREADSHEET_INTEGERS: f64 = 1e15;

pub const SHORTENED_KEY: &str = "is a key in exponent form, so a spreadsheet has cut its digits; export it \
                             again with that column as text";

/// Whether a key is written as a spreadsheet shows a long number, such as `4.00638E+12`. As text,
/// `5E10` may be a code.
#[inline]
pub fn is_shortened_key(ty: Type, text: &str) -> bool {
    let has_exponent = match ty {
        Type::Text => matches!(text.as_bytes(), [b'0'..=b'9', .., b'E' | b'e', b'+', _, _]),
        Type::Integer | Type::Bigint => text.contains(['E', 'e']),
        Type::Numeric(_) => text.contains('E') || text.contains("e+"),
        _ => false,
    };

    has_exponent && text.replace(',', ".").parse::<f64>().is_ok()
}

/// A spreadsheet computes to 15 digits, and shows no more. What the double has beyond them is not
/// part of the number.
pub fn spreadsheet_number(text: &str) -> Result<String, Invalid> {
    let number = match text.parse::<f64>() {
        Ok(number) if number.abs() < EXACT_SPREADSHEET_INTEGERS => number,
        _ => {
            return Err(Invalid::from(
                "is too long for a spreadsheet's number, which has lost its last digits; store \
                 the cell as text",
            ));
        }
    };

    if number.fract() == 0.0 {
        return Ok(text.into());
    }
    Type::Numeric(None).canonical(&format!("{number:.14e}"))
}
