//! Sums over a link or a satellite. The statement is `sql/balance.sql`.

use super::columns::{counter, shown, shown_sum, sortable, stored_columns};
use super::expression::in_own_type;
use super::expression::{all_hold, amount, is_null};
use super::summarised::{in_summary, measure_of};
use super::terms::{Amount, Formula, Term, Terms, joins_for};
use crate::Model;
use crate::error::Result;
use crate::expression::Expression;
use crate::model::{Element, Storage, Summary};
use crate::store::Bound;
use crate::store::answers::Sight;
use crate::store::received::{Decode, Received};
use crate::store::relation::state;
use crate::store::rows::next_start;
use crate::store::sql::Sql;
use crate::store::{stored, summary};
use crate::value::{Ldts, Row, Type};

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
    summary: &'a Summary,
    /// For each amount, which of the link's measures it is.
    measures: Vec<usize>,
}

/// For each sum, how many of the rows that stand add nothing to it because of NULLs.
pub type NullRows = Vec<u64>;

/// One group of the result.
pub struct GroupRow<Figures> {
    /// Its value for each of the query's groups.
    pub values: Row,
    /// The number of its rows, and then each sum.
    pub amounts: Vec<Figures>,
}

/// How an amount has moved between two instants.
pub struct Movement {
    pub opening: String,
    pub added: String,
    pub reversed: String,
    pub closing: String,
    pub net: String,
}

/// The rows that are summed, as `s`.
struct Records {
    relation: Sql,
    counter: &'static str,
    until: Bound,
}

/// A column of numbers in the statement: one amount, summed over some of the rows.
struct Figure {
    /// Such as `m0`.
    name: Sql,
    sum: Sql,
    /// The decimals that it always shows.
    scale: usize,
}

impl Decode for Movement {
    fn decode(row: &mut Received) -> Result<Self> {
        Ok(Movement {
            opening: row.take()?,
            added: row.take()?,
            reversed: row.take()?,
            closing: row.take()?,
            net: row.take()?,
        })
    }
}

/// Reading.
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

    /// The name of each amount. The first is the number of rows.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        std::iter::once("rows").chain(self.amounts.iter().map(|own| own.name.as_str()))
    }

    /// Streams the groups, with the total of each amount.
    pub fn totals(
        &self,
        sight: Sight,
        until: Bound,
        each: impl FnMut(GroupRow<String>) -> Result<()>,
    ) -> Result<NullRows> {
        self.read(sight, &self.standing(sight, until), &[sql!("true")], each)
    }

    /// Streams the groups, with the movement of each amount between two instants.
    pub fn movements(
        &self,
        sight: Sight,
        from: Bound,
        until: Bound,
        each: impl FnMut(GroupRow<Movement>) -> Result<()>,
    ) -> Result<NullRows> {
        let records = self.history(sight, until);
        let counter = records.counter;

        let opening = from.holds("s");
        let net = sql!("not {opening}", opening);
        let added = sql!("{net} and {counter} > 0", net, counter);
        let reversed = sql!("{net} and {counter} < 0", net, counter);
        let closing = sql!("true");

        self.read(
            sight,
            &records,
            &[opening, added, reversed, closing, net],
            each,
        )
    }

    /// Streams each load date that has records, with the totals as of then. It has no groups.
    pub fn totals_by_load_date(&self, sight: Sight, mut each: impl FnMut(Ldts, Row)) -> Result<()> {
        let records = self.history(sight, Bound::Now);
        let figures = self.figures(&records, &[sql!("true")]);
        let running = |own: &Figure| {
            sql!(
                "sum({name}) over (order by ldts) as {name}",
                name = own.name
            )
        };

        let statement = sql!(
            "select ldts, {shown} from (select ldts, {running} from \
             (select s.ldts, {sums} from {records} group by 1) s) s order by 1",
            shown = Sql::list(figures.iter().map(Figure::shown)),
            running = Sql::list(figures.iter().map(running)),
            sums = Sql::list(figures.iter().map(Figure::summed)),
            records = self.filtered(sight, &records, Vec::new())
        );
        sight.stream(&statement, |received| {
            each(received.take()?, received.values(figures.len())?);
            Ok(())
        })?;
        Ok(())
    }

    /// Sums each amount once for each filter. `Figures` are read from those columns.
    fn read<Figures: Decode>(
        &self,
        sight: Sight,
        records: &Records,
        filters: &[Sql],
        mut each: impl FnMut(GroupRow<Figures>) -> Result<()>,
    ) -> Result<NullRows> {
        let mut null_rows = vec![0; self.amounts.len()];
        sight.stream(&self.statement(sight, records, filters), |received| {
            let values = received.values(self.groups.len())?;
            let amounts = self
                .names()
                .map(|_| received.take())
                .collect::<Result<_>>()?;

            for rows in &mut null_rows {
                *rows = received.take()?;
            }
            each(GroupRow { values, amounts })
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
            counter: "s.counter",
            until,
        }
    }
}

