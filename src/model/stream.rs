//! A source that delivers changes (change data capture, or CDC). Each of its rows is an *event*.

use serde::{Deserialize, Serialize};

use crate::index::ColumnIndex;

#[derive(Clone, Debug, Default)]
pub struct Stream {
    /// The columns that say which row of the source's table an event is about.
    pub identity: Vec<ColumnIndex>,
    /// The column that says what has happened to the row.
    pub operation: Option<ColumnIndex>,
    pub words: OperationWords,
    /// An event is a deletion if this column is neither empty nor false.
    pub deleted_if_set: Option<ColumnIndex>,
    /// The text of a cell that means "as before".
    pub unchanged: Option<String>,
    /// A member that a JSON event lacks means "as before".
    pub unchanged_if_absent: bool,
    pub old_key: Vec<OldKeyPart>,
    pub debezium: Option<Debezium>,
    /// A deletion and an insert with one position are a row whose key has changed.
    pub pairs_key_changes: bool,
}

/// A column of the identity that an update may change.
#[derive(Clone, Copy, Debug)]
pub struct OldKeyPart {
    pub column: ColumnIndex,
    /// It has the value from before the update, or NULL if that is the same.
    pub old: ColumnIndex,
}

/// The values of the operation's column that the model lists. The journal stores this as it is.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct OperationWords {
    pub delete: Vec<String>,
    pub upsert: Vec<String>,
    pub truncate: Vec<String>,
    pub before: Vec<String>,
}

/// What `format: debezium` adds to a stream.
#[derive(Clone, Debug)]
pub struct Debezium {
    /// The column that has each event's table.
    pub table_column: ColumnIndex,
    /// The tables whose events the source takes. With none, its first batch decides.
    pub tables: Vec<String>,
}

impl Debezium {
    /// The columns that the format adds to those of the model.
    pub const OPERATION: &str = "debezium_op";
    pub const POSITION: &str = "debezium_position";
    pub const TABLE: &str = "debezium_table";

    /// The default of the connectors' `unavailable.value.placeholder`.
    pub const UNCHANGED: &str = "__debezium_unavailable_value";

    /// The operation of an insert, and of the second half of a key change.
    pub const CREATE: &str = "c";
}

/// How the rows of a table that a stream feeds are tied to the rows of the source.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tie {
    /// Its key is the identity, as that of an order's satellite is.
    Same,
    /// Its key has the identity and more, as that of the order's link to a customer has.
    Part,
    /// Several rows of the source may give one key, as orders give their customer's name.
    Shared,
}
