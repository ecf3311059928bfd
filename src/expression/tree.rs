//! An expression that has been read and checked.

use jiff::tz::TimeZone;

use crate::value::Type;

/// `C` says where a column's value is found.
#[derive(Clone, Debug, PartialEq)]
pub enum Expression<C> {
    Column(C, Type),
    /// In canonical text.
    Literal(String, Type),
    /// Beside `+` and `-`, NULL counts as 0 unless both sides are NULL.
    Arithmetic(Box<Self>, Operator, Box<Self>),
    Abs(Box<Self>),
    /// To so many decimals. A half goes away from zero.
    Round(Box<Self>, u16),
    Coalesce(Vec<Self>),
    /// The period that a date or timestamp lies in, as text. Days begin as in that zone.
    Period(Period, Box<Self>, Option<TimeZone>),
    /// A key whose letter case does not count, in upper case.
    Folded(Box<Self>),
    /// Over all of a batch's rows. With no operand, it is `count(*)`.
    Aggregate(Aggregate, Option<Box<Self>>),
    Compare(Box<Self>, Comparison, Box<Self>),
    /// In the pattern, `%` is any text and `_` any character.
    Like(Box<Self>, String),
    IsNull(Box<Self>),
    Not(Box<Self>),
    All(Vec<Self>),
    Any(Vec<Self>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Comparison {
    Equal,
    Unequal,
    Less,
    AtMost,
    Greater,
    AtLeast,
}

/// From short to long. A shorter period never straddles a longer one, which summaries rely on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Period {
    Day,
    Month,
    Quarter,
    Year,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Aggregate {
    Sum,
    Count,
}

impl Operator {
    pub fn symbol(self) -> &'static str {
        match self {
            Operator::Add => "+",
            Operator::Subtract => "-",
            Operator::Multiply => "*",
            Operator::Divide => "/",
        }
    }

    pub fn is_additive(self) -> bool {
        matches!(self, Operator::Add | Operator::Subtract)
    }
}

impl Comparison {
    pub const ALL: [Comparison; 6] = [
        Comparison::Equal,
        Comparison::Unequal,
        Comparison::Less,
        Comparison::AtMost,
        Comparison::Greater,
        Comparison::AtLeast,
    ];

    pub fn symbol(self) -> &'static str {
        match self {
            Comparison::Equal => "=",
            Comparison::Unequal => "<>",
            Comparison::Less => "<",
            Comparison::AtMost => "<=",
            Comparison::Greater => ">",
            Comparison::AtLeast => ">=",
        }
    }
}

impl Period {
    pub const ALL: [Period; 4] = [Period::Day, Period::Month, Period::Quarter, Period::Year];

    pub fn name(self) -> &'static str {
        match self {
            Period::Day => "day",
            Period::Month => "month",
            Period::Quarter => "quarter",
            Period::Year => "year",
        }
    }

    /// The text of the period that a canonical date lies in. An infinite date lies in none.
    pub fn of_date(self, date: &str) -> Option<String> {
        let (year, rest) = date.split_once('-')?;
        let month: u8 = rest.get(..2)?.parse().ok()?;

        Some(match self {
            Period::Day => date.into(),
            Period::Month => format!("{year}-{month:02}"),
            Period::Quarter => format!("{year}-Q{}", month.div_ceil(3)),
            Period::Year => year.into(),
        })
    }
}

impl<C> Expression<C> {
    pub const NUMBER: Type = Type::Numeric(None);

    pub fn ty(&self) -> Type {
        match self {
            Self::Column(_, ty) | Self::Literal(_, ty) => *ty,
            Self::Coalesce(options) if !options[0].ty().is_number() => options[0].ty(),
            Self::Coalesce(_)
            | Self::Arithmetic(..)
            | Self::Abs(_)
            | Self::Round(..)
            | Self::Aggregate(..) => Self::NUMBER,
            Self::Period(..) | Self::Folded(_) => Type::Text,
            Self::Compare(..)
            | Self::Like(..)
            | Self::IsNull(_)
            | Self::Not(_)
            | Self::All(_)
            | Self::Any(_) => Type::Boolean,
        }
    }

