//! `personal`: whose each column is, and whether it can be erased.

use std::sync::Arc;

use super::entry::Entry;
use crate::error::{Result, list, suggest};
use crate::index::ColumnIndex;
use crate::model::element::Element;
use crate::model::ident::Ident;
use crate::model::person::Person;
use crate::model::source::Source;
use crate::model::{Measure, spec};
use crate::value::Type;

/// One way in which a source's rows name a hub's key.
struct Naming<'a> {
    hub: &'a Element,
    /// The hub's own name, or that of a role.
    name: &'a Ident,
    key: Vec<ColumnIndex>,
}

pub fn add(
    sources: &mut [Source],
    entries: &[Entry<spec::Source>],
    elements: &[Arc<Element>],
) -> Result<()> {
    for (source, entry) in sources.iter_mut().zip(entries) {
        declare_as_written(source, entry, elements)?;
    }

    declare_keys_everywhere(sources, elements);

    for (source, entry) in sources.iter_mut().zip(entries) {
        add_derived(source);
        check_can_be_erased(source, entry, elements)?;
    }
    Ok(())
}

fn declare_as_written(
    source: &mut Source,
    entry: &Entry<spec::Source>,
    elements: &[Arc<Element>],
) -> Result<()> {
    let namings = namings(source, elements);

    for (name, whose) in entry.spec.personal_columns() {
        let column = source.column(name).expect("the source has its own columns");
        let naming = choose(&namings, column, whose).map_err(|why| entry.file.error(whose, why))?;

        declare(source, naming, column);
    }
    Ok(())
}

fn namings<'a>(source: &Source, elements: &'a [Arc<Element>]) -> Vec<Naming<'a>> {
    let mut namings = Vec::new();

    for element in elements
        .iter()
        .filter(|element| element.sources.contains(&source.name))
    {
        let columns = source.columns_of(element);
        let mut add = |hub, name, columns: &[Option<ColumnIndex>]| {
            let key: Option<Vec<ColumnIndex>> = columns.iter().copied().collect();
            namings.extend(key.map(|key| Naming { hub, name, key }));
        };

        if element.is_hub() {
            add(element, &element.name, &columns.raw);
        }
        for role in element.roles() {
            add(&role.hub, &role.name, &columns[role.fields.indexes()].raw);
        }
    }

    namings
}

/// `whose` is a hub, or one of its roles if a row names several of its keys.
fn choose<'n, 'a>(
    namings: &'n [Naming<'a>],
    column: ColumnIndex,
    whose: &str,
) -> Result<&'n Naming<'a>, String> {
    let mut fitting: Vec<&Naming> = namings.iter().collect();
    fitting.retain(|naming| **naming.name == *whose || *naming.hub.name == *whose);

    // A part of a key belongs to the one whom that key names.
    if fitting.iter().any(|naming| naming.key.contains(&column)) {
        fitting.retain(|naming| naming.key.contains(&column));
    } else if fitting.iter().any(|naming| **naming.name == *whose) {
        fitting.retain(|naming| **naming.name == *whose);
    }

    match fitting[..] {
        [] => {
            let is_of_hub = |naming: &&Naming| *naming.name == naming.hub.name;
            let hubs = namings.iter().filter(is_of_hub).map(|naming| naming.name);
            let advice = suggest(whose, hubs);
            Err(format!(
                "this source's rows name no key of a hub `{whose}`; {advice}"
            ))
        }
        [first, ..] if fitting.iter().all(|naming| naming.key == first.key) => Ok(first),
        _ => Err(format!(
            "a row names several keys of `{whose}`; say whose this is by one of the roles {}",
            list(fitting.iter().map(|naming| naming.name))
        )),
    }
}

fn declare(source: &mut Source, naming: &Naming, column: ColumnIndex) {
    let is_the_one =
        |person: &&mut Person| person.hub == naming.hub.name && person.key == naming.key;

    match source.persons.iter_mut().find(is_the_one) {
        Some(person) if person.declared.contains(&column) => {}
        Some(person) => person.declared.push(column),
        None => {
            let person = Person::new(naming.hub, naming.key.clone(), column);
            source.persons.push(person);
        }
    }
}

