//! Which table holds each of an element's fields.
//!
//! A satellite stores only its payload, and a link only its hubs' hash keys. To show a row with
//! its business keys, a reader joins the other tables.

use super::element::{Element, Field};
use super::ident::Ident;
use crate::expression::Expression;
use crate::index::{FieldIndex, RoleIndex};
use crate::value::Type;

/// The table that holds a field's value, nearest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Place {
    Own,
    /// A satellite's hub or link.
    Parent,
    /// The hub in this role, of the link or of the satellite's link.
    Hub(RoleIndex),
}

/// A field, with where its value is stored.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StoredField {
    pub name: Ident,
    pub ty: Type,
    pub field: FieldIndex,
    pub place: Place,
    /// Its column in that place.
    pub column: Ident,
}

impl From<StoredField> for Expression<StoredField> {
    fn from(field: StoredField) -> Self {
        let ty = field.ty;
        Expression::Column(field, ty)
    }
}

impl Element {
    /// The element whose table is that place.
    pub fn holder(&self, place: Place) -> &Element {
        match place {
            Place::Own => self,
            Place::Parent => self.keyed(),
            Place::Hub(role) => &self.keyed().roles()[role].hub,
        }
    }

    pub fn locate(&self, field: FieldIndex) -> StoredField {
        let Field { name, ty, .. } = self.fields[field].clone();

        let (place, column) = match self.role_of(field) {
            // A role may take the hub's key from columns with other names.
            Some((index, role)) => {
                let part = FieldIndex(field.0 - role.fields.start().0);
                (Place::Hub(index), role.hub.fields[part].name.clone())
            }
            None if self.own_fields().contains(field) => (Place::Own, name.clone()),
            None => (Place::Parent, name.clone()),
        };

        StoredField {
            name,
            ty,
            field,
            place,
            column,
        }
    }

    /// Every field, in the element's order.
    pub fn locate_all(&self) -> Vec<StoredField> {
        let fields = self.all_fields().iter();

        fields.map(|field| self.locate(field)).collect()
    }

    /// The fields as a reader sees them: each name once.
    ///
    /// Two hubs of a link may share a column, such as a tenant's code. That name is read from the
    /// nearest table that always has it.
    pub fn distinct_fields(&self) -> Vec<StoredField> {
        let mut distinct: Vec<StoredField> = Vec::new();

        for next in self.locate_all() {
            let Some(first) = distinct.iter_mut().find(|first| first.name == next.name) else {
                distinct.push(next);
                continue;
            };

            let rank = |field: &StoredField| (self.may_be_unknown(field.place), field.place);
            if rank(&next) < rank(first) {
                first.place = next.place;
                first.column = next.column;
                first.ty = next.ty;
            }
        }

        distinct
    }

    fn may_be_unknown(&self, place: Place) -> bool {
        match place {
            Place::Hub(role) => self.keyed().roles()[role].is_optional,
            Place::Own | Place::Parent => false,
        }
    }
}
