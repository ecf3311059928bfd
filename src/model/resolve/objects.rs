//! No two objects or columns under one name, and no name that PostgreSQL would cut.

use std::collections::HashMap;

use super::Entry;
use crate::error::Result;
use crate::model::ident::MAX_NAME_BYTES;
use crate::model::{Element, Ident, Slot, Table};

/// PostgreSQL gives every table these.
pub const SYSTEM_COLUMNS: [&str; 6] = ["tableoid", "xmin", "cmin", "xmax", "cmax", "ctid"];

/// PostgreSQL's limit is 1,600; the rest is for the technical columns of views.
const MAX_COLUMNS: usize = 1_500;

/// Each object's name, with where it comes from.
#[derive(Default)]
pub struct Objects(HashMap<Ident, String>);

impl Objects {
    pub fn add_table<T>(&mut self, entry: &Entry<T>, table: &Table) -> Result<()> {
        self.add(entry, table.name.clone())?;
        self.add(entry, table.primary_key_name())?;
        columns(entry, &table.name, table.columns.iter().map(|column| column.name.clone()).collect())
    }

    pub fn add_element<T>(&mut self, entry: &Entry<T>, element: &Element) -> Result<()> {
        let table = element.layout();
        self.add_table(entry, &table)?;
        for suffix in element.view_suffixes() {
            self.add(entry, table.name.affixed("", suffix))?;
        }
        let technical = table.columns.iter().filter(|column| !matches!(column.slot, Slot::Field(_) | Slot::Ledts));
        let mut shown: Vec<Ident> = technical.map(|column| column.name.clone()).collect();
        shown.extend(element.parent.iter().flat_map(|parent| &parent.roles).map(|role| role.hk.clone()));
        shown.extend(["ledts", "is_current"].map(Ident::own).into_iter().filter(|_| element.kind.is_versioned()));
        shown.extend(element.visible().into_iter().map(|field| field.name));
        columns(entry, &table.name, shown)
    }

    fn add<T>(&mut self, entry: &Entry<T>, name: Ident) -> Result<()> {
        fits(entry, &name)?;
        match self.0.insert(name.clone(), format!("`{}` at {}", entry.name, entry.file.place(entry.at))) {
            Some(other) => {
                Err(entry.error(format!("`{}` and {other} would both make `{name}`; rename one", entry.name)))
            }
            None => Ok(()),
        }
    }
}

fn fits<T>(entry: &Entry<T>, name: &Ident) -> Result<()> {
    match name.len().checked_sub(MAX_NAME_BYTES) {
        Some(over @ 1..) => {
            Err(entry
                .error(format!("`{name}` would pass PostgreSQL's {MAX_NAME_BYTES} bytes; shorten the name by {over}")))
        }
        _ => Ok(()),
    }
}

fn columns<T>(entry: &Entry<T>, table: &Ident, names: Vec<Ident>) -> Result<()> {
    if names.len() > MAX_COLUMNS {
        return Err(entry.error(format!("`{table}` would have more than {MAX_COLUMNS} columns; split it")));
    }
    for (n, name) in names.iter().enumerate() {
        fits(entry, name)?;
        if names[..n].contains(name) || SYSTEM_COLUMNS.contains(&&**name) {
            return Err(entry.error(format!(
                "`{name}` clashes with another column of that name in `{table}` or its views; rename it: a source's column \
                 keeps its input name by `header: {name}`, and a role takes `as`"
            )));
        }
    }
    Ok(())
}
