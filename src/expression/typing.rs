//! Building only those expressions whose parts fit together.

use jiff::tz::TimeZone;

use super::tree::{Aggregate, Comparison, Expression, Operator, Period};
use crate::error::{quoted, suggest};
use crate::value::{Spelling, Type, time, upper};

const FUNCTIONS: [&str; 9] = [
    "abs", "round", "coalesce", "day", "month", "quarter", "year", "sum", "count",
];

/// A tree may have so many nodes. `between` and `in` repeat their left side, and could be nested.
const MOST_NODES: usize = 1000;

const MOST_DECIMALS: u16 = 100;

type Built<C> = Result<Expression<C>, String>;

pub fn literal<C>(text: &str, ty: Type) -> Built<C> {
    literal_in_zone(text, ty, None)
}

fn literal_in_zone<C>(text: &str, ty: Type, zone: Option<&TimeZone>) -> Built<C> {
    let ty = if ty.is_number() {
        Type::Numeric(None)
    } else {
        ty
    };
    let spelling = Spelling {
        zone: zone.or(Some(&time::UTC)),
        ..Spelling::default()
    };

    let mut canonical = String::new();
    match ty.parse(text, spelling, &mut canonical) {
        Ok(()) => Ok(Expression::Literal(canonical, ty)),
        Err(_) if ty.has_date() => Err(format!(
            "{} is no date; write one like '2024-01-31'",
            quoted(text)
        )),
        Err(why) => Err(format!("{} {why}", quoted(text))),
    }
}

pub fn number<C>(expression: Expression<C>) -> Built<C> {
    match expression.ty() {
        ty if ty.is_number() => Ok(expression),
        ty => Err(format!(
            "a number is needed where it has {ty}; use a numeric column"
        )),
    }
}

pub fn condition<C>(expression: Expression<C>) -> Built<C> {
    match expression.ty() {
        Type::Boolean => Ok(expression),
        ty => Err(format!(
            "a condition is needed where it has {ty}; compare that with something, as in amount > 0"
        )),
    }
}

pub fn arithmetic<C>(left: Expression<C>, operator: Operator, right: Expression<C>) -> Built<C> {
    Ok(Expression::Arithmetic(
        number(left)?.into(),
        operator,
        number(right)?.into(),
    ))
}

/// Parts with `and` or `or` between them. A single one stays as it is.
pub fn connected<C>(
    mut parts: Vec<Expression<C>>,
    connect: fn(Vec<Expression<C>>) -> Expression<C>,
) -> Built<C> {
    if parts.len() == 1 {
        return Ok(parts.remove(0));
    }

    Ok(connect(
        parts.into_iter().map(condition).collect::<Result<_, _>>()?,
    ))
}

pub fn compare<C>(
    left: Expression<C>,
    comparison: Comparison,
    right: Expression<C>,
    zone: Option<&TimeZone>,
) -> Built<C> {
    let (left, right) = if matches!(left, Expression::Literal(..)) {
        let (right, left) = alike(right, left, zone)?;
        (left, right)
    } else {
        alike(left, right, zone)?
    };

    let comparison = Expression::Compare(left.into(), comparison, right.into());
    if nodes(&comparison) > MOST_NODES {
        return Err("it is too intricate; simplify it".into());
    }
    Ok(comparison)
}

/// Makes two sides comparable. If one of them is a literal, it is the second.
fn alike<C>(
    value: Expression<C>,
    other: Expression<C>,
    zone: Option<&TimeZone>,
) -> Result<(Expression<C>, Expression<C>), String> {
    let ty = value.ty();

    let other = match (&value, other) {
        (Expression::Period(period, ..), Expression::Literal(text, _)) => {
            period_literal(*period, &text)?
        }
        (Expression::Folded(_), Expression::Literal(text, Type::Text)) => {
            Expression::Literal(text.chars().map(upper).collect(), Type::Text)
        }

        (Expression::Folded(_), other) if other.ty() == Type::Text => {
            Expression::Folded(other.into())
        }
        (_, Expression::Folded(other)) if ty == Type::Text => {
            return Ok((Expression::Folded(value.into()), Expression::Folded(other)));
        }

        // A bare date stands for its whole day.
        (_, Expression::Literal(text, Type::Text))
            if ty != Type::Date && ty.has_date() && is_bare_date(&text) =>
        {
            let day = Expression::Period(Period::Day, value.into(), zone.cloned());
            return Ok((day, period_literal(Period::Day, &text)?));
        }
        (_, Expression::Literal(text, Type::Text)) => literal_in_zone(&text, ty, zone)?,
        (_, other) => other,
    };

    check_same_type(ty, other.ty())?;
    Ok((value, other))
}

fn is_bare_date(text: &str) -> bool {
    !text.contains(':') && !text.ends_with("infinity")
}

