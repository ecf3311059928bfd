//! Sums over a link or a satellite: at an instant, between two, or as a series.

mod answer;
mod question;

pub use answer::balance;
pub use question::Balance;
