//! The parts of a pattern's text.

use std::sync::LazyLock;

use regex_lite::{Match, Regex};

use crate::error::Error;

/// Stands for the load date in a file's path.
pub const LDTS: &str = "{ldts}";

/// A date whose parts are folders, with or without the hour, in the syntax of the `glob` crate.
const DATES_AS_FOLDERS: [&str; 2] = [
    "[0-9][0-9][0-9][0-9]/[0-9][0-9]/[0-9]*",
    "[0-9][0-9][0-9][0-9]/[0-9][0-9]/[0-9][0-9]/[0-9][0-9]",
];

/// `*`, `{ldts}` or a column's name in braces. It also finds variables, which are passed over.
static WILDCARD: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\*|\$?\{[^}]*\}").expect("the expression is valid"));

/// What stands for each kind of wildcard in another syntax.
pub struct Replacements<'a> {
    pub star: &'a str,
    pub date: &'a str,
    pub column: &'a str,
}

fn wildcards(pattern: &str) -> impl Iterator<Item = Match<'_>> {
    WILDCARD
        .find_iter(pattern)
        .filter(|found| !found.as_str().starts_with('$'))
}

/// Where a file's name starts: at the first part of the path with a wildcard, or else at the last.
pub fn name_start(pattern: &str) -> usize {
    let first_wildcard = wildcards(pattern).next().map(|found| found.start());

    part_start(pattern, first_wildcard.unwrap_or(pattern.len()))
}

pub fn first_column(pattern: &str) -> Option<usize> {
    let mut columns = wildcards(pattern).filter(|found| !["*", LDTS].contains(&found.as_str()));

    columns.next().map(|found| found.start())
}

/// What `{ldts}` can be in a glob. The first is a date within one name.
pub fn date_globs(pattern: &str) -> Vec<&'static str> {
    let as_folders = if pattern.contains(LDTS) {
        &DATES_AS_FOLDERS[..]
    } else {
        &[]
    };

    [&["*"], as_folders].concat()
}

/// Where the folder or file name starts that `position` lies in.
pub fn part_start(pattern: &str, position: usize) -> usize {
    match pattern[..position].rfind('/') {
        Some(slash) => slash + 1,
        None => 0,
    }
}

/// Whether no other wildcard is in the folder's or file's name that `position` lies in.
pub fn is_only_wildcard_of_its_part(pattern: &str, position: usize) -> bool {
    let part = &pattern[part_start(pattern, position)..];
    let (part, _) = part.split_once('/').unwrap_or((part, ""));
    wildcards(part).count() == 1
}

/// A pattern with no variables, in the syntax of the `glob` crate.
pub fn to_glob(pattern: &str, date: &str) -> String {
    translate(
        pattern,
        glob::Pattern::escape,
        &Replacements {
            star: "*",
            date,
            column: "*",
        },
    )
}

/// Replaces each wildcard, and escapes the text between them.
pub fn translate(pattern: &str, escape: fn(&str) -> String, by: &Replacements) -> String {
    let mut translated = String::new();
    let mut end = 0;

    for found in wildcards(pattern) {
        translated += &escape(&pattern[end..found.start()]);
        translated += match found.as_str() {
            "*" => by.star,
            LDTS => by.date,
            _ => by.column,
        };
        end = found.end();
    }

    translated + &escape(&pattern[end..])
}

/// Wildcards that stand side by side become one, since `**` would mean any depth of folders.
pub fn collapse_stars(mut glob: String) -> String {
    while glob.contains("**") {
        glob = glob.replace("**", "*");
    }

    glob
}

pub fn unusable(pattern: &str, error: impl std::error::Error + Send + Sync + 'static) -> Error {
    Error::usage(format!("`{pattern}` is no usable path: {error}")).caused_by(error)
}
