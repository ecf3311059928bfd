//! A source database's tables and keys, to draft a model from.

use super::contract::{Extract, Server};
use crate::answer::{Answer, Heading};
use crate::error::Result;
use crate::value::{Row, Type};

#[derive(Default)]
pub struct CatalogTable {
    /// As a query writes it.
    pub quoted: String,
    pub name: String,
    /// The columns that the login may read.
    pub columns: Vec<CatalogColumn>,
    /// The names of the columns that it may not read.
    pub closed_columns: Vec<String>,
    /// `select *` would fail, or would leave a column out.
    pub needs_column_list: bool,
    pub primary_key: Vec<String>,
    pub foreign_keys: Vec<ForeignKey>,
}

#[derive(Clone)]
pub struct CatalogColumn {
    /// As a query writes it.
    pub quoted: String,
    pub name: String,
    pub ty: Type,
    pub null_value: Option<String>,
    pub ignores_case: bool,
}

#[derive(Clone, PartialEq, Eq)]
pub struct ForeignKey {
    /// The table that it refers to, as a query writes it.
    pub target: String,
    /// Each column, with the one that it refers to.
    pub columns: Vec<(String, String)>,
}

pub fn tables(server: &mut dyn Server) -> Result<Vec<CatalogTable>> {
    let queries = server.catalog();
    let columns = rows(server, queries.columns, ColumnRow::of)?;
    let keys = rows(server, queries.keys, KeyRow::of)?;

    let mut tables = Vec::new();
    for columns in columns.chunk_by(|one, other| one.table == other.table) {
        let (closed, readable): (Vec<_>, Vec<_>) = columns.iter().partition(|row| row.is_closed);
        let mut table = CatalogTable {
            quoted: columns[0].table.clone(),
            name: columns[0].bare_table.clone(),
            columns: readable.iter().map(|row| row.column.clone()).collect(),
            closed_columns: closed.iter().map(|row| row.column.name.clone()).collect(),
            needs_column_list: columns
                .iter()
                .any(|row| row.is_closed || row.must_be_listed),
            ..CatalogTable::default()
        };

        for key in keys.chunk_by(|one, other| one.table == other.table && one.key == other.key) {
            if key[0].table == table.quoted {
                table.add_key(key);
            }
        }
        tables.push(table);
    }

    Ok(tables)
}

impl CatalogTable {
    fn add_key(&mut self, rows: &[KeyRow]) {
        // A key with a closed column is left out, since its other columns do not tell rows apart.
        let is_readable =
            |row: &KeyRow| self.columns.iter().any(|column| column.name == row.column);
        if !rows.iter().all(is_readable) {
            return;
        }

        let Some(target) = rows[0].target_table.clone() else {
            self.primary_key = rows.iter().map(|row| row.column.clone()).collect();
            return;
        };

        let pairs = rows
            .iter()
            .filter_map(|row| Some((row.column.clone(), row.target_column.clone()?)));
        let key = ForeignKey {
            target,
            columns: pairs.collect(),
        };

        // Each partition of a table may have the same key.
        if !self.foreign_keys.contains(&key) {
            self.foreign_keys.push(key);
        }
    }
}

/// A row of the query [`columns`](super::contract::CatalogQueries::columns).
struct ColumnRow {
    table: String,
    bare_table: String,
    column: CatalogColumn,
    is_closed: bool,
    must_be_listed: bool,
}

impl ColumnRow {
    fn of(cells: Cells) -> Option<ColumnRow> {
        let [table, bare_table, name, ty, null_value, quoted, traits] = cells.try_into().ok()?;
        let traits = traits.unwrap_or_default();
        let has_trait = |word: &str| traits.split(' ').any(|listed| listed == word);

        // Of the types that the queries give, only a numeric of an odd size is none of the model's.
        let ty = ty.and_then(|name| name.parse().ok());

        Some(ColumnRow {
            table: table?,
            bare_table: bare_table?,
            column: CatalogColumn {
                quoted: quoted.unwrap_or_default(),
                name: name?,
                ty: ty.unwrap_or(Type::Numeric(None)),
                null_value,
                ignores_case: has_trait("ignores_case"),
            },
            is_closed: has_trait("closed"),
            must_be_listed: has_trait("listed"),
        })
    }
}

/// A row of the query [`keys`](super::contract::CatalogQueries::keys). A primary key has no target.
struct KeyRow {
    table: String,
    key: String,
    column: String,
    target_table: Option<String>,
    target_column: Option<String>,
}

impl KeyRow {
    fn of(cells: Cells) -> Option<KeyRow> {
        let [table, key, column, target_table, target_column] = cells.try_into().ok()?;

        Some(KeyRow {
            table: table?,
            key: key?,
            column: column?,
            target_table,
            target_column,
        })
    }
}

fn rows<T>(server: &mut dyn Server, sql: &str, decode: fn(Cells) -> Option<T>) -> Result<Vec<T>> {
    let extract = Extract {
        sql,
        ..Extract::default()
    };
    let mut rows = CatalogRows(Vec::new());
    server.query(&extract, &mut rows)?;

    Ok(rows.0.into_iter().filter_map(decode).collect())
}

type Cells = Vec<Option<String>>;

struct CatalogRows(Vec<Cells>);

impl Answer for CatalogRows {
    fn begin(&mut self, _: &[Heading]) -> Result<()> {
        Ok(())
    }

    fn row(&mut self, row: &Row) -> Result<()> {
        let cells = row.iter().map(|cell| cell.map(String::from));
        self.0.push(cells.collect());
        Ok(())
    }
}
