//! Dimensions, PITs and bridges.

use std::sync::Arc;

use super::objects::Objects;
use super::{Entry, section};
use crate::error::Result;
use crate::model::spec::{self, Names, Text};
use crate::model::yaml::{At, Either, File};
use crate::model::{Attribute, Bridge, Dimension, Element, Field, Ident, Instants, Kind, Model, Pit, Role, Scd, Step};
use crate::value::time::Span;
use crate::value::{Ldts, Type};

pub fn resolve(files: &[File], model: &mut Model, objects: &mut Objects) -> Result<()> {
    macro_rules! add {
        ($section:ident, $build:ident) => {
            for entry in section(files, |model| &model.$section)? {
                let mart = $build(&entry, &model.elements)?;
                objects.add_table(&entry, &mart.layout())?;
                model.$section.push(mart);
            }
        };
    }
    add!(dimensions, dimension);
    add!(pits, pit);
    add!(bridges, bridge);
    Ok(())
}

fn element(
    file: &File,
    name: &Text,
    what: &str,
    among: &[Arc<Element>],
    fits: impl Fn(&Element) -> bool,
) -> Result<Arc<Element>> {
    let fitting: Vec<_> = among.iter().filter(|element| fits(element)).collect();
    Ok(fitting[file.find(name, what, fitting.iter().map(|element| &element.name))?].clone())
}

fn is_child(element: &Element, parent: &Element) -> bool {
    element.parent.as_ref().is_some_and(|own| own.table == parent.table)
}

fn instant(file: &File, text: &Text) -> Result<Ldts> {
    Ldts::parse(text).map_err(|why| file.error(text, format!("`{text}` {why}")))
}

fn dimension(entry: &Entry<spec::Dimension>, elements: &[Arc<Element>]) -> Result<Dimension> {
    let Entry { file, spec, .. } = *entry;
    let fits = |element: &Element| element.kind == Kind::Satellite && element.keyed().kind == Kind::Hub;
    let satellite = |name| element(file, name, "a standard satellite of a hub", elements, fits);
    let satellites = file.distinct(&spec.from)?.iter().map(satellite).collect::<Result<Vec<_>>>()?;
    let hub = satellites
        .first()
        .and_then(|first| first.parent.clone())
        .filter(|hub| satellites.iter().all(|s| is_child(s, hub)));
    let name = |given: &Option<Text>, own| given.as_ref().map_or(Ok(Ident::own(own)), |name| file.ident(name));
    Ok(Dimension {
        table: entry.name.affixed("dim_", ""),
        hub: hub.ok_or_else(|| entry.error("`from` lists satellites of one hub; make a dimension for each hub"))?,
        attributes: attributes(entry, &satellites)?,
        satellites,
        validity: if spec.validity == spec::Validity::Date { Type::Date } else { Type::Timestamptz },
        open_end: match &spec.open_end {
            None => Some(Ldts::OPEN),
            Some(end) => end.as_ref().map(|end| instant(file, end)).transpose()?,
        },
        unknown_member: spec.unknown_member,
        sk: name(&spec.names.sk, "sk")?,
        version: name(&spec.names.version, "version")?,
        valid_from: name(&spec.names.valid_from, "valid_from")?,
        valid_to: name(&spec.names.valid_to, "valid_to")?,
        is_current: name(&spec.names.is_current, "is_current")?,
    })
}

/// The columns, in the order in which they stand in the file.
fn attributes(entry: &Entry<spec::Dimension>, satellites: &[Arc<Element>]) -> Result<Vec<Attribute>> {
    let Entry { file, spec, .. } = *entry;
    let offered: Vec<Attribute> = (satellites.iter().enumerate())
        .flat_map(|(n, s)| {
            s.payload().map(move |field| Attribute {
                field: s.fields[field].clone(),
                scd: Scd::Type2,
                from: (n, field),
            })
        })
        .collect();
    let lists = [
        (&spec.type0, Scd::Type0),
        (&spec.type1, Scd::Type1),
        (&spec.type1_current, Scd::Type1Current),
        (&spec.type2, Scd::Type2),
    ];
    let mut declared: Vec<(&Text, Scd, Option<&Text>)> = Vec::new();
    for (names, scd) in lists {
        declared.extend(file.distinct(names.as_ref())?.iter().map(|name| (name, scd, None)));
    }
    declared.extend(spec.type3.0.iter().map(|(name, previous)| (name, Scd::Type3, Some(previous))));
    declared.sort_by_key(|(name, ..)| name.place);
    if declared.is_empty() {
        return Ok(offered.into_iter().filter(|a| satellites[a.from.0].tracked.contains(&a.from.1)).collect());
    }
    let mut attributes: Vec<Attribute> = Vec::new();
    for (name, scd, previous) in declared {
        let found = &offered[file.find(name, "a column of these satellites", offered.iter().map(|a| &a.field.name))?];
        if offered.iter().filter(|other| other.field.name == found.field.name).count() > 1 {
            return Err(file.error(
                name,
                format!("two of these satellites have `{name}`; rename it in one source, keeping its `header`"),
            ));
        }
        if attributes.iter().any(|earlier| earlier.from == found.from) {
            return Err(file.error(name, format!("`{name}` has two types; keep one")));
        }
        attributes.push(Attribute { scd, ..found.clone() });
        if let Some(previous) = previous {
            let field = Field { name: file.ident(previous)?, ty: found.field.ty };
            attributes.push(Attribute { field, scd: Scd::Previous, from: found.from });
        }
    }
    Ok(attributes)
}

