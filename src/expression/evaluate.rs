//! Working an expression out for a row or a batch, with no server.

use std::cmp::Ordering;

use bigdecimal::{BigDecimal, RoundingMode, Zero};
use jiff::civil::Date;
use jiff::tz::TimeZone;

use super::tree::{Comparison, Expression, Operator};
use crate::value::{Ldts, Type, upper};

#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    Null,
    Truth(bool),
    Number(BigDecimal),
    /// Of any other type, in canonical text.
    Other(String),
}

/// The error is that of a division by zero.
type Outcome = Result<Value, String>;

impl Value {
    pub fn of(canonical: Option<&str>, ty: Type) -> Value {
        match canonical {
            None => Value::Null,
            // NaN and the infinities are no amounts.
            Some(number) if ty.is_number() => number.parse().map_or(Value::Null, Value::Number),
            Some(truth) if ty == Type::Boolean => Value::Truth(truth == "true"),
            Some(text) => Value::Other(text.into()),
        }
    }

    pub fn is_true(&self) -> bool {
        *self == Value::Truth(true)
    }

    fn map_number(self, function: impl FnOnce(BigDecimal) -> BigDecimal) -> Value {
        match self {
            Value::Number(number) => Value::Number(function(number)),
            _ => Value::Null,
        }
    }

    /// The day of a date or timestamp. An infinite one has none.
    fn day(&self, ty: Type, zone: Option<&TimeZone>) -> Option<Date> {
        let Value::Other(text) = self else {
            return None;
        };
        let mut time = Ldts::parse(text).ok()?;
        if let Some(zone) = zone
            && ty == Type::Timestamptz
        {
            time = time.local(zone);
        }
        time.as_type(Type::Date).parse().ok()
    }

    fn map_text(self, function: impl FnOnce(&str) -> Value) -> Value {
        match self {
            Value::Other(text) => function(&text),
            _ => Value::Null,
        }
    }
}

/// With at least so many decimals, and with no exponent.
pub fn number_text(number: &BigDecimal, scale: usize) -> String {
    let number = number.normalized();

    number
        .with_scale(number.fractional_digit_count().max(scale as i64))
        .to_plain_string()
}

impl<C> Expression<C> {
    /// For one row, of which `cell` gives each column's canonical text.
    pub fn of_row<'r>(&self, cell: &impl Fn(&C) -> Option<&'r str>) -> Outcome {
        self.evaluate(&|leaf| match leaf {
            Self::Column(column, ty) => Value::of(cell(column), *ty),
            _ => Value::Null,
        })
    }

    /// `leaf` gives the value of each column and aggregate.
    pub fn evaluate(&self, leaf: &dyn Fn(&Self) -> Value) -> Outcome {
        let of = |part: &Self| part.evaluate(leaf);

        Ok(match self {
            Self::Column(..) | Self::Aggregate(..) => leaf(self),
            Self::Literal(text, ty) => Value::of(Some(text), *ty),
            Self::Null(_) => Value::Null,

            Self::Arithmetic(left, operator, right) => {
                arithmetic(of(left)?, *operator, of(right)?)?
            }
            Self::Abs(inner) => of(inner)?.map_number(|number| number.abs()),
            Self::Round(inner, decimals) => of(inner)?.map_number(|number| {
                number.with_scale_round((*decimals).into(), RoundingMode::HalfUp)
            }),
            Self::Coalesce(options) => {
                let mut values = options.iter().map(of);
                values
                    .find(|value| *value != Ok(Value::Null))
                    .unwrap_or(Ok(Value::Null))?
            }

            Self::Case(branches, otherwise) => {
                for branch in branches {
                    if of(&branch.condition)?.is_true() {
                        return of(&branch.result);
                    }
                }
                of(otherwise)?
            }

            Self::Days(left, right, zone) => {
                let day = |side: &Self| Ok::<_, String>(of(side)?.day(side.ty(), zone.as_ref()));
                match (day(left)?, day(right)?) {
                    (Some(left), Some(right)) => Value::Number((left - right).get_days().into()),
                    _ => Value::Null,
                }
            }
            Self::Period(period, inner, zone) => {
                let time = of(inner)?;
                let day = time.day(inner.ty(), zone.as_ref());

                // The infinities stand for themselves. As text too, they sort around all periods.
                day.and_then(|day| period.of_date(&day.to_string()))
                    .map_or(time, Value::Other)
            }
            Self::Folded(inner) => {
                of(inner)?.map_text(|text| Value::Other(text.chars().map(upper).collect()))
            }

            Self::Compare(left, comparison, right) => {
                match order(&of(left)?, &of(right)?, left.ty()) {
                    Some(order) => Value::Truth(holds(*comparison, order)),
                    None => Value::Null,
                }
            }
            Self::Like(inner, pattern) => {
                of(inner)?.map_text(|text| Value::Truth(is_like(text, pattern)))
            }
            Self::IsNull(inner) => Value::Truth(of(inner)? == Value::Null),
            Self::Not(inner) => match of(inner)? {
                Value::Truth(truth) => Value::Truth(!truth),
                _ => Value::Null,
            },
            Self::All(parts) => connected(parts.iter().map(of), false)?,
            Self::Any(parts) => connected(parts.iter().map(of), true)?,
        })
    }
}

fn arithmetic(left: Value, operator: Operator, right: Value) -> Outcome {
    let (left, right) = match (left, right) {
        (Value::Number(left), Value::Number(right)) => (left, right),
        (Value::Number(left), _) if operator.is_additive() => (left, BigDecimal::zero()),
        (_, Value::Number(right)) if operator.is_additive() => (BigDecimal::zero(), right),
        _ => return Ok(Value::Null),
    };

    Ok(Value::Number(match operator {
        Operator::Add => left + right,
        Operator::Subtract => left - right,
        Operator::Multiply => left * right,
        Operator::Divide if right.is_zero() => return Err("a division by zero".into()),
        Operator::Divide => left / right,
    }))
}

