//! What a source's database server provides.

use std::time::Duration;

use jiff::tz::TimeZone;

use crate::answer::Answer;
use crate::error::Result;
use crate::store::query::Argument;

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
    /// for it, a text that means NULL there, and perhaps any text if letter case does not count in it.
    pub columns: &'static str,
    /// In the order of the keys and their columns: table, key, column, and for a foreign key the
    /// table and column that it refers to.
    pub keys: &'static str,
}
