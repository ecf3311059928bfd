//! One key's rows from all tables, in time order. The statement is `sql/key_history.sql`.

use super::columns::sortable;
use crate::error::Result;
use crate::hash::HashKey;
use crate::ledger::{Ledger, LoadId};
use crate::model::{Element, Role, Storage, StoredField};
use crate::rules::ghost;
use crate::store::Txn;
use crate::store::citus::Topology;
use crate::store::relation::{as_bytes, column, joins, joins_to};
use crate::store::restated::{self, OldRow};
use crate::store::sql::Sql;
use crate::value::{Ldts, Row, Type};

pub struct Query<'a> {
    pub hub: &'a Element,
    pub key: HashKey,
    /// A link stands before its satellites.
    pub tables: Vec<RelatedTable<'a>>,
}

/// A table that may have rows of the key.
pub struct RelatedTable<'a> {
    pub element: &'a Element,
    /// The fields to show.
    pub fields: Vec<StoredField>,
}

pub struct HistoryRow<'a> {
    pub table: &'a RelatedTable<'a>,
    pub ldts: Ldts,
    pub load_id: LoadId,
    pub rsrc: String,
    /// A counter link's counter. In other tables it is -1 for a deletion row, and else 1.
    pub counter: i32,
    /// The table's fields, in the server's own text.
    pub values: Row,
}

/// What the key had in a table at one load date, before an entry of the ledger changed it.
pub struct Restatement<'a> {
    pub table: &'a RelatedTable<'a>,
    pub entry: LoadId,
    pub row: OldRow,
}

/// Whether a load has put the key into the hub, even if a restatement has taken it out again.
pub fn has_key(txn: &Txn, hub: &Element, key: HashKey) -> Result<bool> {
    let rows: u64 = txn.one(&sql!(
        "select count(*) from {table} where {is_key} and load_id <> {ghost}",
        table = hub.table,
        is_key = Sql::among(&hub.hk, hub, &[key]),
        ghost = ghost::LOAD_ID
    ))?;

    Ok(rows > 0 || (txn.has_journal() && !restated::of_keys(txn, hub, &[key])?.is_empty()))
}

