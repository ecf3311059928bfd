//! Reading the files of one input, one after the other.

use super::context::ReadContext;
use super::header::WantedColumns;
use super::read_file::read_file;
use super::sink::Sink;
use crate::error::{Error, Result};
use crate::index::{ColumnIndex, InputIndex};
use crate::model::{Column, Source};

/// Gives the lines of the input's files to the sinks. Returns the source's columns that any of the
/// files has.
pub fn read_input<S: Sink>(
    context: &ReadContext,
    input: InputIndex,
    wanted: &WantedColumns,
    sinks: &mut [S],
) -> Result<Vec<ColumnIndex>> {
    let all_files = context.files.iter_enumerated();
    let mut files = all_files.filter(|(_, file)| file.input == input);

    let Some((first_index, first_file)) = files.next() else {
        return Ok(Vec::new());
    };
    let mut known = read_file(context, first_index, wanted, sinks)?;

    for (index, file) in files {
        let columns = read_file(context, index, wanted, sinks)?;

        if let Some(column) = required_in_only_one(context.source, &known, &columns) {
            return Err(Error::unreadable(format!(
                "only one of {} and {} has `{}`; give an input's files the same columns",
                first_file.name, file.name, column.name
            )));
        }

        for column in columns {
            if !known.contains(&column) {
                known.push(column);
            }
        }
    }

    Ok(known)
}

/// A column that is not optional, and that one of two files has and the other lacks.
fn required_in_only_one<'a>(
    source: &'a Source,
    one: &[ColumnIndex],
    other: &[ColumnIndex],
) -> Option<&'a Column> {
    let mut columns = source.columns.iter_enumerated();
    let (_, column) = columns.find(|&(index, column)| {
        !column.optional
            && !source.may_lack_in_deletions(index)
            && one.contains(&index) != other.contains(&index)
    })?;

    Some(column)
}
