//! The faults that refuse a batch.

use std::collections::BTreeMap;

use crate::error::{BadRow, Refusal, Result};
use crate::index::Origin;
use crate::value::Line;

/// How many faults a refusal lists.
const LISTED: usize = 20;

/// The first faults of a batch, in the order of its files and lines, and the count of all.
#[derive(Default)]
pub struct Faults {
    first: BTreeMap<Position, String>,
    count: u64,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Position {
    origin: Origin,
    /// Keeps the faults of one line apart, and in the order in which they were found.
    serial: u64,
}

impl Faults {
    /// `message` is called only for a fault that may be listed.
    pub fn add(&mut self, origin: Origin, message: impl FnOnce() -> String) {
        self.count += 1;

        let last_listed = self.first.keys().next_back();
        let is_earlier = last_listed.is_some_and(|last| origin < last.origin);
        if self.first.len() < LISTED || is_earlier {
            let serial = self.count;
            self.first.insert(Position { origin, serial }, message());
        }

        if self.first.len() > LISTED {
            self.first.pop_last();
        }
    }

    pub fn add_line(&mut self, line: &Line) {
        for message in line.messages() {
            self.add(line.origin, || message.into());
        }
    }

    /// Takes in what another thread has found.
    pub fn merge(&mut self, other: Faults) {
        let unlisted = other.count - other.first.len() as u64;

        for (position, message) in other.first {
            self.add(position.origin, || message);
        }
        self.count += unlisted;
    }

    pub fn is_empty(&self) -> bool {
        self.count == 0
    }

    /// Refuses the batch if there is any fault. `place` names a row's file and line.
    pub fn check(&self, place: impl Fn(Origin) -> String) -> Result<()> {
        if self.is_empty() {
            return Ok(());
        }

        let first = self.first.iter().map(|(position, message)| BadRow {
            place: place(position.origin),
            message: message.clone(),
        });
        let refusal = Refusal::BadRows {
            first: first.collect(),
            faults: self.count,
        };
        Err(refusal.into())
    }
}
