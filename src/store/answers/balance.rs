//! Sums over a counter or transactional link. The statement is `sql/balance.sql`.

use super::columns::{counter, shown, sortable};
use super::expression::Expression;
use crate::error::Result;
use crate::model::{Element, Place, StoredField};
use crate::store::received::{Decode, Received};
use crate::store::relation::{column, joins};
use crate::store::sql::Sql;
use crate::store::{Bound, Txn};
use crate::value::{Row, Type};

pub struct Query<'a> {
    pub link: &'a Element,
    pub groups: Vec<Group>,
    pub sums: Vec<Expression>,
    pub until: Bound,
    /// The time zone in which days begin.
    pub zone: &'a str,
}

/// What rows are grouped by: a field, or the period that its date lies in.
pub struct Group {
    pub field: StoredField,
    pub period: Option<Period>,
}

#[derive(Clone, Copy)]
pub enum Period {
    Day,
    Month,
    Year,
}

/// One group of the result.
pub struct GroupRow<Amount> {
    /// Its value for each [`Group`].
    pub values: Row,
    /// The number of its rows, and then each sum.
    pub amounts: Vec<Amount>,
}

/// How an amount has moved between two instants.
pub struct Movement {
    pub opening: String,
    pub added: String,
    pub reversed: String,
    pub closing: String,
}

/// A column of numbers in the statement: one amount, summed over some of the rows.
struct Measure {
    /// Such as `m0`.
    name: Sql,
    sum: Sql,
    /// The decimals that it always shows.
    scale: usize,
}

impl Period {
    pub fn named(name: &str) -> Option<Period> {
        let mut periods = [Period::Day, Period::Month, Period::Year].into_iter();

        periods.find(|period| period.name().eq_ignore_ascii_case(name))
    }

    pub fn name(self) -> &'static str {
        match self {
            Period::Day => "day",
            Period::Month => "month",
            Period::Year => "year",
        }
    }

    /// For `to_char`.
    fn pattern(self) -> &'static str {
        match self {
            Period::Day => "YYYY-MM-DD",
            Period::Month => "YYYY-MM",
            Period::Year => "YYYY",
        }
    }
}

impl Decode for Movement {
    fn decode(row: &mut Received) -> Result<Self> {
        Ok(Movement {
            opening: row.take()?,
            added: row.take()?,
            reversed: row.take()?,
            closing: row.take()?,
        })
    }
}

/// Reading.
impl Query<'_> {
    /// Streams the groups, with the total of each amount.
    pub fn totals(
        &self,
        txn: &Txn,
        each: impl FnMut(GroupRow<String>) -> Result<()>,
    ) -> Result<()> {
        self.read(txn, &[sql!("true")], each)
    }

    /// Streams the groups, with the movement of each amount since `from`.
    pub fn movements(
        &self,
        txn: &Txn,
        from: Bound,
        each: impl FnMut(GroupRow<Movement>) -> Result<()>,
    ) -> Result<()> {
        let counter = counter(self.link);
        let opening = from.holds("s");
        let added = sql!("not {opening} and {counter} > 0", opening, counter);
        let reversed = sql!("not {opening} and {counter} < 0", opening, counter);
        let closing = sql!("true");

        self.read(txn, &[opening, added, reversed, closing], each)
    }

    /// For each sum, how many of the rows that stand at the end add nothing to it because of NULLs.
    pub fn null_rows(&self, txn: &Txn) -> Result<Vec<u64>> {
        let mut rows = Vec::new();
        if self.sums.is_empty() {
            return Ok(rows);
        }

        let counts = self.sums.iter().map(|sum| {
            sql!(
                "greatest(sum({counter}) filter (where {is_null}), 0)::bigint",
                counter = counter(self.link),
                is_null = sum.is_null()
            )
        });
        let statement = sql!(
            "select {counts} from {table} s where {until}",
            counts = Sql::list(counts),
            table = self.link.table,
            until = self.until.holds("s")
        );

        txn.stream(&statement, |received| {
            for _ in &self.sums {
                rows.push(received.take()?);
            }
            Ok(())
        })?;
        Ok(rows)
    }

    /// Sums each amount once for each filter. An `Amount` is read from those columns.
    fn read<Amount: Decode>(
        &self,
        txn: &Txn,
        filters: &[Sql],
        mut each: impl FnMut(GroupRow<Amount>) -> Result<()>,
    ) -> Result<()> {
        txn.stream(&self.statement(txn, filters), |received| {
            let values = received.values(self.groups.len())?;

            let number_of_rows = received.take()?;
            let mut amounts = vec![number_of_rows];
            for _ in &self.sums {
                amounts.push(received.take()?);
            }

            each(GroupRow { values, amounts })
        })?;
        Ok(())
    }
}

