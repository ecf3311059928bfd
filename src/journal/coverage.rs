//! A batch's window and added scopes, as values of today's types.

use crate::error::{Refusal, Result, quoted};
use crate::index::ColumnIndex;
use crate::ledger::{Coverage, LoadId};
use crate::model::{HashKeys, Source};
use crate::source::flag_value;

/// Reads each value of a load's coverage again, as if it were given to `--window` or `--scope` today. `source` has the
/// rules of that load.
pub fn coverage_today(
    source: &Source,
    hash_keys: Option<HashKeys>,
    load: LoadId,
    stored: &Coverage,
) -> Result<Coverage> {
    let read_again = |column: ColumnIndex, value: &mut Option<String>| -> Result<()> {
        let Some(text) = value else {
            return Ok(());
        };

        *value = flag_value(source, hash_keys, column, text).map_err(|why| {
            Refusal::Unanswerable(format!(
                "load {load} has {} in its window or scope, which {why}; give `{}` its earlier type again",
                quoted(text),
                source.columns[column].name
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
