//! The section on each table's latest change: its largest lines, and one line for all others.

use super::grid::{Grid, with_thousands};
use crate::audit::diff::{Change, Diff, diff};
use crate::error::{Refusal, Result, list};
use crate::ledger::{Entry, Ledger};
use crate::model::Element;
use crate::store::schema::Store;

const LINES_SHOWN: usize = 10;

/// What the newest load that changed a table did to it.
pub struct Changes<'a> {
    pub table: &'a str,
    pub load: &'a Entry,
    /// Such as "3 added, 1 removed".
    pub summary: String,
    pub grid: Grid,
}

/// The links of facts come first.
pub fn read<'a>(store: &'a Store, ledger: &'a Ledger) -> Result<Vec<Changes<'a>>> {
    let mut elements: Vec<&Element> = store.model.elements.iter().map(AsRef::as_ref).collect();
    elements.retain(|element| element.traits().notices_absence || element.has_facts());
    elements.sort_by_key(|element| !element.has_facts());

    let mut tables = Vec::new();
    for element in elements {
        let Some(load) = latest_change(ledger, element) else {
            continue;
        };

        let mut grid = Grid::default();
        let largest = Diff::of(&element.table)
            .load(load.load_id.0)
            .top(LINES_SHOWN);
        let describe =
            |(kind, lines): (Change, u64)| format!("{} {}", with_thousands(lines), kind.word());

        // A measure that divides by zero must not cost the whole page.
        let summary = match diff(store, &largest, &mut grid) {
            Err(error) if matches!(error.refusal(), Some(Refusal::Unanswerable(_))) => {
                error.to_string()
            }
            counts => list(counts?.into_iter().map(describe)),
        };
        tables.push(Changes {
            table: &element.table,
            load,
            summary,
            grid,
        });
    }

    Ok(tables)
}

/// The newest load that wrote to a table. The first one does not count, since it only adds everything.
pub fn latest_change<'a>(ledger: &'a Ledger, element: &Element) -> Option<&'a Entry> {
    let has_written = |load: &&Entry| {
        let tables = ledger.expected.get(&load.load_id);
        tables
            .and_then(|tables| tables.get(&*element.table))
            .is_some_and(|tally| tally.rows > 0)
    };

    let mut loads: Vec<&Entry> = ledger.standing().filter(has_written).collect();
    loads.sort_by_key(|load| load.place_in_history());
    loads.into_iter().skip(1).next_back()
}