fn order(left: &Value, right: &Value, ty: Type) -> Option<Ordering> {
    let sort_key = |text: &str| {
        let mut key = Vec::new();
        ty.sort_key(text, &mut key);
        key
    };

    match (left, right) {
        (Value::Number(left), Value::Number(right)) => Some(left.cmp(right)),
        (Value::Truth(left), Value::Truth(right)) => Some(left.cmp(right)),
        (Value::Other(left), Value::Other(right)) => Some(sort_key(left).cmp(&sort_key(right))),
        _ => None,
    }
}

fn holds(comparison: Comparison, order: Ordering) -> bool {
    match comparison {
        Comparison::Equal => order.is_eq(),
        Comparison::Unequal => order.is_ne(),
        Comparison::Less => order.is_lt(),
        Comparison::AtMost => order.is_le(),
        Comparison::Greater => order.is_gt(),
        Comparison::AtLeast => order.is_ge(),
    }
}

/// SQL's `and` (`decisive` is false) or `or` (true). One decisive part settles the result, and else a NULL makes it NULL.
fn connected(parts: impl Iterator<Item = Outcome>, decisive: bool) -> Outcome {
    let mut result = Value::Truth(!decisive);

    for part in parts {
        match part? {
            Value::Truth(truth) if truth == decisive => return Ok(Value::Truth(decisive)),
            Value::Truth(_) => {}
            _ => result = Value::Null,
        }
    }
    Ok(result)
}

fn is_like(text: &str, pattern: &str) -> bool {
    let text: Vec<char> = text.chars().collect();

    // For each length, whether the pattern so far fits the text's start of that length.
    let mut fits = vec![false; text.len() + 1];
    fits[0] = true;

    for wanted in pattern.chars() {
        if wanted == '%' {
            let shortest = fits
                .iter()
                .position(|&fits_here| fits_here)
                .unwrap_or(fits.len());
            fits[shortest..].fill(true);
        } else {
            let fits_next =
                |(&fits, &next): (&bool, &char)| fits && (wanted == '_' || wanted == next);
            fits = std::iter::once(false)
                .chain(fits.iter().zip(&text).map(fits_next))
                .collect();
        }
    }

    fits[text.len()]
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::expression::{Aggregates, Calendar, FiscalLag, Language};

    const ROW: [(&str, Type, Option<&str>); 4] = [
        ("debit", Type::Integer, Some("10")),
        ("credit", Type::Integer, None),
        ("account", Type::Text, Some("0400")),
        ("at", Type::Timestamp, Some("2024-01-31T18:00:00")),
    ];

    fn outcome(text: &str) -> Outcome {
        let name = |name: &str| {
            let (_, ty, value) = ROW
                .into_iter()
                .find(|cell| cell.0 == name)
                .ok_or("no column")?;
            Ok(Expression::Column(value, ty))
        };
        let language = Language {
            name: &name,
            calendar: Calendar {
                zone: None,
                fiscal_lag: FiscalLag(3),
            },
            aggregates: Aggregates::Refused,
        };

        language.condition(text)?.of_row(&|value| *value)
    }

    #[test]
    fn conditions_mean_what_an_accountant_expects() {
        for text in [
            "debit - credit = 10 and credit - debit = -10",
            "debit * credit is null and credit + credit is null",
            "1 + 2 * 3 = 7 and round(-2.5) = -3 and abs(coalesce(credit, -1)) = 1",
            "account between '0400' and '0499' and account not in ('400', 'it''s')",
            "account like '0_%0' and account not like '4%'",
            "at <= '2024-01-31' and at > '2024-01-31 17:00' and quarter(at) = '2024-Q1' and year(at) = 2024",
            "credit > 0 or debit > 0",
            "fiscal_quarter(at) = 'FY2023-Q4' and fiscal_year(at) = 2023 and fiscal_year(date '2024-04-01') = 'FY2024'",
            "'2024-03-01' - at = 30 and at - '2024-02-01' = -1 and at - 'infinity' is null",
            "at - '2024-01-01' + 1 = 31 and at - 'infinity' - 30 + debit is null",
            "case when credit > 0 then 1 / 0 when debit > 0 then 2 else 3 end = 2",
            "case account when '0400' then null else 1 end is null and case when credit > 0 then at end is null",
        ] {
            assert_eq!(outcome(text), Ok(Value::Truth(true)), "{text}");
        }

        assert_eq!(outcome("not credit > 0"), Ok(Value::Null));
    }

    #[test]
    fn a_slip_is_an_error_that_says_what_to_write() {
        for (text, advice) in [
            ("account = 400", "single quotes"),
            ("at < '2024-02-30'", "2024-01-31"),
            ("month(at) = 'January'", "2024-01"),
            ("rond(debit) = 1", "round"),
            ("debit", "compare"),
            ("credit = null", "is null"),
            ("1 = 1; drop table loads", "cannot be read"),
            ("sum(debit) > 0", "one row"),
            ("debit / 0 = 1", "division by zero"),
            (&"(".repeat(1000), "deep"),
            ("at - 30 > '2024-01-01'", "days between"),
            (
                "case when debit > 0 then 1 else at end = 1",
                "do not go together",
            ),
            ("case when debit > 0 then true", "`end`"),
            (
                &("case when true then ".repeat(20) + "true" + &" end".repeat(20)),
                "intricate",
            ),
        ] {
            let error = outcome(text).unwrap_err();
            assert!(error.contains(advice), "{text}: {error}");
        }
    }
}
