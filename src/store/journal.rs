//! The tables `journal` and `journal_blocks`.

use std::ops::Range;

use super::copy::Copy;
use super::format::Format;
use super::sql::Sql;
use super::txn::Txn;
use super::wire::put_value;
use crate::error::Result;
use crate::index::ColumnIndex;
use crate::ledger::{Entry, JournalRef, LoadId};
use crate::model::{Source, Table};
use crate::spill::Block;
use crate::value::Type;

/// Where the journal is kept. The tests of history keep one in memory.
pub trait JournalStore: Sync {
    /// Stores a header, and its blocks under the numbers from 0.
    fn add_batch(&self, journal: &JournalRef, header: &str, blocks: &[Block]) -> Result<()>;

    /// The header's text, exactly as it was stored.
    fn header(&self, journal: &JournalRef) -> Result<Option<String>>;

    /// Shows the blocks that have these numbers, in any order.
    fn blocks(
        &self,
        journal: &JournalRef,
        numbers: Range<usize>,
        each: &mut dyn FnMut(usize, &[u8]) -> Result<()>,
    ) -> Result<()>;
}

impl JournalStore for Txn {
    fn add_batch(&self, journal: &JournalRef, header: &str, blocks: &[Block]) -> Result<()> {
        self.execute(&sql!(
            "insert into journal (load_id, written_by, header) values ({load}, {written_by}, {header}::json)",
            load = journal.load_id,
            written_by = journal.written_by,
            header = Sql::text(header)
        ))?;
        add_blocks(self, journal, blocks)
    }

    fn header(&self, journal: &JournalRef) -> Result<Option<String>> {
        self.first(&sql!(
            "select header::text from journal where {is_of_batch}",
            is_of_batch = is_of_batch(journal)
        ))
    }

    fn blocks(
        &self,
        journal: &JournalRef,
        numbers: Range<usize>,
        each: &mut dyn FnMut(usize, &[u8]) -> Result<()>,
    ) -> Result<()> {
        if numbers.is_empty() {
            return Ok(());
        }

        let statement = sql!(
            "select block, data from journal_blocks where {is_of_batch} and block >= {first} and block < {end}",
            is_of_batch = is_of_batch(journal),
            first = numbers.start,
            end = numbers.end
        );
        self.stream(&statement, |row| {
            let number: u64 = row.take()?;
            each(number as usize, row.bytes()?)
        })?;
        Ok(())
    }
}

fn add_blocks(txn: &Txn, journal: &JournalRef, blocks: &[Block]) -> Result<()> {
    let table = Table::control(
        "journal_blocks",
        &[
            ("load_id", Type::Bigint),
            ("written_by", Type::Bigint),
            ("block", Type::Integer),
            ("data", Type::Bytea),
        ],
    );
    let mut copy = Copy::new(txn, &table);
    let mut number: i32 = 0;

    for block in blocks {
        let mut row = (table.columns.len() as u16).to_be_bytes().to_vec();
        put_value(&journal.load_id.0.to_be_bytes(), &mut row);
        put_value(&journal.written_by.0.to_be_bytes(), &mut row);
        put_value(&number.to_be_bytes(), &mut row);
        put_value(&block.read()?, &mut row);

        copy.send(row)?;
        number += 1;
    }

    copy.finish(number as u64)
}

pub fn remove(txn: &Txn, journal: &JournalRef) -> Result<()> {
    txn.execute(&sql!(
        "delete from journal where {is_of_batch}",
        is_of_batch = is_of_batch(journal)
    ))?;
    txn.execute(&sql!(
        "delete from journal_blocks where {is_of_batch}",
        is_of_batch = is_of_batch(journal)
    ))?;

    Ok(())
}

/// The SHA-256 of each block in the order of their numbers, worked out by the server.
pub fn block_digests(txn: &Txn, journal: &JournalRef) -> Result<Vec<String>> {
    txn.all(&sql!(
        "select encode(sha256(data), 'hex') from journal_blocks where {is_of_batch} order by block",
        is_of_batch = is_of_batch(journal)
    ))
}

/// The condition for one batch's rows in `journal` or `journal_blocks`.
fn is_of_batch(journal: &JournalRef) -> Sql {
    sql!(
        "load_id = {load} and written_by = {written_by}",
        load = journal.load_id,
        written_by = journal.written_by
    )
}

/// Whether each of these loads has fingerprints that were made under this signature.
pub fn all_have_signature(txn: &Txn, loads: &[&Entry], signature: &str) -> Result<bool> {
    if loads.is_empty() {
        return Ok(true);
    }

    let matching: u64 = txn.one(&sql!(
        "select count(*) from journal where load_id = any({loads}) and written_by = load_id \
         and header -> 'fingerprints' ->> 'signature' = {signature}",
        loads = Sql::loads(loads.iter().map(|load| load.load_id)),
        signature = Sql::text(signature)
    ))?;
    Ok(matching == loads.len() as u64)
}

/// Whether some standing batch may have lost how its files spelled a column.
pub fn has_respelled(txn: &Txn, source: &Source, column: ColumnIndex) -> Result<bool> {
    if !txn.has_journal() {
        return Ok(false);
    }

    let column = &source.columns[column];
    txn.one(&sql!(
        file "has_respelled",
        sources = super::ledger::all_names(source),
        names = Sql::array(Type::Text, column.was.iter().chain([&column.name]))
    ))
}

/// The blocks of given batches have this `load_id`, which no load has.
const GIVEN: LoadId = LoadId(0);

fn place_of_given(number: LoadId) -> JournalRef {
    JournalRef {
        load_id: GIVEN,
        written_by: number,
        sha256: String::new(),
    }
}

/// Where a given batch has its blocks, and its header.
pub fn given(txn: &Txn, name: &str) -> Result<Option<(JournalRef, String)>> {
    let mut found = None;

    if txn.format >= Format::Three {
        let statement = sql!(
            "select number, header::text from given_batches where name = {name}",
            name = Sql::text(name)
        );
        txn.stream(&statement, |row| {
            found = Some((place_of_given(row.take()?), row.take()?));
            Ok(())
        })?;
    }
    Ok(found)
}

pub fn add_given(txn: &Txn, name: &str, header: &str, blocks: &[Block]) -> Result<()> {
    // Two imports at once must not take the same number.
    super::locks::one(txn, "the given batches")?;

    let number = txn.one(&sql!(
        "insert into given_batches select {name}, coalesce(max(number), 0) + 1, {header}::json from given_batches returning number",
        name = Sql::text(name),
        header = Sql::text(header)
    ))?;

    add_blocks(txn, &place_of_given(number), blocks)
}

pub fn remove_given(txn: &Txn, name: &str) -> Result<()> {
    if let Some((journal, _)) = given(txn, name)? {
        remove(txn, &journal)?;
        txn.execute(&sql!(
            "delete from given_batches where name = {name}",
            name = Sql::text(name)
        ))?;
    }
    Ok(())
}
