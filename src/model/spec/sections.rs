//! The top level of a model file.

use schemars::JsonSchema;
use serde::Deserialize;

use super::elements::{Hub, Link, Reference, Satellite};
use super::marts::{Bridge, Dimension, Pit, Summary};
use super::sources::{Credentials, Source};
use crate::model::hash_keys::HashKeys;
use crate::model::yaml::forms::{At, Entries, Names, Text};

/// A rawvault model: sources, and the Data Vault tables that they feed.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Model {
    /// What the vault is about. It is the title of the report.
    pub description: Option<Text>,
    /// The month in which a fiscal year starts, from 1 to 12. Default: 1.
    pub fiscal_year_starts: Option<At<u8>>,
    /// The database, as a connection string with ${VARIABLE}. --db and RAWVAULT_DB come before it.
    pub database: Option<Text>,
    /// The PostgreSQL schema. Default: vault.
    pub schema: Option<Text>,
    /// Compute hub and link keys as another tool does, to join an existing vault.
    pub hash_keys: Option<At<HashKeys>>,
    /// Keep a Delta Lake table for each table of the model.
    pub publish: Option<At<Publish>>,
    pub sources: Entries<Source>,
    pub hubs: Entries<Hub>,
    pub links: Entries<Link>,
    pub satellites: Entries<Satellite>,
    pub references: Entries<Reference>,
    pub dimensions: Entries<Dimension>,
    pub pits: Entries<Pit>,
    pub bridges: Entries<Bridge>,
    pub summaries: Entries<Summary>,
}

#[derive(Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Publish {
    /// A folder, or an s3:// URL. It may have ${VARIABLE}.
    pub to: String,
    /// Where a bucket's credentials come from, if not from the AWS_* variables.
    pub credentials: Option<Credentials>,
}

/// The keys that every table has.
pub struct AnyTable<'a> {
    pub description: Option<&'a Text>,
    pub was: Option<&'a Names>,
}

impl Model {
    /// Each element and derived table, with its table's prefix and its name.
    pub fn tables(&self) -> Vec<(&'static str, &Text, AnyTable<'_>)> {
        let mut tables = Vec::new();

        macro_rules! add {
            ($section:ident: $prefix:literal) => {
                for (name, spec) in &self.$section.0 {
                    let table = AnyTable {
                        description: spec.description.as_ref(),
                        was: spec.was.as_ref(),
                    };
                    tables.push(($prefix, name, table));
                }
            };
        }

        add!(hubs: "hub_");
        add!(links: "link_");
        add!(satellites: "sat_");
        add!(references: "ref_");
        add!(dimensions: "dim_");
        add!(pits: "pit_");
        add!(bridges: "bridge_");
        add!(summaries: "summary_");
        tables
    }
}
