//! Which of a published table's files can stay, and which rows go into new ones.
//!
//! A table's rows are told apart by one column, mostly `load_id`. Each value of that is a *unit*. A *segment* is the files
//! that were written together, and has all rows of its units.

use serde::{Deserialize, Serialize};

/// A segment with fewer rows is small.
const FULL_ROWS: u64 = 100_000;

/// A table that has more small segments gets them merged.
const MOST_SMALL_SEGMENTS: usize = 32;

/// Each new segment costs a query. So very many new rows go into larger segments, of which there are about this many.
const MOST_NEW_SEGMENTS: u64 = 32;

/// The units from the first number through the second.
pub type Span = (i64, i64);

/// How many rows there are, and the exclusive or of their hashes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Checksum {
    pub rows: u64,
    pub hash: i64,
}

#[derive(Clone, Copy, Debug)]
pub struct Unit {
    pub number: i64,
    pub checksum: Checksum,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Segment {
    /// They overlap with those of no other segment.
    pub spans: Vec<Span>,
    pub checksum: Checksum,
    pub files: Vec<DataFile>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct DataFile {
    pub name: String,
    pub bytes: u64,
    pub rows: u64,
    /// When it was written, or when it left the table, in milliseconds from 1970.
    pub time: u64,
}

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Plan {
    pub kept: Vec<Segment>,
    /// The spans of each segment that is to be written.
    pub wanted: Vec<Vec<Span>>,
}

/// Units that go into one new segment together.
struct Piece {
    spans: Vec<Span>,
    rows: u64,
}

impl Checksum {
    pub fn add(&mut self, other: Checksum) {
        self.rows += other.rows;
        self.hash ^= other.hash;
    }
}

impl Segment {
    fn has(&self, unit: i64) -> bool {
        self.spans
            .iter()
            .any(|&(first, last)| (first..=last).contains(&unit))
    }
}

impl Plan {
    /// Keeps the segments whose rows are unchanged. `units` are all of the table's, in ascending order.
    pub fn after_comparing(segments: &[Segment], units: &[Unit]) -> Plan {
        let is_unchanged = |segment: &&Segment| {
            let mut checksum = Checksum::default();
            for &(first, last) in &segment.spans {
                let start = units.partition_point(|unit| unit.number < first);
                let end = units.partition_point(|unit| unit.number <= last);
                for unit in &units[start..end] {
                    checksum.add(unit.checksum);
                }
            }
            checksum == segment.checksum
        };

        let kept = Vec::from_iter(segments.iter().filter(is_unchanged).cloned());
        let mut others = units.to_vec();
        others.retain(|unit| !kept.iter().any(|segment| segment.has(unit.number)));
        Plan::adding(kept, &others)
    }

    /// Keeps all segments, unless a new unit lies within the span of one. `units` are in ascending order.
    pub fn appending(segments: &[Segment], units: &[Unit]) -> Option<Plan> {
        let is_spanned = |unit: &Unit| segments.iter().any(|segment| segment.has(unit.number));

        (!units.iter().any(is_spanned)).then(|| Plan::adding(segments.to_vec(), units))
    }

    fn adding(kept: Vec<Segment>, units: &[Unit]) -> Plan {
        let total: u64 = units.iter().map(|unit| unit.checksum.rows).sum();
        let enough = FULL_ROWS.max(total / MOST_NEW_SEGMENTS);
        let pieces = units.iter().map(|unit| Piece {
            spans: vec![(unit.number, unit.number)],
            rows: unit.checksum.rows,
        });

        Plan::grouping(kept, pieces.collect(), enough)
    }

    /// Merges the small segments, if there are too many.
    pub fn compacting(segments: &[Segment]) -> Option<Plan> {
        let (small, kept): (Vec<_>, Vec<_>) = segments
            .iter()
            .cloned()
            .partition(|segment| segment.checksum.rows < FULL_ROWS);
        if small.len() <= MOST_SMALL_SEGMENTS {
            return None;
        }

        let pieces = small.into_iter().map(|segment| Piece {
            spans: segment.spans,
            rows: segment.checksum.rows,
        });
        Some(Plan::grouping(kept, pieces.collect(), FULL_ROWS))
    }

    /// Puts pieces together until they have `enough` rows for a segment.
    fn grouping(kept: Vec<Segment>, pieces: Vec<Piece>, enough: u64) -> Plan {
        // Each span, with the place of the wanted segment that gets it.
        let kept_spans = kept.iter().flat_map(|segment| &segment.spans);
        let mut owned_spans = Vec::from_iter(kept_spans.map(|&span| (span, None)));
        let mut wanted: Vec<Vec<Span>> = Vec::new();

        let mut rows_so_far = enough;
        for Piece { spans, rows } in pieces {
            if rows_so_far >= enough {
                wanted.push(Vec::new());
                rows_so_far = 0;
            }
            rows_so_far += rows;
            owned_spans.extend(spans.into_iter().map(|span| (span, Some(wanted.len() - 1))));
        }

        // Spans of one segment become one where no other segment lies between them.
        owned_spans.sort_unstable();
        for run in owned_spans.chunk_by(|(_, one), (_, other)| one == other) {
            let ((first, _), owner) = run[0];
            let ((_, last), _) = run[run.len() - 1];
            if let Some(owner) = owner {
                wanted[owner].push((first, last));
            }
        }
        Plan { kept, wanted }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn unit(number: i64, rows: u64, hash: i64) -> Unit {
        Unit {
            number,
            checksum: Checksum { rows, hash },
        }
    }

    fn segment(span: Span, rows: u64, hash: i64) -> Segment {
        Segment {
            spans: vec![span],
            checksum: Checksum { rows, hash },
            files: Vec::new(),
        }
    }

    #[test]
    fn only_the_segments_with_changed_rows_are_written_again() {
        let segments = [
            segment((0, 1), 3, 1 ^ 2),
            segment((2, 2), 1, 4),
            segment((3, 3), 1, 8),
            segment((4, 4), 1, 16),
        ];
        let units = [
            unit(0, 1, 1),
            unit(1, 2, 2),
            unit(2, 1, 5),
            unit(3, 1, 8),
            unit(5, 1, 32),
            unit(7, 1, 64),
        ];

        let plan = Plan::after_comparing(&segments, &units);

        assert_eq!(plan.kept, [segments[0].clone(), segments[2].clone()]);
        assert_eq!(plan.wanted, [[(2, 2), (5, 7)]]);
    }

    #[test]
    fn a_load_that_commits_after_a_higher_one_is_not_appended() {
        let segments = [segment((1, 3), 2, 0)];

        assert_eq!(Plan::appending(&segments, &[unit(2, 1, 0)]), None);
        assert_eq!(
            Plan::appending(&segments, &[unit(4, 1, 0)]).unwrap().wanted,
            [[(4, 4)]]
        );
    }

    #[test]
    fn large_loads_get_segments_of_their_own() {
        let units = [
            unit(0, 1, 0),
            unit(1, FULL_ROWS, 0),
            unit(2, FULL_ROWS, 0),
            unit(3, 5, 0),
        ];

        assert_eq!(
            Plan::adding(Vec::new(), &units).wanted,
            [[(0, 1)], [(2, 2)], [(3, 3)]]
        );
    }

    #[test]
    fn small_segments_are_merged_around_the_large_ones() {
        let rows = |number| if number == 9 { FULL_ROWS } else { 1 };
        let segments =
            Vec::from_iter((0..34).map(|number| segment((number, number), rows(number), 0)));

        assert_eq!(Plan::compacting(&segments[..33]), None);
        assert_eq!(
            Plan::compacting(&segments).unwrap().wanted,
            [[(0, 8), (10, 33)]]
        );
    }
}
