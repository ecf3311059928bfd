//! Opening the vault, and keeping its tables in step with the model.
//!
//! The vault records a `shape` for each of its tables. `planner` compares those with the model's
//! shapes and with the database's `catalog`, and writes the statements of a [`Plan`].

mod alter;
mod catalog;
mod comments;
mod comparison;
mod create;
pub mod definitions;
mod dependents;
mod drop;
mod elements;
mod ended_relationships;
mod evolution;
mod imported;
mod meaning;
mod plan;
mod planner;
mod recorded;
mod renames;
mod server;
mod shape;
mod sources;
mod store;
mod summary_views;
mod upgrade;
mod views;
mod wanted;

pub use catalog::Catalog;
pub use comparison::{ModelChange, compare_models};
pub(super) use create::{create_index, primary_key};
pub use dependents::REMADE_VIEW;
pub use drop::drop_table;
pub use elements::{keeps_keys_until, left_out_tables, mark_left_behind};
pub use plan::{EmptiedTable, Fate, Plan};
pub use recorded::{recorded_element, recorded_elements};
pub use shape::Shape;
pub use store::Store;
pub(super) use views::{Definition, Views};
