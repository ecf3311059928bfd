//! Numbers. They are handled as strings of digits, so that none is rounded, however long it is.

mod clue;
mod currency;
mod decimal;
mod double;
mod notation;
mod parse;

pub(super) use clue::clue;
pub use currency::split_currency;
pub(super) use decimal::write_decimal;
pub(super) use notation::DecimalMark;
pub use notation::{is_same_amount, parts};
pub(super) use parse::{parse, usual};
