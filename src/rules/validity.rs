//! Periods of business time. None is empty, and those of one key never overlap.
//!
//! A period with no end lasts until the next begins, so only a stated end can reach into another.

use std::collections::BTreeMap;
use std::ops::Bound::{Excluded, Unbounded};

use super::routing::Route;
use crate::error::quoted;
use crate::hash::HashKey;
use crate::index::ColumnIndex;
use crate::ledger::LoadId;
use crate::model::Source;
use crate::value::{Ldts, Row, Type};

/// The columns of a source that bound a period.
pub struct PeriodCheck {
    start: ColumnIndex,
    pub end: ColumnIndex,
    is_inclusive: bool,
}

/// A row of a satellite with `valid`.
#[derive(Clone, Debug)]
pub struct PeriodVersion {
    pub key: HashKey,
    pub ldts: Ldts,
    pub seq: i32,
    pub load_id: LoadId,
    pub is_deleted: bool,
    pub start: Instant,
    pub end: Option<Instant>,
}

/// A day or an instant of business time.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Instant {
    sort_key: Vec<u8>,
    pub text: String,
}

/// Two periods that are both in force. The one that starts earlier is the first.
pub type Overlap<'v> = [&'v PeriodVersion; 2];

/// A key's periods in force, by their starts.
type InForce<'v> = BTreeMap<&'v Instant, &'v PeriodVersion>;

impl Instant {
    pub fn new(ty: Type, canonical: &str) -> Instant {
        let mut sort_key = Vec::new();
        ty.order_key(canonical, &mut sort_key);

        Instant {
            sort_key,
            text: canonical.into(),
        }
    }

    /// Whether a period that has this end goes on at least until `other`.
    fn reaches(&self, other: &Instant, is_inclusive: bool) -> bool {
        self > other || (is_inclusive && self == other)
    }
}

impl PeriodCheck {
    pub fn all(route: &Route) -> Vec<PeriodCheck> {
        let checks = route.feeds.iter().filter_map(|feed| {
            let validity = route.targets[feed.target].validity()?;
            let end = validity.end?;

            Some(PeriodCheck {
                start: feed.columns[validity.start]?,
                end: feed.columns[end.field]?,
                is_inclusive: end.is_inclusive,
            })
        });
        checks.collect()
    }

    /// What is wrong with the row's end, if the period would be valid at no time.
    pub fn problem(&self, source: &Source, row: &Row) -> Option<String> {
        let instant =
            |column: ColumnIndex| Some(Instant::new(source.columns[column].ty, row.get(column)?));
        let start = instant(self.start)?;
        let end = instant(self.end)?;
        if end.reaches(&start, self.is_inclusive) {
            return None;
        }

        let remedy = if end == start && source.columns[self.end].ty == Type::Date {
            "if this column has a period's last day, name it by `through` and not by `to`"
        } else {
            "correct it"
        };
        Some(format!(
            ": a period from {} to {} is empty; {remedy}",
            quoted(&start.text),
            quoted(&end.text)
        ))
    }
}

/// The overlaps at the first load date that has any, from `since` on. Each period that overlaps another is in one of them.
/// `versions` are all rows of one parent's key.
pub fn first_overlaps(
    versions: &mut [PeriodVersion],
    is_inclusive: bool,
    since: Ldts,
) -> Vec<Overlap<'_>> {
    versions.sort_by_key(|version| (version.ldts, version.seq));
    let mut in_force = InForce::new();

    for of_date in versions.chunk_by(|one, other| one.ldts == other.ldts) {
        for version in of_date {
            if version.is_deleted {
                in_force.remove(&version.start);
            } else {
                in_force.insert(&version.start, version);
            }
        }

        let meets_neighbour =
            |version: &PeriodVersion| meets_neighbour(&in_force, &version.start, is_inclusive);
        if of_date[0].ldts >= since && of_date.iter().any(meets_neighbour) {
            return all_overlaps(&in_force, is_inclusive);
        }
    }
    Vec::new()
}

