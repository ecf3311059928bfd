//! Whether a table's old rows still mean the same after a rebuild has changed its kind, or a column's type.
//!
//! `--known-at` and `--since-close` have the server cast the old rows to today's types. A cast knows nothing of the
//! source's `decimal`, `date_format` and `timezone`.

use std::collections::BTreeMap;

use serde_json::value::RawValue;

use crate::error::Result;
use crate::model::{Element, Model};
use crate::source::retype;
use crate::store::schema::EmptiedTable;
use crate::store::{Txn, restated};
use crate::value::{Type, number};

/// The columns that say how the rows of some kinds of tables count.
const COLUMNS_OF_KINDS: [&str; 3] = ["counter", "member", "valid_hk"];

pub fn would_misread_old_rows(
    model: &Model,
    txn: &Txn,
    element: &Element,
    emptied: &EmptiedTable,
) -> Result<bool> {
    let mut changed_columns = emptied.lost_columns.iter().chain(&emptied.gained_columns);
    let counts_otherwise = !emptied.has_same_kind
        && changed_columns.any(|name| COLUMNS_OF_KINDS.contains(&name.as_str()));

    Ok(counts_otherwise || would_miscast(model, txn, element, emptied)?)
}

/// Whether a cast would give some old row another value than a rebuild gives it, or none at all.
fn would_miscast(
    model: &Model,
    txn: &Txn,
    element: &Element,
    emptied: &EmptiedTable,
) -> Result<bool> {
    let mut retyped = Vec::new();
    for source in &model.sources {
        if !element.sources.contains(&source.name) {
            continue;
        }

        for (field, column) in element.fields.iter().zip(source.columns_of(element)) {
            if let (Some(&was), Some(column)) = (emptied.old_types.get(&field.name[..]), column)
                && !is_always_cast_right(was, field.ty)
            {
                retyped.push((field, was, source, column));
            }
        }
    }
    if retyped.is_empty() {
        return Ok(false);
    }

    let mut would_misread = false;
    restated::of_table(txn, element, |_, row| {
        let json = row.json.as_deref().unwrap_or("{}");
        let cells: BTreeMap<String, &RawValue> = serde_json::from_str(json).unwrap_or_default();

        for &(field, was, source, column) in &retyped {
            let names = field.was.iter().chain([&field.name]);

            for text in names.filter_map(|name| restated::text_of(cells.get(&name[..])?)) {
                let rebuilt = retype(source, column, was, &text).ok().flatten();
                would_misread |= !rebuilt.is_some_and(|value| is_cast_to(field.ty, &text, &value));
            }
        }
        Ok(())
    })?;
    Ok(would_misread)
}

fn is_always_cast_right(was: Type, ty: Type) -> bool {
    ty == Type::Text || (was, ty) == (Type::Date, Type::Timestamp)
}

/// Whether the server surely casts a text to this canonical value. It takes an instant with no zone for UTC.
fn is_cast_to(ty: Type, text: &str, canonical: &str) -> bool {
    if ty.is_number() {
        return number::is_same_amount(text, canonical);
    }
    text == canonical || (ty == Type::Timestamptz && canonical.strip_suffix('Z') == Some(text))
}
