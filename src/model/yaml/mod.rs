//! Reading model files, and errors that show file, line and fix.

mod blanks;
mod forms;

use std::path::{Path, PathBuf};

use serde_saphyr::Error as YamlError;

pub use blanks::NULLABLE_KEY;
pub use forms::{At, Either, Entries, List, Parsed, Scalar, present};

use super::spec;
use crate::error::{Error, Result, suggest};

const MAX_BYTES: u64 = 16 << 20;
const MAX_DEPTH: usize = 32;
const MAX_ALIASES: usize = 10_000;
const MAX_ALIASED_NODES: usize = 1_000_000;

pub struct File {
    name: String,
    text: String,
    pub spec: spec::Model,
}

impl File {
    pub fn place<T>(&self, at: &At<T>) -> String {
        format!("{}:{}", self.name, at.place.0)
    }

    /// A model error at a value, with its line shown.
    pub fn error<T>(&self, at: &At<T>, message: impl AsRef<str>) -> Error {
        self.error_on(at.place.0, message.as_ref())
    }

    fn error_on(&self, line: u64, message: &str) -> Error {
        let line = line.max(1);
        let text = self.text.lines().nth(line as usize - 1).unwrap_or_default().trim();
        // A connection string may hold a password, and may go on in the lines after its key.
        let secret = ["connection", "password", "://"].iter().any(|word| text.contains(word));
        let shown = if secret || text.is_empty() { String::new() } else { format!("\n  {line} | {text:.160}") };
        Error::usage(format!("{}:{line}: {message}{shown}", self.name))
    }
}

/// The model's folder, and its files in the order of their names.
pub fn read(path: &Path) -> Result<(PathBuf, Vec<File>)> {
    let unreadable =
        |path: &Path, error: std::io::Error| Error::usage(format!("cannot read the model {}: {error}", path.display()));
    let (folder, mut paths) = (path.parent().unwrap_or(path).to_owned(), vec![path.to_owned()]);
    let folder = if path.is_dir() {
        let entries = std::fs::read_dir(path).map_err(|error| unreadable(path, error))?;
        paths = entries
            .map(|entry| entry.map(|entry| entry.path()))
            .collect::<Result<_, _>>()
            .map_err(|e| unreadable(path, e))?;
        paths.retain(|path| {
            let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
            !name.starts_with('.') && (name.ends_with(".yml") || name.ends_with(".yaml"))
        });
        paths.sort();
        path.to_owned()
    } else {
        folder
    };
    if paths.is_empty() {
        return Err(Error::usage(format!(
            "no model (*.yml or *.yaml) in the folder {}; name one with -m, or start one with `rawvault init --example sales`",
            path.display()
        )));
    }
    let files = paths.iter().map(|path| {
        let name = path.strip_prefix(".").unwrap_or(path).display().to_string();
        if path.metadata().is_ok_and(|file| file.len() > MAX_BYTES) {
            return Err(Error::usage(format!(
                "{name} is larger than a model file may be ({} MB); split it",
                MAX_BYTES >> 20
            )));
        }
        let bytes = std::fs::read(path).map_err(|error| unreadable(path, error))?;
        match encoding_rs::UTF_8.decode(&bytes) {
            (text, _, false) => parse(name, text.into()),
            _ => Err(Error::usage(format!("{name} is not UTF-8 text; save it as UTF-8"))),
        }
    });
    Ok((folder.strip_prefix(".").unwrap_or(&folder).to_owned(), files.collect::<Result<_>>()?))
}

pub fn parse(name: String, text: String) -> Result<File> {
    let options = serde_saphyr::options! {
        budget: serde_saphyr::budget! { max_depth: MAX_DEPTH, max_aliases: MAX_ALIASES, max_nodes: MAX_ALIASED_NODES },
        alias_limits: serde_saphyr::alias_limits! { max_total_replayed_events: MAX_ALIASED_NODES },
        strict_booleans: true,
        leading_zero_numbers_as_strings: true,
        with_snippet: false,
    };
    let parsed = serde_saphyr::from_str_with_options::<Option<spec::Model>>(&text, options);
    let mut file = File { name, text, spec: spec::Model::default() };
    file.spec = parsed
        .map_err(|e| file.error_on(e.location().map_or(1, |at| at.line()), &explain(&e, &file.text)))?
        .unwrap_or_default();

    if let Some(blank) = blanks::find(&file.text) {
        return Err(file.error_on(blank.line, &blank.message));
    }
    Ok(file)
}

fn explain(error: &YamlError, text: &str) -> String {
    let line =
        error.location().and_then(|at| text.lines().nth((at.line() as usize).saturating_sub(1))).unwrap_or_default();
    match error.original_error() {
        YamlError::SerdeUnknownField { field, expected, .. } => format!("unknown key `{field}`; {}", suggest(field, expected)),
        YamlError::SerdeUnknownVariant { variant, expected, .. } => format!("unknown value `{variant}`; {}", suggest(variant, expected)),
        YamlError::SerdeMissingField { field: "delivery", .. } => {
            "this source needs `delivery`: `snapshot` if a batch is everything that exists, `delta` if it holds only new and \
             changed rows, or `cdc`"
                .into()
        }
        YamlError::SerdeMissingField { field, .. } => format!("`{field}` is missing here; add it"),
        YamlError::DuplicateMappingKey { key, .. } => {
            format!("`{}` stands twice; remove or rename one", key.as_deref().unwrap_or("a key"))
        }
        YamlError::NullIntoString { .. } => "a value is missing; write one, or put null and ~ in quotes to mean that text".into(),
        other => {
            let message = other.render_with_formatter(&serde_saphyr::UserMessageFormatter);
            let message = message.rsplit_once(" at line ").map_or(&*message, |(message, _)| message);
            if other.budget_breach().is_some() || message.contains("limit") {
                format!(
                    "{message}; a model may nest {MAX_DEPTH} levels and use {MAX_ALIASES} aliases, which expand to at most \
                     {MAX_ALIASED_NODES} values"
                )
            } else if line.trim_start_matches(' ').starts_with('\t') {
                "YAML is indented with spaces; replace the tabs".into()
            } else if line.contains(['“', '”', '\u{a0}']) {
                format!("{message}; replace curly quotes and no-break spaces with plain ones")
            } else if message.contains(';') {
                message.into()
            } else if line.contains("{ldts}") || line.contains("${") || line.contains('%') {
                format!("{message}; put a value that holds {{ }} or % in quotes")
            } else {
                format!("{message}; check this line's indentation, brackets and quotes against the model reference")
            }
        }
    }
}
