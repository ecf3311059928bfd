//! Whether a batch may follow its source's earlier loads.

use super::coverage;
use crate::ledger::{Entry, Ledger};
use crate::model::Source;

#[derive(Debug)]
pub enum Admission<'a> {
    New,
    /// This load was the same batch.
    Again(&'a Entry),
    /// This load has its LDTS, and other content.
    Taken(&'a Entry),
    /// This load is newer.
    Late(&'a Entry),
}

pub fn is_same(batch: &Entry, earlier: &Entry) -> bool {
    earlier.reach == batch.reach && (earlier.content == batch.content || earlier.has_same_files(&batch.inputs))
}

/// Whether an older batch has taken the place of one that was undone, and none has followed it yet.
pub fn made_room(undone: &Entry, ledger: &Ledger) -> bool {
    let since = || ledger.live().filter(|entry| entry.position > undone.position);
    since().any(|entry| entry.ldts < undone.ldts) && since().all(|entry| entry.ldts <= undone.ldts)
}

/// `ledger` holds the source's entries: at least its newest, and those that are not older than the batch.
pub fn admit<'a>(source: &Source, batch: &Entry, from_clock: bool, ledger: &'a Ledger) -> Admission<'a> {
    // Under the clock a delta has no LDTS to know it by. A snapshot again is a new fact: nothing has changed.
    let retried = ledger.live().next_back().filter(|_| from_clock && !source.is_snapshot());
    let same_date = ledger.live().filter(|entry| entry.ldts == batch.ldts);
    if let Some(entry) = same_date.chain(retried).find(|entry| is_same(batch, entry)) {
        return Admission::Again(entry);
    }
    let window = source.window.map(|window| source.columns[window.column].ty);
    let rivals = || ledger.live().filter(|entry| entry.ldts >= batch.ldts && coverage::overlap(batch, entry, window));
    match (rivals().find(|entry| entry.ldts == batch.ldts), rivals().max_by_key(|entry| entry.ldts)) {
        (Some(entry), _) => Admission::Taken(entry),
        (None, Some(entry)) => Admission::Late(entry),
        (None, None) => Admission::New,
    }
}
