//! The memory for finished blocks.
//!
//! The buffer of a block that has been read is used again, and not freed. The allocator would keep
//! its memory for the thread that filled it, while the next table's threads took as much again.

use std::sync::{Arc, Mutex};

use super::threads::lock;

/// Its clones share one budget.
#[derive(Clone)]
pub struct Budget(Arc<Mutex<Account>>);

struct Account {
    free_bytes: usize,
    /// The empty buffers of blocks that have been read. They still count against the budget.
    spare_buffers: Vec<Vec<u8>>,
}

/// A finished block in memory. When it is dropped, its buffer becomes a spare one.
pub struct KeptBlock {
    pub bytes: Vec<u8>,
    budget: Budget,
}

impl Budget {
    pub fn new(bytes: usize) -> Budget {
        let account = Account {
            free_bytes: bytes,
            spare_buffers: Vec::new(),
        };

        Budget(Arc::new(Mutex::new(account)))
    }

    /// Takes an open block if there is room for it, and leaves an empty buffer in its place.
    pub fn keep(&self, open: &mut Vec<u8>) -> Option<KeptBlock> {
        let mut account = lock(&self.0);

        // One spare buffer replaces the open block. More are freed only to make room.
        let mut replacement = account.take_spare();
        while account.free_bytes < open.capacity() {
            replacement = Some(account.take_spare()?);
        }
        account.free_bytes -= open.capacity();

        let bytes = match replacement {
            Some(buffer) => std::mem::replace(open, buffer),
            None => std::mem::take(open),
        };
        Some(KeptBlock {
            bytes,
            budget: self.clone(),
        })
    }
}

/// Memory that is set aside for something other than blocks, until this is dropped.
pub struct Reservation {
    bytes: usize,
    budget: Budget,
}

impl Reservation {
    /// Returns `None` if there is not that much.
    pub(super) fn new(budget: &Budget, bytes: usize) -> Option<Reservation> {
        let mut account = lock(&budget.0);

        while account.free_bytes < bytes {
            account.take_spare()?;
        }
        account.free_bytes -= bytes;

        Some(Reservation {
            bytes,
            budget: budget.clone(),
        })
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        lock(&self.budget.0).free_bytes += self.bytes;
    }
}

impl Account {
    fn take_spare(&mut self) -> Option<Vec<u8>> {
        let buffer = self.spare_buffers.pop()?;

        self.free_bytes += buffer.capacity();
        Some(buffer)
    }
}

impl Drop for KeptBlock {
    fn drop(&mut self) {
        let mut buffer = std::mem::take(&mut self.bytes);
        buffer.clear();

        lock(&self.budget.0).spare_buffers.push(buffer);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn block(size: usize) -> Vec<u8> {
        vec![1; size]
    }

    #[test]
    fn a_read_block_is_used_again_and_makes_room() {
        let budget = Budget::new(100);
        let first = budget.keep(&mut block(40)).unwrap();
        let second = budget.keep(&mut block(40)).unwrap();
        let address_of_first = first.bytes.as_ptr();

        // With no room, an open block stays as it is.
        let mut open = block(40);
        assert!(budget.keep(&mut open).is_none());
        assert_eq!(open, block(40));

        // Once the first has been read, its buffer takes the place of the open one.
        drop(first);
        let third = budget.keep(&mut open).unwrap();
        assert_eq!(open.as_ptr(), address_of_first);
        assert!(open.is_empty());
        assert_eq!(third.bytes, block(40));

        // Spare buffers give way to a block that needs the whole budget.
        drop(second);
        drop(third);
        assert!(budget.keep(&mut block(100)).is_some());
        assert!(budget.keep(&mut block(101)).is_none());
    }
}
