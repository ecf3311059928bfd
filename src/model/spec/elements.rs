//! The sections `hubs`, `links`, `satellites` and `references`.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::model::yaml::forms::{At, Either, Entries, Group, List, Names, Scalar, Text};

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Hub {
    /// What it holds. It becomes a comment in the database.
    pub description: Option<Text>,
    /// Its earlier names, the first one first. The stored table is renamed.
    pub was: Option<Names>,
    /// The columns of the business key.
    pub key: Names,
    /// Sources that feed it. Needed only for a source that feeds no link or satellite of it.
    pub from: Option<Names>,
    #[serde(default)]
    pub ignore_case: bool,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Link {
    /// What it holds. It becomes a comment in the database.
    pub description: Option<Text>,
    /// Its earlier names, the first one first. The stored table is renamed.
    pub was: Option<Names>,
    #[serde(default)]
    pub kind: LinkKind,
    pub from: Option<Names>,
    pub hubs: List<Either<Scalar, Role>>,
    /// Columns that tell two rows with the same hubs apart, such as an order's line number.
    pub key: Option<Names>,
    /// The payload of a counter or transactional link.
    pub columns: Option<Names>,
    /// The amounts that `balance`, `diff` and the report sum by default, such as debit - credit.
    #[serde(default)]
    pub measures: Entries<At<Either<Scalar, Measure>>>,
    /// A removed and an added row that agree in these columns are one change. Default: hubs and key.
    #[serde(rename = "match")]
    pub matched: Option<Names>,
    /// The business date, by which `close` closes periods.
    pub period: Option<Text>,
    /// Further indexes. Each is a role or a column, or a list of those.
    pub indexes: Option<List<Group>>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Measure {
    /// What each row adds, such as debit - credit.
    pub sum: Text,
    /// The column or role that tells its unit, such as a currency. Amounts of different units are never added.
    pub unit: Option<Text>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum LinkKind {
    #[default]
    Standard,
    /// For snapshots whose rows change and vanish: each row's count is kept by +1 and -1 records.
    Counter,
    /// For events that never change.
    Transactional,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Role {
    pub hub: Text,
    /// The role's name. Default: the hub's.
    #[serde(rename = "as")]
    pub name: Option<Text>,
    /// The columns that hold the hub's key here. Default: the hub's own.
    pub key: Option<Names>,
    /// An empty key is the unknown key, not a bad row.
    #[serde(default)]
    pub optional: bool,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Satellite {
    /// What it holds. It becomes a comment in the database.
    pub description: Option<Text>,
    /// Its earlier names, the first one first. The stored table is renamed.
    pub was: Option<Names>,
    /// Its hub or link.
    pub of: Text,
    pub from: Text,
    #[serde(default)]
    pub kind: SatelliteKind,
    /// With none, it is a status satellite, or on a link an effectivity satellite.
    pub columns: Option<Names>,
    /// Columns that are stored, but whose change makes no version.
    pub untracked: Option<Names>,
    /// Store `ledts`. Without it the table is insert-only.
    #[serde(default)]
    pub end_date: bool,
    /// The link's roles or key columns that have one partner at a time.
    pub driving_key: Option<Names>,
    /// A key has periods of business time, such as prices or exchange rates do.
    pub valid: Option<Valid>,
    #[doc = "Which of a key's rows form one set of a multi-active satellite. Needed if the source \
             has `order_by` or `cdc`."]
    pub set: Option<At<SetRule>>,
    /// Further indexes. Each is a column, or a list of columns.
    pub indexes: Option<List<Group>>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Valid {
    /// The column with a period's first day or instant. It tells a key's periods apart.
    pub from: Text,
    /// The column with the first day or instant that is not in the period. With NULL, it lasts until the next begins.
    pub to: Option<Text>,
    /// In place of `to`: the column with the period's last day.
    pub through: Option<Text>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum SetRule {
    /// All of a key's rows in a batch.
    Batch,
    /// A key's rows that have the same value of `order_by`.
    Version,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum SatelliteKind {
    #[default]
    Standard,
    /// Several rows for a key, compared as one set.
    MultiActive,
    /// One row for each load in which the key was seen.
    Tracking,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Reference {
    /// What it holds. It becomes a comment in the database.
    pub description: Option<Text>,
    /// Its earlier names, the first one first. The stored table is renamed.
    pub was: Option<Names>,
    /// The natural key.
    pub key: Names,
    pub from: Text,
    pub columns: Option<Names>,
    /// Columns that are stored, but whose change makes no version.
    pub untracked: Option<Names>,
    #[serde(default)]
    pub end_date: bool,
    /// Further indexes. Each is a column, or a list of columns.
    pub indexes: Option<List<Group>>,
}
