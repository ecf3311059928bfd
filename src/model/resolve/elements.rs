//! Hubs, links, satellites and references. A key's type comes from the sources that feed it.

use std::sync::Arc;

use super::objects::Objects;
use super::{Entry, section};
use crate::error::Result;
use crate::model::spec::{self, Names, Text};
use crate::model::yaml::{At, Either, File, Scalar};
use crate::model::{Element, Field, HashKeys, Ident, Kind, Role, SetRule, Source};
use crate::value::Type;

struct Resolver<'a> {
    sources: &'a [Source],
    hash_keys: Option<HashKeys>,
    hubs: Vec<Entry<'a, spec::Hub>>,
    links: Vec<Entry<'a, spec::Link>>,
    satellites: Vec<Entry<'a, spec::Satellite>>,
    done: Vec<Arc<Element>>,
}

/// A source, with the line that names it.
#[derive(Clone, Copy)]
struct Feeder<'a> {
    source: &'a Source,
    file: &'a File,
    at: &'a Text,
}

/// A column that a feeder must have, with the line that names it.
struct Need<'a> {
    feeder: Feeder<'a>,
    file: &'a File,
    column: &'a Text,
}

struct RoleSpec<'a> {
    hub: usize,
    name: Text,
    /// The key's columns, and the file that lists them.
    key: (&'a File, &'a [Text]),
    optional: bool,
}

pub fn resolve(
    files: &[File],
    sources: &[Source],
    hash_keys: Option<HashKeys>,
    objects: &mut Objects,
) -> Result<Vec<Arc<Element>>> {
    let mut resolver = Resolver {
        sources,
        hash_keys,
        hubs: section(files, |model| &model.hubs)?,
        links: section(files, |model| &model.links)?,
        satellites: section(files, |model| &model.satellites)?,
        done: Vec::new(),
    };
    for satellite in &resolver.satellites {
        let parents = resolver.hubs.iter().map(|hub| &hub.name).chain(resolver.links.iter().map(|link| &link.name));
        satellite.file.find(&satellite.spec.of, "a hub or link", parents)?;
    }
    macro_rules! add {
        ($entries:expr, $build:ident) => {
            for entry in $entries {
                let element = resolver.$build(entry)?;
                objects.add_element(entry, &element)?;
                resolver.done.push(Arc::new(element));
            }
        };
    }
    add!(&resolver.hubs, hub);
    add!(&resolver.links, link);
    add!(&resolver.satellites, satellite);
    add!(&section(files, |model| &model.references)?, reference);
    Ok(resolver.done)
}

fn blank(name: &Ident, kind: Kind, from: &[Feeder], feeders: &[Feeder]) -> Element {
    let names = |feeders: &[Feeder]| {
        let mut names: Vec<Ident> = feeders.iter().map(|feeder| feeder.source.name.clone()).collect();
        names.sort();
        names.dedup();
        names
    };
    Element {
        name: name.clone(),
        kind,
        table: name.affixed(kind.prefix(), ""),
        hk: name.affixed("", "_hk"),
        hash_keys: None,
        sources: names(feeders),
        from: names(from),
        parent: None,
        roles: vec![],
        fields: vec![],
        key: 0..0,
        ignore_case: false,
        tracked: vec![],
        order: None,
        set: SetRule::Version,
        end_date: false,
        driving: vec![],
    }
}

/// The one type that holds what every feeder delivers.
fn field(file: &File, name: &Text, needs: &[Need]) -> Result<Field> {
    let mut found: Option<(Type, &Source)> = None;
    for Need { feeder, file, column } in needs {
        let source = feeder.source;
        let place = Some(feeder.file.place(feeder.at)).filter(|place| *place != file.place(column));
        let what = format!(
            "a column of source `{}`{}",
            source.name,
            place.map_or(String::new(), |place| format!(" (named at {place})"))
        );
        let ty = source.columns[file.find(column, &what, source.columns.iter().map(|column| &column.name))?].ty;
        // Text holds `007`, which a number cannot tell from 7.
        let fits = |a: Type, b: Type| a.widens_to(b) && (a == b || b != Type::Text);
        match found {
            Some((held, _)) if fits(ty, held) => {}
            Some((held, other)) if !fits(held, ty) => {
                return Err(file.error(column, format!(
                    "`{column}` is {ty} in source `{}`, but the same key is {held} in source `{}`; give both one type",
                    source.name, other.name
                )));
            }
            _ => found = Some((ty, source)),
        }
    }
    Ok(Field { name: file.ident(name)?, ty: found.map_or(Type::Text, |(ty, _)| ty) })
}

