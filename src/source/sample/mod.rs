//! What sample files show of their columns, to draft a model from: the narrowest types that read
//! them, and the keys that they could have.

mod column;
mod file;
mod key_candidate;

pub use column::Column;
pub use file::Sample;
