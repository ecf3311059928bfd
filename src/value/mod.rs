//! Column types and their values.
//!
//! Inside rawvault a value is its canonical text, which `docs/hashing.md` defines. `parse` gets
//! that from whatever spelling a file has, and `binary` converts it to and from PostgreSQL's form.
//! A [`Row`] holds such texts.

mod binary;
mod fields;
pub mod json;
mod letter_case;
pub mod limits;
mod line;
mod lsn;
pub mod number;
pub mod packing;
mod parse;
mod respelling;
mod rounding;
mod row;
mod sort_key;
mod spelling;
mod text;
pub mod time;
mod types;

pub use binary::{decode, encode};
pub use fields::{FieldColumns, Fields};
pub use letter_case::{lower, upper};
pub use line::{Fault, Line, UNCHANGED, Unreadable};
pub use parse::means_false;
pub use respelling::{Respelling, plain_whole_number};
pub use row::Row;
pub use spelling::{Clue, Convention, Fold, Invalid, Spelling};
pub use text::{INVISIBLE, any_byte, is_filled_and_trimmed, nfc, trim_key};
pub use time::Ldts;
pub use types::Type;
