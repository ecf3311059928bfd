//! Checking that dimensions, PITs, bridges and summaries hold what the raw vault gives.

use super::findings::{Checked, MOST_NAMED};
use crate::Model;
use crate::engine::derived::{drifted_keys, due_instants};
use crate::error::Result;
use crate::model::{Dimension, PitOrBridge, Summary};
use crate::spill::Workspace;
use crate::store::answers::checks;
use crate::store::dimension::{actual_numbering, recorded_numbering, repeated_sks};
use crate::store::{Txn, instants, rows, summary};
use crate::value::Ldts;

pub fn dimension_problems(
    txn: &Txn,
    workspace: &Workspace,
    dimension: &Dimension,
) -> Result<Checked> {
    let mut problems = Vec::new();

    for key in drifted_keys(txn, workspace, dimension, MOST_NAMED)? {
        let key = rows::describe(txn, &dimension.hub, key)?;
        problems.push(format!("{key}: its rows have drifted from its satellites"));
    }

    for sk in repeated_sks(txn, dimension)? {
        problems.push(format!("{}={sk}: stands more than once", dimension.sk));
    }

    let (digest, rows) = actual_numbering(txn, dimension)?;
    if problems.is_empty()
        && recorded_numbering(txn, dimension)?.is_some_and(|recorded| recorded != digest)
    {
        problems.push(format!(
            "its surrogate keys (`{}`) were swapped or changed; restore the table from a backup, \
             since a rebuild takes them as they stand",
            dimension.sk
        ));
    }

    Ok(Checked { problems, rows })
}

pub fn summary_problems(txn: &Txn, summary: &Summary) -> Result<Checked> {
    let mut problems = Vec::new();
    if !summary::is_right(txn, summary)? {
        problems.push(format!("its rows have drifted from {}", summary.link.table));
    }
    let rows = checks::rows(txn, &summary.table)?;
    Ok(Checked { problems, rows })
}

pub fn pit_or_bridge_problems(txn: &Txn, model: &Model, table: PitOrBridge) -> Result<Checked> {
    let due = due_instants(txn, model, table)?;
    let stored = instants::stored(txn, table)?;

    // An instant is wrong if it should have no rows, or other ones.
    let mut wrong: Vec<Ldts> = stored.difference(&due).copied().collect();
    for instant in due {
        if !instants::is_right(txn, table, instant)? {
            wrong.push(instant);
        }
    }

    let named = wrong.iter().take(MOST_NAMED);
    let problems =
        named.map(|instant| format!("as_of={instant}: its rows have drifted from the vault"));
    Ok(Checked {
        problems: problems.collect(),
        rows: checks::rows(txn, table.table())?,
    })
}
