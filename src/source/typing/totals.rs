//! The labels of the sum or the row count that ends a report.

const LABELS: [&str; 11] = [
    "row",
    "rows",
    "rows affected",
    "total",
    "totals",
    "grand total",
    "subtotal",
    "sum",
    "summe",
    "gesamt",
    "gesamtsumme",
];

/// Whether a text is such as `Total:` or `(12 rows)`.
#[inline]
pub fn is_total_label(text: &str) -> bool {
    // Every row is tested, and its first byte rules out nearly all. A row count has brackets.
    let first_byte = text.as_bytes().first().map(u8::to_ascii_lowercase);
    if !matches!(first_byte, Some(b't' | b'g' | b's' | b'(')) {
        return false;
    }

    let words = text.trim_matches(|character: char| !character.is_alphabetic());
    LABELS.iter().any(|label| words.eq_ignore_ascii_case(label))
}
