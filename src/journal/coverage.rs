//! A batch's window and added scopes, as values of today's types.

use crate::error::{Refusal, Result, quoted};
use crate::index::ColumnIndex;
use crate::ledger::{Coverage, LoadId};
use crate::model::{Column, HashKeys, Source};
use crate::source::{flag_value, retype};
use crate::value::Type;

/// Reads each value of a load's coverage again, as if it were given to `--window` or `--scope` today. `source` has the
/// rules of that load. A scope that `was_text` was spelled as in the files, and is read as those are.
pub fn coverage_today(
    source: &Source,
    hash_keys: Option<HashKeys>,
    load: LoadId,
    stored: &Coverage,
    was_text: impl Fn(ColumnIndex) -> bool,
) -> Result<Coverage> {
    let read_again = |column: ColumnIndex, value: &mut Option<String>| -> Result<()> {
        let Some(text) = value else {
            return Ok(());
        };

        let today = if was_text(column) && source.columns[column].ty != Type::Text {
            retype(source, column, Type::Text, text)
        } else {
            flag_value(source, hash_keys, column, text)
        };
        *value = today.map_err(|_| {
            let Column { name, ty, .. } = &source.columns[column];
            Refusal::Unanswerable(format!(
                "load {load} has {} in its window or scope, which is no {ty}; give `{name}` its earlier type again, or undo that load first",
                quoted(text)
            ))
        })?;
        Ok(())
    };
    let mut coverage = stored.clone();

    if let Some(window) = source.rules.window {
        read_again(window.column, &mut coverage.from)?;
        read_again(window.column, &mut coverage.to)?;

        for period in std::mem::take(&mut coverage.periods) {
            let mut start = Some(period);
            read_again(window.column, &mut start)?;
            coverage.periods.extend(start);
        }
    }
    for scope in &mut coverage.added {
        for (&column, value) in source.rules.scope.iter().zip(scope) {
            read_again(column, value)?;
        }
    }
    Ok(coverage)
}
