//! The forms that a column takes in an answer's statement, and reading such columns back.

use crate::error::Result;
use crate::model::{Element, Storage, StoredField};
use crate::store::received::Received;
use crate::store::relation::column;
use crate::store::sql::Sql;
use crate::value::{Row, Type, upper};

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

/// How often a row of the element's table `s` counts.
pub fn counter(element: &Element) -> &'static str {
    match element.storage() {
        Storage::Counters => "s.counter",
        Storage::Keys | Storage::Transactions | Storage::Versions => "1",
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
    let letters: String = (' '..=char::MAX)
        .filter(|&letter| letter.is_ascii() || upper(letter) != letter)
        .collect();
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

/// Reads the next `count` values into a buffer that serves row after row.
pub fn read_values(received: &mut Received, count: usize, buffer: &mut Row) -> Result<()> {
    buffer.reset(count);

    for cell in 0..count {
        received.value_into(buffer, cell)?;
    }

    Ok(())
}
