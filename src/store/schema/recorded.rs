//! The elements that a vault has and its model leaves out, put together from their recorded shapes.

use std::sync::Arc;

use super::catalog::Catalog;
use super::shape::Shape;
use crate::index::{FieldIndex, FieldRange};
use crate::model::{Element, Field, History, Ident, Kind, Model, Role, Roles, SetRule};

/// Columns that are no fields, besides the hash keys.
const TECHNICAL: [&str; 3] = ["ldts", "rsrc", "load_id"];
const TECHNICAL_OF_VERSIONS: [&str; 5] = ["seq", "member", "hashdiff", "deleted", "ledts"];

/// It is enough to read and check the table, and has no sources. Returns `None` if the record does
/// not give that, or if the table's hash keys follow other rules than the model's.
pub fn recorded_element(model: &Model, catalog: &Catalog, table: &str) -> Option<Arc<Element>> {
    if let Some(element) = model.elements.iter().find(|own| *own.table == *table) {
        return Some(element.clone());
    }

    let shape = catalog.shapes.get(table)?;
    let kind = kind(model, catalog, table, shape)?;

    let hash_keys = model
        .hash_keys()
        .filter(|own| own.to_string() == fact(shape, "hash_keys"));
    if hash_keys.is_none() && !fact(shape, "hash_keys").starts_with("rawvault") {
        return None;
    }

    let (_, name) = table.split_once('_')?;
    let mut element = Element {
        name: Ident::stored(name),
        kind,
        table: Ident::stored(table),
        hk: Ident::stored(&shape.columns.first()?.name),
        hash_keys,
        sources: Vec::new(),
        from: Vec::new(),
        fields: Default::default(),
        own_key: FieldRange::new(0..0),
        ignore_case: fact(shape, "ignore_case") == "true",
        tracked: Vec::new(),
        reporting: Default::default(),
    };
    add_fields(&mut element, shape)?;

    // A record that was changed by hand may describe no table at all.
    let columns = element.layout().columns;
    let has_all_columns = columns.iter().all(|own| shape.column(&own.name).is_some());
    has_all_columns.then(|| Arc::new(element))
}

fn fact<'a>(shape: &'a Shape, name: &str) -> &'a str {
    shape.identity.get(name).map_or("", String::as_str)
}

fn listed<'a>(shape: &'a Shape, name: &str) -> impl Iterator<Item = &'a str> {
    fact(shape, name)
        .split(", ")
        .filter(|item| !item.is_empty())
}

fn kind(model: &Model, catalog: &Catalog, table: &str, shape: &Shape) -> Option<Kind> {
    let history = History {
        order: None,
        has_end_dates: shape.column("ledts").is_some(),
    };
    let is_parent = |other: &String| {
        catalog.shapes.get(other).is_some_and(|own| {
            own.columns.first().map(|own| &own.name) == shape.columns.first().map(|own| &own.name)
        })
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
            let tables = ["hub", "link"].map(|prefix| format!("{prefix}_{}", fact(shape, "of")));
            let parent = recorded_element(model, catalog, &tables.into_iter().find(is_parent)?)?;
            match fact(shape, "kind") {
                kind if kind.starts_with("multi") => Kind::MultiActiveSatellite {
                    parent,
                    history,
                    set: SetRule::Version,
                },
                kind if kind.starts_with("tracking") => Kind::TrackingSatellite { parent, history },
                _ => Kind::Satellite {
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

    for role in listed(shape, "hubs") {
        let (hub, name) = role.split_once(" as ")?;
        let hub = recorded_element(model, catalog, &format!("hub_{hub}"))?;
        let name = Ident::stored(name);

        let end = start + hub.fields.len();
        roles.push(Role {
            hk: name.affixed("", "_hk"),
            name,
            hub,
            is_optional: true,
            fields: FieldRange::new(start..end),
        });
        start = end;
    }

    Some(roles)
}

fn add_fields(element: &mut Element, shape: &Shape) -> Option<()> {
    let mut fields: Vec<Field> = Vec::new();
    if let Some(parent) = element.parent() {
        fields.extend_from_slice(&parent.fields[parent.business_key().indexes()].raw);
    }
    for role in element.roles() {
        fields.extend(role.hub.fields.iter().cloned());
    }

    // A name may go on with the decimals that its hash has.
    let key: Vec<&str> = listed(shape, "key")
        .filter_map(|own| own.split(' ').next())
        .collect();
    element.own_key = FieldRange::new(fields.len()..fields.len() + key.len());
    element.fields = fields.into();

    let payload: Vec<&str> = if element.is_link() {
        listed(shape, "columns")
            .filter_map(|own| own.split(' ').next())
            .collect()
    } else {
        let is_technical = |name: &str| {
            TECHNICAL.contains(&name)
                || (!element.is_hub() && TECHNICAL_OF_VERSIONS.contains(&name))
        };
        let names = shape.columns.iter().skip(1).map(|own| own.name.as_str());
        names
            .filter(|name| !is_technical(name) && !key.contains(name))
            .collect()
    };

    for name in key.into_iter().chain(payload) {
        let column = shape.column(name)?;
        if column.tracked {
            element.tracked.push(FieldIndex(element.fields.len()));
        }

        element.fields.push(Field {
            name: Ident::stored(name),
            ty: column.parsed_type()?,
        });
    }

    element
        .tracked
        .sort_by_key(|&field| &element.fields[field].name);
    Some(())
}
