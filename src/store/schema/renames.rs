//! Renaming tables and columns. The server keeps their rows, their grants and the views that use them.

use super::catalog::Catalog;
use super::plan::Plan;
use super::shape::{RenamedColumns, Shape};
use super::wanted::{Wanted, wanted_tables};
use crate::error::{Error, Result};
use crate::model::{Ident, Model, TableRename, Validity};
use crate::store::citus::Topology;
use crate::store::sql::Sql;

/// Plans the renames alone. All else is planned once they have run.
pub fn plan(model: &Model, catalog: &Catalog, topology: Topology) -> Result<Plan> {
    let mut plan = Plan::default();
    let wanted = wanted_tables(model);

    for table in &wanted {
        let stored_name = stored_name(model, catalog, &table.table.name);

        if let Some(shape) = catalog.shapes.get(&stored_name[..]) {
            let renamer = Renamer {
                plan: &mut plan,
                catalog,
                stored_name,
                shape: shape.clone(),
            };
            renamer.rename(model, table)?;
        }
    }

    // A table that has left the model is still joined to its parent by the hash key's name.
    for (name, shape) in &catalog.shapes {
        let is_wanted = wanted
            .iter()
            .any(|table| **stored_name(model, catalog, &table.table.name) == **name);
        let mut parents = model
            .elements
            .iter()
            .filter(|element| element.parent().is_none());

        if !is_wanted && let Some(parent) = parents.find(|parent| shape.shares_hash_key_of(parent))
        {
            let name = &Ident::stored(name);
            let mut renamer = Renamer {
                plan: &mut plan,
                catalog,
                stored_name: name,
                shape: shape.clone(),
            };

            let pairs = parent.renamed_hash_key();
            let renamed = renamer.rename_columns(&pairs, |column| *column == parent.hk);
            if !renamed.is_empty() {
                renamer.record_shape();
            }
        }
    }

    plan.has_renames = !plan.is_empty();
    plan.alters_tables = plan.has_renames;
    if plan.has_renames {
        plan.phases.finish.extend(topology.after_renames());
    }
    Ok(plan)
}

/// The name under which the vault has a table now.
fn stored_name<'a>(model: &'a Model, catalog: &Catalog, table: &'a Ident) -> &'a Ident {
    let is_pending =
        |rename: &&TableRename| rename.to == *table && !catalog.shapes.contains_key(&table[..]);
    let rename = model.pending_renames.iter().find(is_pending);

    rename.map_or(table, |rename| &rename.from)
}

struct Renamer<'a> {
    plan: &'a mut Plan,
    catalog: &'a Catalog,
    stored_name: &'a Ident,
    shape: Shape,
}

impl Renamer<'_> {
    fn rename(mut self, model: &Model, wanted: &Wanted) -> Result<()> {
        let Renamer {
            catalog,
            stored_name,
            ..
        } = self;
        let name = &wanted.table.name;
        let recorded = self.shape.clone();

        let renamed =
            self.rename_columns(&wanted.renamed_columns, |column| wanted.has_column(column));
        if self.shape == recorded && name == stored_name {
            return Ok(());
        }
        if let Some(how) = catalog.alteration(stored_name, &recorded) {
            return Err(Error::damaged(format!(
                "the table {stored_name} was altered by hand: {how}"
            )));
        }

        self.rename_indexes(model, name, &renamed);
        self.record_shape();
        if name != stored_name {
            self.rename_table(name);
        }
        Ok(())
    }

    /// Returns the pairs of names that the table itself has had.
    fn rename_columns<'p>(
        &mut self,
        pairs: &'p [(Ident, Ident)],
        keeps: impl Fn(&Ident) -> bool,
    ) -> Vec<&'p (Ident, Ident)> {
        let table = self.stored_name;
        let RenamedColumns { of_table, of_views } = self.shape.rename_columns(pairs, keeps);

        for (from, to) in &of_table {
            self.add(sql!(
                "alter table {table} rename {from} to {to}",
                table,
                from,
                to
            ));
            self.plan
                .changes
                .push(format!("rename {table}.{from} to {to}"));
        }

        for view in self.existing(&["_current", "_history"]) {
            for (from, to) in &of_views {
                self.add(sql!(
                    "alter view {view} rename column {from} to {to}",
                    view,
                    from,
                    to
                ));
            }
        }
        of_table
    }

    /// An index is known by a name that follows from its table's and its columns'.
    fn rename_indexes(&mut self, model: &Model, table: &Ident, renamed: &[&(Ident, Ident)]) {
        for index in model.indexes_of(table) {
            let mut stored = index.clone();
            stored.table = self.stored_name.clone();

            for column in &mut stored.columns {
                if let Some((from, _)) = renamed.iter().find(|(_, to)| *to == column.name) {
                    column.name = from.clone();
                }
            }

            if stored != index && self.catalog.has(&stored.name()) {
                self.add(sql!(
                    "alter index {from} rename to {to}",
                    from = stored.name(),
                    to = index.name()
                ));
            }
        }
    }

    fn rename_table(&mut self, to: &Ident) {
        let from = self.stored_name;

        for suffix in ["_current", "_history", "_as_of"] {
            let new_name = to.affixed("", suffix);

            for name in self.existing(&[suffix]) {
                self.add(match suffix {
                    "_as_of" => sql!(
                        "alter function {name}(timestamptz) rename to {new_name}",
                        name,
                        new_name
                    ),
                    _ => sql!("alter view {name} rename to {new_name}", name, new_name),
                });
            }
        }

        if self.shape.has_periods() {
            for name in self.existing(&[Validity::FUNCTION_SUFFIX]) {
                let new_name = to.affixed("", Validity::FUNCTION_SUFFIX);
                self.add(sql!(
                    "alter function {name} rename to {new_name}",
                    name,
                    new_name
                ));
            }
        }

        // The primary key takes the name of its index. Citus cannot rename a constraint itself.
        self.add(sql!(
            "alter index {old_key} rename to {new_key}",
            old_key = from.affixed("pk_", ""),
            new_key = to.affixed("pk_", "")
        ));
        self.add(sql!("alter table {from} rename to {to}", from, to));
        self.add(sql!(file "rename_table", from = Sql::text(from), to = Sql::text(to)));
        self.plan.changes.push(format!("rename {from} to {to}"));
    }

    fn existing(&self, suffixes: &[&str]) -> Vec<Ident> {
        let names = suffixes
            .iter()
            .map(|suffix| self.stored_name.affixed("", suffix));
        names.filter(|name| self.catalog.has(name)).collect()
    }

    fn record_shape(&mut self) {
        let name = Sql::text(self.stored_name);
        self.add(sql!(file "record_shape", name, shape = Sql::json(&self.shape)));
    }

    fn add(&mut self, statement: Sql) {
        self.plan.phases.tables.push(statement);
    }
}
