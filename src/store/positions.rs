//! The table `positions`: the highest `order_by` that each key has had in each load.

use std::collections::HashSet;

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
    pub fn replace(
        &self,
        each_position: impl FnOnce(&mut dyn FnMut(KeyPosition) -> Result<()>) -> Result<()>,
    ) -> Result<()> {
        self.txn.execute(&sql!(
            "delete from positions where {are_own} and ldts = {ldts}",
            are_own = self.are_own(),
            ldts = self.ldts
        ))?;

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

        let mut common = (table.columns.len() as u16).to_be_bytes().to_vec();
        for text in [self.source, self.table_name(), &self.ordered_by] {
            put_value(text.as_bytes(), &mut common);
        }
        put_value(&self.ldts.0.to_be_bytes(), &mut common);

        let mut copy = Copy::new(self.txn, &table);
        let mut chunk = Vec::new();
        let mut rows = 0;
        each_position(&mut |new| {
            chunk.extend(&common);
            put_value(&new.key.0, &mut chunk);
            put_value(new.position, &mut chunk);
            put_value(new.carried.as_bytes(), &mut chunk);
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

    fn table_name(&self) -> &str {
        self.table.map_or("", |table| table)
    }

    /// The condition for the rows of this source and table.
    fn are_own(&self) -> Sql {
        sql!(
            "source = {source} and table_name = {table}",
            source = Sql::text(self.source),
            table = Sql::text(self.table_name())
        )
    }

    /// The condition for the rows that the batch sees.
    fn are_visible(&self) -> Sql {
        sql!(
            "{are_own} and ordered_by = {ordered_by} and ldts >= {since} and ldts < {ldts}",
            are_own = self.are_own(),
            ordered_by = Sql::text(&self.ordered_by),
            since = self.since,
            ldts = self.ldts
        )
    }
}

/// Removes the positions of a load that is taken back.
pub fn remove(txn: &Txn, source: &str, ldts: Ldts) -> Result<()> {
    txn.execute(&sql!(
        "delete from positions where source = {source} and ldts = {ldts}",
        source = Sql::text(source),
        ldts
    ))?;

    Ok(())
}
