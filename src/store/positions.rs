//! The table `positions`: the highest `order_by` that each key has had in each load.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};

use super::copy::Copy;
use super::sql::Sql;
use super::txn::Txn;
use super::wire::put_value;
use crate::error::Result;
use crate::hash::HashKey;
use crate::model::{Ident, Table};
use crate::value::{Ldts, Type};

/// The positions of one table's groups, or of a stream's rows, as one batch sees them.
pub struct Positions<'a> {
    pub txn: &'a Txn,
    pub source: &'a Ident,
    /// There is none for a stream's rows.
    pub table: Option<&'a Ident>,
    /// Only positions in this order count.
    pub ordered_by: String,
    /// Only those from this load date on count.
    pub since: Ldts,
    /// The batch's load date. Only those before it count.
    pub ldts: Ldts,
}

/// A row of the table, without its key.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct PositionRow<'a> {
    pub source: &'a str,
    /// It is empty for a stream's rows.
    pub table: &'a str,
    pub ordered_by: &'a str,
    /// The load date, in microseconds.
    pub ldts: i64,
    pub position: &'a [u8],
    pub carried: &'a str,
}

/// One key's position in a batch.
pub struct KeyPosition<'a> {
    pub key: HashKey,
    pub position: &'a [u8],
    /// See [`Carried`](crate::rules::carried::Carried).
    pub carried: &'a str,
}

impl<'a> KeyPosition<'a> {
    pub fn new(key: HashKey, position: &'a [u8]) -> Self {
        KeyPosition {
            key,
            position,
            carried: "",
        }
    }
}

impl Positions<'_> {
    pub fn exist(&self) -> Result<bool> {
        if !self.txn.has_journal() {
            return Ok(false);
        }

        // Unlike `exists`, this is always answered from the index.
        let newest: Option<Ldts> = self.txn.first(&sql!(
            "select ldts from positions where {are_visible} order by ldts desc limit 1",
            are_visible = self.are_visible()
        ))?;
        Ok(newest.is_some())
    }

    /// Shows the highest position of each of these keys that has one.
    pub fn of_keys(
        &self,
        keys: &[HashKey],
        each: impl FnMut(KeyPosition) -> Result<()>,
    ) -> Result<()> {
        let statement = sql!(
            file "positions_of_keys",
            keys = Sql::byte_strings(keys.iter().map(|key| &key.0[..])),
            are_visible = self.are_visible()
        );

        self.read(&statement, each)
    }

    /// The keys that have had this position, or a higher one.
    pub fn keys_from(&self, position: &[u8]) -> Result<HashSet<HashKey>> {
        let keys: Vec<HashKey> = self.txn.all(&sql!(
            "select hk from positions where {are_visible} and position >= any({position})",
            are_visible = self.are_visible(),
            position = Sql::byte_strings([position])
        ))?;

        Ok(keys.into_iter().collect())
    }

    /// Shows the keys whose last event of a batch had one of these positions.
    pub fn at(
        &self,
        positions: &[&[u8]],
        each: impl FnMut(KeyPosition) -> Result<()>,
    ) -> Result<()> {
        let statement = sql!(
            "select hk, carried, position from positions \
             where {are_visible} and position = any({positions})",
            are_visible = self.are_visible(),
            positions = Sql::byte_strings(positions.iter().copied())
        );

        self.read(&statement, each)
    }

    fn read(&self, statement: &Sql, mut each: impl FnMut(KeyPosition) -> Result<()>) -> Result<()> {
        self.txn.stream(statement, |row| {
            let key = row.take()?;
            let carried: String = row.take()?;

            each(KeyPosition {
                key,
                position: row.bytes()?,
                carried: &carried,
            })
        })?;
        Ok(())
    }

    /// Stores the positions that `each_position` gives to its argument as those of the batch.
    pub fn add(
        &self,
        each_position: impl FnOnce(&mut dyn FnMut(KeyPosition) -> Result<()>) -> Result<()>,
    ) -> Result<()> {
        add(self.txn, |add_row| {
            each_position(&mut |new| {
                let row = PositionRow {
                    source: self.source,
                    table: self.table_name(),
                    ordered_by: &self.ordered_by,
                    ldts: self.ldts.0,
                    position: new.position,
                    carried: new.carried,
                };
                add_row(new.key, row)
            })
        })
    }

    fn table_name(&self) -> &str {
        self.table.map_or("", |table| table)
    }

    /// The condition for the rows that the batch sees.
    fn are_visible(&self) -> Sql {
        sql!(
            "{of_table} and ordered_by = {ordered_by} and ldts >= {since} and ldts < {ldts}",
            of_table = are_of(self.source, self.table_name()),
            ordered_by = Sql::text(&self.ordered_by),
            since = self.since,
            ldts = self.ldts
        )
    }
}

