//! The values of `--window` and `--scope`.

use jiff::tz::TimeZone;

use super::trimming::key_part;
use crate::index::ColumnIndex;
use crate::model::{HashKeys, Source};
use crate::value::{Invalid, Spelling};

/// A flag's value as a column's canonical text. An empty one is NULL.
pub fn flag_value(
    source: &Source,
    hash_keys: Option<HashKeys>,
    column: ColumnIndex,
    text: &str,
) -> Result<Option<String>, Invalid> {
    let column = &source.columns[column];
    let Some(text) = key_part(column, hash_keys, text) else {
        return Ok(None);
    };

    let zone = source.timezone.clone().unwrap_or(TimeZone::UTC);
    let spelling = Spelling {
        zone: Some(&zone),
        ..Spelling::default()
    };

    let mut canonical = String::new();
    column.ty.parse(&text, spelling, &mut canonical)?;
    Ok(Some(canonical))
}
