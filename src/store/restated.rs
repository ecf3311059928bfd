//! The table `restated_rows`, which keeps what restatements have changed.
//!
//! For each key and load date whose rows an entry has changed, it has those rows as they were
//! before, or one row with no `old_row` if there were none.

use std::sync::Arc;

use serde_json::value::RawValue;

use super::answers::StandIns;
use super::copy::Copy;
use super::received::{Decode, Received};
use super::relation::{beside_keys, by_keys, columns_where, key_as_bytes};
use super::sql::Sql;
use super::txn::Txn;
use super::wire::put_value;
use crate::error::Result;
use crate::hash::{HashKey, Tally, sha256};
use crate::ledger::{Ledger, LoadId};
use crate::model::{Element, Ident, Model, Role, Table, TableColumn};
use crate::rules::ghost;
use crate::value::{Ldts, Type, encode};

/// A row of a raw table as JSON. Its end date is left out, since that follows from the other rows.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Image {
    pub key: HashKey,
    pub ldts: Ldts,
    pub json: String,
}

/// A row of `restated_rows`.
pub struct OldRow {
    pub key: HashKey,
    pub ldts: Ldts,
    pub json: Option<String>,
}

impl Decode for OldRow {
    fn decode(row: &mut Received) -> Result<Self> {
        Ok(OldRow {
            key: row.take()?,
            ldts: row.take()?,
            json: row.take()?,
        })
    }
}

impl OldRow {
    /// For the digest by which the ledger vouches for these rows.
    pub fn tally(&self) -> Tally {
        let mut bytes = self.key.0.to_vec();
        bytes.extend(self.ldts.0.to_be_bytes());
        bytes.extend(self.json.as_deref().unwrap_or("").bytes());

        Tally::of(sha256(&bytes))
    }
}

/// Copies the rows that some keys have at one load date into `restated_rows`, as those of `entry`, and deletes
/// them if it `removes`. Returns the tally of the copies.
pub fn keep(
    txn: &Txn,
    entry: LoadId,
    element: &Element,
    keys: &[HashKey],
    ldts: Ldts,
    removes: bool,
) -> Result<Tally> {
    let marks = json_columns(element).map(|column| {
        sql!(
            " || case when s.{column} = 'null' then jsonb_build_object({mark}::text, true) else jsonb_build_object() end",
            column,
            mark = json_null_mark(&column)
        )
    });
    let without_end_date = if element.has_end_dates() {
        " - 'ledts'"
    } else {
        ""
    };

    let place = rows_at(txn, element, keys, ldts);
    let rows = if removes {
        sql!("delete {place} returning s.*", place)
    } else {
        sql!("select s.* {place}", place)
    };

    let statement = sql!(
        file "keep_old_rows",
        rows,
        entry,
        name = Sql::text(&element.table),
        key = key_as_bytes(element),
        without_end_date,
        marks = Sql::join(marks, "")
    );

    let mut tally = Tally::default();
    txn.stream(&statement, |row| {
        tally += row.take::<OldRow>()?.tally();
        Ok(())
    })?;
    Ok(tally)
}

/// Deletes the rows that some keys have at one load date, and keeps no copy.
pub fn discard(txn: &Txn, element: &Element, keys: &[HashKey], ldts: Ldts) -> Result<()> {
    txn.execute(&sql!(
        "delete {rows}",
        rows = rows_at(txn, element, keys, ldts)
    ))?;
    Ok(())
}

fn rows_at(txn: &Txn, element: &Element, keys: &[HashKey], ldts: Ldts) -> Sql {
    sql!(
        "from {table} s where {keys} and s.ldts = {ldts} and s.load_id <> {ghost}",
        table = element.table,
        keys = by_keys(element, keys, txn.topology),
        ldts = beside_keys(sql!("{ldts}", ldts), txn.topology),
        ghost = ghost::LOAD_ID
    )
}

/// The text of a cell of an old row. It is `None` for NULL.
pub fn text_of(cell: &RawValue) -> Option<String> {
    serde_json::from_str(cell.get()).unwrap_or_else(|_| Some(cell.get().into()))
}

fn json_columns(element: &Element) -> impl Iterator<Item = Ident> {
    let columns = element.layout().columns.into_iter();
    columns
        .filter(|column| column.ty == Type::Jsonb)
        .map(|column| column.name)
}

/// In an image, SQL's NULL and a `jsonb` null look alike. So the second also gets a member of this name.
fn json_null_mark(column: &Ident) -> Sql {
    Sql::text(&format!("{column} is json null"))
}

/// The `old_row` of `r`, with each value under today's name of its column too.
pub(super) fn old_row_today(element: &Element) -> Sql {
    let mut members = Vec::new();

    for (former, today) in element.renamed_columns() {
        members.push([Sql::text(&former), Sql::text(&today)]);
        if json_columns(element).any(|column| column == today) {
            members.push([json_null_mark(&former), json_null_mark(&today)]);
        }
    }

    let renamed = members.iter().map(|[former, today]| {
        sql!(
            "case when r.old_row ? {former} then jsonb_build_object({today}, r.old_row -> {former}) \
             else jsonb_build_object() end || ",
            former,
            today
        )
    });
    sql!("({renamed}r.old_row)", renamed = Sql::join(renamed, ""))
}

