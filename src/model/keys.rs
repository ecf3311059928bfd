//! Which of an element's fields are its key, and which other elements hold the parts of that key.

use super::element::{Element, Role};
use super::hash_keys::HashKeys;
use super::traits::Storage;
use crate::error::{list, quoted};
use crate::index::{FieldIndex, FieldRange, RoleIndex};
use crate::value::{Row, Type};

/// An element that must hold a key before its child may.
pub struct Parent<'a> {
    pub element: &'a Element,
    /// Where its business key stands among the child's fields.
    pub fields: FieldRange,
    /// Which of the child's [stored roles](Element::stored_roles) has its hash key, unless the two share theirs.
    pub role: Option<RoleIndex>,
}

impl Element {
    /// The element whose key it describes: a satellite's parent, or else itself.
    #[inline]
    pub fn keyed(&self) -> &Element {
        match self.parent() {
            Some(parent) => parent,
            None => self,
        }
    }

    /// The element that defines its hash key. That is [`Element::keyed`], unless each period has a key of its own.
    #[inline]
    pub fn hash_owner(&self) -> &Element {
        match self.validity() {
            Some(_) => self,
            None => self.keyed(),
        }
    }

    #[inline]
    pub fn all_fields(&self) -> FieldRange {
        FieldRange::new(0..self.fields.len())
    }

    #[inline]
    pub fn business_key(&self) -> FieldRange {
        FieldRange::new(0..self.own_key.end().0)
    }

    #[inline]
    pub fn payload(&self) -> FieldRange {
        FieldRange::new(self.own_key.end().0..self.fields.len())
    }

    /// The fields that its own table stores.
    pub fn own_fields(&self) -> FieldRange {
        FieldRange::new(self.own_key.start().0..self.fields.len())
    }

    /// The fields that its hash key is computed from.
    #[inline]
    pub fn identifying_fields(&self) -> FieldRange {
        match self.storage() {
            // Counter records count equal rows, so other values make another key.
            Storage::Counters => self.all_fields(),
            Storage::Keys | Storage::Transactions | Storage::Versions => self.business_key(),
        }
    }

    /// A satellite's hub or link, or a link's hubs.
    pub fn parents(&self) -> Vec<Parent<'_>> {
        if let Some(parent) = self.parent()
            && self.validity().is_none()
        {
            return vec![Parent {
                element: parent,
                fields: self.business_key(),
                role: None,
            }];
        }

        let parents = self
            .stored_roles()
            .iter_enumerated()
            .map(|(index, role)| Parent {
                element: &role.hub,
                fields: role.fields,
                role: Some(index),
            });
        parents.collect()
    }

    /// Its parents, and theirs.
    pub fn ancestors(&self) -> Vec<&Element> {
        let mut ancestors = Vec::new();

        for parent in self.parents() {
            ancestors.push(parent.element);
            ancestors.extend(parent.element.ancestors());
        }

        ancestors
    }

    /// The role whose hub's key this field is a part of, in a link or a link's satellite.
    #[inline]
    pub fn role_of(&self, field: FieldIndex) -> Option<(RoleIndex, &Role)> {
        let mut roles = self.keyed().roles().iter_enumerated();

        roles.find(|(_, role)| role.fields.contains(field))
    }

    /// The roles in the driving key.
    pub fn driving_roles(&self) -> impl Iterator<Item = (RoleIndex, &Role)> {
        let roles = self.keyed().roles().iter_enumerated();

        roles.filter(|(_, role)| self.driving_key().contains(&role.fields.start()))
    }

    /// Whether letter case does not count in this field.
    #[inline]
    pub fn ignores_case(&self, field: FieldIndex) -> bool {
        self.key_owner(field).is_some_and(|owner| owner.ignore_case)
    }

    /// Whether this field is hashed by another tool's rules, here or in its hub.
    pub fn has_peer_rules(&self, field: FieldIndex) -> bool {
        self.key_owner(field)
            .is_some_and(|owner| owner.hash_keys.is_some())
    }

    /// The element that has this field in its `own_key`.
    #[inline]
    fn key_owner(&self, field: FieldIndex) -> Option<&Element> {
        if let Some((_, role)) = self.role_of(field) {
            return Some(&role.hub);
        }

        let keyed = self.keyed();
        keyed.own_key.contains(field).then_some(keyed)
    }

    /// Whether it is a hub whose key has one part, so that one value gives its hash key.
    pub fn is_keyed_by_one(&self) -> bool {
        self.is_hub() && self.fields.len() == 1
    }

    /// A row's key for a message: `customer_no="C001"`.
    pub fn describe_key(&self, fields: &Row) -> String {
        self.describe_fields(self.identifying_fields().iter(), fields)
    }

    pub fn describe_fields(
        &self,
        chosen: impl Iterator<Item = FieldIndex>,
        fields: &Row,
    ) -> String {
        list(chosen.map(|field| {
            let value = fields.get(field).map_or("NULL".into(), quoted);
            format!("{}={value}", self.fields[field].name)
        }))
    }

    /// The type of its hash key's column.
    #[inline]
    pub fn hk_type(&self) -> Type {
        if self.hash_keys.is_some_and(HashKeys::is_hex) {
            Type::Text
        } else {
            Type::Bytea
        }
    }
}
