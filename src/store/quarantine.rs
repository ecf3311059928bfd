//! The table `quarantine`, which has the bad rows that loads have set aside.

use super::copy::Copy;
use super::ledger::all_names;
use super::sql::Sql;
use super::txn::Txn;
use crate::error::Result;
use crate::ledger::LoadId;
use crate::model::{Source, Table};
use crate::value::{Ldts, Row, Type};

pub struct QuarantinedRow<'a> {
    pub load_id: LoadId,
    pub ldts: Ldts,
    pub source: &'a str,
    /// The name of its file.
    pub input: &'a str,
    pub line: u64,
    pub reason: &'a str,
    /// The line as its input has it.
    pub raw: &'a str,
}

/// Stores the rows that `each_row` gives to its argument.
pub fn add(
    txn: &Txn,
    each_row: impl FnOnce(&mut dyn FnMut(QuarantinedRow) -> Result<()>) -> Result<()>,
) -> Result<()> {
    let table = Table::control(
        "quarantine",
        &[
            ("load_id", Type::Bigint),
            ("ldts", Type::Timestamptz),
            ("source", Type::Text),
            ("input", Type::Text),
            ("line", Type::Bigint),
            ("reason", Type::Text),
            ("raw", Type::Text),
        ],
    );
    let mut copy = Copy::new(txn, &table);
    let mut rows = 0;

    each_row(&mut |row| {
        let cells = [
            row.load_id.to_string(),
            row.ldts.to_string(),
            row.source.into(),
            row.input.into(),
            row.line.to_string(),
            storable(row.reason),
            storable(row.raw),
        ];

        rows += 1;
        copy.row(&Row::from_iter(cells.map(Some)))
    })?;

    copy.finish(rows)
}

/// The name of the file, and the line, of each row that is left of a load.
pub fn lines(txn: &Txn, load: LoadId) -> Result<Vec<(String, u64)>> {
    let mut lines = Vec::new();

    let statement = sql!(
        "select input, line from quarantine where load_id = {load}",
        load
    );
    txn.stream(&statement, |row| {
        lines.push((row.take()?, row.take()?));
        Ok(())
    })?;
    Ok(lines)
}

pub fn of_source(txn: &Txn, source: &Source, mut each: impl FnMut(QuarantinedRow)) -> Result<()> {
    let statement = sql!(
        "select load_id, ldts, line, input, reason, raw from quarantine where source = any({source})",
        source = all_names(source)
    );

    txn.stream(&statement, |row| {
        each(QuarantinedRow {
            load_id: row.take()?,
            ldts: row.take()?,
            source: &source.name,
            line: row.take()?,
            input: &row.take::<String>()?,
            reason: &row.take::<String>()?,
            raw: &row.take::<String>()?,
        });
        Ok(())
    })?;
    Ok(())
}

pub fn replace_text(
    txn: &Txn,
    load: LoadId,
    input: &str,
    line: u64,
    reason: &str,
    raw: &str,
) -> Result<()> {
    txn.execute(&sql!(
        "update quarantine set reason = {reason}, raw = {raw} \
         where load_id = {load} and input = {input} and line = {line}",
        reason = Sql::text(reason),
        raw = Sql::text(raw),
        load,
        input = Sql::text(input),
        line = line as usize
    ))?;

    Ok(())
}

pub fn remove(txn: &Txn, load: LoadId) -> Result<()> {
    txn.execute(&sql!("delete from quarantine where load_id = {load}", load))?;

    Ok(())
}

pub fn remove_before(txn: &Txn, before: Ldts) -> Result<u64> {
    txn.execute(&sql!(
        "delete from quarantine where ldts < {before}",
        before
    ))
}

/// PostgreSQL's text cannot hold a NUL, which a bad row may well have.
pub(super) fn storable(text: &str) -> String {
    text.replace('\0', "\\0")
}
