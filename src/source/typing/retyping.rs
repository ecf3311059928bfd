//! Reading a journaled value as another type, in the way that a load would read it from a file.

use super::conventions::written_convention;
use super::trimming::trim;
use crate::index::ColumnIndex;
use crate::model::{Dialect, Source};
use crate::value::number::split_currency;
use crate::value::{Clue, Invalid, Spelling, Type};

/// The canonical text of a value that the journal has as the type `was`. It is `None` for NULL.
pub fn retype(
    source: &Source,
    index: ColumnIndex,
    was: Type,
    value: &str,
) -> Result<Option<String>, Invalid> {
    if source.inputs.is_empty() || source.derivation(index).is_some() {
        return retype_by(source, index, &Dialect::default(), was, value);
    }

    // The journal does not say which input a value has come from.
    let column = &source.columns[index];
    let inputs = source.inputs.iter_enumerated();
    let inputs = inputs.filter(|&(input, _)| column.input.is_none_or(|chosen| chosen == input));
    let mut readings = Vec::from_iter(
        inputs.map(|(_, input)| retype_by(source, index, &input.dialect, was, value)),
    );

    readings.dedup();
    match (readings.pop(), readings.is_empty()) {
        (Some(reading), true) => reading,
        _ => Err(
            "reads differently by the settings of the source's inputs; give them the same".into(),
        ),
    }
}

fn retype_by(
    source: &Source,
    index: ColumnIndex,
    dialect: &Dialect,
    was: Type,
    value: &str,
) -> Result<Option<String>, Invalid> {
    let column = &source.columns[index];
    let mut spelling = Spelling {
        zone: source.timezone.as_ref(),
        fold: source.ambiguous_time,
        ..Spelling::default()
    };

    // A date has been read by its format already. A number such as 20240131 has not.
    if column.ty.has_date() && !was.has_date() {
        spelling.format = column.format.as_deref().or(dialect.date_format.as_deref());
    } else if was == Type::Text {
        spelling.format = column.format.as_deref();
    }

    let mut text = trim(value);
    if text.is_empty() || column.means_null(dialect, text) {
        return Ok(None);
    }

    let amount = split_currency(text);
    if column.ty.is_number()
        && let Some((amount, _)) = &amount
    {
        text = amount;
    }

    if was == Type::Text {
        let written = written_convention(column, dialect);
        spelling.convention = match (column.ty.clue(text), written) {
            (Clue::Nothing, _) => None,
            (Clue::Shows(shown), Some(written)) if shown != written => {
                return Err(format!(
                    "has {}, and the model says {}",
                    shown.describe(),
                    written.describe()
                )
                .into());
            }
            (Clue::Shows(convention), _) | (Clue::Ambiguous, Some(convention)) => Some(convention),
            (Clue::Ambiguous, None) if spelling.format.is_some() => None,
            (Clue::Ambiguous, None) => {
                return Err(
                    "has two readings; give the source its `decimal` or `date_format`".into(),
                );
            }
        };
    }

    let mut canonical = String::new();
    if let Err(why) = column.parse(text, spelling, &mut canonical) {
        // A value that explains itself, as an ISO date does, needs no format.
        if spelling.format.take().is_none() || spelling.convention.is_some() {
            return Err(why);
        }
        canonical.clear();
        column
            .parse(text, spelling, &mut canonical)
            .map_err(|_| why)?;
    }
    Ok(Some(canonical))
}
