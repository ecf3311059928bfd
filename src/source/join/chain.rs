//! All joins of one input: which input gives which column, and in what order they are read.

use typed_index_collections::TiVec;

use super::merge::{RightSide, merge};
use super::side::{Side, spill_side};
use crate::error::{Error, Result};
use crate::index::{ColumnIndex, InputIndex};
use crate::model::{Join, Source};
use crate::source::context::ReadContext;
use crate::source::header::{Need, WantedColumns};
use crate::source::read_input::read_input;
use crate::source::sink::Sink;

/// Gives the lines of the input `root` to the sinks, joined to all that the model joins it to.
pub fn read_joined<S: Sink>(
    context: &ReadContext,
    root: InputIndex,
    sinks: &mut [S],
) -> Result<()> {
    let all_joins = context.source.joins.iter();
    let joins: Vec<&Join> = all_joins.filter(|join| join.left == root).collect();
    let mut providers = Providers::new(context.source, root, &joins);

    // The right sides come first, since the root must have whatever they lack.
    let mut right_sides = Vec::new();
    for join in &joins {
        right_sides.push(read_right_side(context, join, &mut providers)?);
    }

    let wanted = wanted_of(context, root, |column| providers.need_of_root(column));
    let Some((first, later)) = right_sides.split_first() else {
        read_input(context, root, &wanted, sinks)?;
        return Ok(());
    };

    let (mut left, root_columns) = spill_side(context, first.join, Side::Left, |writers| {
        read_input(context, root, &wanted, writers)
    })?;
    providers.check_root(&root_columns)?;

    // Each join but the last spills its lines again, as the left side of the next.
    let mut right = first;
    for next in later {
        let (joined, ()) = spill_side(context, next.join, Side::Left, |writers| {
            merge(context, &left, right, writers)
        })?;
        left = joined;
        right = next;
    }

    merge(context, &left, right, sinks)
}

fn read_right_side<'a>(
    context: &'a ReadContext,
    join: &'a Join,
    providers: &mut Providers,
) -> Result<RightSide<'a>> {
    let wanted = wanted_of(context, join.right, |column| {
        providers.need_of_right(join, column)
    });
    let (lines, mut columns) = spill_side(context, join, Side::Right, |writers| {
        read_input(context, join.right, &wanted, writers)
    })?;

    columns.retain(|column| !join.on.contains(column));
    providers.add_right(join.right, &columns)?;

    Ok(RightSide {
        join,
        lines,
        columns,
    })
}

fn wanted_of<'a>(
    context: &ReadContext<'a>,
    input: InputIndex,
    need: impl Fn(ColumnIndex) -> Need,
) -> WantedColumns<'a> {
    let source = context.source;
    let memory = context.workspace.memory;

    WantedColumns::new(source, &source.inputs[input], memory, need)
}

/// Which of the joined inputs gives each column. Their headers decide, unless the model does.
struct Providers<'a> {
    source: &'a Source,
    root: InputIndex,
    /// The root and its right sides.
    inputs: Vec<InputIndex>,
    /// For each column, the right side that has been found to give it.
    right_side_of: TiVec<ColumnIndex, Option<InputIndex>>,
}

impl<'a> Providers<'a> {
    fn new(source: &'a Source, root: InputIndex, joins: &[&Join]) -> Self {
        Providers {
            source,
            root,
            inputs: joins.iter().map(|join| join.right).chain([root]).collect(),
            right_side_of: vec![None; source.columns.len()].into(),
        }
    }

    /// The input that the model takes a column from, if it names one of these.
    fn chosen(&self, column: ColumnIndex) -> Option<InputIndex> {
        let chosen = self.source.columns[column].input;

        chosen.filter(|input| self.inputs.contains(input))
    }

    fn declared_need(&self, column: ColumnIndex) -> Need {
        let source = self.source;

        if source.columns[column].optional {
            Need::Optional
        } else if source.may_lack_in_deletions(column) {
            Need::UnlessDeleted
        } else {
            Need::Required
        }
    }

    fn need_of_right(&self, join: &Join, column: ColumnIndex) -> Need {
        if join.on.contains(&column) {
            return Need::Required;
        }

        match self.chosen(column) {
            Some(input) if input == join.right => self.declared_need(column),
            Some(_) => Need::Ignored,
            None => Need::Optional,
        }
    }

    fn need_of_root(&self, column: ColumnIndex) -> Need {
        if self.right_side_of[column].is_none() {
            return self.declared_need(column);
        }

        match self.chosen(column) {
            Some(input) if input != self.root => Need::Ignored,
            // It is looked for only to find out whether two inputs have it.
            _ => Need::Optional,
        }
    }

    fn add_right(&mut self, input: InputIndex, columns: &[ColumnIndex]) -> Result<()> {
        for &column in columns {
            if let Some(earlier) = self.right_side_of[column].replace(input) {
                return Err(self.given_twice(column, earlier, input));
            }
        }
        Ok(())
    }

    fn check_root(&self, columns: &[ColumnIndex]) -> Result<()> {
        for &column in columns {
            if let Some(right) = self.right_side_of[column] {
                return Err(self.given_twice(column, self.root, right));
            }
        }
        Ok(())
    }

    fn given_twice(&self, column: ColumnIndex, first: InputIndex, second: InputIndex) -> Error {
        let column = &self.source.columns[column].name;
        let first = &self.source.inputs[first].name;
        let second = &self.source.inputs[second].name;

        Error::usage(format!(
            "the joined inputs `{first}` and `{second}` both have `{column}`; say which to take \
             by `{column}: {{ input: {first} }}`, or join `on` it"
        ))
    }
}
