//! What can go wrong, and the words for it.

mod failure;
mod refusal;
mod wording;

pub use failure::{Error, ErrorKind, Result};
pub use refusal::{BadRow, Refusal};
pub use wording::{count, list, quoted, suggest};
