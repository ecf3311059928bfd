//! Counter-balanced sums.

use super::{exact, shown, sortable};
use crate::error::Result;
use crate::model::{Element, Kind, Place, Visible};
use crate::store::relation::{column, joins};
use crate::store::sql::Sql;
use crate::store::{Bound, Txn};
use crate::value::{Row, Type};

/// Arithmetic on a link's own columns.
pub enum Expression {
    Field(Visible),
    /// In canonical text.
    Number(String),
    Negation(Box<Expression>),
    Operation(Box<Expression>, &'static str, Box<Expression>),
}

pub struct Group {
    pub field: Visible,
    /// The `to_char` pattern of a date's day, month or year.
    pub period: Option<&'static str>,
}

pub struct Balance<'a> {
    pub link: &'a Element,
    pub groups: Vec<Group>,
    pub sums: Vec<Expression>,
    /// With it, each sum comes as opening, added, reversed and closing.
    pub from: Option<Bound>,
    pub to: Bound,
    /// Where days begin.
    pub zone: &'a str,
}

impl Expression {
    /// The decimals that its result always shows. More are shown only if they are not zero.
    fn scale(&self) -> usize {
        match self {
            Expression::Field(Visible { ty: Type::Numeric(Some((_, scale))), .. }) => usize::from(*scale),
            Expression::Field(_) | Expression::Number(_) => 0,
            Expression::Negation(inner) => inner.scale(),
            Expression::Operation(left, "*", right) => left.scale() + right.scale(),
            Expression::Operation(left, _, right) => left.scale().max(right.scale()),
        }
    }

    fn sql(&self) -> Sql {
        match self {
            Expression::Field(field) => exact(column(field), field.ty),
            Expression::Number(number) => Sql::value(Type::Numeric(None), Some(number)),
            Expression::Negation(inner) => sql!("(- {inner})", inner = inner.sql()),
            Expression::Operation(left, "*", right) => {
                sql!("({left} * {right})", left = left.sql(), right = right.sql())
            }
            // A divisor that is made of NULLs alone is no zero.
            Expression::Operation(left, "/", right) => sql!(
                "({left} / case when not {is_null} then {right} end)",
                left = left.sql(),
                is_null = right.is_null(),
                right = right.sql()
            ),
            // A posting has a debit or a credit, and the empty side must not drop the other.
            Expression::Operation(left, sign, right) => sql!(
                "(coalesce({left}, 0) {sign} coalesce({right}, 0))",
                left = left.sql(),
                sign = *sign,
                right = right.sql()
            ),
        }
    }

    /// The condition that NULLs leave it with no value in a row.
    fn is_null(&self) -> Sql {
        match self {
            Expression::Field(field) => sql!("({column} is null)", column = column(field)),
            Expression::Number(_) => sql!("false"),
            Expression::Negation(inner) => inner.is_null(),
            Expression::Operation(left, sign, right) => {
                let both = if matches!(*sign, "+" | "-") { "and" } else { "or" };
                sql!("({left} {both} {right})", left = left.is_null(), both, right = right.is_null())
            }
        }
    }
}

impl Balance<'_> {
    fn counter(&self) -> &'static str {
        if self.link.kind == Kind::Counter { "s.counter" } else { "1" }
    }

    fn value(&self, group: &Group) -> Sql {
        let local = if group.field.ty == Type::Timestamptz {
            sql!(" at time zone {zone}", zone = Sql::text(self.zone))
        } else {
            sql!("::timestamp")
        };
        let column = column(&group.field);
        group
            .period
            .map_or(column.clone(), |pattern| sql!("to_char({column}{local}, '{pattern}')", column, local, pattern))
    }
}

