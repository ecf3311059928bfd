//! The arithmetic of `balance --sum`: columns, numbers, `+ - * /` and brackets.

use super::fields;
use crate::error::{Error, Result, quoted};
use crate::model::{Element, Place};
use crate::store::answers::balance::Expression;
use crate::value::Type;

/// It bounds the depth of the recursion too.
const MAX_LENGTH: usize = 500;

struct Parser<'a> {
    link: &'a Element,
    whole: &'a str,
    rest: &'a str,
}

pub fn parse(link: &Element, text: &str) -> Result<Expression> {
    if text.len() > MAX_LENGTH {
        return Err(Error::usage(format!("--sum takes up to {MAX_LENGTH} characters; for more, use `rawvault sql`")));
    }
    let mut parser = Parser { link, whole: text, rest: text };
    let expression = parser.sum()?;
    if parser.rest.trim().is_empty() { Ok(expression) } else { Err(parser.stuck()) }
}

impl Parser<'_> {
    fn stuck(&self) -> Error {
        let place = if self.rest.trim().is_empty() { "its end".into() } else { quoted(self.rest.trim()) };
        Error::usage(format!(
            "--sum {} cannot be read at {place}; write columns, numbers, + - * / and brackets",
            quoted(self.whole)
        ))
    }

    fn sign(&mut self, signs: &[&'static str]) -> Option<&'static str> {
        let (sign, rest) = signs.iter().find_map(|&sign| Some((sign, self.rest.trim_start().strip_prefix(sign)?)))?;
        self.rest = rest;
        Some(sign)
    }

    fn chain(&mut self, signs: &[&'static str], operand: fn(&mut Self) -> Result<Expression>) -> Result<Expression> {
        let mut left = operand(self)?;
        while let Some(sign) = self.sign(signs) {
            left = Expression::Operation(left.into(), sign, operand(self)?.into());
        }
        Ok(left)
    }

    fn sum(&mut self) -> Result<Expression> {
        self.chain(&["+", "-"], |parser| parser.chain(&["*", "/"], Parser::operand))
    }

    fn operand(&mut self) -> Result<Expression> {
        match self.sign(&["-", "("]) {
            Some("-") => return Ok(Expression::Negation(self.operand()?.into())),
            Some(_) => {
                return self.sum().and_then(|inner| self.sign(&[")"]).map(|_| inner).ok_or_else(|| self.stuck()));
            }
            None => self.rest = self.rest.trim_start(),
        }
        let (word, rest) = self.rest.split_at(
            self.rest.find(|c: char| !c.is_alphanumeric() && c != '_' && c != '.').unwrap_or(self.rest.len()),
        );
        let operand = match word.chars().next() {
            Some('0'..='9' | '.') | None => {
                Expression::Number(Type::Numeric(None).canonical(word).map_err(|_| self.stuck())?)
            }
            Some(_) if word == "counter" => {
                return Err(Error::usage("--sum multiplies by `counter` itself; leave it out"));
            }
            Some(_) => {
                match fields(self.link, word)?.pop().filter(|field| field.ty.is_number() && field.place == Place::Own) {
                    Some(field) => Expression::Field(field),
                    None => {
                        return Err(Error::usage(format!(
                            "`{word}` is no numeric column of {}; group by it with --by instead",
                            self.link.table
                        )));
                    }
                }
            }
        };
        self.rest = rest;
        Ok(operand)
    }
}
