//! Reading an expression, by recursive descent:
//!
//! ```text
//! any     = all { "or" all }
//! all     = test { "and" test }
//! test    = "not" test | sum [ comparison sum | "is" ["not"] "null" | ["not"] match ]
//! match   = "between" sum "and" sum | "in" list | "like" text
//! sum     = product { ("+" | "-") product }
//! product = operand { ("*" | "/") operand }
//! operand = "-" operand | "(" any ")" | number | text | "true" | "false" | "date" text | case | name [ list ]
//! case    = "case" [ any ] "when" any "then" result { "when" any "then" result } [ "else" result ] "end"
//! result  = "null" | any
//! list    = "(" any { "," any } ")"
//! ```

use std::iter::Peekable;
use std::vec::IntoIter;

use jiff::tz::TimeZone;

use super::period::Calendar;
use super::tokens::{Token, tokens};
use super::tree::{Aggregate, Comparison, Expression, Operator};
use super::typing;
use crate::value::Type;

const LONGEST_TEXT: usize = 2000;

/// How deep brackets, signs and `not` may nest. It bounds the recursion.
const DEEPEST: usize = 30;

/// The error says what is wrong, and how to put it right.
type Parsed<C> = Result<Expression<C>, String>;

/// What an expression's names mean.
pub struct Language<'a, C> {
    pub name: &'a dyn Fn(&str) -> Parsed<C>,
    pub calendar: Calendar,
    pub aggregates: Aggregates,
}

/// Whether an expression is about one row, or about a whole batch.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Aggregates {
    Refused,
    /// Every column must stand inside `sum` or `count`.
    Required,
}

impl<C: Clone> Language<'_, C> {
    pub fn value(&self, text: &str) -> Parsed<C> {
        if text.len() > LONGEST_TEXT {
            return Err(format!(
                "it has more than {LONGEST_TEXT} characters; shorten it"
            ));
        }

        let mut parser = Parser {
            language: self,
            tokens: tokens(text)?.into_iter().peekable(),
            depth: 0,
        };
        let expression = parser.any()?;
        if parser.tokens.peek().is_some() {
            return Err(parser.unexpected("an operator such as + or `and`"));
        }

        typing::check_aggregates(&expression, self.aggregates == Aggregates::Required)?;
        typing::of_bounded_size(expression)
    }

    pub fn number(&self, text: &str) -> Parsed<C> {
        typing::number(self.value(text)?)
    }

    pub fn condition(&self, text: &str) -> Parsed<C> {
        typing::condition(self.value(text)?)
    }
}

struct Parser<'a, C> {
    language: &'a Language<'a, C>,
    tokens: Peekable<IntoIter<Token>>,
    depth: usize,
}

