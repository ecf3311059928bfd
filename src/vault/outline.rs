//! What a caller can learn of a model, with no database.

use std::path::Path;

use crate::audit::report;
use crate::error::{Error, Result};
use crate::model::{Ident, Model, PitOrBridge, Source};
use crate::source::pattern::Variables;

/// A table that a model describes.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct TableOutline {
    /// Its name in the database.
    pub table: String,
    /// What it is, in words, such as `counter link` or `dimension`.
    pub kind: &'static str,
    /// The sources that feed it. For a derived table, the tables that it is computed from.
    pub from: Vec<String>,
}

/// A source that a model describes.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SourceOutline {
    /// Its name in the model.
    pub name: String,
    /// The names of its inputs. There is at least one.
    pub inputs: Vec<String>,
    /// The columns that it reads, and that no table, rule or join takes.
    pub unused_columns: Vec<String>,
}

impl Model {
    /// The folder that the model's paths are relative to.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Every table, with parents before their children.
    pub fn table_outlines(&self) -> Vec<TableOutline> {
        let mut tables = Vec::new();

        for element in &self.elements {
            tables.push(TableOutline {
                table: element.table.to_string(),
                kind: element.traits().name,
                from: names(&element.sources),
            });
        }

        for dimension in &self.dimensions {
            let satellites = dimension.satellites.iter();
            tables.push(TableOutline {
                table: dimension.table.to_string(),
                kind: "dimension",
                from: names(satellites.map(|satellite| &satellite.table)),
            });
        }

        for derived in self.pits_and_bridges() {
            tables.push(TableOutline {
                table: derived.table().to_string(),
                kind: match derived {
                    PitOrBridge::Pit(_) => "PIT",
                    PitOrBridge::Bridge(_) => "bridge",
                },
                from: names(derived.inputs()),
            });
        }

        for summary in &self.summaries {
            tables.push(TableOutline {
                table: summary.table.to_string(),
                kind: "summary",
                from: names([&summary.link.table]),
            });
        }

        tables
    }

    /// Every source.
    pub fn source_outlines(&self) -> Vec<SourceOutline> {
        let sources = self.sources.iter();

        sources.map(|source| outline(self, source)).collect()
    }

    /// The source of that name. The error offers the names that there are.
    pub fn source_outline(&self, name: &str) -> Result<SourceOutline> {
        Ok(outline(self, self.source(name)?))
    }

    /// The model as a [Mermaid](https://mermaid.js.org/) flowchart.
    pub fn mermaid(&self) -> String {
        report::mermaid(self)
    }
}

fn outline(model: &Model, source: &Source) -> SourceOutline {
    SourceOutline {
        name: source.name.to_string(),
        inputs: names(source.inputs.iter().map(|input| &input.name)),
        unused_columns: names(model.unused_columns(source)),
    }
}

fn names<'a>(names: impl IntoIterator<Item = &'a Ident>) -> Vec<String> {
    names.into_iter().map(Ident::to_string).collect()
}

/// Where the vault is.
impl Model {
    /// The connection string of its `database`, with the environment's variables filled in.
    pub fn database(&self) -> Result<Option<String>> {
        let Some(written) = &self.database else {
            return Ok(None);
        };

        match Variables::default().fill_connection(written) {
            Ok(filled) if filled.trim().is_empty() => Err(Error::usage(format!(
                "the model's `database: {written}` is empty; set its variable"
            ))),
            outcome => outcome
                .map(Some)
                .map_err(|error| error.at("the model's `database`")),
        }
    }

    /// The same model for a vault in another schema.
    pub fn in_schema(mut self, schema: &str) -> Result<Model> {
        self.schema = Ident::parse(schema).map_err(Error::usage)?;

        Ok(self)
    }

    /// A `sources.yml` for dbt, with the vault's tables and views.
    pub fn dbt_sources(&self) -> String {
        crate::audit::dbt::sources_yml(self)
    }
}
