//! A link: standard, counter or transactional.

use std::sync::Arc;

use super::declarations::Declarations;
use super::entry::Entry;
use super::fields::{Feeder, FieldList, check_types_for_hash_keys, former_names, named_fields};
use super::reporting;
use crate::error::Result;
use crate::index::FieldRange;
use crate::model::element::{Element, Field, Kind, Role, Roles};
use crate::model::hash_keys::HashKeys;
use crate::model::spec::{self, LinkKind};

/// `elements` starts with the hubs, in the order of their section.
pub fn resolve<'a>(
    entry: &Entry<'a, spec::Link>,
    declared: &Declarations<'a>,
    elements: &[Arc<Element>],
) -> Result<Element> {
    let Entry { file, spec, .. } = *entry;
    let feeders = declared.feeders(&entry.name, file, &spec.from)?;

    let (roles, hub_keys) = roles(entry, declared, elements, &feeders.all)?;
    let key = file.distinct(spec.key.as_ref())?;
    let columns = file.distinct(spec.columns.as_ref())?;

    let mut fields = FieldList::new(hub_keys, named_fields(file, key, &feeders.all)?);
    fields.add_payload(named_fields(file, columns, &feeders.all)?);

    let kind = match spec.kind {
        LinkKind::Standard => Kind::Link { roles },
        LinkKind::Counter => Kind::CounterLink { roles },
        LinkKind::Transactional => Kind::TransactionalLink { roles },
    };
    let hash_keys = match spec.kind {
        LinkKind::Standard | LinkKind::Transactional => declared.hash_keys,
        // The other tools have no counter links.
        LinkKind::Counter => None,
    };
    let link = Element {
        hash_keys,
        ignore_case: hash_keys.is_some_and(HashKeys::ignores_case),
        ..fields.into_element(&entry.name, kind, &feeders.from, &feeders.all)
    };

    if let Some(problem) = problem(&link, spec.kind, &feeders.all, declared) {
        return Err(entry.error(problem));
    }
    check_types_for_hash_keys(entry, &link)?;

    Ok(Element {
        reporting: reporting::of_link(entry, &link, feeders.all[0].source)?,
        ..link
    })
}

/// The link's roles, and the fields that hold their hubs' keys.
fn roles<'a>(
    entry: &Entry<'a, spec::Link>,
    declared: &Declarations<'a>,
    hubs: &[Arc<Element>],
    feeders: &[Feeder],
) -> Result<(Roles, Vec<Field>)> {
    let file = entry.file;
    let mut roles = Roles::new();
    let mut fields = Vec::new();

    for form in entry.spec.hubs.iter() {
        let role = declared.role(file, form)?;
        let hub = hubs[role.hub].clone();

        if roles.iter().any(|other| *other.name == *role.name.as_str()) {
            let message = format!(
                "the role `{}` stands twice; name one with `as`, and give it its own `key`",
                role.name
            );
            return Err(file.error(form, message));
        }

        let start = fields.len();
        for (column, part) in role.key.columns.iter().zip(&hub.fields) {
            let name = role.key.file.ident(column)?;
            let was = former_names(&name, feeders.iter().copied());
            fields.push(Field {
                name,
                was,
                ty: part.ty,
            });
        }

        let name = file.ident(&role.name)?;
        roles.push(Role {
            hk: name.affixed("", "_hk"),
            name,
            hub,
            is_optional: role.is_optional,
            fields: FieldRange::new(start..fields.len()),
        });
    }

    Ok((roles, fields))
}

fn problem(
    link: &Element,
    kind: LinkKind,
    feeders: &[Feeder],
    declared: &Declarations,
) -> Option<&'static str> {
    if declared.hubs.iter().any(|hub| hub.name == link.name) {
        return Some("a hub has this name too; rename one, so that `of` can tell them apart");
    }
    if link.roles().is_empty() {
        return Some("a link needs `hubs`; list at least one");
    }
    let Some(Feeder { source, .. }) = feeders.first() else {
        return Some("no source feeds this link; add `from`");
    };

    match kind {
        LinkKind::Standard if !link.payload().is_empty() => Some(
            "a standard link has no `columns`; put them into a satellite, or write \
             `kind: counter` or `kind: transactional`",
        ),
        LinkKind::Counter | LinkKind::Transactional if link.sources.len() > 1 => Some(
            "a counter or transactional link and its satellites have one source; make a link for \
             each",
        ),
        LinkKind::Counter if source.stream().is_some() => None,
        LinkKind::Counter if !source.is_snapshot() => Some(
            "a counter link needs `delivery: snapshot` or `cdc`, to see what is gone; for a delta \
             use a transactional link or a satellite",
        ),
        LinkKind::Counter if !source.rules.order.is_empty() => Some(
            "a counter link would count every version that `order_by` allows as a row; feed it \
             from a source without that",
        ),
        LinkKind::Standard | LinkKind::Counter | LinkKind::Transactional => None,
    }
}
