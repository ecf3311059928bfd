//! The statements of a balance. The main one is `sql/balance.sql`.

use super::balance::{Opening, Query, Summarised};
use super::columns::{shown, shown_sum, sortable};
use super::expression::{all_hold, amount, in_own_type, is_null};
use super::term::{Term, joins_for};
use super::terms::{Amount, Formula};
use crate::expression::Expression;
use crate::model::Summary;
use crate::store::Bound;
use crate::store::answers::Sight;
use crate::store::sql::Sql;
use crate::value::Type;

/// The rows that are summed, as `s`.
pub struct Records {
    pub relation: Sql,
    pub counter: &'static str,
    pub until: Bound,
}

/// Records that all have their attributes from one state of the satellites.
pub struct Part<'a> {
    pub records: Records,
    /// One for each figure of an amount.
    pub shares: Vec<Share>,
    /// A part that is no opening has all records, with the attributes of the last instant that is asked about.
    pub opening: Option<&'a Opening>,
}

/// What a part adds to a figure.
pub struct Share {
    sign: &'static str,
    /// The condition for the records that count.
    filter: Sql,
}

/// A column of numbers in the statement: one amount, summed over some of the rows.
struct Figure {
    /// Such as `m0`.
    name: Sql,
    sum: Sql,
    /// The decimals that it always shows.
    scale: usize,
}

impl Part<'_> {
    pub fn new(records: Records, shares: Vec<Share>) -> Self {
        Part {
            records,
            shares,
            opening: None,
        }
    }

    fn attributes(&self) -> Bound {
        self.opening
            .map_or(self.records.until, |opening| opening.attributes)
    }
}

impl Share {
    pub fn of(filter: Sql) -> Share {
        Share { sign: "", filter }
    }

    pub fn all() -> Share {
        Share::of(sql!("true"))
    }

    pub fn none() -> Share {
        Share::of(sql!("false"))
    }

    pub fn negated(self) -> Share {
        Share { sign: "-", ..self }
    }
}

