//! The forms that a column takes in an answer's statement.

use std::sync::LazyLock;

use crate::model::{Element, Slot, StoredField};
use crate::store::answers::Sight;
use crate::store::relation::{self, column, columns_where};
use crate::store::sql::Sql;
use crate::value::{Type, upper};

/// A field's name inside a statement, such as `f2`. The user's own name for it could clash with
/// one that the statement uses.
pub fn alias(field: &StoredField) -> Sql {
    sql!("f{number}", number = field.field.0)
}

/// The fields, each from the table that holds it and under its [`alias`].
pub fn aliased<'a>(fields: impl IntoIterator<Item = &'a StoredField>) -> Sql {
    Sql::list(fields.into_iter().map(|field| {
        sql!(
            "{column} as {alias}",
            column = column(field),
            alias = alias(field)
        )
    }))
}

/// The table's columns that say what a row is, and not when or how it came.
pub fn stored_columns(element: &Element) -> Sql {
    columns_where(element, |slot| {
        matches!(slot, Slot::Hk | Slot::RoleHk(_) | Slot::Field(_))
    })
}

/// A sum with its trailing zeros cut. Adding a zero of the right scale puts back those that belong.
pub fn scaled_sum(sum: &Sql, scale: usize) -> Sql {
    sql!(
        "(trim_scale(coalesce({sum}, 0)) + round(0, {scale}))",
        sum,
        scale
    )
}

/// The same as text.
pub fn shown_sum(sum: &Sql, scale: usize) -> Sql {
    sql!("{sum}::text", sum = scaled_sum(sum, scale))
}

/// How often a row of the element's table `s` counts.
pub fn counter(sight: Sight, element: &Element) -> &'static str {
    if sight.stand_ins.are_since_close {
        r#"s."its counter""#
    } else {
        relation::counter(element)
    }
}

/// A value for a reader: an amount keeps its scale, as in `10.00`.
pub fn shown(value: Sql, ty: Type) -> Sql {
    match ty {
        Type::Numeric(_) => sql!("({value})::text", value),
        _ => value,
    }
}

/// A value to order by. Text sorts by code point, whatever the server's locale.
pub fn sortable(value: Sql, ty: Type) -> Sql {
    match ty {
        Type::Text | Type::Jsonb => sql!("{value}::text collate \"C\"", value),
        _ => value,
    }
}

/// A number whose sums are exact and cannot overflow.
pub fn exact(value: Sql, ty: Type) -> Sql {
    match ty {
        // A direct cast would keep only 15 digits.
        Type::Double => sql!("{value}::text::numeric", value),
        _ => sql!("{value}::numeric", value),
    }
}

/// Text in upper case by the mapping that hash keys use. The server's own depends on its locale.
pub fn upper_case(text: Sql) -> Sql {
    // `translate` searches its list from the start, so all of ASCII comes first.
    static LETTERS: LazyLock<String> = LazyLock::new(|| {
        let has_capital = |&letter: &char| letter.is_ascii() || upper(letter) != letter;
        (' '..=char::MAX).filter(has_capital).collect()
    });
    let capitals: String = LETTERS.chars().map(upper).collect();

    // Text that is all ASCII takes the fast way: the collation "C" folds that alike everywhere.
    sql!(
        "case when octet_length({text}) = length({text}) then upper({text} collate \"C\") \
         else translate({text} collate \"C\", {letters}, {capitals}) end",
        text,
        letters = Sql::text(&LETTERS),
        capitals = Sql::text(&capitals)
    )
}
