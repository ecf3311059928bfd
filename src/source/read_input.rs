//! Reading the files of one input, one after the other.

use super::context::ReadContext;
use super::header::WantedColumns;
use super::read_file::{FileColumns, read_file};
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
    let mut known = Vec::new();
    let mut first: Option<(&str, Vec<ColumnIndex>)> = None;
    for (index, file) in all_files.filter(|(_, file)| file.input == input) {
        let Some(FileColumns { columns, are_all }) = read_file(context, index, wanted, sinks)?
        else {
            continue;
        };

        if are_all {
            let (first_name, first_columns) = first.get_or_insert((&file.name, columns.clone()));
            if let Some(column) = required_in_only_one(context.source, first_columns, &columns) {
                return Err(Error::unreadable(format!(
                    "only one of {first_name} and {} has `{}`; give an input's files the same columns",
                    file.name, column.name
                )));
            }
        }
        known.extend(columns);
    }

    known.sort_unstable();
    known.dedup();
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
