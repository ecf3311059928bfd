//! Whether a table's views and functions still ask what rawvault made them ask.
//!
//! The server stores a view in its own words, which differ between its versions. So the view and the
//! query that it should have are both planned, and the plans are compared. That needs only a reader's
//! rights.

use crate::Model;
use crate::error::Result;
use crate::model::Ident;
use crate::store::schema::{Catalog, Definition, Views};
use crate::store::sql::Sql;
use crate::store::txn::Txn;

/// The names of a table's views and functions that were edited or dropped. It returns `None` if they are
/// from an older release or model, since the next migration renews those.
pub fn altered(
    txn: &Txn,
    model: &Model,
    catalog: &Catalog,
    table: &Ident,
) -> Result<Option<Vec<String>>> {
    let Some(shape) = catalog.shapes.get(&**table) else {
        return Ok(None);
    };
    let views = Views::of(model, table, &shape.shown, txn.topology);
    if views.digest() != shape.views {
        return Ok(None);
    }

    let mut altered = Vec::new();
    for definition in &views.definitions {
        // New statistics can change a plan between two looks, but hardly twice.
        let is_sound =
            catalog.has(&definition.name) && (agrees(txn, definition)? || agrees(txn, definition)?);

        if !is_sound {
            altered.push(definition.name.to_string());
        }
    }
    Ok(Some(altered))
}

fn agrees(txn: &Txn, definition: &Definition) -> Result<bool> {
    let Definition {
        name,
        query,
        arguments,
    } = definition;

    // A function in PL/pgSQL has no plan to show, and its text is stored as it is.
    if !txn.topology.inlines_functions() && arguments.is_some() {
        let body = format!(" begin return query\n{};\nend ", query.shown());
        let statement = sql!(
            "select exists (select from pg_proc where pronamespace = current_schema()::regnamespace and proname = {name} and prosrc = {body})",
            name = Sql::text(name),
            body = Sql::text(&body)
        );
        return txn.one(&statement);
    }

    let call = arguments
        .as_ref()
        .map(|arguments| sql!("({arguments})", arguments));
    let Ok(stored) = txn.isolated(|| plan(txn, &sql!("{name}{call}", name, call))) else {
        return Ok(false);
    };
    Ok(stored == plan(txn, &sql!("({query})", query))?)
}

fn plan(txn: &Txn, relation: &Sql) -> Result<Vec<String>> {
    let lines: Vec<String> = txn.all(&sql!(
        "explain (verbose, costs off) select * from {relation} checked",
        relation
    ))?;

    // Identifiers and numbers are taken out, since they differ between two plans of one query. A dump also
    // numbers the aliases anew, as in `s_1`.
    let pattern =
        r"Query Identifier.*|Node: .*|(Subplan |_result\(')\d+|([ (][a-z0-9]+)(?:_\d+)+(\.|$)";
    let numbers = regex_lite::Regex::new(pattern).expect("it is a valid pattern");

    Ok(lines
        .iter()
        .map(|line| numbers.replace_all(line, "$2$3").into())
        .collect())
}
