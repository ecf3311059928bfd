//! A model's paths: `${VARIABLE}`, `{ldts}` and `*`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use regex_lite::Regex;

use crate::delta::file_name::{FileName, Naming};
use crate::error::{Error, Result};
use crate::model::Source;
use crate::value::Ldts;

const LDTS: &str = "{ldts}";
const DATE: &str = r"(\d{4}[-_.]?\d\d[-_.]?\d\d(?:[T_ -]?\d\d(?:[-:._]?\d\d){0,2}Z?)?)";

/// The values of `--var`. The environment has the others.
#[derive(Clone, Default)]
pub struct Variables(pub BTreeMap<String, String>);

impl Variables {
    pub fn get(&self, name: &str) -> Result<String> {
        let value = self.0.get(name).cloned().or_else(|| std::env::var(name).ok());
        value.ok_or_else(|| {
            Error::usage(format!(
                "the variable `{name}` has no value; give --var {name}=VALUE, or set it in the environment"
            ))
        })
    }

    /// Fills in the variables. `own` changes the text around them, and `value` their values, given the text before.
    pub fn fill(
        &self,
        mut text: &str,
        own: impl Fn(&str) -> String,
        value: impl Fn(&str, &str) -> String,
    ) -> Result<String> {
        let mut filled = String::new();
        while let Some((before, (name, after))) =
            text.split_once("${").and_then(|(before, rest)| Some((before, rest.split_once('}')?)))
        {
            filled += &own(before);
            filled += &value(&self.get(name)?, &filled);
            text = after;
        }
        Ok(filled + &own(text))
    }
}

/// Where a pattern's first wildcard part starts, or else its last part.
fn name_start(text: &str) -> usize {
    let wildcard = [text.find('*'), text.find(LDTS)].into_iter().flatten().min();

    text[..wildcard.unwrap_or(text.len())].rfind('/').map_or(0, |slash| slash + 1)
}

/// How each input's files are named. It needs no variable's value, since `load` may be given none.
pub fn namings(source: &Source) -> Result<BTreeMap<String, Naming>> {
    let variable = Regex::new(r"\$\{[^}]*\}").expect("the expression is valid");
    let mut namings = BTreeMap::new();

    for input in &source.inputs {
        let Some(files) = &input.files else {
            namings.insert(input.name.to_string(), Naming::any_file());
            continue;
        };

        let name = variable.replace_all(&files[name_start(files)..], "*").replace(LDTS, "*");
        let mut glob = name.split('*').map(glob::Pattern::escape).collect::<Vec<_>>().join("*");
        while glob.contains("**") {
            glob = glob.replace("**", "*");
        }

        let pattern =
            glob::Pattern::new(&glob).map_err(|error| Error::usage(format!("`{files}` is no usable path: {error}")))?;
        namings.insert(input.name.to_string(), Naming::new(pattern, files.contains(LDTS)));
    }

    Ok(namings)
}

pub struct Pattern {
    /// The folder before the first wildcard part.
    root: PathBuf,
    glob: String,
    /// Matches the end of a path, from the part that holds the date.
    dated: Option<Regex>,
}

/// A file that a pattern finds.
#[derive(Clone)]
pub struct Found {
    pub path: PathBuf,
    /// Its date, and how its path spells that.
    pub date: Option<(Ldts, String)>,
}

impl Pattern {
    pub fn new(text: &str, folder: &Path, variables: &Variables) -> Result<Pattern> {
        let translate = |text: &str, escape: fn(&str) -> String, star: &str, date: &str| {
            let stars = |part: &str| part.split('*').map(escape).collect::<Vec<_>>().join(star);
            variables.fill(
                text,
                |text| text.split(LDTS).map(stars).collect::<Vec<_>>().join(date),
                |value, _| escape(value),
            )
        };
        let mut glob = translate(text, glob::Pattern::escape, "*", "*")?;
        while glob.contains("**") {
            glob = glob.replace("**", "*");
        }
        let dated = text.find(LDTS).map(|at| {
            let tail = &text[text[..at].rfind('/').map_or(0, |slash| slash + 1)..];
            let regex = format!("(?:^|/){}$", translate(tail, regex_lite::escape, "[^/]*?", DATE)?);
            Regex::new(&regex).map_err(|error| Error::usage(format!("`{text}` is no usable path: {error}")))
        });
        let glob = Path::new(&glob::Pattern::escape(&folder.to_string_lossy())).join(glob).to_string_lossy().into();
        let root = folder.join(variables.fill(&text[..name_start(text)], str::to_owned, |value, _| value.into())?);
        Ok(Pattern { root, glob, dated: dated.transpose()? })
    }

