//! Checking the vault.

use super::answer::{Adapter, Answer};
use super::open::Vault;
use crate::answer::Rows;
use crate::audit::against;
use crate::audit::verify::{self, Verify};
use crate::engine::Batch;
use crate::error::{Refusal, Result};

/// Checking. A check that finds problems ends with [`Refusal::CheckFailed`].
impl Vault {
    /// Checks the vault, and returns the head of the ledger's chain. An error lists what is wrong.
    pub fn verify(&self) -> Result<String> {
        let mut findings = Rows::default();

        self.verify_into(&Verify::new(), &mut findings)
            .map_err(|error| match error.refusal() {
                Some(Refusal::CheckFailed(summary)) => {
                    Refusal::CheckFailed(with_problems(summary, &findings)).into()
                }
                _ => error,
            })
    }

    /// As [`Vault::verify`], but with options, and the findings are a result.
    ///
    /// Its columns are `table`, `result` and `detail`. A sound table has one row that says `ok`,
    /// and each problem has one that says `FAILED`.
    pub fn verify_into(&self, question: &Verify, out: &mut dyn Answer) -> Result<String> {
        verify::verify(&self.recalled()?, question, &mut Adapter(out))
    }

    /// Compares a batch with the vault, value by value: as of the batch's load date if it has one,
    /// and else as the vault is now.
    ///
    /// The findings are as for [`Vault::verify_into`]. Rows that a load leaves out by the model's
    /// rules say `skipped`.
    pub fn verify_against(&self, source: &str, batch: &Batch, out: &mut dyn Answer) -> Result<()> {
        against::against(&self.recalled()?, source, batch, &mut Adapter(out))
    }
}

/// The summary, and a line for each problem.
fn with_problems(summary: &str, findings: &Rows) -> String {
    let mut message = summary.to_owned();

    for finding in &findings.rows {
        if let [Some(table), Some(result), Some(detail)] = finding.as_slice()
            && result == verify::FAILED
        {
            message += &format!("\n  {table}: {detail}");
        }
    }

    message
}