    /// The decimals that its result always shows. More are shown only if they are not zero.
    pub fn scale(&self) -> usize {
        match self {
            Self::Column(_, Type::Numeric(Some((_, scale)))) | Self::Round(_, scale) => {
                (*scale).into()
            }
            Self::Arithmetic(left, Operator::Multiply, right) => left.scale() + right.scale(),
            _ => self.parts().into_iter().map(Self::scale).max().unwrap_or(0),
        }
    }

    /// The expressions that it is made of.
    pub fn parts(&self) -> Vec<&Self> {
        match self {
            Self::Column(..) | Self::Literal(..) => Vec::new(),
            Self::Arithmetic(left, _, right) | Self::Compare(left, _, right) => vec![left, right],
            Self::Abs(inner)
            | Self::Round(inner, _)
            | Self::Period(_, inner, _)
            | Self::Folded(inner)
            | Self::Like(inner, _)
            | Self::IsNull(inner)
            | Self::Not(inner) => vec![inner],
            Self::Aggregate(_, inner) => inner.as_deref().into_iter().collect(),
            Self::Coalesce(parts) | Self::All(parts) | Self::Any(parts) => parts.iter().collect(),
        }
    }

    pub fn columns(&self) -> Vec<&C> {
        match self {
            Self::Column(column, _) => vec![column],
            _ => self.parts().into_iter().flat_map(Self::columns).collect(),
        }
    }

    /// Whether it divides by anything but a number that is written out and is not 0.
    pub fn may_divide_by_zero(&self) -> bool {
        let is_risky = match self {
            Self::Arithmetic(_, Operator::Divide, divisor) => {
                !matches!(&**divisor, Self::Literal(number, _) if number != "0")
            }
            _ => false,
        };
        is_risky || self.parts().into_iter().any(Self::may_divide_by_zero)
    }

    /// The same with each outermost part replaced that `replace` knows. There is none if a column is left.
    pub fn rewritten<D>(
        &self,
        replace: &impl Fn(&Self) -> Option<Expression<D>>,
    ) -> Option<Expression<D>> {
        if let Some(replacement) = replace(self) {
            return Some(replacement);
        }

        let one = |part: &Self| part.rewritten(replace).map(Box::new);
        let all = |parts: &[Self]| -> Option<Vec<_>> {
            parts.iter().map(|part| part.rewritten(replace)).collect()
        };
        Some(match self {
            Self::Column(..) => return None,
            Self::Literal(text, ty) => Expression::Literal(text.clone(), *ty),
            Self::Arithmetic(left, operator, right) => {
                Expression::Arithmetic(one(left)?, *operator, one(right)?)
            }
            Self::Abs(inner) => Expression::Abs(one(inner)?),
            Self::Round(inner, decimals) => Expression::Round(one(inner)?, *decimals),
            Self::Coalesce(options) => Expression::Coalesce(all(options)?),
            Self::Period(period, inner, zone) => {
                Expression::Period(*period, one(inner)?, zone.clone())
            }
            Self::Folded(inner) => Expression::Folded(one(inner)?),
            Self::Aggregate(aggregate, None) => Expression::Aggregate(*aggregate, None),
            Self::Aggregate(aggregate, Some(inner)) => {
                Expression::Aggregate(*aggregate, Some(one(inner)?))
            }
            Self::Compare(left, comparison, right) => {
                Expression::Compare(one(left)?, *comparison, one(right)?)
            }
            Self::Like(inner, pattern) => Expression::Like(one(inner)?, pattern.clone()),
            Self::IsNull(inner) => Expression::IsNull(one(inner)?),
            Self::Not(inner) => Expression::Not(one(inner)?),
            Self::All(parts) => Expression::All(all(parts)?),
            Self::Any(parts) => Expression::Any(all(parts)?),
        })
    }

    /// Its sums and counts, in the order in which they are written.
    pub fn aggregates(&self) -> Vec<&Self> {
        match self {
            Self::Aggregate(..) => vec![self],
            _ => self
                .parts()
                .into_iter()
                .flat_map(Self::aggregates)
                .collect(),
        }
    }
}