fn instants(file: &File, at: &Option<Names>, schedule: &Option<At<spec::Schedule>>) -> Result<Instants> {
    let age = |age: &Option<Text>| match age {
        None => Ok(Span(-1)),
        Some(age) if &***age == "forever" => Ok(Span(i64::MAX)),
        Some(age) => age.parse().map_err(|message: String| file.error(age, message + ", or the word forever")),
    };
    match (file.distinct(at.as_ref())?, schedule) {
        ([], Some(s)) if s.daily.is_some() || s.weekly.is_some() || s.monthly.is_some() => {
            Ok(Instants::Schedule { daily: age(&s.daily)?, weekly: age(&s.weekly)?, monthly: age(&s.monthly)? })
        }
        (_, Some(s)) => {
            Err(file
                .error(s, "give either `at`, or a `schedule` such as { daily: 31d, weekly: 26w, monthly: forever }"))
        }
        ([], None) => Ok(Instants::Loads),
        ([word], None) if &***word == "loads" => Ok(Instants::Loads),
        (listed, None) => listed.iter().map(|text| instant(file, text)).collect::<Result<_>>().map(Instants::Listed),
    }
}

fn pit(entry: &Entry<spec::Pit>, elements: &[Arc<Element>]) -> Result<Pit> {
    let Entry { file, spec, .. } = *entry;
    let of = element(file, &spec.of, "a hub or link", elements, |element| {
        element.kind == Kind::Hub || element.kind.is_link()
    })?;
    let named = |name| element(file, name, &format!("a satellite of `{}`", of.name), elements, |s| is_child(s, &of));
    let satellites: Vec<_> = match &spec.satellites {
        Some(names) => file.distinct(names)?.iter().map(named).collect::<Result<_>>()?,
        None => elements.iter().filter(|element| is_child(element, &of)).cloned().collect(),
    };
    if satellites.is_empty() {
        return Err(entry.error(format!("a PIT points into satellites; give `{}` one", of.name)));
    }
    let instants = instants(file, &spec.at, &spec.schedule)?;
    Ok(Pit { table: entry.name.affixed("pit_", ""), of, satellites, instants })
}

fn bridge(entry: &Entry<spec::Bridge>, elements: &[Arc<Element>]) -> Result<Bridge> {
    let Entry { file, spec, .. } = *entry;
    let mut hub = element(file, &spec.from, "a hub", elements, |element| element.kind == Kind::Hub)?;
    let (mut steps, mut taken) = (Vec::new(), Vec::<Ident>::new());
    for form in spec.path.iter() {
        let short;
        let step = match &**form {
            Either::Long(step) => step,
            Either::Short(name) => {
                short = spec::Step {
                    link: At { value: name.clone(), place: form.place },
                    from: None,
                    to: None,
                    effectivity: None,
                };
                &short
            }
        };
        let link = element(file, &step.link, "a link", elements, |element| element.kind.is_link())?;
        let role = |given: &Option<Text>, key: &str, roles: Vec<&Role>| match (given, &roles[..]) {
            (Some(name), _) => {
                Ok(roles[file.find(name, "a role that fits here", roles.iter().map(|role| &role.name))?].clone())
            }
            (None, [role]) => Ok((*role).clone()),
            (None, []) => Err(file
                .error(form, format!("link `{}` does not lead on from hub `{}`; check the path", link.name, hub.name))),
            (None, [role, ..]) => Err(file.error(
                form,
                format!("several roles fit; write {{ link: {}, {key}: {} }}, or another", link.name, role.name),
            )),
        };
        let leaves_by = |role: &Role| step.to.as_ref().is_some_and(|to| ***to == *role.name);
        let from = role(
            &step.from,
            "from",
            link.roles.iter().filter(|role| role.hub.table == hub.table && !leaves_by(role)).collect(),
        )?;
        let to = role(&step.to, "to", link.roles.iter().filter(|role| role.name != from.name).collect())?;
        let effectivity = effectivity(file, step, &link, elements)?;
        taken.extend(steps.is_empty().then(|| from.hk.clone()));
        // A path may pass a link or a hub twice.
        let mut column = |hk: &Ident| {
            let name = if taken.contains(hk) { hk.affixed("", &format!("_{}", steps.len() + 1)) } else { hk.clone() };
            taken.push(name.clone());
            name
        };
        let (link_hk, to_hk) = (column(&link.hk), column(&to.hk));
        hub = to.hub.clone();
        steps.push(Step { link, from, to, effectivity, link_hk, to_hk });
    }
    if !(1..=30).contains(&steps.len()) {
        return Err(entry.error("a bridge's `path` lists 1 to 30 links"));
    }
    let instants = instants(file, &spec.at, &spec.schedule)?;
    Ok(Bridge { table: entry.name.affixed("bridge_", ""), steps, instants })
}

/// The satellite that says when a link holds: the one named, or else the only one that can.
fn effectivity(
    file: &File,
    step: &spec::Step,
    link: &Element,
    elements: &[Arc<Element>],
) -> Result<Option<Arc<Element>>> {
    let can = |element: &Element| element.kind == Kind::Satellite && is_child(element, link);
    if let Some(name) = &step.effectivity {
        return element(file, name, "a standard satellite of this link", elements, can).map(Some);
    }
    let mut able: Vec<_> = elements.iter().filter(|element| can(element)).collect();
    if able.iter().any(|satellite| satellite.tracked.is_empty()) {
        able.retain(|satellite| satellite.tracked.is_empty());
    }
    match able[..] {
        [] | [_] => Ok(able.pop().cloned()),
        [first, ..] => Err(file.error(
            &step.link,
            format!(
                "several satellites could say when this link holds; write {{ link: {}, effectivity: {} }}, or another",
                link.name, first.name
            ),
        )),
    }
}
