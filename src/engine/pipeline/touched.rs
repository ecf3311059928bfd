//! The rows of the source that a batch of events speaks for.

use std::collections::HashSet;

use crate::error::Result;
use crate::hash::{HashKey, Hasher};
use crate::model::Source;
use crate::rules::events::Truncation;
use crate::rules::scopes::Scopes;
use crate::spill::{KEYS_PER_STATEMENT, Partitions, Workspace, Writer};
use crate::store::positions::{KeyPosition, Positions};
use crate::value::Row;
use crate::value::packing::{Unpacker, put_bytes};

pub struct Touched<'a> {
    /// The packed identity of each row that has an event which counts.
    pub rows: Partitions<'a>,
    /// What [`put_position`] has written.
    pub positions: Partitions<'a>,
    pub truncation: Option<Truncation>,
    /// The rows that outlive the truncate: an earlier batch has an event for each that comes after
    /// the truncate, and this batch has none.
    pub spared_rows: HashSet<HashKey>,
}

impl<'a> Touched<'a> {
    pub fn new(workspace: &'a Workspace) -> Self {
        Touched {
            rows: Partitions::for_few_records(workspace),
            positions: Partitions::for_few_records(workspace),
            truncation: None,
            spared_rows: HashSet::new(),
        }
    }

    /// Stores the position of each row, and that of the truncate.
    pub fn save(&self, positions: &Positions) -> Result<()> {
        positions.add(|add| {
            if let Some(truncation) = &self.truncation {
                add(KeyPosition::new(Truncation::KEY, &truncation.position))?;
            }

            self.positions.peek_all(|record| {
                let mut body = Unpacker::new(record.body);

                add(KeyPosition {
                    key: record.hash_key(),
                    position: body.bytes(),
                    carried: body.text(),
                })
            })
        })
    }

    /// Gives out the rows as the scopes of a snapshot, some thousands at a time. `scoped` is the
    /// source [as such a snapshot](Source::scoped_to_rows).
    pub fn as_scopes(
        &self,
        scoped: &Source,
        mut each: impl FnMut(&Scopes) -> Result<()>,
    ) -> Result<()> {
        let mut hasher = Hasher::default();
        let mut scopes = Scopes::default();
        let mut left = self.rows.len();

        self.rows.peek_all(|record| {
            scopes.add(scoped, &mut hasher, Row::unpacked(record.body).iter());
            left -= 1;

            // Counting down to 0 gives out the last scopes too.
            if left.is_multiple_of(KEYS_PER_STATEMENT as u64) {
                scopes.sort();
                each(&std::mem::take(&mut scopes))?;
            }
            Ok(())
        })
    }
}

pub fn put_position(new: KeyPosition, writer: &mut Writer) -> Result<()> {
    writer.push(&new.key, |out| {
        put_bytes(new.position, out);
        put_bytes(new.carried.as_bytes(), out);
    })
}

/// The keys for which an earlier batch has an event that comes after the truncate.
pub fn spared_keys(
    truncation: &Truncation,
    positions: Option<&Positions>,
) -> Result<HashSet<HashKey>> {
    match (positions, truncation.lowest_spared()) {
        (Some(positions), Some(lowest)) => positions.keys_from(&lowest),
        _ => Ok(HashSet::new()),
    }
}
