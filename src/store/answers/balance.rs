//! Sums over a link or a satellite. `sums` makes the statements.

use super::columns::{counter, stored_columns};
use super::summarised::{in_summary, measure_of};
use super::sums::{Part, Records, Share};
use super::term::{Term, satellites_of};
use super::terms::{Amount, Formula, Terms};
use crate::Model;
use crate::error::Result;
use crate::expression::Expression;
use crate::model::{Element, Storage, Summary};
use crate::store::Bound;
use crate::store::answers::Sight;
use crate::store::relation::state;
use crate::store::rows::next_start;
use crate::store::sql::Sql;
use crate::store::{stored, summary};
use crate::value::{Ldts, Row};

pub struct Query<'a> {
    pub element: &'a Element,
    pub groups: Vec<Formula>,
    pub amounts: Vec<Amount>,
    pub conditions: Vec<Formula>,
    /// Only so many groups: those whose first sum, or its net movement, is the largest.
    pub top: Option<usize>,
    /// With one, the groups and conditions are formulas over its table.
    pub summary: Option<Summarised<'a>>,
}

/// The summary that a query reads in place of its link.
pub struct Summarised<'a> {
    pub(super) summary: &'a Summary,
    /// For each amount, which of the link's measures it is.
    pub(super) measures: Vec<usize>,
}

/// For each sum, how many of the rows that stand add nothing to it because of NULLs.
pub type NullRows = Vec<u64>;

/// One group of the result.
pub struct GroupRow {
    /// Its value for each of the query's groups.
    pub values: Row,
    /// The figures of its rows, and then those of each sum.
    pub figures: Row,
}

/// A figure of a roll-forward.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Movement {
    Opening,
    Added,
    Reversed,
    /// What has come or gone because an attribute has changed.
    Moved,
    Closing,
    Net,
}

/// Some rows of a roll-forward's opening, and the satellites that give their attributes.
pub struct Opening {
    /// The condition for the rows `s`.
    pub(super) rows: Sql,
    /// The satellites are read as of this.
    pub(super) attributes: Bound,
    /// As in a WITH clause, the queries that stand in for the satellites.
    pub(super) satellites: Option<Sql>,
}

impl Movement {
    pub fn name(self) -> &'static str {
        match self {
            Movement::Opening => "opening",
            Movement::Added => "added",
            Movement::Reversed => "reversed",
            Movement::Moved => "moved",
            Movement::Closing => "closing",
            Movement::Net => "net",
        }
    }
}

impl Opening {
    /// All rows, with the attributes of an instant.
    pub fn as_of(instant: Bound) -> Opening {
        Opening {
            rows: sql!("true"),
            attributes: instant,
            satellites: None,
        }
    }
}

impl<'a> Query<'a> {
    /// An element's measures, over all rows that meet the conditions.
    pub fn of_measures(terms: &Terms<'a>, conditions: Vec<Formula>) -> Result<Self> {
        Ok(Query {
            element: terms.element,
            groups: Vec::new(),
            amounts: terms.amounts(&[])?,
            conditions,
            top: None,
            summary: None,
        })
    }

    /// How many rows meet some conditions.
    pub fn count(
        terms: &Terms<'a>,
        conditions: Vec<Formula>,
        sight: Sight,
        until: Bound,
    ) -> Result<u64> {
        let query = Query {
            amounts: Vec::new(),
            ..Query::of_measures(terms, conditions)?
        };

        let mut rows = 0;
        query
            .by_summary(terms.model, sight)?
            .totals(sight, until, |all| {
                rows = all.figures.text(0).parse().unwrap_or_default();
                Ok(())
            })?;
        Ok(rows)
    }

    /// The same question, put to the smallest summary that gives the same answer, if there is one.
    pub fn by_summary(self, model: &'a Model, sight: Sight) -> Result<Self> {
        let mut candidates = Vec::new();
        for summary in model
            .summaries_of(self.element)
            .filter(|_| sight.is_plain())
        {
            if let Some(query) = self.put_to(summary) {
                candidates.push((stored::table_bytes(sight.txn, &summary.table)?, query));
            }
        }
        let smallest = candidates.into_iter().min_by_key(|(bytes, _)| *bytes);
        Ok(smallest.map_or(self, |(_, query)| query))
    }

    fn put_to(&self, summary: &'a Summary) -> Option<Self> {
        let all_in_summary = |formulas: &[Formula]| -> Option<Vec<Formula>> {
            formulas
                .iter()
                .map(|formula| in_summary(summary, formula))
                .collect()
        };
        let measures = self
            .amounts
            .iter()
            .map(|amount| measure_of(summary, &amount.formula));

        Some(Query {
            element: self.element,
            groups: all_in_summary(&self.groups)?,
            amounts: self.amounts.clone(),
            conditions: all_in_summary(&self.conditions)?,
            top: self.top,
            summary: Some(Summarised {
                summary,
                measures: measures.collect::<Option<_>>()?,
            }),
        })
    }

    /// All that its groups, conditions and amounts name.
    pub fn terms(&self) -> impl Iterator<Item = &Term> {
        let amounts = self.amounts.iter().map(|amount| &amount.formula);
        let formulas = self.groups.iter().chain(&self.conditions).chain(amounts);

        formulas.flat_map(Expression::columns)
    }

