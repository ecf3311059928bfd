//! A dimension.

use std::sync::Arc;

use typed_index_collections::TiVec;

use super::entry::Entry;
use super::instants::instant;
use super::satellite::is_standard;
use crate::error::Result;
use crate::index::SatelliteIndex;
use crate::model::element::Element;
use crate::model::ident::Ident;
use crate::model::mart::{Attribute, Dimension, Scd};
use crate::model::spec;
use crate::model::yaml::forms::Text;
use crate::value::{Ldts, Type};

type Satellites = TiVec<SatelliteIndex, Arc<Element>>;

/// A column that is listed under one of the types.
struct Listed<'a> {
    name: &'a Text,
    scd: Scd,
    /// For type 3, the column that keeps the value before.
    previous: Option<&'a Text>,
}

pub fn resolve(entry: &Entry<spec::Dimension>, elements: &[Arc<Element>]) -> Result<Dimension> {
    let Entry { file, spec, .. } = *entry;

    let satellites = satellites(entry, elements)?;
    let hub = common_hub(&satellites).ok_or_else(|| {
        entry.error("`from` lists satellites of one hub; make a dimension for each hub")
    })?;
    let attributes = attributes(entry, &satellites)?;

    let validity = match spec.validity {
        spec::Validity::Timestamp => Type::Timestamptz,
        spec::Validity::Date => Type::Date,
    };
    let open_end = match &spec.open_end {
        None => Some(Ldts::OPEN),
        // The model says `open_end: null`.
        Some(None) => None,
        Some(Some(text)) => Some(instant(file, text)?),
    };
    let name_or = |given: &Option<Text>, default| match given {
        Some(name) => file.ident(name),
        None => Ok(Ident::built_in(default)),
    };

    Ok(Dimension {
        table: entry.name.affixed("dim_", ""),
        hub,
        satellites,
        attributes,
        validity,
        open_end,
        unknown_member: spec.unknown_member,
        sk: name_or(&spec.names.sk, "sk")?,
        version: name_or(&spec.names.version, "version")?,
        valid_from: name_or(&spec.names.valid_from, "valid_from")?,
        valid_to: name_or(&spec.names.valid_to, "valid_to")?,
        is_current: name_or(&spec.names.is_current, "is_current")?,
    })
}

fn satellites(entry: &Entry<spec::Dimension>, elements: &[Arc<Element>]) -> Result<Satellites> {
    let Entry { file, spec, .. } = *entry;
    let what = "a standard satellite of a hub, without `valid`";
    let fits = |element: &Element| is_standard(element) && element.keyed().is_hub();

    let names = file.distinct(&spec.from)?.iter();
    names
        .map(|name| file.find_element(name, what, elements, fits))
        .collect()
}

fn common_hub(satellites: &Satellites) -> Option<Arc<Element>> {
    let hub = satellites.first()?.parent()?;
    let is_common = satellites
        .iter()
        .all(|satellite| satellite.is_satellite_of(hub));

    is_common.then(|| hub.clone())
}

/// The listed columns. If none is listed, every tracked column is of type 2.
fn attributes(entry: &Entry<spec::Dimension>, satellites: &Satellites) -> Result<Vec<Attribute>> {
    let file = entry.file;
    let mut offered = offered_attributes(satellites);

    let listed = listed_columns(entry)?;
    if listed.is_empty() {
        offered.retain(|attribute| {
            satellites[attribute.satellite]
                .tracked
                .contains(&attribute.satellite_field)
        });
        return Ok(offered);
    }

    let mut attributes: Vec<Attribute> = Vec::new();
    for Listed {
        name,
        scd,
        previous,
    } in listed
    {
        let mut attribute = find_attribute(entry, name, &offered)?.clone();
        attribute.scd = scd;

        let has_same_origin = |other: &Attribute| {
            other.satellite == attribute.satellite
                && other.satellite_field == attribute.satellite_field
        };
        if attributes.iter().any(has_same_origin) {
            return Err(file.error(name, format!("`{name}` has two types; keep one")));
        }
        attributes.push(attribute.clone());

        if let Some(previous) = previous {
            attribute.field.name = file.ident(previous)?;
            attribute.scd = Scd::Previous;
            attributes.push(attribute);
        }
    }

    Ok(attributes)
}

/// Every column of the satellites, as one of type 2.
fn offered_attributes(satellites: &Satellites) -> Vec<Attribute> {
    let mut offered = Vec::new();

    for (index, satellite) in satellites.iter_enumerated() {
        for field in satellite.payload().iter() {
            offered.push(Attribute {
                field: satellite.fields[field].clone(),
                scd: Scd::Type2,
                satellite: index,
                satellite_field: field,
            });
        }
    }

    offered
}

/// In the order in which they stand in the file.
fn listed_columns<'a>(entry: &Entry<'a, spec::Dimension>) -> Result<Vec<Listed<'a>>> {
    let Entry { file, spec, .. } = *entry;
    let lists = [
        (&spec.type0, Scd::Type0),
        (&spec.type1, Scd::Type1),
        (&spec.type1_current, Scd::Type1Current),
        (&spec.type2, Scd::Type2),
    ];

    let mut listed = Vec::new();
    for (names, scd) in lists {
        for name in file.distinct(names.as_ref())? {
            listed.push(Listed {
                name,
                scd,
                previous: None,
            });
        }
    }
    for (name, previous) in &spec.type3.0 {
        listed.push(Listed {
            name,
            scd: Scd::Type3,
            previous: Some(previous),
        });
    }

    listed.sort_by_key(|column| column.name.position);
    Ok(listed)
}

fn find_attribute<'a>(
    entry: &Entry<spec::Dimension>,
    name: &Text,
    offered: &'a [Attribute],
) -> Result<&'a Attribute> {
    let file = entry.file;
    let names = || offered.iter().map(|attribute| &attribute.field.name);
    let found = &offered[file.find(name, "a column of these satellites", names())?];

    if names().filter(|name| **name == found.field.name).count() > 1 {
        let message = format!(
            "two of these satellites have `{name}`; rename it in one source, keeping its `header`"
        );
        return Err(file.error(name, message));
    }

    Ok(found)
}
