//! What can go wrong, and the words for it.

mod failure;
mod passwords;
mod refusal;
mod wording;

pub use failure::{Error, ErrorKind, Result};
pub use passwords::{mask_passwords, replace_passwords};
pub use refusal::{BadRow, Refusal};
pub use wording::{count, list, quoted, suggest};
