//! Checking a vault against its own rules and its ledger.
//!
//! `question` runs the checks. Each returns its problems in words, and `findings` gives them out.

mod derived;
mod element;
mod files;
mod findings;
mod hashes;
mod history;
mod journal;
mod ledger;
mod positions;
mod question;

pub use findings::{Checked, FAILED, Findings};
pub use question::{Verify, verify};