/// If one source declares a part of a hub's key personal, it is personal in every source that names the key. Otherwise
/// the other sources would keep the erased value, and their rows would no longer belong to the same person.
fn declare_keys_everywhere(sources: &mut [Source], elements: &[Arc<Element>]) {
    let mut personal_parts = Vec::new();
    for source in sources.iter_mut() {
        add_derived(source);

        for person in &source.persons {
            let parts = (0..person.key.len()).filter(|&part| person.owns(person.key[part]));
            personal_parts.extend(parts.map(|part| (person.hub.clone(), part)));
        }
    }

    for source in sources {
        for naming in namings(source, elements) {
            for (_, part) in personal_parts
                .iter()
                .filter(|(hub, _)| *hub == naming.hub.name)
            {
                declare(source, &naming, naming.key[*part]);
            }
        }
    }
}

fn add_derived(source: &mut Source) {
    for person in &mut source.persons {
        person.derived.clear();

        for (column, rule) in &source.derived {
            if !person.owns(*column) && rule.needs().iter().any(|&needed| person.owns(needed)) {
                person.derived.push(*column);
            }
        }
    }
}

fn check_can_be_erased(
    source: &Source,
    entry: &Entry<spec::Source>,
    elements: &[Arc<Element>],
) -> Result<()> {
    let identity = source.identity();
    for person in &source.persons {
        let is_named_by_identity = person.key.iter().all(|column| identity.contains(column));

        if !is_named_by_identity
            && let Some(&column) = identity.iter().find(|&&column| person.owns(column))
        {
            return Err(entry.error(format!(
                "`{}` tells this stream's rows apart, and a deletion does not say which `{}` it \
                 is about; make it `personal` to the hub of `operation.of`",
                source.columns[column].name, person.hub
            )));
        }
    }

    for column in source.persons.iter().flat_map(Person::columns) {
        let name = &source.columns[column].name;

        if let Some(duty) = duty_of(source, elements, column) {
            return Err(entry.error(format!(
                "`{name}` is personal or is made from a personal column, and it is {duty}; an \
                 erasure would change the vault's figures, so remove `personal` or use another \
                 column"
            )));
        }

        let holds_token = matches!(
            source.columns[column].ty,
            Type::Text | Type::Uuid | Type::Bigint
        );
        if source.needs_token(column) && !holds_token {
            return Err(entry.error(format!(
                "`{name}` is personal and part of a key, so an erasure puts a token into it; make \
                 it text, uuid or bigint"
            )));
        }
    }

    Ok(())
}

/// What depends on a column's values, so that they must stay.
fn duty_of(source: &Source, elements: &[Arc<Element>], column: ColumnIndex) -> Option<String> {
    if source.coverage_columns().any(|covering| covering == column) {
        return Some("in the source's `scope` or `window`".into());
    }
    if source
        .delivery_columns()
        .any(|delivering| delivering == column)
    {
        return Some("the source's `order_by`, `operation`, `ldts` or `rsrc`".into());
    }

    let name = &source.columns[column].name;
    let bounds_periods_of = |satellite: &&Arc<Element>| {
        let validity = satellite
            .validity()
            .filter(|_| satellite.sources.contains(&source.name));
        validity.is_some_and(|validity| {
            validity
                .bounds()
                .any(|field| satellite.fields[field].name == *name)
        })
    };
    if let Some(satellite) = elements.iter().find(bounds_periods_of) {
        return Some(format!("in the `valid` of `{}`", satellite.name));
    }

    let is_fed = |element: &&Arc<Element>| element.sources.contains(&source.name);
    let mut fed = elements.iter().filter(is_fed);
    fed.find_map(|link| duty_in_figures(link, name))
}

/// Which of a link's figures depend on the column of this name.
fn duty_in_figures(link: &Element, name: &Ident) -> Option<String> {
    let reporting = &link.reporting;

    let period = reporting.period.map(|field| &link.fields[field].name);
    if period == Some(name) {
        return Some(format!("the `period` of `{}`", link.name));
    }

    let is_summed = link.has_facts()
        && link
            .amount_named(name)
            .is_ok_and(|field| link.payload().contains(field.field));
    if is_summed && reporting.measures.is_empty() {
        return Some(format!(
            "an amount of `{}`, unless you give that link other `measures`",
            link.name
        ));
    }

    let uses_it = |measure: &&Measure| {
        let mut fields = measure.formula.columns().into_iter().chain(&measure.unit);
        fields.any(|field| field.name == *name)
    };
    let measure = reporting.measures.iter().find(uses_it)?;
    Some(format!(
        "in the measure `{}` of `{}`",
        measure.name, link.name
    ))
}
