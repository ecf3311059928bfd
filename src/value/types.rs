//! The types that a column can have, and their names.

use std::borrow::Cow;
use std::fmt;
use std::str::FromStr;

use super::number;
use crate::error::{quoted, suggest};

/// PostgreSQL's limit.
const LARGEST_PRECISION: u16 = 1000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Type {
    Text,
    Integer,
    Bigint,
    /// With precision and scale, or unconstrained.
    Numeric(Option<(u16, u16)>),
    Double,
    Boolean,
    Date,
    Time,
    Timestamp,
    Timestamptz,
    Uuid,
    Jsonb,
    Bytea,
    /// A position in PostgreSQL's log.
    Lsn,
}

/// How many digits a type of exact numbers holds, before and after the point.
struct Digits {
    whole: u16,
    fraction: u16,
}

impl Type {
    const ALL: [Type; 14] = [
        Type::Text,
        Type::Integer,
        Type::Bigint,
        Type::Numeric(None),
        Type::Double,
        Type::Boolean,
        Type::Date,
        Type::Time,
        Type::Timestamp,
        Type::Timestamptz,
        Type::Uuid,
        Type::Jsonb,
        Type::Bytea,
        Type::Lsn,
    ];

    /// The names that a model can use.
    pub fn names() -> impl Iterator<Item = &'static str> {
        Type::ALL.into_iter().map(Type::name)
    }

    /// Its name in a model, without precision and scale.
    fn name(self) -> &'static str {
        match self {
            Type::Text => "text",
            Type::Integer => "integer",
            Type::Bigint => "bigint",
            Type::Numeric(_) => "numeric",
            Type::Double => "double",
            Type::Boolean => "boolean",
            Type::Date => "date",
            Type::Time => "time",
            Type::Timestamp => "timestamp",
            Type::Timestamptz => "timestamptz",
            Type::Uuid => "uuid",
            Type::Jsonb => "jsonb",
            Type::Bytea => "bytea",
            Type::Lsn => "pg_lsn",
        }
    }

    /// Its name as PostgreSQL's `format_type` prints it.
    pub fn catalog_name(self) -> String {
        match self {
            Type::Double => "double precision".into(),
            Type::Time => "time without time zone".into(),
            Type::Timestamp => "timestamp without time zone".into(),
            Type::Timestamptz => "timestamp with time zone".into(),
            _ => self.to_string(),
        }
    }

    /// The type without precision and scale, so that a cast to it never rounds.
    pub fn unconstrained(self) -> Type {
        match self {
            Type::Numeric(_) => Type::Numeric(None),
            _ => self,
        }
    }

    /// A canonical value as a column of this type prints it. Only a numeric with a scale differs:
    /// 1.5 is `1.50` in a `numeric(12,2)`.
    pub fn with_scale(self, canonical: &str) -> Cow<'_, str> {
        let Type::Numeric(Some((_, scale @ 1..))) = self else {
            return Cow::Borrowed(canonical);
        };

        let (is_negative, whole, fraction) = number::parts(canonical);
        let sign = if is_negative { "-" } else { "" };
        let width = usize::from(scale);

        if fraction.len() == width {
            return Cow::Borrowed(canonical);
        }
        Cow::Owned(format!("{sign}{whole}.{fraction:0<width$}"))
    }

    pub fn is_number(self) -> bool {
        matches!(
            self,
            Type::Integer | Type::Bigint | Type::Numeric(_) | Type::Double
        )
    }

    pub fn has_date(self) -> bool {
        matches!(self, Type::Date | Type::Timestamp | Type::Timestamptz)
    }

    /// Whether each of its values is a value of `wider` with the same canonical text, and so with
    /// the same hashes.
    pub fn widens_to(self, wider: Type) -> bool {
        match (self, wider) {
            _ if self == wider => true,
            (Type::Integer, Type::Bigint) => true,
            (Type::Integer | Type::Bigint, Type::Text) => true,
            (_, Type::Numeric(_)) => match (self.digits(), wider.digits()) {
                (Some(digits), Some(room)) => {
                    digits.whole <= room.whole && digits.fraction <= room.fraction
                }
                (Some(_), None) => true,
                (None, _) => false,
            },
            _ => false,
        }
    }

    /// `None` for an unconstrained numeric, and for all that is no exact number.
    fn digits(self) -> Option<Digits> {
        let (precision, scale) = match self {
            Type::Integer => (10, 0),
            Type::Bigint => (19, 0),
            Type::Numeric(size) => size?,
            _ => return None,
        };

        Some(Digits {
            whole: precision - scale,
            fraction: scale,
        })
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Type::Numeric(Some((precision, scale))) => write!(f, "numeric({precision},{scale})"),
            _ => f.write_str(self.name()),
        }
    }
}

/// It takes a model's name of a type, and the catalog's.
impl FromStr for Type {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let name = text.trim().to_lowercase();

        for ty in Type::ALL {
            if name == ty.name() || name == ty.catalog_name() {
                return Ok(ty);
            }
        }

        if let Some(after_name) = name.strip_prefix("numeric")
            && let Some(after_bracket) = after_name.trim_start().strip_prefix('(')
        {
            return sized_numeric(text, after_bracket);
        }

        let advice = advice_for_unknown(&name);
        Err(format!("{} is no column type; {advice}", quoted(text)))
    }
}

fn sized_numeric(text: &str, after_bracket: &str) -> Result<Type, String> {
    let Some(size) = after_bracket.strip_suffix(')') else {
        return Err(format!(
            "the type `{text}` is cut off, because inside {{ }} a comma ends a value; \
             quote the whole type, as in \"numeric(12,2)\""
        ));
    };

    let (precision, scale) = size.split_once(',').unwrap_or((size, "0"));
    if let Ok(precision @ 1..=LARGEST_PRECISION) = precision.trim().parse()
        && let Ok(scale) = scale.trim().parse()
        && scale <= precision
    {
        return Ok(Type::Numeric(Some((precision, scale))));
    }

    Err(format!(
        "`{text}` needs a precision of 1 to {LARGEST_PRECISION}, and a scale of 0 up to the \
         precision"
    ))
}

/// What to write for a name that is no type. Other databases' names get their equivalents.
fn advice_for_unknown(name: &str) -> String {
    let without_size = match name.split_once('(') {
        Some((before_bracket, _)) => before_bracket.trim(),
        None => name,
    };

    match without_size {
        "varchar" | "char" | "string" => "write `text`".into(),
        "decimal" | "number" | "money" => "write `numeric` or `\"numeric(12,2)\"`".into(),
        "float" | "real" => "write `double`".into(),
        "datetime" => "write `timestamp`".into(),
        _ => suggest(name, Type::names()),
    }
}
