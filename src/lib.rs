//! A Data Vault 2.0 raw-vault loader for PostgreSQL.
//!
//! A [`Model`] says which hubs, links and satellites each source feeds. A [`Vault`] loads a [`Batch`] into them, whole
//! or not at all. Here a price changes between two snapshots, and the counter link balances it:
//!
//! ```
//! use rawvault::{Batch, Cluster, Model, Options, Vault};
//!
//! let model = Model::from_yaml("
//!     sources:
//!       pos: { delivery: snapshot, columns: { product_no: text, price: numeric } }
//!     hubs:
//!       product: { key: product_no }
//!     links:
//!       sale: { kind: counter, from: pos, hubs: [product], columns: [price] }
//! ")?;
//!
//! // Any server will do. This one is private, and made from the installed binaries.
//! let folder = std::env::temp_dir().join(format!("rawvault-example-{}", std::process::id()));
//! let cluster = Cluster::at(&folder)?;
//! cluster.start()?;
//! let vault = Vault::open(model, &cluster.url(), Options::default())?;
//!
//! for (day, price) in [("2024-03-01", "10"), ("2024-03-02", "12")] {
//!     let rows = [[Some("P1"), Some(price)]];
//!     vault.load("pos", &Batch::from_rows(&["product_no", "price"], rows).ldts(day.parse()?))?;
//! }
//! let total = vault.sql("select count(*), sum(counter * price) from link_sale")?;
//! # cluster.stop()?;
//! # std::fs::remove_dir_all(folder)?;
//! assert_eq!(total.rows, [[Some("3".into()), Some("12".into())]]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod answer;
mod audit;
#[doc(hidden)]
pub mod cli;
mod connect;
mod delta;
mod error;
#[cfg(fuzzing)]
#[doc(hidden)]
pub mod fuzzing;
mod hash;
mod ledger;
mod load;
mod model;
mod spill;
mod stage;
mod store;
mod value;
mod vault;

pub use answer::Rows;
pub use connect::Cluster;
pub use error::{Error, ErrorKind, Result};
pub use load::{Batch, Loaded, Status, Strategy};
pub use model::Model;
pub use value::Ldts;
pub use vault::{Options, Vault};
