//! Choosing a diff's lines by `--only` and `--top`, and adding them up.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::question::{Change, Diff};
use crate::answer::Answer;
use crate::audit::totals::{Total, Totals};
use crate::error::Result;
use crate::value::Row;

/// Under `--top`, at least so many more lines are held before the smallest are dropped.
const SPARE_LINES: usize = 1000;

/// How many lines there are of each kind, with those that `--top` leaves out.
pub type Counts = BTreeMap<Change, u64>;

pub struct Line {
    pub change: Change,
    pub cells: Row,
    /// Its matched fields, of which only those that tell a unit are not NULL.
    pub unit: Row,
    /// Its net effect on the number of rows, and then on each sum.
    pub net_effects: Row,
}

pub struct Selection {
    kinds: Vec<Change>,
    top: Option<usize>,
    /// The lines that may be among the top ones.
    held: Vec<Line>,
    /// The totals of the lines that are not among the top ones.
    others: Option<Totals>,
    all: Option<Totals>,
    pub counts: Counts,
}

impl Selection {
    /// With the `scales` of the net effects, it keeps their totals.
    pub fn new(question: &Diff, scales: Option<Vec<usize>>) -> Selection {
        Selection {
            kinds: question.kinds.clone(),
            top: question.top,
            held: Vec::new(),
            others: scales.clone().map(Totals::new),
            all: scales.map(Totals::new),
            counts: Counts::new(),
        }
    }

    pub fn offer(&mut self, line: Line, out: &mut dyn Answer) -> Result<()> {
        if !self.kinds.is_empty() && !self.kinds.contains(&line.change) {
            return Ok(());
        }
        *self.counts.entry(line.change).or_default() += 1;
        line.add_to(&mut self.all);

        let Some(top) = self.top else {
            return out.row(&line.cells);
        };
        self.held.push(line);
        if self.held.len().saturating_sub(top) > top.max(SPARE_LINES) {
            self.keep_largest(top);
        }
        Ok(())
    }

    /// Writes the lines that it has held back.
    pub fn finish(&mut self, out: &mut dyn Answer) -> Result<()> {
        self.keep_largest(self.top.unwrap_or_default());
        self.held.iter().try_for_each(|line| out.row(&line.cells))
    }

    /// The totals to show, each with its label.
    pub fn totals(&self) -> impl Iterator<Item = (&'static str, &Totals)> {
        let named = [("others", &self.others), ("total", &self.all)];

        named
            .into_iter()
            .filter_map(|(word, totals)| Some((word, totals.as_ref()?)))
    }

    /// Keeps so many of the held lines, and adds the rest to `others`. Lines of the same size keep their order.
    fn keep_largest(&mut self, lines: usize) {
        self.held.sort_by_cached_key(|line| {
            // With no sum, the number of rows counts.
            let has_sum = line.net_effects.width() > 1;
            let first_net = line.net_effects.get(usize::from(has_sum));
            Reverse(Total::of([first_net]).size())
        });

        for line in self.held.split_off(lines.min(self.held.len())) {
            line.add_to(&mut self.others);
        }
    }
}

impl Line {
    fn add_to(&self, totals: &mut Option<Totals>) {
        if let Some(totals) = totals {
            totals.add(self.unit.iter(), &self.net_effects);
        }
    }
}
