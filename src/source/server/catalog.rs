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
    /// Those that the login may read.
    pub columns: Vec<CatalogColumn>,
    /// The names of the others.
    pub closed_columns: Vec<String>,
    /// `select *` would fail, or would leave a column out.
    pub needs_column_list: bool,
    pub primary_key: Vec<String>,
    pub foreign_keys: Vec<ForeignKey>,
}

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
    let columns = rows(server, queries.columns)?;
    let keys = rows(server, queries.keys)?;

    let mut tables = Vec::new();
    for columns in columns.chunk_by(|one, other| one.owner == other.owner) {
        let (closed, readable): (Vec<_>, Vec<_>) =
            columns.iter().partition(|row| row.has_trait("closed"));
        let mut table = CatalogTable {
            closed_columns: closed.iter().map(|row| row.column.clone()).collect(),
            needs_column_list: !closed.is_empty()
                || readable.iter().any(|row| row.has_trait("listed")),
            quoted: columns[0].owner.clone(),
            name: columns[0].group.clone(),
            columns: readable.into_iter().map(CatalogRow::as_column).collect(),
            ..CatalogTable::default()
        };

        for key in keys.chunk_by(|one, other| one.owner == other.owner && one.group == other.group)
        {
            if key[0].owner == table.quoted {
                table.add_key(key);
            }
        }
        tables.push(table);
    }

    Ok(tables)
}

impl CatalogTable {
    fn add_key(&mut self, rows: &[CatalogRow]) {
        // A part of a key does not tell rows apart.
        let is_readable =
            |row: &CatalogRow| self.columns.iter().any(|column| column.name == row.column);
        if !rows.iter().all(is_readable) {
            return;
        }

        let Some(target) = rows[0].detail.clone() else {
            self.primary_key = rows.iter().map(|row| row.column.clone()).collect();
            return;
        };

        // Each partition of a table may have the same key.
        let pairs = rows
            .iter()
            .filter_map(|row| Some((row.column.clone(), row.further_detail.clone()?)));
        let key = ForeignKey {
            target,
            columns: pairs.collect(),
        };
        if !self.foreign_keys.contains(&key) {
            self.foreign_keys.push(key);
        }
    }
}

/// A row of either of the [`CatalogQueries`](super::contract::CatalogQueries).
struct CatalogRow {
    owner: String,
    group: String,
    column: String,
    detail: Option<String>,
    further_detail: Option<String>,
    quoted: String,
    traits: String,
}

impl CatalogRow {
    fn has_trait(&self, word: &str) -> bool {
        self.traits.split(' ').any(|listed| listed == word)
    }

    fn as_column(&self) -> CatalogColumn {
        // Of the types that the queries give, only a numeric of an odd size is none of the model's.
        let ty = self.detail.as_deref().and_then(|name| name.parse().ok());

        CatalogColumn {
            name: self.column.clone(),
            ty: ty.unwrap_or(Type::Numeric(None)),
            null_value: self.further_detail.clone(),
            quoted: self.quoted.clone(),
            ignores_case: self.has_trait("ignores_case"),
        }
    }
}

fn rows(server: &mut dyn Server, sql: &str) -> Result<Vec<CatalogRow>> {
    let mut rows = CatalogRows(Vec::new());

    server.query(
        &Extract {
            sql,
            ..Extract::default()
        },
        &mut rows,
    )?;
    Ok(rows.0)
}

struct CatalogRows(Vec<CatalogRow>);

impl Answer for CatalogRows {
    fn begin(&mut self, _: &[Heading]) -> Result<()> {
        Ok(())
    }

    fn row(&mut self, row: &Row) -> Result<()> {
        if let [
            Some(owner),
            Some(group),
            Some(column),
            detail,
            further_detail,
            ref rest @ ..,
        ] = Vec::from_iter(row.iter())[..]
        {
            self.0.push(CatalogRow {
                owner: owner.into(),
                group: group.into(),
                column: column.into(),
                detail: detail.map(String::from),
                further_detail: further_detail.map(String::from),
                quoted: rest.first().copied().flatten().unwrap_or("").into(),
                traits: rest.get(1).copied().flatten().unwrap_or("").into(),
            });
        }
        Ok(())
    }
}
