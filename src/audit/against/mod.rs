//! Reconciling a file with the vault, value by value. No stored hashdiff is trusted.
//!
//! The engine stages the file as it would for a load. Only the comparison differs.

mod differences;
mod listing;
mod reconcile;
mod sides;
mod vault_side;

pub use reconcile::against;
