//! A whole model, once it has been checked.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use super::element::Element;
use super::hash_keys::HashKeys;
use super::ident::Ident;
use super::indexes::Index;
use super::mart::{Bridge, Dimension, Pit, PitOrBridge};
use super::memory::{Memory, TableRename};
use super::source::Source;
use super::summary::Summary;
use super::table::Table;
use super::yaml::File;
use crate::error::{Error, Result, suggest};
use crate::expression::Calendar;
use crate::index::ColumnIndex;

/// A checked model of a vault.
#[derive(Clone, Debug)]
pub struct Model {
    /// The folder that paths in the model are relative to.
    pub(crate) folder: PathBuf,
    pub(crate) schema: Ident,
    /// The schema that its files name. `--schema` does not change it.
    pub(crate) declared_schema: Ident,
    /// A connection string, with its variables.
    pub(crate) database: Option<String>,
    pub(crate) description: Option<String>,
    pub(crate) publish: Option<Publish>,
    /// Each table's description, by the table's name.
    pub(crate) descriptions: BTreeMap<Ident, String>,
    pub(crate) sources: Vec<Source>,
    /// Hubs, then links, then satellites and references: parents stand before their children.
    pub(crate) elements: Vec<Arc<Element>>,
    pub(crate) dimensions: Vec<Dimension>,
    pub(crate) pits: Vec<Pit>,
    pub(crate) bridges: Vec<Bridge>,
    pub(crate) summaries: Vec<Summary>,
    /// The indexes that the YAML asks for. [`Model::indexes`] adds those that rawvault needs.
    pub(super) declared_indexes: Vec<Index>,
    pub(super) files: Arc<[File]>,
    /// What the vault remembers. The fields below follow from it.
    pub(crate) memory: Memory,
    pub(crate) former_sources: Vec<Source>,
    /// The names that the vault has had each table under, the first one first.
    pub(crate) former_tables: BTreeMap<Ident, Vec<Ident>>,
    pub(crate) pending_renames: Vec<TableRename>,
    /// `erase` is the command. Only its migration may make a part of a key personal, since it then gives the old rows their tokens.
    pub(crate) is_about_to_erase: bool,
}

/// Where the lake is.
#[derive(Clone, Debug)]
pub struct Publish {
    /// A path or a URL, with its variables.
    pub to: String,
    pub uses_instance_role: bool,
}

impl Model {
    /// Whether any model could have a table of this name.
    pub(crate) fn may_have_table(name: &str) -> bool {
        let prefixes = [
            "hub_", "link_", "sat_", "ref_", "dim_", "pit_", "bridge_", "summary_",
        ];

        prefixes.iter().any(|prefix| name.starts_with(prefix))
    }

    pub(crate) fn source(&self, name: &str) -> Result<&Source> {
        if let Some(source) = self.sources.iter().find(|source| *source.name == *name) {
            return Ok(source);
        }

        let advice = suggest(name, self.sources.iter().map(|source| &source.name));
        Err(Error::usage(format!(
            "the model has no source `{name}`; {advice}"
        )))
    }

    /// The source that has or has had this name, in the model or before it.
    pub(crate) fn source_once_named(&self, name: &str) -> Option<&Source> {
        let mut sources = self.sources.iter().chain(&self.former_sources);
        sources.find(|source| {
            source
                .was
                .iter()
                .chain([&source.name])
                .any(|known| **known == *name)
        })
    }

