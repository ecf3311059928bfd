//! `--across`: one key's values become columns.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::table::{Figures, Key, Layout, Table};
use crate::answer::Answer;
use crate::audit::totals::Total;
use crate::error::{Error, Result};
use crate::value::{Row, Type};

const MOST_COLUMNS: usize = 1000;

/// It holds all lines in memory, since the columns are known only at the end.
pub struct Pivot {
    /// The layout of the lines that it takes. Each has one total for each sum.
    layout: Layout,
    /// The place of the key whose values become columns.
    across: usize,
    /// The heading of each column, in the order of the columns.
    columns: BTreeMap<Place, String>,
    lines: BTreeMap<Vec<Place>, Line>,
}

/// Where a value sorts, as the server would have it.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Place {
    Value(Vec<u8>),
    Null,
}

struct Line {
    keys: Row,
    /// The total of each sum, for the columns in which the line has rows.
    cells: BTreeMap<Place, Row>,
}

impl Place {
    fn of(value: Option<&str>, key: &Key) -> Place {
        let Some(value) = value else {
            return Place::Null;
        };
        let ty = key.heading.ty.unconstrained();

        // An amount comes with its scale, as in 10.00.
        let canonical = if let Type::Numeric(_) = ty {
            ty.canonical(value).ok()
        } else {
            None
        };
        let mut bytes = Vec::new();
        ty.sort_key(canonical.as_deref().unwrap_or(value), &mut bytes);
        Place::Value(bytes)
    }
}

impl Pivot {
    pub fn new(layout: Layout, across: usize) -> Pivot {
        Pivot {
            layout,
            across,
            columns: BTreeMap::new(),
            lines: BTreeMap::new(),
        }
    }

    /// Has a column for this value, even if no line has it.
    pub fn add_column(&mut self, value: Option<&str>) -> Result<()> {
        let key = &self.layout.keys[self.across];
        self.columns
            .entry(Place::of(value, key))
            .or_insert_with(|| value.unwrap_or("NULL").into());

        if self.columns.len() > MOST_COLUMNS {
            return Err(Error::usage(format!(
                "--across {}: a pivot has at most {MOST_COLUMNS} columns; give that group to --by, or take fewer values \
                 by --where, by a longer period or by a later --from",
                key.heading.name
            )));
        }
        Ok(())
    }

    pub fn add(&mut self, keys: &Row, figures: &Row) -> Result<()> {
        self.add_column(keys.get(self.across))?;

        let mut places = Vec::from_iter(
            keys.iter()
                .zip(&self.layout.keys)
                .map(|(value, key)| Place::of(value, key)),
        );
        let column = places.remove(self.across);
        let mut keys = Vec::from_iter(keys.iter());
        keys.remove(self.across);

        let line = self.lines.entry(places).or_insert_with(|| Line {
            keys: keys.into_iter().collect(),
            cells: BTreeMap::new(),
        });
        line.cells.insert(column, figures.clone());
        Ok(())
    }

    /// With `top`, it writes only so many lines: those whose first sum over all columns is furthest from zero.
    pub fn write(self, top: Option<usize>, has_totals: bool, out: &mut dyn Answer) -> Result<()> {
        let Layout {
            mut keys, mut sums, ..
        } = self.layout;
        keys.remove(self.across);

        // The number of rows is shown only if there is nothing else to sum.
        let shown = usize::from(sums.len() > 1)..sums.len();
        sums.drain(..shown.start);

        let mut lines = Vec::from_iter(self.lines.into_values());
        if let Some(top) = top {
            lines.sort_by_cached_key(|line| {
                Reverse(Total::of(line.cells.values().map(|cell| cell.get(shown.start))).size())
            });
            lines.truncate(top);
        }

        let names = self.columns.values().cloned().collect();
        let figures = if sums.len() > 1 {
            Figures::Stacked(names)
        } else {
            Figures::Bare(names)
        };
        let layout = Layout {
            keys,
            sums,
            figures,
        };
        let mut table = Table::begin(layout, has_totals, out)?;
        for line in lines {
            let mut figures = Row::default();
            for sum in shown.clone() {
                for column in self.columns.keys() {
                    figures.push(line.cells.get(column).and_then(|cell| cell.get(sum)));
                }
            }
            table.add(&line.keys, &figures)?;
        }
        table.finish()
    }
}
