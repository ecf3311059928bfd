//! The arithmetic of `balance --sum`, as SQL.

use super::columns::exact;
use crate::model::StoredField;
use crate::store::relation::column;
use crate::store::sql::Sql;
use crate::value::Type;

/// Arithmetic on a link's own columns.
pub enum Expression {
    Field(StoredField),
    /// In canonical text.
    Number(String),
    Negation(Box<Expression>),
    Operation(Box<Expression>, Operator, Box<Expression>),
}

#[derive(Clone, Copy)]
pub enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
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
}

impl Expression {
    /// The decimals that its result always shows. More are shown only if they are not zero.
    pub(super) fn scale(&self) -> usize {
        match self {
            Expression::Field(field) => match field.ty {
                Type::Numeric(Some((_, scale))) => scale.into(),
                _ => 0,
            },
            Expression::Number(_) => 0,
            Expression::Negation(inner) => inner.scale(),
            Expression::Operation(left, Operator::Multiply, right) => left.scale() + right.scale(),
            Expression::Operation(left, _, right) => left.scale().max(right.scale()),
        }
    }

    /// Its value in a row of the link.
    pub(super) fn value(&self) -> Sql {
        match self {
            Expression::Field(field) => exact(column(field), field.ty),
            Expression::Number(number) => Sql::value(Type::Numeric(None), Some(number)),
            Expression::Negation(inner) => sql!("(- {inner})", inner = inner.value()),
            Expression::Operation(left, operator, right) => operation(left, *operator, right),
        }
    }

    /// The condition that NULLs leave it with no value in a row.
    pub(super) fn is_null(&self) -> Sql {
        match self {
            Expression::Field(field) => sql!("({column} is null)", column = column(field)),
            Expression::Number(_) => sql!("false"),
            Expression::Negation(inner) => inner.is_null(),
            Expression::Operation(left, operator, right) => {
                let connective = match operator {
                    Operator::Add | Operator::Subtract => "and",
                    Operator::Multiply | Operator::Divide => "or",
                };
                sql!(
                    "({left} {connective} {right})",
                    left = left.is_null(),
                    connective,
                    right = right.is_null()
                )
            }
        }
    }
}

fn operation(left: &Expression, operator: Operator, right: &Expression) -> Sql {
    let left = left.value();

    match operator {
        // A posting has a debit or a credit, and the empty side must not drop the other.
        Operator::Add | Operator::Subtract => sql!(
            "(coalesce({left}, 0) {symbol} coalesce({right}, 0))",
            left,
            symbol = operator.symbol(),
            right = right.value()
        ),
        Operator::Multiply => sql!("({left} * {right})", left, right = right.value()),
        // A sum of NULLs alone counts as 0 above, but as a divisor it must stay NULL.
        Operator::Divide => sql!(
            "({left} / case when not {is_null} then {right} end)",
            left,
            is_null = right.is_null(),
            right = right.value()
        ),
    }
}
