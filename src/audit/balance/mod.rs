//! Sums over a link or a satellite: at an instant, between two, or as a series.
//!
//! `answer` asks the queries. Their lines go to a `table`, and with `--across` through a `pivot` first.

mod answer;
mod grouping;
mod notes;
mod pivot;
mod question;
mod table;

pub use answer::balance;
pub use question::Balance;