impl Query<'_> {
    /// The rows with a NULL amount are counted in the first part.
    pub(super) fn statement(&self, sight: Sight, parts: &[Part]) -> Sql {
        let figures = self.figures(&parts[0]);
        let null_figures = self.null_figures(&parts[0]);
        let figures_of_amount = parts[0].shares.len();
        let of_all_groups = null_figures.iter().map(Figure::of_all_groups);
        let group_names = (0..self.groups.len()).map(|number| sql!("s.g{number}", number));

        // With no groups there is one row, which is shown even if it is all zeros.
        let mut is_shown = sql!("true");
        let mut order = vec![sql!("1")];
        if !self.groups.is_empty() {
            // The first figures count the rows.
            let row_counts = figures.iter().take(figures_of_amount);
            is_shown = Sql::join(row_counts.map(Figure::is_not_zero), " or ");
            order = self.result_groups(sortable).collect();
        }

        if self.top.is_some() {
            // The figures of the rows come first, and then those of each sum. The last of them is the net.
            let ranked_amount = usize::from(!self.amounts.is_empty());
            let ranked = &figures[(ranked_amount + 1) * figures_of_amount - 1];
            order.insert(0, sql!("abs(coalesce({name}, 0)) desc", name = ranked.name));
        }

        sql!(
            file "balance",
            shown_groups = Sql::leading(self.result_groups(shown)),
            shown_figures = Sql::list(figures.iter().map(Figure::shown).chain(of_all_groups)),
            groups = Sql::leading(group_names),
            sums_of_sums = Sql::list(figures.iter().chain(&null_figures).map(Figure::summed_again)),
            parts = Sql::join(parts.iter().map(|part| self.part(sight, part)), "\nunion all\n"),
            group_by_groups = group_by_first(self.groups.len()),
            is_shown,
            order = Sql::list(order),
            limit = self.top.map(|top| sql!("limit {top}", top)),
        )
    }

    fn part(&self, sight: Sight, part: &Part) -> Sql {
        let mut figures = self.figures(part);
        figures.extend(self.null_figures(part));
        let inner_columns = self.inner_columns();

        let (outer_groups, inner_groups): (Vec<_>, Vec<_>) =
            self.groups.iter().partition(|group| is_outer(group));
        let outer_terms = Vec::from_iter(outer_groups.into_iter().flat_map(Expression::columns));
        let satellites = part.opening.and_then(|opening| opening.satellites.as_ref());

        sql!(
            file "balance_part",
            with_satellites = satellites.map(|satellites| sql!("with {satellites}", satellites)),
            groups = Sql::leading(self.joined_groups()),
            figures = Sql::list(figures.iter().map(|figure| sql!("s.{name}", name = figure.name))),
            inner_columns = Sql::leading(&inner_columns),
            sums = Sql::list(figures.iter().map(Figure::summed)),
            records = self.filtered(sight, part, inner_groups),
            group_by_inner_columns = group_by_first(inner_columns.len()),
            outer_joins = joins_for(self.element, &outer_terms, part.attributes(), sight.txn.topology),
        )
    }

    /// The statement for each load date that has records, with the totals as of then.
    pub(super) fn running_totals(&self, sight: Sight, part: &Part) -> Sql {
        let figures = self.figures(part);
        let running = |figure: &Figure| {
            sql!(
                "sum({name}) over (order by ldts) as {name}",
                name = figure.name
            )
        };

        sql!(
            "select ldts, {shown} from (select ldts, {running} from \
             (select s.ldts, {sums} from {records} group by 1) s) s order by 1",
            shown = Sql::list(figures.iter().map(Figure::shown)),
            running = Sql::list(figures.iter().map(running)),
            sums = Sql::list(figures.iter().map(Figure::summed)),
            records = self.filtered(sight, part, Vec::new())
        )
    }

    /// What follows `from`. It reaches the tables of these formulas too.
    fn filtered<'f>(&'f self, sight: Sight, part: &Part, mut formulas: Vec<&'f Formula>) -> Sql {
        formulas.extend(&self.conditions);
        if self.summary.is_none() {
            formulas.extend(self.amounts.iter().map(|amount| &amount.formula));
        }
        let terms: Vec<&Term> = formulas.into_iter().flat_map(Expression::columns).collect();

        sql!(
            "{relation} s{joins} where {until} and {is_of_part} and {conditions}",
            relation = part.records.relation,
            joins = joins_for(self.element, &terms, part.attributes(), sight.txn.topology),
            until = part.records.until.holds("s"),
            is_of_part = Sql::all(part.opening.map(|opening| opening.rows.clone())),
            conditions = all_hold(&self.conditions)
        )
    }

    fn figures(&self, part: &Part) -> Vec<Figure> {
        let counter = part.records.counter;
        let mut figures: Vec<Figure> = Vec::new();
        let mut add = |amount: Sql, scale: usize| {
            for Share { sign, filter } in &part.shares {
                figures.push(Figure {
                    name: sql!("m{number}", number = figures.len()),
                    sum: sql!(
                        "{sign}sum({amount}) filter (where {filter})",
                        sign,
                        amount,
                        filter
                    ),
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
    fn null_figures(&self, part: &Part) -> Vec<Figure> {
        let figure = |(position, Amount { formula, .. }): (usize, &Amount)| Figure {
            name: sql!("n{position}", position),
            sum: match &self.summary {
                _ if part.opening.is_some() => sql!("0"),
                Some(Summarised { measures, .. }) => sql!(
                    "sum(s.{name})",
                    name = Summary::null_rows_column(measures[position])
                ),
                None => sql!(
                    "sum({counter}) filter (where {is_null})",
                    counter = part.records.counter,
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
        let outer_groups = self.groups.iter().filter(|group| is_outer(group));

        let mut keys = Vec::new();
        for term in outer_groups.flat_map(Expression::columns) {
            let key = match term.role() {
                Some(role) if element.parent().is_none() => &element.roles()[role].hk,
                _ => &element.keyed().hk,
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
    group
        .columns()
        .into_iter()
        .all(|term| term.follows_from_key())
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
