//! MySQL and MariaDB as a source.

mod failure;
mod form;
mod login;
mod result;
mod snapshot;
mod values;
mod zone;

pub use snapshot::MySql;
