//! The surrogate keys (`sk`) of a dimension's versions. Fact tables store them, so a version keeps
//! its key.

use std::collections::BTreeMap;

use crate::ledger::LoadId;
use crate::value::Ldts;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct SurrogateKey(pub i64);

impl SurrogateKey {
    pub const UNKNOWN_MEMBER: SurrogateKey = SurrogateKey(0);
}

/// A version, as far as it matters for its key.
pub struct Span<V> {
    pub start: Ldts,
    pub end: Ldts,
    /// The values whose change opens a new version.
    pub values: V,
}

/// How a stored version lives on as a wanted one.
#[derive(Clone, Copy)]
enum Survival {
    Unchanged,
    Moved,
    Corrected,
}

impl Survival {
    fn fits<V: PartialEq>(self, new: &Span<V>, old: &Span<V>) -> bool {
        match self {
            Survival::Unchanged => new.start == old.start && new.values == old.values,
            Survival::Moved => new.values == old.values,
            Survival::Corrected => new.start == old.start,
        }
    }
}

/// For each wanted version, the position of the stored version whose key it takes. Both lists are
/// in time order.
///
/// A version survives if its values stay, even if a late batch moves its start. Failing that, it
/// survives a correction of its values if its start stays. Any other gets a new key.
pub fn inherit<V: PartialEq>(wanted: &[Span<V>], stored: &[Span<V>]) -> Vec<Option<usize>> {
    let mut partners = vec![None; wanted.len()];
    let mut is_taken = vec![false; stored.len()];

    for survival in [Survival::Unchanged, Survival::Moved, Survival::Corrected] {
        for (new, partner) in wanted.iter().zip(&mut partners) {
            if partner.is_some() {
                continue;
            }

            let mut candidates = overlapping(new, stored);
            *partner = candidates.find(|&old| !is_taken[old] && survival.fits(new, &stored[old]));
            if let Some(old) = *partner {
                is_taken[old] = true;
            }
        }
    }

    partners
}

/// The positions of the stored versions that share an instant with this one.
fn overlapping<V>(new: &Span<V>, stored: &[Span<V>]) -> std::ops::Range<usize> {
    let first = stored.partition_point(|old| old.end <= new.start);
    let after_last = stored.partition_point(|old| old.start < new.end);

    first..after_last
}

/// Counts the new versions that each load has opened.
#[derive(Default)]
pub struct NewVersions {
    by_load: BTreeMap<LoadId, i64>,
}

/// Gives out new keys by load, and inside a load in the order of asking, which is that of the hash
/// keys. So a build from the whole history gives the keys that nightly upkeep gave.
pub struct Numbering {
    last_by_load: BTreeMap<LoadId, i64>,
}

impl NewVersions {
    pub fn add(&mut self, opened_by: LoadId) {
        *self.by_load.entry(opened_by).or_default() += 1;
    }

    pub fn merge(&mut self, other: NewVersions) {
        for (load, versions) in other.by_load {
            *self.by_load.entry(load).or_default() += versions;
        }
    }

    pub fn number_after(self, highest: SurrogateKey) -> Numbering {
        let mut last_by_load = BTreeMap::new();
        let mut last = highest.0;

        for (load, versions) in self.by_load {
            last_by_load.insert(load, last);
            last += versions;
        }

        Numbering { last_by_load }
    }
}

impl Numbering {
    pub fn next(&mut self, opened_by: LoadId) -> SurrogateKey {
        let last = self.last_by_load.get_mut(&opened_by);
        let last = last.expect("each new version was counted");

        *last += 1;
        SurrogateKey(*last)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Versions from their starts and values. Each lasts until the next.
    fn spans(versions: &[(i64, char)]) -> Vec<Span<char>> {
        let ends = versions
            .iter()
            .skip(1)
            .map(|&(start, _)| Ldts(start))
            .chain([Ldts::OPEN]);
        let span = |(&(start, values), end)| Span {
            start: Ldts(start),
            end,
            values,
        };

        versions.iter().zip(ends).map(span).collect()
    }

    #[test]
    fn a_version_keeps_its_key_if_its_start_moves_or_its_values_are_corrected() {
        let stored = spans(&[(1, 'a'), (3, 'b'), (5, 'c')]);
        let wanted = spans(&[(1, 'a'), (2, 'b'), (5, 'd')]);

        assert_eq!(inherit(&wanted, &stored), [Some(0), Some(1), Some(2)]);
    }

    #[test]
    fn the_key_of_a_version_that_is_gone_goes_to_no_other() {
        let stored = spans(&[(1, 'a'), (2, 'b'), (3, 'a')]);
        let wanted = spans(&[(1, 'a'), (4, 'c')]);

        assert_eq!(inherit(&wanted, &stored), [Some(0), None]);
    }

    #[test]
    fn new_versions_are_numbered_by_load() {
        let loads = [2, 1, 2, 1].map(LoadId);
        let mut new_versions = NewVersions::default();
        for load in loads {
            new_versions.add(load);
        }

        let mut numbering = new_versions.number_after(SurrogateKey(10));

        assert_eq!(loads.map(|load| numbering.next(load).0), [13, 11, 14, 12]);
    }
}
