//! From the YAML to a checked model. `steps` has the order of the work.
//!
//! Each function takes an entry as it is written, looks up the names in it, and gives either the
//! resolved thing or an error at the line that is wrong.

mod bridge;
mod columns;
mod declarations;
mod derivation;
mod derived;
mod dimension;
mod entry;
mod feeding;
mod fields;
mod hub;
mod indexes;
mod inputs;
mod instants;
mod joins;
mod link;
mod names;
mod objects;
mod persons;
mod pit;
mod reference;
mod renames;
mod reporting;
mod satellite;
mod source;
mod steps;
mod stream;
mod summary;
mod validity;

pub use steps::model;
