//! Running a source's queries. Those on one server share one snapshot.

use std::collections::btree_map::{BTreeMap, Entry};

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

use crate::connect::Database;
use crate::engine::batch::Batch;
use crate::engine::handle::Engine;
use crate::error::Result;
use crate::model::{Query, Source};
use crate::source::{InputFiles, Spool};
use crate::store::query::{Argument, Snapshot};
use crate::store::{Txn, ledger};
use crate::value::Ldts;

struct Extract<'a> {
    engine: &'a Engine,
    txn: &'a Txn,
    source: &'a Source,
    batch: &'a Batch,
    ldts: Ldts,
    /// By the queries' `connection`.
    snapshots: BTreeMap<Option<&'a str>, Snapshot>,
}

/// Adds to `files` the result of each query that no file stands in for.
pub fn run_queries(
    engine: &Engine,
    txn: &Txn,
    source: &Source,
    batch: &Batch,
    ldts: Ldts,
    files: &mut InputFiles,
) -> Result<()> {
    let mut extract = Extract {
        engine,
        txn,
        source,
        batch,
        ldts,
        snapshots: BTreeMap::new(),
    };

    for (index, input) in source.inputs.iter_enumerated() {
        let Some(query) = &input.query else {
            continue;
        };
        if files.iter().any(|file| file.input == index) {
            continue;
        }

        let name = format!("query {}", input.name);
        let spool = extract.run(query).map_err(|error| error.at(&name))?;
        files.push(spool.finish(index, name)?);
    }

    for snapshot in extract.snapshots.into_values() {
        snapshot.finish()?;
    }
    Ok(())
}

impl<'a> Extract<'a> {
    fn run(&mut self, query: &'a Query) -> Result<Spool> {
        let _span = tracing::info_span!("query").entered();

        let mut arguments = Vec::new();
        for name in &query.parameters {
            arguments.push(self.argument(name)?);
        }

        let connection = query.connection.as_deref();
        let snapshot = match self.snapshots.entry(connection) {
            Entry::Occupied(open) => open.into_mut(),
            Entry::Vacant(slot) => {
                slot.insert(begin(self.engine, self.source, self.batch, connection)?)
            }
        };

        let mut spool = Spool::default();
        snapshot.query(&query.sql, &arguments, &mut spool)?;
        Ok(spool)
    }

    fn argument(&self, name: &str) -> Result<Argument> {
        match name {
            "ldts" => Ok(Argument::Instant(self.ldts)),
            "previous_ldts" if self.source.as_snapshot => Ok(Argument::Instant(Ldts::GHOST)),
            "previous_ldts" => {
                let previous = ledger::previous_ldts(self.txn, &self.source.name, self.ldts)?;

                // NULL would make a comparison false, and the first load empty.
                Ok(Argument::Instant(previous.unwrap_or(Ldts::GHOST)))
            }
            _ => self.batch.variables.get(name).map(Argument::Text),
        }
    }
}

fn begin(
    engine: &Engine,
    source: &Source,
    batch: &Batch,
    connection: Option<&str>,
) -> Result<Snapshot> {
    let store = &engine.store;
    let zone = source.timezone.as_ref();
    let zone = zone.map(|zone| zone.iana_name().unwrap_or("UTC"));

    let Some(connection) = connection else {
        return Snapshot::begin(&store.database, zone, store.lock_timeout);
    };

    let filled = batch.variables.fill(connection, str::to_owned, escape)?;
    Snapshot::begin(&Database::new(&filled)?, zone, store.lock_timeout)
}

/// A variable's value as one value of a connection string, whatever characters it has. `before` is
/// the string up to the variable.
fn escape(value: &str, before: &str) -> String {
    // The variable may be the whole string.
    if before.is_empty() {
        return value.into();
    }

    if !before.contains("://") {
        return escape_in_pairs(value);
    }

    // In the place of the host, a variable may hold a port and further hosts too.
    let is_at_host = (before.contains('@') || before.ends_with("://")) && !before.contains('?');
    let is_host_byte = |byte: u8| byte.is_ascii_alphanumeric() || b".-_:,".contains(&byte);
    if is_at_host && value.bytes().all(is_host_byte) {
        return value.into();
    }

    utf8_percent_encode(value, NON_ALPHANUMERIC).to_string()
}

/// In `key=value` pairs, a backslash takes any special meaning from the next character.
fn escape_in_pairs(value: &str) -> String {
    let mut escaped = String::new();

    for character in value.chars() {
        if !character.is_alphanumeric() {
            escaped.push('\\');
        }
        escaped.push(character);
    }

    escaped
}
