//! Where the rows of a base stand in the snapshot after it.
//!
//! When a line is added or removed, all lines after it move by the same amount. So a list of the
//! places where that amount changes is short, and keeps the exact order of the rows. The order
//! counts, because a key gets the spelling and the record source of its first row.

use super::block::{Undecodable, compress, decompress};
use crate::index::Origin;
use crate::value::packing::put_serialized;

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Moves {
    /// Sorted by `from`. Each holds up to the next.
    runs: Vec<Run>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Run {
    from: Origin,
    /// What is added to these rows' origins. With `None` they are gone.
    shift: Option<i64>,
}

impl Moves {
    pub const BYTES_PER_RUN: usize = size_of::<Run>();

    /// Adds a row by its origin in the base and its origin now. The origins in the base must rise.
    #[inline]
    pub fn push(&mut self, from: Origin, now: Option<Origin>) {
        let shift = now.map(|now| now.0.wrapping_sub(from.0) as i64);
        if self.runs.last().is_none_or(|run| run.shift != shift) {
            self.runs.push(Run { from, shift });
        }
    }

    pub fn runs(&self) -> usize {
        self.runs.len()
    }

    pub fn keeps_any_row(&self) -> bool {
        self.runs.iter().any(|run| run.shift.is_some())
    }

    /// Turns origins in the base into origins in the snapshot after it.
    pub fn apply(&self, origins: &mut [Option<Origin>]) {
        // Origins mostly rise, so most of them lie in the run of the one before.
        let mut reach = Origin(0)..Origin(0);
        let mut shift = None;

        for slot in origins {
            let Some(origin) = *slot else {
                continue;
            };

            if !reach.contains(&origin) {
                let next = self.runs.partition_point(|run| run.from <= origin);
                let run = next.checked_sub(1).map(|position| self.runs[position]);

                reach.start = run.map_or(Origin(0), |run| run.from);
                reach.end = self.runs.get(next).map_or(Origin(u64::MAX), |run| run.from);
                shift = run.and_then(|run| run.shift);
            }

            *slot = shift.map(|shift| Origin(origin.0.wrapping_add_signed(shift)));
        }
    }

    /// The block: for each run, its distance from the one before, and the change of the shift.
    pub fn encode(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        let mut last_from = 0;
        let mut last_shift = 0;

        for run in &self.runs {
            let change = run.shift.map(|shift| shift.wrapping_sub(last_shift));
            put_serialized(&(run.from.0 - last_from, change), &mut bytes);

            last_from = run.from.0;
            last_shift = run.shift.unwrap_or(last_shift);
        }

        compress(&bytes)
    }

    pub fn decode(frame: &[u8]) -> Result<Moves, Undecodable> {
        let bytes = decompress(frame)?;
        let mut rest = &bytes[..];
        let mut runs = Vec::new();
        let mut from: u64 = 0;
        let mut last_shift: i64 = 0;

        while !rest.is_empty() {
            let ((distance, change), after): ((u64, Option<i64>), _) =
                postcard::take_from_bytes(rest).map_err(|_| Undecodable)?;
            rest = after;

            from = from.checked_add(distance).ok_or(Undecodable)?;
            let shift = change.map(|change| last_shift.wrapping_add(change));
            last_shift = shift.unwrap_or(last_shift);
            runs.push(Run {
                from: Origin(from),
                shift,
            });
        }

        Ok(Moves { runs })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    fn moves_of(rows: impl Iterator<Item = (Origin, Option<Origin>)>) -> Moves {
        let mut moves = Moves::default();
        for (from, now) in rows {
            moves.push(from, now);
        }
        moves
    }

    #[test]
    fn a_removed_line_takes_three_runs_however_long_the_file_is() {
        let now = |line: u64| (line != 500).then(|| Origin(line - u64::from(line > 500)));

        let moves = moves_of((2..1_000).map(|line| (Origin(line), now(line))));

        assert_eq!(moves.runs(), 3);
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn stored_moves_take_each_row_to_its_new_line(
            lines in prop::collection::btree_map(0..60u64, prop::option::of(0..60u64), 0..40),
        ) {
            let rows = lines.iter().map(|(&old, &new)| (Origin(old), new.map(Origin)));
            let moves = Moves::decode(&moves_of(rows.clone()).encode()).unwrap();

            let mut origins: Vec<_> = rows.clone().rev().map(|(old, _)| Some(old)).collect();
            moves.apply(&mut origins);

            prop_assert_eq!(origins, Vec::from_iter(rows.rev().map(|(_, new)| new)));
        }
    }
}
