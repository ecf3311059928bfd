//! JSON: an object on each of the `lines`, or an array of them in a `document`. Both give `objects`.

mod document;
mod lines;
mod objects;
mod pointer;

pub use document::{ARRAY_FORMAT, read_records};
pub use lines::FORMAT;
pub use objects::LONE_SURROGATE;
