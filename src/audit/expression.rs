//! Reading the arithmetic of `balance --sum`, by recursive descent:
//!
//! ```text
//! sum     = product { ("+" | "-") product }
//! product = operand { ("*" | "/") operand }
//! operand = "-" operand | "(" sum ")" | number | column
//! ```

use super::arguments::fields_named;
use crate::error::{Error, Result, quoted};
use crate::model::{Element, Place};
use crate::store::answers::expression::{Expression, Operator};
use crate::value::Type;

/// The longest text that is read. It bounds the depth of the recursion too.
const MAX_LENGTH: usize = 500;

pub fn parse(link: &Element, text: &str) -> Result<Expression> {
    if text.len() > MAX_LENGTH {
        return Err(Error::usage(format!(
            "--sum takes up to {MAX_LENGTH} characters; for more, use `rawvault sql`"
        )));
    }

    let mut parser = Parser {
        link,
        whole: text,
        rest: text,
    };
    let expression = parser.sum()?;

    if !parser.rest.trim().is_empty() {
        return Err(parser.syntax_error());
    }
    Ok(expression)
}

struct Parser<'a> {
    link: &'a Element,
    whole: &'a str,
    /// What has not been read yet.
    rest: &'a str,
}

impl Parser<'_> {
    fn sum(&mut self) -> Result<Expression> {
        let mut left = self.product()?;

        while let Some(operator) = self.take_operator([Operator::Add, Operator::Subtract]) {
            left = Expression::Operation(left.into(), operator, self.product()?.into());
        }

        Ok(left)
    }

    fn product(&mut self) -> Result<Expression> {
        let mut left = self.operand()?;

        while let Some(operator) = self.take_operator([Operator::Multiply, Operator::Divide]) {
            left = Expression::Operation(left.into(), operator, self.operand()?.into());
        }

        Ok(left)
    }

    fn operand(&mut self) -> Result<Expression> {
        if self.take("-") {
            return Ok(Expression::Negation(self.operand()?.into()));
        }

        if self.take("(") {
            let inner = self.sum()?;
            if !self.take(")") {
                return Err(self.syntax_error());
            }
            return Ok(inner);
        }

        self.number_or_column()
    }

    fn number_or_column(&mut self) -> Result<Expression> {
        let text = self.rest.trim_start();
        let is_in_word = |next: char| next.is_alphanumeric() || next == '_' || next == '.';
        let after_word = text.trim_start_matches(is_in_word);
        let word = &text[..text.len() - after_word.len()];

        let operand = match word.chars().next() {
            Some('0'..='9' | '.') | None => self.number(word)?,
            Some(_) => self.column(word)?,
        };

        self.rest = after_word;
        Ok(operand)
    }

    fn number(&self, word: &str) -> Result<Expression> {
        match Type::Numeric(None).canonical(word) {
            Ok(number) => Ok(Expression::Number(number)),
            Err(_) => Err(self.syntax_error()),
        }
    }

    fn column(&self, name: &str) -> Result<Expression> {
        if name == "counter" {
            return Err(Error::usage(
                "--sum multiplies by `counter` itself; leave it out",
            ));
        }

        match fields_named(self.link, name)?.pop() {
            Some(field) if field.ty.is_number() && field.place == Place::Own => {
                Ok(Expression::Field(field))
            }
            _ => Err(Error::usage(format!(
                "`{name}` is no numeric column of {}; group by it with --by instead",
                self.link.table
            ))),
        }
    }

    fn take_operator(&mut self, operators: [Operator; 2]) -> Option<Operator> {
        let mut operators = operators.into_iter();

        operators.find(|operator| self.take(operator.symbol()))
    }

    /// Moves past the symbol if it comes next, and says whether it did.
    fn take(&mut self, symbol: &str) -> bool {
        let Some(rest) = self.rest.trim_start().strip_prefix(symbol) else {
            return false;
        };

        self.rest = rest;
        true
    }

    fn syntax_error(&self) -> Error {
        let place = match self.rest.trim() {
            "" => "its end".into(),
            rest => quoted(rest),
        };

        Error::usage(format!(
            "--sum {} cannot be read at {place}; write columns, numbers, + - * / and brackets",
            quoted(self.whole)
        ))
    }
}
