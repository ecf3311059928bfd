//! What the ledger's entries tell of how a table has changed since it was published.

use super::segments::{Checksum, Unit};
use crate::ledger::{Action, Entry};
use crate::model::Element;

#[derive(Debug)]
pub enum Changes {
    /// It has only gained these units, which are in ascending order. Their hashes are not known.
    Added(Vec<Unit>),
    /// Its rows must be compared.
    Unknown,
}

/// For a hub, link, satellite or reference. Its units are loads.
pub fn of_element(element: &Element, entries: &[Entry]) -> Changes {
    let table = &element.table[..];
    let mut units = Vec::new();

    for entry in entries {
        if may_change_any_row(entry) {
            return Changes::Unknown;
        }

        let rows = entry.written.get(table).copied().unwrap_or(0);
        let mut digests = entry
            .digests
            .iter()
            .filter(|digest| digest.table == table)
            .peekable();
        let restates = entry
            .restated
            .iter()
            .any(|restated| restated.table == table);
        if rows == 0 && digests.peek().is_none() && !restates {
            continue;
        }

        let only_adds = entry.undoes.is_none()
            && !restates
            && digests.all(|digest| digest.load_id == entry.load_id);
        if !only_adds || element.has_end_dates() {
            return Changes::Unknown;
        }
        units.push(new_unit(entry.load_id.0, rows.unsigned_abs()));
    }

    units.sort_unstable_by_key(|unit| unit.number);
    Changes::Added(units)
}

/// For the table `loads`. Its units are positions.
pub fn of_ledger(entries: &[Entry]) -> Changes {
    if entries.iter().any(may_change_any_row) {
        return Changes::Unknown;
    }
    let units = entries.iter().map(|entry| new_unit(entry.position, 1));
    Changes::Added(units.collect())
}

/// Whether no file may keep what the vault had before the entry.
pub fn forgets(entry: &Entry) -> bool {
    entry.erases() || matches!(entry.action, Action::Purge | Action::Forget)
}

fn may_change_any_row(entry: &Entry) -> bool {
    !matches!(entry.action, Action::Load | Action::Undo | Action::Close)
}

fn new_unit(number: i64, rows: u64) -> Unit {
    Unit {
        number,
        checksum: Checksum { rows, hash: 0 },
    }
}
