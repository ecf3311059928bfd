//! Running every check on one snapshot of the vault.

use std::collections::BTreeSet;

use super::derived::{dimension_problems, pit_or_bridge_problems, summary_problems};
use super::element::element_problems;
use super::files::check_files;
use super::findings::{Checked, Findings};
use super::history::{HistoryProblems, history_problems};
use super::journal::{journal_problems, restated_rows_problems};
use super::ledger::{chain_problems, is_whole, quarantine_problems};
use crate::Model;
use crate::answer::Answer;
use crate::engine::restate::what_is_lacking;
use crate::engine::{Engine, derivation};
use crate::error::{Error, Refusal, Result, count};
use crate::ledger::Ledger;
use crate::model::Ident;
use crate::store::answers::checks;
use crate::store::schema::{Catalog, definitions, recorded_element};
use crate::store::{self, Txn};

/// The question of [`Vault::verify_into`](crate::Vault::verify_into).
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Verify {
    earlier_head: Option<String>,
    with_files: bool,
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

    /// Also checks that each loaded file which still exists is as it was loaded.
    pub fn files(mut self, with_files: bool) -> Verify {
        self.with_files = with_files;
        self
    }
}

/// Returns the head of the ledger's chain.
pub fn verify(engine: &Engine, question: &Verify, out: &mut dyn Answer) -> Result<String> {
    let model = &engine.store.model;
    let txn = engine.store.read()?;
    let mut ledger = store::ledger::all(&txn, engine.model())?;
    let mut findings = Findings::new(out)?;

    let catalog = Catalog::read(&txn, true)?;

    let gaps = store::gaps::all(&txn)?;
    let mut history = history_problems(engine, &txn, &ledger)?;

    // The raw vault's tables. Those that were compared with the journal have had their other checks in the same pass.
    for element in &model.elements {
        let checked = match history.of_tables.remove(&element.table) {
            Some(checked) => Ok(checked),
            None => element_problems(&txn, &ledger, element, None),
        };
        findings.add_counted(&element.table, checked)?;
        check_views(&txn, model, &catalog, &element.table, &mut findings)?;

        if let Some(reason) = history.not_compared.get(&element.table) {
            findings.skipped(
                &element.table,
                &[format!("it was not compared with the journal: {reason}")],
            )?;
        }

        let failure = gaps
            .iter()
            .find(|gap| gap.has_failed_to_fill() && gap.table == *element.table);
        let gap = match failure {
            Some(failure) => Some(failure.message.clone()),
            // The check of the journal names a batch that cannot be read.
            None => {
                what_is_lacking(engine.model(), &txn, &ledger, element).or_else(ignore_damage)?
            }
        };
        if let Some(gap) = gap {
            findings.incomplete(&element.table, &gap)?;
        }
    }
    check_left_out_tables(engine, &txn, &ledger, &catalog, &mut findings)?;

    // All that is computed from the raw vault.
    for dimension in &model.dimensions {
        findings.add_counted(
            &dimension.table,
            dimension_problems(&txn, &engine.workspace, dimension),
        )?;
    }
    for derived in model.pits_and_bridges() {
        findings.add_counted(
            derived.table(),
            pit_or_bridge_problems(&txn, model, derived),
        )?;
    }
    for summary in &model.summaries {
        findings.add_counted(&summary.table, summary_problems(&txn, summary))?;
        check_views(&txn, model, &catalog, &summary.table, &mut findings)?;
    }
    for source in model.derived_sources() {
        let staleness = derivation::staleness(model, &txn, source).map(Vec::from_iter);
        findings.add(
            &source.name,
            staleness,
            "it has followed the tables that it reads",
        )?;
    }
    check_control_tables(engine, &txn, &ledger, history, &mut findings)?;

    if question.with_files {
        for source in &model.sources {
            ledger.extend(
                Vec::new(),
                store::ledger::retries_after(&txn, source, 0, 0)?,
            );
        }
        check_files(engine, &ledger, &mut findings)?;
    }

    // The chain comes last, because the advice depends on whether anything else was found.
    let earlier_head = question.earlier_head.as_deref();
    let is_undamaged = findings.are_none() && is_whole(&ledger, earlier_head);
    let head = ledger.entries.last().map_or("", |entry| &entry.chain);
    let rows = count(ledger.entries.len() as u64, "row");
    let problems = chain_problems(&ledger, earlier_head);
    findings.add("loads", Ok(problems), &format!("{rows}, chain head {head}"))?;

    let advice = if is_undamaged {
        "nothing is damaged, since the ledger records each of these entries; check their reasons, and keep today's head"
    } else {
        "`rawvault rebuild NAME` writes a table of the model and its views anew; restore any other from a backup"
    };
    findings.finish(advice)?;
    Ok(head.into())
}

