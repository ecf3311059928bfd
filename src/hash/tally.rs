//! A digest of any number of rows: their count, and the sum of their hashes.

use std::ops::{AddAssign, Neg};

use serde::{Deserialize, Serialize};

/// The order of the rows does not count. So threads can each add their share, and an undo can
/// subtract.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tally {
    pub rows: i64,
    /// Big-endian, modulo 2^256.
    #[serde(with = "hex")]
    sum: [u8; 32],
}

impl Tally {
    /// Of one row with this hash.
    #[inline]
    pub fn of(hash: [u8; 32]) -> Tally {
        Tally { rows: 1, sum: hash }
    }

    /// As the ledger's chain hashes it.
    pub fn text(&self) -> String {
        format!("{} {}", self.rows, hex::encode(self.sum))
    }

    /// The high and the low half of the sum.
    #[inline]
    fn halves(&self) -> [u128; 2] {
        let (halves, _) = self.sum.as_chunks();

        [halves[0], halves[1]].map(u128::from_be_bytes)
    }
}

impl AddAssign for Tally {
    #[inline]
    fn add_assign(&mut self, other: Tally) {
        let [self_high, self_low] = self.halves();
        let [other_high, other_low] = other.halves();

        let (low, carry) = self_low.overflowing_add(other_low);
        let high = self_high
            .wrapping_add(other_high)
            .wrapping_add(carry.into());

        self.sum[..16].copy_from_slice(&high.to_be_bytes());
        self.sum[16..].copy_from_slice(&low.to_be_bytes());
        self.rows = self.rows.wrapping_add(other.rows);
    }
}

impl Neg for Tally {
    type Output = Tally;

    /// In two's complement: all bits flipped, plus one.
    fn neg(self) -> Tally {
        let mut negated = Tally {
            rows: self.rows.wrapping_neg(),
            sum: self.sum.map(|byte| !byte),
        };

        let mut one = Tally::default();
        one.sum[31] = 1;

        negated += one;
        negated
    }
}
