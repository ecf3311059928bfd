//! Restating: the one way in which the tables' past changes.
//!
//! A late batch, a correction, an undo, a table that has missed loads, a rebuild and an erasure all come
//! to the same: some groups of some tables must be made equal to their [`history`](super::history).
//!
//! | Part | Job |
//! |---|---|
//! | `revise` | Finds the groups that a change to the batches affects. |
//! | `catch_up` | Finds the tables that a change to the model has left behind. |
//! | `fill` | Restates whole tables. |
//! | `restatement` | Asks for the history of those, and has each table brought in line. |
//! | `standing` | The batches that history is made of. |
//! | `given` | The rows that come from no batch. `upgrade` reads those of format 1 from the tables, once. |
//! | `stored` | Reads the rows that a table has. |
//! | `difference` | Compares them with those that it should have. `verify` reports the result. |
//! | `planner` | Turns the differences into rows to remove and rows to add. |
//! | `write` | Writes the differences, and keeps the old rows. |
//! | `retyping` | Tells whether those can still be read after a change of kind or type. |
//! | `old_files` | Opens old loads' files again. `journal_files` reads one load's into the journal. |

mod catch_up;
mod difference;
mod fill;
mod given;
mod journal_files;
mod merged_rows;
mod old_files;
mod planner;
mod restatement;
mod retyping;
mod revise;
mod standing;
mod stored;
pub mod upgrade;
mod write;

pub use catch_up::{CatchUp, catch_up, describe_gap, recorded_gaps, what_is_lacking};
pub use difference::{Comparison, DateRows};
pub use fill::{Fill, entry_for, fill, put_before_loads, rebuild};
pub use given::Rewriting;
pub use merged_rows::{merged_rows, prefer_to_narrower_rows};
pub use old_files::read_old_files;
pub use restatement::{RestatedTable, Restatement};
pub use revise::{Revision, groups_of_stream_rows, revise};
pub use standing::{Standing, conversion, conversion_of};
pub use stored::{in_statements, stored_rows};
pub use write::{add_rows, replace_rows};