fn fields<'a>(file: &'a File, names: &'a [Text], feeders: &[Feeder<'a>]) -> Result<Vec<Field>> {
    let needs = |column| feeders.iter().map(|&feeder| Need { feeder, file, column }).collect::<Vec<_>>();
    names.iter().map(|name| field(file, name, &needs(name))).collect()
}

impl<'a> Resolver<'a> {
    fn feeder(&self, file: &'a File, at: &'a Text) -> Result<Feeder<'a>> {
        let source = &self.sources[file.find(at, "a source", self.sources.iter().map(|source| &source.name))?];
        Ok(Feeder { source, file, at })
    }

    /// The sources in a hub's or link's `from`, and those of its satellites.
    fn feeders(
        &self,
        name: &Ident,
        file: &'a File,
        from: &'a Option<Names>,
    ) -> Result<(Vec<Feeder<'a>>, Vec<Feeder<'a>>)> {
        let own = file.distinct(from.as_ref())?.iter().map(|at| self.feeder(file, at)).collect::<Result<Vec<_>>>()?;
        let satellites = self.satellites.iter().filter(|satellite| **satellite.spec.of == **name);
        let all = own
            .iter()
            .copied()
            .map(Ok)
            .chain(satellites.map(|s| self.feeder(s.file, &s.spec.from)))
            .collect::<Result<_>>()?;
        Ok((own, all))
    }

    fn role(&self, file: &'a File, form: &'a At<Either<Scalar, spec::Role>>) -> Result<RoleSpec<'a>> {
        let (hub, spec) = match &**form {
            Either::Short(name) => (At { value: name.clone(), place: form.place }, None),
            Either::Long(spec) => (spec.hub.clone(), Some(spec)),
        };
        let index = file.find(&hub, "a hub", self.hubs.iter().map(|hub| &hub.name))?;
        let own = &self.hubs[index];
        let key = match spec.and_then(|spec| spec.key.as_ref()) {
            Some(key) if key.len() != own.spec.key.len() => {
                return Err(file
                    .error(form, format!("the key of hub `{hub}` has {} part(s); list as many", own.spec.key.len())));
            }
            Some(key) => (file, &**key),
            None => (own.file, &*own.spec.key),
        };
        let name = spec.and_then(|spec| spec.name.clone()).unwrap_or(hub);
        Ok(RoleSpec { hub: index, name, key, optional: spec.is_some_and(|spec| spec.optional) })
    }

    fn hub(&self, entry: &Entry<'a, spec::Hub>) -> Result<Element> {
        let Entry { file, spec, .. } = *entry;
        let key = file.distinct(&spec.key)?;
        let (from, direct) = self.feeders(&entry.name, file, &spec.from)?;
        let mut uses: Vec<_> = direct.into_iter().map(|feeder| (feeder, (file, key))).collect();
        for link in &self.links {
            let (_, feeders) = self.feeders(&link.name, link.file, &link.spec.from)?;
            for form in link.spec.hubs.iter() {
                let role = self.role(link.file, form)?;
                if self.hubs[role.hub].name == entry.name {
                    uses.extend(feeders.iter().map(|&feeder| (feeder, role.key)));
                }
            }
        }
        if key.is_empty() || uses.is_empty() {
            return Err(entry.error(
                "a hub needs a `key`, and a source that feeds it: its own `from`, or that of a link or satellite",
            ));
        }
        if spec.ignore_case && self.hash_keys.is_some_and(|keys| !keys.ignores_case()) {
            return Err(entry.error(
                "letter case counts under the model's `hash_keys`; remove `ignore_case`, and derive the key by `upper` if the other tool's stage does",
            ));
        }
        let part = |(n, name)| {
            let needs: Vec<_> =
                uses.iter().map(|&(feeder, (file, key))| Need { feeder, file, column: &key[n] }).collect();
            field(file, name, &needs)
        };
        let hub = Element {
            fields: key.iter().enumerate().map(part).collect::<Result<_>>()?,
            key: 0..key.len(),
            hash_keys: self.hash_keys,
            ignore_case: spec.ignore_case || self.hash_keys.is_some_and(HashKeys::ignores_case),
            ..blank(&entry.name, Kind::Hub, &from, &uses.iter().map(|(feeder, _)| *feeder).collect::<Vec<_>>())
        };
        check_peer_types(entry, hub)
    }

    fn link(&self, entry: &Entry<'a, spec::Link>) -> Result<Element> {
        let Entry { file, spec, .. } = *entry;
        let kind = match spec.kind {
            spec::LinkKind::Standard => Kind::Link,
            spec::LinkKind::Counter => Kind::Counter,
            spec::LinkKind::Transactional => Kind::Transactional,
        };
        let (from, feeders) = self.feeders(&entry.name, file, &spec.from)?;
        let mut link = blank(&entry.name, kind, &from, &feeders);
        for form in spec.hubs.iter() {
            let RoleSpec { hub, name, key, optional } = self.role(file, form)?;
            let (hub, start) = (self.done[hub].clone(), link.fields.len());
            if link.roles.iter().any(|role| *role.name == **name) {
                return Err(file.error(
                    form,
                    format!("the role `{name}` stands twice; name one with `as`, and give it its own `key`"),
                ));
            }
            for (column, part) in key.1.iter().zip(&hub.fields) {
                link.fields.push(Field { name: key.0.ident(column)?, ty: part.ty });
            }
            let name = file.ident(&name)?;
            link.roles.push(Role {
                hk: name.affixed("", "_hk"),
                name,
                hub,
                optional,
                fields: start..link.fields.len(),
            });
        }
        let (key, columns) = (file.distinct(spec.key.as_ref())?, file.distinct(spec.columns.as_ref())?);
        link.key = link.fields.len()..link.fields.len() + key.len();
        link.fields.extend(fields(file, key, &feeders)?.into_iter().chain(fields(file, columns, &feeders)?));
        link.hash_keys = self.hash_keys.filter(|_| kind != Kind::Counter);
        link.ignore_case = link.hash_keys.is_some_and(HashKeys::ignores_case);
        track(&mut link, &[]);
        let problem = if self.hubs.iter().any(|hub| hub.name == entry.name) {
            "a hub has this name too; rename one, so that `of` can tell them apart"
        } else if link.roles.is_empty() {
            "a link needs `hubs`; list at least one"
        } else if feeders.is_empty() {
            "no source feeds this link; add `from`"
        } else if kind == Kind::Link && !columns.is_empty() {
            "a standard link has no `columns`; put them into a satellite, or write `kind: counter` or `kind: transactional`"
        } else if kind != Kind::Link && link.sources.len() > 1 {
            "a counter or transactional link and its satellites have one source; make a link for each"
        } else if kind == Kind::Counter && !feeders[0].source.is_snapshot() {
            "a counter link needs `delivery: snapshot`, to see what is gone; for a delta use a transactional link or a satellite"
        } else if kind == Kind::Counter && feeders[0].source.order_by.is_some() {
            "a counter link would count every version that `order_by` allows as a row; feed it from a source without that"
        } else {
            return check_peer_types(entry, link);
        };
        Err(entry.error(problem))
    }

    fn satellite(&self, entry: &Entry<'a, spec::Satellite>) -> Result<Element> {
        let Entry { file, spec, .. } = *entry;
        let kind = match spec.kind {
            spec::SatelliteKind::Standard => Kind::Satellite,
            spec::SatelliteKind::MultiActive => Kind::MultiActive,
            spec::SatelliteKind::Tracking => Kind::Tracking,
        };
        let parent =
            self.done[file.find(&spec.of, "a hub or link", self.done.iter().map(|element| &element.name))?].clone();
        let (feeder, end) = (self.feeder(file, &spec.from)?, parent.key.end);
        let mut satellite = Element {
            hk: parent.hk.clone(),
            hash_keys: parent.hash_keys,
            fields: parent.fields[..end].to_vec(),
            key: end..end,
            set: set_rule(entry, feeder.source)?,
            end_date: spec.end_date,
            driving: driving_key(file, file.distinct(spec.driving_key.as_ref())?, &parent)?,
            parent: Some(parent.clone()),
            ..blank(&entry.name, kind, &[feeder], &[feeder])
        };
        payload(&mut satellite, feeder, &spec.columns, &spec.untracked)?;
        let problem = if parent.kind == Kind::Counter {
            "a counter link's key changes with its values, so it takes no satellite; add these to its `columns`, or use a standard link"
        } else if kind == Kind::Tracking && !satellite.payload().is_empty() {
            "a tracking satellite has no columns; put them into a satellite of their own"
        } else if kind == Kind::MultiActive && satellite.tracked.is_empty() {
            "a multi-active satellite needs `columns`"
        } else if kind != Kind::Satellite && !satellite.driving.is_empty() {
            "`driving_key` goes with a standard satellite; remove it, or `kind`"
        } else {
            return Ok(satellite);
        };
        Err(entry.error(problem))
    }

    fn reference(&self, entry: &Entry<'a, spec::Reference>) -> Result<Element> {
        let Entry { file, spec, .. } = *entry;
        let (feeder, key) = (self.feeder(file, &spec.from)?, file.distinct(&spec.key)?);
        if key.is_empty() {
            return Err(entry.error("a reference needs a `key`; list its columns"));
        }
        let mut reference = Element {
            fields: fields(file, key, &[feeder])?,
            key: 0..key.len(),
            end_date: spec.end_date,
            ..blank(&entry.name, Kind::Reference, &[feeder], &[feeder])
        };
        payload(&mut reference, feeder, &spec.columns, &spec.untracked)?;
        Ok(reference)
    }
}

