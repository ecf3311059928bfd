//! The section that plots each link's measures over its load dates.

use std::fmt::Write;

use super::grid::with_thousands;
use crate::answer::{describe_values, printable};
use crate::audit::basis::Basis;
use crate::error::Result;
use crate::expression::{Comparison, Expression};
use crate::ledger::Ledger;
use crate::model::Model;
use crate::store::answers::Sight;
use crate::store::answers::balance::Query;
use crate::store::answers::terms::{Amount, Formula, Group, Terms};
use crate::store::{Bound, Txn};
use crate::value::{Ldts, Row, Type};

/// A measure is plotted for so many of its units, and for so many keys of a hub: those with the largest balances.
const MOST_SLICES: usize = 6;

/// The plot is drawn in these units, and stretched to its box.
const WIDTH: f64 = 1000.0;
const HEIGHT: f64 = 100.0;

/// One amount over time.
pub struct Plot {
    pub title: String,
    pub newest: String,
    pub highest: String,
    pub lowest: String,
    pub first_day: String,
    pub last_day: String,
    /// In SVG's notation. An amount holds until the next load, so the line has steps.
    pub path: String,
}

struct Point {
    ldts: Ldts,
    text: String,
    value: f64,
}

/// Some of a link's rows, such as those of one currency.
#[derive(Clone)]
struct Slice {
    title: String,
    conditions: Vec<Formula>,
}

/// Plots one measure of a link, or with none its number of rows.
struct Plotter<'a> {
    sight: Sight<'a>,
    terms: &'a Terms<'a>,
    measure: Option<Amount>,
    /// The link's first and last load date. All of its plots have that axis.
    span: (Ldts, Ldts),
}

pub fn read(txn: &Txn, model: &Model, ledger: &Ledger) -> Result<Vec<Plot>> {
    let mut plots = Vec::new();

    for element in model.elements.iter().filter(|element| element.has_facts()) {
        let terms = &Terms { model, element };
        let dates = Vec::from_iter(
            Basis::of_table(ledger, &element.table)
                .loads()
                .map(|load| load.ldts),
        );
        let Some((&first, &last)) = dates.first().zip(dates.last()) else {
            continue;
        };

        // The number of rows is of the least interest, and comes last.
        for measure in terms.amounts(&[])?.into_iter().map(Some).chain([None]) {
            let plotter = Plotter {
                sight: Sight::plain(txn),
                terms,
                measure,
                span: (first, last),
            };

            // `balance` says which measure divides by zero. It must not cost the whole page.
            match txn.isolated(|| plotter.plots()) {
                Err(error) if error.is_division_by_zero() => {}
                outcome => plots.extend(outcome?),
            }
        }
    }

    Ok(plots)
}

impl Plotter<'_> {
    /// A plot for each unit. Where the measure always nets to zero, as postings do, one for each key of the first hub.
    fn plots(&self) -> Result<Vec<Plot>> {
        let link = self.terms.element;
        let name = self
            .measure
            .as_ref()
            .map_or("rows", |measure| &measure.name);
        let whole = Slice {
            title: format!("{}: {name}", link.name),
            conditions: Vec::new(),
        };
        let first_role = link.roles().iter().next().expect("a link has a hub");
        let first_hub = self.terms.groups("--by", &first_role.name)?;

        let mut plots = Vec::new();
        for unit in self.largest_slices(whole, &Group::of_units(self.measure.as_slice()), "in")? {
            let points = self.points(&unit)?;
            if points.iter().any(|point| point.value != 0.0) {
                plots.extend(plot(unit.title, &points, self.span));
                continue;
            }

            for key in self.largest_slices(unit, &first_hub, &format!("of {}", first_role.name))? {
                plots.extend(plot(key.title.clone(), &self.points(&key)?, self.span));
            }
        }
        Ok(plots)
    }

    /// Splits a slice by some groups. The `preposition` leads to their values in each title.
    fn largest_slices(
        &self,
        whole: Slice,
        groups: &[Group],
        preposition: &str,
    ) -> Result<Vec<Slice>> {
        if groups.is_empty() {
            return Ok(vec![whole]);
        }

        let mut slices = Vec::new();
        let formulas = groups.iter().map(|group| group.formula.clone()).collect();
        self.query(&whole, formulas)?
            .totals(self.sight, Bound::Now, |found| {
                let mut slice = whole.clone();
                slice.title += &format!(
                    " {preposition} {}",
                    printable(&describe_values(&found.values))
                );
                slice
                    .conditions
                    .extend(groups.iter().zip(found.values.iter()).map(has_value));
                slices.push(slice);
                Ok(())
            })?;
        Ok(slices)
    }

    fn points(&self, slice: &Slice) -> Result<Vec<Point>> {
        let mut points = Vec::new();

        self.query(slice, Vec::new())?
            .totals_by_load_date(self.sight, |ldts, totals: Row| {
                let total = totals.iter().flatten().last().unwrap_or_default();
                let value = total.parse().ok().filter(|value: &f64| value.is_finite());
                points.extend(value.map(|value| Point {
                    ldts,
                    text: with_thousands(total),
                    value,
                }));
            })?;
        Ok(points)
    }

    fn query(&self, slice: &Slice, groups: Vec<Formula>) -> Result<Query<'_>> {
        let query = Query {
            element: self.terms.element,
            groups,
            amounts: Vec::from_iter(self.measure.clone()),
            conditions: slice.conditions.clone(),
            top: Some(MOST_SLICES),
            summary: None,
        };
        query.by_summary(self.terms.model, self.sight)
    }
}

fn has_value((group, value): (&Group, Option<&str>)) -> Formula {
    let formula = Box::new(group.formula.clone());
    let Some(value) = value else {
        return Expression::IsNull(formula);
    };

    let literal = Expression::Literal(value.into(), formula.ty());
    Expression::Compare(formula, Comparison::Equal, literal.into())
}

fn plot(title: String, points: &[Point], (start, end): (Ldts, Ldts)) -> Option<Plot> {
    let first = points.first()?;
    let last = points.last()?;
    let lowest = points.iter().min_by(|a, b| a.value.total_cmp(&b.value))?;
    let highest = points.iter().max_by(|a, b| a.value.total_cmp(&b.value))?;

    // The last amount gets a twentieth of the width, since it holds until now.
    let duration = (end.0 - start.0).max(1) as f64;
    let x = |point: &Point| (point.ldts.0 - start.0) as f64 / duration * WIDTH * 0.95;
    let range = highest.value - lowest.value;
    let y = |point: &Point| {
        if range == 0.0 {
            HEIGHT / 2.0
        } else {
            (highest.value - point.value) / range * HEIGHT
        }
    };

    let mut path = format!("M{:.1} {:.1}", x(first), y(first));
    for point in &points[1..] {
        write!(path, "H{:.1}V{:.1}", x(point), y(point)).expect("a string takes any text");
    }

    Some(Plot {
        title,
        newest: last.text.clone(),
        highest: highest.text.clone(),
        lowest: lowest.text.clone(),
        first_day: start.as_type(Type::Date),
        last_day: end.as_type(Type::Date),
        path: format!("{path}H{WIDTH}"),
    })
}
