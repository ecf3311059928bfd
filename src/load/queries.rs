//! Running a source's queries. Those on one server share one snapshot.

use super::{Batch, Loader};
use crate::connect::Database;
use crate::error::{Error, Result};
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
        let (vault, variables) = (&self.store.database, &batch.variables);
        let previous = || {
            Ok::<_, Error>(
                ledger::recent(txn, &source.name, ldts)?
                    .live()
                    .map(|entry| entry.ldts)
                    .filter(|&date| date < ldts)
                    .max(),
            )
        };
        let mut snapshots: Vec<(&Option<String>, Snapshot)> = Vec::new();
        for (n, input) in source.inputs.iter().enumerate() {
            let Some(query) = input.query.as_ref().filter(|_| blobs.iter().all(|blob| blob.input != n)) else {
                continue;
            };
            let argument = |name: &String| match &**name {
                "ldts" => Ok(Argument::Instant(ldts)),
                // NULL would make a comparison false, and the first load empty.
                "previous_ldts" => Ok(Argument::Instant(previous()?.unwrap_or(Ldts::GHOST))),
                _ => variables.get(name).map(Argument::Text),
            };
            let name = format!("query {}", input.name);
            let mut read = || {
                let arguments = query.parameters.iter().map(argument).collect::<Result<Vec<_>>>()?;
                let at = snapshots
                    .iter()
                    .position(|(connection, _)| **connection == query.connection)
                    .unwrap_or(snapshots.len());
                if at == snapshots.len() {
                    let other = query
                        .connection
                        .as_ref()
                        .map(|text| Database::new(&variables.fill(text, |text| text.into(), escape)?))
                        .transpose()?;
                    let zone = source.timezone.as_ref().and_then(|zone| zone.iana_name());
                    snapshots.push((&query.connection, Snapshot::begin(other.as_ref().unwrap_or(vault), zone)?));
                }
                let mut spool = Spool::default();
                snapshots[at].1.query(&query.sql, &arguments, &mut spool)?;
                spool.finish(n, name.clone())
            };
            blobs.push(read().map_err(|error| error.at(&name))?);
        }
        Ok(())
    }
}
