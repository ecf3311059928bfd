//! Giving a table the history that it had elsewhere. Its rows become [given history](crate::journal::given).
//!
//! | Part | Job |
//! |---|---|
//! | `request` | What the caller asks for. |
//! | `layout` | The columns that the query's result must have, as a source of their own. |
//! | `stage` | Types and hashes each row, and files it under its group. |
//! | `table` | Gives each table its given history, children before their parents. |
//! | `group` | Turns one group's rows into those of the table. |
//! | `parents` | Passes their keys on to the hubs and links above. |
//! | `objections` | Words what is wrong with a group. |

mod group;
mod layout;
mod objections;
mod parents;
mod request;
mod stage;
mod table;

pub use group::Figures;
pub use layout::Layout;
pub use request::Import;
pub use stage::stage;
pub use table::{ImportedTable, Importer};
