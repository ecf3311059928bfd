//! Running every check on one snapshot of the vault.

use super::derived::{dimension_problems, pit_or_bridge_problems};
use super::element::element_problems;
use super::findings::Findings;
use super::journal::{journal_problems, restated_rows_problems};
use super::ledger::{chain_problems, quarantine_problems};
use crate::answer::Answer;
use crate::engine::Engine;
use crate::error::Result;
use crate::rules::restatement::incompleteness;
use crate::store;

/// The question of [`Vault::verify_into`](crate::Vault::verify_into).
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Verify {
    earlier_head: Option<String>,
}

impl Verify {
    /// Checks every table, and the ledger's chain.
    pub fn new() -> Verify {
        Verify::default()
    }

    /// Also checks that the chain passes through this head, which an earlier check returned. That
    /// finds a ledger that was cut short or rewritten as a whole. Each entry that has since
    /// restated what was known then is a problem too.
    pub fn head(mut self, earlier_head: &str) -> Verify {
        self.earlier_head = Some(earlier_head.into());
        self
    }
}

/// Returns the head of the ledger's chain.
pub fn verify(engine: &Engine, question: &Verify, out: &mut dyn Answer) -> Result<String> {
    let model = &engine.store.model;
    let txn = engine.store.read()?;
    let ledger = store::ledger::all(&txn)?;
    let mut findings = Findings::new(out)?;

    for element in &model.elements {
        let problems = element_problems(&txn, &ledger, element);
        findings.add(&element.table, problems, "")?;

        if let Some(gap) = incompleteness(&ledger, element) {
            findings.incomplete(&element.table, &gap)?;
        }
    }
    for dimension in &model.dimensions {
        let problems = dimension_problems(&txn, &engine.workspace, dimension);
        findings.add(&dimension.table, problems, "")?;
    }
    for derived in model.pits_and_bridges() {
        let problems = pit_or_bridge_problems(&txn, derived);
        findings.add(derived.table(), problems, "")?;
    }
    findings.add("quarantine", quarantine_problems(&txn, &ledger), "")?;

    if txn.has_journal() {
        findings.add("journal", journal_problems(&txn, &ledger), "")?;
        findings.add("restated_rows", restated_rows_problems(&txn, &ledger), "")?;
    }

    let head = ledger.entries.last().map_or("", |entry| &entry.chain);
    let problems = chain_problems(&ledger, question.earlier_head.as_deref());
    findings.add("loads", Ok(problems), &format!("chain head {head}"))?;

    let advice =
        "`rawvault rebuild NAME` writes a table of the model anew; restore any other from a backup";
    findings.finish(advice)?;
    Ok(head.into())
}
