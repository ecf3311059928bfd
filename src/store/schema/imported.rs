//! Which changes to the model a table with imported rows can follow.

use super::shape::Shape;
use crate::error::{Error, Result};
use crate::model::{Element, Model};
use crate::store::ledger;
use crate::store::txn::Txn;

/// Refuses a new column that the imported rows lack, unless the model says that rows may lack it.
pub fn check_has_new_columns(
    txn: &Txn,
    model: &Model,
    element: &Element,
    old: &Shape,
    new: &Shape,
) -> Result<()> {
    let is_required = |name: &&String| {
        let sources = model
            .sources
            .iter()
            .filter(|source| element.sources.contains(&source.name));
        let mut columns = sources.filter_map(|source| Some((source, source.column(name)?)));
        columns.any(|(source, column)| {
            !source.columns[column].optional && source.stored_order() != Some(column)
        })
    };

    let table = &element.table;
    let gained = new.columns_missing_in(old);
    let Some(name) = gained.iter().find(is_required) else {
        return Ok(());
    };
    let Some(import) = ledger::import_into(txn, model, table)? else {
        return Ok(());
    };

    Err(Error::usage(format!(
        "{table} cannot follow the model: the rows of {} lack `{name}`. Make that column `optional: true`, so that it is NULL \
         there, or give it a satellite of its own. Or with the old model `rawvault undo {}`, and import again with the new one",
        import.describe(),
        import.load_id
    )))
}
