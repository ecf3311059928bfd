//! What the user should hear of a batch that has been loaded.

use crate::engine::pipeline::LoadContext;
use crate::error::{Result, list};
use crate::ledger::{Entry, Ledger};
use crate::store::schema;

/// `ledger` is the source's, without the batch's own `entry`.
pub fn add_notes(context: &LoadContext, ledger: &Ledger, entry: &Entry) -> Result<()> {
    let later = ledger.standing().filter(|load| load.ldts > entry.ldts);

    if let Some(replaced) = entry.undoes {
        context.note(format!("it replaces load {replaced}"));
    } else if let Some(newest) = later.max_by_key(|load| load.ldts) {
        context.note(format!(
            "it is late, and now stands before {}",
            newest.describe()
        ));
    }
    let mut later = ledger.standing().filter(|load| load.ldts > entry.ldts);
    if entry.scopes.is_some()
        && let Some(full) = later.find(|load| load.scopes.is_none())
    {
        context.note(format!(
            "{} had no `scope` or `window`, so it ends the rows of this batch that it lacks; if it \
             should not, undo it and load its file again",
            full.describe()
        ));
    }
    if let Some(restated) = entry.describe_restated() {
        context.note(format!("it has restated {restated}"));
    }

    if entry.ldts > entry.started_at.next_midnight() {
        let note = "its load date is in the future; until then, every batch at the server's clock \
                    is a late one";
        context.note(note.into());
    }

    let passed_over =
        schema::left_out_tables(context.txn, context.engine.model(), context.source())?;
    if !passed_over.is_empty() {
        context.note(format!(
            "it has passed over {}, which the model lacks; a table catches up when it is back in \
             the model, and is no longer named here once it is dropped",
            list(passed_over)
        ));
    }
    Ok(())
}
