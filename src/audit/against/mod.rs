//! Reconciling a file with the vault, value by value. No stored hashdiff is trusted.

mod differences;
mod file;
mod listing;
mod record;
mod vault;

use super::check_started;
use super::verify::Findings;
use crate::answer::Answer;
use crate::error::Result;
use crate::load::{Batch, Loader, Route};
use crate::model::{Element, Kind};
use crate::stage::Stage;
use crate::store::ledger;
use crate::value::Ldts;
use differences::Comparison;
use vault::Vault;

/// Compares with the vault as of the batch's date, if it has one, and else as it is now.
pub fn against(loader: &Loader, source: &str, batch: &Batch, out: &mut dyn Answer) -> Result<()> {
    let model = &loader.store.model;
    let source = model.source(source)?;
    let txn = loader.store.read()?;
    let ledger = ledger::all(&txn)?;

    let (mut blobs, at) = batch.open(model, source)?;
    let newest = ledger.live().rfind(|load| load.source == *source.name && at.is_none_or(|at| load.ldts <= at));
    let ldts = at.or(newest.map(|load| load.ldts)).unwrap_or(Ldts::GHOST);
    let own_load = newest.filter(|load| load.ldts == ldts);
    loader.run_queries(&txn, source, batch, ldts, &mut blobs)?;
    let reach = match own_load {
        Some(load) if batch.window.is_none() && source.window.is_some() => load.reach.clone(),
        _ => batch.reach(model, source, ldts)?,
    };

    // A tracking satellite holds no values, so one that was added later need not stop the comparison.
    let is_compared = |element: &Element| element.kind != Kind::Tracking || check_started(&ledger, element, at).is_ok();
    let route = Route::direct(model, source, is_compared);
    for element in &route.targets {
        check_started(&ledger, element, at)?;
    }

    let stage = Stage::new(model, source, &loader.workspace, &blobs, &|_, _| ());
    let (file_rows, summary) = file::read(&stage, &route, &reach)?;
    let vault = Vault { txn: &txn, ledger: &ledger, stage: &stage, reach: &reach, scopes: &summary.scopes, at };
    let loaded_at = own_load.and(at);

    let mut findings = Findings::new(out)?;
    for (&element, file_rows) in route.targets.iter().zip(&file_rows) {
        let mut comparison = Comparison::new(&stage, element, loaded_at);
        let compared =
            vault.read(element, file_rows).and_then(|stored_rows| comparison.compare(file_rows, &stored_rows));
        let differences = compared.map(|()| comparison.differences.lines(&stage, "differences"));

        findings.add(&element.table, differences, "")?;
        findings.skipped(&element.table, &comparison.stale.lines(&stage, "older rows"))?;
    }

    findings.skipped("window", &summary.before_window.lines(&stage, "rows before the window"))?;
    let bad_rows = summary.bad.lines(&stage, "bad rows");
    if !bad_rows.is_empty() {
        findings.add("quarantine", Ok(bad_rows), "")?;
    }
    findings.finish("the file and the vault differ")
}
