//! `rawvault sql`.

use super::user_sql::{UserTxn, headings, statement_span};
use crate::answer::Answer;
use crate::connect::Database;
use crate::error::Result;
use crate::model::Ident;
use crate::store::sql::Sql;
use crate::store::txn::Access;

/// Runs any statements in one transaction, with the vault's schema first in the path.
pub fn run(database: &Database, schema: &Ident, text: &str, out: &mut dyn Answer) -> Result<()> {
    let settings = sql!(
        "set local search_path = {schema}, public;\nsavepoint described",
        schema
    );
    let txn = UserTxn::begin(database, Access::Write, settings)?;

    // Only a single statement can be asked for its types. The results of several are text.
    let mut typed_headings = txn.describe(text).ok().map(|single| headings(&single));

    // To describe the user's types, the driver has prepared statements. They are deallocated, so that a pooler
    // does not hand them on to its next client.
    txn.script(&sql!(
        "rollback to described; release described; deallocate all"
    ))?;

    let span = statement_span(&Sql::users(text, Vec::new()));
    txn.run_as_text(text, out, |out, text_headings| {
        out.begin(&typed_headings.take().unwrap_or(text_headings))
    })?;
    span.exit();

    txn.commit()
}
