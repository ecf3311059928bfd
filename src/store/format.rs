//! The versions of what a vault stores. `schema` has the way from each to the newest.

/// The version of a vault's tables, shapes, ledger and hashes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// What rawvault 0.1.0 wrote.
    One,
    /// Adds the journal, the record of restatements and retries, and who made each entry.
    Two,
}

impl Format {
    pub const NEWEST: Format = Format::Two;

    /// Its number in the table `vault_format`.
    pub fn version(self) -> u32 {
        match self {
            Format::One => 1,
            Format::Two => 2,
        }
    }
}
