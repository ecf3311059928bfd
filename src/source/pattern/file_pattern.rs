//! Finding an input's files, and the load dates in their paths.

use std::path::{Path, PathBuf};

use regex_lite::Regex;

use super::found::Found;
use super::syntax::{LDTS, collapse_stars, name_start, part_start, to_glob, translate, unusable};
use super::variables::Variables;
use crate::error::{Error, Result};
use crate::rules::file_name::FileName;
use crate::value::{Invalid, Ldts};

/// What `{ldts}` matches: a date with the year first, and perhaps a time of day.
const DATE_REGEX: &str = r"(\d{4}[-_.]?\d\d[-_.]?\d\d(?:[T_ -]?\d\d(?:[-:._]?\d\d){0,2}Z?)?)";

/// What `*` matches. It is lazy, so that it leaves the date all of its digits.
const STAR_REGEX: &str = "[^/]*?";

/// An input's `files`, with its variables filled in.
pub struct Pattern {
    /// The folder before the first part with a wildcard.
    root: PathBuf,
    glob: String,
    /// Matches the end of a path, from the part that holds the date, and captures the date.
    date_regex: Option<Regex>,
}

impl Pattern {
    /// A relative pattern starts at `folder`.
    pub fn new(text: &str, folder: &Path, variables: &Variables) -> Result<Pattern> {
        let glob = variables.fill(text, to_glob, |value, _| glob::Pattern::escape(value))?;
        let escaped_folder = glob::Pattern::escape(&folder.to_string_lossy());
        let glob = Path::new(&escaped_folder).join(collapse_stars(glob));

        let root = &text[..name_start(text)];
        let root = variables.fill(root, str::to_owned, |value, _| value.into())?;

        Ok(Pattern {
            root: folder.join(root),
            glob: glob.to_string_lossy().into(),
            date_regex: date_regex(text, variables)?,
        })
    }

    pub fn is_dated(&self) -> bool {
        self.date_regex.is_some()
    }

    /// Whether [`Pattern::find`] would find this path.
    pub fn covers(&self, path: &Path) -> bool {
        let Ok(matches) = glob::glob(&self.glob) else {
            return false;
        };

        let resolve = |path: &Path| Path::new(".").join(path).canonicalize().ok();
        let wanted = resolve(path);
        matches.flatten().any(|found| resolve(&found) == wanted)
    }

    /// The load date in a path, and how the path spells it.
    pub fn date(&self, path: &Path) -> Result<Option<(Ldts, String)>> {
        let Some(spelled) = self.spelled_date(path) else {
            return Ok(None);
        };

        match parse_date(&spelled) {
            Ok(ldts) => Ok(Some((ldts, spelled))),
            Err(_) => Err(Error::unreadable(format!(
                "{}: {spelled} is no date; rename the file, with the year first",
                path.display()
            ))),
        }
    }

    fn spelled_date(&self, path: &Path) -> Option<String> {
        let regex = self.date_regex.as_ref()?;

        // The date may be in the name of the current folder.
        let path = std::path::absolute(path).unwrap_or_else(|_| path.into());
        let path = path.to_string_lossy();

        let date = regex.captures(&path)?.get(1)?;
        Some(date.as_str().to_owned())
    }

    /// The files, in the order of their names. One that is named like a delivery and has no
    /// readable date is an error.
    pub fn find(&self) -> Result<Vec<Found>> {
        self.check_root()?;

        let options = glob::MatchOptions {
            require_literal_leading_dot: true,
            ..glob::MatchOptions::new()
        };
        let paths = glob::glob_with(&self.glob, options);
        let mut found = Vec::new();

        for path in paths.map_err(|error| self.cannot_look(error))? {
            let path = path.map_err(|error| self.cannot_look(error))?;
            if path.is_dir() || is_excel_lock_file(&path) {
                continue;
            }

            let date = self.date(&path)?;
            if date.is_some() || !self.is_dated() {
                found.push(Found { path, date });
            } else if self.has_number_for_date(&path) {
                return Err(Error::unreadable(format!(
                    "{}: its path has no date such as 2024-01-31 or 20240131T1800; rename it, or \
                     move it away",
                    path.display()
                )));
            }
        }

        found.sort_by(|one, other| {
            FileName(&one.path.to_string_lossy()).cmp(&FileName(&other.path.to_string_lossy()))
        });
        Ok(found)
    }

    /// An unmounted share or a slip in the model must not pass for a night with no delivery.
    fn check_root(&self) -> Result<()> {
        if Path::new(".").join(&self.root).is_dir() {
            return Ok(());
        }

        Err(Error::usage(format!(
            "the folder {} does not exist; make or mount it, or correct `files`",
            self.root.display()
        )))
    }

    /// Whether digits stand where the date belongs, as in `sales_31.01.2024.csv`. With another
    /// wildcard beside the date, that place is not known.
    fn has_number_for_date(&self, path: &Path) -> bool {
        if self.glob.matches('*').count() != 1 {
            return false;
        }

        let with_digits = glob::Pattern::new(&self.glob.replace('*', "[0-9]*[0-9]"));
        with_digits.is_ok_and(|pattern| pattern.matches_path(path))
    }

    fn cannot_look(&self, error: impl std::error::Error + Send + Sync + 'static) -> Error {
        Error::usage(format!("cannot look for {}: {error}", self.glob)).caused_by(error)
    }
}

fn date_regex(pattern: &str, variables: &Variables) -> Result<Option<Regex>> {
    let Some(date_position) = pattern.find(LDTS) else {
        return Ok(None);
    };

    let tail = variables.fill(
        &pattern[part_start(pattern, date_position)..],
        |text| translate(text, regex_lite::escape, STAR_REGEX, DATE_REGEX),
        |value, _| regex_lite::escape(value),
    )?;

    let regex = Regex::new(&format!("(?:^|/){tail}$")).map_err(|error| unusable(pattern, error))?;
    Ok(Some(regex))
}

/// Reads what [`DATE_REGEX`] has matched. What it lacks of the time of day is zero.
fn parse_date(spelled: &str) -> Result<Ldts, Invalid> {
    let digits: String = spelled.chars().filter(char::is_ascii_digit).collect();
    let digits = format!("{digits:0<14}");

    let date = format!("{}-{}-{}", &digits[..4], &digits[4..6], &digits[6..8]);
    let time = format!("{}:{}:{}", &digits[8..10], &digits[10..12], &digits[12..]);
    Ldts::parse(&format!("{date}T{time}"))
}

/// Excel puts such a file beside a workbook that is open.
fn is_excel_lock_file(path: &Path) -> bool {
    path.file_name()
        .is_some_and(|name| name.as_encoded_bytes().starts_with(b"~$"))
}
