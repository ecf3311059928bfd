//! The parts of a pattern's text.

use crate::error::Error;

/// Stands for the load date in a file's path.
pub const LDTS: &str = "{ldts}";

/// Where a file's name starts: at the first part of the path with a wildcard, or else at the last.
pub fn name_start(pattern: &str) -> usize {
    let wildcards = [pattern.find('*'), pattern.find(LDTS)];
    let first_wildcard = wildcards.into_iter().flatten().min();

    part_start(pattern, first_wildcard.unwrap_or(pattern.len()))
}

/// Where the folder or file name starts that `position` lies in.
pub fn part_start(pattern: &str, position: usize) -> usize {
    match pattern[..position].rfind('/') {
        Some(slash) => slash + 1,
        None => 0,
    }
}

/// A pattern with no variables, in the syntax of the `glob` crate.
pub fn to_glob(pattern: &str) -> String {
    translate(pattern, glob::Pattern::escape, "*", "*")
}

/// Puts `star` for each `*` and `date` for each `{ldts}`, and escapes the text between them.
pub fn translate(pattern: &str, escape: fn(&str) -> String, star: &str, date: &str) -> String {
    let replace_stars = |text: &str| {
        let literals: Vec<String> = text.split('*').map(escape).collect();
        literals.join(star)
    };

    let between_dates: Vec<String> = pattern.split(LDTS).map(replace_stars).collect();
    between_dates.join(date)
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
