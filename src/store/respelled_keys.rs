//! The table `respelled_keys`, and finding the keys that only older releases could store.

use super::format::Format;
use super::sql::Sql;
use super::txn::Txn;
use crate::error::Result;
use crate::model::Ident;
use crate::value::{INVISIBLE, Type};

/// Which keys to look for.
pub struct OldSpellings<'a> {
    pub has_invisible_ends: bool,
    /// As `1001.00` and `="007"` have.
    pub has_scale_or_wrapping: bool,
    /// The text that the column is derived as from nothing.
    pub blank: Option<&'a str>,
}

/// One of a column's values that has such a spelling.
pub fn find(
    txn: &Txn,
    table: &Ident,
    column: &Ident,
    spellings: &OldSpellings,
) -> Result<Option<String>> {
    let mut patterns = Vec::new();
    if spellings.has_invisible_ends {
        let ranges = INVISIBLE.map(|range| format!("{}-{}", range.start(), range.end()));
        patterns.push(format!("^[{0}]|[{0}]$", ranges.concat()));
    }
    if spellings.has_scale_or_wrapping {
        patterns.push(r#"^-?[0-9]+\.0+$|^=".*"$"#.into());
    }

    txn.first(&sql!(
        "select {column} from {table} where {column} collate \"C\" ~ any({patterns}) or {column} = any({blank}) limit 1",
        table,
        column,
        patterns = Sql::array(Type::Text, &patterns),
        blank = Sql::array(Type::Text, spellings.blank)
    ))
}

/// The columns whose keys lose their scale or wrapping in the source's old batches.
pub fn of_source(txn: &Txn, source: &Ident) -> Result<Vec<String>> {
    if txn.format < Format::Three {
        return Ok(Vec::new());
    }
    txn.all(&sql!(
        "select column_name from respelled_keys where source = {source}",
        source = Sql::text(source)
    ))
}

pub fn add(txn: &Txn, source: &Ident, columns: &[String]) -> Result<()> {
    txn.execute(&sql!(
        "insert into respelled_keys select {source}, unnest({columns}) on conflict do nothing",
        source = Sql::text(source),
        columns = Sql::array(Type::Text, columns)
    ))?;
    Ok(())
}
