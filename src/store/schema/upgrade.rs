//! A vault's format, and the way from each format to the newest.

use super::plan::Plan;
use crate::error::{Error, Result};
use crate::store::format::Format;
use crate::store::sql::Sql;
use crate::store::txn::Txn;

/// The format of a vault that exists. One that this rawvault does not know is refused.
pub fn read_format(txn: &Txn) -> Result<Format> {
    let version: Option<i64> = txn.one(&sql!("select max(version) from vault_format"))?;

    match version {
        Some(1) => Ok(Format::One),
        Some(2) => Ok(Format::Two),
        Some(3) => Ok(Format::Three),
        None | Some(..=0) => Err(Error::damaged(
            "vault_format was changed by hand; restore its row from a backup",
        )),
        Some(version) => Err(Error::usage(format!(
            "the vault has format version {version}, and this rawvault knows versions up to {}; \
             upgrade rawvault",
            Format::NEWEST.version()
        ))),
    }
}

/// The scripts that take a vault from this format to the newest. They change no ledger entry, so
/// chain heads that were noted elsewhere still hold.
fn upgrade_from(format: Format) -> Vec<Sql> {
    let scripts = [
        (Format::Two, sql!(file "format_2")),
        (Format::Three, sql!(file "format_3")),
    ];
    let needed = scripts.into_iter().filter(|&(result, _)| result > format);
    needed.map(|(_, script)| script).collect()
}

/// It does not set `alters_tables`, since a reader can use the older format.
pub fn plan_upgrade(format: Format, plan: &mut Plan) {
    plan.phases.prepare.extend(upgrade_from(format));
    plan.changes.push(format!(
        "upgrade the vault to format {}",
        Format::NEWEST.version()
    ));
}

/// The statements that make the control tables of a new vault.
pub fn control_tables() -> Vec<Sql> {
    let mut statements = vec![sql!(file "control_tables")];

    statements.extend(upgrade_from(Format::One));
    statements
}
