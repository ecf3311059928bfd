//! The lines of a diff: one for each change, and for people a last one with the totals.

use crate::answer::{Answer, Heading};

use crate::error::Result;
use crate::store::answers::Sight;
use crate::store::answers::diff::{DifferingRow, Query, Totals};
use crate::value::{Row, Type};

#[derive(Clone, Copy)]
enum Change<'a> {
    Added(&'a DifferingRow),
    Removed(&'a DifferingRow),
    Changed {
        old: &'a DifferingRow,
        new: &'a DifferingRow,
    },
}

pub fn write(sight: Sight, query: &Query, out: &mut dyn Answer) -> Result<()> {
    let mut writer = Writer {
        query,
        has_sums: query.element.has_facts() || !query.summed.is_empty(),
        has_phrases: out.is_for_people(),
        line: Row::default(),
        out,
    };
    writer.begin()?;

    // The two rows of a pair come one after the other, and the old one first.
    let mut old_of_pair: Option<DifferingRow> = None;
    let totals = query.read(sight, |row| {
        if let Some(old) = &old_of_pair.take() {
            writer.change(Change::Changed { old, new: row })
        } else if row.is_paired {
            old_of_pair = Some(row.clone());
            Ok(())
        } else if row.counter < 0 {
            writer.change(Change::Removed(row))
        } else {
            writer.change(Change::Added(row))
        }
    })?;

    // A program would take the totals for one more change.
    if writer.has_sums
        && writer.has_phrases
        && let Some(totals) = totals
    {
        writer.totals(&totals)?;
    }
    Ok(())
}

struct Writer<'a> {
    query: &'a Query<'a>,
    has_sums: bool,
    /// A column that is not matched has one cell, as in `10 → 12`, and not an old and a new one.
    has_phrases: bool,
    line: Row,
    out: &'a mut dyn Answer,
}

impl Writer<'_> {
    fn begin(&mut self) -> Result<()> {
        let mut headings = vec![Heading::text("change")];
        headings.extend(self.field_headings());

        if self.has_sums {
            headings.push(Heading::new("rows", Type::Bigint));
        }
        for amount in &self.query.summed {
            headings.push(Heading::number(&format!("net_{}", amount.name)));
        }

        self.out.begin(&headings)
    }

    fn field_headings(&self) -> Vec<Heading> {
        let mut headings = Vec::new();

        for field in &self.query.matched {
            headings.push(Heading::new(&field.name, field.ty));
        }
        for field in &self.query.others {
            if self.has_phrases {
                headings.push(Heading::new(&field.name, field.ty));
            } else {
                headings.push(Heading::new(field.name.affixed("old_", ""), field.ty));
                headings.push(Heading::new(field.name.affixed("new_", ""), field.ty));
            }
        }

        headings
    }

    fn change(&mut self, change: Change) -> Result<()> {
        let (word, row) = match change {
            Change::Added(row) => ("added", row),
            Change::Removed(row) => ("removed", row),
            Change::Changed { new, .. } => ("changed", new),
        };

        self.line.reset(0);
        self.line.push(Some(word));
        self.push_all(row.matched.iter());

        if self.has_phrases {
            self.push_phrases(change);
        } else {
            self.push_old_and_new(change);
        }

        if self.has_sums {
            self.line.push(Some(&row.counter.abs().to_string()));
            self.push_all(row.net_effects.iter());
        }

        self.out.row(&self.line)
    }

    fn push_phrases(&mut self, change: Change) {
        match change {
            Change::Added(row) | Change::Removed(row) => self.push_all(row.others.iter()),
            Change::Changed { old, new } => {
                for (old, new) in old.others.iter().zip(new.others.iter()) {
                    if old == new {
                        self.line.push(new);
                        continue;
                    }

                    let old = old.unwrap_or("NULL");
                    let new = new.unwrap_or("NULL");
                    self.line.push(Some(&format!("{old} → {new}")));
                }
            }
        }
    }

    fn push_old_and_new(&mut self, change: Change) {
        for cell in 0..self.query.others.len() {
            self.push_all(match change {
                Change::Added(new) => [None, new.others.get(cell)],
                Change::Removed(old) => [old.others.get(cell), None],
                Change::Changed { old, new } => [old.others.get(cell), new.others.get(cell)],
            });
        }
    }

    fn totals(&mut self, totals: &Totals) -> Result<()> {
        self.line.reset(0);
        self.line.push(Some("total"));

        for _ in self.field_headings() {
            self.line.push(None);
        }
        self.line.push(Some(&totals.rows.to_string()));
        self.push_all(totals.net_effects.iter());

        self.out.row(&self.line)
    }

    fn push_all<'a>(&mut self, values: impl IntoIterator<Item = Option<&'a str>>) {
        for value in values {
            self.line.push(value);
        }
    }
}
