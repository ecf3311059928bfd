//! One model file. It keeps its text, so that an error can show the line.

use super::forms::At;
use super::{blanks, syntax};
use crate::error::{Error, Result};
use crate::model::spec;

/// A line with one of these is never shown. A connection string may hold a password, and may go on
/// in the lines after its key.
const SIGNS_OF_A_SECRET: [&str; 3] = ["connection", "password", "://"];

const LONGEST_SHOWN_LINE: usize = 160;

pub struct File {
    name: String,
    text: String,
    pub spec: spec::Model,
}

pub fn parse(name: String, text: String) -> Result<File> {
    let mut file = File {
        name,
        text,
        spec: spec::Model::default(),
    };

    match syntax::parse(&file.text) {
        Ok(Some(spec)) => file.spec = spec,
        // The file is empty, or has only comments.
        Ok(None) => {}
        Err(fault) => return Err(file.error_on(fault.line, &fault.message)),
    }

    if let Some(blank) = blanks::find(&file.text) {
        return Err(file.error_on(blank.line, &blank.message));
    }

    Ok(file)
}

impl File {
    /// Such as `model.yml:12`.
    pub fn place<T>(&self, at: &At<T>) -> String {
        format!("{}:{}", self.name, at.position.line)
    }

    /// A model error at a value, with its line shown.
    pub fn error<T>(&self, at: &At<T>, message: impl AsRef<str>) -> Error {
        self.error_on(at.position.line, message.as_ref())
    }

    fn error_on(&self, line: u64, message: &str) -> Error {
        let line = line.max(1);
        let mut message = format!("{}:{line}: {message}", self.name);

        if let Some(text) = self.showable_line(line) {
            message += &format!("\n  {line} | {text:.LONGEST_SHOWN_LINE$}");
        }

        Error::usage(message)
    }

    fn showable_line(&self, line: u64) -> Option<&str> {
        let text = self.text.lines().nth(line as usize - 1)?.trim();
        let may_be_secret = SIGNS_OF_A_SECRET.iter().any(|sign| text.contains(sign));

        if may_be_secret || text.is_empty() {
            return None;
        }
        Some(text)
    }
}

/// Shows none of the text, which may hold a password.
impl std::fmt::Debug for File {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("File").finish_non_exhaustive()
    }
}
