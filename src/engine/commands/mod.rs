//! What a caller can ask of the engine.

mod backfill;
mod close;
mod derive;
mod drop;
mod erase;
mod import;
mod load;
mod load_correction;
mod load_notes;
mod load_one;
mod load_rivals;
mod load_snapshot;
mod load_stream;
mod load_writing;
mod publish;
mod purge;
mod rebuild;
mod rebuild_losses;
mod run;
mod status;
mod undo;

pub use backfill::backfill;
pub use close::{CloseRequest, Closed, close};
pub use derive::{Derived, derive};
pub use drop::drop_table;
pub use erase::erase;
pub use import::import;
pub use load::load;
pub use publish::{Published, check_has_no_other_lake, publish, publish_if_asked};
pub use purge::{Purge, purge};
pub use rebuild::{Rebuild, rebuild};
pub use run::run;
pub use status::{SourceStatus, status};
pub use undo::{undo, undoable};
