//! The tables that are derived from the raw vault: dimensions, PITs and bridges.

use std::sync::Arc;

use super::{Element, Field, Ident, Role};
use crate::value::time::Span;
use crate::value::{Ldts, Type};

#[derive(Debug)]
pub struct Dimension {
    pub table: Ident,
    pub hub: Arc<Element>,
    pub satellites: Vec<Arc<Element>>,
    pub attributes: Vec<Attribute>,
    /// The type of `valid_from` and `valid_to`.
    pub validity: Type,
    /// `valid_to` of a current row.
    pub open_end: Option<Ldts>,
    pub unknown_member: bool,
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
    /// Its satellite, and its field there.
    pub from: (usize, usize),
}

/// What a change of a column does to the dimension.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scd {
    Type0,
    Type1,
    Type1Current,
    Type2,
    /// The attribute after it is its `Previous`.
    Type3,
    Previous,
}

/// The instants that a PIT or bridge has rows for.
#[derive(Clone, Debug)]
pub enum Instants {
    Loads,
    Listed(Vec<Ldts>),
    /// Up to what age midnights, Mondays and firsts of a month are kept.
    Schedule {
        daily: Span,
        weekly: Span,
        monthly: Span,
    },
}

impl std::fmt::Display for Instants {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Instants::Loads => f.write_str("loads"),
            Instants::Listed(listed) => f.write_str(&crate::error::list(listed)),
            Instants::Schedule { daily, weekly, monthly } => write!(f, "ages {} {} {}", daily.0, weekly.0, monthly.0),
        }
    }
}

#[derive(Debug)]
pub struct Pit {
    pub table: Ident,
    pub of: Arc<Element>,
    pub satellites: Vec<Arc<Element>>,
    pub instants: Instants,
}

#[derive(Debug)]
pub struct Bridge {
    pub table: Ident,
    pub steps: Vec<Step>,
    pub instants: Instants,
}

/// One link of a bridge's path.
#[derive(Debug)]
pub struct Step {
    pub link: Arc<Element>,
    pub from: Role,
    pub to: Role,
    pub effectivity: Option<Arc<Element>>,
    /// The bridge's columns for the link's key and for the hub that it leads to.
    pub link_hk: Ident,
    pub to_hk: Ident,
}

impl Pit {
    pub fn inputs(&self) -> Vec<&Arc<Element>> {
        [&self.of].into_iter().chain(&self.satellites).collect()
    }
}

impl Bridge {
    pub fn inputs(&self) -> Vec<&Arc<Element>> {
        self.steps.iter().flat_map(|step| [&step.link].into_iter().chain(&step.effectivity)).collect()
    }

    /// The role that the path starts from.
    pub fn start(&self) -> &Role {
        &self.steps[0].from
    }
}

/// A table with rows for each of some instants.
#[derive(Clone, Copy)]
pub enum Helper<'a> {
    Pit(&'a Pit),
    Bridge(&'a Bridge),
}

impl<'a> Helper<'a> {
    pub fn table(self) -> &'a Ident {
        match self {
            Helper::Pit(pit) => &pit.table,
            Helper::Bridge(bridge) => &bridge.table,
        }
    }

    pub fn instants(self) -> &'a Instants {
        match self {
            Helper::Pit(pit) => &pit.instants,
            Helper::Bridge(bridge) => &bridge.instants,
        }
    }

    /// The tables that it is computed from.
    pub fn inputs(self) -> impl Iterator<Item = &'a Ident> {
        let inputs = match self {
            Helper::Pit(pit) => pit.inputs(),
            Helper::Bridge(bridge) => bridge.inputs(),
        };
        inputs.into_iter().map(|input| &input.table)
    }
}
