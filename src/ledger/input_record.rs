//! A file or query that a batch came from.

use serde::{Deserialize, Serialize};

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
}

impl InputRecord {
    pub fn has_bytes_of(&self, other: &InputRecord) -> bool {
        self.sha256.is_some() && self.sha256 == other.sha256
    }

    /// Whether it is the very file of an earlier record, with no write or move since.
    pub fn is_untouched_since(&self, earlier: &InputRecord) -> bool {
        self.changed.is_some()
            && self.changed == earlier.changed
            && self.file == earlier.file
            && self.bytes == earlier.bytes
    }
}
