//! Giving a table the history that it had elsewhere. Its rows become [given history](crate::journal::given).
//!
//! | Part | Job |
//! |---|---|
//! | `request` | What the caller asks for. |
//! | `layout` | The columns that the query's result must have, as a source of their own. |
//! | `stage` | Types and hashes each row, and files it under its group. |
//! | `table` | Turns one table's groups into given rows, and passes their keys on to its parents. |

mod layout;
mod request;
mod stage;
mod table;

pub use layout::Layout;
pub use request::Import;
pub use stage::stage;
pub use table::{ImportedTable, Importer};
