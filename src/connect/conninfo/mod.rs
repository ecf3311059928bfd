//! Connection strings as libpq reads them: a URL or key-value pairs, then a service file, then
//! `PG*` variables. See <https://www.postgresql.org/docs/current/libpq-connect.html>.
//!
//! A mistyped string can put a password anywhere, so no error here repeats any part of one.

mod keys;
mod pairs;
mod service;
mod settings;
mod url;

pub use settings::Conninfo;
