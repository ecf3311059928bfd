//! The memory for finished blocks.

use std::sync::{Arc, Mutex};

use super::lock;

/// Blocks that have been read are used again, and not freed: the allocator would keep their memory for the thread
/// that filled them, while the next table's threads took as much again.
pub struct Budget {
    free: usize,
    spare: Vec<Vec<u8>>,
}

/// A block in memory. Once dropped, it is a spare one.
pub struct Kept {
    pub bytes: Vec<u8>,
    budget: Arc<Mutex<Budget>>,
}

impl Budget {
    pub fn shared(bytes: usize) -> Arc<Mutex<Budget>> {
        Arc::new(Mutex::new(Budget { free: bytes, spare: Vec::new() }))
    }
}

impl Kept {
    /// Takes an open block if there is room for it, and leaves an empty one in its place.
    pub fn new(budget: &Arc<Mutex<Budget>>, open: &mut Vec<u8>) -> Option<Kept> {
        let (mut state, mut next) = (lock(budget), None);
        while next.is_none() || state.free < open.capacity() {
            let Some(spare) = state.spare.pop() else { break };
            state.free += spare.capacity();
            next = Some(spare);
        }
        state.free = state.free.checked_sub(open.capacity())?;
        Some(Kept { bytes: std::mem::replace(open, next.unwrap_or_default()), budget: budget.clone() })
    }
}

impl Drop for Kept {
    fn drop(&mut self) {
        self.bytes.clear();
        lock(&self.budget).spare.push(std::mem::take(&mut self.bytes));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_read_block_is_used_again_and_makes_room() {
        let (budget, block) = (Budget::shared(100), |size| vec![1; size]);
        let [first, second] = [40, 40].map(|size| Kept::new(&budget, &mut block(size)).unwrap());
        let (address, mut open) = (first.bytes.as_ptr(), block(40));
        assert!(Kept::new(&budget, &mut open).is_none());
        assert_eq!(open, block(40));
        drop(first);
        let third = Kept::new(&budget, &mut open).unwrap();
        assert_eq!((open.as_ptr(), open.len(), &third.bytes), (address, 0, &block(40)));
        drop((second, third));
        assert!(Kept::new(&budget, &mut block(100)).is_some());
        assert!(Kept::new(&budget, &mut block(101)).is_none());
    }
}
