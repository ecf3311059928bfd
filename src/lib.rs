//! A Data Vault 2.0 raw-vault loader for PostgreSQL.
//!
//! A [`Model`] says which hubs, links and satellites each source feeds. A [`Vault`] loads a
//! [`Batch`] into them, whole or not at all. Here a price changes between two snapshots, and the
//! counter link balances it:
//!
//! ```
//! use rawvault::{Balance, Batch, Cluster, Model, Options, Rows, Vault};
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
//!     let batch = Batch::from_rows(&["product_no", "price"], rows).ldts(day.parse()?);
//!     vault.load("pos", &batch)?;
//! }
//! let total = vault.sql("select count(*), sum(counter * price) from link_sale")?;
//!
//! let mut first_day = Rows::default();
//! let question = Balance::of("sale").sum("price").as_of(Some("2024-03-01".parse()?));
//! vault.balance(&question, &mut first_day)?;
//! # cluster.stop()?;
//! # std::fs::remove_dir_all(folder)?;
//! assert_eq!(total.rows, [[Some("3".into()), Some("12".into())]]);
//! assert_eq!(first_day.rows, [[Some("1".into()), Some("10".into())]]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! The `rawvault` command is built on this API alone, so a program can do all that it does.

// It comes first, because other modules use its `sql!`.
#[macro_use]
mod store;

mod answer;
mod audit;
mod columnar;
mod connect;
pub mod draft;
mod engine;
mod error;
mod expression;
#[cfg(fuzzing)]
#[doc(hidden)]
pub mod fuzzing;
mod hash;
mod index;
mod journal;
mod lake;
mod ledger;
mod model;
mod rules;
mod source;
mod spill;
mod value;
mod vault;
mod workbook;

pub use answer::{Heading, Rows, printable};
pub use audit::balance::Balance;
pub use audit::diff::{Change, Diff};
pub use audit::export::Export;
pub use audit::history::History;
pub use audit::verify::Verify;
pub use columnar::ParquetFile;
pub use connect::Cluster;
pub use engine::{
    Batch, Erasure, Event, Import, Loaded, Progress, Published, PublishedTable, Purge, Rebuild,
    RunOptions, SourceStatus, Status, Strategy,
};
pub use error::{BadRow, Error, ErrorKind, Refusal, Result, mask_passwords};
pub use model::Model;
pub use rules::series::Every;
pub use store::schema::ModelChange;
pub use value::Ldts;
pub use vault::{
    Answer, Backfill, ClosedPeriod, EntryStatus, Erased, LedgerEntry, Loads, Migration, Options,
    RebuiltTable, RefusedBatch, Removed, Report, ReportForm, SourceOutline, TableOutline, Vault,
    environment_names_database, interrupt, is_interrupted, parse_duration,
};
pub use workbook::Workbook;
