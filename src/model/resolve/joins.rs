//! The joins between a source's inputs.

use super::columns::{Columns, ONE_OF_THE_INPUTS};
use super::entry::Entry;
use crate::error::Result;
use crate::index::{ColumnIndex, InputIndex};
use crate::model::derive::Derive;
use crate::model::input::{Input, Join};
use crate::model::spec;
use crate::model::yaml::forms::Text;

pub fn resolve(
    entry: &Entry<spec::Source>,
    columns: &Columns,
    inputs: &[Input],
    derived: &[(ColumnIndex, Derive)],
) -> Result<Vec<Join>> {
    let file = entry.file;
    let Some(written) = &entry.spec.join else {
        return Ok(Vec::new());
    };

    let find_input = |name: &Text| {
        let names = inputs.iter().map(|input| &input.name);
        file.find(name, ONE_OF_THE_INPUTS, names).map(InputIndex)
    };

    let mut joins: Vec<Join> = Vec::new();
    for spec in written.iter() {
        let mut join = Join {
            left: find_input(&spec.left)?,
            right: find_input(&spec.right)?,
            on: columns.find_all(file.distinct(&spec.on)?)?,
            keeps_unmatched: spec.kind == spec::JoinKind::Left,
            drops_unmatched: spec.drop_unmatched,
            multiply: spec.multiply,
        };

        if let Some(problem) = problem(&join, &joins, derived) {
            return Err(file.error(spec, problem));
        }

        // An input that has been joined stands for the whole of what it was joined to.
        if let Some(earlier) = joins.iter().find(|earlier| earlier.right == join.left) {
            join.left = earlier.left;
        }
        joins.push(join);
    }

    Ok(joins)
}

fn problem(
    join: &Join,
    earlier: &[Join],
    derived: &[(ColumnIndex, Derive)],
) -> Option<&'static str> {
    let takes_right = |other: &Join| other.left == join.right || other.right == join.right;
    if join.left == join.right || earlier.iter().any(takes_right) {
        return Some(
            "this input is joined already; to join its rows again, list them as another input",
        );
    }

    if join.on.is_empty() || derived.iter().any(|(column, _)| join.on.contains(column)) {
        return Some(
            "`on` lists columns that both inputs have, and no derived ones; where a header \
             differs, map it under that input's `headers`",
        );
    }

    if join.keeps_unmatched && join.drops_unmatched {
        return Some(
            "a left join keeps rows that have no partner; remove `drop_unmatched`, or `kind: left`",
        );
    }

    None
}
