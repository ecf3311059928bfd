//! No two objects or columns under one name, and no name that PostgreSQL would cut.

use std::collections::HashMap;

use super::entry::Entry;
use crate::error::Result;
use crate::model::Summary;
use crate::model::element::Element;
use crate::model::ident::{Ident, MAX_NAME_BYTES};
use crate::model::table::{Slot, Table};
use crate::model::traits::Storage;

/// PostgreSQL gives every table these.
pub const SYSTEM_COLUMNS: [&str; 6] = ["tableoid", "xmin", "cmin", "xmax", "cmax", "ctid"];

/// PostgreSQL's limit is 1,600; the rest is for the technical columns of views.
const MAX_COLUMNS: usize = 1_500;

/// The tables, keys, views and functions that the model makes.
#[derive(Default)]
pub struct Objects {
    /// For each name, the entry that makes it, as a message would cite that.
    makers: HashMap<Ident, String>,
}

impl Objects {
    pub fn add_table<T>(&mut self, entry: &Entry<T>, table: &Table) -> Result<()> {
        self.add(entry, &table.name)?;
        self.add(entry, &table.primary_key_name())?;

        let columns: Vec<Ident> = table
            .columns
            .iter()
            .map(|column| column.name.clone())
            .collect();
        check_columns(entry, &table.name, &columns)
    }

    pub fn add_element<T>(&mut self, entry: &Entry<T>, element: &Element) -> Result<()> {
        let table = element.layout();
        self.add_table(entry, &table)?;

        for suffix in element.view_suffixes() {
            self.add(entry, &table.name.affixed("", suffix))?;
        }

        check_columns(entry, &table.name, &view_columns(element, &table))
    }

    pub fn add_summary<T>(&mut self, entry: &Entry<T>, summary: &Summary) -> Result<()> {
        self.add_table(entry, &summary.layout())?;
        for suffix in Summary::VIEW_SUFFIXES {
            self.add(entry, &summary.table.affixed("", suffix))?;
        }

        let mut shown = Vec::from_iter(summary.groups.iter().map(|group| group.name.clone()));
        shown.push(Ident::built_in("rows"));
        check_columns(entry, &summary.table, &shown)
    }

    fn add<T>(&mut self, entry: &Entry<T>, name: &Ident) -> Result<()> {
        check_length(entry, name)?;

        let maker = format!("`{}` at {}", entry.name, entry.place());
        if let Some(other) = self.makers.insert(name.clone(), maker) {
            return Err(entry.error(format!(
                "`{}` and {other} would both make `{name}`; rename one",
                entry.name
            )));
        }

        Ok(())
    }
}

/// Views show more than the table: the business keys, and when each version ends.
fn view_columns(element: &Element, table: &Table) -> Vec<Ident> {
    let mut names = Vec::new();

    for column in &table.columns {
        if !matches!(column.slot, Slot::Field(_) | Slot::Ledts) {
            names.push(column.name.clone());
        }
    }

    if let Some(parent) = element.parent() {
        names.extend(parent.roles().iter().map(|role| role.hk.clone()));
    }

    match element.storage() {
        Storage::Versions => names.extend(["ledts", "is_current"].map(Ident::built_in)),
        Storage::Keys | Storage::Transactions | Storage::Counters => {}
    }

    names.extend(
        element
            .distinct_fields()
            .into_iter()
            .map(|field| field.name),
    );
    names
}

fn check_length<T>(entry: &Entry<T>, name: &Ident) -> Result<()> {
    if name.len() <= MAX_NAME_BYTES {
        return Ok(());
    }

    let excess = name.len() - MAX_NAME_BYTES;
    Err(entry.error(format!(
        "`{name}` would pass PostgreSQL's {MAX_NAME_BYTES} bytes; shorten the name by {excess}"
    )))
}

fn check_columns<T>(entry: &Entry<T>, table: &Ident, names: &[Ident]) -> Result<()> {
    if names.len() > MAX_COLUMNS {
        return Err(entry.error(format!(
            "`{table}` would have more than {MAX_COLUMNS} columns; split it"
        )));
    }

    for (position, name) in names.iter().enumerate() {
        check_length(entry, name)?;

        if names[..position].contains(name) || SYSTEM_COLUMNS.contains(&name.as_ref()) {
            return Err(entry.error(format!(
                "`{name}` clashes with another column of that name in `{table}` or its views; \
                 rename it: a source's column keeps its input name by `header: {name}`, and a \
                 role takes `as`"
            )));
        }
    }

    Ok(())
}
