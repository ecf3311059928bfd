//! How a source's files are named, apart from where they lie.

use std::collections::BTreeMap;
use std::path::Path;

use regex_lite::Regex;

use super::syntax::{LDTS, collapse_stars, name_start, to_glob, unusable};
use super::{Pattern, Variables};
use crate::error::Result;
use crate::model::Source;
use crate::rules::file_name::Naming;

/// The naming of each input, by the input's name.
pub fn namings(source: &Source) -> Result<BTreeMap<String, Naming>> {
    let mut namings = BTreeMap::new();

    for input in &source.inputs {
        let naming = match &input.files {
            Some(pattern) => naming(pattern)?,
            None => Naming::any_file(),
        };
        namings.insert(input.name.to_string(), naming);
    }

    Ok(namings)
}

fn naming(pattern: &str) -> Result<Naming> {
    // A variable matches anything here, since `load` may be given no values.
    let variable = Regex::new(r"\$\{[^}]*\}").expect("the expression is valid");
    let name = variable.replace_all(&pattern[name_start(pattern)..], "*");

    let glob = collapse_stars(to_glob(&name, "*"));
    let glob = glob::Pattern::new(&glob).map_err(|error| unusable(pattern, error))?;

    let of_name = Pattern::new(&name, Path::new(""), &Variables::default())?;

    let mut naming = Naming::new(glob, pattern.contains(LDTS));
    naming.date_regex = of_name.date_regex;
    naming.columns_regex = of_name.columns_regex;
    Ok(naming)
}
