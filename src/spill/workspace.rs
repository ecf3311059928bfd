//! The threads and the memory that loads may use.

use super::budget::{Budget, Reservation};

/// What the allocator holds in pages that are partly used.
const ALLOCATOR_BYTES: usize = 48 << 20;

/// Loads that run side by side share its memory.
pub struct Workspace {
    pub threads: usize,
    /// In bytes.
    pub memory: usize,
    pub(super) budget: Budget,
}

impl Workspace {
    pub fn new(threads: usize, memory: usize) -> Self {
        // The rest is for open blocks, sorting and the connection.
        let for_finished_blocks = memory / 16 * 9 - ALLOCATOR_BYTES.min(memory / 16 * 2);

        Workspace {
            threads: threads.max(1),
            memory,
            budget: Budget::new(for_finished_blocks),
        }
    }

    /// How many bytes one thread may use at once, for sorting or for its open blocks.
    pub fn share(&self) -> usize {
        self.memory / 8 / self.threads
    }

    /// How many keys of one table may be listed in memory. Past that, all count as wanted.
    pub fn most_listed_keys(&self) -> usize {
        // A key takes up to 80 bytes in a hash set, and several tables have a set at once.
        const BYTES_PER_KEY: usize = 256;
        self.memory / 8 / BYTES_PER_KEY
    }

    /// Sets memory aside from what blocks may use, if there is that much.
    pub fn reserve(&self, bytes: usize) -> Option<Reservation> {
        Reservation::new(&self.budget, bytes)
    }
}
