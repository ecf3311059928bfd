//! Columns that may turn out to be a sample's key.

use hashbrown::HashSet;

use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::source::format::RawRow;
use crate::value::nfc;

/// Keys are sought among this many of the first columns.
const SEARCHED_COLUMNS: usize = 8;

#[derive(Clone)]
pub struct KeyCandidate {
    pub cells: Vec<usize>,
    /// A hash of each of its values so far.
    seen: HashSet<u64>,
}

impl KeyCandidate {
    /// Each of the first columns alone, and then each pair of them.
    pub fn all(column_count: usize) -> Vec<KeyCandidate> {
        let searched = column_count.min(SEARCHED_COLUMNS);
        let mut candidates = Vec::new();

        for cell in 0..searched {
            candidates.push(KeyCandidate::new(vec![cell]));
        }
        for second in 0..searched {
            for first in 0..second {
                candidates.push(KeyCandidate::new(vec![first, second]));
            }
        }

        candidates
    }

    fn new(cells: Vec<usize>) -> KeyCandidate {
        KeyCandidate {
            cells,
            seen: HashSet::new(),
        }
    }

    pub fn forget_values(&mut self) {
        self.seen.clear();
    }

    /// Takes in a row, and returns whether its value is filled and new.
    pub fn survives(&mut self, raw: &RawRow) -> bool {
        let mut hash = 0;

        for &cell in &self.cells {
            let part = raw.text_of(cell).trim();
            if part.is_empty() {
                return false;
            }
            hash = xxh3_64_with_seed(nfc(part).as_bytes(), hash);
        }

        self.seen.insert(hash)
    }
}
