//! What a partial snapshot is complete for, beyond what its rows show.

use std::fmt;

use serde::{Deserialize, Serialize};

/// A snapshot's window, and the scopes that it covers although it has no rows of them.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Coverage {
    /// The first value in the window, as canonical text.
    pub from: Option<String>,
    /// The first value past the window.
    pub to: Option<String>,
    /// The window follows from the load date, so older rows are skipped and not bad.
    pub is_rolling: bool,
    /// The scopes that `--scope` added, each with a value for each of the scope's columns.
    pub added: Vec<Vec<Option<String>>>,
    /// The calendar periods that `--window` added, each as the first value that lies in it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub periods: Vec<String>,
    /// A batch of a delta or CDC source was loaded as a full snapshot.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub as_snapshot: bool,
}

/// The window, as `--window` takes it.
impl fmt::Display for Coverage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let from = self.from.as_deref().unwrap_or("");
        let to = self.to.as_deref().unwrap_or("");

        write!(f, "{from}..{to}")
    }
}
