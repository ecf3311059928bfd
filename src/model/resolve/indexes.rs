//! The `indexes` of a link, satellite, reference or dimension.

use crate::error::{Result, suggest};
use crate::model::ident::Ident;
use crate::model::indexes::{Index, MOST_INDEX_COLUMNS};
use crate::model::table::Table;
use crate::model::yaml::File;
use crate::model::yaml::forms::{Group, List, Text};

pub fn resolve(file: &File, declared: Option<&List<Group>>, table: &Table) -> Result<Vec<Index>> {
    let mut indexes = Vec::new();

    for names in declared.iter().flat_map(|list| &list.0) {
        let Group(group) = &names.value;
        if !(1..=MOST_INDEX_COLUMNS).contains(&group.len()) {
            return Err(file.error(
                names,
                format!("an index takes 1 to {MOST_INDEX_COLUMNS} columns"),
            ));
        }

        let columns = group
            .iter()
            .map(|name| column(file, &names.with(name.clone()), table));
        indexes.push(Index::new(table, columns.collect::<Result<Vec<_>>>()?));
    }

    Ok(indexes)
}

/// A link's role stands for the column of its hash key.
fn column<'t>(file: &File, name: &Text, table: &'t Table) -> Result<&'t Ident> {
    let names = || table.columns.iter().map(|column| &column.name);
    let find = |wanted: &str| names().find(|name| ***name == *wanted);

    let found = find(name.as_str()).or_else(|| find(&format!("{name}_hk")));
    found.ok_or_else(|| {
        let advice = suggest(name.as_str(), names());
        let message = format!("{} has no column `{name}` to index; {advice}", table.name);
        file.error(name, message)
    })
}
