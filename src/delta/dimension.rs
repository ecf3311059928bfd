//! A dimension's rows for one key, as a function of its satellites' history.

use crate::ledger::LoadId;
use crate::model::{Attribute, Scd};
use crate::value::{Ldts, Row, nfc};

/// A row of one of the dimension's satellites.
#[derive(Clone, Debug)]
pub struct Event {
    pub ldts: Ldts,
    pub satellite: usize,
    pub seq: i32,
    pub deleted: bool,
    pub rsrc: String,
    pub load_id: LoadId,
    /// The satellite's fields.
    pub fields: Row,
}

#[derive(Debug)]
pub struct Version<'a> {
    pub opened_by: &'a Event,
    pub closed_at: Option<Ldts>,
    /// One for each attribute.
    pub values: Vec<Option<&'a str>>,
}

/// The versions in time order. A key is live while any of its satellites is; the others' columns are then NULL.
pub fn versions<'a>(attributes: &[Attribute], satellites: usize, events: &'a mut [Event]) -> Vec<Version<'a>> {
    events.sort_by_key(|event| (event.ldts, event.satellite, event.seq));
    let mut versions: Vec<Version> = Vec::new();
    let mut newest: Vec<Option<&Event>> = vec![None; satellites];
    // What happens at one instant is one step: no query could see a state in between.
    for step in events.chunk_by(|a, b| a.ldts == b.ldts) {
        let before = newest.clone();
        step.iter().for_each(|event| newest[event.satellite] = Some(event));
        let live = |satellite: usize| newest[satellite].filter(|event| !event.deleted);
        let open = versions.last().is_some_and(|version| version.closed_at.is_none());
        if (0..satellites).all(|satellite| live(satellite).is_none()) {
            versions.last_mut().filter(|_| open).into_iter().for_each(|version| version.closed_at = Some(step[0].ldts));
            continue;
        }
        let mut values: Vec<_> =
            attributes.iter().map(|a| live(a.from.0).and_then(|event| event.fields.get(a.from.1))).collect();
        let last = versions.last().map_or_else(|| values.clone(), |version| version.values.clone());
        let differs = |n: usize, value: Option<&str>| value.map(nfc) != last[n].map(nfc);
        let opens = !open || attributes.iter().enumerate().any(|(n, a)| a.scd == Scd::Type2 && differs(n, values[n]));
        for (n, attribute) in attributes.iter().enumerate() {
            match attribute.scd {
                // A satellite's first row is no change, even if another satellite opened the version.
                Scd::Type0 if !opens && before[attribute.from.0].is_some() => values[n] = last[n],
                Scd::Type1 => versions.iter_mut().for_each(|version| version.values[n] = values[n]),
                Scd::Previous if versions.is_empty() => values[n] = None,
                Scd::Previous => values[n] = if differs(n - 1, values[n - 1]) { last[n - 1] } else { last[n] },
                _ => {}
            }
        }
        match versions.last_mut() {
            Some(current) if !opens => current.values = values,
            last => {
                last.filter(|_| open).into_iter().for_each(|version| version.closed_at = Some(step[0].ldts));
                versions.push(Version { opened_by: &step[step.len() - 1], closed_at: None, values });
            }
        }
    }
    versions
}

/// For each wanted version, the stored row that keeps its surrogate key: the one that starts at the same instant, or
/// else one that is left over, as when a late source moves a version's start.
pub fn keep_keys(wanted: &[Ldts], stored: &[Ldts]) -> Vec<Option<usize>> {
    let kept: Vec<_> = wanted.iter().map(|start| stored.binary_search(start).ok()).collect();
    let mut spare = (0..stored.len()).filter(|&n| wanted.binary_search(&stored[n]).is_err());
    kept.into_iter().map(|kept| kept.or_else(|| spare.next())).collect()
}
