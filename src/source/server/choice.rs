//! Choosing a server by its connection string, and keeping one snapshot of each.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use super::contract::Server;
use super::mysql::MySql;
use super::postgres::Snapshot;
use crate::connect::Database;
use crate::error::Result;
use crate::model::scheme_of;
use crate::spill::lock;

/// It is empty until the first query. A failure to connect is kept, so that no query waits for it again.
type Slot = Arc<Mutex<Option<Result<Box<dyn Server>>>>>;

/// The snapshots that some queries share. Each begins with its first query.
pub struct Snapshots<'a> {
    /// Where a query with no connection of its own runs.
    default: Option<&'a Database>,
    lock_timeout: Duration,
    open: Mutex<HashMap<Option<String>, Slot>>,
}

impl<'a> Snapshots<'a> {
    pub fn new(default: Option<&'a Database>, lock_timeout: Duration) -> Self {
        Snapshots {
            default,
            lock_timeout,
            open: Mutex::default(),
        }
    }

    /// Others for the same servers, which will see a later state.
    pub fn anew(&self) -> Self {
        Snapshots::new(self.default, self.lock_timeout)
    }

    /// Those who use one server take turns.
    pub fn with<T>(
        &self,
        connection: Option<&str>,
        work: impl FnOnce(&mut dyn Server) -> Result<T>,
    ) -> Result<T> {
        let slot = lock(&self.open)
            .entry(connection.map(String::from))
            .or_default()
            .clone();

        match lock(&slot).get_or_insert_with(|| self.begin(connection)) {
            Ok(server) => work(&mut **server),
            Err(error) => Err(error.clone()),
        }
    }

    fn begin(&self, connection: Option<&str>) -> Result<Box<dyn Server>> {
        Ok(match (connection, self.default) {
            (Some(url), _) if matches!(scheme_of(url), Some("mysql" | "mariadb")) => {
                Box::new(MySql::begin(url, self.lock_timeout)?)
            }
            (None, Some(database)) => Box::new(Snapshot::begin(database, self.lock_timeout)?),
            (text, _) => Box::new(Snapshot::begin(
                &Database::new(text.unwrap_or(""))?,
                self.lock_timeout,
            )?),
        })
    }
}
