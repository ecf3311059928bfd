//! The YAML as it is written. The doc comments here are the descriptions in the JSON Schema.

use schemars::JsonSchema;
use serde::Deserialize;

use super::yaml::{At, Either, Entries, List, Parsed, Scalar, present};
use crate::value::Type;
use crate::value::time::Span;

pub type Text = At<Scalar>;
pub type Names = List<Scalar>;

/// A rawvault model: sources, and the Data Vault tables that they feed.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Model {
    /// The PostgreSQL schema. Default: vault.
    pub schema: Option<Text>,
    /// Compute hub and link keys as another tool does, to join an existing vault.
    pub hash_keys: Option<At<HashKeys>>,
    pub sources: Entries<Source>,
    pub hubs: Entries<Hub>,
    pub links: Entries<Link>,
    pub satellites: Entries<Satellite>,
    pub references: Entries<Reference>,
    pub dimensions: Entries<Dimension>,
    pub pits: Entries<Pit>,
    pub bridges: Entries<Bridge>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct HashKeys {
    pub rules: Rules,
    /// Default: md5, as in both tools.
    #[serde(default)]
    pub algorithm: Algorithm,
}

impl HashKeys {
    /// Keys are stored as hex text, not as bytes.
    pub fn is_hex(self) -> bool {
        self.rules.is_datavault4dbt()
    }

    /// The rules upper-case a key before they hash it.
    pub fn ignores_case(self) -> bool {
        self.rules != Rules::Datavault4dbt1
    }
}

