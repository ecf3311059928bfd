//! Adding, removing and checking the instants of a PIT or bridge.

use std::collections::BTreeSet;

use super::queries::rows;
use crate::error::Result;
use crate::model::PitOrBridge;
use crate::store::received::{Decode, Received};
use crate::store::sql::Sql;
use crate::store::txn::Txn;
use crate::value::{Ldts, Type};

/// Inserts the rows of one instant, and returns their number.
pub fn build(txn: &Txn, derived: PitOrBridge, at: Ldts) -> Result<u64> {
    let table = derived.table();
    let rows = rows(derived, at, txn.citus);

    txn.execute(&sql!("insert into {table}\n{rows}", table, rows))
}

pub fn remove(txn: &Txn, derived: PitOrBridge, instants: &BTreeSet<Ldts>) -> Result<()> {
    let table = derived.table();
    let instants = Sql::array(Type::Timestamptz, instants.iter().map(Ldts::to_string));

    txn.execute(&sql!(
        "delete from {table} where as_of = any({instants})",
        table,
        instants
    ))?;
    Ok(())
}

/// The instants that the table has rows for.
pub fn stored(txn: &Txn, derived: PitOrBridge) -> Result<BTreeSet<Ldts>> {
    let table = derived.table();
    let instants: Vec<Ldts> = txn.all(&sql!("select distinct as_of from {table}", table))?;

    Ok(instants.into_iter().collect())
}

/// Whether the table has for this instant what a rebuild would give.
pub fn is_right(txn: &Txn, derived: PitOrBridge, at: Ldts) -> Result<bool> {
    let layout = derived.layout();
    let table = &layout.name;
    let columns = Sql::list(layout.columns.iter().map(|column| &column.name));

    let rebuilt = rows(derived, at, txn.citus);
    let stored = sql!(
        "select {columns} from {table} where as_of = {at}",
        columns,
        table,
        at
    );

    Ok(checksum(txn, &rebuilt, &columns)? == checksum(txn, &stored, &columns)?)
}

/// Equal for the same rows in any order.
#[derive(PartialEq, Eq)]
struct Checksum {
    rows: u64,
    /// NULL if there are no rows.
    sum_of_hashes: Option<String>,
}

impl Decode for Checksum {
    fn decode(row: &mut Received) -> Result<Self> {
        Ok(Checksum {
            rows: row.take()?,
            sum_of_hashes: row.take()?,
        })
    }
}

fn checksum(txn: &Txn, rows: &Sql, columns: &Sql) -> Result<Checksum> {
    txn.one(&sql!(
        "select count(*), sum(hashtextextended(row({columns})::text, 0))::text \
         from ({rows}) r ({columns})",
        columns,
        rows
    ))
}