/// With `order_by` or `cdc`, a key's rows may be one set or several versions of it, and a wrong guess loses members.
fn set_rule(entry: &Entry<spec::Satellite>, source: &Source) -> Result<SetRule> {
    let is_multi_active = entry.spec.kind == spec::SatelliteKind::MultiActive;

    if let Some(set) = &entry.spec.set {
        if !is_multi_active {
            return Err(entry.file.error(set, "`set` goes with `kind: multi_active`; remove it, or add that"));
        }
        return Ok(set.value);
    }

    let is_ambiguous = source.order_by.is_some() || source.operation().is_some();
    if is_multi_active && is_ambiguous {
        let cause = if source.order_by.is_some() { "`order_by`" } else { "`delivery: cdc`" };
        return Err(entry.error(format!(
            "source `{}` has {cause}, so this multi-active satellite must say which rows form a set: `set: batch` for \
             all of a key's rows in a batch, or `set: version` for those with the same `order_by` value; if a row \
             changes only one member, use a link with a `key` column, and a satellite of that link",
            source.name
        )));
    }

    Ok(SetRule::Version)
}

/// Adds a versioned element's columns, its untracked ones, and the source's `order_by`.
fn payload<'a>(
    element: &mut Element,
    feeder: Feeder<'a>,
    columns: &'a Option<Names>,
    untracked: &'a Option<Names>,
) -> Result<()> {
    let Feeder { source, file, .. } = feeder;
    element.fields.extend(fields(file, file.distinct(columns.as_ref())?, &[feeder])?);
    let mut left_out = fields(file, file.distinct(untracked.as_ref())?, &[feeder])?;
    let order = source.order_by.filter(|_| element.kind != Kind::Tracking).map(|column| &source.columns[column]);
    let position =
        |element: &Element, name: &Ident| element.stored().find(|&field| element.fields[field].name == *name);
    if let Some(order) = order.filter(|order| position(element, &order.name).is_none()) {
        left_out.push(Field { name: order.name.clone(), ty: order.ty });
    }
    for field in &left_out {
        if position(element, &field.name).is_none() {
            element.fields.push(field.clone());
        }
    }
    element.order = order.and_then(|order| position(element, &order.name));
    track(element, &left_out);
    Ok(())
}

