//! Splitting an expression's text into words, numbers, quoted texts and symbols.

use std::fmt;

use crate::error::quoted;

/// The longer come first, so that `<=` is not taken for `<`.
const SYMBOLS: [&str; 14] = [
    "<=", ">=", "<>", "!=", "=", "<", ">", "+", "-", "*", "/", "(", ")", ",",
];

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Token {
    /// A name or a keyword, in lower case.
    Word(String),
    Number(String),
    Text(String),
    Symbol(&'static str),
}

impl fmt::Display for Token {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Token::Word(text) | Token::Number(text) | Token::Text(text) => {
                f.write_str(&quoted(text))
            }
            Token::Symbol(symbol) => f.write_str(&quoted(symbol)),
        }
    }
}

pub fn tokens(text: &str) -> Result<Vec<Token>, String> {
    let mut tokens = Vec::new();
    let mut rest = text.trim_start();

    while !rest.is_empty() {
        let (token, after) = first_token(rest)?;
        tokens.push(token);
        rest = after.trim_start();
    }

    Ok(tokens)
}

/// Splits `price * quantity as revenue` into the expression and its alias.
pub fn with_alias(text: &str) -> (&str, Option<&str>) {
    let split = || {
        let (rest, alias) = text.trim().rsplit_once(char::is_whitespace)?;
        let (expression, keyword) = rest.trim_end().rsplit_once(char::is_whitespace)?;
        let is_word = alias
            .chars()
            .all(|next| next.is_alphanumeric() || next == '_');

        (is_word && keyword.eq_ignore_ascii_case("as")).then_some((expression.trim(), Some(alias)))
    };
    split().unwrap_or((text.trim(), None))
}

/// Returns the token, and the text after it.
fn first_token(text: &str) -> Result<(Token, &str), String> {
    if let Some(inside) = text.strip_prefix('\'') {
        return quoted_text(inside);
    }
    if let Some(symbol) = SYMBOLS.into_iter().find(|symbol| text.starts_with(symbol)) {
        let token = Token::Symbol(if symbol == "!=" { "<>" } else { symbol });
        return Ok((token, &text[symbol.len()..]));
    }

    let rest =
        text.trim_start_matches(|next: char| next.is_alphanumeric() || next == '_' || next == '.');
    let word = &text[..text.len() - rest.len()];

    match word.chars().next() {
        Some('0'..='9' | '.') => Ok((Token::Number(word.into()), rest)),
        Some(_) => Ok((Token::Word(word.to_lowercase()), rest)),
        None if text.starts_with('"') => {
            Err("text and dates stand in single quotes, as in 'Bank'".into())
        }
        None => Err(format!("it cannot be read at {}", quoted(text))),
    }
}

/// As in SQL, two quotes inside stand for one.
fn quoted_text(mut rest: &str) -> Result<(Token, &str), String> {
    let mut text = String::new();

    loop {
        let (part, after) = rest.split_once('\'').ok_or("a quote is never closed")?;
        text += part;

        let Some(after_second) = after.strip_prefix('\'') else {
            return Ok((Token::Text(text), after));
        };
        text.push('\'');
        rest = after_second;
    }
}
