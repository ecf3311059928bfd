//! Whether an element can answer for an instant.

use crate::error::{Refusal, Result};
use crate::ledger::{Entry, Ledger};
use crate::model::Element;
use crate::value::Ldts;

/// Refuses a question about a time before the element was in the model. With no `at`, it is about
/// now.
///
/// An element that was added to a loaded vault has no rows for that time. An empty answer would
/// wrongly say that the source had none.
pub fn check_started(ledger: &Ledger, element: &Element, at: Option<Ldts>) -> Result<()> {
    let has_fed_it = |load: &&Entry| ledger.has_fed(load.load_id, &element.table);
    let first_load = ledger
        .standing()
        .filter(has_fed_it)
        .min_by_key(|load| load.first_ldts());
    let had_started = |instant: Ldts| first_load.is_some_and(|first| first.first_ldts() <= instant);

    let missed_no_earlier_load = ledger.missed(element).all(|load| had_started(load.ldts));
    let is_after_start = match at {
        Some(at) => had_started(at),
        None => first_load.is_some(),
    };
    if missed_no_earlier_load || is_after_start {
        return Ok(());
    }

    let start = match first_load {
        Some(load) => format!("load {} of {}", load.load_id, load.ldts),
        None => "the next load".into(),
    };
    let message = format!(
        "{} was added to a loaded vault and starts with {start}, so it cannot tell what was \
         before; `rawvault run --backfill {}` fills it from the old files",
        element.table, element.name
    );
    Err(Refusal::Unanswerable(message).into())
}
