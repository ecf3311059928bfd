//! The statements behind the auditor's questions. They only read.

pub mod against;
pub mod balance;
pub mod checks;
pub mod diff;
pub mod export;
pub mod history;

use super::sql::Sql;
use crate::value::{Type, upper};

/// A value for a reader: an amount keeps its scale, as in `10.00`.
fn shown(value: Sql, ty: Type) -> Sql {
    if matches!(ty, Type::Numeric(_)) { sql!("({value})::text", value) } else { value }
}

/// A value to order by. Text sorts by code point, whatever the server's locale.
fn sortable(value: Sql, ty: Type) -> Sql {
    match ty {
        Type::Text | Type::Jsonb => sql!("{value}::text collate \"C\"", value),
        _ => value,
    }
}

/// Text in upper case by the mapping that hash keys use. The server's own depends on its locale.
fn folded(text: Sql) -> Sql {
    // `translate` searches its list from the start, so all of ASCII comes first.
    let letters: String = (' '..=char::MAX).filter(|&c| c.is_ascii() || upper(c) != c).collect();
    let capitals: String = letters.chars().map(upper).collect();

    // Text that is all ASCII takes the fast way: the collation "C" folds that alike everywhere.
    sql!(
        "case when octet_length({text}) = length({text}) then upper({text} collate \"C\") \
         else translate({text} collate \"C\", {letters}, {capitals}) end",
        text,
        letters = Sql::text(&letters),
        capitals = Sql::text(&capitals)
    )
}

/// A number as one whose sums are exact and cannot overflow. A double's direct cast would keep only 15 digits.
fn exact(value: Sql, ty: Type) -> Sql {
    sql!("{value}{by}::numeric", value, by = if ty == Type::Double { "::text" } else { "" })
}
