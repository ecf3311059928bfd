//! The versions of what a vault stores. `schema` has the way from each to the newest.

/// The version of a vault's tables, shapes, ledger and hashes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Format {
    /// What rawvault 0.1.0 wrote.
    One,
    /// Adds the journal, the record of restatements and retries, and who made each entry.
    Two,
    /// Adds what tells a moved file from a new one, each extract's start, and newer rules for keys.
    Three,
}

impl Format {
    pub const NEWEST: Format = Format::Three;

    /// Its number in the table `vault_format`.
    pub fn version(self) -> u32 {
        match self {
            Format::One => 1,
            Format::Two => 2,
            Format::Three => 3,
        }
    }
}
