//! Adding, removing and checking the instants of a PIT or bridge.

use std::collections::BTreeSet;

use super::queries::rows;
use crate::error::Result;
use crate::hash::HashKey;
use crate::model::{Ident, PitOrBridge};
use crate::store::received::{Decode, Received};
use crate::store::sql::Sql;
use crate::store::txn::Txn;
use crate::value::{Ldts, Type};

/// Inserts the rows of one instant, and returns their number.
pub fn build(txn: &Txn, derived: PitOrBridge, at: Ldts) -> Result<u64> {
    let table = derived.table();
    let rows = rows(derived, at, txn.topology);

    txn.execute(&sql!("insert into {table}\n{rows}", table, rows))
}

/// Inserts those rows of an instant that are missing, and that have one of these keys of an `input`.
pub fn build_keys(
    txn: &Txn,
    derived: PitOrBridge,
    at: Ldts,
    input: &Ident,
    keys: &[HashKey],
) -> Result<u64> {
    let layout = derived.layout();
    let mut written = 0;

    for (column, keyed) in derived.key_columns(input) {
        written += txn.execute(&sql!(
            "insert into {table} select * from ({rows}) r ({columns}) where {has_key} \
             on conflict do nothing",
            table = layout.name,
            rows = rows(derived, at, txn.topology),
            columns = Sql::list(layout.columns.iter().map(|column| &column.name)),
            has_key = Sql::among(column, keyed, keys)
        ))?;
    }

    Ok(written)
}

pub fn remove_keys(
    txn: &Txn,
    derived: PitOrBridge,
    at: Ldts,
    input: &Ident,
    keys: &[HashKey],
) -> Result<()> {
    for (column, keyed) in derived.key_columns(input) {
        txn.execute(&sql!(
            "delete from {table} where as_of = {at} and {has_key}",
            table = derived.table(),
            at,
            has_key = Sql::among(column, keyed, keys)
        ))?;
    }

    Ok(())
}

/// Gives a new instant the rows of an earlier one.
pub fn copy(txn: &Txn, derived: PitOrBridge, from: Ldts, to: Ldts) -> Result<()> {
    let layout = derived.layout();
    let value = |name: &Ident| match &**name {
        "as_of" => sql!("{to}", to),
        _ => sql!("{name}", name),
    };

    txn.execute(&sql!(
        "insert into {table} select {values} from {table} where as_of = {from}",
        table = layout.name,
        values = Sql::list(layout.columns.iter().map(|column| value(&column.name))),
        from
    ))?;
    Ok(())
}

pub fn count(txn: &Txn, derived: PitOrBridge, at: Ldts) -> Result<u64> {
    txn.one(&sql!(
        "select count(*) from {table} where as_of = {at}",
        table = derived.table(),
        at
    ))
}

pub fn remove(txn: &Txn, derived: PitOrBridge, instants: &BTreeSet<Ldts>) -> Result<()> {
    if instants.is_empty() {
        return Ok(());
    }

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

    let rebuilt = rows(derived, at, txn.topology);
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
