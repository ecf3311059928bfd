//! PostgreSQL as a source. `store::query` has the work, since it shares much with the vault's own.

use super::contract::{CatalogQueries, Extract, Server};
use crate::answer::Answer;
use crate::error::Result;
use crate::store::query::Snapshot;

impl Server for Snapshot {
    fn query(&mut self, extract: &Extract, out: &mut dyn Answer) -> Result<()> {
        let zone = extract.zone.map(|zone| zone.iana_name().unwrap_or("UTC"));

        self.read(extract.sql, &extract.arguments, zone, extract.timeout, out)
    }

    fn catalog(&self) -> CatalogQueries {
        CatalogQueries {
            columns: include_str!("../../../sql/catalogs/postgres_columns.sql"),
            keys: include_str!("../../../sql/catalogs/postgres_keys.sql"),
        }
    }
}
