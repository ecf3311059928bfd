//! Joining inputs in bounded memory. No row is multiplied or dropped unless the model says so.
//!
//! It is a hash join. `side` spills the lines of both inputs into partitions, by the hash of the
//! columns that they are joined on, and `merge` walks those together. `chain` runs the joins of one
//! input in a row: what one gives is the left side of the next.

mod chain;
mod merge;
mod side;

pub use chain::read_joined;
