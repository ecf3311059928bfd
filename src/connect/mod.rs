//! Reaching PostgreSQL: the user's, as psql would, or a private cluster.
//!
//! A `conninfo` gives the settings, `servers` and `host` make a connection from them, and
//! `database` pools the connections.

mod certificate;
mod cluster;
mod config;
mod conninfo;
mod database;
mod failure;
mod host;
mod interrupt;
mod passfile;
mod runtime;
mod servers;
mod tls;
mod verifier;

pub use cluster::Cluster;
pub use conninfo::Conninfo;
pub use database::{Connection, Database};
pub use failure::explain;
pub use interrupt::{cancel_all, is_interrupted};
pub use runtime::runtime;
pub use tls::install_default_cryptography;
