//! The elements that a vault has and its model leaves out, put together from their recorded shapes.

use std::sync::Arc;

use super::catalog::Catalog;
use super::evolution::changed_meaning;
use super::meaning::Meaning;
use super::shape::{Shape, VALID};
use crate::index::{FieldIndex, FieldRange};
use crate::model::{
    Element, Field, History, Ident, Kind, Model, PeriodEnd, Role, Roles, SetRule, Validity,
};

/// Columns that are no fields, besides the hash keys.
const TECHNICAL: [&str; 3] = ["ldts", "rsrc", "load_id"];
const TECHNICAL_OF_VERSIONS: [&str; 5] = ["seq", "member", "hashdiff", "deleted", "ledts"];

/// The raw tables that the model lacks and that can still be restated, parents first. Their records are
/// whole, and `model` would give them the keys and values that they have.
pub fn recorded_elements(model: &Model, catalog: &Catalog) -> Vec<Arc<Element>> {
    let mut elements = Vec::new();

    for (table, shape) in &catalog.shapes {
        if model.element_of_table(table).is_none()
            && shape.meaning.is_some()
            && catalog.alteration(table, shape).is_none()
            && let Some(element) = recorded_element(model, catalog, table)
            && changed_meaning(shape, &Shape::of_element(model, &element)).is_none()
        {
            elements.push(element);
        }
    }

    elements.sort_by_key(|element| element.ancestors().len());
    elements
}

/// A table's element, with as much as reading and checking the table needs. Returns `None` if the record is
/// incomplete, or if the table's hash keys follow other rules than the model's.
pub fn recorded_element(model: &Model, catalog: &Catalog, table: &str) -> Option<Arc<Element>> {
    if let Some(element) = model
        .elements
        .iter()
        .find(|element| *element.table == *table)
    {
        return Some(element.clone());
    }

    let shape = catalog.shapes.get(table)?;
    let hash_keys = model
        .hash_keys()
        .filter(|rules| rules.to_string() == fact(shape, "hash_keys"));
    if hash_keys.is_none() && !fact(shape, "hash_keys").starts_with("rawvault") {
        return None;
    }

    let meaning = shape.meaning.clone().unwrap_or_default();
    let todays_names = |first_names: &[String]| {
        let sources = model
            .sources
            .iter()
            .filter(|source| first_names.contains(&source.first_name().to_string()));
        sources.map(|source| source.name.clone()).collect()
    };
    let former_tables = model
        .former_tables
        .get(&Ident::stored(table))
        .into_iter()
        .flatten();

    let mut element = Element {
        name: bare_name(table)?,
        was: former_tables
            .filter_map(|former| bare_name(former))
            .collect(),
        kind: kind(model, catalog, table, shape)?,
        table: Ident::stored(table),
        hk: Ident::stored(&shape.columns.first()?.name),
        hash_keys,
        sources: todays_names(&meaning.sources),
        from: todays_names(&meaning.from),
        fields: Default::default(),
        own_key: FieldRange::new(0..0),
        ignore_case: fact(shape, "ignore_case") == "true",
        tracked: Vec::new(),
        reporting: Default::default(),
    };
    add_fields(&mut element, shape, &meaning)?;
    add_rules_of_versions(&mut element, shape, &meaning);

    // A record that was changed by hand may describe no table at all.
    let columns = element.layout().columns;
    let has_all_columns = columns
        .iter()
        .all(|column| shape.column(&column.name).is_some());
    has_all_columns.then(|| Arc::new(element))
}

fn bare_name(table: &str) -> Option<Ident> {
    table.split_once('_').map(|(_, name)| Ident::stored(name))
}

/// The hub or link that a shape knows by this first name.
fn parent_named(
    model: &Model,
    catalog: &Catalog,
    prefix: &str,
    first_name: &str,
) -> Option<Arc<Element>> {
    let first_table = format!("{prefix}_{first_name}");
    let mut renamed = model.former_tables.iter();
    let renamed =
        renamed.find(|(_, former)| former.first().is_some_and(|first| **first == first_table));

    recorded_element(
        model,
        catalog,
        renamed.map_or(&first_table, |(table, _)| table),
    )
}

fn kind(model: &Model, catalog: &Catalog, table: &str, shape: &Shape) -> Option<Kind> {
    let history = History {
        order: None,
        has_end_dates: shape.column("ledts").is_some(),
    };
    let (prefix, _) = table.split_once('_')?;

    Some(match prefix {
        "hub" => Kind::Hub,
        "ref" => Kind::Reference { history },
        "link" => {
            let roles = roles(model, catalog, shape)?;
            match fact(shape, "kind") {
                kind if kind.starts_with("counter") => Kind::CounterLink { roles },
                kind if kind.starts_with("transactional") => Kind::TransactionalLink { roles },
                _ => Kind::Link { roles },
            }
        }
        "sat" => {
            let named = |prefix| parent_named(model, catalog, prefix, fact(shape, "of"));
            let parent = named("hub").or_else(|| named("link"))?;
            let set = if fact(shape, "set") == "batch" {
                SetRule::Batch
            } else {
                SetRule::Version
            };

            match fact(shape, "kind") {
                kind if kind.starts_with("multi") => Kind::MultiActiveSatellite {
                    parent,
                    history,
                    set,
                },
                kind if kind.starts_with("tracking") => Kind::TrackingSatellite { parent, history },
                _ => Kind::Satellite {
                    validity: shape.has_periods().then(|| Validity::of(&parent)),
                    parent,
                    history,
                    driving_key: Vec::new(),
                },
            }
        }
        _ => return None,
    })
}

