//! What each command does, beside the arguments that it takes.

pub mod closing;
pub mod database;
pub mod erase;
pub mod exchange;
pub mod ledger;
pub mod loading;
pub mod maintenance;
pub mod manual;
pub mod model;
pub mod questions;
pub mod removal;
pub mod status;
mod summary;
pub mod verify;
