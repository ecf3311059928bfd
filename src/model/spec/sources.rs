//! The section `sources`.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::model::rhythm::Rhythm;
use crate::model::yaml::forms::{At, Either, Entries, List, Names, Parsed, Scalar, Text};
use crate::value::time::{PeriodLength, Span};
use crate::value::{Fold, Type};

/// Declares a struct that also has the keys which say where rows are and how they are spelled.
macro_rules! with_input_keys {
    ($(#[$doc:meta])* $name:ident { $($fields:tt)* }) => {
        $(#[$doc])*
        #[derive(Debug, Deserialize, JsonSchema)]
        #[serde(deny_unknown_fields)]
        pub struct $name {
            $($fields)*
            /// Where `run` looks for batches: a path or an s3:// URL, with {ldts}, {column}, * and ${VARIABLE}.
            pub files: Option<Text>,
            #[doc = "A marker file that must exist before `run` takes a file: a path with {ldts} \
                     or {file}."]
            pub ready: Option<Text>,
            /// An SQL query that gives the rows, or {file: path}.
            pub query: Option<At<Either<Scalar, QueryFile>>>,
            #[doc = "The query's server, as a connection string with ${VARIABLE} for secrets. \
                     Default: the vault's."]
            pub connection: Option<Text>,
            #[doc = "The variables bound to the query's $1, $2 and so on; `ldts` and \
                     `previous_ldts` are built in."]
            pub parameters: Option<Names>,
            /// A program and its arguments. Its standard output is the batch, if it exits with 0.
            pub command: Option<Names>,
            /// How long the query or program may take, such as 10min. Default: any time.
            pub timeout: Option<Parsed<Span>>,
            /// For s3:// files: whose rights to read with. Default: those of the AWS_* variables.
            pub credentials: Option<Credentials>,
            /// The field separator. Default: told from the header.
            pub delimiter: Option<Text>,
            /// The text encoding, such as windows-1252. Default: UTF-8, or what a BOM says.
            pub encoding: Option<Text>,
            /// The decimal mark: "." or ",". With `format: debezium`, base64 says that decimals are encoded.
            pub decimal: Option<Text>,
            /// A strftime pattern for all dates, such as "%d/%m/%Y".
            pub date_format: Option<Text>,
            /// Cells that mean NULL, besides the empty one.
            pub null_values: Option<Names>,
            /// The worksheet's name. Default: the one that has the columns.
            pub sheet: Option<Text>,
            /// With false, the columns stand in the model's order, or at their `start`.
            pub header: Option<bool>,
            /// With none, a quote is a character like any other. With '"', a cell may hold whole rows.
            pub quote: Option<Text>,
            /// The character that escapes a quote inside a quoted cell, such as '\'. Default: quotes are doubled.
            pub escape: Option<Text>,
            /// Where a JSON document has its array of rows, as a JSON Pointer such as /data/orders.
            pub records: Option<Text>,
            /// Rows that are no data, such as subtotals.
            pub skip: Option<List<Skip>>,
            /// So many rows at the end are no data.
            pub footer: Option<usize>,
        }
    };
}

with_input_keys! {
    /// Rows that arrive in batches.
    Source {
        /// What a batch says. A source with `reads` needs none.
        pub delivery: Option<At<Delivery>>,
        /// The vault's tables that its query reads. It then has a snapshot at each of their load dates.
        pub reads: Option<Names>,
        /// The staging columns: a type, or a type with settings.
        pub columns: Entries<At<Either<Parsed<Type>, Column>>>,
        /// For `delivery: cdc`: how an event says what has happened, and to which row.
        pub operation: Option<At<Operation>>,
        /// For `delivery: cdc`: the text of a cell that means "as before".
        pub unchanged: Option<Text>,
        /// For `delivery: cdc`: a member that a JSON event lacks means "as before".
        pub unchanged_if_absent: Option<At<bool>>,
        /// How the rows are wrapped. Default: they are not.
        pub format: Option<At<Format>>,
        #[doc = "For `format: debezium`: the tables whose events the source takes. Default: that \
                 of its first batch."]
        pub table: Option<Names>,
        /// The columns that tell the source's rows apart. `export` needs them if the tables leave that open.
        pub key: Option<Names>,
        /// The snapshot is complete only for the values of these columns that it contains.
        pub scope: Option<Names>,
        /// The snapshot is complete only for a range of one column.
        pub window: Option<At<Window>>,
        /// The columns that order several versions of a key; `$line` is their order in the input.
        pub order_by: Option<Names>,
        /// The column that splits an input into batches, one for each value.
        pub ldts: Option<Text>,
        /// The record source: a text, {column: name} or {file: true}. Default: the source's name.
        pub rsrc: Option<At<Either<Scalar, Rsrc>>>,
        /// A trailer, which is no data and must agree with its file. With none, no row is a total.
        pub totals: Option<At<Either<Scalar, Totals>>>,
        /// Conditions that each batch must meet, such as "sum(debit) = sum(credit)".
        pub checks: Option<Names>,
        /// The share of its keys that a snapshot may lose, such as 5%. Default: half.
        pub max_shrink: Option<Text>,
        pub on_bad_row: Option<OnBadRow>,
        pub on_late: Option<OnLate>,
        /// How often it delivers: 1d, weekday, 1w, 1h and so on. A gap then needs attention.
        pub every: Option<Parsed<Rhythm>>,
        /// Its earlier names, the first one first. Their loads count as its own.
        pub was: Option<Names>,
        /// What it is: the comment of each link, satellite or reference from it that has none of its own.
        pub description: Option<Text>,
        /// The zone of times that name none, such as Europe/Berlin.
        pub timezone: Option<Text>,
        /// Which is meant by a time in the hour that comes twice. Default: it is a bad row.
        pub ambiguous_time: Option<Fold>,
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

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct QueryFile {
    /// The file that has the query, from the model's folder.
    pub file: Text,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Delivery {
    /// The batch is everything that exists: what it lacks is gone.
    Snapshot,
    /// The batch holds new and changed rows: absence means nothing.
    Delta,
    /// The batch holds events: rows that were inserted, updated or deleted.
    Cdc,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Format {
    /// Debezium's JSON events, one on each line, with or without schemas.
    Debezium,
    /// What PostgreSQL's COPY writes by default: tabs, backslash escapes, and \N for NULL.
    PostgresText,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Credentials {
    /// The role of the machine, container or pod that rawvault runs in.
    Instance,
}

impl Source {
    pub fn delivery(&self) -> Delivery {
        self.delivery
            .as_deref()
            .copied()
            .unwrap_or(Delivery::Snapshot)
    }

    pub fn personal_columns(&self) -> impl Iterator<Item = (&Text, &Text)> {
        self.columns
            .0
            .iter()
            .filter_map(|(name, column)| match &column.value {
                Either::Long(column) => Some((name, column.personal.as_ref()?)),
                Either::Short(_) => None,
            })
    }

    pub fn is_debezium(&self) -> bool {
        self.format.as_deref() == Some(&Format::Debezium)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum OnBadRow {
    /// Refuse the whole batch. This is the default.
    Refuse,
    /// Put the row into the table `quarantine`, and load the others.
    Quarantine,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum OnLate {
    /// Put a batch that is older than the newest into its place in history. This is the default.
    Restate,
    /// Refuse it.
    Refuse,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Column {
    /// Default: text.
    #[serde(rename = "type")]
    pub ty: Option<Parsed<Type>>,
    /// What it holds. It becomes a comment in the database.
    pub description: Option<Text>,
    /// Its earlier names in the model, the first one first. Its history stays.
    pub was: Option<Names>,
    /// The column's name in the input, if it is another. Of a list, the input may have any one.
    pub header: Option<Names>,
    #[doc = "A strftime pattern, such as \"%d/%m/%Y %H:%M\". For a time that is a number: epoch_days, \
             epoch_s, epoch_ms, epoch_us or epoch_ns."]
    pub format: Option<Text>,
    /// Where a JSON object has it, as a JSON Pointer such as /address/city.
    pub path: Option<Text>,
    /// With `header: false`: the character of each line at which it starts, counted from 1.
    pub start: Option<std::num::NonZeroUsize>,
    /// How many characters it has from its `start`. Default: the rest of the line.
    pub length: Option<usize>,
    /// Cells that mean NULL in this column, besides those of the source.
    pub null_values: Option<Names>,
    /// The only sign or code that its amounts may have, such as "$". Default: that of the first file.
    pub currency: Option<Text>,
    /// Round a number to its scale, and cut a time to microseconds.
    pub round: bool,
    /// The hub whose key, in the same row, names the person that this value belongs to. `erase` removes it.
    pub personal: Option<Text>,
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
    /// The column that says what has happened to the row.
    pub column: Option<Text>,
    /// Its values that mean "deleted".
    pub delete: Option<Names>,
    /// Its values that mean "inserted" or "updated", besides the usual ones such as I and U.
    pub upsert: Option<Names>,
    /// Its values that mean that the table was emptied.
    pub truncate: Option<Names>,
    /// Its values that mark a row as it was before an update.
    pub before: Option<Names>,
    /// A column that is empty or false, except in a deletion.
    pub deleted_if_set: Option<Text>,
    /// For columns of the key: the column that has their value from before an update.
    #[serde(default)]
    pub old_key: Entries<Text>,
    /// The hub, link or reference whose key tells the source's rows apart.
    pub of: Text,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Totals {
    /// The column that marks the trailer.
    pub column: Text,
    /// A regular expression for the whole of that cell, such as TRAILER.
    pub matches: Text,
    /// The columns in which the trailer has the sum of the rows.
    pub sums: Option<Names>,
    /// The column in which it has their number.
    pub rows: Option<Text>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Skip {
    pub column: Text,
    /// A regular expression for the whole cell, such as "Subtotal.*".
    pub matches: Option<Text>,
    /// The cell is empty.
    #[serde(default)]
    pub empty: bool,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Window {
    pub column: Text,
    /// From this long before the load date, such as 90d. With neither this nor `each`, a load needs --window.
    pub last: Option<Parsed<Span>>,
    /// The calendar periods in which the snapshot has rows.
    pub each: Option<PeriodLength>,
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
