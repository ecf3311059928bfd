//! Mistakes in the arguments that several questions take.

use crate::answer::Answer;
use crate::error::{Error, Refusal, Result, count};
use crate::value::Ldts;

pub fn check_order(from: Option<Ldts>, to: Option<Ldts>) -> Result<()> {
    if let Some(from) = from
        && let Some(to) = to
        && from > to
    {
        return Err(Error::usage(format!(
            "{} is after {}; give the earlier instant as --from",
            from.as_instant_or_day(),
            to.as_instant_or_day()
        )));
    }

    Ok(())
}

pub fn explain_division_by_zero(error: Error) -> Error {
    if !error.is_division_by_zero() {
        return error;
    }

    let message = "a division by zero in some row; sum the two sides apart, or leave those rows out by --where";
    Error::from(Refusal::Unanswerable(message.into())).caused_by(error)
}

/// Says how many rows `--where` has left out because it is neither true nor false of them.
pub fn note_undecided(rows: u64, out: &mut dyn Answer) {
    if rows > 0 {
        out.note(format!(
            "--where: {} left out, because the condition is NULL there; to have those, add `or COLUMN is null`",
            count(rows, "row")
        ));
    }
}
