//! Hubs, links, satellites and references. They are one type, because one path loads them all.

use std::sync::Arc;

use typed_index_collections::{TiSlice, TiVec};

use super::hash_keys::HashKeys;
use super::ident::Ident;
use super::reporting::Reporting;
use super::traits::{Storage, Traits};
use crate::index::{FieldIndex, FieldRange, RoleIndex};
use crate::value::Type;

/// A table of the raw vault.
///
/// Its `fields` are what it takes from a source, in this order:
///
/// | | A hub or reference | A link | A satellite |
/// |---|---|---|---|
/// | Stored by other tables | | Its hubs' keys | Its parent's business key |
/// | `own_key` | Its key | Its `key` columns | With `valid`, the period's start |
/// | Payload | A reference's columns | Its `columns` | Its `columns` |
#[derive(Debug)]
pub struct Element {
    pub name: Ident,
    /// The names that the vault has had it under, the first one first.
    pub was: Vec<Ident>,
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
    /// Each field has the name of the source's column that fills it.
    pub fields: TiVec<FieldIndex, Field>,
    /// The part of the business key that its own table stores.
    pub own_key: FieldRange,
    /// Letter case does not count in `own_key`.
    pub ignore_case: bool,
    /// The fields in the hashdiff, in the order of their first names.
    pub tracked: Vec<FieldIndex>,
    pub reporting: Reporting,
}

/// What an element is, with what only that kind has.
#[derive(Debug)]
pub enum Kind {
    Hub,
    Link {
        roles: Roles,
    },
    CounterLink {
        roles: Roles,
    },
    TransactionalLink {
        roles: Roles,
    },
    Satellite {
        parent: Arc<Element>,
        history: History,
        /// The fields that have one partner at a time. It is empty without `driving_key`.
        driving_key: Vec<FieldIndex>,
        validity: Option<Validity>,
    },
    MultiActiveSatellite {
        parent: Arc<Element>,
        history: History,
        set: SetRule,
    },
    TrackingSatellite {
        parent: Arc<Element>,
        history: History,
    },
    Reference {
        history: History,
    },
}

/// How the versions of a key follow one another.
#[derive(Clone, Copy, Debug, Default)]
pub struct History {
    /// The field that stores the source's `order_by`.
    pub order: Option<FieldIndex>,
    /// The table has the column `ledts`.
    pub has_end_dates: bool,
}

/// What `valid` says of a satellite.
#[derive(Debug)]
pub struct Validity {
    /// The field with a period's first day or instant.
    pub start: FieldIndex,
    /// With none, or with NULL there, a period lasts until the next begins.
    pub end: Option<PeriodEnd>,
    /// One role, by which each period points to the satellite's parent.
    pub(super) roles: Roles,
}

#[derive(Clone, Copy, Debug)]
pub struct PeriodEnd {
    pub field: FieldIndex,
    /// It is the period's last day, and not the first that lies after it.
    pub is_inclusive: bool,
}

/// Which of a key's rows form one set of a multi-active satellite.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SetRule {
    /// All of its rows in a batch.
    Batch,
    /// Its rows that have the same value of `order_by`.
    Version,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Field {
    pub name: Ident,
    /// The earlier names of its column, the first one first.
    pub was: Vec<Ident>,
    pub ty: Type,
}

impl Field {
    /// The name that goes into hashes, so that a rename changes none.
    #[inline]
    pub fn first_name(&self) -> &Ident {
        self.was.first().unwrap_or(&self.name)
    }
}

pub type Roles = TiVec<RoleIndex, Role>;

/// A hub's part in a link.
#[derive(Clone, Debug)]
pub struct Role {
    pub name: Ident,
    /// The link's column for the hub's hash key.
    pub hk: Ident,
    pub hub: Arc<Element>,
    /// A row may leave the hub's key empty. It then has the unknown key.
    pub is_optional: bool,
    /// Where the hub's key stands among the link's fields.
    pub fields: FieldRange,
}

impl Role {
    /// A role that is named after its hub is renamed with it.
    pub fn first_name(&self) -> &Ident {
        if self.name == self.hub.name || self.hub.was.contains(&self.name) {
            self.hub.first_name()
        } else {
            &self.name
        }
    }
}

