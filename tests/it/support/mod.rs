//! What the tests share. Most begin with a [`World`].

pub mod files;
mod fixtures;
mod harness;
mod lake;
pub mod mariadb;
mod models;
pub mod own_server;
pub mod pooler;
mod run;
pub mod s3;
pub mod server;
mod world;

pub use fixtures::{fixture, restored};
pub use harness::{day, is_citus, is_for_another_server, lacks, project, real_data, wait_until};
pub use lake::Lake;
pub use models::{SALES, Sales, THINGS, Things};
pub use run::{Run, rawvault, send_signal};
pub use server::Session;
pub use world::{World, dump, everything, history};