/// All rows of a table that has another shape than the model says. `hk` is its hash key's column.
pub fn images_of_old_table(
    txn: &Txn,
    table: &Ident,
    hk: &Ident,
    mut each: impl FnMut(Image) -> Result<()>,
) -> Result<()> {
    // The text of a `bytea` is hex digits after `\x`, and other tools' keys are just the digits.
    let statement = sql!(
        r"select decode(ltrim(to_jsonb(s.{hk}) #>> array[]::text[], E'\\x'), 'hex'), s.ldts,
          (to_jsonb(s.*) - 'ledts')::text from {table} s where s.load_id <> {ghost}",
        hk,
        table,
        ghost = ghost::LOAD_ID
    );
    txn.stream(&statement, |row| {
        each(Image {
            key: row.take()?,
            ldts: row.take()?,
            json: row.take()?,
        })
    })?;
    Ok(())
}

pub fn add(txn: &Txn, entry: LoadId, element: &Element, rows: &[OldRow]) -> Result<()> {
    let table = Table::control(
        "restated_rows",
        &[
            ("restated_by", Type::Bigint),
            ("table_name", Type::Text),
            ("hk", Type::Bytea),
            ("ldts", Type::Timestamptz),
            ("old_row", Type::Jsonb),
        ],
    );
    let mut copy = Copy::new(txn, &table);

    for row in rows {
        let mut encoded = (table.columns.len() as u16).to_be_bytes().to_vec();
        put_value(&entry.0.to_be_bytes(), &mut encoded);
        put_value(element.table.as_bytes(), &mut encoded);
        put_value(row.key.significant_bytes(), &mut encoded);
        put_value(&row.ldts.0.to_be_bytes(), &mut encoded);
        encode(Type::Jsonb, row.json.as_deref(), &mut encoded);

        copy.send(encoded)?;
    }

    copy.finish(rows.len() as u64)
}

/// Shows every row, with the entry and the table that it belongs to.
pub fn all(txn: &Txn, mut each: impl FnMut(LoadId, String, OldRow)) -> Result<()> {
    let statement =
        sql!("select restated_by, table_name, hk, ldts, old_row::text from restated_rows");

    txn.stream(&statement, |row| {
        each(row.take()?, row.take()?, row.take()?);
        Ok(())
    })?;
    Ok(())
}

/// The rows of these keys of a table, each with the entry that it belongs to.
pub fn of_keys(txn: &Txn, element: &Element, keys: &[HashKey]) -> Result<Vec<(LoadId, OldRow)>> {
    let statement = sql!(
        "select restated_by, hk, ldts, old_row::text from restated_rows \
         where {are_wanted} order by ldts, restated_by, 4",
        are_wanted = has_one_of(element, keys)
    );

    let mut rows = Vec::new();
    txn.stream(&statement, |row| {
        rows.push((row.take()?, row.take()?));
        Ok(())
    })?;
    Ok(rows)
}

/// Shows every row of a table, with the entry that it belongs to.
pub fn of_table(
    txn: &Txn,
    element: &Element,
    mut each: impl FnMut(LoadId, OldRow) -> Result<()>,
) -> Result<()> {
    let statement = sql!(
        "select restated_by, hk, ldts, old_row::text from restated_rows where table_name = {name}",
        name = Sql::text(&element.table)
    );

    txn.stream(&statement, |row| each(row.take()?, row.take()?))?;
    Ok(())
}

/// Removes the rows that are dated before this, and shows each. Later deletions and reversals go too, since they
/// repeat the values of an earlier row.
pub fn remove_before(
    txn: &Txn,
    model: &Model,
    before: Ldts,
    mut each: impl FnMut(LoadId, String, OldRow),
) -> Result<u64> {
    // A table that has no counters or no deletions may have a field of that name.
    let tables_with_field = |name: &str| {
        let has_field = |element: &&Element| {
            let mut fields = element
                .own_fields()
                .iter()
                .map(|field| &element.fields[field]);
            fields.any(|field| *field.name == *name || field.was.iter().any(|was| **was == *name))
        };
        let elements = model.elements.iter().map(AsRef::as_ref).filter(has_field);
        Sql::array(Type::Text, elements.map(|element| &element.table))
    };
    let statement = sql!(
        file "purge_old_rows",
        before,
        with_counter_field = tables_with_field("counter"),
        with_deleted_field = tables_with_field("deleted")
    );

    txn.stream(&statement, |row| {
        each(row.take()?, row.take()?, row.take()?);
        Ok(())
    })
}

