//! The columns that a source works out from its other columns.

use typed_index_collections::TiSlice;

use super::columns::Columns;
use super::entry::Entry;
use crate::error::Result;
use crate::index::ColumnIndex;
use crate::model::derive::Derive;
use crate::model::source::Column;
use crate::model::spec;
use crate::model::yaml::File;
use crate::model::yaml::forms::{Either, Text};
use crate::value::{Row, Type, nfc, trim_key};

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

/// Notes in each derived column whether it is a constant, and what it is in a row with no values.
pub fn describe(columns: &mut TiSlice<ColumnIndex, Column>, derived: &[(ColumnIndex, Derive)]) {
    let mut empty_row = Row::default();
    empty_row.reset(columns.len());
    // `concat: [prefix, id]` gives `P-` when `id` is NULL, and such a key counts as empty. But a
    // constant, or a default in a `coalesce`, is a deliberate value.
    // `with_default` are the deliberate columns that have such a default in them.
    let mut deliberate = Vec::new();
    let mut with_default = Vec::new();

    for (index, rule) in derived {
        let value = rule.evaluate(&empty_row);
        empty_row.set(*index, value.as_deref());

        let needs = rule.needs();
        let is_default = matches!(rule, Derive::Coalesce(_))
            && needs.iter().any(|needed| deliberate.contains(needed));
        if is_default || needs.iter().any(|needed| with_default.contains(needed)) {
            with_default.push(*index);
            deliberate.push(*index);
        } else if needs.iter().all(|needed| deliberate.contains(needed)) {
            deliberate.push(*index);
        } else {
            columns[*index].blank = value.map(|value| nfc(trim_key(&value)).into());
        }
        columns[*index].is_constant = matches!(rule, Derive::Constant(_));
    }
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
