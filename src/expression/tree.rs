//! An expression that has been read and checked.

use jiff::tz::TimeZone;

use super::period::Period;
use crate::value::Type;

/// `C` says where a column's value is found.
#[derive(Clone, Debug, PartialEq)]
pub enum Expression<C> {
    Column(C, Type),
    /// In canonical text.
    Literal(String, Type),
    /// The result of a `case` whose branch says `null`, or that has no `else`.
    Null(Type),
    /// Beside `+` and `-`, NULL counts as 0 unless both sides are NULL.
    Arithmetic(Box<Self>, Operator, Box<Self>),
    Abs(Box<Self>),
    /// To so many decimals. A half goes away from zero.
    Round(Box<Self>, u16),
    Coalesce(Vec<Self>),
    /// The result of the first branch whose condition is true, or else the other value.
    Case(Vec<Branch<C>>, Box<Self>),
    /// The first date minus the second. A timestamp stands for its day, which begins as in that zone.
    Days(Box<Self>, Box<Self>, Option<TimeZone>),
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

/// One `when … then …` of a `case`.
#[derive(Clone, Debug, PartialEq)]
pub struct Branch<C> {
    pub condition: Expression<C>,
    pub result: Expression<C>,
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

impl<C> Expression<C> {
    pub const NUMBER: Type = Type::Numeric(None);

    pub fn ty(&self) -> Type {
        match self {
            Self::Column(_, ty) | Self::Literal(_, ty) | Self::Null(ty) => *ty,
            Self::Case(_, otherwise) if !otherwise.ty().is_number() => otherwise.ty(),
            Self::Coalesce(options) if !options[0].ty().is_number() => options[0].ty(),
            Self::Coalesce(_)
            | Self::Case(..)
            | Self::Days(..)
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
            _ if self.ty() == Type::Boolean => 0,
            _ => self.parts().into_iter().map(Self::scale).max().unwrap_or(0),
        }
    }

    /// Whether its last digits may come from a division or from a double, and so be of no meaning.
    pub fn is_approximate(&self) -> bool {
        match self {
            Self::Column(_, Type::Double) | Self::Arithmetic(_, Operator::Divide, _) => true,
            Self::Round(..) => false,
            _ => self.ty().is_number() && self.parts().into_iter().any(Self::is_approximate),
        }
    }

    /// The expressions that it is made of.
    pub fn parts(&self) -> Vec<&Self> {
        match self {
            Self::Column(..) | Self::Literal(..) | Self::Null(_) => Vec::new(),
            Self::Arithmetic(left, _, right)
            | Self::Compare(left, _, right)
            | Self::Days(left, right, _) => vec![left, right],
            Self::Case(branches, otherwise) => {
                let parts = branches
                    .iter()
                    .flat_map(|branch| [&branch.condition, &branch.result]);
                parts.chain([&**otherwise]).collect()
            }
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

    /// The same where the condition is true, and NULL elsewhere.
    pub fn only_if(self, condition: Self) -> Self {
        let otherwise = Self::Null(self.ty());

        Self::Case(
            vec![Branch {
                condition,
                result: self,
            }],
            otherwise.into(),
        )
    }

    /// The differences of dates that a number is worked out from.
    pub fn day_counts(&self) -> Vec<&Self> {
        match self {
            Self::Days(..) => vec![self],
            Self::Arithmetic(..) | Self::Abs(_) => self
                .parts()
                .into_iter()
                .flat_map(Self::day_counts)
                .collect(),
            _ => Vec::new(),
        }
    }

    /// The parts that can make it NULL. Whenever it is NULL, one of them is.
    pub fn causes_of_null(&self) -> Vec<&Self> {
        match self {
            Self::Column(..) | Self::Case(..) | Self::Days(..) => vec![self],
            Self::IsNull(_) => Vec::new(),
            _ => self
                .parts()
                .into_iter()
                .flat_map(Self::causes_of_null)
                .collect(),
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

    /// A copy in which `replace` has replaced each outermost part that it knows. Returns `None` if a column is left over.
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
            Self::Null(ty) => Expression::Null(*ty),
            Self::Case(branches, otherwise) => {
                let rewritten = |branch: &Branch<C>| {
                    Some(Branch {
                        condition: branch.condition.rewritten(replace)?,
                        result: branch.result.rewritten(replace)?,
                    })
                };
                let branches = branches.iter().map(rewritten).collect::<Option<_>>()?;
                Expression::Case(branches, one(otherwise)?)
            }
            Self::Days(left, right, zone) => {
                Expression::Days(one(left)?, one(right)?, zone.clone())
            }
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

    /// The same with a key as it is spelled, to be shown. A comparison inside it still ignores the key's letter case.
    pub fn unfolded(self) -> Self {
        match self {
            Self::Folded(inner) => *inner,
            other => other,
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
