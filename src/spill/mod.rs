//! Records grouped by hash key, in bounded memory.
//!
//! Hash keys are uniform, so their first byte splits any batch into 256 even partitions. Each is a
//! contiguous range of a primary key. [`Writer`]s fill [`Partitions`] with blocks of records, which
//! go to disk once the memory budget is used up. Then the partitions are sorted one at a time, and
//! read key by key.

mod block;
mod block_store;
mod budget;
mod chunks;
mod merge;
mod ordered_work;
mod partitions;
mod record;
mod sort;
mod sorter;
mod temporary;
mod threads;
mod workspace;

pub use block::{Block, SpillFile};
pub use block_store::BlockStore;
pub use budget::Reservation;
pub use chunks::KEYS_PER_STATEMENT;
pub use merge::{Groups, each_key, groups, sorted_parts};
pub use ordered_work::in_order;
pub use partitions::{Partitions, Writer};
pub use record::Record;
pub use sorter::{RunWriter, SortedRecord, Sorter};
pub use temporary::{disk_error, temporary_file};
pub use threads::{join, lock, share_out};
pub use workspace::Workspace;
