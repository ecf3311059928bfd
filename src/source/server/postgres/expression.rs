//! Following an instant through one expression of a plan.
//!
//! An instant is a `timestamptz`. Its use depends on the session's zone if it meets a time with no
//! zone, or is turned into one, as in `(changed_on > '2024-03-01'::timestamp with time zone)`.
//! The server prints each operation in brackets of its own, so no precedence rules are needed.

use std::collections::HashSet;
use std::sync::LazyLock;

use regex_lite::Regex;

const INSTANT_TYPE: &str = r"timestamp(?:\(\d\))? with time zone|tstzrange";

/// Functions that pass an instant on as it is.
const TRANSPARENT: [&str; 14] = [
    "any",
    "all",
    "row",
    "coalesce",
    "nullif",
    "greatest",
    "least",
    "min",
    "max",
    "date_trunc",
    "extract",
    "now",
    "to_timestamp",
    "tstzrange",
];

const NUMBER_CASTS: [&str; 4] = ["::integer", "::bigint", "::numeric", "::double precision"];

pub static INSTANT_CONSTANT: LazyLock<Regex> =
    LazyLock::new(|| pattern(&format!("'::(?:{INSTANT_TYPE})")));

static INSTANT_CAST: LazyLock<Regex> = LazyLock::new(|| pattern(&format!("::(?:{INSTANT_TYPE})$")));

/// A constant, a cast, a name, the start of a call, a bracket or an operator.
static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    let name = r#"(?:"(?:[^"]|"")*"|[A-Za-z_$][\w$]*)"#;
    let path = format!(r"{name}(?:\.{name})*");
    let cast = format!(r"::{path}(?:\([\d,]+\))?(?: with(?:out)? time zone| varying| precision)?");

    pattern(&format!(
        r"'(?:[^']|'')*'(?:{cast})?|{cast}|AT TIME ZONE|{path}\(?|[()]|[-<>=@#]+"
    ))
});

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the program's own patterns are valid")
}

/// What a value is made from.
#[derive(Clone, Copy, Default)]
struct Operand {
    /// A constant instant, such as the value of `ldts`.
    has_instant: bool,
    /// Something that is, or may be, a time with no zone.
    has_local_time: bool,
}

const LOCAL_TIME: Operand = Operand {
    has_instant: false,
    has_local_time: true,
};

/// One pair of brackets.
#[derive(Default)]
struct Operation {
    function: Option<String>,
    operands: Vec<Operand>,
    /// It names the zone to convert by.
    has_zone: bool,
    is_comparison: bool,
    /// Its operands are conditions, which do not meet.
    is_logical: bool,
}

/// The value of an operation that does not depend on the session's zone.
type Outcome = Result<Operand, DependsOnZone>;

struct DependsOnZone;

/// `absolute` holds the columns that mean the same in every zone.
pub fn depends_on_zone(expression: &str, absolute: &HashSet<String>) -> bool {
    evaluate(expression, absolute).is_err()
}

fn evaluate(expression: &str, absolute: &HashSet<String>) -> Outcome {
    let mut outer = Vec::new();
    let mut current = Operation::default();

    for token in TOKEN.find_iter(expression).map(|token| token.as_str()) {
        if let Some(function) = token.strip_suffix('(') {
            outer.push(std::mem::replace(&mut current, Operation::call(function)));
        } else if token == ")" {
            let value = current.value()?;
            current = outer.pop().ok_or(DependsOnZone)?;
            current.operands.push(value);
        } else {
            current.take(token, absolute)?;
        }
    }

    current.value()
}

impl Operation {
    /// Plain brackets have an empty name.
    fn call(function: &str) -> Operation {
        let function = (!function.is_empty()).then(|| function.to_ascii_lowercase());

        Operation {
            has_zone: function.as_deref() == Some("timezone"),
            function,
            ..Operation::default()
        }
    }

    fn take(&mut self, token: &str, absolute: &HashSet<String>) -> Result<(), DependsOnZone> {
        match token {
            "AT TIME ZONE" => self.has_zone = true,
            "AND" | "OR" => self.is_logical = true,
            "=" | "<>" | "<" | "<=" | ">" | ">=" | "@>" | "<@" | "IS" => self.is_comparison = true,
            "CURRENT_DATE" | "LOCALTIMESTAMP" => self.operands.push(LOCAL_TIME),
            _ if token.starts_with('\'') => self.operands.push(Operand {
                has_instant: INSTANT_CAST.is_match(token),
                has_local_time: token.ends_with("without time zone") || token.ends_with("::date"),
            }),
            _ if token.starts_with("::") => self.cast(token)?,
            _ if is_keyword_or_operator(token) => {}
            "epoch" if self.function.as_deref() == Some("extract") => {}
            _ => self.operands.push(Operand {
                has_instant: false,
                has_local_time: !absolute.contains(token),
            }),
        }

        Ok(())
    }

    /// Applies a cast to the operand before it.
    fn cast(&mut self, cast: &str) -> Result<(), DependsOnZone> {
        if INSTANT_CAST.is_match(cast) || NUMBER_CASTS.contains(&cast) || cast == "::interval" {
            return Ok(());
        }

        // Any other type shows an instant as the session's zone sees it.
        if self
            .operands
            .pop()
            .is_some_and(|operand| operand.has_instant)
        {
            return Err(DependsOnZone);
        }

        self.operands.push(LOCAL_TIME);
        Ok(())
    }

    fn value(&self) -> Outcome {
        if self.is_logical {
            return Ok(Operand::default());
        }

        let has_instant = self.operands.iter().any(|operand| operand.has_instant);
        let has_local_time = self.operands.iter().any(|operand| operand.has_local_time);

        // A named zone turns a local time into an absolute one, and the other way round.
        if self.has_zone {
            return Ok(Operand {
                has_instant: false,
                has_local_time: has_instant || !has_local_time,
            });
        }

        // Any other function may use the session's zone, and may give a local time.
        let function = self.function.as_deref();
        let is_opaque = function.is_some_and(|function| !TRANSPARENT.contains(&function));
        let has_local_time = has_local_time || is_opaque;

        if has_instant && has_local_time {
            return Err(DependsOnZone);
        }
        if self.is_comparison {
            return Ok(Operand::default());
        }

        Ok(Operand {
            has_instant,
            has_local_time,
        })
    }
}

/// The server quotes a name that has capitals, so a name has a lower-case letter or a quote. A
/// subquery's result is `$1`, `$2` and so on.
fn is_keyword_or_operator(token: &str) -> bool {
    !token.contains(char::is_lowercase) && !token.contains(['"', '$'])
}
