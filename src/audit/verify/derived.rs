//! Checking that dimensions, PITs and bridges hold what the raw vault gives.

use super::findings::MOST_NAMED;
use crate::engine::derived::{drifted_keys, due_instants};
use crate::error::Result;
use crate::model::{Dimension, PitOrBridge};
use crate::spill::Workspace;
use crate::store::dimension::repeated_sks;
use crate::store::{Txn, instants, rows};
use crate::value::Ldts;

pub fn dimension_problems(
    txn: &Txn,
    workspace: &Workspace,
    dimension: &Dimension,
) -> Result<Vec<String>> {
    let mut problems = Vec::new();

    for key in drifted_keys(txn, workspace, dimension, MOST_NAMED)? {
        let key = rows::describe(txn, &dimension.hub, key)?;
        problems.push(format!("{key}: its rows have drifted from its satellites"));
    }

    for sk in repeated_sks(txn, dimension)? {
        problems.push(format!("{}={sk}: stands more than once", dimension.sk));
    }

    Ok(problems)
}

pub fn pit_or_bridge_problems(txn: &Txn, table: PitOrBridge) -> Result<Vec<String>> {
    let due = due_instants(txn, table)?;
    let stored = instants::stored(txn, table)?;

    // An instant is wrong if it should have no rows, or other ones.
    let mut wrong: Vec<Ldts> = stored.difference(&due).copied().collect();
    for instant in due {
        if !instants::is_right(txn, table, instant)? {
            wrong.push(instant);
        }
    }

    let named = wrong.iter().take(MOST_NAMED);
    Ok(named
        .map(|instant| format!("as_of={instant}: its rows have drifted from the vault"))
        .collect())
}
