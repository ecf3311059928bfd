//! The journal: the typed rows of every batch, and the rules that it was loaded by.
//!
//! The vault's tables keep only what has changed. The journal keeps what each batch said, so that
//! history can be worked out again. `docs/journal.md` describes the format.
//!
//! A batch is a [`Header`] and some blocks of rows. A snapshot is mostly stored as its difference
//! from an earlier one, its *base*: the rows that are new, and the `moves` that say on which line
//! each of the base's rows now stands. A *chain* leads from base to base, back to a full copy.

mod batch_rows;
mod batch_rules;
mod block;
mod claims;
mod conversion;
mod coverage;
mod fingerprint_index;
mod fingerprints;
pub mod given;
mod header;
mod lineage;
mod moves;
mod old_rows;
mod previous;
mod reader;
mod recording;
mod rewrite;
mod row;

pub use claims::Claims;
pub use conversion::{Conversion, JournaledBatch, as_text};
pub use coverage::coverage_today;
pub use fingerprints::{Fingerprint, signature};
pub use header::{Description, JournalDelivery, Reading, damage};
pub use lineage::{Lineage, PartIndex, SharedRow};
pub use previous::Previous;
pub use reader::{Reader, read_header};
pub use recording::{Fingerprinting, Recorder, Recording};
pub use rewrite::{FullCopy, Replacements, rewrite};
