//! Restating: the one way in which the tables' past changes.
//!
//! A late batch, a correction, an undo, a table that has missed loads, a rebuild and an erasure all come
//! to the same: some groups of some tables must be made equal to their [`history`](super::history).
//!
//! | Part | Job |
//! |---|---|
//! | `revise` | Finds the groups that a change to the batches affects. |
//! | `fill` | Finds the tables that a change to the model affects. |
//! | `restatement` | Asks for the history of those, and has each table brought in line. |
//! | `standing` | The batches that history is made of. |
//! | `stored` | Reads the rows that a table has. |
//! | `difference` | Compares them with those that it should have. `verify` reports the result. |
//! | `write` | Writes the differences, and keeps the old rows. |
//! | `journal_files` | Reads old files into the journal, for a backfill. |

mod difference;
mod fill;
mod journal_files;
mod restatement;
mod revise;
mod standing;
mod stored;
mod write;

pub use difference::{Comparison, DateRows};
pub use fill::{CaughtUp, Fill, catch_up, entry_for, fill, has_tables_to_catch_up, rebuild};
pub use journal_files::{Journaled, OldLoad};
pub use restatement::{RestatedTable, Restatement, Rewritten};
pub use revise::{Revision, groups_of_stream_rows, revise};
pub use standing::{Standing, conversion, conversion_of};
pub use stored::{given_rows, stored_rows};
pub use write::replace_rows;
