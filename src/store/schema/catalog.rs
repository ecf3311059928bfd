//! What the database really has. Binary COPY checks no types, so this is compared before every write.

use std::collections::BTreeMap;

use super::is_missing;
use super::shape::Shape;
use crate::error::{Error, Result};
use crate::store::Txn;
use crate::store::sql::Sql;
use crate::value::Type;

#[derive(Default)]
pub struct Catalog {
    pub has_schema: bool,
    /// Whether the control tables are there.
    pub has_vault: bool,
    pub shapes: BTreeMap<String, Shape>,
    /// Each table, view, index and function of the schema; a table with its columns' types.
    objects: BTreeMap<String, BTreeMap<String, String>>,
    pub distributed: Vec<String>,
}

/// Takes the lock by which a migration and everything else exclude each other. LOCK takes no snapshot, so a reader that
/// has waited here sees the migration's result. Returns whether there is a vault.
pub fn lock(txn: &Txn, mode: &'static str) -> Result<bool> {
    match txn.attempt(&sql!("lock table {schema}.vault_format in {mode} mode", schema = txn.schema, mode))? {
        Err(error) if is_missing(&error) => Ok(false),
        locked => locked.map(|()| true),
    }
}

/// Refuses a server that cannot hold a vault, and notes whether it is a Citus cluster.
pub fn check_server(txn: &mut Txn) -> Result<()> {
    let server = txn.rows(&sql!(file "server"))?.pop().unwrap_or_default();
    if server.text(0).parse().is_ok_and(|version: u32| version < 150_000) {
        return Err(Error::usage("rawvault needs PostgreSQL 15 or later; upgrade the server"));
    }
    if server.text(1) != "UTF8" {
        return Err(Error::usage(format!(
            "the database's encoding is {}, which cannot hold all text; make one with `create database NAME encoding 'UTF8' template template0`",
            server.text(1)
        )));
    }
    txn.citus = server.text(2) == "true" && txn.number(&sql!(file "uses_citus", schema = Sql::text(&txn.schema)))? != 0;
    Ok(())
}

impl Catalog {
    pub fn read(txn: &Txn, has_vault: bool) -> Result<Catalog> {
        let mut catalog = Catalog { has_vault, ..Catalog::default() };
        let schema = Sql::text(&txn.schema);
        txn.each(&sql!(file "catalog", schema), |row| {
            catalog.has_schema = true;
            let columns = catalog.objects.entry(row.text(0).into()).or_default();
            columns.extend(row.get(1).map(|name| (name.into(), row.text(2).into())));
            Ok(())
        })?;
        if txn.citus {
            txn.each(&sql!(file "citus_tables", schema), |row| {
                catalog.distributed.push(row.text(0).into());
                Ok(())
            })?;
        }
        if has_vault {
            txn.each(&sql!("select name, shape::text from vault_elements"), |row| {
                let damaged = |error| {
                    Error::refused(format!(
                        "vault_elements: the row of {} was changed by hand ({error}); restore it from a backup",
                        row.text(0)
                    ))
                };
                Ok(_ = catalog.shapes.insert(row.text(0).into(), serde_json::from_str(row.text(1)).map_err(damaged)?))
            })?;
        }
        Ok(catalog)
    }

    pub fn has(&self, name: &str) -> bool {
        self.objects.contains_key(name)
    }

    /// How a table differs from what was recorded of it, with the way back.
    pub fn alteration(&self, table: &str, recorded: &Shape) -> Option<String> {
        let Some(real) = self.objects.get(table) else {
            return Some("it is gone; restore it from a backup, or give the element a new name".into());
        };
        let changed = recorded.columns.iter().find_map(|column| {
            let (name, ty) = (&column.name, column.ty.parse().map_or_else(|_| column.ty.clone(), Type::catalog_name));
            match real.get(name) {
                None => {
                    Some(format!("its column `{name}` ({ty}) is gone; rename it back, or restore it from a backup"))
                }
                Some(real) if *real != ty => Some(format!(
                    "its column `{name}` is {real}; change it back to {ty}, and widen types in the model instead"
                )),
                Some(_) => None,
            }
        });
        let added = || {
            real.keys()
                .find(|name| recorded.column(name).is_none())
                .map(|name| format!("it has a column `{name}`; drop that, and add columns in the model instead"))
        };
        let key =
            || (!self.has(&format!("pk_{table}"))).then(|| format!("its primary key pk_{table} is gone; add it again"));
        changed.or_else(added).or_else(key)
    }
}
