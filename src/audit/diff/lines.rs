//! The lines of a diff: one for each change, and for people the totals.

use super::question::{Change, Diff};
use super::selection::{Counts, Line, Selection};
use crate::answer::{Answer, Heading, Precision};
use crate::audit::arguments::note_undecided;
use crate::audit::totals::Totals;
use crate::error::Result;
use crate::ledger::Entry;
use crate::model::StoredField;
use crate::store::answers::Sight;
use crate::store::answers::diff::{DifferingRow, Query, States};
use crate::store::answers::term::Term;
use crate::store::answers::terms::{Amount, Terms};
use crate::value::{Row, Type};

pub struct Lines<'a> {
    query: &'a Query<'a>,
    /// The query for the rows of which `--where` is NULL.
    undecided: Option<Query<'a>>,
    undecided_rows: u64,
    units: Vec<&'a StoredField>,
    has_loads: bool,
    has_sums: bool,
    /// A column that is not matched has one cell, as in `10 → 12`, and not an old and a new one.
    has_phrases: bool,
    selection: Selection,
}

/// The rows of one line.
#[derive(Clone, Copy)]
struct Sides<'a> {
    old: Option<&'a DifferingRow>,
    new: Option<&'a DifferingRow>,
}

impl<'a> Sides<'a> {
    /// `row` is the line's only row, or with `old_of_pair` the new one of a pair.
    fn of(old_of_pair: Option<&'a DifferingRow>, row: &'a DifferingRow) -> Self {
        let is_removed = old_of_pair.is_none() && row.counter < 0;

        Sides {
            old: if is_removed { Some(row) } else { old_of_pair },
            new: (!is_removed).then_some(row),
        }
    }

    fn change(self) -> Change {
        match (self.old, self.new) {
            (Some(_), Some(_)) => Change::Changed,
            (Some(_), None) => Change::Removed,
            (None, _) => Change::Added,
        }
    }
}

impl<'a> Lines<'a> {
    pub fn new(terms: &Terms, query: &'a Query, question: &Diff, is_for_people: bool) -> Self {
        let has_sums = query.element.has_facts() || !query.summed.is_empty();

        // A program would take the totals for more changes.
        let has_totals = has_sums && (is_for_people || question.is_evidence);
        let mut scales = vec![0];
        scales.extend(query.summed.iter().map(|amount| amount.formula.scale()));

        let undecided = terms.undecided(&query.conditions);
        Lines {
            query,
            undecided: undecided.map(|conditions| Query {
                conditions,
                summed: Vec::new(),
                pairs: false,
                ..query.clone()
            }),
            undecided_rows: 0,
            units: Amount::units(&query.summed),
            has_loads: question.each_load,
            has_sums,
            has_phrases: is_for_people,
            selection: Selection::new(question, has_totals.then_some(scales)),
        }
    }

    pub fn begin(&self, out: &mut dyn Answer) -> Result<()> {
        let mut headings = Vec::new();
        if self.has_loads {
            headings.push(Heading::new("ldts", Type::Timestamptz));
            headings.push(Heading::new("load_id", Type::Bigint));
        }
        headings.push(Heading::text("change"));
        for field in &self.query.matched {
            headings.push(self.heading(field, ""));
        }
        headings.extend(self.other_headings());

        if self.has_sums {
            headings.push(Heading::new("rows", Type::Bigint));
        }
        for amount in &self.query.summed {
            headings.push(Heading::amount(
                format!("net_{}", amount.name),
                amount.precision(),
            ));
        }
        out.begin(&headings)
    }

    /// The headings between the matched fields and `rows`: the other fields, and the removed and added amounts.
    fn other_headings(&self) -> Vec<Heading> {
        let prefixes: &[&str] = if self.has_phrases {
            &[""]
        } else {
            &["old_", "new_"]
        };

        let mut headings = Vec::new();
        for field in &self.query.others {
            headings.extend(prefixes.iter().map(|prefix| self.heading(field, prefix)));
        }
        for amount in self.query.amounts() {
            let heading =
                |prefix| Heading::amount(format!("{prefix}_{}", amount.name), amount.precision());
            headings.extend(["removed", "added"].map(heading));
        }
        headings
    }