    /// Whether [`Pattern::find`] would find this path.
    pub fn covers(&self, path: &Path) -> bool {
        let real = |path: &Path| Path::new(".").join(path).canonicalize().ok();
        let wanted = real(path);

        glob::glob(&self.glob).is_ok_and(|mut paths| paths.any(|found| found.is_ok_and(|found| real(&found) == wanted)))
    }

    pub fn is_dated(&self) -> bool {
        self.dated.is_some()
    }

    pub fn date(&self, path: &Path) -> Result<Option<(Ldts, String)>> {
        let absolute = std::path::absolute(path).unwrap_or_else(|_| path.into());
        let Some(spelled) = self
            .dated
            .as_ref()
            .and_then(|regex| Some(regex.captures(&absolute.to_string_lossy())?.get(1)?.as_str().to_owned()))
        else {
            return Ok(None);
        };
        let d = format!("{:0<14}", spelled.replace(|c: char| !c.is_ascii_digit(), ""));
        let ldts =
            Ldts::parse(&format!("{}-{}-{}T{}:{}:{}", &d[..4], &d[4..6], &d[6..8], &d[8..10], &d[10..12], &d[12..]));
        let ldts = ldts.map_err(|_| {
            Error::refused(format!("{}: {spelled} is no date; rename the file, with the year first", path.display()))
        })?;
        Ok(Some((ldts, spelled)))
    }

    /// The files, in the order of their names. One that is named like a delivery and has no readable date is an error.
    pub fn find(&self) -> Result<Vec<Found>> {
        // An unmounted share or a slip in the model must not pass for a night with no delivery.
        if !Path::new(".").join(&self.root).is_dir() {
            return Err(Error::usage(format!(
                "the folder {} does not exist; make or mount it, or correct `files`",
                self.root.display()
            )));
        }

        let options = glob::MatchOptions { require_literal_leading_dot: true, ..glob::MatchOptions::new() };
        let unreadable =
            |error: &dyn std::fmt::Display| Error::usage(format!("cannot look for {}: {error}", self.glob));
        let looks_dated = glob::Pattern::new(&self.glob.replacen('*', "[0-9]*[0-9]", 1))
            .ok()
            .filter(|_| self.glob.matches('*').count() == 1);
        let mut found = Vec::new();
        for path in glob::glob_with(&self.glob, options).map_err(|error| unreadable(&error))? {
            let path = path.map_err(|error| unreadable(&error))?;
            // Excel's lock file for a workbook that is open.
            if path.is_dir() || path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"~$")) {
                continue;
            }
            match self.date(&path)? {
                None if self.is_dated() && looks_dated.as_ref().is_some_and(|pattern| pattern.matches_path(&path)) => {
                    return Err(Error::refused(format!(
                        "{}: its path has no date such as 2024-01-31 or 20240131T1800; rename it, or move it away",
                        path.display()
                    )));
                }
                None if self.is_dated() => {}
                date => found.push(Found { path, date }),
            }
        }

        found.sort_by(|a, b| FileName(&a.path.to_string_lossy()).cmp(&FileName(&b.path.to_string_lossy())));
        Ok(found)
    }
}

impl Found {
    /// The marker file that says that it is complete.
    pub fn marker(&self, ready: &str, folder: &Path, variables: &Variables) -> Result<PathBuf> {
        let file = std::path::absolute(&self.path).unwrap_or_default();
        let own = |text: &str| {
            text.replace(LDTS, self.date.as_ref().map_or("", |(_, spelled)| spelled))
                .replace("{file}", &file.to_string_lossy())
        };
        Ok(folder.join(variables.fill(ready, own, |value, _| value.into())?))
    }
}
