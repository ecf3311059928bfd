//! A point-in-time table.

use std::sync::Arc;

use super::entry::Entry;
use super::instants;
use crate::error::Result;
use crate::model::element::Element;
use crate::model::mart::Pit;
use crate::model::spec;

pub fn resolve(entry: &Entry<spec::Pit>, elements: &[Arc<Element>]) -> Result<Pit> {
    let Entry { file, spec, .. } = *entry;

    let is_hub_or_link = |element: &Element| element.is_hub() || element.is_link();
    let of = file.find_element(&spec.of, "a hub or link", elements, is_hub_or_link)?;

    let satellites = satellites(entry, &of, elements)?;
    if satellites.is_empty() {
        let message = format!(
            "a PIT points into satellites; give `{}` one without `valid`",
            of.name
        );
        return Err(entry.error(message));
    }

    Ok(Pit {
        table: entry.name.affixed("pit_", ""),
        of,
        satellites,
        instants: instants::resolve(file, &spec.at, &spec.schedule)?,
    })
}

/// The listed satellites, or else all of the parent's that have no periods.
fn satellites(
    entry: &Entry<spec::Pit>,
    parent: &Element,
    elements: &[Arc<Element>],
) -> Result<Vec<Arc<Element>>> {
    let Entry { file, spec, .. } = *entry;
    let fits = |element: &Element| element.is_satellite_of(parent) && element.validity().is_none();

    let Some(names) = &spec.satellites else {
        return Ok(elements
            .iter()
            .filter(|element| fits(element))
            .cloned()
            .collect());
    };

    let what = format!("a satellite of `{}`, without `valid`", parent.name);
    let names = file.distinct(names)?.iter();
    names
        .map(|name| file.find_element(name, &what, elements, fits))
        .collect()
}
