//! Checking that the loaded files still have the bytes that were loaded.

use std::collections::{BTreeMap, BTreeSet};

use super::findings::{FAILED, Findings};
use crate::answer::{Answer, Heading};
use crate::audit::against::against;
use crate::engine::delivery::Opener;
use crate::engine::{Batch, Engine};
use crate::error::{Result, count};
use crate::ledger::{Entry, InputRecord, Ledger, Settlement};
use crate::source::location::from_folder;
use crate::source::pattern::Variables;
use crate::value::Row;

/// The journal has what a file's bytes gave, and the other checks hold the tables against that. So
/// only a file whose bytes have changed is compared row by row.
pub fn check_files(engine: &Engine, ledger: &Ledger, findings: &mut Findings) -> Result<()> {
    let model = engine.model();

    // A path that was loaded again and again can only have its last bytes.
    let mut newest: BTreeMap<&str, (&Entry, &InputRecord)> = BTreeMap::new();
    for Settlement { load, inputs, .. } in ledger
        .settlements()
        .filter(|settled| !settled.is_undone && !ledger.is_before_purge(settled.load))
    {
        for input in inputs {
            newest.extend(input.file.as_deref().map(|path| (path, (load, input))));
        }
    }

    let variables = Variables::default();
    let mut problems = Vec::new();
    let mut gone = Vec::new();
    let mut changed_loads = BTreeSet::new();
    for (&path, &(load, input)) in &newest {
        let full_path = from_folder(&model.folder, path);
        let Ok(source) = model.source(&load.source) else {
            gone.push(path);
            continue;
        };
        let Some(index) = source
            .inputs
            .position(|declared| *declared.name == input.input)
        else {
            gone.push(path);
            continue;
        };

        let opener = Opener::new(model, source, &variables);
        if opener
            .has(index, &full_path)
            .is_ok_and(|is_there| !is_there)
        {
            gone.push(path);
            continue;
        }

        let file = opener.open(index, &full_path);
        match file.and_then(|file| file.record(&input.input)) {
            Err(error) => problems.push(error.to_string()),
            // A retry may have had other bytes for the same rows, so the bytes of the first load pass too.
            Ok(now)
                if now.has_bytes_of(input)
                    || load.inputs.iter().any(|first| now.has_bytes_of(first)) => {}
            Ok(_) => {
                problems.push(format!(
                    "{path} has changed since {} read it; restore the file, or load it with --replace",
                    load.describe()
                ));

                if changed_loads.insert(load.load_id) {
                    problems.extend(differing_rows(engine, load));
                }
            }
        }
    }

    let checked = count((newest.len() - gone.len()) as u64, "file");
    findings.add("files", Ok(problems), &checked)?;
    if let Some(first) = gone.first() {
        let detail = format!(
            "{} no longer there, such as {first}",
            count(gone.len() as u64, "file")
        );
        findings.skipped("files", &[detail])?;
    }
    Ok(())
}

/// What `verify --against` says of a load's files.
fn differing_rows(engine: &Engine, load: &Entry) -> Vec<String> {
    let mut batch = Batch::new().ldts(load.ldts);
    for input in &load.inputs {
        if let Some(path) = &input.file {
            batch = batch.input(&input.input, from_folder(&engine.model().folder, path));
        }
    }

    let mut failures = Failures::default();
    match against(engine, &load.source, &batch, &mut failures) {
        Err(error) if !error.is_failed_check() => {
            vec![error.to_string()]
        }
        _ => failures.0,
    }
}

#[derive(Default)]
struct Failures(Vec<String>);

impl Answer for Failures {
    fn begin(&mut self, _: &[Heading]) -> Result<()> {
        Ok(())
    }

    fn row(&mut self, finding: &Row) -> Result<()> {
        if let [Some(table), Some(FAILED), Some(detail)] = Vec::from_iter(finding.iter())[..] {
            self.0.push(format!("{table}: {detail}"));
        }
        Ok(())
    }
}
