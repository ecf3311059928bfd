//! The tables that are derived from the raw vault: dimensions, PITs and bridges.

use std::fmt;
use std::sync::Arc;

use typed_index_collections::TiVec;

use super::element::{Element, Field, Role};
use super::ident::Ident;
use crate::error::list;
use crate::index::{FieldIndex, SatelliteIndex};
use crate::value::time::Span;
use crate::value::{Ldts, Type};

/// A slowly changing dimension: the history of a hub's satellites, in one table.
#[derive(Clone, Debug)]
pub struct Dimension {
    pub table: Ident,
    pub hub: Arc<Element>,
    pub satellites: TiVec<SatelliteIndex, Arc<Element>>,
    pub attributes: Vec<Attribute>,
    /// The type of `valid_from` and `valid_to`.
    pub validity: Type,
    /// `valid_to` of a current row.
    pub open_end: Option<Ldts>,
    /// It has a row for the unknown key, with the surrogate key 0.
    pub unknown_member: bool,
    /// The names of its technical columns.
    pub sk: Ident,
    pub version: Ident,
    pub valid_from: Ident,
    pub valid_to: Ident,
    pub is_current: Ident,
}

/// A column of a dimension.
#[derive(Clone, Debug)]
pub struct Attribute {
    pub field: Field,
    pub scd: Scd,
    pub satellite: SatelliteIndex,
    /// The field of that satellite which it shows.
    pub satellite_field: FieldIndex,
}

/// What a change of a column does to the dimension. `vault_elements` records these names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scd {
    /// Nothing: a version keeps the value that it began with.
    Type0,
    /// All versions get the new value.
    Type1,
    /// The current version gets the new value.
    Type1Current,
    /// A new version begins.
    Type2,
    /// As `Type1Current`, and the attribute after it keeps the value before.
    Type3,
    /// The attribute that follows one of `Type3`, and keeps its value from before the last change.
    Previous,
}

/// The instants that a PIT or bridge has rows for.
#[derive(Clone, Debug)]
pub enum Instants {
    /// Every load date.
    Loads,
    Listed(Vec<Ldts>),
    /// Up to what age midnights, Mondays and firsts of a month are kept.
    Schedule {
        daily: Span,
        weekly: Span,
        monthly: Span,
    },
}

/// As `vault_elements` records them.
impl fmt::Display for Instants {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Instants::Loads => f.write_str("loads"),
            Instants::Listed(listed) => f.write_str(&list(listed)),
            Instants::Schedule {
                daily,
                weekly,
                monthly,
            } => write!(f, "ages {} {} {}", daily.0, weekly.0, monthly.0),
        }
    }
}

/// A point-in-time table. For each key and instant, it points to the row of each satellite.
#[derive(Clone, Debug)]
pub struct Pit {
    pub table: Ident,
    pub of: Arc<Element>,
    pub satellites: Vec<Arc<Element>>,
    pub instants: Instants,
}

/// For each instant, the paths that lead from a hub through some links.
#[derive(Clone, Debug)]
pub struct Bridge {
    pub table: Ident,
    pub steps: Vec<Step>,
    pub instants: Instants,
}

/// One link of a bridge's path.
#[derive(Clone, Debug)]
pub struct Step {
    pub link: Arc<Element>,
    pub from: Role,
    pub to: Role,
    /// The satellite that says when a row of the link is in force.
    pub effectivity: Option<Arc<Element>>,
    /// The bridge's column for the link's key.
    pub link_hk: Ident,
    /// The bridge's column for the key of the hub that the step leads to.
    pub to_hk: Ident,
}

impl Dimension {
    pub fn is_computed_from(&self, table: &Ident) -> bool {
        self.satellites
            .iter()
            .any(|satellite| satellite.table == *table)
    }
}

impl Pit {
    pub fn inputs(&self) -> Vec<&Arc<Element>> {
        let mut inputs = vec![&self.of];
        inputs.extend(&self.satellites);
        inputs
    }
}

impl Bridge {
    pub fn inputs(&self) -> Vec<&Arc<Element>> {
        let mut inputs = Vec::new();

        for step in &self.steps {
            inputs.push(&step.link);
            inputs.extend(&step.effectivity);
        }

        inputs
    }

    /// The role that the path starts from.
    pub fn start(&self) -> &Role {
        &self.steps[0].from
    }
}

/// A table with rows for each of some instants.
#[derive(Clone, Copy)]
pub enum PitOrBridge<'a> {
    Pit(&'a Pit),
    Bridge(&'a Bridge),
}

impl<'a> PitOrBridge<'a> {
    pub fn table(self) -> &'a Ident {
        match self {
            PitOrBridge::Pit(pit) => &pit.table,
            PitOrBridge::Bridge(bridge) => &bridge.table,
        }
    }

    pub fn instants(self) -> &'a Instants {
        match self {
            PitOrBridge::Pit(pit) => &pit.instants,
            PitOrBridge::Bridge(bridge) => &bridge.instants,
        }
    }

    /// The tables that it is computed from.
    pub fn inputs(self) -> impl Iterator<Item = &'a Ident> {
        let inputs = match self {
            PitOrBridge::Pit(pit) => pit.inputs(),
            PitOrBridge::Bridge(bridge) => bridge.inputs(),
        };

        inputs.into_iter().map(|input| &input.table)
    }

    /// Its columns that hold the hash key of one of those tables, each with the element of that key.
    pub fn key_columns(self, input: &Ident) -> Vec<(&'a Ident, &'a Element)> {
        let bridge = match self {
            PitOrBridge::Pit(pit) => return vec![(&pit.of.hk, &pit.of)],
            PitOrBridge::Bridge(bridge) => bridge,
        };

        let mut columns = Vec::new();
        for step in &bridge.steps {
            let mut inputs = step.effectivity.iter().chain([&step.link]);
            if inputs.any(|element| element.table == *input) {
                columns.push((&step.link_hk, &*step.link));
            }
        }
        columns
    }

    pub fn is_computed_from(self, table: &Ident) -> bool {
        self.inputs().any(|input| input == table)
    }
}
