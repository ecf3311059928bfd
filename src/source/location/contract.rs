//! What a place of files provides.

use std::path::{Path, PathBuf};

use crate::error::Result;
use crate::index::InputIndex;
use crate::source::input_file::InputFile;
use crate::value::Ldts;

pub trait Location {
    /// The files that fit, in any order. A listing that is not whole is an error.
    fn list(&self, wildcards: &Wildcards) -> Result<Vec<Listed>>;

    fn has(&self, path: &Path) -> Result<bool>;

    /// Whether the name of some entry of a folder fits. A folder that is missing or closed has none.
    fn has_entry(&self, folder: &Path, fits: &dyn Fn(&str) -> bool) -> Result<bool>;

    /// `folder` is the model's.
    fn open(&self, input: InputIndex, path: &Path, folder: &Path) -> Result<InputFile>;
}

pub struct Wildcards {
    /// The folder before the first part with a wildcard.
    pub root: PathBuf,
    /// In the syntax of the `glob` crate. A path must fit one of them.
    pub globs: Vec<String>,
}

#[derive(Clone)]
pub struct Listed {
    pub path: PathBuf,
    /// These are unknown if the file cannot be looked at. Its load will say why.
    pub bytes: Option<u64>,
    /// Any write changes it.
    pub stamp: Option<String>,
    pub modified: Option<Ldts>,
    /// Moving a local file does not change it. An object has none.
    pub inode: Option<u64>,
}

impl Wildcards {
    /// `*` stays inside one folder, and finds no hidden file.
    pub const OPTIONS: glob::MatchOptions = glob::MatchOptions {
        case_sensitive: true,
        require_literal_separator: true,
        require_literal_leading_dot: true,
    };
}
