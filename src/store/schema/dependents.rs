//! Keeping the users' own views across a migration that must drop what they use.

use super::plan::Plan;
use crate::error::{Error, Result, list};
use crate::model::{Ident, Validity};
use crate::store::received::{Decode, Received};
use crate::store::sql::Sql;
use crate::store::txn::Txn;
use crate::value::Type;

/// The end of a migration's note that it makes a user's view again. The view may then give other results, since
/// text sorts differently from a number, and a decimal divides differently from an integer.
pub const REMADE_VIEW: &str = "again; check that it means the same with the new types";

/// What a migration drops or retypes.
#[derive(Default)]
pub struct Changed {
    /// Views and functions.
    pub views: Vec<Ident>,
    /// With no column, the whole table.
    pub columns: Vec<(Ident, Option<String>)>,
}

/// A row of `sql/dependent_views.sql`.
struct Dependent {
    name: String,
    /// Why it cannot be made again.
    obstacle: Option<String>,
    /// There is none for one of rawvault's own views.
    drop: Option<String>,
    restore: String,
}

impl Decode for Dependent {
    fn decode(row: &mut Received) -> Result<Self> {
        Ok(Dependent {
            name: row.take()?,
            obstacle: row.take()?,
            drop: row.take()?,
            restore: row.take()?,
        })
    }
}

/// The names of the users' own objects that use a table or its views.
pub fn of_table(txn: &Txn, table: &Ident) -> Result<Vec<String>> {
    let changed = Changed {
        views: Vec::from(
            ["_current", "_history", "_as_of", Validity::FUNCTION_SUFFIX]
                .map(|suffix| table.affixed("", suffix)),
        ),
        columns: vec![(table.clone(), None)],
    };

    let dependents = find(txn, &changed)?.into_iter();
    let users = dependents.filter(|dependent| dependent.drop.is_some());
    Ok(users.map(|dependent| dependent.name).collect())
}

fn find(txn: &Txn, changed: &Changed) -> Result<Vec<Dependent>> {
    txn.all(&sql!(
        file "dependent_views",
        views = Sql::array(Type::Text, &changed.views),
        tables = Sql::array(Type::Text, changed.columns.iter().map(|(table, _)| table)),
        columns = Sql::array(Type::Text, changed.columns.iter().map(|(_, column)| column.as_deref().unwrap_or("")))
    ))
}

/// Has the plan drop the users' views that are in its way first, and make them again last.
pub fn keep(txn: &Txn, changed: &Changed, plan: &mut Plan) -> Result<()> {
    if changed.views.is_empty() && changed.columns.is_empty() {
        return Ok(());
    }

    let dependents = find(txn, changed)?;

    let describe = |dependent: &Dependent| {
        Some(format!(
            "{} ({})",
            dependent.name,
            dependent.obstacle.as_ref()?
        ))
    };
    let lost: Vec<String> = dependents.iter().filter_map(describe).collect();
    if !lost.is_empty() {
        return Err(Error::usage(format!(
            "the migration must drop, and cannot make again: {}; drop that first, and make it \
             again afterwards",
            list(lost)
        )));
    }

    // The server has written these statements, from its own catalog.
    for Dependent {
        name,
        drop,
        restore,
        ..
    } in dependents
    {
        let restore = Sql::users(&restore, Vec::new());
        if let Some(drop) = drop {
            plan.users_views.push((name.clone(), restore.clone()));
            plan.phases.prepare.insert(0, Sql::users(&drop, Vec::new()));
            plan.changes.push(format!("make {name} {REMADE_VIEW}"));
        }
        plan.phases.finish.push(restore);
    }
    Ok(())
}
