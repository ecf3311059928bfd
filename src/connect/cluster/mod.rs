//! A private PostgreSQL, started from installed binaries and reachable by a Unix socket only.

mod binaries;
mod folders;
mod server;
mod stale;

pub use server::Cluster;
