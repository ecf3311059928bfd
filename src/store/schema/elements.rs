//! Single facts of the shapes in `vault_elements`, for commands that do not read the whole catalog.

use crate::error::Result;
use crate::model::{Ident, Model, Source};
use crate::store::sql::Sql;
use crate::store::txn::Txn;
use crate::value::Type;

/// See [`Shape::keeps_keys_until`](super::shape::Shape::keeps_keys_until). A shape with no meaning is of an older
/// format, which did not record how a hub was fed.
pub fn keeps_keys_until(txn: &Txn, hub: &Ident) -> Result<i64> {
    let position = txn.first(&sql!(
        "select (shape ->> 'keeps_keys_until')::bigint from vault_elements \
         where name = {hub} and shape -> 'meaning' <> 'null'",
        hub = Sql::text(hub)
    ))?;
    Ok(position.unwrap_or(i64::MAX))
}

/// The raw tables that the model lacks, and that this source was feeding when they left.
pub fn left_out_tables(txn: &Txn, model: &Model, source: &Source) -> Result<Vec<String>> {
    let in_model = model.elements.iter().map(|element| &element.table);

    txn.all(&sql!(
        "select name from vault_elements where name <> all({names}) \
         and shape -> 'meaning' -> 'sources' ? {source} \
         and to_regclass(quote_ident(name)) is not null order by name",
        names = Sql::array(Type::Text, in_model),
        source = Sql::text(source.first_name())
    ))
}

/// Has the tables that the model lacks catch up when they come back to it.
pub fn mark_left_behind(txn: &Txn, model: &Model) -> Result<()> {
    let tables = model.tables();
    let names = Sql::array(Type::Text, tables.iter().map(|table| &table.name));

    txn.execute(&sql!(file "mark_left_behind", names))?;
    Ok(())
}
