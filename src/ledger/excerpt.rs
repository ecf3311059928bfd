//! A source's newest entries, which are all that the load of a new batch needs.

use super::habits::Habits;
use crate::value::Ldts;

/// What a ledger that starts late knows of its source's earlier entries.
#[derive(Clone, Debug)]
pub struct Excerpt {
    /// It has every entry that was recorded since the first with this load date or a later one.
    pub from: Ldts,
    /// The position of that entry.
    pub position: i64,
    pub first_load_date: Ldts,
    /// How the earlier standing loads have spelled their values.
    pub habits: Habits,
    /// The date of the newest earlier load that was loaded as a snapshot.
    pub last_reset: Option<Ldts>,
    /// Some earlier load is of format 2 or older, which spelled some keys differently.
    pub has_old_keys: bool,
}
