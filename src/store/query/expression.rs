//! Following an instant through one expression of a plan. The server prints each operation in brackets of its own.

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

pub static INSTANT_CONSTANT: LazyLock<Regex> = LazyLock::new(|| pattern(&format!("'::(?:{INSTANT_TYPE})")));
static INSTANT_CAST: LazyLock<Regex> = LazyLock::new(|| pattern(&format!("::(?:{INSTANT_TYPE})$")));
static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    let name = r#"(?:"(?:[^"]|"")*"|[A-Za-z_$][\w$]*)"#;
    let path = format!(r"{name}(?:\.{name})*");
    let cast = format!(r"::{path}(?:\([\d,]+\))?(?: with(?:out)? time zone| varying| precision)?");
    pattern(&format!(r"'(?:[^']|'')*'(?:{cast})?|{cast}|AT TIME ZONE|{path}\(?|[()]|[-<>=@#]+"))
});

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the program's own patterns are valid")
}

/// What a value is made from.
#[derive(Clone, Copy, Default)]
struct Operand {
    instant: bool,
    /// Something that is, or may be, a time with no zone.
    local: bool,
}

const LOCAL: Operand = Operand { instant: false, local: true };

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
    fn call(function: &str) -> Operation {
        let function = (!function.is_empty()).then(|| function.to_ascii_lowercase());
        Operation { has_zone: function.as_deref() == Some("timezone"), function, ..Operation::default() }
    }

    fn take(&mut self, token: &str, absolute: &HashSet<String>) -> Result<(), DependsOnZone> {
        match token {
            "AT TIME ZONE" => self.has_zone = true,
            "AND" | "OR" => self.is_logical = true,
            "=" | "<>" | "<" | "<=" | ">" | ">=" | "@>" | "<@" | "IS" => self.is_comparison = true,
            "CURRENT_DATE" | "LOCALTIMESTAMP" => self.operands.push(LOCAL),
            _ if token.starts_with('\'') => self.operands.push(Operand {
                instant: INSTANT_CAST.is_match(token),
                local: token.ends_with("without time zone") || token.ends_with("::date"),
            }),
            _ if token.starts_with("::") => self.cast(token)?,
            // The server quotes a name that has capitals, so this is a keyword or an operator.
            _ if !token.contains(|c: char| c.is_lowercase() || c == '"' || c == '$') => {}
            "epoch" if self.function.as_deref() == Some("extract") => {}
            _ => self.operands.push(Operand { instant: false, local: !absolute.contains(token) }),
        }
        Ok(())
    }

    fn cast(&mut self, cast: &str) -> Result<(), DependsOnZone> {
        if INSTANT_CAST.is_match(cast) || NUMBER_CASTS.contains(&cast) || cast == "::interval" {
            return Ok(());
        }
        if self.operands.pop().is_some_and(|operand| operand.instant) {
            return Err(DependsOnZone);
        }
        self.operands.push(LOCAL);
        Ok(())
    }

    fn value(&self) -> Outcome {
        let instant = self.operands.iter().any(|operand| operand.instant);
        let local = self.operands.iter().any(|operand| operand.local);
        let is_opaque = self.function.as_deref().is_some_and(|function| !TRANSPARENT.contains(&function));

        if self.is_logical {
            return Ok(Operand::default());
        }
        // A named zone turns a local time into an absolute one, and the other way round.
        if self.has_zone {
            return Ok(Operand { instant: false, local: instant || !local });
        }
        if instant && (local || is_opaque) {
            return Err(DependsOnZone);
        }
        if self.is_comparison {
            return Ok(Operand::default());
        }
        Ok(Operand { instant, local: local || is_opaque })
    }
}
