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

/// For each wanted version, the position of the stored version whose key it takes. Both lists hold
/// the versions' starts, sorted.
///
/// That is the one with the same start, or else one that is left over, as when a late source moves
/// a version's start.
pub fn inherit(wanted: &[Ldts], stored: &[Ldts]) -> Vec<Option<usize>> {
    let mut left_over =
        (0..stored.len()).filter(|&own| wanted.binary_search(&stored[own]).is_err());

    wanted
        .iter()
        .map(|start| {
            stored
                .binary_search(start)
                .ok()
                .or_else(|| left_over.next())
        })
        .collect()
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

    #[test]
    fn a_version_keeps_its_key_also_if_its_start_moves() {
        let wanted = [1, 3, 5, 7].map(Ldts);
        let stored = [2, 5].map(Ldts);

        assert_eq!(inherit(&wanted, &stored), [Some(0), None, Some(1), None]);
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
