//! A file or query that a batch came from.

use serde::{Deserialize, Serialize};

use crate::value::Ldts;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct InputRecord {
    /// The name of the source's input.
    pub input: String,
    /// The path, from the model's folder if it lies in there.
    pub file: Option<String>,
    pub sha256: Option<String>,
    pub bytes: Option<u64>,
    /// When the file last changed. With `bytes`, it spares `run` from hashing old files.
    pub changed: Option<String>,
    /// It was named to `load`, and lies where `run` does not look.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub elsewhere: bool,
    /// When the file's bytes were written. Moving it does not change that, nor its `inode`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub modified: Option<Ldts>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub inode: Option<u64>,
    /// For a query or a program, the `previous_ldts` that it was run with.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub since: Option<Ldts>,
    /// For a query or a program whose load date lay in the future, when its run began. It has no later rows.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub until: Option<Ldts>,
    /// A digest of the variables that have chosen its rows.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub variables: Option<String>,
}

impl InputRecord {
    pub fn has_bytes_of(&self, other: &InputRecord) -> bool {
        self.sha256.is_some() && self.sha256 == other.sha256
    }

    /// Whether it is the file of an earlier record, wherever it has been moved since.
    pub fn is_same_file(&self, earlier: &InputRecord) -> bool {
        self.inode.is_some()
            && self.inode == earlier.inode
            && self.modified == earlier.modified
            && self.has_bytes_of(earlier)
    }

    /// Whether a query or a program gave it. Before format 3, only its lack of a file's digest shows that.
    pub fn is_extract(&self) -> bool {
        self.since.is_some() || (self.sha256.is_none() && self.bytes.is_none())
    }

    /// Whether it is the very file of an earlier record, with no write or move since.
    pub fn is_untouched_since(&self, earlier: &InputRecord) -> bool {
        self.changed.is_some()
            && self.changed == earlier.changed
            && self.file == earlier.file
            && self.bytes == earlier.bytes
    }
}

/// Whether all inputs were chosen by the variables with these digests. A file that was named with no variables fits any.
pub fn has_variables(inputs: &[InputRecord], digests: &[String]) -> bool {
    let mut used = inputs.iter().filter_map(|input| input.variables.as_ref());

    used.all(|digest| digests.contains(digest))
}
