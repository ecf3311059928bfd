//! Building only those expressions whose parts fit together.

use jiff::tz::TimeZone;

use super::period::{Calendar, Period};
use super::tree::{Aggregate, Branch, Comparison, Expression, Operator};
use crate::error::{quoted, suggest};
use crate::value::{Spelling, Type, time, upper};

/// Each period has a function too.
const FUNCTIONS: [&str; 5] = ["abs", "round", "coalesce", "sum", "count"];

/// A tree may have so many nodes. `between` and `in` repeat their left side, and could be nested.
const MOST_NODES: usize = 5000;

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

pub fn arithmetic<C>(
    left: Expression<C>,
    operator: Operator,
    right: Expression<C>,
    zone: Option<&TimeZone>,
) -> Built<C> {
    if operator == Operator::Subtract && (left.ty().has_date() || right.ty().has_date()) {
        return Ok(Expression::Days(
            date(left)?.into(),
            date(right)?.into(),
            zone.cloned(),
        ));
    }

    Ok(Expression::Arithmetic(
        number(left)?.into(),
        operator,
        number(right)?.into(),
    ))
}

/// A date or timestamp, which may be written as a text.
pub fn date<C>(expression: Expression<C>) -> Built<C> {
    match expression {
        Expression::Literal(text, Type::Text) => literal(&text, Type::Date),
        _ if expression.ty().has_date() => Ok(expression),
        _ => Err("only a date can be subtracted from a date; compare the days between two, as in '2024-01-31' - due > 30".into()),
    }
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

    of_bounded_size(Expression::Compare(left.into(), comparison, right.into()))
}

pub fn of_bounded_size<C>(expression: Expression<C>) -> Built<C> {
    if nodes(&expression) > MOST_NODES {
        return Err("it is too intricate; simplify it".into());
    }
    Ok(expression)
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
            Expression::Folded(other.unfolded().into())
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
    match period.canonical(text) {
        Some(canonical) => Ok(Expression::Literal(canonical, Type::Text)),
        None => Err(format!(
            "{} is no {}; write one like '{}'",
            quoted(text),
            period.name(),
            period.of_date("2024-01-31").unwrap_or_default()
        )),
    }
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

pub fn call<C>(function: &str, mut arguments: Vec<Expression<C>>, calendar: &Calendar) -> Built<C> {
    let zone = calendar.zone.as_ref();
    let periods = calendar.periods();
    let period = periods.into_iter().find(|period| period.name() == function);

    if period.is_none() && !FUNCTIONS.contains(&function) {
        let known = FUNCTIONS.into_iter().chain(periods.map(Period::name));
        return Err(format!(
            "`{function}` is no function; {}",
            suggest(function, known)
        ));
    }
    if function == "coalesce" {
        return one_of(arguments, zone, Expression::Coalesce);
    }

    let first = arguments.remove(0);
    match (function, period, &arguments[..]) {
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

/// There is a result for each condition, and a last one for when none is true.
pub fn case<C>(
    conditions: Vec<Expression<C>>,
    results: Vec<Expression<C>>,
    zone: Option<&TimeZone>,
) -> Built<C> {
    one_of(results, zone, |mut results| {
        let otherwise = results.pop().expect("a case has a last result");
        let branch = |(condition, result)| Branch { condition, result };

        Expression::Case(
            conditions.into_iter().zip(results).map(branch).collect(),
            otherwise.into(),
        )
    })
}

/// Gives some options one type, and builds the expression that chooses among them.
fn one_of<C>(
    options: Vec<Expression<C>>,
    zone: Option<&TimeZone>,
    build: impl FnOnce(Vec<Expression<C>>) -> Expression<C>,
) -> Built<C> {
    let has_type = |option: &&Expression<C>| {
        !matches!(
            option,
            Expression::Literal(_, Type::Text) | Expression::Null(_)
        )
    };
    let ty = options
        .iter()
        .find(has_type)
        .map_or(Type::Text, Expression::ty);

    // If letter case does not count in one of them, it does not count in the result.
    let is_folded = options
        .iter()
        .any(|option| matches!(option, Expression::Folded(_)));

    let mut typed = Vec::new();
    for option in options {
        let option = match option {
            Expression::Literal(text, Type::Text) => literal_in_zone(&text, ty, zone)?,
            Expression::Null(_) if ty.is_number() => Expression::Null(Expression::<C>::NUMBER),
            Expression::Null(_) => Expression::Null(ty),
            other => other.unfolded(),
        };
        check_same_type(ty, option.ty())?;
        typed.push(option);
    }

    let chosen = build(typed);
    Ok(if is_folded {
        Expression::Folded(chosen.into())
    } else {
        chosen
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

/// How many nodes it has as SQL, which repeats the parts of some.
fn nodes<C>(expression: &Expression<C>) -> usize {
    let repeats = match expression {
        Expression::Folded(_) => 4,
        Expression::Case(..) | Expression::Days(..) | Expression::Period(..) => 2,
        _ => 1,
    };
    let parts = expression.parts().into_iter().map(nodes);

    parts
        .fold(0, usize::saturating_add)
        .saturating_mul(repeats)
        .saturating_add(1)
}
