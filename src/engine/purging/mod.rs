//! Serving a retention period. Each source's batches before a date become one, under its last load of that time.
//!
//! | Part | Job |
//! |---|---|
//! | `batches` | Stores what each source's old batches add up to, and removes those. |
//! | `kept_rows` | Finds the rows that the tables show at the date, and that the merged batches would not give. |
//! | `groups`, `kept_keys` | What those rows are for one group, and for one key of a hub or link. |
//! | `positions` | Keeps each key's highest position. |
//!
//! The kept rows and positions become given history. The tables are then rebuilt from the journal, as any other are.

pub mod batches;
mod groups;
mod kept_keys;
pub mod kept_rows;
pub mod positions;
