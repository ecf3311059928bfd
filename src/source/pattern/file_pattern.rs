//! Finding an input's files, and the load dates in their paths.

use std::path::{Path, PathBuf};

use percent_encoding::percent_decode_str;
use regex_lite::Regex;

use super::found::Found;
use super::syntax::{
    LDTS, Replacements, collapse_stars, date_globs, first_column, is_only_wildcard_of_its_part,
    name_start, part_start, to_glob, translate, unusable,
};
use super::variables::Variables;
use crate::error::{Error, Result};
use crate::rules::file_name::FileName;
use crate::source::location::{Locations, Wildcards, from_folder};
use crate::value::{Invalid, Ldts};

/// What `{ldts}` matches: a date with the year first, and perhaps a time of day. Its parts may be folders.
/// In a folder's name, Spark and others write a space as `%20` and a colon as `%3A`.
const DATE_REGEX: &str = concat!(
    r"\d{4}-\d\d-\d\d(?:[T ]|%20)\d\d%3[Aa]\d\d(?:%3[Aa]\d\d(?:\.\d+)?)?Z?|",
    r"\d{4}[-_.]?\d\d[-_.]?\d\d(?:[T_ -]?\d\d(?:[-:._]?\d\d){0,2}Z?)?|",
    r"\d{4}/\d\d/\d\d(?:[T_/]\d\d(?:[-:._]?\d\d){0,2}Z?)?"
);
/// What is meant as a date, though it may be none that can be read.
const NUMBER_REGEX: &str = r"\d[^/]*\d";

/// What Hive and Spark call the folder of the rows with NULL.
const NULL_FOLDER: &str = "__HIVE_DEFAULT_PARTITION__";

/// What `*` matches. It is lazy, so that it leaves the date all of its digits.
const STAR_REGEX: &str = "[^/]*?";

/// An input's `files`, with its variables filled in.
pub struct Pattern {
    wildcards: Wildcards,
    /// Matches the end of a path, from the part that holds the date, and captures the date.
    pub(super) date_regex: Option<Regex>,
    /// Matches a path with any number in the date's place. There is none if the date stands beside
    /// another wildcard, since its place is not known then.
    number_regex: Option<Regex>,
    /// Matches the end of a path, from the part that holds the first column, and captures each column.
    pub(super) columns_regex: Option<Regex>,
}

impl Pattern {
    /// A relative pattern starts at `folder`.
    pub fn new(text: &str, folder: &Path, variables: &Variables) -> Result<Pattern> {
        let escaped_folder = PathBuf::from(glob::Pattern::escape(&folder.to_string_lossy()));
        let mut globs = Vec::new();
        for date in date_globs(text) {
            let glob = variables.fill(
                text,
                |text| to_glob(text, date),
                |value, _| glob::Pattern::escape(value),
            )?;
            let glob = from_folder(&escaped_folder, &collapse_stars(glob));
            globs.push(glob.to_string_lossy().into());
        }

        let root = &text[..name_start(text)];
        let root = variables.fill(root, str::to_owned, |value, _| value.into())?;

        let of_date = Replacements {
            star: STAR_REGEX,
            date: &format!("({DATE_REGEX})"),
            column: STAR_REGEX,
        };
        let of_columns = Replacements {
            star: STAR_REGEX,
            date: &format!("(?:{DATE_REGEX})"),
            column: "([^/]*?)",
        };
        let of_number = Replacements {
            date: NUMBER_REGEX,
            ..of_date
        };
        let regex_from = |start: Option<usize>, by: &Replacements| {
            let regex = start.map(|start| tail_regex(text, start, variables, by));
            regex.transpose()
        };
        let date_start = text.find(LDTS);
        let lone_date_start = date_start.filter(|&start| is_only_wildcard_of_its_part(text, start));

        Ok(Pattern {
            wildcards: Wildcards {
                root: from_folder(folder, &root),
                globs,
            },
            number_regex: regex_from(lone_date_start, &of_number)?,
            date_regex: regex_from(date_start, &of_date)?,
            columns_regex: regex_from(first_column(text), &of_columns)?,
        })
    }

    pub fn is_dated(&self) -> bool {
        self.date_regex.is_some()
    }

    /// Whether [`Pattern::find`] would find this path.
    pub fn covers(&self, path: &Path) -> bool {
        self.wildcards
            .globs
            .iter()
            .any(|glob| Pattern::glob_covers(glob, path))
    }

