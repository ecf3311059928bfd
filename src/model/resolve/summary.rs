//! A summary of a link's measures.

use super::entry::Entry;
use crate::error::Result;
use crate::expression::{Aggregates, Expression, Language, with_alias};
use crate::model::yaml::File;
use crate::model::yaml::forms::Text;
use crate::model::{Element, Ident, Model, Place, Role, StoredField, Summary, SummaryGroup, spec};

/// The hash key of each role is in the primary key, and PostgreSQL allows 32 columns there.
const MOST_GROUPS: usize = 24;

pub fn resolve(entry: &Entry<spec::Summary>, model: &Model) -> Result<Summary> {
    let Entry { file, spec, .. } = *entry;
    let what = "a counter or transactional link";
    let link = file.find_element(&spec.of, what, &model.elements, Element::has_facts)?;
    check_measures_add_up(entry, &link)?;

    let mut groups: Vec<SummaryGroup> = Vec::new();
    for text in file.distinct(&spec.by)? {
        for mut group in groups_of(file, text, model, &link)? {
            let is_namesake = |known: &&SummaryGroup| known.name == group.name;
            match groups.iter().find(is_namesake) {
                // Two roles may share a part of their keys, such as a tenant's code.
                Some(known) if known.text == group.text => continue,
                Some(_) => group.name = group.name.affixed("", &format!("_{}", groups.len() + 1)),
                None => {}
            }
            groups.push(group);
        }
    }
    if !(1..=MOST_GROUPS).contains(&groups.len()) {
        return Err(entry.error(format!(
            "a summary's `by` lists 1 to {MOST_GROUPS} roles, columns or expressions"
        )));
    }

    // Amounts are never added across units.
    for unit in link.reporting.units() {
        if groups.iter().all(|group| *group.text != *unit.name) {
            groups.push(group_of_field(unit.clone()));
        }
    }

    Ok(Summary {
        table: entry.name.affixed("summary_", ""),
        link,
        groups,
    })
}

fn check_measures_add_up(entry: &Entry<spec::Summary>, link: &Element) -> Result<()> {
    let mut measures = link.reporting.measures.iter();
    match measures.find(|measure| measure.formula.may_divide_by_zero()) {
        Some(ratio) => Err(entry.file.error(
            &entry.spec.of,
            format!(
                "the measure `{}` of `{}` is a ratio, and ratios cannot be added up; make its two \
                 sides measures, and divide their sums",
                ratio.name, link.name
            ),
        )),
        None => Ok(()),
    }
}

/// A role gives a group for each part of its key.
fn groups_of(file: &File, text: &Text, model: &Model, link: &Element) -> Result<Vec<SummaryGroup>> {
    if let Ok(fields) = link.fields_named(text) {
        let group = |field| group_of_field(in_named_role(link, text, field));
        return Ok(fields.into_iter().map(group).collect());
    }

    let language = Language {
        name: &|name| value_in_link(link, name),
        calendar: model.calendar_of(link),
        aggregates: Aggregates::Refused,
    };
    let (expression, alias) = with_alias(text);
    let formula = language
        .value(expression)
        .map_err(|why| file.error(text, why))?
        .unfolded();
    if formula.columns().is_empty() {
        return Err(file.error(
            text,
            "this names no column, so all rows would be one group; remove it",
        ));
    }
    if formula.may_divide_by_zero() {
        let why = "this divides by a column, and a zero there would stop the load; \
                   group by the columns themselves";
        return Err(file.error(text, why));
    }

    let name = Ident::like(&alias.unwrap_or(text).to_lowercase());
    let mut was = Vec::new();
    for column in formula.columns().into_iter().filter(|_| alias.is_none()) {
        for former in &link.fields[column.field].was {
            was.push(Ident::stored(&name.replace(&*column.name, former)));
        }
    }
    Ok(vec![SummaryGroup {
        name,
        text: text.to_string(),
        was,
        formula,
    }])
}

fn group_of_field(field: StoredField) -> SummaryGroup {
    SummaryGroup {
        name: field.name.clone(),
        text: field.name.to_string(),
        was: Vec::new(),
        formula: field.into(),
    }
}

/// A column that several hubs share is usually read from the first of them. A summary by another of those roles reads it
/// from that role's hub where the value is the same, and so need not keep the first role too.
fn in_named_role(link: &Element, name: &str, field: StoredField) -> StoredField {
    let is_named = |role: &&Role| *role.name == name.trim().to_lowercase();
    let Some(role) = link.roles().iter().find(is_named) else {
        return field;
    };

    let mut parts = role.fields.iter().map(|part| link.locate(part));
    let is_the_same = |part: &StoredField| {
        let may_differ_in_case = link.ignores_case(part.field) || link.ignores_case(field.field);
        part.name == field.name && part.ty == field.ty && !may_differ_in_case
    };
    match parts.find(is_the_same) {
        Some(part) if !role.is_optional && field.place != Place::Own => part,
        _ => field,
    }
}

fn value_in_link(link: &Element, name: &str) -> Result<Expression<StoredField>, String> {
    if let Some((owner, _)) = name.split_once('.') {
        return Err(format!(
            "`{name}` is an attribute of another table, which can change while the link does not; \
             list the role of `{owner}`, and `rawvault balance --by {name}` will use this summary"
        ));
    }
    match link.fields_named(name)?.pop() {
        Some(field) if field.place == Place::Own => link.value_named(name),
        _ => Err(format!(
            "`{name}` is stored in a hub, and an expression here takes only the link's own columns; \
             list `{name}` by itself"
        )),
    }
}
