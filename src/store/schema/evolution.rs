//! Which changes to the model a table with rows can follow.

use super::shape::{Column, Shape};
use crate::error::list;
use crate::value::Type;

/// Why a table that has rows cannot go from the `old` shape to the `new`.
pub fn obstacle(old: &Shape, new: &Shape) -> Option<String> {
    if let Some(why) = changed_meaning(old, new) {
        return Some(why);
    }

    // A derived table's columns can be computed again, and so can end dates.
    if new.is_derived() {
        return None;
    }

    for (name, was) in &old.lost_types {
        if let Some(now) = new.column(name).filter(|now| !widens(was, &now.ty)) {
            return Some(format!(
                "its old rows have `{name}` as {was}, and the column returns as {}",
                now.ty
            ));
        }
    }

    let mut stored = old.columns.iter().filter(|column| column.name != "ledts");
    stored.find_map(|was| {
        column_obstacle(was, new.column(&was.name))
            .or_else(|| changed_first_name(old, new, &was.name))
    })
}

/// Why the same rows of a source would now give other keys or values.
pub fn changed_meaning(old: &Shape, new: &Shape) -> Option<String> {
    if let Some(why) = changed_identity(old, new) {
        return Some(why);
    }

    // Formats 1 and 2 recorded no meaning. There the model's word is taken, and `verify` tests it.
    let (old, new) = old.meaning.as_ref().zip(new.meaning.as_ref())?;

    for (what, was) in &old.formulas {
        if let Some(now) = new.formulas.get(what)
            && now != was
        {
            return Some(format!(
                "it was built with [{was}] as {what}, and [{now}] would split its history"
            ));
        }
    }

    for (column, was) in &old.types {
        if let Some(now) = new.types.get(column)
            && !widens(was, now)
        {
            return Some(format!(
                "`{column}` was read as {was}, and {now} is not a wider type with the same hashes"
            ));
        }
    }

    let mut roles = old.roles.iter().zip(&new.roles);
    let (_, role) = roles.find(|(was, now)| was.is_optional && !now.is_optional)?;
    Some(format!(
        "its role with the key [{}] was optional, so some rows may lack that",
        list(&role.key)
    ))
}

fn widens(narrow: &str, wide: &str) -> bool {
    match (narrow.parse::<Type>(), wide.parse()) {
        (Ok(narrow), Ok(wide)) => narrow.widens_to(wide),
        _ => false,
    }
}

fn changed_first_name(old: &Shape, new: &Shape, column: &str) -> Option<String> {
    let [was, now] = [old, new].map(|shape| shape.first_name_of(column));

    // A hash key's column may have any name, because only fields are hashed by name.
    if was == now || column.ends_with("_hk") {
        return None;
    }

    Some(format!(
        "its hashes have the column `{column}` as `{was}`, and today's source first named it `{now}`"
    ))
}

/// The columns of sources that were numbers and are text now, by their names in `Meaning::types`.
pub fn numbers_become_text<'a>(old: &Shape, new: &'a Shape) -> Vec<&'a str> {
    let was_number = |name: &str| {
        let was = match &old.meaning {
            Some(meaning) => meaning.types.get(name)?,
            None => {
                let (_, column) = name.split_once('.')?;
                &old.columns
                    .iter()
                    .find(|stored| old.first_name_of(&stored.name) == column)?
                    .ty
            }
        };
        Some(was.parse::<Type>().ok()?.is_number())
    };

    let types = new.meaning.iter().flat_map(|meaning| &meaning.types);
    let changed =
        types.filter(|(name, ty)| **ty == Type::Text.to_string() && was_number(name) == Some(true));
    changed.map(|(name, _)| name.as_str()).collect()
}

/// Why not even a rebuild can take a table to the `new` shape.
pub fn dead_end(old: &Shape, new: &Shape) -> Option<String> {
    let order_columns = &new.meaning.as_ref()?.order_columns;
    let mut changed = numbers_become_text(old, new).into_iter();
    let column = changed.find(|&column| order_columns.contains(column))?;

    Some(format!(
        "`{column}` has ordered its rows as a number, and as text 10 would sort before 9. Change it back; for positions that are text, give `order_by` a new column"
    ))
}

/// Whether old batches would give the table more than it has, or trim its values.
pub fn needs_refill(old: &Shape, new: &Shape) -> bool {
    if new
        .columns_missing_in(old)
        .iter()
        .any(|column| column != "ledts")
    {
        return true;
    }
    let Some((old, new)) = old.meaning.as_ref().zip(new.meaning.as_ref()) else {
        return false;
    };

    let mut new_feeds = new.feeds.difference(&old.feeds);

    new_feeds.any(|(source, _)| old.sources.contains(source))
        || !new.trimmed_columns.is_subset(&old.trimmed_columns)
}

fn changed_identity(old: &Shape, new: &Shape) -> Option<String> {
    // Format 1 did not record every fact. There the model's word is taken.
    let (name, was, value) = old.identity.iter().find_map(|(name, was)| {
        let value = new.identity.get(name)?;
        (value != was).then_some((name, was, value))
    })?;

    Some(format!(
        "it was built with `{name}: [{was}]`, and `[{value}]` would change what its stored keys \
         and rows mean"
    ))
}

fn column_obstacle(was: &Column, now: Option<&Column>) -> Option<String> {
    let name = &was.name;

    let Some(now) = now else {
        return Some(format!(
            "the model lacks its column `{name}`, which its stored versions depend on (if it has another \
             name now, write `was: {name}`; if only the input has lost it, `optional: true`)"
        ));
    };

    if now.tracked != was.tracked {
        return Some(format!(
            "moving `{name}` into or out of `untracked` would give every key a false version"
        ));
    }

    match (was.parsed_type(), now.parsed_type()) {
        (Some(narrow), Some(wide)) if narrow.widens_to(wide) => None,
        _ => Some(format!(
            "`{name}` is stored as {}, and {} is not a wider type with the same hashes",
            was.ty, now.ty
        )),
    }
}
