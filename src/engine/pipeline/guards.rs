//! Refusing a batch for what its comparison has shown.

use super::context::LoadContext;
use super::findings::Findings;
use super::shrink_guard;
use super::staged_batch::StagedBatch;
use crate::error::{Error, Refusal, Result, count};
use crate::ledger::LoadId;
use crate::model::Element;
use crate::store::rows;

pub fn check_batch(context: &LoadContext, batch: &StagedBatch) -> Result<()> {
    shrink_guard::check_not_empty(context, &batch.statistics)?;

    match batch.findings.revived {
        Some((load, origin)) => {
            let row = format!("the row of {}", context.place(origin));
            Err(out_of_series(context, load, "the stream".into(), row))
        }
        None => Ok(()),
    }
}

pub fn check_table(context: &LoadContext, element: &Element, findings: &Findings) -> Result<()> {
    check_not_behind(context, element, findings)?;

    if let Some((load, key)) = findings.overwritten {
        let key = rows::describe(context.txn, element, key)?;
        return Err(out_of_series(context, load, element.table.to_string(), key));
    }

    if findings.lacking_rows > 0 {
        context.note(format!(
            "the snapshot lacks {} of {}, which a transactional link keeps; if rows can change or \
             vanish, make it a counter link",
            count(findings.lacking_rows, "row"),
            element.table
        ));
    }
    Ok(())
}

fn check_not_behind(context: &LoadContext, element: &Element, findings: &Findings) -> Result<()> {
    let Some(stored) = findings.behind else {
        return Ok(());
    };

    Err(Refusal::BehindKey {
        table: element.table.to_string(),
        key: rows::describe(context.txn, element, stored.key)?,
        stored_ldts: stored.ldts.to_string(),
        ldts: context.ldts.to_string(),
    }
    .into())
}

fn out_of_series(context: &LoadContext, later_load: LoadId, table: String, key: String) -> Error {
    let later_files = context.guards().later_files;

    Refusal::OutOfSeries {
        files: context.files.to_vec(),
        later_files: later_files.map_or_else(Vec::new, |later| later.files_of(later_load)),
        table,
        key,
    }
    .into()
}
