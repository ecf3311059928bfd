//! Where a source's rows come from, and how they are spelled there.

use super::ident::Ident;
use crate::index::{ColumnIndex, InputIndex};
use crate::value::Convention;

/// Files or a query. A source with several inputs joins them, or takes the rows of all.
#[derive(Clone, Debug)]
pub struct Input {
    pub name: Ident,
    /// The pattern of its files' paths.
    pub files: Option<String>,
    /// The pattern of the marker file that says that a file is complete.
    pub ready: Option<String>,
    pub query: Option<Query>,
    /// Headers that differ in this input.
    pub headers: Vec<(ColumnIndex, String)>,
    pub dialect: Dialect,
}

#[derive(Clone, Debug)]
pub struct Query {
    pub sql: String,
    /// With none, the query runs in the vault's database.
    pub connection: Option<String>,
    /// The variables bound to `$1`, `$2` and so on.
    pub parameters: Vec<String>,
}

/// What a file cannot say of itself.
#[derive(Clone, Debug, Default)]
pub struct Dialect {
    pub delimiter: Option<u8>,
    pub encoding: Option<&'static encoding_rs::Encoding>,
    pub decimal: Option<Convention>,
    pub date_format: Option<String>,
    pub null_values: Vec<String>,
    pub sheet: Option<String>,
}

/// Adds the columns of the input `right` to the rows of `left`.
#[derive(Clone, Debug)]
pub struct Join {
    pub left: InputIndex,
    pub right: InputIndex,
    pub on: Vec<ColumnIndex>,
    /// A left row with no partner stays, with NULLs.
    pub keeps_unmatched: bool,
    /// A left row with no partner is left out. With neither of the two, it is a bad row.
    pub drops_unmatched: bool,
    /// A left row may have several partners, and then gives a row with each.
    pub multiply: bool,
}
