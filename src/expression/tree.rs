//! An expression that has been read and checked.

use jiff::tz::TimeZone;

use crate::value::Type;

/// `C` says where a column's value is found.
#[derive(Clone, Debug)]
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

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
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