    fn glob_covers(glob: &str, path: &Path) -> bool {
        if glob::Pattern::new(glob)
            .is_ok_and(|pattern| pattern.matches_path_with(path, Wildcards::OPTIONS))
        {
            return true;
        }
        let Ok(matches) = glob::glob(glob) else {
            return false;
        };

        let resolve = |path: &Path| Path::new(".").join(path).canonicalize().ok();
        let wanted = resolve(path);
        wanted.is_some() && matches.flatten().any(|found| resolve(&found) == wanted)
    }

    /// What a path has in the place of each column, unless it does not fit. Hive writes a folder as
    /// `store=north`, with some characters as in a URL.
    pub fn column_values(&self, path: &Path) -> Option<Vec<Option<String>>> {
        let path = absolute_text(path);
        let captures = self.columns_regex.as_ref()?.captures(&path)?;

        let values = captures
            .iter()
            .skip(1)
            .flatten()
            .map(|value| match value.as_str() {
                NULL_FOLDER => None,
                text if path[..value.start()].ends_with('=') => Some(
                    percent_decode_str(text)
                        .decode_utf8()
                        .map_or(text.into(), String::from),
                ),
                text => Some(text.into()),
            });
        Some(values.collect())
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

        let path = absolute_text(path);
        let date = regex.captures(&path)?.get(1)?;
        Some(date.as_str().to_owned())
    }

    /// The files, in the order of their names. One that is named like a delivery and has no
    /// readable date is an error.
    pub fn find(&self, locations: &Locations) -> Result<Vec<Found>> {
        let mut found = Vec::new();

        for file in locations.at(&self.wildcards.root)?.list(&self.wildcards)? {
            let path = file.path.clone();
            if is_bookkeeping(&path) {
                continue;
            }

            let date = self.date(&path)?;
            if date.is_some() || !self.is_dated() {
                found.push(Found { file, date });
            } else if self.has_number_for_date(&path) {
                return Err(Error::unreadable(format!(
                    "{}: its path has no date such as 2024-01-31 or 20240131T1800; rename it, or \
                     move it away",
                    path.display()
                )));
            }
        }

        found.sort_by(|one, other| {
            FileName(&one.file.path.to_string_lossy())
                .cmp(&FileName(&other.file.path.to_string_lossy()))
        });
        Ok(found)
    }

    /// Whether digits stand where the date belongs, as in `sales_31.01.2024.csv`.
    fn has_number_for_date(&self, path: &Path) -> bool {
        let regex = self.number_regex.as_ref();
        regex.is_some_and(|regex| regex.is_match(&absolute_text(path)))
    }
}

/// A path from the root, since a date or a column may be in the name of the current folder.
fn absolute_text(path: &Path) -> String {
    let path = std::path::absolute(path).unwrap_or_else(|_| path.into());

    path.to_string_lossy().into()
}

/// Matches the end of a path, from the part of the pattern that `start` lies in.
fn tail_regex(
    pattern: &str,
    start: usize,
    variables: &Variables,
    by: &Replacements,
) -> Result<Regex> {
    let tail = variables.fill(
        &pattern[part_start(pattern, start)..],
        |text| translate(text, regex_lite::escape, by),
        |value, _| regex_lite::escape(value),
    )?;

    Regex::new(&format!("(?:^|/){tail}$")).map_err(|error| unusable(pattern, error))
}

/// Reads what [`DATE_REGEX`] has matched. What it lacks of the time of day is zero.
fn parse_date(spelled: &str) -> Result<Ldts, Invalid> {
    let spelled = percent_decode_str(spelled).decode_utf8_lossy();
    let digits: String = spelled.chars().filter(char::is_ascii_digit).collect();
    let digits = format!("{digits:0<20}");

    let date = format!("{}-{}-{}", &digits[..4], &digits[4..6], &digits[6..8]);
    let time = format!("{}:{}:{}", &digits[8..10], &digits[10..12], &digits[12..14]);
    Ldts::parse(&format!("{date}T{time}.{}", &digits[14..20]))
}

/// Excel puts such a file beside a workbook that is open, and Spark beside the parts that it writes.
fn is_bookkeeping(path: &Path) -> bool {
    const STARTS: [&str; 6] = [
        "~$",
        "_SUCCESS",
        "_started_",
        "_committed_",
        "_metadata",
        "_common_metadata",
    ];
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    STARTS.iter().any(|start| name.starts_with(start))
}
