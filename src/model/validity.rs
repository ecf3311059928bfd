//! A satellite's periods of business time, such as the days on which a price holds.
//!
//! Each period is a key of its own, made of the parent's key and the period's start. So every rule for
//! a key's versions holds for a period. The table has the parent's hash key beside that, as a link has its hubs'.

use std::sync::Arc;

use super::element::{Element, Role, Roles, Validity};
use super::ident::Ident;
use crate::index::{FieldIndex, RoleIndex};

impl Validity {
    /// The column of a period's own hash key.
    pub const HASH_KEY: &str = "valid_hk";

    /// What the name of the function for one day ends in.
    pub const FUNCTION_SUFFIX: &str = "_valid_at";

    /// Where the parent's hash key stands among a row's roles.
    pub const PARENT: RoleIndex = RoleIndex(0);

    /// The period has no end yet. Its start is the first field after the parent's key.
    pub fn of(parent: &Arc<Element>) -> Validity {
        let role = Role {
            name: parent.name.clone(),
            hk: parent.hk.clone(),
            hub: parent.clone(),
            is_optional: false,
            fields: parent.business_key(),
        };

        Validity {
            start: FieldIndex(parent.business_key().len()),
            end: None,
            roles: Roles::from(vec![role]),
        }
    }

    /// The key that the periods belong to.
    #[inline]
    pub fn parent(&self) -> &Role {
        &self.roles[Validity::PARENT]
    }

    /// The fields of its start and its end.
    pub fn bounds(&self) -> impl Iterator<Item = FieldIndex> {
        std::iter::once(self.start).chain(self.end.map(|end| end.field))
    }
}

impl Element {
    /// Whether it has periods that state their ends. Others end where the next begins.
    pub fn may_overlap(&self) -> bool {
        self.validity()
            .is_some_and(|validity| validity.end.is_some())
    }

    /// The columns by which the period of a key and a day is found.
    pub(super) fn period_lookup(&self) -> Option<[&Ident; 2]> {
        let validity = self.validity()?;
        Some([&validity.parent().hk, &self.fields[validity.start].name])
    }
}
