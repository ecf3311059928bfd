//! Reading and changing a dimension's rows. `rules::dimension` says what they should be.

use std::fmt::NumBuffer;
use std::num::Wrapping;

use xxhash_rust::xxh3::xxh3_64;

use super::received::Received;
use super::relation::{Newest, as_bytes, by_keys, key_as_bytes};
use super::sql::Sql;
use super::txn::Txn;
use super::wire::{put_key, put_value};
use crate::error::Result;
use crate::hash::HashKey;
use crate::ledger::LoadId;
use crate::model::{Dimension, Table, TableColumn};
use crate::rules::surrogate_keys::SurrogateKey;
use crate::value::encode;
use crate::value::packing::{Unpacker, put_bytes};
use crate::value::{Ldts, Row, Type};

/// A row of a dimension, without its surrogate key.
#[derive(Clone, Debug, PartialEq)]
pub struct DimensionRow {
    pub key: HashKey,
    pub business_key: Row,
    pub attributes: Row,
    pub version: i32,
    /// As canonical text, since the model chooses their type.
    pub valid_from: String,
    pub valid_to: Option<String>,
    pub is_current: bool,
    pub ldts: Ldts,
    pub rsrc: String,
    pub load_id: LoadId,
}

#[derive(Clone, Debug)]
pub struct NumberedRow {
    pub sk: SurrogateKey,
    pub row: DimensionRow,
}

/// A stored row, and what it should be.
pub struct Correction {
    pub stored: NumberedRow,
    pub wanted: DimensionRow,
}

impl DimensionRow {
    /// The canonical text of each column of the dimension's layout.
    pub fn cells(&self, sk: SurrogateKey, dimension: &Dimension) -> Row {
        let mut cells = Row::with_capacity(self.attributes.width() + 12, 512);

        cells.push(Some(sk.0.format_into(&mut NumBuffer::new())));
        cells.push(Some(&self.key.text(&dimension.hub)));
        for value in self.business_key.iter().chain(self.attributes.iter()) {
            cells.push(value);
        }

        cells.push(Some(self.version.format_into(&mut NumBuffer::new())));
        cells.push(Some(&self.valid_from));
        cells.push(self.valid_to.as_deref());
        cells.push(Some(if self.is_current { "true" } else { "false" }));

        cells.push(Some(&self.ldts.as_type(Type::Timestamptz)));
        cells.push(Some(&self.rsrc));
        cells.push(Some(self.load_id.0.format_into(&mut NumBuffer::new())));
        cells
    }

    /// Appends the row for a COPY of the dimension's `layout`.
    pub fn encode(
        &self,
        sk: SurrogateKey,
        dimension: &Dimension,
        layout: &Table,
        out: &mut Vec<u8>,
    ) {
        out.extend((layout.columns.len() as u16).to_be_bytes());
        put_value(&sk.0.to_be_bytes(), out);
        put_key(&self.key, &dimension.hub, out);

        let values = self.business_key.iter().chain(self.attributes.iter());
        for (value, column) in values.zip(&layout.columns[2..]) {
            encode(column.ty, value, out);
        }

        put_value(&self.version.to_be_bytes(), out);
        encode(dimension.validity, Some(&self.valid_from), out);
        encode(dimension.validity, self.valid_to.as_deref(), out);
        put_value(&[self.is_current.into()], out);
        put_value(&self.ldts.0.to_be_bytes(), out);
        put_value(self.rsrc.as_bytes(), out);
        put_value(&self.load_id.0.to_be_bytes(), out);
    }

    /// Appends all but its hash key, for a temporary file.
    pub fn pack(&self, out: &mut Vec<u8>) {
        self.business_key.pack(out);
        self.attributes.pack(out);

        out.extend(self.version.to_ne_bytes());
        put_bytes(self.valid_from.as_bytes(), out);
        put_bytes(self.valid_to.as_deref().unwrap_or("").as_bytes(), out);
        out.push(self.is_current.into());

        out.extend(self.ldts.0.to_ne_bytes());
        put_bytes(self.rsrc.as_bytes(), out);
        out.extend(self.load_id.0.to_ne_bytes());
    }

    pub fn unpack(key: HashKey, bytes: &[u8]) -> DimensionRow {
        let mut business_key = Row::default();
        let mut attributes = Row::default();
        let mut rest = Unpacker::new(attributes.unpack(business_key.unpack(bytes)));

        DimensionRow {
            key,
            business_key,
            attributes,
            version: i32::from_ne_bytes(rest.array()),
            valid_from: rest.text().into(),
            valid_to: Some(rest.text())
                .filter(|text| !text.is_empty())
                .map(String::from),
            is_current: rest.byte() != 0,
            ldts: Ldts(i64::from_ne_bytes(rest.array())),
            rsrc: rest.text().into(),
            load_id: LoadId(i64::from_ne_bytes(rest.array())),
        }
    }
}

