//! Reading whole tables for the lake, and the table `lakes`.

use std::collections::BTreeMap;

use super::format::Format;
use super::locks;
use super::received::{Decode, Received};
use super::sql::Sql;
use super::txn::Txn;
use crate::columnar::{Column, stored_type};
use crate::error::Result;
use crate::model::Ident;
use crate::rules::decimals::{Digits, NumberForm};
use crate::rules::segments::{Checksum, Span, Unit};
use crate::value::{Ldts, Type};

pub const LEDGER_TABLE: &str = "loads";

const LOCK: &str = "the lake";

/// A table of the vault, with its columns as the server has them and the lake gets them.
#[derive(Clone)]
pub struct VaultTable {
    name: Ident,
    pub columns: Vec<Column>,
    /// The `numeric` columns that Delta has no type for. They are text until [`Self::set_number_forms`] says otherwise.
    pub wide_numbers: Vec<String>,
}

/// Waits until no other publish runs.
pub fn wait_for_turn(txn: &Txn) -> Result<()> {
    locks::one(txn, LOCK)
}

/// Keeps other publishes out until the transaction ends. Returns false if one is running.
pub fn take_turn(txn: &Txn) -> Result<bool> {
    locks::try_one(txn, LOCK)
}

/// Fails if the connection is lost, and with it the turn.
pub fn check_has_turn(txn: &Txn) -> Result<()> {
    txn.script(&sql!("select 1"))
}

/// The folders and URLs that the vault has been published to.
pub fn lakes(txn: &Txn) -> Result<Vec<String>> {
    if txn.format < Format::Three {
        return Ok(Vec::new());
    }
    txn.all(&sql!("select place from lakes order by 1"))
}

pub fn add_lake(txn: &Txn, place: &str) -> Result<()> {
    txn.execute(&sql!(
        "insert into lakes values ({place}) on conflict do nothing",
        place = Sql::text(place)
    ))?;
    Ok(())
}

/// The link of the entry at a position. The ledger starts at position 0, with the empty text.
pub fn chain_at(txn: &Txn, position: i64) -> Result<Option<String>> {
    if position == 0 {
        return Ok(Some(String::new()));
    }
    txn.first(&sql!(
        "select chain from loads where position = {position}",
        position
    ))
}

/// A digest that changes with each migration of a table.
pub fn shapes(txn: &Txn) -> Result<String> {
    txn.one(&sql!(file "published_shapes"))
}

/// The ledger and all tables that a model has made, by name.
pub fn tables(txn: &Txn) -> Result<BTreeMap<String, VaultTable>> {
    let mut tables = BTreeMap::new();

    txn.stream(&sql!(file "published_columns"), |row| {
        let table: String = row.take()?;
        let name: String = row.take()?;
        let declared_type = row.text()?.parse().unwrap_or(Type::Text);
        let ty = stored_type(declared_type);

        let new_table = |table: &String| VaultTable {
            name: Ident::stored(table),
            columns: Vec::new(),
            wide_numbers: Vec::new(),
        };
        let table = tables.entry(table).or_insert_with_key(new_table);
        if matches!(declared_type, Type::Numeric(_)) && ty == Type::Text {
            table.wide_numbers.push(name.clone());
        }
        table.columns.push(Column { name, ty });
        Ok(())
    })?;
    Ok(tables)
}

impl VaultTable {
    pub fn set_number_forms(&mut self, forms: &BTreeMap<String, NumberForm>) {
        for column in &mut self.columns {
            if let Some(form) = forms.get(&column.name) {
                column.ty = form.ty();
            }
        }
    }