impl Kind {
    #[inline]
    pub fn traits(&self) -> &'static Traits {
        match self {
            Kind::Hub => &Traits::HUB,
            Kind::Link { .. } => &Traits::LINK,
            Kind::CounterLink { .. } => &Traits::COUNTER_LINK,
            Kind::TransactionalLink { .. } => &Traits::TRANSACTIONAL_LINK,
            Kind::Satellite { .. } => &Traits::SATELLITE,
            Kind::MultiActiveSatellite { .. } => &Traits::MULTI_ACTIVE_SATELLITE,
            Kind::TrackingSatellite { .. } => &Traits::TRACKING_SATELLITE,
            Kind::Reference { .. } => &Traits::REFERENCE,
        }
    }

    /// Its data, in a form that is the same for all kinds.
    #[inline]
    fn parts(&self) -> Parts<'_> {
        let none = Parts::default();

        match self {
            Kind::Hub => none,
            Kind::Link { roles }
            | Kind::CounterLink { roles }
            | Kind::TransactionalLink { roles } => Parts { roles, ..none },
            Kind::Satellite {
                parent,
                history,
                driving_key,
                validity,
            } => Parts {
                parent: Some(parent),
                history: *history,
                driving_key,
                validity: validity.as_ref(),
                ..none
            },
            Kind::MultiActiveSatellite {
                parent,
                history,
                set,
            } => Parts {
                parent: Some(parent),
                history: *history,
                set: Some(*set),
                ..none
            },
            Kind::TrackingSatellite { parent, history } => Parts {
                parent: Some(parent),
                history: *history,
                ..none
            },
            Kind::Reference { history } => Parts {
                history: *history,
                ..none
            },
        }
    }
}

#[derive(Default)]
struct Parts<'a> {
    parent: Option<&'a Arc<Element>>,
    roles: &'a TiSlice<RoleIndex, Role>,
    history: History,
    driving_key: &'a [FieldIndex],
    set: Option<SetRule>,
    validity: Option<&'a Validity>,
}

/// What follows from an element's kind.
impl Element {
    #[inline]
    pub fn traits(&self) -> &'static Traits {
        self.kind.traits()
    }

    #[inline]
    pub fn storage(&self) -> Storage {
        self.traits().storage
    }

    /// A satellite's hub or link.
    #[inline]
    pub fn parent(&self) -> Option<&Arc<Element>> {
        self.kind.parts().parent
    }

    pub fn is_satellite_of(&self, element: &Element) -> bool {
        self.parent()
            .is_some_and(|parent| parent.table == element.table)
    }

    /// A link's hubs. Other elements have none.
    #[inline]
    pub fn roles(&self) -> &TiSlice<RoleIndex, Role> {
        self.kind.parts().roles
    }

    /// The hash keys that its table has besides its own: a link's hubs, or the parent of a satellite's periods.
    #[inline]
    pub fn stored_roles(&self) -> &TiSlice<RoleIndex, Role> {
        let parts = self.kind.parts();
        parts
            .validity
            .map_or(parts.roles, |validity| &validity.roles)
    }

    #[inline]
    pub fn validity(&self) -> Option<&Validity> {
        self.kind.parts().validity
    }

    /// The field that stores the source's `order_by`.
    #[inline]
    pub fn order(&self) -> Option<FieldIndex> {
        self.kind.parts().history.order
    }

    #[inline]
    pub fn has_end_dates(&self) -> bool {
        self.kind.parts().history.has_end_dates
    }

    /// The fields of a satellite's driving key. Without one it is empty.
    #[inline]
    pub fn driving_key(&self) -> &[FieldIndex] {
        self.kind.parts().driving_key
    }

    /// What forms a set, in a multi-active satellite.
    #[inline]
    pub fn set_rule(&self) -> Option<SetRule> {
        self.kind.parts().set
    }

    /// Whether its rows are facts, which are counted and summed.
    pub fn has_facts(&self) -> bool {
        matches!(self.storage(), Storage::Counters | Storage::Transactions)
    }

    pub fn is_hub(&self) -> bool {
        matches!(self.kind, Kind::Hub)
    }

    pub fn is_link(&self) -> bool {
        !self.roles().is_empty()
    }

    /// Whether it is a hub or a standard link.
    #[inline]
    pub fn stores_only_keys(&self) -> bool {
        self.storage() == Storage::Keys
    }
}

/// An element's earlier names.
impl Element {
    /// The name by which the vault knows it, whatever it is called today.
    pub fn first_name(&self) -> &Ident {
        self.was.first().unwrap_or(&self.name)
    }

    /// Each earlier name that a column of its table or views may have had, with today's.
    pub fn renamed_columns(&self) -> Vec<(Ident, Ident)> {
        let keyed = self.keyed();
        let mut renamed = keyed.renamed_hash_key();

        for role in keyed.roles() {
            let names = role.hub.was.iter().chain([&role.hub.name]);
            if role.first_name() == role.hub.first_name() {
                renamed.extend(names.map(|name| (name.affixed("", "_hk"), role.hk.clone())));
            }
        }
        for field in &self.fields {
            for former in &field.was {
                renamed.push((former.clone(), field.name.clone()));
            }
        }

        renamed.retain(|(former, today)| former != today);
        renamed
    }

    pub fn renamed_hash_key(&self) -> Vec<(Ident, Ident)> {
        let renamed = |name: &Ident| (name.affixed("", "_hk"), self.hk.clone());
        self.was.iter().map(renamed).collect()
    }
}
