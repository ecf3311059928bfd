//! The forms of a row that both an arriving batch and the history of old ones need.
//!
//! | Part | Job |
//! |---|---|
//! | `records` | Staged and stored rows, as they wait in partitions for the rules. |
//! | `maker` | From a rule's decision to a table's row. |
//! | `stamp` | What that row takes from its batch. |
//! | `table_row` | A whole row of a table, and its packed form. |
//! | `explain` | The words for a row that contradicts another. |

mod explain;
mod maker;
mod records;
mod stamp;
mod table_row;

pub use explain::explain;
pub use maker::{Made, Repeat, RowMaker};
pub use records::{RecordForm, StagedValues, StagedWriter};
pub use stamp::Stamp;
pub use table_row::{PackedRow, TableRow, set_end_dates};
