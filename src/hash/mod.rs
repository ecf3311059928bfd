//! Hash keys and hashdiffs, as `docs/hashing.md` defines them, and digests of many rows.

mod digests;
mod hasher;
mod peers;
mod tally;

pub use digests::{HashKey, Hashdiff, sha256};
pub use hasher::{Hasher, KeyPart};
pub use tally::Tally;
