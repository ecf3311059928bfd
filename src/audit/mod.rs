//! The auditor's questions, in business keys. Each reads one snapshot of the vault, and writes nothing.

pub mod against;
pub mod balance;
pub mod diff;
pub mod export;
pub mod expression;
pub mod history;
pub mod report;
pub mod verify;

use crate::error::{Error, Result, suggest};
use crate::ledger::Ledger;
use crate::model::{Element, Visible};
use crate::value::Ldts;

/// An element that was added later knows nothing of the time before, which is not the same as knowing of no rows.
fn check_started(ledger: &Ledger, element: &Element, at: Option<Ldts>) -> Result<()> {
    let start = ledger
        .live()
        .filter(|load| ledger.fed(load.load_id).any(|table| *table == *element.table))
        .min_by_key(|load| load.ldts);
    if ledger.missed(element).all(|missed| start.is_some_and(|start| start.ldts <= missed.ldts))
        || start.is_some_and(|start| at.is_none_or(|at| start.ldts <= at))
    {
        return Ok(());
    }
    let start = start.map_or("the next load".into(), |load| format!("load {} of {}", load.load_id, load.ldts));
    Err(Error::refused(format!(
        "{} was added to a loaded vault and starts with {start}, so it cannot tell what was before; `rawvault run --backfill {}` fills it from the old files",
        element.table, element.name
    )))
}

/// The fields that a name stands for: a column, or the business key of a link's role.
fn fields(element: &Element, name: &str) -> Result<Vec<Visible>> {
    let (visible, roles, name) = (element.visible(), &element.keyed().roles, name.trim().to_lowercase());
    let names: Vec<_> = match roles
        .iter()
        .find(|role| *role.name == name)
        .filter(|_| visible.iter().all(|field| *field.name != name))
    {
        Some(role) => element.names(role.fields.clone()).map(|name| &**name).collect(),
        None => vec![&*name],
    };
    let known = || visible.iter().map(|field| &field.name).chain(roles.iter().map(|role| &role.name));
    let unknown = || Error::usage(format!("{} has no column `{name}`; {}", element.table, suggest(&name, known())));
    names.iter().map(|name| visible.iter().find(|field| *field.name == **name).cloned().ok_or_else(unknown)).collect()
}

fn check_order(from: Option<Ldts>, to: Option<Ldts>) -> Result<()> {
    match from.zip(to) {
        Some((from, to)) if from > to => {
            Err(Error::usage(format!("{from} is after {to}; give the earlier instant as --from")))
        }
        _ => Ok(()),
    }
}