impl std::fmt::Display for HashKeys {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let rules = match self.rules {
            Rules::AutomateDv => "automate_dv",
            Rules::Datavault4dbt => "datavault4dbt",
            Rules::Datavault4dbt1 => "datavault4dbt_1",
        };
        write!(f, "{rules}, {}", if self.algorithm == Algorithm::Md5 { "md5" } else { "sha256" })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Rules {
    /// AutomateDV.
    AutomateDv,
    /// datavault4dbt 2.x.
    Datavault4dbt,
    /// datavault4dbt 1.x, in whose keys letter case counts.
    #[serde(rename = "datavault4dbt_1")]
    Datavault4dbt1,
}

impl Rules {
    pub fn is_datavault4dbt(self) -> bool {
        matches!(self, Rules::Datavault4dbt | Rules::Datavault4dbt1)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Algorithm {
    #[default]
    Md5,
    Sha256,
}

/// Declares a struct that also has the keys which say where rows are and how they are spelled.
macro_rules! with_input_keys {
    ($(#[$doc:meta])* $name:ident { $($fields:tt)* }) => {
        $(#[$doc])*
        #[derive(Debug, Deserialize, JsonSchema)]
        #[serde(deny_unknown_fields)]
        pub struct $name {
            $($fields)*
            /// Where `run` looks for batches: a path with {ldts}, * and ${VARIABLE}.
            pub files: Option<Text>,
            /// A marker file that must exist before `run` takes a file: a path with {ldts} or {file}.
            pub ready: Option<Text>,
            /// An SQL query that gives the rows.
            pub query: Option<Text>,
            /// The query's server, as a connection string with ${VARIABLE} for secrets. Default: the vault's.
            pub connection: Option<Text>,
            /// The variables bound to the query's $1, $2 and so on; `ldts` and `previous_ldts` are built in.
            pub parameters: Option<Names>,
            /// The field separator. Default: told from the header.
            pub delimiter: Option<Text>,
            /// The text encoding, such as windows-1252. Default: UTF-8, or what a BOM says.
            pub encoding: Option<Text>,
            /// The decimal mark: "." or ",".
            pub decimal: Option<Text>,
            /// A strftime pattern for all dates, such as "%d/%m/%Y".
            pub date_format: Option<Text>,
            /// Cells that mean NULL, besides the empty one.
            pub null_values: Option<Names>,
            /// The worksheet's name. Default: the one that has the columns.
            pub sheet: Option<Text>,
        }
    };
}

with_input_keys! {
    /// Rows that arrive in batches.
    Source {
        pub delivery: At<Delivery>,
        /// The staging columns: a type, or a type with settings.
        pub columns: Entries<At<Either<Parsed<Type>, Column>>>,
        /// For `delivery: cdc`: how a row says "deleted".
        pub operation: Option<At<Operation>>,
        /// The snapshot is complete only for the values of these columns that it contains.
        pub scope: Option<Names>,
        /// The snapshot is complete only for a range of one column.
        pub window: Option<At<Window>>,
        /// The column that orders several versions of a key.
        pub order_by: Option<Text>,
        /// The column that splits an input into batches, one for each value.
        pub ldts: Option<Text>,
        /// The record source: a text, {column: name} or {file: true}. Default: the source's name.
        pub rsrc: Option<At<Either<Scalar, Rsrc>>>,
        pub on_bad_row: Option<OnBadRow>,
        /// The zone of times that name none, such as Europe/Berlin.
        pub timezone: Option<Text>,
        /// Several inputs. Those that are not the right side of a join are appended.
        #[serde(default)]
        pub inputs: Entries<Input>,
        pub join: Option<List<Join>>,
    }
}

with_input_keys! {
    /// One of a source's inputs. Settings of the source hold here too, unless given again.
    Input {
        /// Headers that differ in this input, by column.
        #[serde(default)]
        pub headers: Entries<Text>,
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Delivery {
    /// The batch is everything that exists: what it lacks is gone.
    Snapshot,
    /// The batch holds new and changed rows: absence means nothing.
    Delta,
    /// A delta in which some rows say "deleted".
    Cdc,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum OnBadRow {
    /// Refuse the whole batch. This is the default.
    Refuse,
    /// Put the row into the table `quarantine`, and load the others.
    Quarantine,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Column {
    /// Default: text.
    #[serde(rename = "type")]
    pub ty: Option<Parsed<Type>>,
    /// The column's name in the input, if it is another.
    pub header: Option<Text>,
    /// A strftime pattern, such as "%d/%m/%Y %H:%M".
    pub format: Option<Text>,
    /// Keep the cell as it is: no trimming, and no `null_values`.
    pub verbatim: bool,
    /// An input may lack the column; it is then NULL.
    pub optional: bool,
    /// Of joined inputs that both have the column, the one to take it from.
    pub input: Option<Text>,
    /// The same value in every row.
    pub constant: Option<Text>,
    /// These columns, one after the other.
    pub concat: Option<Names>,
    /// What `concat` puts between them.
    pub separator: Option<Text>,
    pub substring: Option<Substring>,
    /// The first of these columns that is not NULL.
    pub coalesce: Option<Names>,
    /// This column in upper case.
    pub upper: Option<Text>,
    /// This column in lower case.
    pub lower: Option<Text>,
}

/// Some characters of a column.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Substring {
    pub of: Text,
    /// The first character is 1.
    pub start: std::num::NonZeroUsize,
    pub length: Option<usize>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Operation {
    pub column: Text,
    /// The values that mean "deleted".
    pub delete: Names,
    /// The hub, link or reference that such a row removes.
    pub of: Text,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Window {
    pub column: Text,
    /// From this long before the load date, such as 90d. Without it, each load needs --window.
    pub last: Option<Parsed<Span>>,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Rsrc {
    pub column: Option<Text>,
    /// The name of the row's file.
    pub file: bool,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Join {
    pub left: Text,
    pub right: Text,
    /// The columns that both sides have, and agree on.
    pub on: Names,
    #[serde(default)]
    pub kind: JoinKind,
    /// An inner join is meant to drop left rows that have no partner.
    #[serde(default)]
    pub drop_unmatched: bool,
    /// A left row is meant to have several partners.
    #[serde(default)]
    pub multiply: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum JoinKind {
    #[default]
    Inner,
    Left,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Hub {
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
    #[serde(default)]
    pub kind: LinkKind,
    pub from: Option<Names>,
    pub hubs: List<Either<Scalar, Role>>,
    /// Dependent-child columns.
    pub key: Option<Names>,
    /// The payload of a counter or transactional link.
    pub columns: Option<Names>,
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
    /// Which of a key's rows form one set of a multi-active satellite. Needed if the source has `order_by` or `cdc`.
    pub set: Option<At<SetRule>>,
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
    /// The natural key.
    pub key: Names,
    pub from: Text,
    pub columns: Option<Names>,
    /// Columns that are stored, but whose change makes no version.
    pub untracked: Option<Names>,
    #[serde(default)]
    pub end_date: bool,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Dimension {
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
    /// The hub that the path starts from.
    pub from: Text,
    /// The links to follow.
    pub path: List<Either<Scalar, Step>>,
    /// A list of instants, or `loads`. Default: loads.
    pub at: Option<Names>,
    pub schedule: Option<At<Schedule>>,
}

#[derive(Debug, Deserialize, JsonSchema)]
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
