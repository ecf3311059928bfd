//! Names for a draft's sources and columns.

use crate::model::Ident;
use crate::source::sample::{is_identifier_word, looks_personal};

/// The names of the vault's own columns.
const TECHNICAL: [&str; 10] = [
    "ldts",
    "rsrc",
    "load_id",
    "seq",
    "member",
    "hashdiff",
    "deleted",
    "counter",
    "ledts",
    "is_current",
];
const POSTGRES_SYSTEM_COLUMNS: [&str; 6] = ["tableoid", "xmin", "xmax", "cmin", "cmax", "ctid"];
const YAML_WORDS: [&str; 3] = ["null", "true", "false"];

/// Expressions and answers give these a meaning of their own.
const KEYWORDS: [&str; 2] = ["not", "rows"];

/// The name nearest to `text` that a model may use and that is still free.
pub fn free_name(text: &str, is_taken: impl Fn(&str) -> bool) -> String {
    let wanted = allowed_name(text);

    let mut name = wanted.clone();
    let mut number = 1;
    while is_taken(&name) {
        number += 1;
        name = format!("{wanted}_{number}");
    }

    name
}

fn allowed_name(text: &str) -> String {
    let name = Ident::like(text);
    let is_reserved = TECHNICAL.contains(&&*name)
        || POSTGRES_SYSTEM_COLUMNS.contains(&&*name)
        || YAML_WORDS.contains(&&*name)
        || KEYWORDS.contains(&&*name);

    if name.ends_with("_hk") {
        // Only hash keys may end so.
        format!("src_{name}_")
    } else if is_reserved {
        format!("src_{name}")
    } else {
        name.to_string()
    }
}

/// For a hub that is named after its table or file. It knows only the plainest English plurals.
pub fn singular(name: &str) -> String {
    if let Some(stem) = name.strip_suffix("ies") {
        return format!("{stem}y");
    }

    match name.strip_suffix('s') {
        Some(stem) if stem.len() > 2 && !stem.ends_with(['s', 'u', 'i']) => stem.into(),
        _ => name.into(),
    }
}

/// What an identifier names: `customer` for `customer_no`, and for `id` in the file `customers`.
pub fn thing(source: &str, column: &str) -> String {
    let words: Vec<&str> = column
        .split('_')
        .filter(|word| !is_identifier_word(word))
        .collect();

    if words.is_empty() {
        singular(source)
    } else {
        words.join("_")
    }
}

pub fn personal_remark(column: &str, hub: &str) -> Option<String> {
    looks_personal(column).then(|| {
        format!("if this is about a person, add `personal: {hub}`, so that `erase` removes it")
    })
}
