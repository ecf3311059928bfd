//! Computing a derived table anew.

use crate::engine::handle::Engine;
use crate::engine::{derived, migration};
use crate::error::{Error, Result, suggest};
use crate::model::{Ident, Model, PitOrBridge};
use crate::store::locks;

/// Rebuilds each dimension, PIT and bridge of that name. Returns the rows written to each.
pub fn rebuild(engine: &Engine, name: &str) -> Result<Vec<(String, i64)>> {
    let tables = tables_named(engine.model(), name)?;

    let txn = migration::begin(engine)?;
    locks::write(&txn, tables.iter().copied())?;

    let mut written = Vec::new();
    for table in tables {
        let rows = derived::rebuild(engine, &txn, table)?;
        written.push((table.to_string(), rows as i64));
    }

    txn.commit()?;
    Ok(written)
}

/// The name may be a table's, with or without its prefix.
fn tables_named<'a>(model: &'a Model, name: &str) -> Result<Vec<&'a Ident>> {
    let mut all: Vec<&Ident> = model.dimensions.iter().map(|own| &own.table).collect();
    all.extend(model.pits_and_bridges().map(PitOrBridge::table));

    let is_named = |table: &&Ident| {
        ***table == *name || table.split_once('_').is_some_and(|(_, own)| own == name)
    };
    let named: Vec<&Ident> = all.iter().copied().filter(is_named).collect();

    if named.is_empty() {
        return Err(Error::usage(format!(
            "the model has no dimension, PIT or bridge `{name}`; {}",
            suggest(name, all)
        )));
    }
    Ok(named)
}
