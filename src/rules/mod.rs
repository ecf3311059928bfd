//! Every Data Vault rule, as a pure function. There is no SQL and no I/O in here.
//!
//! | Question | Rule |
//! |---|---|
//! | Is this delivery loaded, skipped or refused? | [`settlement`], [`file_name`] |
//! | Where does the next incremental extract start? | [`cursor`] |
//! | Which tables are its rows compared with? | [`routing`] |
//! | Is this line a row, a deletion or a bad row? | [`admission`], [`keys`], [`cdc`], [`window`], `sizes` |
//! | Which of two rows is the later? | [`positions`], [`stream_traits`] |
//! | Which events count, with which values, and for which tables? | [`events`], [`placeholders`], [`carried`], [`event_routing`], [`steps`] |
//! | May a bad row be set aside? | [`quarantine`] |
//! | Which stored rows does a snapshot speak for? | [`coverage`], [`scopes`], [`window`] |
//! | Which stored rows must a batch be compared with? | [`fetch_plan`] |
//! | Which rows does a rule see at once? | [`grouping`] |
//! | Which unchanged rows may a load leave out? | [`shortcut`] |
//! | What changes for a key? | [`decide`], and the four rules that it chooses from |
//! | Is a period of business time empty, or does it overlap another? | [`validity`] |
//! | Does the snapshot look like a failed extract? | [`shrink`], [`periods`], [`checks`] |
//! | Which batches count again after a late one, an undo or a change of the model? | [`restatement`] |
//! | Which delivered rows does the source hold now? | [`source_rows`] |
//! | Which rows does an import give? | [`import`], [`dbt_snapshot`] |
//! | Which files of the lake must be written? | [`publishing`], [`segments`], [`decimals`] |
//! | What must a derived source do next? | [`derivation`] |
//! | What does a derived table hold? | [`dimension`], [`surrogate_keys`], [`instants`] |
//! | Which deliveries are missing, and is a source overdue? | [`freshness`] |
//! | Has a delivery made up for a failure? | [`failure`] |
//! | Which instants does a series of balances have? | [`series`] |
//! | Whose values are erased, and what takes their place? | [`erasure`], [`sought_texts`] |
//! | What stands for an unknown key? | [`ghost`] |

pub mod admission;
pub mod carried;
pub mod cdc;
mod change;
pub mod checks;
mod counter;
pub mod coverage;
pub mod cursor;
pub mod dbt_snapshot;
pub mod decide;
pub mod decimals;
pub mod derivation;
pub mod dimension;
pub mod erasure;
pub mod event_routing;
pub mod events;
pub mod failure;
pub mod fetch_plan;
pub mod file_name;
pub mod freshness;
pub mod ghost;
pub mod grouping;
pub mod import;
pub mod instants;
mod key_set;
pub mod keys;
mod multi_active;
mod partners;
pub mod periods;
pub mod placeholders;
pub mod positions;
pub mod publishing;
pub mod quarantine;
pub mod restatement;
pub mod routing;
mod rows;
mod satellite;
pub mod scopes;
pub mod segments;
pub mod series;
pub mod settlement;
pub mod shortcut;
pub mod shrink;
mod sizes;
pub mod sought_texts;
pub mod source_rows;
pub mod steps;
pub mod stream_traits;
pub mod surrogate_keys;
#[cfg(test)]
pub mod testing;
mod transactional;
pub mod validity;
pub mod window;

pub use change::{Change, Conflict, Contradiction, Decision, Deletion, Version};
pub use rows::{BatchFacts, KeyedRow, NO_ORDER, Operation, StagedRow, StoredRow};
