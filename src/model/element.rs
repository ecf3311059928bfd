//! Hubs, links, satellites and references: one type, because one path loads them all.

use std::ops::Range;
use std::sync::Arc;

use super::{HashKeys, Ident, SetRule};
use crate::value::Type;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Hub,
    Link,
    Counter,
    Transactional,
    Satellite,
    MultiActive,
    Tracking,
    Reference,
}

impl Kind {
    pub fn is_link(self) -> bool {
        matches!(self, Kind::Link | Kind::Counter | Kind::Transactional)
    }

    /// A row is a version of its key: it has `seq`, `hashdiff` and `deleted`.
    pub fn is_versioned(self) -> bool {
        matches!(self, Kind::Satellite | Kind::MultiActive | Kind::Tracking | Kind::Reference)
    }

    /// It is a plain set of keys, which several sources may add to.
    pub fn is_set(self) -> bool {
        matches!(self, Kind::Hub | Kind::Link)
    }

    /// What a snapshot lacks is countered or deleted in it.
    pub fn notices_absence(self) -> bool {
        matches!(self, Kind::Counter | Kind::Satellite | Kind::MultiActive | Kind::Reference)
    }

    pub fn has_hashdiff(self) -> bool {
        self.is_versioned() || self == Kind::Transactional
    }

    pub fn has_ghost(self) -> bool {
        !matches!(self, Kind::Counter | Kind::Transactional | Kind::Reference)
    }

    pub fn name(self) -> &'static str {
        match self {
            Kind::Hub => "hub",
            Kind::Link => "link",
            Kind::Counter => "counter link",
            Kind::Transactional => "transactional link",
            Kind::Satellite => "satellite",
            Kind::MultiActive => "multi-active satellite",
            Kind::Tracking => "tracking satellite",
            Kind::Reference => "reference",
        }
    }

    pub fn prefix(self) -> &'static str {
        match self {
            Kind::Hub => "hub_",
            Kind::Reference => "ref_",
            _ if self.is_link() => "link_",
            _ => "sat_",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Field {
    pub name: Ident,
    pub ty: Type,
}

/// A hub's part in a link.
#[derive(Clone, Debug)]
pub struct Role {
    pub name: Ident,
    /// The link's column for the hub's hash key.
    pub hk: Ident,
    pub hub: Arc<Element>,
    pub optional: bool,
    /// Where the hub's key stands among the link's fields.
    pub fields: Range<usize>,
}

#[derive(Debug)]
pub struct Element {
    pub name: Ident,
    pub kind: Kind,
    pub table: Ident,
    /// The column of its hash key.
    pub hk: Ident,
    /// The rules of that key, if they are another tool's.
    pub hash_keys: Option<HashKeys>,
    /// Every source whose loads write to it.
    pub sources: Vec<Ident>,
    /// The sources that its own `from` names.
    pub from: Vec<Ident>,
    /// A satellite's hub or link.
    pub parent: Option<Arc<Element>>,
    /// A link's hubs.
    pub roles: Vec<Role>,
    /// What it takes from a source, under the staging names: the business key, then the payload.
    pub fields: Vec<Field>,
    /// The part of the business key that its own table stores. The payload follows it.
    pub key: Range<usize>,
    pub ignore_case: bool,
    /// The fields in the hashdiff, in the order of their names.
    pub tracked: Vec<usize>,
    /// The field that stores the source's `order_by`.
    pub order: Option<usize>,
    /// Which of a key's rows form one set. Only a multi-active satellite can have `Batch`.
    pub set: SetRule,
    pub end_date: bool,
    /// The fields of the driving key. Without one it is empty.
    pub driving: Vec<usize>,
}

/// The table that holds a field's value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Place {
    Own,
    /// A satellite's hub or link.
    Parent,
    /// The hub of this role, of the link or of the satellite's link.
    Hub(usize),
}

/// A field as a reader sees it.
#[derive(Clone, Debug)]
pub struct Visible {
    pub name: Ident,
    pub ty: Type,
    pub field: usize,
    pub place: Place,
    /// Its column in that place.
    pub column: Ident,
}

