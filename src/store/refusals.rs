//! The table `refusals`.

use super::ledger::all_names;
use super::quarantine::storable;
use super::received::{Decode, Received};
use super::sql::Sql;
use super::txn::Txn;
use crate::error::Result;
use crate::model::{Ident, Model, Source};
use crate::value::{Ldts, Type};

/// A row of the table `refusals`.
pub struct RefusedBatch {
    pub refused_at: Ldts,
    pub source: String,
    pub ldts: Option<Ldts>,
    /// The names of its files.
    pub inputs: String,
    pub reason: String,
    /// For each input that has variables, a digest of their values.
    pub variables: Vec<String>,
}

pub fn record(
    txn: &Txn,
    source: &Ident,
    ldts: Option<Ldts>,
    inputs: &str,
    reason: &str,
    variables: &[String],
) -> Result<()> {
    txn.execute(&sql!(
        file "refuse",
        source = Sql::text(source),
        ldts = Sql::value(Type::Timestamptz, ldts.map(String::from).as_deref()),
        inputs = Sql::text(&storable(inputs)),
        reason = Sql::text(&storable(reason)),
        variables = Sql::json(variables)
    ))?;

    Ok(())
}

/// Returns how many refusals had the old reason.
pub fn replace_reason(txn: &Txn, source: &Source, old: &str, new: &str) -> Result<u64> {
    txn.execute(&sql!(
        "update refusals set reason = {new} where source = any({source}) and reason = {old}",
        new = Sql::text(new),
        source = all_names(source),
        old = Sql::text(old)
    ))
}

pub fn remove_of(txn: &Txn, source: &Source) -> Result<u64> {
    txn.execute(&sql!(
        "delete from refusals where source = any({names})",
        names = all_names(source)
    ))
}

/// Forgets the refused batches that are dated or were offered before this.
pub fn remove_before(txn: &Txn, before: Ldts) -> Result<u64> {
    txn.execute(&sql!(
        "delete from refusals where least(ldts, refused_at) < {before}",
        before
    ))
}

/// Oldest first, under today's names of their sources.
pub fn all(txn: &Txn, model: &Model) -> Result<Vec<RefusedBatch>> {
    // A vault that is not yet upgraded has no column `variables`.
    let mut refusals: Vec<RefusedBatch> = txn.all(&sql!(
        "select refused_at, source, ldts, inputs, reason, coalesce(to_jsonb(r) ->> 'variables', '[]') \
         from refusals r order by refused_at"
    ))?;

    for refused in &mut refusals {
        if let Some(source) = model.source_once_named(&refused.source) {
            refused.source = source.name.to_string();
        }
    }
    Ok(refusals)
}

impl Decode for RefusedBatch {
    fn decode(row: &mut Received) -> Result<Self> {
        Ok(RefusedBatch {
            refused_at: row.take()?,
            source: row.take()?,
            ldts: row.take()?,
            inputs: row.take()?,
            reason: row.take()?,
            variables: row.take_json()?,
        })
    }
}