/// Filling the statement's slots.
impl Query<'_> {
    fn statement(&self, txn: &Txn, filters: &[Sql]) -> Sql {
        let measures = self.measures(filters);
        let each_measure = |form: fn(&Measure) -> Sql| Sql::list(measures.iter().map(form));
        let link_columns = self.link_columns();
        let fields = self.groups.iter().map(|group| &group.field);

        // With no groups there is one row, which is shown even if it is all zeros.
        let mut is_shown = sql!("true");
        let mut order = sql!("1");
        if !self.groups.is_empty() {
            // The first measures count the rows.
            let row_counts = measures.iter().take(filters.len());
            is_shown = Sql::join(row_counts.map(Measure::is_not_zero), " or ");
            order = Sql::list(self.result_groups(sortable));
        }

        sql!(
            file "balance",
            shown_groups = Sql::leading(self.result_groups(shown)),
            shown_measures = each_measure(Measure::shown),
            groups = Sql::leading(self.joined_groups()),
            sums_of_sums = each_measure(Measure::summed_again),
            link_columns = Sql::leading(&link_columns),
            sums = each_measure(Measure::summed),
            table = self.link.table,
            until = self.until.holds("s"),
            group_by_link_columns = group_by_first(link_columns.len()),
            hub_joins = joins(self.link, fields, false, txn.citus),
            group_by_groups = group_by_first(self.groups.len()),
            is_shown,
            order,
        )
    }

    fn measures(&self, filters: &[Sql]) -> Vec<Measure> {
        let counter = counter(self.link);
        let mut measures: Vec<Measure> = Vec::new();
        let mut add = |amount: Sql, scale: usize| {
            for filter in filters {
                measures.push(Measure {
                    name: sql!("m{number}", number = measures.len()),
                    sum: sql!("sum({amount}) filter (where {filter})", amount, filter),
                    scale,
                });
            }
        };

        add(sql!("{counter}", counter), 0);
        for sum in &self.sums {
            let amount = sql!("{counter} * {value}", counter, value = sum.value());
            add(amount, sum.scale());
        }

        measures
    }

    /// What the link is grouped by before it meets its hubs: their hash keys, and its own values.
    fn link_columns(&self) -> Vec<Sql> {
        let mut columns = Vec::new();

        for (index, role) in self.link.roles().iter_enumerated() {
            let is_in_hub = |group: &Group| group.field.place == Place::Hub(index);
            if self.groups.iter().any(is_in_hub) {
                columns.push(sql!("s.{hk}", hk = role.hk));
            }
        }
        for (number, group) in self.groups.iter().enumerate() {
            if group.field.place == Place::Own {
                let value = self.group_value(group);
                columns.push(sql!("{value} as g{number}", value, number));
            }
        }

        columns
    }

    /// Every group, once the hubs are joined.
    fn joined_groups(&self) -> impl Iterator<Item = Sql> {
        self.groups.iter().enumerate().map(|(number, group)| {
            let value = if group.field.place == Place::Own {
                sql!("s.g{number}", number)
            } else {
                self.group_value(group)
            };
            sql!("{value} as g{number}", value, number)
        })
    }

    /// Every group of the finished sums, in this form.
    fn result_groups(&self, form: fn(Sql, Type) -> Sql) -> impl Iterator<Item = Sql> {
        let groups = self.groups.iter().enumerate();

        groups.map(move |(number, group)| form(sql!("g.g{number}", number), group.field.ty))
    }

    fn group_value(&self, group: &Group) -> Sql {
        let value = column(&group.field);
        let Some(period) = group.period else {
            return value;
        };

        let local_time = if group.field.ty == Type::Timestamptz {
            let zone = Sql::text(self.zone);
            sql!("{value} at time zone {zone}", value, zone)
        } else {
            sql!("{value}::timestamp", value)
        };
        let pattern = period.pattern();
        sql!("to_char({local_time}, '{pattern}')", local_time, pattern)
    }
}

impl Measure {
    fn summed(&self) -> Sql {
        sql!("{sum} as {name}", sum = self.sum, name = self.name)
    }

    fn summed_again(&self) -> Sql {
        sql!("sum(s.{name}) as {name}", name = self.name)
    }

    /// Trailing zeros are cut, and adding a zero of the right scale puts back those that belong.
    fn shown(&self) -> Sql {
        sql!(
            "(trim_scale(coalesce({name}, 0)) + round(0, {scale}))::text",
            name = self.name,
            scale = self.scale
        )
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
