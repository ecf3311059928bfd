//! Asking the vault about its data.

use super::answer::{Adapter, Answer};
use super::open::Vault;
use crate::answer::Rows;
use crate::audit::balance::{self, Balance};
use crate::audit::diff::{self, Diff};
use crate::audit::export::{self, Export};
use crate::audit::history::{self, History};
use crate::error::Result;
use crate::store::script;
use crate::value::Ldts;

/// Questions. Each reads one snapshot of the vault, and answers in business keys.
impl Vault {
    /// What a load, or the time between two instants, added, removed and changed.
    ///
    /// The columns are `change`, the matched columns, and `old_x` and `new_x` for each other one.
    /// A counter or transactional link also has `rows`. Each measure or sum `x` adds `net_x`, and
    /// people get a last row with the totals of each unit.
    pub fn diff(&self, question: &Diff, out: &mut dyn Answer) -> Result<()> {
        diff::diff(&self.recalled()?.store, question, &mut Adapter(out))?;
        Ok(())
    }

    /// Sums a counter or transactional link, a satellite or a reference.
    ///
    /// The columns are the groups, the units of the sums, `rows` and the sums. With [`Balance::from`] they are the
    /// groups, `sum`, `opening`, `added`, `reversed`, `closing` and `net`, and each sum has its own row.
    pub fn balance(&self, question: &Balance, out: &mut dyn Answer) -> Result<()> {
        balance::balance(&self.recalled()?.store, question, &mut Adapter(out))
    }

    /// Everything that the vault knows of one business key, in time order.
    ///
    /// The columns are `ldts`, `load_id`, `rsrc`, `table`, `change`, `counter` and `values`, which
    /// is a JSON object.
    pub fn history(&self, question: &History, out: &mut dyn Answer) -> Result<()> {
        history::history(&self.recalled()?.store, question, &mut Adapter(out))
    }

    /// A source's rows as they were at an instant, or as they are now.
    pub fn export(&self, source: &str, as_of: Option<Ldts>) -> Result<Rows> {
        let mut rows = Rows::default();

        self.export_into(&Export::of(source).as_of(as_of), &mut rows)?;
        Ok(rows)
    }

    /// As [`Vault::export`], but with options, and row by row.
    pub fn export_into(&self, question: &Export, out: &mut dyn Answer) -> Result<()> {
        export::export(&self.recalled()?, question, &mut Adapter(out))
    }
}

/// The caller's own SQL.
impl Vault {
    /// Runs SQL in one transaction, with the vault's schema first in the path. Returns the last
    /// result.
    pub fn sql(&self, statements: &str) -> Result<Rows> {
        let mut rows = Rows::default();

        self.sql_into(statements, &mut rows)?;
        Ok(rows)
    }

    /// As [`Vault::sql`], but gives out every result, row by row.
    pub fn sql_into(&self, statements: &str, out: &mut dyn Answer) -> Result<()> {
        let database = &self.engine.store.database;

        script::run(
            database,
            &self.model().schema,
            statements,
            &mut Adapter(out),
        )
    }
}
