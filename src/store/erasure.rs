//! The tables `erased_keys` and `erasure_secret`.

use super::sql::Sql;
use super::txn::Txn;
use crate::error::Result;
use crate::hash::HashKey;
use crate::ledger::LoadId;
use crate::model::{Ident, Source};
use crate::rules::erasure::{ErasedKeys, Mark};

pub fn keys(txn: &Txn) -> Result<ErasedKeys> {
    if !txn.has_journal() {
        return Ok(ErasedKeys::default());
    }
    let Some(secret) = txn.first::<HashKey>(&sql!("select secret from erasure_secret"))? else {
        return Ok(ErasedKeys::default());
    };

    let mut keys = ErasedKeys::new(secret);
    txn.stream(
        &sql!("select hub, mark, erased_by from erased_keys"),
        |row| {
            let hub: String = row.take()?;
            keys.add(&hub, Mark(row.take()?), row.take()?);
            Ok(())
        },
    )?;
    Ok(keys)
}

/// As [`keys`], but with no query for a source that has no personal columns.
pub fn keys_for(txn: &Txn, source: &Source) -> Result<ErasedKeys> {
    if source.persons.is_empty() {
        return Ok(ErasedKeys::default());
    }

    keys(txn)
}

/// `hub` is a first name.
pub fn has_keys_of(txn: &Txn, hub: &str) -> Result<bool> {
    txn.one(&sql!(
        "select exists (select from erased_keys where hub = {hub})",
        hub = Sql::text(hub)
    ))
}

/// Whether someone has been erased, even if that was lifted. `hub` is a first name.
pub fn has_ever_erased(txn: &Txn, hub: &str) -> Result<bool> {
    txn.one(&sql!(
        "select exists (select from loads where action = 'erase' and erasure ->> 'hub' = {hub})",
        hub = Sql::text(hub)
    ))
}

/// Gives the vault a random secret, unless it has one.
pub fn make_secret(txn: &Txn) -> Result<()> {
    txn.execute(&sql!(
        "insert into erasure_secret \
         select sha256(uuid_send(gen_random_uuid()) || uuid_send(gen_random_uuid())) \
         where not exists (select from erasure_secret)"
    ))?;

    Ok(())
}

pub fn add(txn: &Txn, hub: &Ident, marks: &[Mark], entry: LoadId) -> Result<()> {
    txn.execute(&sql!(
        "insert into erased_keys (mark, hub, erased_by) \
         select unnest({marks}), {hub}, {entry} on conflict do nothing",
        marks = array_of(marks),
        hub = Sql::text(hub),
        entry
    ))?;

    Ok(())
}

pub fn remove(txn: &Txn, marks: &[Mark]) -> Result<()> {
    txn.execute(&sql!(
        "delete from erased_keys where mark = any({marks})",
        marks = array_of(marks)
    ))?;

    Ok(())
}

fn array_of(marks: &[Mark]) -> Sql {
    Sql::byte_strings(marks.iter().map(|Mark(hash)| &hash.0[..]))
}