impl Element {
    /// The element that defines the hash key: a satellite's parent, or else itself.
    pub fn keyed(&self) -> &Element {
        self.parent.as_deref().unwrap_or(self)
    }

    pub fn business_key(&self) -> Range<usize> {
        0..self.key.end
    }

    pub fn payload(&self) -> Range<usize> {
        self.key.end..self.fields.len()
    }

    /// The fields that its own table stores.
    pub fn stored(&self) -> Range<usize> {
        self.key.start..self.fields.len()
    }

    pub fn names(&self, fields: impl IntoIterator<Item = usize>) -> impl Iterator<Item = &Ident> {
        fields.into_iter().map(|field| &self.fields[field].name)
    }

    /// The elements that must hold a key before this one may: each with where its key stands among the fields.
    pub fn parents(&self) -> Vec<(&Arc<Element>, Range<usize>)> {
        let hubs = self.roles.iter().map(|role| (&role.hub, role.fields.clone()));
        self.parent.iter().map(|parent| (parent, self.business_key())).chain(hubs).collect()
    }

    /// Whether letter case does not count in this field of the business key.
    #[inline]
    pub fn folds(&self, field: usize) -> bool {
        let keyed = self.keyed();
        let role = keyed.roles.iter().find(|role| role.fields.contains(&field));
        role.map_or(keyed.ignore_case && keyed.key.contains(&field), |role| role.hub.ignore_case)
    }

    /// Whether this field of the business key is hashed by another tool's rules, here or in its hub.
    pub fn has_peer_rules(&self, field: usize) -> bool {
        let keyed = self.keyed();
        match keyed.roles.iter().find(|role| role.fields.contains(&field)) {
            Some(role) => role.hub.hash_keys.is_some(),
            None => keyed.hash_keys.is_some() && keyed.key.contains(&field),
        }
    }

    /// The roles of the driving key, each with its number.
    pub fn driving_roles(&self) -> impl Iterator<Item = (usize, &Role)> {
        self.keyed().roles.iter().enumerate().filter(|(_, role)| self.driving.contains(&role.fields.start))
    }

    /// The element whose table is that place.
    pub fn holder(&self, place: Place) -> &Element {
        match place {
            Place::Own => self,
            Place::Parent => self.keyed(),
            Place::Hub(role) => &self.keyed().roles[role].hub,
        }
    }

    /// It is a hub whose key has one part.
    pub fn is_keyed_by_one(&self) -> bool {
        self.kind == Kind::Hub && self.fields.len() == 1
    }

    /// Where any one field is found.
    pub fn locate(&self, field: usize) -> Visible {
        let Field { name, ty } = self.fields[field].clone();
        let (place, column) = match self.keyed().roles.iter().enumerate().find(|(_, role)| role.fields.contains(&field))
        {
            Some((index, role)) => (Place::Hub(index), role.hub.fields[field - role.fields.start].name.clone()),
            None if field < self.key.start => (Place::Parent, name.clone()),
            None => (Place::Own, name.clone()),
        };
        Visible { name, ty, field, place, column }
    }

    /// The fields, each name once. A name that stands twice is read where it is surest to have its value.
    pub fn visible(&self) -> Vec<Visible> {
        let doubt = |v: &Visible| (matches!(v.place, Place::Hub(role) if self.keyed().roles[role].optional), v.place);
        let mut visible: Vec<Visible> = Vec::new();
        for next in (0..self.fields.len()).map(|field| self.locate(field)) {
            match visible.iter_mut().find(|seen| seen.name == next.name) {
                Some(seen) if doubt(&next) < doubt(seen) => *seen = Visible { field: seen.field, ..next },
                Some(_) => {}
                None => visible.push(next),
            }
        }
        visible
    }

    /// The type of its hash key's column.
    pub fn hk_type(&self) -> Type {
        if self.hash_keys.is_some_and(HashKeys::is_hex) { Type::Text } else { Type::Bytea }
    }
}