fn roles(model: &Model, catalog: &Catalog, shape: &Shape) -> Option<Roles> {
    let mut roles = Roles::new();
    let mut start = 0;

    // The roles' columns follow the link's own hash key.
    for (position, role) in listed(shape, "hubs").enumerate() {
        let (hub, name) = role.split_once(" as ")?;
        let hub = parent_named(model, catalog, "hub", hub)?;
        let end = start + hub.fields.len();
        let recorded = shape
            .meaning
            .as_ref()
            .and_then(|meaning| meaning.roles.get(position));

        roles.push(Role {
            hk: Ident::stored(&shape.columns.get(position + 1)?.name),
            name: Ident::stored(name),
            hub,
            is_optional: recorded.is_none_or(|role| role.is_optional),
            fields: FieldRange::new(start..end),
        });
        start = end;
    }
    Some(roles)
}

fn add_fields(element: &mut Element, shape: &Shape, meaning: &Meaning) -> Option<()> {
    let mut fields: Vec<Field> = Vec::new();

    if let Some(parent) = element.parent() {
        fields.extend_from_slice(&parent.fields[parent.business_key().indexes()].raw);
    }
    for (position, role) in element.roles().iter().enumerate() {
        let start = fields.len();
        fields.extend(role.hub.fields.iter().cloned());

        let names = meaning
            .roles
            .get(position)
            .into_iter()
            .flat_map(|role| &role.key);
        for (field, name) in fields[start..].iter_mut().zip(names) {
            field.name = Ident::stored(name);
            field.was.clear();
        }
    }

    // An item may be `price with 2 decimals`, so only its first word is the name.
    let first_names =
        |fact| Vec::from_iter(listed(shape, fact).filter_map(|item| item.split(' ').next()));
    let key = first_names("key");
    element.own_key = FieldRange::new(fields.len()..fields.len() + key.len());
    element.fields = fields.into();

    let payload = if element.is_link() {
        first_names("columns")
    } else {
        let is_technical = |name: &str| {
            TECHNICAL.contains(&name)
                || (!element.is_hub() && TECHNICAL_OF_VERSIONS.contains(&name))
        };
        let names = shape
            .columns
            .iter()
            .skip(1 + element.stored_roles().len())
            .map(|column| shape.first_name_of(&column.name));
        names
            .filter(|name| !is_technical(name) && !key.contains(name))
            .collect()
    };

    for first_name in key.into_iter().chain(payload) {
        let column = shape
            .columns
            .iter()
            .find(|column| shape.first_name_of(&column.name) == first_name)?;
        if column.tracked {
            element.tracked.push(FieldIndex(element.fields.len()));
        }

        element.fields.push(Field {
            name: Ident::stored(&column.name),
            was: Vec::from_iter((column.name != first_name).then(|| Ident::stored(first_name))),
            ty: column.parsed_type()?,
        });
    }

    element
        .tracked
        .sort_by_key(|&field| element.fields[field].first_name());
    Some(())
}

/// Adds the field that orders a key's versions, the driving key, and the end of a period.
fn add_rules_of_versions(element: &mut Element, shape: &Shape, meaning: &Meaning) {
    let find = |name: &str| {
        element
            .fields
            .position(|field| **field.first_name() == *name)
    };
    let order = meaning.order_field.as_deref().and_then(find);
    let driving_fields = listed(shape, "driving_key").filter_map(find).collect();

    let period_end = fact(shape, VALID).split_once(' ').and_then(|(key, name)| {
        Some(PeriodEnd {
            field: find(name)?,
            is_inclusive: key == "through",
        })
    });

    match &mut element.kind {
        Kind::Satellite {
            history,
            driving_key,
            validity,
            ..
        } => {
            if let Some(validity) = validity {
                validity.end = period_end;
            }
            history.order = order;
            *driving_key = driving_fields;
        }
        Kind::MultiActiveSatellite { history, .. } | Kind::Reference { history } => {
            history.order = order
        }
        _ => {}
    }
}

fn fact<'a>(shape: &'a Shape, name: &str) -> &'a str {
    shape.identity.get(name).map_or("", String::as_str)
}

fn listed<'a>(shape: &'a Shape, name: &str) -> impl Iterator<Item = &'a str> {
    fact(shape, name)
        .split(", ")
        .filter(|item| !item.is_empty())
}
