//! Between canonical text and PostgreSQL's binary format.
//!
//! <https://www.postgresql.org/docs/current/sql-copy.html> describes a field. The form of each
//! type's value is that of its send function in the server's source, such as `numeric_send`.

mod field;
mod numeric;

pub use field::{decode, encode};
