//! The section on each table's latest change.

use crate::answer::{Answer, Heading, printable};
use crate::audit::diff::first_changes;
use crate::error::{Result, count};
use crate::ledger::{Entry, Ledger};
use crate::model::{Element, Model};
use crate::store::Txn;
use crate::value::Row;

const ROWS_SHOWN: usize = 12;

/// What the newest load that changed a table did to it.
pub struct Changes<'a> {
    pub table: &'a str,
    pub load: &'a Entry,
    /// Such as "3 rows".
    pub written: String,
    pub diff: Grid,
}

/// A result, as the page shows it.
#[derive(Default)]
pub struct Grid {
    pub headings: Vec<Cell>,
    pub rows: Vec<Vec<Cell>>,
}

pub struct Cell {
    pub text: String,
    pub is_number: bool,
}

pub fn read<'a>(txn: &Txn, model: &'a Model, ledger: &'a Ledger) -> Result<Vec<Changes<'a>>> {
    let mut tables = Vec::new();

    for element in &model.elements {
        if !element.traits().notices_absence {
            continue;
        }

        // A first load adds everything, which is no news.
        let has_written = |load: &&Entry| rows_written(ledger, load, element) > 0;
        let mut loads: Vec<&Entry> = ledger.standing().filter(has_written).collect();
        loads.sort_by_key(|load| load.place_in_history());
        let [_, .., load] = loads[..] else {
            continue;
        };

        let mut diff = Grid::default();
        first_changes(txn, ledger, element, load.load_id, ROWS_SHOWN, &mut diff)?;
        tables.push(Changes {
            table: &element.table,
            load,
            written: count(rows_written(ledger, load, element) as u64, "row"),
            diff,
        });
    }

    Ok(tables)
}

fn rows_written(ledger: &Ledger, load: &Entry, element: &Element) -> i64 {
    let tables = ledger.expected.get(&load.load_id);
    let tally = tables.and_then(|tables| tables.get(&*element.table));

    tally.map_or(0, |tally| tally.rows)
}

impl Answer for Grid {
    fn begin(&mut self, headings: &[Heading]) -> Result<()> {
        let cells = headings.iter().map(|heading| Cell {
            text: heading.name.clone(),
            is_number: heading.is_number(),
        });

        self.headings = cells.collect();
        Ok(())
    }

    fn row(&mut self, row: &Row) -> Result<()> {
        let columns = self.headings.iter().enumerate();
        let cells = columns.map(|(position, heading)| Cell {
            text: printable(row.text(position)).into(),
            is_number: heading.is_number,
        });

        self.rows.push(cells.collect());
        Ok(())
    }

    fn is_for_people(&self) -> bool {
        true
    }
}
