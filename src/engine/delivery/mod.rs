//! From a request to a batch that is to be loaded: finding and opening its inputs, and asking
//! [`rules::settlement`](crate::rules::settlement) what becomes of it.

mod coverage;
mod extracts;
mod files;
mod identity;
mod landing;
pub(super) mod pending;
mod session;
pub(super) mod settle;
mod takeover;
mod variables;

pub use coverage::{added_scopes, coverage};
pub use extracts::{Extraction, Instants};
pub use files::{OpenBatch, Opener, open};
pub(super) use landing::Landing;
pub(super) use session::{Ending, Session};
pub use takeover::is_behind_former_source;
pub use variables::variables_by_input;
