//! A migration: the statements that bring the vault up to the model.

use std::collections::BTreeMap;

use crate::error::Result;
use crate::model::Ident;
use crate::store::sql::Sql;
use crate::store::txn::Txn;
use crate::value::Type;

#[derive(Default)]
pub struct Plan {
    pub(super) phases: Phases,
    /// The upgrade and the renames, which have run already.
    pub(super) done: Vec<Sql>,
    /// The users' views that it makes again, each with the statement among the phases that does so.
    pub(super) users_views: Vec<(String, Sql)>,
    /// What changes, in words.
    pub changes: Vec<String>,
    /// Some table lacks what the model says, so that the vault cannot be read by this model yet.
    pub alters_tables: bool,
    /// The plan has only renames. The rest of the migration is planned once they have run.
    pub has_renames: bool,
    /// The derived tables to compute afterwards.
    pub rebuilds: Vec<Ident>,
    /// The raw tables that a rebuild empties, to fill them from the journal.
    pub emptied: Vec<EmptiedTable>,
}

pub struct EmptiedTable {
    pub table: Ident,
    /// The column of its hash key until now, unless the table is too damaged to read.
    pub old_hk: Option<Ident>,
    /// Its rows can be read as those of today's element.
    pub has_same_columns: bool,
    /// A row of a source gives it the same keys and values as before.
    pub has_same_meaning: bool,
    pub has_same_kind: bool,
    pub lost_columns: Vec<String>,
    pub gained_columns: Vec<String>,
    /// The columns whose type changes, each with its old one.
    pub old_types: BTreeMap<String, Type>,
    pub fate: Fate,
}

/// What a plan does to a table.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Fate {
    /// It keeps its rows, and may gain or widen columns.
    Kept,
    /// Its rows mean something else now, and a rebuild replaces them under its readers.
    Refilled,
    /// It is new, or is dropped and made anew.
    Created,
}

/// The statements, in the order in which they run.
#[derive(Default)]
pub(super) struct Phases {
    /// Makes or upgrades the control tables, and drops the views that would block a change.
    pub prepare: Vec<Sql>,
    /// Creates, alters and distributes tables.
    pub tables: Vec<Sql>,
    /// Creates or replaces views and functions.
    pub views: Vec<Sql>,
    /// Drops the columns that only the old views used, and adds ghost rows, shapes and indexes.
    pub finish: Vec<Sql>,
    /// Sets the model's descriptions, over any comment that was restored.
    pub last: Vec<Sql>,
}

impl Plan {
    pub fn is_empty(&self) -> bool {
        self.done.is_empty() && self.statements().next().is_none()
    }

    /// Whether it changes only rows, so that no reader need wait for it.
    pub(super) fn keeps_the_schema(&self) -> bool {
        let Phases {
            prepare,
            views,
            last,
            ..
        } = &self.phases;

        !self.alters_tables && prepare.is_empty() && views.is_empty() && last.is_empty()
    }

    pub fn apply(&self, txn: &Txn) -> Result<()> {
        for statement in self.statements() {
            run(txn, statement).map_err(|error| error.at(self.failure_of(statement)))?;
        }
        Ok(())
    }

    fn failure_of(&self, statement: &Sql) -> String {
        let mut views = self.users_views.iter();
        match views.find(|(_, restore)| restore == statement) {
            Some((view, _)) => {
                format!("cannot migrate until your view {view} is changed or dropped")
            }
            None => "cannot migrate".into(),
        }
    }

    /// Puts a plan that has been applied before this one.
    pub(super) fn follow(&mut self, earlier: Plan) {
        self.done = earlier.statements().cloned().collect();
        self.changes.splice(..0, earlier.changes);
    }

    /// The statements as a script for psql.
    pub fn script(&self, txn: &Txn) -> String {
        let mut statements = vec![
            sql!("begin"),
            sql!("set local search_path = {schema}", schema = txn.schema),
        ];
        statements.extend(txn.topology.before_migration());
        statements.extend(self.done.iter().chain(self.statements()).cloned());
        statements.push(sql!("commit"));

        let mut script = String::new();
        for statement in statements {
            script += &format!("{};\n", statement.shown());
        }

        for table in &self.rebuilds {
            script += &format!("-- then: rawvault rebuild {table}\n");
        }

        script
    }

    fn statements(&self) -> impl Iterator<Item = &Sql> {
        let Phases {
            prepare,
            tables,
            views,
            finish,
            last,
        } = &self.phases;

        [prepare, tables, views, finish, last].into_iter().flatten()
    }
}

/// A script may hold several statements, but no parameters.
fn run(txn: &Txn, statement: &Sql) -> Result<()> {
    if statement.parameters().is_empty() {
        return txn.script(statement);
    }

    txn.execute(statement)?;
    Ok(())
}
