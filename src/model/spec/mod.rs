//! The YAML as it is written.
//!
//! The doc comments here are the descriptions in the JSON Schema. A long one is a `#[doc]` string,
//! because a comment's line breaks would show there.

mod elements;
mod marts;
mod sections;
mod sources;

pub use elements::{
    Hub, Link, LinkKind, Measure, Reference, Role, Satellite, SatelliteKind, SetRule, Valid,
};
pub use marts::{Bridge, Dimension, Pit, Schedule, Step, Summary, Validity};
pub use sections::Model;
pub use sources::{
    Column, Delivery, Format, Input, JoinKind, OnBadRow, OnLate, Operation, QueryFile, Rsrc, Skip,
    Source, Totals,
};