    fn heading(&self, field: &StoredField, prefix: &str) -> Heading {
        let mut terms = self
            .query
            .summed
            .iter()
            .flat_map(|amount| amount.formula.columns());
        let is_summed = field.ty.is_number()
            && terms.any(|term| matches!(term, Term::Field(summed) if summed == field));

        Heading {
            precision: is_summed.then_some(Precision::Exact),
            ..Heading::new(format!("{prefix}{}", field.name), field.ty)
        }
    }

    /// Compares two states. `load` is the entry that has led from the one to the other.
    pub fn add(
        &mut self,
        sight: Sight,
        states: States,
        load: Option<&Entry>,
        out: &mut dyn Answer,
    ) -> Result<()> {
        if let Some(undecided) = &self.undecided {
            undecided.read(sight, states, |row| {
                self.undecided_rows += row.counter.unsigned_abs();
                Ok(())
            })?;
        }

        // The two rows of a pair come one after the other, and the old one first.
        let mut old_of_pair: Option<DifferingRow> = None;
        self.query.read(sight, states, |row| {
            let old = old_of_pair.take();
            if old.is_none() && row.is_paired {
                old_of_pair = Some(row.clone());
                return Ok(());
            }

            let line = self.line(load, row, Sides::of(old.as_ref(), row));
            self.selection.offer(line, out)
        })
    }

    /// `row` is the later one of the `sides`.
    fn line(&self, load: Option<&Entry>, row: &DifferingRow, sides: Sides) -> Line {
        let change = sides.change();
        let mut cells = self.start(load, change.word(), &row.matched);

        for field in 0..self.query.others.len() {
            let old = sides.old.map(|row| row.others.get(field));
            let new = sides.new.map(|row| row.others.get(field));
            match (old, new) {
                _ if !self.has_phrases => {
                    cells.push(old.flatten());
                    cells.push(new.flatten());
                }
                (Some(old), Some(new)) if old != new => {
                    let [old, new] = [old, new].map(|value| value.unwrap_or("NULL"));
                    cells.push(Some(&format!("{old} → {new}")));
                }
                _ => cells.push(row.others.get(field)),
            }
        }

        for amount in 0..self.query.amounts().len() {
            for side in [sides.old, sides.new] {
                cells.push(side.and_then(|row| row.amounts.get(amount)));
            }
        }

        if self.has_sums {
            cells.push(Some(&row.counter.abs().to_string()));
            // The first net effect is the one on the number of rows.
            for effect in row.net_effects.iter().skip(1) {
                cells.push(effect);
            }
        }

        let matched = row.matched.iter().zip(&self.query.matched);
        let unit = matched.map(|(value, field)| {
            let is_unit = self.units.contains(&field);
            if is_unit { value } else { None }
        });

        Line {
            change,
            cells,
            unit: unit.collect(),
            net_effects: row.net_effects.clone(),
        }
    }

    /// A line's cells up to the matched fields.
    fn start(&self, load: Option<&Entry>, word: &str, matched: &Row) -> Row {
        let mut cells = Row::default();
        if self.has_loads {
            cells.push(load.map(|load| load.ldts.to_string()).as_deref());
            cells.push(load.map(|load| load.load_id.to_string()).as_deref());
        }
        cells.push(Some(word));
        matched.iter().for_each(|value| cells.push(value));
        cells
    }

    pub fn finish(mut self, out: &mut dyn Answer) -> Result<Counts> {
        self.selection.finish(out)?;

        for (word, totals) in self.selection.totals() {
            self.write_totals(word, totals, out)?;
        }
        note_undecided(self.undecided_rows, out);
        Ok(self.selection.counts)
    }

    fn write_totals(&self, word: &str, totals: &Totals, out: &mut dyn Answer) -> Result<()> {
        for (unit, net_effects) in totals.lines() {
            let mut cells = self.start(None, word, &unit);
            self.other_headings().iter().for_each(|_| cells.push(None));
            net_effects.iter().for_each(|effect| cells.push(effect));
            out.total(&cells)?;
        }
        Ok(())
    }
}
