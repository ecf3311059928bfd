//! A source's query, and what can be told of a user's SQL without a server.
//!
//! The forms of comments and quotes are those of <https://www.postgresql.org/docs/current/sql-syntax-lexical.html>.

use std::sync::LazyLock;

use regex_lite::{Captures, Regex};

#[derive(Clone, Debug)]
pub struct Query {
    pub sql: String,
    /// With none, the query runs in the vault's database.
    pub connection: Option<String>,
    /// The variables bound to `$1`, `$2` and so on.
    pub parameters: Vec<String>,
}

/// A query, or the body of a function.
#[derive(Clone, Copy)]
pub struct SqlText<'a>(pub &'a str);

/// A name in double quotes, a text in any kind of quotes, or a comment.
static QUOTED_OR_COMMENT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"(?s)"[^"]*"|\b[eE]'(?:[^'\\]|\\.|'')*'|'[^']*'|\$[A-Za-z_]*\$.*?\$[A-Za-z_]*\$|--[^\n]*|/\*.*?\*/"#,
    )
});

/// A function whose result differs from one call to the next, or that runs SQL which it gets as text.
static UNSTEADY_FUNCTION: LazyLock<Regex> = LazyLock::new(|| {
    let keywords = "current_date|current_time|current_timestamp|localtime|localtimestamp";
    let clocks = "now|clock_timestamp|statement_timestamp|transaction_timestamp|timeofday";
    let others =
        r"random|random_normal|gen_random_uuid|uuid_generate_v[14]|uuidv[47]|\w+_to_xml|dblink";

    pattern(&format!(r"\b(?:({keywords})\b|({clocks}|{others})\s*\()"))
});

/// A word for the present, where it is a date or an instant.
static UNSTEADY_DATE: LazyLock<Regex> = LazyLock::new(|| {
    let word = "'(?:now|today|tomorrow|yesterday)'";
    let before = r"(?:\b(?:date|timestamp|timestamptz|zone|between)|\b(?:date|cast)\s*\(|[<>]=?)";

    pattern(&format!(
        r"{before}\s*({word})|({word})\s*(?:::\s*(?:date|time)|-)"
    ))
});