impl NumberedRow {
    /// For a temporary file, like [`DimensionRow::pack`].
    pub fn pack(&self, out: &mut Vec<u8>) {
        out.extend(self.sk.0.to_ne_bytes());
        self.row.pack(out);
    }

    pub fn unpack(key: HashKey, bytes: &[u8]) -> NumberedRow {
        let mut packed = Unpacker::new(bytes);

        NumberedRow {
            sk: SurrogateKey(i64::from_ne_bytes(packed.array())),
            row: DimensionRow::unpack(key, packed.rest()),
        }
    }
}

impl Correction {
    /// For a temporary file, like [`DimensionRow::pack`].
    pub fn pack(&self, out: &mut Vec<u8>) {
        let mut stored = Vec::new();
        self.stored.pack(&mut stored);

        put_bytes(&stored, out);
        self.wanted.pack(out);
    }

    pub fn unpack(key: HashKey, bytes: &[u8]) -> Correction {
        let mut packed = Unpacker::new(bytes);

        Correction {
            stored: NumberedRow::unpack(key, packed.bytes()),
            wanted: DimensionRow::unpack(key, packed.rest()),
        }
    }
}

/// The rows of some keys, or of all.
pub fn rows(
    txn: &Txn,
    dimension: &Dimension,
    keys: Option<&[HashKey]>,
    each: impl FnMut(NumberedRow) -> Result<()>,
) -> Result<()> {
    let of_keys = Sql::all(keys.map(|keys| by_keys(&dimension.hub, keys, txn.topology)));

    read_rows(
        txn,
        dimension,
        sql!(
            "{table} s where {of_keys}",
            table = dimension.table,
            of_keys
        ),
        each,
    )
}

/// For each of these keys, the row that was added last.
pub fn last_rows(
    txn: &Txn,
    dimension: &Dimension,
    keys: &[HashKey],
    each: impl FnMut(NumberedRow) -> Result<()>,
) -> Result<()> {
    let last = Newest {
        table: &dimension.table,
        keyed: &dimension.hub,
        condition: sql!("true"),
        newest_first: sql!("s.{sk} desc", sk = dimension.sk),
        has_ties: false,
    };

    read_rows(
        txn,
        dimension,
        sql!("{rows} s", rows = last.of_keys(keys, txn.topology)),
        each,
    )
}

fn read_rows(
    txn: &Txn,
    dimension: &Dimension,
    rows: Sql,
    mut each: impl FnMut(NumberedRow) -> Result<()>,
) -> Result<()> {
    let hub = &dimension.hub;
    let columns = dimension.layout().columns.into_iter().map(|column| {
        let name = sql!("s.{name}", name = column.name);
        if column.name == hub.hk {
            as_bytes(name, hub)
        } else {
            name
        }
    });

    let statement = sql!(
        "select {columns} from {rows}",
        columns = Sql::list(columns),
        rows
    );
    txn.stream(&statement, |received| each(read_row(dimension, received)?))?;
    Ok(())
}

/// Reads the columns in the order of the dimension's layout.
fn read_row(dimension: &Dimension, received: &mut Received) -> Result<NumberedRow> {
    let sk = SurrogateKey(received.take()?);

    let row = DimensionRow {
        key: received.take()?,
        business_key: received.values(dimension.hub.fields.len())?,
        attributes: received.values(dimension.attributes.len())?,
        version: received.take()?,
        valid_from: received.values(1)?.text(0).into(),
        valid_to: received.values(1)?.get(0).map(String::from),
        is_current: received.take()?,
        ldts: received.take()?,
        rsrc: received.take()?,
        load_id: received.take()?,
    };
    Ok(NumberedRow { sk, row })
}

pub fn remove(txn: &Txn, dimension: &Dimension, rows: &[NumberedRow]) -> Result<()> {
    if rows.is_empty() {
        return Ok(());
    }

    let cells = |numbered: &NumberedRow| numbered.row.cells(numbered.sk, dimension);
    let rows: Vec<Row> = rows.iter().map(cells).collect();

    txn.execute(&sql!(
        "delete from {table} s using {listed} where s.{hk} = u.{hk} and s.{sk} = u.{sk}",
        table = dimension.table,
        listed = as_relation(dimension, &rows, &[]),
        hk = dimension.hub.hk,
        sk = dimension.sk
    ))?;
    Ok(())
}