    /// The digits of each of its `wide_numbers`, in the rows of some units, or with `None` in all rows.
    pub fn digits(&self, txn: &Txn, spans: Option<&[Span]>) -> Result<Vec<Digits>> {
        let digits_of = |name: &String| {
            sql!(
                "coalesce(length(trunc(max(abs({name})))::text), 0)::bigint, coalesce(max(scale({name})), 0)::bigint",
                name = Ident::stored(name)
            )
        };
        let query = sql!(
            "select {digits} from {table} where {rows}",
            digits = Sql::list(self.wide_numbers.iter().map(digits_of)),
            table = self.name,
            rows = spans.map_or(sql!("true"), |spans| self.is_within(spans))
        );

        let mut digits = Vec::new();
        txn.stream(&query, |row| {
            for _ in &self.wide_numbers {
                digits.push(Digits {
                    whole: row.take()?,
                    fraction: row.take()?,
                });
            }
            Ok(())
        })?;
        Ok(digits)
    }

    /// All of its units, in ascending order.
    pub fn units(&self, txn: &Txn) -> Result<Vec<Unit>> {
        self.group_by_unit(txn, sql!("bit_xor({hash})", hash = self.row_hash()))
    }

    /// The same, but quicker, and with no hashes.
    pub fn count_units(&self, txn: &Txn) -> Result<Vec<Unit>> {
        self.group_by_unit(txn, sql!("0::bigint"))
    }

    fn group_by_unit(&self, txn: &Txn, hash: Sql) -> Result<Vec<Unit>> {
        txn.all(&sql!(
            "select {unit}, count(*), {hash} from {table} group by 1 order by 1",
            unit = self.unit_column(),
            hash,
            table = self.name
        ))
    }

    /// Shows the rows of some units. Each has its hash, and then a value in the binary form for each column.
    pub fn read(
        &self,
        txn: &Txn,
        spans: &[Span],
        each: impl FnMut(&mut Received) -> Result<()>,
    ) -> Result<()> {
        let query = sql!(
            "select {hash}, {values} from {table} where {spans}",
            hash = self.row_hash(),
            values = self.values(),
            table = self.name,
            spans = self.is_within(spans)
        );
        txn.stream(&query, each).map(drop)
    }

    /// The condition for the rows of some units.
    fn is_within(&self, spans: &[Span]) -> Sql {
        let unit = self.unit_column();
        let value = |number: i64| {
            if self.has_instants() {
                sql!("{instant}", instant = Ldts(number))
            } else {
                sql!("{number}", number)
            }
        };
        let is_within = |&(first, last): &Span| {
            sql!(
                "{unit} between {first} and {last}",
                unit,
                first = value(first),
                last = value(last)
            )
        };

        Sql::join(spans.iter().map(is_within), " or ")
    }

    /// The column by which rows are put into files. Rows that share a value of it tend to change together.
    fn unit_column(&self) -> &'static str {
        match &self.name[..] {
            LEDGER_TABLE => "position",
            name if name.starts_with("summary_") => "0::bigint",
            _ if self.has_instants() => "as_of",
            _ => "load_id",
        }
    }

    fn has_instants(&self) -> bool {
        self.name.starts_with("pit_") || self.name.starts_with("bridge_")
    }

    fn values(&self) -> Sql {
        self.with_text_for(|ty| ty == Type::Text)
    }

    /// The server's hash of a `numeric` leaves out its sign, and that of a `bigint` folds its halves into one.
    fn row_hash(&self) -> Sql {
        let values =
            self.with_text_for(|ty| matches!(ty, Type::Text | Type::Numeric(_) | Type::Bigint));

        sql!("hash_record_extended(row({values}), 0)", values)
    }

    /// Its columns, with those of some types cast to text.
    fn with_text_for(&self, is_cast: impl Fn(Type) -> bool) -> Sql {
        let value = |column: &Column| {
            let cast = if is_cast(column.ty) { "::text" } else { "" };
            sql!("{name}{cast}", name = Ident::stored(&column.name), cast)
        };
        Sql::list(self.columns.iter().map(value))
    }
}

impl Decode for Unit {
    fn decode(row: &mut Received) -> Result<Self> {
        Ok(Unit {
            number: row.take()?,
            checksum: Checksum {
                rows: row.take()?,
                hash: row.take()?,
            },
        })
    }
}
