//! Letting a filled copy of an empty table take that table's place.

use xxhash_rust::xxh3::xxh3_64;

use super::locks;
use super::pristine::{can_be_restored, is_as_it_was_made, is_empty};
use super::received::{Decode, Received};
use super::sql::Sql;
use super::txn::Txn;
use crate::error::{Error, Result};
use crate::model::{Ident, Index, Model, Table};
use crate::value::Type;

/// No table of a model starts with this.
const COPY_PREFIX: &str = "rawvault_copy_";

/// An empty table with its indexes, and the copy that is to take its place.
#[derive(Clone)]
pub struct Swap {
    pub table: Table,
    indexes: Vec<Index>,
}

/// The row of `sql/swap_tables.sql`.
struct Scripts {
    lock: Sql,
    inherit: Sql,
    rebind_views: Sql,
}

impl Decode for Scripts {
    fn decode(row: &mut Received) -> Result<Self> {
        // The server has written these statements, from its own catalog.
        let mut script = || Result::<_>::Ok(Sql::users(row.text()?, Vec::new()));

        Ok(Scripts {
            lock: script()?,
            inherit: script()?,
            rebind_views: script()?,
        })
    }
}

impl Swap {
    pub fn new(table: &Table, indexes: &[Index]) -> Swap {
        Swap {
            table: table.clone(),
            indexes: indexes.into(),
        }
    }

    pub fn copy(&self) -> Table {
        let digest = xxh3_64(self.table.name.as_bytes());

        Table {
            name: Ident::stored(&format!("{COPY_PREFIX}{digest:016x}")),
            ..self.table.clone()
        }
    }

    pub fn indexes_of_copy(&self) -> Vec<Index> {
        let copy = self.copy().name;
        let on_copy = |index: &Index| Index {
            table: copy.clone(),
            ..index.clone()
        };

        self.indexes.iter().map(on_copy).collect()
    }

    /// Keeps others from taking the copy for a leftover, until the load's transaction ends.
    pub fn claim_copy(&self, txn: &Txn) -> Result<()> {
        locks::one(txn, &self.copy().name)
    }

    /// Whether the table is as rawvault made it, and only rawvault's own views depend on it.
    pub fn loses_nothing(&self, txn: &Txn, model: &Model) -> Result<bool> {
        let tables = model.tables();
        let views = tables.iter().flat_map(|table| model.views_of(&table.name));

        let mut plain_indexes = Vec::new();
        for index in &self.indexes {
            if is_as_it_was_made(txn, index)? {
                plain_indexes.push(index.name());
            }
        }

        Ok(can_be_restored(txn, &self.table)?
            && txn.one(&sql!(
                file "can_be_swapped",
                table = Sql::regclass(&self.table.name),
                key = Sql::regclass(&self.table.primary_key_name()),
                indexes = Sql::array(Type::Text, plain_indexes),
                views = Sql::array(Type::Text, views)
            ))?)
    }

    /// The copy must have been committed. It fails if anyone is using the table, or has changed it meanwhile.
    pub fn carry_out(&self, txn: &Txn, model: &Model) -> Result<()> {
        let table = &self.table.name;
        let copy = self.copy();
        let read_scripts = || -> Result<Scripts> {
            txn.one(&sql!(file "swap_tables", table = Sql::regclass(table), copy = Sql::regclass(&copy.name)))
        };

        // What the scripts say of the table holds only once it is locked.
        txn.script(&read_scripts()?.lock)?;
        let scripts = read_scripts()?;
        if !self.loses_nothing(txn, model)? || !is_empty(txn, table)? {
            return Err(Error::unavailable(format!(
                "{table} has changed during the load"
            )));
        }

        let old = copy.name.affixed("", "_old");
        // The copy first takes the table's ghost row, and the few rows that another source may have given it.
        let mut statements = vec![
            sql!(
                "insert into {copy} select * from {table}",
                copy = copy.name,
                table
            ),
            scripts.inherit,
            sql!("alter table {table} rename to {old}", table, old),
            sql!(
                "alter table {copy} rename to {table}",
                copy = copy.name,
                table
            ),
            scripts.rebind_views,
            sql!("drop table {old}", old),
            rename_index(&copy.primary_key_name(), &self.table.primary_key_name()),
        ];
        for (on_copy, index) in self.indexes_of_copy().iter().zip(&self.indexes) {
            statements.push(rename_index(&on_copy.name(), &index.name()));
        }

        txn.script(&Sql::join(statements, ";\n"))
    }
}

/// A primary key is renamed with its index.
fn rename_index(from: &Ident, to: &Ident) -> Sql {
    sql!("alter index {from} rename to {to}", from, to)
}

/// Drops the copies that a killed load has left, as far as this role may. Returns whether there were any.
pub fn drop_leftovers(txn: &Txn) -> Result<bool> {
    let copies: Vec<String> = txn.all(&sql!(
        "select relname::text from pg_class where relnamespace = current_schema()::regnamespace \
         and relname ~ {pattern} and relkind = 'r' and pg_has_role(relowner, 'usage')",
        pattern = Sql::text(&format!("^{COPY_PREFIX}[0-9a-f]{{16}}$"))
    ))?;

    let mut has_dropped = false;
    for copy in copies {
        if locks::try_one(txn, &copy)? {
            txn.script(&sql!(
                "drop table if exists {copy}",
                copy = Ident::stored(&copy)
            ))?;
            has_dropped = true;
        }
    }
    Ok(has_dropped)
}
