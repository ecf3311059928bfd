//! Comparing the model with the vault, table by table.
//!
//! | Part | Job |
//! |---|---|
//! | `tables` | Whether a table is kept, refilled or made anew, and which changes are refused. |
//! | `views` | Whether a table's views are kept, replaced, or dropped first. |
//! | `records` | A table's comments, its recorded shape, and what must follow the migration. |

mod records;
mod tables;
mod views;

use super::catalog::Catalog;
use super::create::create_index;
use super::dependents::{self, Changed};
use super::plan::Plan;
use super::sources;
use super::upgrade::{control_tables, plan_upgrade};
use super::wanted::{Wanted, wanted_tables};
use crate::error::{Error, ErrorKind, Result, list};
use crate::model::{Ident, Model};
use crate::store::format::Format;
use crate::store::txn::Txn;

/// The migration that brings the vault up to the model.
///
/// A rebuild names some raw tables as `rebuilt`. Its plan also empties those and what depends on
/// them, and makes anew each table that cannot follow the model.
pub fn plan(
    txn: &Txn,
    model: &Model,
    catalog: &Catalog,
    rebuilt: Option<&[&Ident]>,
) -> Result<Plan> {
    let mut planner = Planner::new(txn, model, catalog, rebuilt);

    planner.control_tables();
    planner.tables(wanted_tables(model))?;
    planner.indexes();
    sources::record(txn, model, catalog, &mut planner.plan)?;

    dependents::keep(txn, &planner.changed, &mut planner.plan)?;
    Ok(planner.plan)
}

/// The tables that cannot follow the model, each with the reason.
pub fn obstacles(txn: &Txn, model: &Model, catalog: &Catalog) -> Result<Vec<(Ident, Error)>> {
    let mut obstacles = Vec::new();

    for wanted in wanted_tables(model) {
        let table = wanted.table.name.clone();
        let mut planner = Planner::new(txn, model, catalog, None);

        let outcome = planner
            .tables(vec![wanted])
            .and_then(|()| dependents::keep(txn, &planner.changed, &mut planner.plan));
        match outcome {
            Ok(()) => {}
            // An error from the server has aborted the transaction, so no further table can be checked.
            Err(error) if error.sqlstate().is_some() || error.kind() == ErrorKind::Unavailable => {
                return Err(error);
            }
            Err(error) => obstacles.push((table, error)),
        }
    }

    Ok(obstacles)
}

struct Planner<'a> {
    txn: &'a Txn,
    model: &'a Model,
    catalog: &'a Catalog,
    /// The raw tables that a rebuild names. A plain migration has `None`.
    rebuilt: Option<&'a [&'a Ident]>,
    plan: Plan,
    /// The tables that the plan drops and makes anew.
    recreated: Vec<Ident>,
    /// What the plan drops or retypes. The users' views that use any of it are made again.
    changed: Changed,
}

impl<'a> Planner<'a> {
    fn new(
        txn: &'a Txn,
        model: &'a Model,
        catalog: &'a Catalog,
        rebuilt: Option<&'a [&'a Ident]>,
    ) -> Self {
        Planner {
            txn,
            model,
            catalog,
            rebuilt,
            plan: Plan::default(),
            recreated: Vec::new(),
            changed: Changed::default(),
        }
    }

    fn control_tables(&mut self) {
        let schema = &self.model.schema;
        let Plan {
            phases, changes, ..
        } = &mut self.plan;

        if !self.catalog.has_vault {
            if !self.catalog.has_schema {
                phases.prepare.push(sql!("create schema {schema}", schema));
            }
            phases.prepare.extend(control_tables());
            changes.push(format!("create the vault in schema {schema}"));
        } else if self.txn.format < Format::NEWEST {
            plan_upgrade(self.txn.format, &mut self.plan);
        }
    }

    /// A link's views show its satellites, so the views are planned only after all tables.
    fn tables(&mut self, mut tables: Vec<Wanted>) -> Result<()> {
        let mut fates = Vec::new();
        for wanted in &mut tables {
            fates.push(self.table(wanted)?);
        }
        for (wanted, fate) in tables.into_iter().zip(fates) {
            self.views_and_records(wanted, fate)?;
        }
        Ok(())
    }

    /// Whether the plan is for a rebuild that names this table.
    fn is_rebuilt(&self, table: &Ident) -> bool {
        self.rebuilt.is_some_and(|named| named.contains(&table))
    }

    fn indexes(&mut self) {
        for index in self.model.indexes() {
            let name = index.name();
            let table = &index.table;

            if self.catalog.has(&name) && !self.recreated.contains(table) {
                continue;
            }

            // A new table's indexes are not worth a mention.
            let mut create = create_index(&index);
            if self.catalog.has(table) {
                let columns = list(index.columns.iter().map(|column| &column.name));
                self.plan
                    .changes
                    .push(format!("index {table} by {columns}"));

                let first_column = &index.columns[0].name;
                create = sql!(file "create_index", create, name, table, first_column);
            }
            self.plan.phases.finish.push(create);
        }
    }
}
