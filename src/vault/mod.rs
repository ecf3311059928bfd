//! The public API: [`Vault`] and its methods, with a file for each topic.
//!
//! The methods do little themselves. They call `engine` to change the vault and `audit` to read
//! it, and turn the crate's own types into ones that a caller can rely on.

mod answer;
mod closing;
mod deriving;
mod erasure;
mod exchange;
mod ledger;
mod loading;
mod maintenance;
mod open;
mod options;
mod outline;
mod process;
mod questions;
mod removal;
mod report;
mod verify;

pub use answer::Answer;
pub use closing::ClosedPeriod;
pub use erasure::Erased;
pub use ledger::{EntryStatus, LedgerEntry, Loads, RefusedBatch};
pub use loading::Backfill;
pub use maintenance::{Migration, RebuiltTable};
pub use open::Vault;
pub use options::{Options, parse_duration};
pub use outline::{SourceOutline, TableOutline};
pub use process::{environment_names_database, interrupt, is_interrupted};
pub use removal::Removed;
pub use report::{Report, ReportForm};
