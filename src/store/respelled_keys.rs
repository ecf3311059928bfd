//! The table `respelled_keys`, and finding the keys that only older releases could store.

use super::format::Format;
use super::sql::Sql;
use super::txn::Txn;
use crate::error::Result;
use crate::model::Ident;
use crate::value::{INVISIBLE, Respelling, Type};

/// A column's name, and what today's loads take off its values.
pub type RespelledColumn = (String, Respelling);

pub struct Recorded {
    pub column: RespelledColumn,
    /// The ledger's position when a load was refused for it, unless one has passed since.
    pub refused_after: Option<i64>,
}

/// Which keys to look for.
#[derive(Default)]
pub struct OldSpellings<'a> {
    pub has_invisible_ends: bool,
    pub respellings: Vec<Respelling>,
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
    let respellings = spellings.respellings.iter();
    let mut patterns = Vec::from_iter(respellings.map(|kind| kind.pattern().to_owned()));
    if spellings.has_invisible_ends {
        let ranges = INVISIBLE.map(|range| format!("{}-{}", range.start(), range.end()));
        patterns.push(format!("^[{0}]|[{0}]$", ranges.concat()));
    }
    if patterns.is_empty() && spellings.blank.is_none() {
        return Ok(None);
    }

    txn.first(&sql!(
        "select {column} from {table} where {column} collate \"C\" ~ any({patterns}) or {column} = any({blank}) limit 1",
        table,
        column,
        patterns = Sql::array(Type::Text, &patterns),
        blank = Sql::array(Type::Text, spellings.blank)
    ))
}

pub fn of_source(txn: &Txn, source: &Ident) -> Result<Vec<Recorded>> {
    let mut recorded = Vec::new();
    if txn.format < Format::Three {
        return Ok(recorded);
    }

    let statement = sql!(
        "select column_name, respelling, refused_after from respelled_keys where source = {source}",
        source = Sql::text(source)
    );
    txn.stream(&statement, |row| {
        let name: String = row.take()?;
        let respelling: String = row.take()?;
        let refused_after = row.take()?;
        let mut known = Respelling::ALL.into_iter();
        if let Some(respelling) = known.find(|kind| kind.name() == respelling) {
            recorded.push(Recorded {
                column: (name, respelling),
                refused_after,
            });
        }
        Ok(())
    })?;
    Ok(recorded)
}

/// Notes that a load was refused for these columns, unless that is known.
pub fn add_refused(txn: &Txn, source: &Ident, columns: &[(String, &str)]) -> Result<()> {
    let names = columns.iter().map(|(name, _)| name);
    let respellings = columns.iter().map(|(_, respelling)| respelling);
    txn.execute(&sql!(
        "insert into respelled_keys \
         select {source}, unnest({names}), unnest({respellings}), (select max(position) from loads) \
         on conflict do nothing",
        source = Sql::text(source),
        names = Sql::array(Type::Text, names),
        respellings = Sql::array(Type::Text, respellings)
    ))?;
    Ok(())
}

/// Notes that the source's tables have no old spelling in these columns.
pub fn add_passed(txn: &Txn, source: &Ident, columns: &[(String, &str)]) -> Result<()> {
    add_refused(txn, source, columns)?;
    txn.execute(&sql!(
        "update respelled_keys set refused_after = null where source = {source}",
        source = Sql::text(source)
    ))?;
    Ok(())
}
