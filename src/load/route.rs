//! Which tables a source's rows are compared with.
//!
//! No orphan can exist, so a key that a satellite or link holds is already in its parents. Only the leaves are compared
//! row by row; their new keys alone go on to the parents.

use std::ops::Range;

use crate::model::{Element, Kind, Model, Source};

pub struct Route<'a> {
    /// Parents first.
    pub targets: Vec<&'a Element>,
    pub feeds: Vec<Feed>,
    /// Whether new keys go on to the parents. If not, every table has feeds of its own.
    pub propagates: bool,
}

/// One way in which each row says something of a target.
pub struct Feed {
    pub target: usize,
    /// The source's column for each field, and last that of the record source, if it has one.
    pub columns: Vec<usize>,
    pub keys: Vec<Key>,
    /// It is an optional role's hub: an empty key says nothing.
    pub optional: bool,
    /// A CDC deletion is meant for it.
    pub takes_deletions: bool,
}

/// A business key among a feed's fields.
pub struct Key {
    pub fields: Range<usize>,
    /// Its columns, less the constants: a collision code alone is no key.
    pub columns: Vec<usize>,
    pub optional: bool,
}

impl<'a> Route<'a> {
    /// For a load. Another tool's hashes can collide, which shows only if every key is compared.
    pub fn lean(model: &'a Model, source: &'a Source) -> Self {
        Route::new(model, source, model.hash_keys().is_none(), |_| true)
    }

    /// Every row to each of the chosen tables.
    pub fn direct(model: &'a Model, source: &'a Source, chosen: impl Fn(&Element) -> bool) -> Self {
        Route::new(model, source, false, chosen)
    }

    fn new(model: &'a Model, source: &'a Source, propagates: bool, chosen: impl Fn(&Element) -> bool) -> Self {
        let fed: Vec<&Element> = model.fed_by(source).map(|element| &**element).collect();
        let mut route = Route {
            targets: fed.iter().copied().filter(|element| chosen(element)).collect(),
            feeds: vec![],
            propagates,
        };
        let has_satellite = |parent: &Element| {
            fed.iter().any(|child| child.parent.as_ref().is_some_and(|own| own.table == parent.table))
        };
        let roles = || {
            fed.iter().flat_map(|link| {
                link.roles.iter().map(|role| (role, source.columns_of(link)[role.fields.clone()].to_vec()))
            })
        };
        for &element in &fed {
            let columns = source.columns_of(element);
            let is_role =
                || roles().any(|(role, key)| role.hub.table == element.table && !role.optional && key == columns);
            let is_implied = element.kind.is_set() && (has_satellite(element) || is_role());
            let has_own_columns =
                element.kind != Kind::Hub || has_satellite(element) || element.from.contains(&source.name);
            if has_own_columns && !(propagates && is_implied) {
                route.add(source, element, columns, false);
            }
        }
        roles()
            .filter(|_| !propagates)
            .for_each(|(role, columns)| route.add(source, &role.hub, columns, role.optional));
        route
    }

    fn add(&mut self, source: &Source, element: &Element, mut columns: Vec<usize>, optional: bool) {
        let Some(target) = self.target(element) else { return };
        let key = |fields: Range<usize>, optional| {
            let varying: Vec<usize> =
                columns[fields.clone()].iter().copied().filter(|&column| source.constant(column).is_none()).collect();
            Key { columns: if varying.is_empty() { columns[fields.clone()].into() } else { varying }, fields, optional }
        };
        let keys = match &element.keyed().roles[..] {
            [] => vec![key(element.business_key(), optional)],
            roles => roles.iter().map(|role| key(role.fields.clone(), role.optional)).collect(),
        };
        columns.extend(source.rsrc_column());
        let takes_deletions = source.deletes_from(element);
        if !self.feeds.iter().any(|feed| (feed.target, &feed.columns, feed.optional) == (target, &columns, optional)) {
            self.feeds.push(Feed { target, columns, keys, optional, takes_deletions });
        }
    }

    pub fn target(&self, element: &Element) -> Option<usize> {
        self.targets.iter().position(|target| target.table == element.table)
    }
}
