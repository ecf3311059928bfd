//! The model: what the YAML says, checked and with every name resolved. It knows no SQL.

mod element;
mod ident;
mod json_schema;
mod mart;
mod resolve;
mod source;
mod spec;
mod table;
mod yaml;

use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use element::{Element, Field, Kind, Place, Role, Visible};
pub use ident::Ident;
pub use mart::{Attribute, Bridge, Dimension, Helper, Instants, Pit, Scd, Step};
pub use source::{Column, Delivery, Derive, Dialect, Input, Join, Query, Rsrc, Source, Window};
pub use spec::{Algorithm, HashKeys, Rules, SetRule};
pub use table::{Slot, Table, TableColumn};

use crate::error::{Error, Result, suggest};

/// A checked model of a vault.
#[derive(Debug)]
pub struct Model {
    /// Paths in the model are relative to it.
    pub(crate) folder: PathBuf,
    pub(crate) schema: Ident,
    pub(crate) sources: Vec<Source>,
    /// Hubs, then links, then satellites and references: parents stand before their children.
    pub(crate) elements: Vec<Arc<Element>>,
    pub(crate) dimensions: Vec<Dimension>,
    pub(crate) pits: Vec<Pit>,
    pub(crate) bridges: Vec<Bridge>,
}

impl Model {
    /// Reads a YAML file, or merges a folder's `*.yml` and `*.yaml` files.
    pub fn open(path: impl AsRef<Path>) -> Result<Model> {
        let (folder, files) = yaml::read(path.as_ref())?;
        resolve::model(folder, &files)
    }

    /// Reads a model from YAML text. Its paths are relative to the current folder.
    pub fn from_yaml(text: &str) -> Result<Model> {
        resolve::model(PathBuf::new(), &[yaml::parse("model".into(), text.into())?])
    }

    pub(crate) fn json_schema() -> String {
        json_schema::text()
    }

    pub(crate) fn source(&self, name: &str) -> Result<&Source> {
        self.sources.iter().find(|source| *source.name == *name).ok_or_else(|| {
            Error::usage(format!(
                "the model has no source `{name}`; {}",
                suggest(name, self.sources.iter().map(|s| &s.name))
            ))
        })
    }

    /// The element of that name or table, among those that `fits` the purpose that `what` describes.
    pub(crate) fn element(&self, name: &str, what: &str, fits: impl Fn(Kind) -> bool) -> Result<&Arc<Element>> {
        let fitting = || self.elements.iter().filter(|element| fits(element.kind));
        let named: Vec<_> = fitting().filter(|element| *element.name == *name || *element.table == *name).collect();
        match named[..] {
            [element] => Ok(element),
            [] => Err(Error::usage(format!(
                "the model has no {what} `{name}`; {}",
                suggest(name, fitting().map(|e| &e.name))
            ))),
            [a, b, ..] => Err(Error::usage(format!("`{name}` names two things; write `{}` or `{}`", a.table, b.table))),
        }
    }

    /// Everything that a source's loads write to, parents first.
    pub(crate) fn fed_by<'a>(&'a self, source: &'a Source) -> impl Iterator<Item = &'a Arc<Element>> {
        self.elements.iter().filter(|element| element.sources.contains(&source.name))
    }

    /// The columns that a source reads, and that no table, rule or join takes.
    pub(crate) fn unkept<'a>(&'a self, source: &'a Source) -> Vec<&'a Ident> {
        let stored = self.fed_by(source).flat_map(|element| source.columns_of(element));
        let needed = source
            .derived
            .iter()
            .flat_map(|(_, rule)| rule.needs())
            .chain(source.joins.iter().flat_map(|join| &join.on));
        let used: Vec<usize> =
            stored.chain(needed.copied()).chain(source.delivery_columns()).chain(source.coverage_columns()).collect();
        source.columns.iter().enumerate().filter(|(n, _)| !used.contains(n)).map(|(_, column)| &column.name).collect()
    }

    /// The rules of its hubs' keys, if they are another tool's.
    pub(crate) fn hash_keys(&self) -> Option<HashKeys> {
        self.elements.iter().find_map(|element| element.hash_keys)
    }

    pub(crate) fn helpers(&self) -> impl Iterator<Item = Helper<'_>> {
        self.pits.iter().map(Helper::Pit).chain(self.bridges.iter().map(Helper::Bridge))
    }

    /// These tables, and the derived tables that are computed from any of them.
    pub(crate) fn with_derived<'a>(&'a self, tables: impl IntoIterator<Item = &'a Ident>) -> Vec<&'a Ident> {
        let mut all: Vec<&Ident> = tables.into_iter().collect();
        let dimensions =
            self.dimensions.iter().filter(|dimension| dimension.satellites.iter().any(|s| all.contains(&&s.table)));
        let helpers = self.helpers().filter(|helper| helper.inputs().any(|input| all.contains(&input)));
        let derived: Vec<_> = dimensions.map(|dimension| &dimension.table).chain(helpers.map(Helper::table)).collect();
        all.extend(derived);
        all
    }

    /// Every table of the model, parents first.
    pub(crate) fn tables(&self) -> Vec<Table> {
        let elements = self.elements.iter().map(|element| element.layout());
        let dimensions = self.dimensions.iter().map(Dimension::layout);
        elements
            .chain(dimensions)
            .chain(self.pits.iter().map(Pit::layout))
            .chain(self.bridges.iter().map(Bridge::layout))
            .collect()
    }
}
