//! The model: what the YAML says, checked and with every name resolved. It knows no SQL.
//!
//! `yaml` reads the files into the structs of `spec`, and `resolve` turns those into a [`Model`].

mod batch_rules;
mod checked;
mod derivation;
mod derive;
mod effectivity;
mod element;
mod hash_keys;
mod ident;
mod indexes;
mod input;
mod json_schema;
mod leftovers;
mod mart;
mod meaning;
mod memory;
mod naming;
mod open;
mod order;
mod person;
mod query;
mod reporting;
mod resolve;
mod rhythm;
mod source;
mod spec;
mod stored_field;
mod stream;
mod summary;
mod table;
mod traits;
mod validity;
mod wanted_indexes;
mod yaml;

pub use batch_rules::{BatchRules, Delivery, Rsrc, Window};
pub use checked::{Model, Publish};
pub use derive::Derive;
pub use element::{
    Element, Field, History, Kind, Parent, PeriodEnd, Role, Roles, SetRule, Validity,
};
pub use hash_keys::{Algorithm, HashKeys, Rules};
pub use ident::Ident;
pub use indexes::{Index, IndexKind};
pub use input::{Dialect, Input, Join, Quoting, SkipTest, scheme_of};
pub use mart::{Attribute, Bridge, Dimension, Instants, Pit, PitOrBridge, Scd, Step};
pub use memory::{ColumnRecord, Memory, SourceRecord, TableRename};
pub use order::Order;
pub use person::Person;
pub use query::{Query, SqlText};
pub use reporting::{Check, Measure, Totals, Trailer};
pub use rhythm::Rhythm;
pub use source::{Characters, Column, Source};
pub use stored_field::{Place, StoredField};
pub use stream::{Debezium, OldKeyPart, OperationWords, Stream, Tie};
pub use summary::{Summary, SummaryGroup};
pub use table::{Slot, Table, TableColumn};
pub use traits::Storage;