static CALL: LazyLock<Regex> = LazyLock::new(|| pattern(r#"(\.\s*)?("?(\w+)"?\s*\()"#));

/// A call of a function, by the places of its bytes.
struct Call {
    name: String,
    has_schema: bool,
    start: usize,
    arguments: std::ops::Range<usize>,
    has_several_arguments: bool,
}

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("it is a pattern")
}

impl Query {
    /// Whether it runs in the vault's database, and names something in this schema.
    pub fn names_schema(&self, schema: &str) -> bool {
        let code = SqlText(&self.sql).code().replace('"', "");

        self.connection.is_none() && starts_a_word(&code, &format!("{schema}."))
    }
}

impl SqlText<'_> {
    /// The first thing that makes its result depend on the clock, on chance, or on SQL that cannot be checked.
    pub fn unsteady_part(self) -> Option<String> {
        let first_group =
            |found: Captures| Some(found.get(1).or(found.get(2))?.as_str().to_owned());
        let function = UNSTEADY_FUNCTION
            .captures(&self.code())
            .and_then(first_group);
        let date = UNSTEADY_DATE
            .captures(&self.without_comments())
            .and_then(first_group);

        // With one argument, `age` counts up to today.
        let age = self
            .calls()
            .into_iter()
            .find(|call| call.name == "age" && !call.has_several_arguments);
        function.or(date).or(age.map(|call| call.name))
    }

    /// The names of the functions that it may call, without their schemas.
    pub fn called_names(self) -> Vec<String> {
        self.calls().into_iter().map(|call| call.name).collect()
    }

    /// Whether a word starts like this, also in quotes, where a function may have SQL that it runs.
    pub fn has_word_starting_with(self, start: &str) -> bool {
        starts_a_word(&self.without_comments().replace('"', ""), start)
    }

    /// The text with what `replace` makes of the arguments in the place of each call of a function that has no schema.
    pub fn with_calls_replaced(self, function: &str, replace: impl Fn(&str) -> String) -> String {
        let mut sql = String::new();
        let mut copied = 0;

        for call in self.calls() {
            if call.name == function && !call.has_schema && call.start >= copied {
                sql += &self.0[copied..call.start];
                copied = call.arguments.end + 1;
                sql += &replace(&self.0[call.arguments]);
            }
        }
        sql + &self.0[copied..]
    }

    /// The text with a variable filled in: by `in_quotes` within quotes or comments, and by `in_code` elsewhere.
    pub fn with_variable(self, variable: &str, in_code: &str, in_quotes: &str) -> String {
        let code = self.code();
        let mut sql = String::new();
        let mut copied = 0;

        for (start, _) in self.0.match_indices(variable) {
            sql += &self.0[copied..start];
            sql += if code[start..].starts_with(variable) {
                in_code
            } else {
                in_quotes
            };
            copied = start + variable.len();
        }
        sql + &self.0[copied..]
    }

    /// The text without the semicolons and comments at its end, so that it can stand in brackets.
    pub fn as_subquery(self) -> String {
        let text = self.without_comments();
        let length = text
            .trim_end_matches(|last: char| last == ';' || last.is_whitespace())
            .len();

        self.0[..length].into()
    }

    fn calls(self) -> Vec<Call> {
        let code = self.code();
        let call = |found: Captures| {
            let opening = found.get(2)?;
            let (length, has_several_arguments) = scan_arguments(&code[opening.end()..])?;

            Some(Call {
                name: found[3].into(),
                has_schema: found.get(1).is_some(),
                start: opening.start(),
                arguments: opening.end()..opening.end() + length,
                has_several_arguments,
            })
        };
        CALL.captures_iter(&code).filter_map(call).collect()
    }

    /// In lower case, with spaces for comments and for texts in quotes.
    fn code(self) -> String {
        self.blanked(|piece| !piece.starts_with('"'))
    }

    /// In lower case, with spaces for comments.
    fn without_comments(self) -> String {
        self.blanked(|piece| piece.starts_with(['-', '/']))
    }

    /// In lower case, with spaces for the chosen quotes and comments. Each byte keeps its place, so
    /// that a position in the result is one in the SQL too.
    fn blanked(self, is_blanked: impl Fn(&str) -> bool) -> String {
        let replace = |found: &Captures| match &found[0] {
            piece if is_blanked(piece) => " ".repeat(piece.len()),
            piece => piece.to_owned(),
        };
        QUOTED_OR_COMMENT
            .replace_all(self.0, replace)
            .to_ascii_lowercase()
    }
}

fn starts_a_word(text: &str, start: &str) -> bool {
    let is_in_word = |before: char| before.is_alphanumeric() || before == '_';

    text.match_indices(start)
        .any(|(place, _)| !text[..place].ends_with(is_in_word))
}

/// `code` starts after a call's opening bracket. Returns the length of the arguments, and whether there are several.
fn scan_arguments(code: &str) -> Option<(usize, bool)> {
    let mut depth = 1;
    let mut has_comma = false;

    let length = code.bytes().position(|byte| {
        match byte {
            b'(' => depth += 1,
            b')' => depth -= 1,
            b',' => has_comma |= depth == 1,
            _ => {}
        }
        depth == 0
    })?;
    Some((length, has_comma))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_clock_is_found_in_each_of_its_forms() {
        for (sql, part) in [
            ("select NOW ()", "now"),
            ("select age(coalesce(a, b))", "age"),
            ("select 'today'::date", "'today'"),
            ("select date 'Yesterday'", "'yesterday'"),
            ("select 1 where due < 'now'", "'now'"),
            (
                r#"select 1 as "customer's", current_date, 'x'"#,
                "current_date",
            ),
            (r"select E'\'', random(), 'x'", "random"),
            ("select $$'$$, query_to_xml('x')", "query_to_xml"),
        ] {
            assert_eq!(SqlText(sql).unsteady_part().as_deref(), Some(part), "{sql}");
        }
    }

    #[test]
    fn a_text_or_a_comment_is_no_clock() {
        for sql in [
            "select age(a, b), 'now()' -- now()",
            "select case when due = ${ldts} then 'today' end, known(1) /* date 'today' */",
        ] {
            assert_eq!(SqlText(sql).unsteady_part(), None, "{sql}");
        }
    }

    #[test]
    fn a_variable_fits_its_place_and_the_end_is_trimmed() {
        let sql = SqlText("select ${x}, 'as of ${x};'; -- done\n").as_subquery();

        assert_eq!(
            SqlText(&sql).with_variable("${x}", "(1)", "1"),
            "select (1), 'as of 1;'"
        );
    }
}