fn check_same_type(ty: Type, other: Type) -> Result<(), String> {
    if ty == other || (ty.is_number() && other.is_number()) {
        return Ok(());
    }

    Err(format!(
        "{ty} and {other} do not go together; put text and dates in single quotes, as in '0400' or '2024-01-31'"
    ))
}

fn period_literal<C>(period: Period, text: &str) -> Built<C> {
    let first_day = match period {
        Period::Day => text.into(),
        Period::Month => format!("{text}-01"),
        Period::Year => format!("{text}-01-01"),
        Period::Quarter => match text.split_once("-Q") {
            Some((year, "1")) => format!("{year}-01-01"),
            Some((year, "2")) => format!("{year}-04-01"),
            Some((year, "3")) => format!("{year}-07-01"),
            Some((year, "4")) => format!("{year}-10-01"),
            _ => String::new(),
        },
    };

    let canonical = Type::Date
        .canonical(&first_day)
        .ok()
        .and_then(|date| period.of_date(&date));
    let example = period.of_date("2024-01-31").unwrap_or_default();
    canonical
        .map(|text| Expression::Literal(text, Type::Text))
        .ok_or_else(|| {
            format!(
                "{} is no {}; write one like '{example}'",
                quoted(text),
                period.name()
            )
        })
}

pub fn like<C>(value: Expression<C>, pattern: Expression<C>) -> Built<C> {
    let (Type::Text, Expression::Literal(mut pattern, Type::Text)) = (value.ty(), pattern) else {
        return Err("`like` takes a text and a pattern in quotes, as in account like '4%'".into());
    };

    if matches!(value, Expression::Folded(_)) {
        pattern = pattern.chars().map(upper).collect();
    }
    Ok(Expression::Like(value.into(), pattern))
}

pub fn call<C>(
    function: &str,
    mut arguments: Vec<Expression<C>>,
    zone: Option<&TimeZone>,
) -> Built<C> {
    if !FUNCTIONS.contains(&function) {
        return Err(format!(
            "`{function}` is no function; {}",
            suggest(function, FUNCTIONS)
        ));
    }

    let first = arguments.remove(0);
    let period = Period::ALL.into_iter().find(|own| own.name() == function);

    match (function, period, &arguments[..]) {
        ("coalesce", ..) => coalesce(first, arguments, zone),
        ("abs", _, []) => Ok(Expression::Abs(number(first)?.into())),
        ("round", _, []) => Ok(Expression::Round(number(first)?.into(), 0)),
        ("round", _, [Expression::Literal(decimals, _)]) => match decimals.parse() {
            Ok(decimals @ ..=MOST_DECIMALS) => {
                Ok(Expression::Round(number(first)?.into(), decimals))
            }
            _ => Err(format!("`round` takes from 0 to {MOST_DECIMALS} decimals")),
        },
        ("sum", _, []) => Ok(Expression::Aggregate(
            Aggregate::Sum,
            Some(number(first)?.into()),
        )),
        ("count", _, []) => Ok(Expression::Aggregate(Aggregate::Count, Some(first.into()))),
        (_, Some(period), []) if first.ty().has_date() => {
            Ok(Expression::Period(period, first.into(), zone.cloned()))
        }
        (_, Some(_), _) => Err(format!("write {function}(COLUMN), of a date or timestamp")),
        _ => Err(format!(
            "`{function}` takes one value, and `round` also a number of decimals"
        )),
    }
}

fn coalesce<C>(
    first: Expression<C>,
    others: Vec<Expression<C>>,
    zone: Option<&TimeZone>,
) -> Built<C> {
    let ty = first.ty();
    let mut options = vec![first];

    for option in others {
        let option = match option {
            Expression::Literal(text, Type::Text) => literal_in_zone(&text, ty, zone)?,
            other => other,
        };

        check_same_type(ty, option.ty())?;
        options.push(option);
    }

    // If letter case does not count in one of them, it does not count in the result.
    let is_folded = options
        .iter()
        .any(|own| matches!(own, Expression::Folded(_)));
    let coalesce = Expression::Coalesce(options);
    Ok(if is_folded {
        Expression::Folded(coalesce.into())
    } else {
        coalesce
    })
}

/// With `is_of_batch`, each column must stand in just one `sum` or `count`. Otherwise none may.
pub fn check_aggregates<C>(expression: &Expression<C>, is_of_batch: bool) -> Result<(), String> {
    match expression {
        Expression::Aggregate(..) if !is_of_batch => {
            Err("this is about one row; leave `sum` and `count` out, as in debit - credit".into())
        }
        Expression::Column(..) if is_of_batch => {
            Err("this is about the whole batch; put each column inside `sum` or `count`".into())
        }
        _ => {
            let is_of_batch = is_of_batch && !matches!(expression, Expression::Aggregate(..));
            let mut parts = expression.parts().into_iter();
            parts.try_for_each(|part| check_aggregates(part, is_of_batch))
        }
    }
}

fn nodes<C>(expression: &Expression<C>) -> usize {
    1 + expression.parts().into_iter().map(nodes).sum::<usize>()
}