impl Query<'_> {
    /// What restatements have changed of the key's rows, in time order.
    pub fn restatements(&self, txn: &Txn, ledger: &Ledger) -> Result<Vec<Restatement<'_>>> {
        let mut all = Vec::new();

        for table in self
            .tables
            .iter()
            .filter(|table| ledger.has_restated(&table.element.table))
        {
            let keyed = table.element.keyed();
            let mut keys = vec![self.key];
            if keyed.is_link() {
                keys = keys_that_name(txn, keyed, self.hub, &keys)?;
            }
            if table.element.validity().is_some() {
                keys = keys_that_name(txn, table.element, keyed, &keys)?;
            }

            for (entry, row) in restated::of_keys(txn, table.element, &keys)? {
                all.push(Restatement { table, entry, row });
            }
        }

        all.sort_by_key(|restatement| (restatement.row.ldts, restatement.entry));
        Ok(all)
    }

    pub fn read(&self, txn: &Txn, mut each: impl FnMut(&HistoryRow) -> Result<()>) -> Result<()> {
        txn.stream(&self.statement(txn), |received| {
            let table_number: u64 = received.take()?;
            let table = &self.tables[table_number as usize];

            each(&HistoryRow {
                table,
                ldts: received.take()?,
                load_id: received.take()?,
                rsrc: received.take()?,
                counter: received.take()?,
                values: received.values(table.fields.len())?,
            })
        })?;
        Ok(())
    }

    fn statement(&self, txn: &Txn) -> Sql {
        let numbers = || 0..self.tables.len();
        let value_names = (0..self.width()).map(|position| sql!("v{position}", position));
        let selects = numbers().map(|number| self.select(txn, number));

        sql!(
            file "key_history",
            found_rows = Sql::list(numbers().map(|number| self.found_rows(number))),
            selects = Sql::join(selects, "\nunion all\n"),
            values = Sql::list(value_names),
        )
    }

    /// The most fields that any table shows.
    fn width(&self) -> usize {
        let widths = self.tables.iter().map(|table| table.fields.len());

        widths.fold(0, usize::max)
    }

    /// The number of the table that is this link, or this satellite's link.
    fn link_number(&self, element: &Element) -> Option<usize> {
        self.tables.iter().position(|table| {
            table.element.is_link() && table.element.table == element.keyed().table
        })
    }

    /// The key's rows of one table, under a name such as `t0`.
    fn found_rows(&self, number: usize) -> Sql {
        let element = self.tables[number].element;
        let table = &element.table;
        let hk = &element.keyed().hk;
        let is_key = |column| Sql::among(column, self.hub, &[self.key]);

        let condition = match self.link_number(element) {
            None => is_key(hk),
            Some(_) if element.is_link() => {
                let roles = element.roles().iter();
                let of_hub = roles.filter(|role| role.hub.table == self.hub.table);
                Sql::join(of_hub.map(|role| is_key(&role.hk)), " or ")
            }
            Some(link) => sql!("{hk} = any(array(select {hk} from t{link}))", hk, link),
        };

        sql!(
            "t{number} as materialized (select * from {table} where {condition})",
            number,
            table,
            condition
        )
    }

    /// Those rows, in the columns that all tables share.
    fn select(&self, txn: &Txn, number: usize) -> Sql {
        let table = &self.tables[number];

        let (counter, seq) = match table.element.storage() {
            // Counter records come before the rows that replace them.
            Storage::Counters => ("s.counter", "s.counter"),
            Storage::Versions => ("case when s.deleted then -1 else 1 end", "s.seq"),
            Storage::Keys | Storage::Transactions => ("1", "0"),
        };
        let values = (0..self.width()).map(|position| {
            let value = table.fields.get(position).map_or(sql!("null"), column);
            let text = sortable(value, Type::Text);
            sql!("{text} as v{position}", text, position)
        });

        sql!(
            "select {number} as table_number, s.ldts, s.load_id, s.rsrc, {counter} as counter, \
             {values}, {seq} as seq from t{number} s{joins}",
            number,
            counter,
            values = Sql::list(values),
            seq,
            joins = self.joins(txn, table)
        )
    }

    /// The joins to the tables that hold the business keys.
    fn joins(&self, txn: &Txn, table: &RelatedTable) -> Sql {
        let RelatedTable { element, fields } = table;

        match self.link_number(element) {
            // Otherwise whole hubs would be fetched, to be joined to the few rows found.
            Some(link) if txn.topology.joins_only_by_hash_key() => {
                let link_rows = sql!("t{link}", link);
                let hub_rows = |role: &Role| hub_rows_named_in(&link_rows, role);
                joins_to(element, fields, false, link_rows.clone(), hub_rows)
            }
            _ => joins(element, fields, false, Topology::OneServer),
        }
    }
}

/// The keys of a link or of a satellite's periods that name one of a parent's keys, or that once did.
fn keys_that_name(
    txn: &Txn,
    element: &Element,
    parent: &Element,
    parent_keys: &[HashKey],
) -> Result<Vec<HashKey>> {
    let mut keys = Vec::new();

    for role in element
        .stored_roles()
        .iter()
        .filter(|role| role.hub.table == parent.table)
    {
        for &key in parent_keys {
            keys.extend(restated::former_link_keys(txn, element, role, key)?);
        }
        keys.extend(txn.all::<HashKey>(&sql!(
            "select distinct {hk} from {table} where {is_key}",
            hk = as_bytes(sql!("{hk}", hk = element.hk), element),
            table = element.table,
            is_key = Sql::among(&role.hk, parent, parent_keys)
        ))?);
    }

    Ok(keys)
}

/// The rows of a role's hub that these rows of its link name.
fn hub_rows_named_in(link_rows: &Sql, role: &Role) -> Sql {
    sql!(
        "(select * from {hub} where {hk} = any(array(select {role_hk} from {link_rows})) offset 0)",
        hub = role.hub.table,
        hk = role.hub.hk,
        role_hk = role.hk,
        link_rows
    )
}
