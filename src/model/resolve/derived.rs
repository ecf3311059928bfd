//! The columns that a source works out from its other columns.

use super::columns::Columns;
use super::entry::Entry;
use crate::error::Result;
use crate::index::ColumnIndex;
use crate::model::source::Derive;
use crate::model::spec;
use crate::model::yaml::File;
use crate::model::yaml::forms::{Either, Text};
use crate::value::Type;

/// The derived columns, each after those that it needs.
pub fn resolve(
    entry: &Entry<spec::Source>,
    columns: &Columns,
) -> Result<Vec<(ColumnIndex, Derive)>> {
    let mut derived = Vec::new();

    for (index, (name, form)) in columns.all.keys().zip(&entry.spec.columns.0) {
        let Either::Long(spec) = &form.value else {
            continue;
        };

        let mut rules = rules(entry.file, spec, columns.all[index].ty, columns)?;
        check_rules(entry.file, name, spec, &rules)?;

        if let Some(rule) = rules.pop() {
            derived.push((index, rule));
        }
    }

    in_order_of_need(entry, derived)
}

/// Every rule that is written for a column.
fn rules(file: &File, spec: &spec::Column, ty: Type, columns: &Columns) -> Result<Vec<Derive>> {
    let mut rules = Vec::new();

    if let Some(value) = &spec.constant {
        let canonical = ty
            .canonical(value)
            .map_err(|why| file.error(value, format!("the constant `{value}` {why}")))?;
        rules.push(Derive::Constant(canonical));
    }
    if let Some(names) = &spec.concat {
        rules.push(Derive::Concat {
            of: columns.find_all(names)?,
            separator: spec.separator.as_ref().map_or("", Text::as_str).into(),
        });
    }
    if let Some(substring) = &spec.substring {
        rules.push(Derive::Substring {
            of: columns.find(&substring.of)?,
            start: substring.start.get(),
            length: substring.length,
        });
    }
    if let Some(names) = &spec.coalesce {
        rules.push(Derive::Coalesce(columns.find_all(names)?));
    }
    if let Some(name) = &spec.upper {
        rules.push(Derive::Upper(columns.find(name)?));
    }
    if let Some(name) = &spec.lower {
        rules.push(Derive::Lower(columns.find(name)?));
    }

    Ok(rules)
}

fn check_rules(file: &File, name: &Text, spec: &spec::Column, rules: &[Derive]) -> Result<()> {
    let origins = rules.len() + usize::from(spec.header.is_some());
    let has_stray_separator = spec.separator.is_some() && spec.concat.is_none();
    if origins > 1 || has_stray_separator {
        return Err(file.error(
            name,
            "a column is read by `header` or derived by one rule (`separator` goes with \
             `concat`); give each step a column",
        ));
    }

    let mut lists = spec.concat.iter().chain(&spec.coalesce);
    if lists.any(|names| names.is_empty()) {
        return Err(file.error(
            name,
            "this column is derived from an empty list, and would always be NULL; list its columns",
        ));
    }

    Ok(())
}

fn in_order_of_need(
    entry: &Entry<spec::Source>,
    mut waiting: Vec<(ColumnIndex, Derive)>,
) -> Result<Vec<(ColumnIndex, Derive)>> {
    let mut ordered = Vec::new();

    while let Some((first, _)) = waiting.first() {
        let is_waiting = |needed: &ColumnIndex| waiting.iter().any(|(column, _)| column == needed);
        let ready = waiting
            .iter()
            .position(|(_, rule)| !rule.needs().iter().any(is_waiting));

        let Some(ready) = ready else {
            let (name, _) = &entry.spec.columns.0[first.0];
            return Err(entry.file.error(
                name,
                "this column is derived in a circle; read one of its columns from the input",
            ));
        };

        ordered.push(waiting.remove(ready));
    }

    Ok(ordered)
}
