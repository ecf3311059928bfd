//! The threads and the memory that loads may use.

use super::budget::{Budget, Reservation};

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
        let for_finished_blocks = memory / 16 * 9;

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

    /// Sets memory aside from what blocks may use, if there is that much.
    pub fn reserve(&self, bytes: usize) -> Option<Reservation> {
        Reservation::new(&self.budget, bytes)
    }
}
