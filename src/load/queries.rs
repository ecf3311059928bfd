//! Running a source's queries. Those on one server share one snapshot.

use std::collections::btree_map::{BTreeMap, Entry};

use super::{Batch, Loader};
use crate::connect::Database;
use crate::error::Result;
use crate::model::Source;
use crate::stage::{Blob, Spool};
use crate::store::query::{Argument, Snapshot};
use crate::store::{Txn, ledger};
use crate::value::Ldts;

/// A variable's value as one value of a connection string, whatever characters it has.
fn escape(value: &str, before: &str) -> String {
    let is_host = before.contains("://") && (before.contains('@') || before.ends_with("://")) && !before.contains('?');
    match before {
        "" => value.into(),
        _ if is_host && value.bytes().all(|byte| byte.is_ascii_alphanumeric() || b".-_:,".contains(&byte)) => {
            value.into()
        }
        _ if before.contains("://") => {
            percent_encoding::utf8_percent_encode(value, percent_encoding::NON_ALPHANUMERIC).to_string()
        }
        _ => value.chars().flat_map(|c| [(!c.is_alphanumeric()).then_some('\\'), Some(c)]).flatten().collect(),
    }
}

impl Loader {
    /// Adds the result of each query input that has no file instead.
    pub fn run_queries(
        &self,
        txn: &Txn,
        source: &Source,
        batch: &Batch,
        ldts: Ldts,
        blobs: &mut Vec<Blob>,
    ) -> Result<()> {
        let mut snapshots: BTreeMap<&Option<String>, Snapshot> = BTreeMap::new();
        for (n, input) in source.inputs.iter().enumerate() {
            let Some(query) = &input.query else { continue };
            if blobs.iter().any(|blob| blob.input == n) {
                continue;
            }

            let name = format!("query {}", input.name);
            let mut read = || {
                let argument = |name: &String| argument(name, txn, source, batch, ldts);
                let arguments = query.parameters.iter().map(argument).collect::<Result<Vec<_>>>()?;
                let snapshot = match snapshots.entry(&query.connection) {
                    Entry::Occupied(open) => open.into_mut(),
                    Entry::Vacant(slot) => slot.insert(self.snapshot(source, query.connection.as_deref(), batch)?),
                };

                let mut spool = Spool::default();
                snapshot.query(&query.sql, &arguments, &mut spool)?;
                spool.finish(n, name.clone())
            };
            blobs.push(read().map_err(|error| error.at(&name))?);
        }

        for snapshot in snapshots.into_values() {
            snapshot.finish()?;
        }
        Ok(())
    }

    /// With no `connection`, the source is in the vault's database.
    fn snapshot(&self, source: &Source, connection: Option<&str>, batch: &Batch) -> Result<Snapshot> {
        let zone = source.timezone.as_ref().map(|zone| zone.iana_name().unwrap_or("UTC"));
        let other = match connection {
            Some(text) => Some(Database::new(&batch.variables.fill(text, |text| text.into(), escape)?)?),
            None => None,
        };
        Snapshot::begin(other.as_ref().unwrap_or(&self.store.database), zone, self.store.lock_timeout)
    }
}

fn argument(name: &str, txn: &Txn, source: &Source, batch: &Batch, ldts: Ldts) -> Result<Argument> {
    match name {
        "ldts" => Ok(Argument::Instant(ldts)),
        "previous_ldts" => {
            let ledger = ledger::recent(txn, &source.name, ldts)?;
            let previous = ledger.live().map(|entry| entry.ldts).filter(|&date| date < ldts).max();
            // NULL would make a comparison false, and the first load empty.
            Ok(Argument::Instant(previous.unwrap_or(Ldts::GHOST)))
        }
        _ => batch.variables.get(name).map(Argument::Text),
    }
}