    /// The satellites whose attributes it names.
    pub fn satellites(&self) -> Vec<&Element> {
        satellites_of(self.terms())
    }

    /// The figures that [`Query::movements`] gives for each amount. Only an attribute can move a row that has not changed.
    pub fn movement_figures(&self) -> Vec<Movement> {
        let mut figures = vec![Movement::Opening, Movement::Added, Movement::Reversed];
        if !self.satellites().is_empty() {
            figures.push(Movement::Moved);
        }
        figures.extend([Movement::Closing, Movement::Net]);
        figures
    }

    /// The name of each amount. The first is the number of rows.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        std::iter::once("rows").chain(self.amounts.iter().map(|amount| amount.name.as_str()))
    }

    /// Streams the groups, with the total of each amount.
    pub fn totals(
        &self,
        sight: Sight,
        until: Bound,
        each: impl FnMut(GroupRow) -> Result<()>,
    ) -> Result<NullRows> {
        let all = Part::new(self.standing(sight, until), vec![Share::all()]);

        self.read(sight, &[all], each)
    }

    /// Streams the groups, with the movement of each amount between two instants. The `openings` together have each row
    /// of the first instant once.
    pub fn movements(
        &self,
        sight: Sight,
        from: Bound,
        until: Bound,
        openings: &[Opening],
        each: impl FnMut(GroupRow) -> Result<()>,
    ) -> Result<NullRows> {
        let figures = self.movement_figures();
        let has_attributes = figures.contains(&Movement::Moved);

        let records = self.history(sight, until);
        let counter = records.counter;
        let is_old = from.holds("s");
        let is_new = sql!("not {is_old}", is_old);

        // These records have the attributes of the end. Without attributes, they give all figures.
        let share_at_end = |figure: &Movement| match figure {
            Movement::Opening if has_attributes => Share::none(),
            Movement::Opening | Movement::Moved => Share::of(is_old.clone()),
            Movement::Added => Share::of(sql!("{is_new} and {counter} > 0", is_new, counter)),
            Movement::Reversed => Share::of(sql!("{is_new} and {counter} < 0", is_new, counter)),
            Movement::Net if !has_attributes => Share::of(is_new.clone()),
            Movement::Closing | Movement::Net => Share::all(),
        };
        let share_at_start = |figure: &Movement| match figure {
            Movement::Opening => Share::all(),
            Movement::Moved | Movement::Net => Share::all().negated(),
            Movement::Added | Movement::Reversed | Movement::Closing => Share::none(),
        };

        let mut parts = vec![Part::new(
            records,
            figures.iter().map(share_at_end).collect(),
        )];
        if has_attributes {
            parts.extend(openings.iter().map(|opening| Part {
                records: self.standing(sight, from),
                shares: figures.iter().map(share_at_start).collect(),
                opening: Some(opening),
            }));
        }
        self.read(sight, &parts, each)
    }

    /// Streams each load date that has records, with the totals as of then. It has no groups.
    pub fn totals_by_load_date(&self, sight: Sight, mut each: impl FnMut(Ldts, Row)) -> Result<()> {
        let all = Part::new(self.history(sight, Bound::Now), vec![Share::all()]);

        sight.stream(&self.running_totals(sight, &all), |received| {
            each(received.take()?, received.values(self.names().count())?);
            Ok(())
        })?;
        Ok(())
    }

    fn read(
        &self,
        sight: Sight,
        parts: &[Part],
        mut each: impl FnMut(GroupRow) -> Result<()>,
    ) -> Result<NullRows> {
        let width = self.names().count() * parts[0].shares.len();
        let mut null_rows = vec![0; self.amounts.len()];

        sight.stream(&self.statement(sight, parts), |received| {
            let values = received.values(self.groups.len())?;
            let figures = received.values(width)?;
            for rows in &mut null_rows {
                *rows = received.take()?;
            }
            each(GroupRow { values, figures })
        })?;
        Ok(null_rows)
    }

    /// Records that add up to the rows in force.
    fn standing(&self, sight: Sight, until: Bound) -> Records {
        if let Some(Summarised { summary, .. }) = self.summary {
            return Records {
                relation: summary::standing(summary, until),
                ..self.history(sight, until)
            };
        }
        if self.element.storage() != Storage::Versions {
            return self.history(sight, until);
        }

        Records {
            relation: state(self.element, until),
            counter: "1",
            until,
        }
    }

    /// Records that add up to the rows in force at each instant.
    fn history(&self, sight: Sight, until: Bound) -> Records {
        let element = self.element;
        let table = &element.table;
        if let Some(Summarised { summary, .. }) = self.summary {
            return Records {
                relation: summary::records(summary),
                counter: "s.rows",
                until,
            };
        }
        if element.storage() != Storage::Versions {
            return Records {
                relation: sql!("{table}", table),
                counter: counter(sight, element),
                until,
            };
        }

        let columns = stored_columns(element);
        let next_start = next_start(element);
        Records {
            relation: sql!(file "version_records", columns, table, next_start, open = Ldts::OPEN),
            counter: r#"s."its counter""#,
            until,
        }
    }
}
