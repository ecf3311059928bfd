//! What can go wrong, and the words for it.

mod failure;
mod passwords;
mod refusal;
mod wording;

pub use failure::{Error, ErrorKind, Result};
pub use passwords::{mask_passwords, mask_secrets, replace_password};
pub use refusal::{BadRow, Refusal};
pub use wording::{count, list, quoted, suggest};
