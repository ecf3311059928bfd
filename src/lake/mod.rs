//! Delta Lake tables in a folder or a bucket: <https://github.com/delta-io/delta/blob/master/PROTOCOL.md>.
//!
//! The crate `delta_kernel` cannot rename, drop or retype a column, so rawvault writes the log itself. It is the only writer
//! of these tables, and keeps all that it knows of one in that table's newest commit.
//!
//! | Part | Job |
//! |---|---|
//! | `folder` | What a place for files must do. `local` and `bucket` do it. |
//! | `state` | What a table holds, as each commit records it. |
//! | `actions` | The protocol's JSON for a state, and for a change of state. |
//! | `checkpoint` | The same actions as a Parquet file. |
//! | `table` | Reads a table's newest state, commits the next, and deletes what is no longer needed. |

mod actions;
mod bucket;
mod checkpoint;
mod folder;
mod local;
mod state;
mod table;

pub use actions::{Operation, schema_string};
pub use folder::{Folder, open};
pub use state::{Mark, State};
pub use table::{DeltaTable, OldFiles};
