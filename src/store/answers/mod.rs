//! The statements behind the auditor's questions. They only read.

pub mod balance;
pub mod checks;
pub mod diff;
pub mod export;
pub mod history;

use super::sql::Sql;
use crate::value::Type;

/// A value for a reader: an amount keeps its scale, as in `10.00`.
fn shown(value: Sql, ty: Type) -> Sql {
    if matches!(ty, Type::Numeric(_)) { sql!("({value})::text", value) } else { value }
}

/// A number as one whose sums are exact and cannot overflow. A double's direct cast would keep only 15 digits.
fn exact(value: Sql, ty: Type) -> Sql {
    sql!("{value}{by}::numeric", value, by = if ty == Type::Double { "::text" } else { "" })
}