    /// The source of a ledger's entry, which may have left the model.
    pub(crate) fn source_of_load(&self, name: &str) -> Cow<'_, Source> {
        match self.source_once_named(name) {
            Some(source) => Cow::Borrowed(source),
            None => Cow::Owned(Source::former(name)),
        }
    }

    /// The element of that name or table, among those that `fit`. `what` says which those are.
    pub(crate) fn element(
        &self,
        name: &str,
        what: &str,
        fits: impl Fn(&Element) -> bool,
    ) -> Result<&Arc<Element>> {
        let fitting = || self.elements.iter().filter(|element| fits(element));
        let named: Vec<_> = fitting()
            .filter(|element| *element.name == *name || *element.table == *name)
            .collect();

        match named[..] {
            [element] => Ok(element),
            [] => {
                let advice = suggest(name, fitting().map(|element| &element.name));
                Err(Error::usage(format!(
                    "the model has no {what} `{name}`; {advice}"
                )))
            }
            [first, second, ..] => Err(Error::usage(format!(
                "`{name}` names two things; write `{}` or `{}`",
                first.table, second.table
            ))),
        }
    }

    /// What the first of an element's sources that describes this column says of it.
    pub(crate) fn column_description(&self, element: &Element, name: &str) -> Option<&str> {
        let mut sources = element
            .sources
            .iter()
            .filter_map(|source| self.source(source).ok());

        sources.find_map(|source| source.columns[source.column(name)?].description.as_deref())
    }

    /// The model without these tables, and without all that depends on them.
    pub(crate) fn without(&self, tables: &[&Ident]) -> Model {
        let is_named = |element: &Element| tables.contains(&&element.table);
        let is_lost =
            |element: &&Element| is_named(element) || element.ancestors().into_iter().any(is_named);

        let mut lost = self.tables_behind(self.elements.iter().map(AsRef::as_ref).filter(is_lost));
        lost.extend(tables);
        let is_kept = |table: &Ident| !lost.contains(&table);

        let mut model = self.clone();
        model.elements.retain(|element| is_kept(&element.table));
        model
            .dimensions
            .retain(|dimension| is_kept(&dimension.table));
        model.pits.retain(|pit| is_kept(&pit.table));
        model.bridges.retain(|bridge| is_kept(&bridge.table));
        model.summaries.retain(|summary| is_kept(&summary.table));
        model.declared_indexes.retain(|index| is_kept(&index.table));
        model
    }

    pub(crate) fn element_of_table(&self, table: &str) -> Option<&Element> {
        let mut elements = self.elements.iter().map(Arc::as_ref);
        elements.find(|element| *element.table == *table)
    }

    /// The elements that a source's loads write to, parents first.
    pub(crate) fn fed_by<'a>(&'a self, source: &Source) -> impl Iterator<Item = &'a Element> {
        let elements = self.elements.iter().map(Arc::as_ref);

        elements.filter(|element| element.sources.contains(&source.name))
    }

    /// The columns that a source reads, and that no table, rule or join takes.
    pub(crate) fn unused_columns<'a>(&self, source: &'a Source) -> Vec<&'a Ident> {
        let mut used: Vec<ColumnIndex> = Vec::new();

        for element in self.fed_by(source) {
            used.extend(source.columns_of(element).into_iter().flatten());
        }
        for (_, derive) in &source.derived {
            used.extend(derive.needs());
        }
        for join in &source.joins {
            used.extend(&join.on);
        }
        used.extend(source.delivery_columns());
        used.extend(source.coverage_columns());
        for input in &source.inputs {
            used.extend(input.dialect.skip.iter().map(|&(column, _)| column));
        }
        for check in &source.controls.checks {
            used.extend(check.condition.columns());
        }
        if let Some(trailer) = source.controls.trailer() {
            used.push(trailer.column);
            used.extend(&trailer.sums);
            used.extend(trailer.rows);
        }

        let columns = source.columns.iter_enumerated();
        let unused = columns.filter(|(index, _)| !used.contains(index));
        unused.map(|(_, column)| &column.name).collect()
    }

    /// The rules of its hubs' keys, if they are another tool's.
    pub(crate) fn hash_keys(&self) -> Option<HashKeys> {
        self.elements.iter().find_map(|element| element.hash_keys)
    }

    pub(crate) fn pits_and_bridges(&self) -> impl Iterator<Item = PitOrBridge<'_>> {
        let pits = self.pits.iter().map(PitOrBridge::Pit);
        let bridges = self.bridges.iter().map(PitOrBridge::Bridge);

        pits.chain(bridges)
    }

    /// Whether some derived table follows the element key by key. A summary follows it load by load.
    pub(crate) fn follows_keys_of(&self, element: &Element) -> bool {
        let table = &element.table;
        self.dimensions
            .iter()
            .any(|dimension| dimension.is_computed_from(table))
            || self
                .pits_and_bridges()
                .any(|derived| derived.is_computed_from(table))
    }

    pub(crate) fn summaries_of<'a>(
        &'a self,
        link: &'a Element,
    ) -> impl Iterator<Item = &'a Summary> {
        self.summaries
            .iter()
            .filter(|summary| summary.link.table == link.table)
    }

    pub(crate) fn summary_of_table(&self, table: &str) -> Option<&Summary> {
        self.summaries
            .iter()
            .find(|summary| *summary.table == *table)
    }

    /// The names of a table's views, and of its functions.
    pub(crate) fn views_of(&self, table: &Ident) -> Vec<Ident> {
        let suffixes = match self.element_of_table(table) {
            Some(element) => element.view_suffixes(),
            None if self.summary_of_table(table).is_some() => Summary::VIEW_SUFFIXES,
            None => &[],
        };
        suffixes
            .iter()
            .map(|suffix| table.affixed("", suffix))
            .collect()
    }

    /// The names of a table's views, without its functions.
    pub(crate) fn plain_views_of(&self, table: &Ident) -> Vec<Ident> {
        let mut views = self.views_of(table);
        views.retain(|view| view.ends_with("_current") || view.ends_with("_history"));
        views
    }

    /// Where an element's days and fiscal years begin.
    pub(crate) fn calendar_of(&self, element: &Element) -> Calendar {
        let source = element
            .sources
            .first()
            .and_then(|name| self.source(name).ok());

        source.map(Source::calendar).unwrap_or_default()
    }

    /// The tables of these elements, and the derived tables that are computed from any of them.
    pub(crate) fn tables_behind<'a>(
        &'a self,
        elements: impl IntoIterator<Item = &'a Element>,
    ) -> Vec<&'a Ident> {
        let raw: Vec<&Ident> = elements.into_iter().map(|element| &element.table).collect();
        let mut tables = raw.clone();

        for dimension in &self.dimensions {
            if raw.iter().any(|table| dimension.is_computed_from(table)) {
                tables.push(&dimension.table);
            }
        }
        for derived in self.pits_and_bridges() {
            if raw.iter().any(|table| derived.is_computed_from(table)) {
                tables.push(derived.table());
            }
        }
        for summary in &self.summaries {
            if raw.contains(&&summary.link.table) {
                tables.push(&summary.table);
            }
        }

        tables
    }

    /// Every table that a source's loads write to.
    pub(crate) fn tables_fed_by<'a>(&'a self, source: &Source) -> Vec<&'a Ident> {
        self.tables_behind(self.fed_by(source))
    }

    /// Every table of the model, parents first.
    pub(crate) fn tables(&self) -> Vec<Table> {
        let mut tables = Vec::new();

        tables.extend(self.elements.iter().map(|element| element.layout()));
        tables.extend(self.dimensions.iter().map(Dimension::layout));
        tables.extend(self.pits_and_bridges().map(PitOrBridge::layout));
        tables.extend(self.summaries.iter().map(Summary::layout));

        tables
    }
}
