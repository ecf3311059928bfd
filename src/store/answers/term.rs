//! A value that a question can name, and how a statement reaches it.

use std::sync::Arc;

use crate::index::RoleIndex;
use crate::model::{Element, Place, Storage, StoredField};
use crate::store::Bound;
use crate::store::citus::Topology;
use crate::store::relation::{column, joins, role_hk, state};
use crate::store::sql::Sql;
use crate::store::validity;

#[derive(Clone, Debug, PartialEq)]
pub enum Term {
    Field(StoredField),
    Attribute(Attribute),
}

/// A column of a satellite, as of the instant that is asked about.
#[derive(Clone, Debug)]
pub struct Attribute {
    pub satellite: Arc<Element>,
    /// The role whose hub it hangs on. With none, it hangs on the element's own key.
    pub(super) role: Option<RoleIndex>,
    pub(super) field: StoredField,
    /// Which period counts for a row, if the satellite has `valid`.
    pub(super) valid_at: Option<BusinessDate>,
}

/// A link's `period`, with the time zone in which its days begin.
#[derive(Clone, Debug)]
pub(super) struct BusinessDate {
    pub field: StoredField,
    pub zone: String,
}

impl Term {
    /// Whether one of a row's hash keys is enough to look it up.
    pub(super) fn follows_from_key(&self) -> bool {
        match self {
            Term::Field(field) => field.place != Place::Own,
            Term::Attribute(attribute) => attribute.valid_at.is_none(),
        }
    }

    /// Its name, if a change of its value alone writes no new version. `element` is the one that is asked about.
    pub fn untracked_name(&self, element: &Element) -> Option<String> {
        let (owner, field) = match self {
            Term::Field(field) => (element, field),
            Term::Attribute(attribute) => (&*attribute.satellite, &attribute.field),
        };
        let is_versioned =
            owner.storage() == Storage::Versions && owner.payload().contains(field.field);

        (is_versioned && !owner.tracked.contains(&field.field)).then(|| field.name.to_string())
    }

    /// The role whose hub, or whose hub's satellite, has it.
    pub(super) fn role(&self) -> Option<RoleIndex> {
        match self {
            Term::Field(StoredField {
                place: Place::Hub(role),
                ..
            }) => Some(*role),
            Term::Field(_) => None,
            Term::Attribute(attribute) => attribute.role,
        }
    }

    /// [`joins_for`] reaches its table.
    pub(super) fn column(&self) -> Sql {
        match self {
            Term::Field(field) => column(field),
            Term::Attribute(attribute) => sql!(
                "{alias}.{name}",
                alias = attribute.alias(),
                name = attribute.field.column
            ),
        }
    }
}

impl PartialEq for Attribute {
    fn eq(&self, other: &Self) -> bool {
        self.satellite.table == other.satellite.table
            && self.role == other.role
            && self.field == other.field
    }
}

impl Attribute {
    /// A digest stands for the table's name, which may leave no room for the role.
    fn alias(&self) -> Sql {
        let table = xxhash_rust::xxh3::xxh3_64(self.satellite.table.as_bytes()) as u32;

        sql!(
            "a{table}_{role}",
            table = table as usize,
            role = self.role.map_or(0, |role| role.0 + 1)
        )
    }
}

/// The satellites whose attributes some terms name, each once.
pub fn satellites_of<'a>(terms: impl Iterator<Item = &'a Term>) -> Vec<&'a Element> {
    let mut satellites: Vec<&Element> = Vec::new();

    for term in terms {
        if let Term::Attribute(attribute) = term
            && satellites
                .iter()
                .all(|known| known.table != attribute.satellite.table)
        {
            satellites.push(&attribute.satellite);
        }
    }
    satellites
}

/// What follows `from … s` to reach these terms. Attributes are as of `bound`.
pub(super) fn joins_for(
    element: &Element,
    terms: &[&Term],
    bound: Bound,
    topology: Topology,
) -> Sql {
    let mut fields = Vec::new();
    let mut attributes: Vec<&Attribute> = Vec::new();

    for term in terms {
        match term {
            Term::Field(field) => fields.push(field),
            Term::Attribute(attribute)
                if attributes
                    .iter()
                    .all(|other| other.alias().shown() != attribute.alias().shown()) =>
            {
                attributes.push(attribute)
            }
            Term::Attribute(_) => {}
        }
    }

    let dates = attributes
        .iter()
        .filter_map(|attribute| attribute.valid_at.as_ref());
    fields.extend(dates.map(|date| &date.field));

    let needs_roles = attributes.iter().any(|attribute| attribute.role.is_some());
    let mut all = vec![joins(element, fields, needs_roles, topology)];
    for attribute in attributes {
        let key = match attribute.role {
            Some(role) => role_hk(element, &element.keyed().roles()[role]),
            None => sql!("s.{hk}", hk = element.keyed().hk),
        };

        let satellite = &attribute.satellite;
        let rows = topology.apart(state(satellite, bound));
        let alias = attribute.alias();

        all.push(match &attribute.valid_at {
            Some(date) => {
                let day = validity::business_time(
                    satellite,
                    column(&date.field),
                    date.field.ty,
                    &date.zone,
                );
                validity::join_at(satellite, &rows, &alias, &key, &day)
            }
            None => sql!(
                "\nleft join {rows} {alias} on {alias}.{hk} = {key}",
                rows,
                alias,
                hk = satellite.hk,
                key
            ),
        });
    }

    Sql::join(all, "")
}
