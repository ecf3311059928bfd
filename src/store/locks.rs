//! Advisory locks, held to the end of the transaction. They need no privilege, and block no reader.
//!
//! The order is always: the schema, tables by name, the ledger. So there is no deadlock.

use super::Txn;
use super::sql::Sql;
use crate::error::Result;
use crate::hash::sha256;
use crate::model::Ident;

pub(super) fn key(txn: &Txn, name: &str) -> i64 {
    i64::from_be_bytes(sha256(format!("rawvault {} {name}", txn.schema).as_bytes()).as_chunks().0[0]) & i64::MAX
}

fn take(txn: &Txn, function: &'static str, names: impl IntoIterator<Item = impl AsRef<str>>) -> Result<()> {
    let mut keys: Vec<i64> = names.into_iter().map(|name| key(txn, name.as_ref())).collect();
    keys.sort();
    txn.script(&Sql::join(keys.into_iter().map(|key| sql!("select {function}({key})", function, key)), "; "))
}

/// Waits until no one else writes to these tables.
pub fn write<'a>(txn: &Txn, tables: impl IntoIterator<Item = &'a Ident>) -> Result<()> {
    take(txn, "pg_advisory_xact_lock", tables)
}

/// Citus has no snapshot across its nodes, so there a reader keeps loads out instead.
pub(super) fn read<'a>(txn: &Txn, tables: impl IntoIterator<Item = &'a Ident>) -> Result<()> {
    take(txn, "pg_advisory_xact_lock_shared", tables)
}

pub(super) fn one(txn: &Txn, name: &str) -> Result<()> {
    take(txn, "pg_advisory_xact_lock", [name])
}
