//! The versions of what a vault stores, and the way from each to the newest.

use crate::error::{Error, Result};
use crate::store::Txn;
use crate::store::sql::Sql;

/// The version of a vault's tables, shapes, ledger and hashes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// What rawvault 0.1.0 wrote.
    One,
    /// Adds the table `retries`, and a replica identity for every control table.
    Two,
}

impl Format {
    pub(in crate::store) const NEWEST: Format = Format::Two;

    /// The format of a vault that exists. One that this rawvault does not know is refused.
    pub(super) fn read(txn: &Txn) -> Result<Format> {
        match txn.number(&sql!("select max(version) from vault_format"))? {
            1 => Ok(Format::One),
            2 => Ok(Format::Two),
            ..=0 => Err(Error::refused("vault_format was changed by hand; restore its row from a backup")),
            version => Err(Error::usage(format!(
                "the vault has format version {version}, and this rawvault knows versions up to {}; upgrade rawvault",
                Format::NEWEST.version()
            ))),
        }
    }

    pub(super) fn version(self) -> u32 {
        match self {
            Format::One => 1,
            Format::Two => 2,
        }
    }

    /// The script that takes a vault from this format to the newest. It changes no ledger entry, so chain heads hold.
    pub(super) fn upgrade(self) -> Option<Sql> {
        match self {
            Format::One => Some(sql!(file "format_2")),
            Format::Two => None,
        }
    }
}

/// The statements that make the control tables of a new vault.
pub(super) fn control_tables() -> Vec<Sql> {
    let mut statements = vec![sql!(file "control_tables")];
    statements.extend(Format::One.upgrade());
    statements
}
