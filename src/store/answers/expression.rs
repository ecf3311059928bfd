//! An expression as SQL. Names enter it only as columns, and values only as parameters.

use jiff::tz::TimeZone;

use super::columns::{exact, sortable, upper_case};
use super::terms::Formula;
use crate::expression::{Branch, Comparison, Expression, Operator, Period};
use crate::store::sql::Sql;
use crate::value::Type;

/// Its value in a row.
pub fn value(formula: &Formula) -> Sql {
    match formula {
        Expression::Arithmetic(..) => sql!(
            "(case when not {is_null} then {amount} end)",
            is_null = is_null(formula),
            amount = amount(formula)
        ),
        _ => amount(formula),
    }
}

/// The same, but a plain column keeps its own type.
pub fn in_own_type(formula: &Formula) -> Sql {
    match formula {
        Expression::Column(term, _) => term.column(),
        _ => value(formula),
    }
}

/// Its value, but a sum of NULLs alone may be 0. Where it is only added up, that makes no difference.
pub fn amount(formula: &Formula) -> Sql {
    match formula {
        Expression::Column(term, ty) if ty.is_number() => exact(term.column(), *ty),
        Expression::Column(term, _) => term.column(),
        Expression::Literal(text, ty) => Sql::value(*ty, Some(text)),
        Expression::Null(ty) => sql!("null::{ty}", ty),

        Expression::Arithmetic(left, operator, right) => arithmetic(left, *operator, right),
        Expression::Abs(inner) => sql!("abs({inner})", inner = value(inner)),
        Expression::Round(inner, decimals) => {
            sql!(
                "round({inner}, {decimals})",
                inner = value(inner),
                decimals = usize::from(*decimals)
            )
        }
        Expression::Coalesce(options) => sql!(
            "coalesce({options})",
            options = Sql::list(options.iter().map(value))
        ),

        Expression::Case(branches, otherwise) => {
            let branch = |Branch { condition, result }: &Branch<_>| {
                sql!(
                    "when {condition} then {result}",
                    condition = value(condition),
                    result = value(result)
                )
            };
            sql!(
                "(case {branches} else {otherwise} end)",
                branches = Sql::join(branches.iter().map(branch), " "),
                otherwise = value(otherwise)
            )
        }

        // The server refuses to subtract an infinite date.
        Expression::Days(left, right, zone) => sql!(
            "(case when isfinite({left}) and isfinite({right}) then ({left})::date - ({right})::date end)::numeric",
            left = local_time(left, zone.as_ref()),
            right = local_time(right, zone.as_ref())
        ),
        Expression::Period(period, inner, zone) => period_text(*period, inner, zone.as_ref()),
        Expression::Folded(inner) => upper_case(value(inner)),
        Expression::Aggregate(..) => unreachable!("only a batch's checks have aggregates"),

        Expression::Compare(left, comparison, right) => compare(left, *comparison, right),
        Expression::Like(inner, pattern) => sql!(
            "({text} like {pattern} escape '')",
            text = sortable(value(inner), Type::Text),
            pattern = Sql::text(pattern)
        ),
        Expression::IsNull(inner) => is_null(inner),
        Expression::Not(inner) => sql!("(not {inner})", inner = value(inner)),
        Expression::All(parts) => sql!(
            "({parts})",
            parts = Sql::join(parts.iter().map(value), " and ")
        ),
        Expression::Any(parts) => sql!(
            "({parts})",
            parts = Sql::join(parts.iter().map(value), " or ")
        ),
    }
}

/// The condition that NULLs leave it with no value in a row.
pub fn is_null(formula: &Formula) -> Sql {
    let of_parts = |connective| {
        let parts = formula.parts().into_iter().map(is_null);
        sql!("({parts})", parts = Sql::join(parts, connective))
    };

    match formula {
        Expression::Arithmetic(_, operator, _) if operator.is_additive() => of_parts(" and "),
        Expression::Coalesce(_) => of_parts(" and "),
        Expression::Arithmetic(..) | Expression::Abs(_) | Expression::Round(..) => of_parts(" or "),
        _ => sql!("({value} is null)", value = amount(formula)),
    }
}

pub fn all_hold(conditions: &[Formula]) -> Sql {
    Sql::all(conditions.iter().map(value))
}

fn arithmetic(left: &Formula, operator: Operator, right: &Formula) -> Sql {
    let symbol = operator.symbol();

    // A posting has a debit or a credit, and the empty side must not drop the other.
    if operator.is_additive() {
        return sql!(
            "(coalesce({left}, 0) {symbol} coalesce({right}, 0))",
            left = amount(left),
            symbol,
            right = amount(right)
        );
    }

    sql!(
        "({left} {symbol} {right})",
        left = value(left),
        symbol,
        right = value(right)
    )
}

fn compare(left: &Formula, comparison: Comparison, right: &Formula) -> Sql {
    let ty = left.ty();
    let side = |formula: &Formula| match (comparison, formula) {
        // In its own type and collation, a column can be found by its index.
        (_, Expression::Column(term, _)) if ty.is_number() && formula.ty() != Type::Double => {
            term.column()
        }
        (Comparison::Equal | Comparison::Unequal, _) => value(formula),
        _ => sortable(value(formula), ty),
    };

    sql!(
        "({left} {symbol} {right})",
        left = side(left),
        symbol = comparison.symbol(),
        right = side(right)
    )
}

/// The date on which the period of a date or timestamp begins.
pub fn first_day(period: Period, date: &Formula, zone: Option<&TimeZone>) -> Sql {
    let (in_calendar, lag) = period.in_calendar();

    sql!(
        "(date_trunc('{unit}', ({local_time}) - {lag}) + {lag})::date",
        unit = in_calendar.name(),
        local_time = local_time(date, zone),
        lag = months(lag)
    )
}

fn months(months: u8) -> Sql {
    sql!("interval '{months} months'", months = usize::from(months))
}

fn local_time(date: &Formula, zone: Option<&TimeZone>) -> Sql {
    if date.ty() != Type::Timestamptz {
        return sql!("{date}::timestamp", date = value(date));
    }
    let zone = zone.and_then(TimeZone::iana_name).unwrap_or("UTC");
    sql!(
        "{date} at time zone {zone}",
        date = value(date),
        zone = Sql::text(zone)
    )
}

fn period_text(period: Period, date: &Formula, zone: Option<&TimeZone>) -> Sql {
    let local_time = local_time(date, zone);

    let (_, lag) = period.in_calendar();
    let pattern = match period {
        Period::Day => "YYYY-MM-DD",
        Period::Month => "YYYY-MM",
        Period::Quarter => "YYYY-\"Q\"Q",
        Period::Year => "YYYY",
        Period::FiscalQuarter(_) => "\"FY\"YYYY-\"Q\"Q",
        Period::FiscalYear(_) => "\"FY\"YYYY",
    };

    // The infinities stand for themselves. As text too, they sort around all periods.
    sql!(
        "coalesce(to_char(({local_time}){less_lag}, '{pattern}'), ({local_time})::text)",
        local_time,
        less_lag = (lag > 0).then(|| sql!(" - {lag}", lag = months(lag))),
        pattern
    )
}