impl<'a, C: Clone> Parser<'a, C> {
    fn zone(&self) -> Option<&'a TimeZone> {
        self.language.calendar.zone.as_ref()
    }

    fn any(&mut self) -> Parsed<C> {
        let mut parts = vec![self.all()?];
        while self.take("or") {
            parts.push(self.all()?);
        }

        typing::connected(parts, Expression::Any)
    }

    fn all(&mut self) -> Parsed<C> {
        let mut parts = vec![self.test()?];
        while self.take("and") {
            parts.push(self.test()?);
        }

        typing::connected(parts, Expression::All)
    }

    fn test(&mut self) -> Parsed<C> {
        if self.take("not") {
            let inner = typing::condition(self.nested(Self::test)?)?;
            return Ok(Expression::Not(inner.into()));
        }

        let left = self.sum()?;
        let mut comparisons = Comparison::ALL.into_iter();
        if let Some(comparison) = comparisons.find(|comparison| self.take(comparison.symbol())) {
            return self.compare_with_next(left, comparison);
        }

        let asks_for_null = self.take("is");
        let is_negated = self.take("not");
        let test = if asks_for_null {
            self.expect("null")?;
            Expression::IsNull(left.into())
        } else if let Some(test) = self.matching(&left)? {
            test
        } else if is_negated {
            return Err(self.unexpected("`between`, `in` or `like`"));
        } else {
            return Ok(left);
        };

        Ok(if is_negated {
            Expression::Not(test.into())
        } else {
            test
        })
    }

    fn matching(&mut self, left: &Expression<C>) -> Result<Option<Expression<C>>, String> {
        let zone = self.zone();

        let test = if self.take("between") {
            let from = self.compare_with_next(left.clone(), Comparison::AtLeast)?;
            self.expect("and")?;
            Expression::All(vec![
                from,
                self.compare_with_next(left.clone(), Comparison::AtMost)?,
            ])
        } else if self.take("in") {
            self.expect("(")?;
            let options = self.rest_of_list()?.into_iter();
            let is_option = |option| typing::compare(left.clone(), Comparison::Equal, option, zone);
            Expression::Any(options.map(is_option).collect::<Result<_, _>>()?)
        } else if self.take("like") {
            typing::like(left.clone(), self.operand()?)?
        } else {
            return Ok(None);
        };
        Ok(Some(test))
    }

    fn compare_with_next(&mut self, left: Expression<C>, comparison: Comparison) -> Parsed<C> {
        typing::compare(left, comparison, self.sum()?, self.zone())
    }

    fn sum(&mut self) -> Parsed<C> {
        let sum = self.chain([Operator::Add, Operator::Subtract], Self::product)?;

        // Unlike a missing amount, an unknown number of days does not count as 0.
        let is_known =
            |days: &Expression<C>| Expression::Not(Expression::IsNull(days.clone().into()).into());
        let conditions = Vec::from_iter(sum.day_counts().into_iter().map(is_known));
        if conditions.is_empty() || !matches!(sum, Expression::Arithmetic(..)) {
            return Ok(sum);
        }
        Ok(sum.only_if(Expression::All(conditions)))
    }

    fn product(&mut self) -> Parsed<C> {
        self.chain([Operator::Multiply, Operator::Divide], Self::operand)
    }

    fn chain(&mut self, operators: [Operator; 2], part: fn(&mut Self) -> Parsed<C>) -> Parsed<C> {
        let mut left = part(self)?;

        while let Some(operator) = operators
            .into_iter()
            .find(|operator| self.take(operator.symbol()))
        {
            left = typing::arithmetic(left, operator, part(self)?, self.zone())?;
        }
        Ok(left)
    }

    fn operand(&mut self) -> Parsed<C> {
        if self.take("-") {
            let minus_one = typing::literal("-1", Type::Numeric(None))?;
            let negated = self.nested(Self::operand)?;
            return typing::arithmetic(minus_one, Operator::Multiply, negated, None);
        }
        if self.take("(") {
            let inner = self.nested(Self::any)?;
            self.expect(")")?;
            return Ok(inner);
        }

        let is_operand = |token: &Token| !matches!(token, Token::Symbol(_));
        match self.tokens.next_if(is_operand) {
            Some(Token::Number(digits)) => typing::literal(&digits, Type::Numeric(None)),
            Some(Token::Text(text)) => typing::literal(&text, Type::Text),
            Some(Token::Word(word)) if word == "case" && self.begins_case() => {
                self.nested(Self::case)
            }
            Some(Token::Word(word))
                if word == "date" && matches!(self.tokens.peek(), Some(Token::Text(_))) =>
            {
                typing::date(self.operand()?)
            }
            Some(Token::Word(word)) if self.take("(") => self.call(&word),
            Some(Token::Word(word)) if word == "true" || word == "false" => {
                typing::literal(&word, Type::Boolean)
            }
            Some(Token::Word(word)) if word == "null" => {
                Err("nothing equals NULL; write `is null` or `is not null`".into())
            }
            Some(Token::Word(name)) => (self.language.name)(&name),
            Some(Token::Symbol(_)) | None => {
                Err(self.unexpected("a column, a number or a text in quotes"))
            }
        }
    }

    /// Whether the word `case` that has just been read is the keyword. A column may have that name too.
    fn begins_case(&mut self) -> bool {
        self.tokens.peek() == Some(&Token::Word("when".into()))
            || (self.language.name)("case").is_err()
    }

    /// The word `case` has been read.
    fn case(&mut self) -> Parsed<C> {
        let mut subject = None;
        if !self.take("when") {
            subject = Some(self.any()?);
            self.expect("when")?;
        }

        let mut conditions = Vec::new();
        let mut results = Vec::new();
        while conditions.is_empty() || self.take("when") {
            conditions.push(match &subject {
                Some(subject) => self.compare_with_next(subject.clone(), Comparison::Equal)?,
                None => typing::condition(self.any()?)?,
            });
            self.expect("then")?;
            results.push(self.result()?);
        }

        results.push(if self.take("else") {
            self.result()?
        } else {
            Expression::Null(Type::Text)
        });
        self.expect("end")?;
        typing::of_bounded_size(typing::case(conditions, results, self.zone())?)
    }

    fn result(&mut self) -> Parsed<C> {
        if self.take("null") {
            return Ok(Expression::Null(Type::Text));
        }
        self.any()
    }

    /// The opening bracket has been read.
    fn call(&mut self, function: &str) -> Parsed<C> {
        if function == "count" && self.take("*") {
            self.expect(")")?;
            return Ok(Expression::Aggregate(Aggregate::Count, None));
        }

        typing::call(function, self.rest_of_list()?, &self.language.calendar)
    }

    fn rest_of_list(&mut self) -> Result<Vec<Expression<C>>, String> {
        let mut items = vec![self.nested(Self::any)?];
        while self.take(",") {
            items.push(self.nested(Self::any)?);
        }

        self.expect(")")?;
        Ok(items)
    }

    fn nested(&mut self, part: fn(&mut Self) -> Parsed<C>) -> Parsed<C> {
        if self.depth == DEEPEST {
            return Err(format!("it nests more than {DEEPEST} deep; simplify it"));
        }

        self.depth += 1;
        let inner = part(self);
        self.depth -= 1;
        inner
    }

    /// Moves past a symbol or keyword if it comes next, and says whether it did.
    fn take(&mut self, wanted: &str) -> bool {
        let is_wanted = |token: &Token| match token {
            Token::Word(word) => word == wanted,
            Token::Symbol(symbol) => *symbol == wanted,
            Token::Number(_) | Token::Text(_) => false,
        };

        self.tokens.next_if(is_wanted).is_some()
    }

    fn expect(&mut self, wanted: &str) -> Result<(), String> {
        if self.take(wanted) {
            return Ok(());
        }

        Err(self.unexpected(&format!("`{wanted}`")))
    }

    fn unexpected(&mut self, wanted: &str) -> String {
        let place = self
            .tokens
            .peek()
            .map_or("its end".into(), Token::to_string);

        format!("it cannot be read at {place}; write {wanted} there")
    }
}
