//! What a source's database server provides.

use std::time::Duration;

use jiff::tz::TimeZone;

use crate::answer::Answer;
use crate::error::{Error, Result};
use crate::value::Ldts;

/// One read-only snapshot of a database.
pub trait Server: Send {
    /// Streams all of a query's rows, or fails. A failure leaves the snapshot to other queries.
    fn query(&mut self, extract: &Extract, out: &mut dyn Answer) -> Result<()>;

    fn catalog(&self) -> CatalogQueries;
}

#[derive(Default)]
pub struct Extract<'a> {
    pub sql: &'a str,
    pub arguments: Vec<Argument>,
    /// That of the source's local times.
    pub zone: Option<&'a TimeZone>,
    pub timeout: Option<Duration>,
}

/// Both give a table as it is written in a query, with any quotes.
pub struct CatalogQueries {
    /// In the order of the tables and their columns: table, its bare name, column, the model's type
    /// for it, a text that means NULL there, the column as a query writes it, and its traits. Those are
    /// words: `ignores_case`, `closed` if the login may not read it, and `listed` if `select *` would
    /// not give it.
    pub columns: &'static str,
    /// In the order of the keys and their columns: table, key, column, and for a foreign key the
    /// table and column that it refers to.
    pub keys: &'static str,
}

/// A value for one of a query's parameters.
pub enum Argument {
    /// Its type is what the query makes of it.
    Text(String),
    Instant(Ldts),
}

pub fn timed_out(timeout: Duration) -> Error {
    Error::unavailable(format!(
        "it has not ended within its `timeout` of {timeout:?}, so nothing was written; try again, or raise that"
    ))
}
