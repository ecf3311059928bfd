//! Records grouped by hash key, in bounded memory.
//!
//! Hash keys are uniform, so their first byte splits any batch into 256 even partitions, each a contiguous range
//! of a primary key. Partitions go to disk past the memory budget, and are sorted one at a time.

mod budget;
mod merge;
mod partitions;

use std::fs::File;
use std::sync::{Arc, Mutex};

pub use merge::{groups, in_order, sorted_parts};
pub use partitions::{Partitions, Record, Writer};

use crate::error::{Error, Result};

/// The threads and the memory that loads may use. Loads that run side by side share the memory.
pub struct Workspace {
    pub threads: usize,
    pub memory: usize,
    budget: Arc<Mutex<budget::Budget>>,
}

impl Workspace {
    pub fn new(threads: usize, memory: usize) -> Self {
        // The rest is for open blocks, sorting and the connection.
        Workspace { threads: threads.max(1), memory, budget: budget::Budget::shared(memory / 16 * 9) }
    }

    /// What one thread may use at once, for sorting or for its open blocks.
    pub fn share(&self) -> usize {
        self.memory / 8 / self.threads
    }
}

/// A private file with no name, which therefore no crash leaves behind.
pub fn temporary_file() -> Result<File> {
    tempfile::tempfile().map_err(disk_error)
}

pub fn disk_error(error: std::io::Error) -> Error {
    let folder = std::env::temp_dir();
    Error::unavailable(format!(
        "cannot use a temporary file in {}: {error}; make room there, or set TMPDIR",
        folder.display()
    ))
}

/// The value behind a lock. A panic that poisoned it is on its way up already.
pub fn lock<T>(mutex: &Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}

/// A scoped thread's result.
pub fn join<T>(thread: std::thread::ScopedJoinHandle<'_, T>) -> T {
    thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}