/// Whether the period with this start is in force, and overlaps the one before or after it.
fn meets_neighbour(in_force: &InForce, start: &Instant, is_inclusive: bool) -> bool {
    let Some(period) = in_force.get(start) else {
        return false;
    };
    let before = in_force.range::<&Instant, _>(..start).next_back();
    let after = in_force
        .range::<&Instant, _>((Excluded(start), Unbounded))
        .next();

    before.is_some_and(|(_, before)| overlap(before, period, is_inclusive))
        || after.is_some_and(|(_, after)| overlap(period, after, is_inclusive))
}

fn all_overlaps<'v>(in_force: &InForce<'v>, is_inclusive: bool) -> Vec<Overlap<'v>> {
    let mut overlaps = Vec::new();
    let mut ends_last: Option<&PeriodVersion> = None;

    for &period in in_force.values() {
        if let Some(earlier) = ends_last
            && overlap(earlier, period, is_inclusive)
        {
            overlaps.push([earlier, period]);
        }
        if ends_last.is_none_or(|earlier| earlier.end < period.end) {
            ends_last = Some(period);
        }
    }
    overlaps
}

fn overlap(earlier: &PeriodVersion, later: &PeriodVersion, is_inclusive: bool) -> bool {
    earlier
        .end
        .as_ref()
        .is_some_and(|end| end.reaches(&later.start, is_inclusive))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The days are those of January. An end of 0 is none, and one of -1 a deletion.
    fn overlapping_starts(rows: &[(i64, i32, i32)], is_inclusive: bool) -> Vec<[String; 2]> {
        let day = |day: i32| Instant::new(Type::Date, &format!("2024-01-{day:02}"));
        let version = |&(ldts, start, end): &(i64, i32, i32)| PeriodVersion {
            key: HashKey::default(),
            ldts: Ldts(ldts),
            seq: 0,
            load_id: LoadId(ldts),
            is_deleted: end < 0,
            start: day(start),
            end: (end > 0).then(|| day(end)),
        };

        let mut versions = Vec::from_iter(rows.iter().map(version));
        let overlaps = first_overlaps(&mut versions, is_inclusive, Ldts::GHOST).into_iter();
        overlaps
            .map(|pair| pair.map(|period| period.start.text[8..].to_string()))
            .collect()
    }

    #[test]
    fn a_period_may_begin_on_the_first_day_after_another() {
        let rows = [(1, 1, 10), (1, 10, 20)];

        assert!(overlapping_starts(&rows, false).is_empty());
        assert_eq!(overlapping_starts(&rows, true), [["01", "10"]]);
    }

    #[test]
    fn a_period_with_no_end_gives_way_to_the_next_but_cannot_start_inside_another() {
        assert!(overlapping_starts(&[(1, 1, 0), (2, 5, 9)], false).is_empty());
        assert_eq!(
            overlapping_starts(&[(1, 1, 9), (2, 5, 0)], false),
            [["01", "05"]]
        );
    }

    #[test]
    fn only_what_is_in_force_after_a_whole_load_date_counts() {
        assert!(overlapping_starts(&[(1, 1, 20), (2, 10, 20), (2, 1, 10)], false).is_empty());
        assert!(overlapping_starts(&[(1, 1, 20), (2, 10, 20), (2, 1, -1)], false).is_empty());
        assert_eq!(
            overlapping_starts(&[(1, 1, 20), (2, 10, 20), (3, 1, 10)], false),
            [["01", "10"]]
        );
    }

    #[test]
    fn each_period_inside_a_long_one_is_named() {
        let rows = [(1, 1, 30), (2, 5, 6), (2, 7, 8), (2, 30, 31)];

        assert_eq!(
            overlapping_starts(&rows, false),
            [["01", "05"], ["01", "07"]]
        );
    }
}