/// Gives stored rows their right values. It sends only the columns in which any row changes.
pub fn correct(txn: &Txn, dimension: &Dimension, corrections: &[Correction]) -> Result<()> {
    if corrections.is_empty() {
        return Ok(());
    }

    let mut stored_rows = Vec::new();
    let mut wanted_rows = Vec::new();
    for Correction { stored, wanted } in corrections {
        stored_rows.push(stored.row.cells(stored.sk, dimension));
        wanted_rows.push(wanted.cells(stored.sk, dimension));
    }

    let mut changed = Vec::new();
    for (position, column) in dimension.layout().columns.into_iter().enumerate() {
        let mut pairs = stored_rows.iter().zip(&wanted_rows);
        if pairs.any(|(stored, wanted)| stored.get(position) != wanted.get(position)) {
            changed.push(column);
        }
    }

    let assignments = changed
        .iter()
        .map(|column| sql!("{name} = u.{name}", name = column.name));
    txn.execute(&sql!(
        "update {table} s set {assignments} from {listed} where s.{hk} = u.{hk} and s.{sk} = u.{sk}",
        table = dimension.table,
        assignments = Sql::list(assignments),
        listed = as_relation(dimension, &wanted_rows, &changed),
        hk = dimension.hub.hk,
        sk = dimension.sk
    ))?;
    Ok(())
}

/// Rows of [`DimensionRow::cells`] as the relation `u`, with the primary key and some more columns.
fn as_relation(dimension: &Dimension, rows: &[Row], more: &[TableColumn]) -> Sql {
    let table = dimension.layout();
    let mut arrays = Vec::new();
    let mut names = Vec::new();

    for (position, TableColumn { name, ty, .. }) in table.columns.iter().enumerate() {
        if table.primary_key.contains(name) || more.iter().any(|column| column.name == *name) {
            let values = rows.iter().map(|row| row.get(position));
            arrays.push(Sql::array_with_nulls(*ty, values));
            names.push(name);
        }
    }

    sql!(
        "unnest({arrays}) u ({names})",
        arrays = Sql::list(arrays),
        names = Sql::list(names)
    )
}

/// The highest surrogate key that the dimension has ever had.
pub fn highest_sk(txn: &Txn, dimension: &Dimension) -> Result<SurrogateKey> {
    let highest = txn.one(&sql!(
        "select greatest((select max({sk}) from {table}), \
         (select highest from surrogate_keys where table_name = {name}), 0)",
        sk = dimension.sk,
        table = dimension.table,
        name = Sql::text(&dimension.table)
    ))?;

    Ok(SurrogateKey(highest))
}

/// Keeps the surrogate keys up to this one from being given out again when their rows are gone.
pub fn remember_sk(txn: &Txn, dimension: &Dimension, highest: SurrogateKey) -> Result<()> {
    let highest = sql!("{highest}", highest = highest.0);

    txn.execute(&sql!(file "remember_sk", name = Sql::text(&dimension.table), highest))?;
    Ok(())
}

/// What one row adds to the digest of which version has which surrogate key.
pub fn numbering_digest(sk: SurrogateKey, key: HashKey, version: i32) -> Wrapping<i64> {
    let numbers = [sk.0, version.into()].map(i64::to_be_bytes);

    Wrapping(xxh3_64(&[&key.0, numbers.as_flattened()].concat()).cast_signed())
}

/// The sum of [`numbering_digest`] over the table as it is, and the number of its rows.
pub fn actual_numbering(txn: &Txn, dimension: &Dimension) -> Result<(Wrapping<i64>, u64)> {
    let statement = sql!(
        "select s.{sk}, {key}, s.{version} from {table} s",
        sk = dimension.sk,
        key = key_as_bytes(&dimension.hub),
        version = dimension.version,
        table = dimension.table
    );

    let mut digest = Wrapping(0);
    let mut rows = 0;
    txn.stream(&statement, |row| {
        digest += numbering_digest(SurrogateKey(row.take()?), row.take()?, row.take()?);
        rows += 1;
        Ok(())
    })?;
    Ok((digest, rows))
}

/// The same sum as rawvault left it. There is none until it has first written the table in format 2.
pub fn recorded_numbering(txn: &Txn, dimension: &Dimension) -> Result<Option<Wrapping<i64>>> {
    if !txn.has_journal() {
        return Ok(None);
    }

    let digest: Option<Option<i64>> = txn.first(&sql!(
        "select digest from surrogate_keys where table_name = {name}",
        name = Sql::text(&dimension.table)
    ))?;
    Ok(digest.flatten().map(Wrapping))
}

pub fn record_numbering(txn: &Txn, dimension: &Dimension, digest: Wrapping<i64>) -> Result<()> {
    txn.execute(&sql!(
        "insert into surrogate_keys (table_name, highest, digest) values ({name}, 0, {digest}) \
         on conflict (table_name) do update set digest = excluded.digest",
        name = Sql::text(&dimension.table),
        digest = Sql::value(Type::Bigint, Some(&digest.to_string()))
    ))?;

    Ok(())
}

/// Some surrogate keys that stand more than once. No constraint can rule that out on a table that
/// is distributed by hash key.
pub fn repeated_sks(txn: &Txn, dimension: &Dimension) -> Result<Vec<i64>> {
    txn.all(&sql!(
        "select {sk} from {table} group by 1 having count(*) > 1 order by 1 limit 20",
        sk = dimension.sk,
        table = dimension.table
    ))
}