fn track(element: &mut Element, left_out: &[Field]) {
    let mut tracked: Vec<usize> =
        element.payload().filter(|&field| !left_out.contains(&element.fields[field])).collect();
    tracked.sort_by_key(|&field| &element.fields[field].name);
    element.tracked = tracked;
}

fn driving_key(file: &File, names: &[Text], link: &Element) -> Result<Vec<usize>> {
    let mut driving = Vec::new();
    for name in names {
        if !link.kind.is_link() {
            return Err(file.error(name, "`driving_key` is for a satellite of a link; remove it"));
        }
        let known = link.roles.iter().map(|role| &role.name).chain(link.names(link.key.clone()));
        let found = file.find(name, &format!("a role or `key` column of link `{}`", link.name), known)?;
        match link.roles.get(found) {
            Some(role) if role.optional => {
                return Err(file.error(
                    name,
                    format!(
                        "`{name}` is optional, so all unknown keys would share one partner; drive by a required role"
                    ),
                ));
            }
            Some(role) => driving.extend(role.fields.clone()),
            None => driving.push(link.key.start + found - link.roles.len()),
        }
    }
    driving.sort();
    Ok(driving)
}

/// The other tools hash PostgreSQL's text of a value, which for some types the value alone does not settle.
fn check_peer_types<T>(entry: &Entry<T>, element: Element) -> Result<Element> {
    let unsettled = |field: &&Field| matches!(field.ty, Type::Numeric(None) | Type::Double | Type::Jsonb);
    match element.fields[element.key.clone()].iter().find(unsettled) {
        Some(Field { name, ty }) if element.hash_keys.is_some() => Err(entry.error(format!(
            "under `hash_keys`, `{name}` cannot be {ty}; declare it as text, or as numeric with its scale"
        ))),
        _ => Ok(element),
    }
}
