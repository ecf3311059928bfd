//! Which changes to the model a table with rows can follow.

use super::shape::{Column, Shape};

/// Why a table that has rows cannot go from the `old` shape to the `new`.
pub fn obstacle(old: &Shape, new: &Shape) -> Option<String> {
    if let Some(why) = changed_identity(old, new) {
        return Some(why);
    }

    // A derived table's columns can be computed again, and so can end dates.
    if new.is_derived() {
        return None;
    }
    let mut stored = old.columns.iter().filter(|column| column.name != "ledts");

    stored.find_map(|was| column_obstacle(was, new.column(&was.name)))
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
            "the model lacks its column `{name}`, which its stored versions depend on (if only \
             the input has lost it, write `optional: true`)"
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