fn are_of(source: &str, table: &str) -> Sql {
    sql!(
        "source = {source} and table_name = {table}",
        source = Sql::text(source),
        table = Sql::text(table)
    )
}

/// Stores the rows that `each_row` gives to its argument.
pub fn add(
    txn: &Txn,
    each_row: impl FnOnce(&mut dyn FnMut(HashKey, PositionRow) -> Result<()>) -> Result<()>,
) -> Result<()> {
    let table = Table::control(
        "positions",
        &[
            ("source", Type::Text),
            ("table_name", Type::Text),
            ("ordered_by", Type::Text),
            ("ldts", Type::Timestamptz),
            ("hk", Type::Bytea),
            ("position", Type::Bytea),
            ("carried", Type::Text),
        ],
    );
    let mut copy = Copy::new(txn, &table);
    let mut chunk = Vec::new();
    let mut rows = 0;

    each_row(&mut |key, row| {
        chunk.extend((table.columns.len() as u16).to_be_bytes());
        for text in [row.source, row.table, row.ordered_by] {
            put_value(text.as_bytes(), &mut chunk);
        }
        put_value(&row.ldts.to_be_bytes(), &mut chunk);
        put_value(&key.0, &mut chunk);
        put_value(row.position, &mut chunk);
        put_value(row.carried.as_bytes(), &mut chunk);
        rows += 1;

        if chunk.len() < Copy::CHUNK {
            return Ok(());
        }
        copy.send(std::mem::take(&mut chunk))
    })?;

    if !chunk.is_empty() {
        copy.send(chunk)?;
    }
    copy.finish(rows)
}

/// Shows the rows of a source and table.
pub fn read(
    txn: &Txn,
    source: &str,
    table: &str,
    mut each: impl FnMut(HashKey, PositionRow) -> Result<()>,
) -> Result<()> {
    if !txn.has_journal() {
        return Ok(());
    }

    let statement = sql!(
        "select hk, ordered_by, ldts, position from positions where {are_wanted}",
        are_wanted = are_of(source, table)
    );
    txn.stream(&statement, |received| {
        let key = received.take()?;
        let ordered_by: String = received.take()?;
        let ldts: Ldts = received.take()?;
        let row = PositionRow {
            source,
            table,
            ordered_by: &ordered_by,
            ldts: ldts.0,
            position: received.bytes()?,
            carried: "",
        };
        each(key, row)
    })?;
    Ok(())
}

/// Removes the rows that some keys, or all, have for a source and table.
pub fn remove(txn: &Txn, source: &str, table: &str, keys: Option<&[HashKey]>) -> Result<()> {
    let of_keys = keys.map(|keys| {
        let keys = Sql::byte_strings(keys.iter().map(|key| &key.0[..]));
        sql!("hk = any({keys})", keys)
    });
    txn.execute(&sql!(
        "delete from positions where {are_wanted} and {of_keys}",
        are_wanted = are_of(source, table),
        of_keys = Sql::all(of_keys)
    ))?;
    Ok(())
}
