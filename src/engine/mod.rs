//! Everything that changes a vault. It reads through `source`, asks `rules`, and writes through
//! `store`.
//!
//! | Part | Job |
//! |---|---|
//! | `commands` | One file for each thing that a caller can ask: load, run, undo and so on. |
//! | [`delivery`] | Finds and opens a batch's inputs, and asks whether it is to be loaded. |
//! | [`pipeline`] | Takes a batch's rows to the tables: stage, fetch, compare, apply. |
//! | [`history`] | Works out from the journal which rows some groups should have. |
//! | [`restate`] | Makes the tables equal to their history, after a change to the batches or the model. |
//! | [`rows`] | The forms of a row that the pipeline and history share. |
//! | `erasure` | Takes a person's values out of the journal, and restates. |
//! | `import` | Turns the history that a table had elsewhere into given history. |
//! | `publishing` | Brings one Delta table up to the vault's. |
//! | `purging` | Makes each source's oldest batches into one, and restates. |
//! | [`source_state`] | The rows that a source's batches add up to. |
//! | `effects` | What a command has written and removed so far. |
//! | `record` | How every command ends: derived tables, the ledger's entry, the commit. |
//! | [`derivation`] | Derived *sources*, whose batches are the results of a query over the vault. |
//! | [`derived`] | Derived *tables*: dimensions, PITs, bridges and summaries. |

mod batch;
pub mod closed_periods;
mod commands;
pub mod delivery;
pub mod derivation;
pub mod derived;
mod effects;
mod erasure;
pub mod freshness;
mod handle;
pub mod history;
mod import;
mod migration;
mod obstacles;
pub mod outdated_keys;
mod overlaps;
pub mod pipeline;
mod publishing;
mod purging;
mod record;
pub mod restate;
pub mod rows;
pub mod source_state;
mod summary;

pub use batch::{Batch, RunOptions};
pub use commands::{
    CloseRequest, Closed, Derived, Published, Purge, Rebuild, SourceStatus, backfill,
    check_has_no_other_lake, close, derive, drop_table, erase, import, load, publish,
    publish_if_asked, purge, rebuild, run, status, undo, undoable,
};
pub use erasure::Erasure;
pub use handle::{Engine, Progress, Strategy};
pub use import::Import;
pub use migration::{migrate, migration_script};
pub use publishing::PublishedTable;
pub use summary::{Event, Loaded, Status};
