//! A hub.

use super::declarations::Declarations;
use super::entry::Entry;
use super::fields::{Feeder, FieldList, Key, RequiredColumn};
use super::fields::{check_types_for_hash_keys, common_field};
use crate::error::Result;
use crate::model::element::{Element, Field, Kind};
use crate::model::hash_keys::HashKeys;
use crate::model::ident::Ident;
use crate::model::spec;

/// A source that gives the hub keys, with the columns that hold them there.
struct KeySource<'a> {
    feeder: Feeder<'a>,
    key: Key<'a>,
}

pub fn resolve<'a>(entry: &Entry<'a, spec::Hub>, declared: &Declarations<'a>) -> Result<Element> {
    let Entry { file, spec, .. } = *entry;
    let columns = file.distinct(&spec.key)?;
    let key = Key { file, columns };

    let direct = declared.feeders(&entry.name, file, &spec.from)?;
    let mut key_sources = Vec::new();
    key_sources.extend(direct.all.iter().map(|&feeder| KeySource { feeder, key }));
    key_sources.extend(through_links(&entry.name, declared)?);

    if columns.is_empty() || key_sources.is_empty() {
        return Err(entry.error(
            "a hub needs a `key`, and a source that feeds it: its own `from`, or that of a link \
             or satellite",
        ));
    }

    let hash_keys = declared.hash_keys;
    if spec.ignore_case && hash_keys.is_some_and(|rules| !rules.ignores_case()) {
        return Err(entry.error(
            "letter case counts under the model's `hash_keys`; remove `ignore_case`, and derive \
             the key by `upper` if the other tool's stage does",
        ));
    }

    let fields = FieldList::new(Vec::new(), key_fields(key, &key_sources)?);
    let feeders: Vec<Feeder> = key_sources
        .iter()
        .map(|key_source| key_source.feeder)
        .collect();
    let hub = Element {
        hash_keys,
        ignore_case: spec.ignore_case || hash_keys.is_some_and(HashKeys::ignores_case),
        ..fields.into_element(&entry.name, Kind::Hub, &direct.from, &feeders)
    };

    check_types_for_hash_keys(entry, &hub)?;
    Ok(hub)
}

/// Whatever feeds a link feeds the link's hubs too.
fn through_links<'a>(hub: &Ident, declared: &Declarations<'a>) -> Result<Vec<KeySource<'a>>> {
    let mut key_sources = Vec::new();

    for link in &declared.links {
        let feeders = declared.feeders(&link.name, link.file, &link.spec.from)?;

        for form in link.spec.hubs.iter() {
            let role = declared.role(link.file, form)?;

            if declared.hubs[role.hub].name == *hub {
                let key = role.key;
                key_sources.extend(feeders.all.iter().map(|&feeder| KeySource { feeder, key }));
            }
        }
    }

    Ok(key_sources)
}

fn key_fields(key: Key, key_sources: &[KeySource]) -> Result<Vec<Field>> {
    let mut fields = Vec::new();

    for (part, name) in key.columns.iter().enumerate() {
        let columns = key_sources.iter().map(|key_source| RequiredColumn {
            feeder: key_source.feeder,
            file: key_source.key.file,
            name: &key_source.key.columns[part],
        });

        fields.push(common_field(key.file, name, &columns.collect::<Vec<_>>())?);
    }

    Ok(fields)
}