/// For each sum, how many of the rows that stand at the end add nothing to it because of NULLs.
pub fn null_rows(txn: &Txn, balance: &Balance) -> Result<Vec<u64>> {
    let mut rows = Vec::new();
    if balance.sums.is_empty() {
        return Ok(rows);
    }

    let counts = balance.sums.iter().map(|sum| {
        sql!(
            "greatest(sum({counter}) filter (where {is_null}), 0)::bigint",
            counter = balance.counter(),
            is_null = sum.is_null()
        )
    });
    let statement = sql!(
        "select {counts} from {table} s where {held}",
        counts = Sql::list(counts),
        table = balance.link.table,
        held = balance.to.holds("s")
    );
    txn.stream(&statement, |received| {
        rows.extend((0..balance.sums.len()).map(|n| received.number(n) as u64));
        Ok(())
    })?;
    Ok(rows)
}

/// Streams the groups, each with its row count and then its sums. The link is summed by hash keys first, which is
/// work for the shards, and only the result meets the hubs.
pub fn read(txn: &Txn, balance: &Balance, each: impl FnMut(&Row) -> Result<()>) -> Result<()> {
    let Balance { link, groups, .. } = balance;
    let counter = balance.counter();
    let parts = match balance.from.map(|from| from.holds("s")) {
        None => vec![sql!("true")],
        Some(old) => vec![
            old.clone(),
            sql!("not {old} and {counter} > 0", old, counter),
            sql!("not {old} and {counter} < 0", old, counter),
            sql!("true"),
        ],
    };
    let amounts = [sql!("{counter}", counter)]
        .into_iter()
        .chain(balance.sums.iter().map(|sum| sql!("{counter} * {sum}", counter, sum = sum.sql())));
    let sums: Vec<Sql> = amounts
        .flat_map(|amount| parts.iter().map(move |part| sql!("sum({amount}) filter (where {part})", amount, part)))
        .collect();
    let roles =
        link.roles.iter().enumerate().filter(|(n, _)| groups.iter().any(|group| group.field.place == Place::Hub(*n)));
    let own = groups.iter().enumerate().filter(|(_, group)| group.field.place == Place::Own);
    let inner: Vec<Sql> = roles
        .map(|(_, role)| sql!("s.{hk}", hk = role.hk))
        .chain(own.map(|(n, group)| sql!("{value} as g{n}", value = balance.value(group), n)))
        .collect();
    let outer = groups.iter().enumerate().map(|(n, group)| {
        sql!(
            "{value} as g{n}",
            value = if group.field.place == Place::Own { sql!("s.g{n}", n) } else { balance.value(group) },
            n
        )
    });
    let by = |clause: &'static str, count: usize| {
        (count > 0).then(|| sql!("{clause} {columns}", clause, columns = Sql::list(1..=count)))
    };
    let names = || (0..groups.len()).map(|n| sql!("g.g{n}", n));
    let scale = |n: usize| (n / parts.len()).checked_sub(1).map_or(0, |sum| balance.sums[sum].scale());
    let statement = sql!(
        file "balance",
        shown = Sql::leading(names().zip(groups).map(|(name, group)| shown(name, group.field.ty))),
        results = Sql::list((0..sums.len()).map(|n| sql!("(trim_scale(coalesce(m{n}, 0)) + round(0, {scale}))::text", n, scale = scale(n)))),
        outer = Sql::leading(outer),
        totals = Sql::list((0..sums.len()).map(|n| sql!("sum(s.m{n}) as m{n}", n))),
        inner = Sql::leading(&inner),
        sums = Sql::list(sums.iter().enumerate().map(|(n, sum)| sql!("{sum} as m{n}", sum, n))),
        table = link.table,
        held = balance.to.holds("s"),
        by_inner = by("group by", inner.len()),
        joins = joins(link, groups.iter().map(|group| &group.field), false, txn.citus),
        by_outer = by("group by", groups.len()),
        rest = (!groups.is_empty()).then(|| {
            sql!("where {moved} order by {names}", moved = Sql::join((0..parts.len()).map(|n| sql!("m{n} <> 0", n)), " or "), names = Sql::list(names().zip(groups).map(|(name, group)| sortable(name, group.field.ty))))
        }),
    );
    txn.each(&statement, each).map(drop)
}
