//! A satellite: standard, multi-active or tracking.

use std::sync::Arc;

use super::declarations::Declarations;
use super::entry::Entry;
use super::fields::FieldList;
use super::validity;
use crate::error::Result;
use crate::index::FieldIndex;
use crate::model::element::{Element, History, Kind, Role, SetRule, Validity};
use crate::model::ident::Ident;
use crate::model::source::Source;
use crate::model::spec::{self, SatelliteKind};
use crate::model::traits::Storage;
use crate::model::yaml::File;
use crate::model::yaml::forms::Text;

pub fn resolve<'a>(
    entry: &Entry<'a, spec::Satellite>,
    declared: &Declarations<'a>,
    elements: &[Arc<Element>],
) -> Result<Element> {
    let Entry { file, spec, .. } = *entry;
    let parent = file.find_element(&spec.of, "a hub or link", elements, |_| true)?;
    let feeder = declared.feeder(file, &spec.from)?;

    let set = set_rule(entry, feeder.source)?;
    let driving_key = driving_key(file, file.distinct(spec.driving_key.as_ref())?, &parent)?;

    let parent_key = parent.fields[parent.business_key().indexes()].raw.to_vec();
    let valid = spec.valid.as_ref();
    let period_start = valid
        .map(|valid| validity::start_field(feeder, valid, &parent))
        .transpose()?;
    let mut fields = FieldList::new(parent_key, Vec::from_iter(period_start));
    fields.add_versioned(feeder, &spec.columns, &spec.untracked)?;
    let validity = valid
        .map(|valid| validity::resolve(feeder, valid, &parent, &mut fields))
        .transpose()?;

    let history = History {
        order: match spec.kind {
            SatelliteKind::Standard | SatelliteKind::MultiActive => fields.add_order(feeder.source),
            SatelliteKind::Tracking => None,
        },
        has_end_dates: spec.end_date,
    };

    let (hk, hash_keys) = match validity {
        Some(_) => (Ident::built_in(Validity::HASH_KEY), None),
        None => (parent.hk.clone(), parent.hash_keys),
    };
    let kind = match spec.kind {
        SatelliteKind::Standard => Kind::Satellite {
            parent,
            history,
            driving_key,
            validity,
        },
        SatelliteKind::MultiActive => Kind::MultiActiveSatellite {
            parent,
            history,
            set,
        },
        SatelliteKind::Tracking => Kind::TrackingSatellite { parent, history },
    };
    let satellite = Element {
        hk,
        hash_keys,
        ..fields.into_element(&entry.name, kind, &[feeder], &[feeder])
    };

    match problem(&satellite, spec) {
        Some(problem) => Err(entry.error(problem)),
        None => Ok(satellite),
    }
}

fn problem(satellite: &Element, spec: &spec::Satellite) -> Option<&'static str> {
    if satellite.keyed().storage() == Storage::Counters {
        return Some(
            "a counter link's key changes with its values, so it takes no satellite; add these to \
             its `columns`, or use a standard link",
        );
    }

    let has_driving_key = spec.driving_key.as_ref().is_some_and(|key| !key.is_empty());
    match spec.kind {
        _ if spec.valid.is_some() && (has_driving_key || spec.kind != SatelliteKind::Standard) => {
            Some("`valid` goes with neither `kind` nor `driving_key`; remove those, or `valid`")
        }
        SatelliteKind::Tracking if !satellite.payload().is_empty() => {
            Some("a tracking satellite has no columns; put them into a satellite of their own")
        }
        SatelliteKind::MultiActive if satellite.tracked.is_empty() => {
            Some("a multi-active satellite needs `columns`")
        }
        SatelliteKind::MultiActive | SatelliteKind::Tracking if has_driving_key => {
            Some("`driving_key` goes with a standard satellite; remove it, or `kind`")
        }
        SatelliteKind::Standard | SatelliteKind::MultiActive | SatelliteKind::Tracking => None,
    }
}

fn set_rule(entry: &Entry<spec::Satellite>, source: &Source) -> Result<SetRule> {
    let is_multi_active = entry.spec.kind == SatelliteKind::MultiActive;

    if let Some(set) = &entry.spec.set {
        if !is_multi_active {
            let message = "`set` goes with `kind: multi_active`; remove it, or add that";
            return Err(entry.file.error(set, message));
        }

        return Ok(match set.value {
            spec::SetRule::Batch => SetRule::Batch,
            spec::SetRule::Version => SetRule::Version,
        });
    }

    // With `order_by` or `cdc`, a key's rows may be one set or several versions of it. A wrong
    // guess would lose members.
    let is_ambiguous = !source.rules.order.is_empty() || source.stream().is_some();
    if is_multi_active && is_ambiguous {
        let cause = if source.rules.order.is_empty() {
            "`delivery: cdc`"
        } else {
            "`order_by`"
        };
        return Err(entry.error(format!(
            "source `{}` has {cause}, so this multi-active satellite must say which rows form a \
             set: `set: batch` for all of a key's rows in a batch, or `set: version` for those \
             with the same `order_by` value; if a row changes only one member, use a link with a \
             `key` column, and a satellite of that link",
            source.name
        )));
    }

    Ok(SetRule::Version)
}

/// The link's fields that these roles and `key` columns stand for.
fn driving_key(file: &File, names: &[Text], link: &Element) -> Result<Vec<FieldIndex>> {
    let what = format!("a role or `key` column of link `{}`", link.name);
    let mut fields = Vec::new();

    for name in names {
        if !link.is_link() {
            let message = "`driving_key` is for a satellite of a link; remove it";
            return Err(file.error(name, message));
        }

        let role_names = link.roles().iter().map(|role| &role.name);
        let column_names = link.own_key.iter().map(|field| &link.fields[field].name);
        file.find(name, &what, role_names.chain(column_names))?;

        let is_named_role = |role: &&Role| *role.name == *name.as_str();
        match link.roles().iter().find(is_named_role) {
            Some(role) if role.is_optional => {
                let message = format!(
                    "`{name}` is optional, so all unknown keys would share one partner; drive by \
                     a required role"
                );
                return Err(file.error(name, message));
            }
            Some(role) => fields.extend(role.fields.iter()),
            None => {
                let is_named = |&field: &FieldIndex| *link.fields[field].name == *name.as_str();
                fields.extend(link.own_key.iter().find(is_named));
            }
        }
    }

    fields.sort();
    Ok(fields)
}

/// Whether it is a satellite with one row for each state of a key, and none for mere sightings.
pub fn is_standard(element: &Element) -> bool {
    let traits = element.traits();

    element.parent().is_some()
        && element.validity().is_none()
        && !traits.has_members
        && !traits.records_sightings
}
