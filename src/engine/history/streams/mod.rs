//! Step 2, which only a change stream has: following each row of the source through all batches.
//!
//! `collect` files what the journal says of each row, and `elsewhere` what its tables have from others.
//! `follow` then does for one row after the other what a load does for a batch, with the row's past in memory in place of the tables.

mod collect;
mod elsewhere;
mod follow;
mod row_state;

pub use collect::{CollectedRows, RowCollector};
pub use elsewhere::collect_rows_from_elsewhere;
pub use follow::{Follower, truncates_by_batch};
