//! The integration tests, in one binary. Each has a database of its own on a real PostgreSQL.

mod audit;
mod citus;
mod cli;
mod connecting;
mod counter_links;
mod damage;
mod deliveries;
mod dimensions;
mod docs;
mod evolution;
mod faults;
mod formats;
mod hashes;
mod inputs;
mod model_errors;
mod private_cluster;
mod promises;
mod properties;
mod races;
mod run;
mod satellites;
mod soak;
mod support;
mod text_files;
mod values;
mod willibald;
