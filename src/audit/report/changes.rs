//! The section on each table's latest change: its largest lines, and one line for all others.

use std::cmp::Reverse;

use bigdecimal::{BigDecimal, Zero};

use super::grid::{Cell, Grid};
use crate::answer::{Answer, Heading};
use crate::audit::diff::{Diff, diff};
use crate::error::{Result, count, list};
use crate::expression::number_text;
use crate::ledger::{Entry, Ledger};
use crate::model::Element;
use crate::store::schema::Store;
use crate::value::Row;

const LINES_SHOWN: usize = 10;

const KINDS: [&str; 3] = ["added", "removed", "changed"];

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
    elements.retain(|element| element.traits().notices_absence);
    elements.sort_by_key(|element| !element.has_facts());

    let mut tables = Vec::new();
    for element in elements {
        let Some(load) = latest_change(ledger, element) else {
            continue;
        };

        let mut largest = Largest::new(element.reporting.measures.len());
        diff(
            store,
            &Diff::of(&element.table).load(load.load_id.0),
            &mut largest,
        )?;
        tables.push(Changes {
            table: &element.table,
            load,
            summary: largest.summary(),
            grid: largest.finish(),
        });
    }

    Ok(tables)
}

/// A first load adds everything, which is no news.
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

/// Keeps the lines of a diff whose first measure moves most, and adds up the others.
struct Largest {
    grid: Grid,
    lines: Vec<Line>,
    /// The number of lines of each of the [`KINDS`].
    counts: [u64; 3],
    /// The net effects of the lines that are not kept. They are a diff's last columns.
    rest: Vec<BigDecimal>,
    total: Option<Vec<Cell>>,
}

struct Line {
    effects: Vec<BigDecimal>,
    cells: Vec<Cell>,
}

impl Largest {
    fn new(measures: usize) -> Self {
        Largest {
            grid: Grid::default(),
            lines: Vec::new(),
            counts: [0; 3],
            rest: vec![BigDecimal::zero(); measures],
            total: None,
        }
    }

    fn summary(&self) -> String {
        let counts = self
            .counts
            .iter()
            .zip(KINDS)
            .filter(|(lines, _)| **lines > 0);

        list(counts.map(|(lines, kind)| format!("{lines} {kind}")))
    }

    fn finish(mut self) -> Grid {
        let width = self.grid.headings.len();
        let other_lines = self.counts.iter().sum::<u64>() - self.lines.len() as u64;
        let rest = self.summed_line(count(other_lines, "other"), width);

        self.grid.rows = self.lines.into_iter().map(|line| line.cells).collect();
        if other_lines > 0 {
            self.grid.rows.push(rest);
        }

        // Only the measures add up. A line's `rows` is how often it stands.
        if let Some(mut total) = self.total
            && !self.rest.is_empty()
        {
            total[width - self.rest.len() - 1].text.clear();
            self.grid.rows.push(total);
        }
        self.grid
    }

    fn summed_line(&self, label: String, width: usize) -> Vec<Cell> {
        let mut row = Row::default();
        row.reset(width);
        row.set(0, Some(&label));

        for (place, sum) in (width - self.rest.len()..).zip(&self.rest) {
            row.set(
                place,
                Some(&number_text(
                    sum,
                    sum.fractional_digit_count().max(0) as usize,
                )),
            );
        }
        self.grid.cells(&row)
    }
}

impl Answer for Largest {
    fn begin(&mut self, headings: &[Heading]) -> Result<()> {
        self.grid.begin(headings)
    }

    fn row(&mut self, row: &Row) -> Result<()> {
        let cells = self.grid.cells(row);
        let Some(kind) = KINDS.iter().position(|kind| *kind == row.text(0)) else {
            self.total = Some(cells);
            return Ok(());
        };
        self.counts[kind] += 1;

        let effects = row.iter().skip(row.width() - self.rest.len());
        let effects = effects.map(|own| own.and_then(|own| own.parse().ok()).unwrap_or_default());
        self.lines.push(Line {
            effects: effects.collect(),
            cells,
        });
        self.lines
            .sort_by_key(|line| Reverse(line.effects.first().map(BigDecimal::abs)));

        for line in self.lines.split_off(self.lines.len().min(LINES_SHOWN)) {
            for (sum, effect) in self.rest.iter_mut().zip(line.effects) {
                *sum += effect;
            }
        }
        Ok(())
    }

    fn is_for_people(&self) -> bool {
        true
    }
}
