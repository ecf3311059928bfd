//! PostgreSQL's log sequence numbers, the type `pg_lsn`.

use std::fmt::Write;

/// Reads `16/B374D848`, or the same position as one decimal number.
pub fn read(text: &str) -> Option<u64> {
    if text.contains('+') {
        return None;
    }
    let Some((high, low)) = text.split_once('/') else {
        return text.parse().ok();
    };

    let half = |digits| u32::from_str_radix(digits, 16).ok().map(u64::from);
    Some(half(high)? << 32 | half(low)?)
}

/// Appends the canonical text.
pub fn write(position: u64, out: &mut String) {
    let high = position >> 32;
    let low = position as u32;

    write!(out, "{high:X}/{low:X}").expect("a string takes any text");
}
