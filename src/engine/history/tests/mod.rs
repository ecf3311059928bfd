//! The real function, on a journal in memory.

mod memory_journal;
mod restated_histories;
mod restating_vault;
