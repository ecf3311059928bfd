//! A digest of a multiset of rows: their count, and the sum of their hashes.

use std::ops::{AddAssign, Neg};

use serde::{Deserialize, Serialize};

/// Order does not count, so threads and shards can each add their share, and an undo can subtract.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tally {
    pub rows: i64,
    /// Big-endian, modulo 2^256.
    #[serde(with = "hex")]
    sum: [u8; 32],
}

impl Tally {
    /// Of one row with this hash.
    pub fn of(hash: [u8; 32]) -> Tally {
        Tally { rows: 1, sum: hash }
    }

    fn halves(&self) -> (u128, u128) {
        let (halves, _) = self.sum.as_chunks();
        (u128::from_be_bytes(halves[0]), u128::from_be_bytes(halves[1]))
    }
}

impl AddAssign for Tally {
    fn add_assign(&mut self, other: Tally) {
        let ((high, low), (other_high, other_low)) = (self.halves(), other.halves());
        let (low, carry) = low.overflowing_add(other_low);
        self.sum[..16].copy_from_slice(&high.wrapping_add(other_high).wrapping_add(carry.into()).to_be_bytes());
        self.sum[16..].copy_from_slice(&low.to_be_bytes());
        self.rows = self.rows.wrapping_add(other.rows);
    }
}

impl Neg for Tally {
    type Output = Tally;

    fn neg(self) -> Tally {
        let mut negated = Tally { rows: self.rows.wrapping_neg(), sum: self.sum.map(|byte| !byte) };
        negated += Tally { rows: 0, sum: std::array::from_fn(|n| u8::from(n == 31)) };
        negated
    }
}
