//! Advisory locks, held to the end of the transaction. They need no privilege, and block no reader.
//!
//! They are always taken in one order: the schema, then tables, then the ledger. So there is no
//! deadlock.

use super::sql::Sql;
use super::txn::Txn;
use crate::error::Result;
use crate::hash::sha256;
use crate::model::Ident;

const EXCLUSIVE: &str = "pg_advisory_xact_lock";
const SHARED: &str = "pg_advisory_xact_lock_shared";

/// Waits until no one else writes to these tables.
pub fn write<'a>(txn: &Txn, tables: impl IntoIterator<Item = &'a Ident>) -> Result<()> {
    take(txn, EXCLUSIVE, tables)
}

/// Citus has no snapshot across its nodes, so there a reader keeps loads out instead.
pub(super) fn read<'a>(txn: &Txn, tables: impl IntoIterator<Item = &'a Ident>) -> Result<()> {
    take(txn, SHARED, tables)
}

/// Waits for the lock of this name.
pub(super) fn one(txn: &Txn, name: &str) -> Result<()> {
    take(txn, EXCLUSIVE, [name])
}

/// Takes the lock of this name if it is free, and returns whether it was.
pub(super) fn try_one(txn: &Txn, name: &str) -> Result<bool> {
    txn.one(&sql!(
        "select pg_try_advisory_xact_lock({key})",
        key = key(txn, name)
    ))
}

fn take(
    txn: &Txn,
    function: &'static str,
    names: impl IntoIterator<Item = impl AsRef<str>>,
) -> Result<()> {
    let names = names.into_iter();
    let mut keys: Vec<i64> = names.map(|name| key(txn, name.as_ref())).collect();
    keys.sort_unstable();

    let calls = keys
        .iter()
        .map(|key| sql!("select {function}({key})", function, key));
    txn.script(&Sql::join(calls, "; "))
}

/// The server knows a lock by a number. It is positive, so that it needs no brackets in SQL.
fn key(txn: &Txn, name: &str) -> i64 {
    let hash = sha256(format!("rawvault {} {name}", txn.schema).as_bytes());
    let (words, _) = hash.as_chunks();

    i64::from_be_bytes(words[0]) & i64::MAX
}
