//! What all parts of the benchmark share.

use crate::data::{Layout, Shape, Snapshot};
use crate::rig::Rig;

/// A large vault has this many times the lines of a usual one.
pub const LARGE_FACTOR: u64 = 10;

pub struct Bench {
    pub rig: Rig,
    pub shape: Shape,
    /// How often each measurement is taken.
    pub runs: u64,
    pub days: [Snapshot; 2],
}

impl Bench {
    pub fn new(lines: u64, runs: u64, seed: u64) -> Bench {
        let rig = Rig::new();
        let shape = Shape {
            lines,
            has_turnover: true,
            changes_every_line: false,
            correction: 0,
            seed,
            layout: Layout::Plain,
        };

        Bench {
            days: first_two_days(&rig, shape, "day"),
            rig,
            shape,
            runs,
        }
    }
}

/// Writes the files `{name}1.csv` and `{name}2.csv`.
pub fn first_two_days(rig: &Rig, shape: Shape, name: &str) -> [Snapshot; 2] {
    [1, 2].map(|day| shape.write(rig.path(&format!("{name}{day}.csv")), day))
}
