//! How large the things in an input may be. A few bytes of a file can stand for gigabytes, so each
//! place that unpacks or computes a value holds it to these. `docs/inputs.md` lists them.

use super::spelling::Invalid;

pub const LONGEST_ROW_MB: usize = 64;
pub const LONGEST_ROW: usize = LONGEST_ROW_MB << 20;

const LONGEST_VALUE_MB: usize = 16;
/// The limit for a value that a file only points to, or that is computed.
pub const LONGEST_VALUE: usize = LONGEST_VALUE_MB << 20;

pub const MOST_FIELDS: usize = 100_000;

pub fn value_too_long() -> Invalid {
    format!("is longer than the limit of {LONGEST_VALUE_MB} MB for one value; shorten it").into()
}