fn ignore_damage(error: Error) -> Result<Option<String>> {
    match error.refusal() {
        Some(Refusal::Damaged(_)) => Ok(None),
        _ => Err(error),
    }
}

fn check_views(
    txn: &Txn,
    model: &Model,
    catalog: &Catalog,
    table: &Ident,
    findings: &mut Findings,
) -> Result<()> {
    for name in definitions::altered(txn, model, catalog, table)?.unwrap_or_default() {
        findings.failed(&name, "it is gone, or is not what rawvault made")?;
    }
    Ok(())
}

/// Checks the tables that have left the model, so that taking one out cannot hide what was done to it.
fn check_left_out_tables(
    engine: &Engine,
    txn: &Txn,
    ledger: &Ledger,
    catalog: &Catalog,
    findings: &mut Findings,
) -> Result<()> {
    let model = engine.model();
    let in_model = model.tables();

    let mut tables: BTreeSet<&str> = catalog.shapes.keys().map(String::as_str).collect();
    tables.extend(ledger.standing().flat_map(|load| ledger.fed(load.load_id)));
    tables.retain(|table| in_model.iter().all(|modelled| *modelled.name != **table));

    for table in tables {
        let shape = catalog.shapes.get(table);

        if !catalog.has(table) {
            findings.skipped(
                table,
                &["the model leaves it out, and it was dropped".into()],
            )?;
        } else if shape.is_some_and(|shape| shape.is_derived()) {
            findings.skipped(
                table,
                &["the model leaves it out, so it is no longer kept up".into()],
            )?;
        } else if let Some(how) = shape.and_then(|shape| catalog.alteration(table, shape)) {
            findings.failed(table, &format!("it was altered by hand: {how}"))?;
        } else {
            let element = recorded_element(model, catalog, table);
            let checked = element
                .map(|element| txn.isolated(|| element_problems(txn, ledger, &element, None)));

            match checked {
                Some(Ok(checked)) => findings.add_counted(table, Ok(checked))?,
                _ => {
                    let problem = "the model leaves it out, and it cannot be checked without it; \
                                   put it back, or drop it";
                    findings.failed(table, problem)?;
                }
            }
        }
    }

    Ok(())
}

fn check_control_tables(
    engine: &Engine,
    txn: &Txn,
    ledger: &Ledger,
    history: HistoryProblems,
    findings: &mut Findings,
) -> Result<()> {
    let mut add = |table: &'static str, problems: Result<Vec<String>>| {
        let rows = checks::rows(txn, &Ident::built_in(table))?;
        findings.add_counted(table, problems.map(|problems| Checked { problems, rows }))
    };

    add("quarantine", quarantine_problems(txn, ledger))?;
    if txn.has_journal() {
        let damage = journal_problems(engine, txn, ledger);
        add(
            "journal",
            damage.map(|damage| [damage, history.of_journal].concat()),
        )?;
        if !history.of_positions.is_empty() {
            add("positions", Ok(history.of_positions))?;
        }
        add("restated_rows", restated_rows_problems(txn, ledger))?;
    }
    Ok(())
}
