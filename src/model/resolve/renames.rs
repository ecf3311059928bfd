//! `was`: which stored source, column or table each part of the model is.

use std::collections::BTreeMap;

use super::entry::Entry;
use crate::error::Result;
use crate::model::ident::Ident;
use crate::model::memory::{ColumnRecord, Memory, TableRename, names_before};
use crate::model::source::{Column, Source};
use crate::model::spec;
use crate::model::yaml::File;
use crate::model::yaml::forms::Text;

/// The earlier names of the model's tables.
#[derive(Default)]
pub struct TableNames {
    /// For each table, those that the vault has had it under, the first one first.
    pub former: BTreeMap<Ident, Vec<Ident>>,
    /// The renames that the vault has yet to make.
    pub pending: Vec<TableRename>,
}

/// A table as the model declares it.
struct Declared<'a> {
    file: &'a File,
    at: &'a Text,
    table: Ident,
    was: Vec<Ident>,
}

/// Gives the sources and their columns all the earlier names that the vault knows.
pub fn recall(
    sources: &mut [Source],
    entries: &[Entry<spec::Source>],
    memory: &Memory,
) -> Result<()> {
    for (source, entry) in sources.iter().zip(entries) {
        let others = sources.iter().map(|other| (&other.name, &other.was[..]));
        check_was(&source.name, &source.was, others, "source").map_err(|why| entry.error(why))?;

        for column in &source.columns {
            let others = source
                .columns
                .iter()
                .map(|other| (&other.name, &other.was[..]));
            check_was(&column.name, &column.was, others, "column")
                .map_err(|why| entry.error(why))?;
        }
    }

    let mut recalled = BTreeMap::new();
    for (source, entry) in sources.iter_mut().zip(entries) {
        let Some(record) = memory.record_of(source) else {
            continue;
        };
        if let Some(other) = recalled.insert(record.first_name(), source.name.clone()) {
            return Err(entry.error(format!(
                "the vault knows `{other}` and `{}` as names of one source; give the new one another name",
                source.name
            )));
        }

        let declared = source.was.iter().map(AsRef::as_ref);
        source.was = names_before(
            &source.name,
            record.names.iter().map(String::as_str).chain(declared),
        );
        for column in &mut source.columns {
            recall_column(column, &record.columns).map_err(|why| entry.error(why))?;
        }
    }
    Ok(())
}

fn recall_column(column: &mut Column, records: &[ColumnRecord]) -> Result<(), String> {
    let records = Vec::from_iter(records.iter().filter(|record| record.is_of(column)));
    let is_declared =
        |name: &str| *column.name == *name || column.was.iter().any(|former| **former == *name);

    // Old batches and hashdiffs have the former name, so it cannot stand for another column.
    if let Some(record) = records.iter().find(|record| !is_declared(record.name())) {
        return Err(format!(
            "the vault knows `{0}` as an earlier name of the column `{1}`; give a new column another name \
             and `header: {0}`, or rename it back by `was: {1}`",
            column.name,
            record.name()
        ));
    }

    let with_tokens = records
        .iter()
        .find(|record| record.has_tokens() && record.ty == column.ty.to_string());
    if let Some(record) = with_tokens {
        column.keeps_tokens = true;
        column.kept_tokens_ignore_case = record.tokens_ignore_case;
    }

    if !records.is_empty() {
        let names = records.iter().flat_map(|record| &record.names);
        column.was = names_before(&column.name, names.map(String::as_str));
    }
    Ok(())
}

/// An earlier name must stand for one thing. `all` has each name of this kind, with its `was`.
fn check_was<'a>(
    name: &Ident,
    was: &[Ident],
    all: impl Iterator<Item = (&'a Ident, &'a [Ident])>,
    kind: &str,
) -> Result<(), String> {
    for (other, other_was) in all {
        let is_taken =
            |former: &&Ident| *former == other || (other != name && other_was.contains(former));

        if let Some(former) = was.iter().find(is_taken) {
            let written = if kind == "table" {
                bare_name(former)
            } else {
                former.clone()
            };
            return Err(format!(
                "`was: {written}` names a {kind} that the model still has, or that another was too; remove one, or swap two names in three steps"
            ));
        }
    }
    Ok(())
}

pub fn table_names(files: &[File], memory: &Memory) -> Result<TableNames> {
    let declared = declared_tables(files)?;
    let mut recorded = memory.former_tables();
    let mut names = TableNames::default();

    for Declared {
        file,
        at,
        table,
        was,
    } in &declared
    {
        let others = declared.iter().map(|other| (&other.table, &other.was[..]));
        check_was(table, was, others, "table").map_err(|why| file.error(at, why))?;

        let is_stored = |name: &&Ident| memory.tables.contains(&name[..]);
        let stored = Vec::from_iter(was.iter().chain([table]).filter(is_stored));
        let stored_name = match stored[..] {
            [] => table,
            [name] => name,
            [first, second, ..] => {
                let why = format!(
                    "the vault has both {first} and {second}; remove `was`. To rename {first}, first take {second} out of the model, and `rawvault drop` it"
                );
                return Err(file.error(at, why));
            }
        };

        let mut former = recorded.remove(stored_name).unwrap_or_default();
        if stored_name != table {
            former.push(stored_name.clone());
            names.pending.push(TableRename {
                from: stored_name.clone(),
                to: table.clone(),
            });
        }
        names.former.insert(table.clone(), former);
    }

    names.former.append(&mut recorded);
    check_hubs_differ(&declared, &names)?;
    Ok(names)
}

/// Refuses a new hub that has the first name of a renamed one. The marks of erased keys have their hub's
/// first name, so the two would share their erasures.
fn check_hubs_differ(declared: &[Declared], names: &TableNames) -> Result<()> {
    for Declared {
        file, at, table, ..
    } in declared.iter().filter(|hub| hub.table.starts_with("hub_"))
    {
        let mut renamed = names.former.iter();

        if names.former[table].is_empty()
            && let Some((other, _)) = renamed.find(|(_, former)| former.first() == Some(table))
        {
            let why = format!(
                "the vault knows `{at}` as the first name of {other}; give a new hub another name, or rename it back by `was: {}`",
                bare_name(other)
            );
            return Err(file.error(at, why));
        }
    }
    Ok(())
}

impl TableNames {
    /// The earlier names of a table's element.
    pub fn of_element(&self, table: &Ident) -> Vec<Ident> {
        let former = self.former.get(table).into_iter().flatten();
        former.map(bare_name).collect()
    }
}

fn bare_name(table: &Ident) -> Ident {
    Ident::stored(table.split_once('_').map_or(table, |(_, name)| name))
}

fn declared_tables(files: &[File]) -> Result<Vec<Declared<'_>>> {
    let mut tables = Vec::new();

    for file in files {
        for (prefix, at, spec) in file.spec.tables() {
            let was = file.idents(spec.was)?.into_iter();
            tables.push(Declared {
                file,
                at,
                table: file.ident(at)?.affixed(prefix, ""),
                was: was.map(|name| name.affixed(prefix, "")).collect(),
            });
        }
    }
    Ok(tables)
}
