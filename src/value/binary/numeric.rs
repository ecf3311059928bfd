//! The binary form of `numeric`. It is made of 16-bit words:
//!
//! 1. how many groups of four decimal digits follow, which are aligned at the point;
//! 2. the weight, which is the power of 10,000 that the first group stands for;
//! 3. the sign;
//! 4. how many decimal digits to show after the point;
//! 5. the groups.

use std::fmt::Write;

use crate::value::number::{self, DecimalMark};
use crate::value::spelling::Invalid;

const GROUP_DIGITS: usize = 4;

/// The other values of the sign word stand for `NaN` and the infinities.
const POSITIVE: u16 = 0;
const NEGATIVE: u16 = 0x4000;

/// Appends the binary form of a number. Its first groups may be zero, and the server strips those.
pub fn encode_numeric(canonical: &str, out: &mut Vec<u8>) {
    let (is_negative, whole, fraction) = number::parts(canonical);
    let whole_groups = whole.len().div_ceil(GROUP_DIGITS);
    let fraction_groups = fraction.len().div_ceil(GROUP_DIGITS);
    let weight = whole_groups - 1;

    let mut put = |word: u16| out.extend(word.to_be_bytes());
    put((whole_groups + fraction_groups) as u16);
    put(weight as u16);
    put(if is_negative { NEGATIVE } else { POSITIVE });
    put(fraction.len() as u16);

    for group in whole.as_bytes().rchunks(GROUP_DIGITS).rev() {
        put(group_value(group));
    }
    for group in fraction.as_bytes().chunks(GROUP_DIGITS) {
        let missing_digits = (GROUP_DIGITS - group.len()) as u32;
        put(group_value(group) * 10u16.pow(missing_digits));
    }
}

fn group_value(digits: &[u8]) -> u16 {
    digits
        .iter()
        .fold(0, |value, digit| value * 10 + u16::from(digit - b'0'))
}

pub fn decode_numeric(bytes: &[u8], out: &mut String) -> Result<(), Invalid> {
    let (words, _) = bytes.as_chunks();
    let [_count, weight, sign, _scale, groups @ ..] = words else {
        return Err("is not a number".into());
    };

    let mut plain = match u16::from_be_bytes(*sign) {
        POSITIVE => String::from("0"),
        NEGATIVE => String::from("-0"),
        _ => return Err("is not a finite number".into()),
    };

    // The point may lie before the first group or past the last. The groups up to it are zero.
    let point = isize::from(i16::from_be_bytes(*weight)) + 1;
    for position in point.min(0)..point.max(groups.len() as isize) {
        if position == point {
            plain.push('.');
        }

        let group = match usize::try_from(position) {
            Ok(position) if position < groups.len() => u16::from_be_bytes(groups[position]),
            _ => 0,
        };
        write!(plain, "{group:04}").expect("writing to a string cannot fail");
    }

    number::write_decimal(&plain, DecimalMark::Point, out)?;
    Ok(())
}
