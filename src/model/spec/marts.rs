//! The sections `dimensions`, `pits`, `bridges` and `summaries`.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::model::yaml::forms::{At, Either, Entries, Group, List, Names, Scalar, Text, present};

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Dimension {
    /// What it holds. It becomes a comment in the database.
    pub description: Option<Text>,
    /// Its earlier names, the first one first. The stored table is renamed.
    pub was: Option<Names>,
    /// A satellite, or several of one hub.
    pub from: Names,
    /// A change does nothing.
    pub type0: Option<Names>,
    /// A change is written into every version.
    pub type1: Option<Names>,
    /// A change is written into the current version.
    pub type1_current: Option<Names>,
    /// A change opens a new version.
    pub type2: Option<Names>,
    /// A change moves the old value to another column: {column: previous_column}.
    #[serde(default)]
    pub type3: Entries<Text>,
    /// `valid_to` of a current row: a date, or null. Default: 9999-12-31.
    #[serde(default, deserialize_with = "present")]
    #[schemars(with = "Option<String>")]
    pub open_end: Option<Option<Text>>,
    #[serde(default)]
    pub validity: Validity,
    /// Other names for the technical columns.
    #[serde(default)]
    pub names: TechnicalNames,
    /// Add a row with surrogate key 0 for the unknown key.
    #[serde(default)]
    pub unknown_member: bool,
    /// Further indexes. Each is a column, or a list of columns.
    pub indexes: Option<List<Group>>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Validity {
    #[default]
    Timestamp,
    Date,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct TechnicalNames {
    pub sk: Option<Text>,
    pub version: Option<Text>,
    pub valid_from: Option<Text>,
    pub valid_to: Option<Text>,
    pub is_current: Option<Text>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Pit {
    /// What it holds. It becomes a comment in the database.
    pub description: Option<Text>,
    /// Its earlier names, the first one first. The stored table is renamed.
    pub was: Option<Names>,
    /// Its hub or link.
    pub of: Text,
    /// Default: all of them.
    pub satellites: Option<Names>,
    /// A list of instants, or `loads`. Default: loads.
    pub at: Option<Names>,
    pub schedule: Option<At<Schedule>>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Bridge {
    /// What it holds. It becomes a comment in the database.
    pub description: Option<Text>,
    /// Its earlier names, the first one first. The stored table is renamed.
    pub was: Option<Names>,
    /// The hub that the path starts from.
    pub from: Text,
    /// The links to follow.
    pub path: List<Either<Scalar, Step>>,
    /// A list of instants, or `loads`. Default: loads.
    pub at: Option<Names>,
    pub schedule: Option<At<Schedule>>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Step {
    pub link: Text,
    /// The role to enter by, if the link names that hub twice.
    pub from: Option<Text>,
    /// The role to leave by, if there are several.
    pub to: Option<Text>,
    /// The satellite that says when the link holds, if it has several.
    pub effectivity: Option<Text>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Summary {
    /// What it holds. It becomes a comment in the database.
    pub description: Option<Text>,
    /// Its earlier names, the first one first. The stored table is renamed.
    pub was: Option<Names>,
    /// The counter or transactional link whose rows and measures it adds up.
    pub of: Text,
    /// Roles, columns, and expressions of the link's own columns, such as month(sold_at).
    pub by: Names,
    /// Further indexes. Each is a column, or a list of columns.
    pub indexes: Option<List<Group>>,
}

/// Midnights in UTC, thinned by age. Each value is an age such as 31d, or `forever`.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Schedule {
    /// Keep every day up to this age.
    pub daily: Option<Text>,
    /// Keep Mondays up to this age.
    pub weekly: Option<Text>,
    /// Keep the first of each month up to this age.
    pub monthly: Option<Text>,
}
