//! What a caller can ask of the engine.

mod backfill;
mod close;
mod erase;
mod load;
mod load_notes;
mod load_one;
mod load_snapshot;
mod load_stream;
mod load_writing;
mod rebuild;
mod run;
mod status;
mod undo;

pub use backfill::backfill;
pub use close::close;
pub use erase::erase;
pub use load::load;
pub use rebuild::rebuild;
pub use run::run;
pub use status::{SourceStatus, status};
pub use undo::{undo, undoable};
