//! A bridge: a path from a hub through some links.

use std::sync::Arc;

use super::entry::Entry;
use super::instants;
use super::satellite::is_standard;
use crate::error::Result;
use crate::model::element::{Element, Role};
use crate::model::ident::Ident;
use crate::model::mart::{Bridge, Step};
use crate::model::spec;
use crate::model::yaml::File;
use crate::model::yaml::forms::{At, Either, Scalar, Text};

/// Each link adds a column to the primary key, and PostgreSQL allows 32 there.
const MAX_STEPS: usize = 30;

pub fn resolve(entry: &Entry<spec::Bridge>, elements: &[Arc<Element>]) -> Result<Bridge> {
    let Entry { file, spec, .. } = *entry;
    let mut hub = file.find_element(&spec.from, "a hub", elements, Element::is_hub)?;

    let mut steps = Vec::new();
    for form in spec.path.iter() {
        let step = step(file, &long_form(form), &hub, elements)?;
        hub = step.to.hub.clone();
        steps.push(step);
    }

    if !(1..=MAX_STEPS).contains(&steps.len()) {
        return Err(entry.error(format!("a bridge's `path` lists 1 to {MAX_STEPS} links")));
    }
    number_repeated_columns(&mut steps);

    Ok(Bridge {
        table: entry.name.affixed("bridge_", ""),
        steps,
        instants: instants::resolve(file, &spec.at, &spec.schedule)?,
    })
}

fn long_form(form: &At<Either<Scalar, spec::Step>>) -> At<spec::Step> {
    let step = match &form.value {
        Either::Long(step) => step.clone(),
        Either::Short(link) => spec::Step {
            link: form.with(link.clone()),
            from: None,
            to: None,
            effectivity: None,
        },
    };

    form.with(step)
}

/// The step that leads on from `hub`.
fn step(
    file: &File,
    spec: &At<spec::Step>,
    hub: &Element,
    elements: &[Arc<Element>],
) -> Result<Step> {
    let link = file.find_element(&spec.link, "a link", elements, Element::is_link)?;
    let roles = RoleChoice {
        file,
        spec,
        link: &link,
        hub,
    };

    let is_named_exit = |role: &Role| {
        spec.to
            .as_ref()
            .is_some_and(|to| *to.as_str() == *role.name)
    };
    let can_enter = |role: &Role| role.hub.table == hub.table && !is_named_exit(role);
    let from = roles.choose("from", &spec.from, can_enter)?;
    let to = roles.choose("to", &spec.to, |role| role.name != from.name)?;

    Ok(Step {
        effectivity: effectivity(file, spec, &link, elements)?,
        link_hk: link.hk.clone(),
        to_hk: to.hk.clone(),
        link,
        from,
        to,
    })
}

/// Chooses the roles by which a step enters and leaves its link.
struct RoleChoice<'a> {
    file: &'a File,
    spec: &'a At<spec::Step>,
    link: &'a Element,
    /// Where the path has got to.
    hub: &'a Element,
}

impl RoleChoice<'_> {
    /// The role that is `given` under `key`, or else the only one that fits.
    fn choose(
        &self,
        key: &str,
        given: &Option<Text>,
        fits: impl Fn(&Role) -> bool,
    ) -> Result<Role> {
        let RoleChoice {
            file,
            spec,
            link,
            hub,
        } = *self;
        let roles: Vec<&Role> = link.roles().iter().filter(|role| fits(role)).collect();

        if let Some(name) = given {
            let names = roles.iter().map(|role| &role.name);
            return Ok(roles[file.find(name, "a role that fits here", names)?].clone());
        }

        let message = match roles[..] {
            [role] => return Ok(role.clone()),
            [] => format!(
                "link `{}` does not lead on from hub `{}`; check the path",
                link.name, hub.name
            ),
            [first, ..] => format!(
                "several roles fit; write {{ link: {}, {key}: {} }}, or another",
                link.name, first.name
            ),
        };
        Err(file.error(spec, message))
    }
}

/// The satellite that says when a link holds: the one named, or else the only one that can.
fn effectivity(
    file: &File,
    spec: &spec::Step,
    link: &Element,
    elements: &[Arc<Element>],
) -> Result<Option<Arc<Element>>> {
    let fits = |element: &Element| is_standard(element) && element.is_satellite_of(link);

    if let Some(name) = &spec.effectivity {
        let what = "a standard satellite of this link, without `valid`";
        return file.find_element(name, what, elements, fits).map(Some);
    }

    // A satellite with no columns is there for just this purpose, so it goes first.
    let mut candidates: Vec<_> = elements.iter().filter(|element| fits(element)).collect();
    let has_no_columns = |satellite: &&Arc<Element>| satellite.tracked.is_empty();
    if candidates.iter().any(has_no_columns) {
        candidates.retain(has_no_columns);
    }

    match candidates[..] {
        [] => Ok(None),
        [only] => Ok(Some(only.clone())),
        [first, ..] => {
            let message = format!(
                "several satellites could say when this link holds; write \
                 {{ link: {}, effectivity: {} }}, or another",
                link.name, first.name
            );
            Err(file.error(&spec.link, message))
        }
    }
}

/// A path may pass a link or a hub twice. The later column then ends with its step's number.
fn number_repeated_columns(steps: &mut [Step]) {
    let mut taken: Vec<Ident> = vec![steps[0].from.hk.clone()];

    for (number, step) in (1..).zip(steps) {
        for column in [&mut step.link_hk, &mut step.to_hk] {
            if taken.contains(column) {
                *column = column.affixed("", &format!("_{number}"));
            }
            taken.push(column.clone());
        }
    }
}
