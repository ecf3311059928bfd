//! MySQL and MariaDB as a source.

mod failure;
mod login;
mod snapshot;
mod values;
mod zone;

pub use snapshot::MySql;