/// Filling the statement's slots.
impl Query<'_> {
    fn statement(&self, sight: Sight, records: &Records, filters: &[Sql]) -> Sql {
        let figures = self.figures(records, filters);
        let null_figures = self.null_figures(records);
        let each_figure =
            |form: fn(&Figure) -> Sql| Sql::list(figures.iter().chain(&null_figures).map(form));
        let of_all_groups = null_figures.iter().map(Figure::of_all_groups);
        let inner_columns = self.inner_columns();

        let (outer_groups, inner_groups): (Vec<_>, Vec<_>) =
            self.groups.iter().partition(|own| is_outer(own));
        let outer_terms: Vec<&Term> = outer_groups
            .into_iter()
            .flat_map(Expression::columns)
            .collect();

        // With no groups there is one row, which is shown even if it is all zeros.
        let mut is_shown = sql!("true");
        let mut order = vec![sql!("1")];
        if !self.groups.is_empty() {
            // The first figures count the rows.
            let row_counts = figures.iter().take(filters.len());
            is_shown = Sql::join(row_counts.map(Figure::is_not_zero), " or ");
            order = self.result_groups(sortable).collect();
        }

        if self.top.is_some() {
            // The figures of the rows come first, and then those of each sum. The last of them is the net.
            let ranked_amount = usize::from(!self.amounts.is_empty());
            let ranked = &figures[(ranked_amount + 1) * filters.len() - 1];
            order.insert(0, sql!("abs(coalesce({name}, 0)) desc", name = ranked.name));
        }

        sql!(
            file "balance",
            shown_groups = Sql::leading(self.result_groups(shown)),
            shown_figures = Sql::list(figures.iter().map(Figure::shown).chain(of_all_groups)),
            groups = Sql::leading(self.joined_groups()),
            sums_of_sums = each_figure(Figure::summed_again),
            inner_columns = Sql::leading(&inner_columns),
            sums = each_figure(Figure::summed),
            records = self.filtered(sight, records, inner_groups),
            group_by_inner_columns = group_by_first(inner_columns.len()),
            outer_joins = joins_for(self.element, &outer_terms, records.until, sight.txn.topology),
            group_by_groups = group_by_first(self.groups.len()),
            is_shown,
            order = Sql::list(order),
            limit = self.top.map(|top| sql!("limit {top}", top)),
        )
    }

    /// What follows `from`. It reaches the tables of these formulas too.
    fn filtered<'f>(
        &'f self,
        sight: Sight,
        records: &Records,
        mut formulas: Vec<&'f Formula>,
    ) -> Sql {
        formulas.extend(&self.conditions);
        if self.summary.is_none() {
            formulas.extend(self.amounts.iter().map(|amount| &amount.formula));
        }
        let terms: Vec<&Term> = formulas.into_iter().flat_map(Expression::columns).collect();

        sql!(
            "{relation} s{joins} where {until} and {conditions}",
            relation = records.relation,
            joins = joins_for(self.element, &terms, records.until, sight.txn.topology),
            until = records.until.holds("s"),
            conditions = all_hold(&self.conditions)
        )
    }

    fn figures(&self, records: &Records, filters: &[Sql]) -> Vec<Figure> {
        let counter = records.counter;
        let mut figures: Vec<Figure> = Vec::new();
        let mut add = |amount: Sql, scale: usize| {
            for filter in filters {
                figures.push(Figure {
                    name: sql!("m{number}", number = figures.len()),
                    sum: sql!("sum({amount}) filter (where {filter})", amount, filter),
                    scale,
                });
            }
        };

        add(sql!("{counter}", counter), 0);
        for (position, Amount { formula, .. }) in self.amounts.iter().enumerate() {
            let weighted = match &self.summary {
                Some(Summarised { summary, measures }) => sql!(
                    "s.{name}",
                    name = summary.link.reporting.measures[measures[position]].name
                ),
                None => sql!("{counter} * {value}", counter, value = amount(formula)),
            };
            add(weighted, formula.scale());
        }
        figures
    }

    /// For each amount, the rows in which it is NULL.
    fn null_figures(&self, records: &Records) -> Vec<Figure> {
        let figure = |(position, Amount { formula, .. }): (usize, &Amount)| Figure {
            name: sql!("n{position}", position),
            sum: match &self.summary {
                Some(Summarised { measures, .. }) => sql!(
                    "sum(s.{name})",
                    name = Summary::null_rows_column(measures[position])
                ),
                None => sql!(
                    "sum({counter}) filter (where {is_null})",
                    counter = records.counter,
                    is_null = is_null(formula)
                ),
            },
            scale: 0,
        };
        self.amounts.iter().enumerate().map(figure).collect()
    }

    /// What the table is grouped by before it meets other tables: their hash keys, and its own groups.
    fn inner_columns(&self) -> Vec<Sql> {
        let element = self.element;
        let outer_groups = self.groups.iter().filter(|own| is_outer(own));

        let mut keys = Vec::new();
        for term in outer_groups.flat_map(Expression::columns) {
            let key = match term.role() {
                Some(role) if element.parent().is_none() => &element.roles()[role].hk,
                _ => &element.hk,
            };

            if !keys.contains(&key) {
                keys.push(key);
            }
        }

        let mut columns: Vec<Sql> = keys.into_iter().map(|key| sql!("s.{key}", key)).collect();
        for (number, group) in self.groups.iter().enumerate() {
            if !is_outer(group) {
                columns.push(sql!(
                    "{value} as g{number}",
                    value = in_own_type(group),
                    number
                ));
            }
        }
        columns
    }

    /// Every group, once the other tables are joined.
    fn joined_groups(&self) -> impl Iterator<Item = Sql> {
        self.groups.iter().enumerate().map(|(number, group)| {
            let value = if is_outer(group) {
                in_own_type(group)
            } else {
                sql!("s.g{number}", number)
            };

            sql!("{value} as g{number}", value, number)
        })
    }

    /// Every group of the finished sums, in this form.
    fn result_groups(&self, form: fn(Sql, Type) -> Sql) -> impl Iterator<Item = Sql> {
        let groups = self.groups.iter().enumerate();

        groups.map(move |(number, group)| form(sql!("g.g{number}", number), group.ty()))
    }
}

/// Whether a group needs nothing of the table's rows but their hash keys.
fn is_outer(group: &Formula) -> bool {
    group.columns().into_iter().all(|term| !term.is_own())
}

impl Figure {
    fn summed(&self) -> Sql {
        sql!("{sum} as {name}", sum = self.sum, name = self.name)
    }

    fn summed_again(&self) -> Sql {
        sql!("sum(s.{name}) as {name}", name = self.name)
    }

    fn shown(&self) -> Sql {
        shown_sum(&self.name, self.scale)
    }

    fn of_all_groups(&self) -> Sql {
        sql!("greatest(sum({name}) over (), 0)::bigint", name = self.name)
    }

    fn is_not_zero(&self) -> Sql {
        sql!("{name} <> 0", name = self.name)
    }
}

/// With no columns there is no such clause.
fn group_by_first(columns: usize) -> Option<Sql> {
    if columns == 0 {
        return None;
    }

    let positions = Sql::list(1..=columns);
    Some(sql!("group by {positions}", positions))
}