/// Deletes a table's old rows, and shows each.
///
/// A hub or a standard link may be shared with other sources. It loses only the old rows that these
/// `entries` have restated, and only for keys that it no longer has.
pub fn forget(
    txn: &Txn,
    element: &Element,
    entries: &[LoadId],
    mut each: impl FnMut(LoadId, OldRow),
) -> Result<()> {
    let mut are_forgotten = sql!("table_name = {name}", name = Sql::text(&element.table));

    if element.stores_only_keys() {
        are_forgotten = sql!(
            "{are_forgotten} and restated_by = any({entries})",
            are_forgotten,
            entries = Sql::loads(entries.iter().copied())
        );
        let keys: Vec<HashKey> = txn.all(&sql!(
            "select distinct hk from restated_rows where {are_forgotten}",
            are_forgotten
        ))?;
        let gone = Vec::from_iter(super::rows::absent_keys(txn, element, keys)?);
        are_forgotten = sql!(
            "{are_forgotten} and {are_gone}",
            are_forgotten,
            are_gone = has_one_of(element, &gone)
        );
    }

    let statement = sql!(
        "delete from restated_rows where {are_forgotten} returning restated_by, hk, ldts, old_row::text",
        are_forgotten
    );
    txn.stream(&statement, |row| {
        each(row.take()?, row.take()?);
        Ok(())
    })?;
    Ok(())
}

pub fn remove(txn: &Txn, element: &Element, keys: &[HashKey]) -> Result<()> {
    txn.execute(&sql!(
        "delete from restated_rows where {are_wanted}",
        are_wanted = has_one_of(element, keys)
    ))?;

    Ok(())
}

fn has_one_of(element: &Element, keys: &[HashKey]) -> Sql {
    sql!(
        "table_name = {name} and hk = any({keys})",
        name = Sql::text(&element.table),
        keys = Sql::byte_strings(keys.iter().map(HashKey::significant_bytes))
    )
}

/// The keys of a link's old rows that have had this key in a role.
pub fn former_link_keys(
    txn: &Txn,
    link: &Element,
    role: &Role,
    key: HashKey,
) -> Result<Vec<HashKey>> {
    txn.all(&sql!(
        "select distinct hk from restated_rows r \
         where table_name = {name} and {old_row} -> {column} = to_jsonb({key})",
        old_row = old_row_today(link),
        name = Sql::text(&link.table),
        column = Sql::text(&role.hk),
        key = Sql::value(role.hub.hk_type(), Some(&key.text(&role.hub)))
    ))
}

/// Stands in for the raw tables as they were when the ledger was `then`.
pub fn tables_known_at(model: &Model, then: &Ledger, now: &Ledger) -> StandIns {
    let stand_in = |element: &Arc<Element>| {
        sql!(
            "{table} as ({rows})",
            table = element.table,
            rows = rows_known_at(element, then, now)
        )
    };

    StandIns {
        queries: Some(Sql::list(model.elements.iter().map(stand_in))),
        are_since_close: false,
    }
}

/// The query for the rows that a table had when the ledger was `then`.
pub(super) fn rows_known_at(element: &Element, then: &Ledger, now: &Ledger) -> Sql {
    let table = &element.table;

    let loads = loads_that_had_fed(table, then);
    let restatements = restatements_since(table, then, now);
    if restatements.is_empty() {
        return sql!(
            "select * from {table} where load_id = any({loads})",
            table,
            loads
        );
    }

    let old_value = |column: &TableColumn| match column.ty {
        Type::Jsonb => sql!(
            "case when r.old_row -> {mark}::text is null then s.{name} else 'null' end",
            mark = json_null_mark(&column.name),
            name = column.name
        ),
        _ => sql!("s.{name}", name = column.name),
    };
    sql!(
        file "known_at",
        table,
        old_row = old_row_today(element),
        columns = columns_where(element, |_| true),
        old_columns = Sql::list(element.layout().columns.iter().map(old_value)),
        name = Sql::text(table),
        key = key_as_bytes(element),
        loads,
        restatements = Sql::loads(restatements)
    )
}

/// The query for the hash keys, as bytes, whose rows may differ from those that [`rows_known_at`] gives.
pub(super) fn keys_changed_since(element: &Element, then: &Ledger, now: &Ledger) -> Sql {
    let table = &element.table;
    sql!(
        "select {key} from {table} s where s.load_id <> all({loads}) union all \
         select hk from restated_rows where restated_by = any({restatements}) and table_name = {name}",
        key = key_as_bytes(element),
        table,
        loads = loads_that_had_fed(table, then),
        restatements = Sql::loads(restatements_since(table, then, now)),
        name = Sql::text(table)
    )
}

/// An array of the loads that had fed a table by this ledger, and of the ghost row's load.
fn loads_that_had_fed(table: &Ident, ledger: &Ledger) -> Sql {
    let mut loads = vec![ghost::LOAD_ID];
    loads.extend(
        ledger
            .expected
            .keys()
            .filter(|&&load| ledger.has_fed(load, table)),
    );
    Sql::loads(loads)
}

/// The entries after the ledger `then` that have restated a table, oldest first.
fn restatements_since(table: &Ident, then: &Ledger, now: &Ledger) -> Vec<LoadId> {
    let later_entries = now.entries[then.entries.len()..].iter();
    later_entries
        .filter(|entry| entry.has_restated(table))
        .map(|entry| entry.load_id)
        .collect()
}
