//! Sharing work among threads, and what happens to the others when one panics.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread::ScopedJoinHandle;

use crate::error::Result;

/// Gives each item to whichever worker is free. Each worker gets a thread.
pub fn share_out<W: Send, T: Sync>(
    workers: &mut [W],
    items: &[T],
    work: impl Fn(&mut W, &T) -> Result<()> + Sync,
) -> Result<()> {
    let next = AtomicUsize::new(0);
    let work_until_done = |worker: &mut W| {
        while let Some(item) = items.get(next.fetch_add(1, Relaxed)) {
            work(worker, item)?;
        }
        Ok(())
    };

    // One item is not worth a thread.
    if let ([worker, ..], 0..=1) = (&mut *workers, items.len()) {
        return work_until_done(worker);
    }

    std::thread::scope(|scope| {
        let spawn = |worker| scope.spawn(|| work_until_done(worker));
        let threads: Vec<_> = workers.iter_mut().map(spawn).collect();

        for thread in threads {
            join(thread)?;
        }
        Ok(())
    })
}

/// Takes a lock even if it is poisoned. The panic that poisoned it is on its way up already.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Waits for a thread's result. If the thread has panicked, its panic goes on in this one.
pub fn join<T>(thread: ScopedJoinHandle<'_, T>) -> T {
    match thread.join() {
        Ok(result) => result,
        Err(panic) => std::panic::resume_unwind(panic),
    }
}
