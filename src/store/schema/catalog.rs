//! What the database really has. Binary COPY checks no types, so this is compared with the recorded
//! shapes before every write.

use std::collections::BTreeMap;

use super::shape::Shape;
use crate::Model;
use crate::error::{Error, Result};
use crate::model::Ident;
use crate::store::format::Format;
use crate::store::received::{Decode, Received};
use crate::store::sql::Sql;
use crate::store::txn::Txn;
use crate::value::Type;

pub struct Catalog {
    pub has_schema: bool,
    /// Whether the control tables are there.
    pub has_vault: bool,
    /// The format in which the transaction has found the vault.
    pub first_format: Format,
    /// What `vault_elements` records, by table.
    pub shapes: BTreeMap<String, Shape>,
    /// Each table, view, index and function of the schema. Only a table has columns here.
    objects: BTreeMap<String, ColumnTypes>,
    /// The tables that Citus has in shards.
    distributed: Vec<String>,
}

/// Each column's type, as the server spells it.
type ColumnTypes = BTreeMap<String, String>;

/// A row of `sql/catalog.sql`.
struct CatalogRow {
    object: String,
    column: Option<String>,
    ty: Option<String>,
}

impl Decode for CatalogRow {
    fn decode(row: &mut Received) -> Result<Self> {
        Ok(CatalogRow {
            object: row.take()?,
            column: row.take()?,
            ty: row.take()?,
        })
    }
}

/// A row of `vault_elements`.
struct RecordedShape {
    table: String,
    shape: Shape,
}

impl Decode for RecordedShape {
    fn decode(row: &mut Received) -> Result<Self> {
        let table: String = row.take()?;

        let shape = serde_json::from_str(row.text()?).map_err(|error| {
            let message = format!(
                "vault_elements: the row of {table} was changed by hand ({error}); restore it \
                 from a backup"
            );
            Error::damaged(message).caused_by(error)
        })?;

        Ok(RecordedShape { table, shape })
    }
}

impl Catalog {
    pub fn read(txn: &Txn, has_vault: bool) -> Result<Catalog> {
        let schema = Sql::text(&txn.schema);

        let mut objects: BTreeMap<String, ColumnTypes> = BTreeMap::new();
        for row in txn.all::<CatalogRow>(&sql!(file "catalog", schema))? {
            let columns = objects.entry(row.object).or_default();
            columns.extend(row.column.zip(row.ty));
        }

        let mut distributed = Vec::new();
        if txn.topology.distributes_tables() {
            distributed = txn.all(&sql!(file "citus_tables", schema))?;
        }

        let mut shapes = BTreeMap::new();
        if has_vault {
            let query = sql!("select name, shape::text from vault_elements");
            for RecordedShape { table, shape } in txn.all(&query)? {
                shapes.insert(table, shape);
            }
        }

        Ok(Catalog {
            // Even an empty schema gives a row.
            has_schema: !objects.is_empty(),
            has_vault,
            first_format: txn.format,
            shapes,
            objects,
            distributed,
        })
    }

    /// The tables that the vault has and the model lacks.
    pub fn left_out(&self, model: &Model) -> impl Iterator<Item = (&String, &Shape)> {
        let in_model = model.tables();
        let is_left_out = move |(table, _): &(&String, &Shape)| {
            self.has(table) && in_model.iter().all(|known| *known.name != ***table)
        };

        self.shapes.iter().filter(is_left_out)
    }

    pub fn has(&self, name: &str) -> bool {
        self.objects.contains_key(name)
    }

    /// The stored links and satellites that take their keys from this table.
    pub fn tables_that_need<'a>(
        &'a self,
        model: &'a Model,
        table: &'a Ident,
    ) -> impl Iterator<Item = &'a String> {
        let first_table = model
            .former_tables
            .get(table)
            .and_then(|former| former.first())
            .unwrap_or(table);
        let needs_it = move |shape: &Shape| match first_table.split_once('_') {
            Some(("hub", name)) => {
                shape.hub_names().any(|hub| hub == name)
                    || shape.identity.get("of").is_some_and(|of| of == name)
            }
            Some(("link", name)) => shape.identity.get("of").is_some_and(|of| of == name),
            _ => false,
        };

        let children = self
            .shapes
            .iter()
            .filter(move |(name, shape)| self.has(name) && needs_it(shape));
        children.map(|(name, _)| name)
    }

    pub fn is_distributed(&self, table: &str) -> bool {
        self.distributed
            .iter()
            .any(|distributed| distributed == table)
    }

    /// How a table differs from what was recorded of it, with the way back.
    pub fn alteration(&self, table: &str, recorded: &Shape) -> Option<String> {
        let Some(columns) = self.objects.get(table) else {
            let how = "it is gone; restore it from a backup, or `rawvault rebuild` it";
            return Some(how.into());
        };

        if let Some(how) = changed_column(columns, recorded) {
            return Some(how);
        }

        if let Some(name) = columns.keys().find(|name| recorded.column(name).is_none()) {
            return Some(format!(
                "it has a column `{name}`; drop that, and add columns in the model instead"
            ));
        }

        if !self.has(&format!("pk_{table}")) {
            return Some(format!("its primary key pk_{table} is gone; add it again"));
        }

        None
    }
}

fn changed_column(columns: &ColumnTypes, recorded: &Shape) -> Option<String> {
    for column in &recorded.columns {
        let name = &column.name;
        let ty = column
            .parsed_type()
            .map_or_else(|| column.ty.clone(), Type::catalog_name);

        let Some(real) = columns.get(name) else {
            return Some(format!(
                "its column `{name}` ({ty}) is gone; rename it back, or restore it from a backup"
            ));
        };
        if *real != ty {
            return Some(format!(
                "its column `{name}` is {real}; change it back to {ty}, and widen types in the \
                 model instead"
            ));
        }
    }

    None
}
