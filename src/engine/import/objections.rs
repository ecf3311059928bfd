//! The words for rows that are no history.

use super::stage::{StagedImportRow, place};
use crate::engine::rows::TableRow;
use crate::model::Element;
use crate::rules::grouping;
use crate::rules::import::Objection;
use crate::source::Faults;
use crate::spill::Record;
use crate::value::Fields;

/// Returns the row at fault, and the words for it.
pub fn explain(
    element: &Element,
    group: &[StagedImportRow],
    objection: Objection,
) -> (usize, String) {
    let named = |row: usize| {
        let staged = &group[row];
        format!("{} of {}", place(staged.origin), staged.row.technical.ldts)
    };

    let (row, problem) = match objection {
        Objection::SameInstant { row, other } => (
            row,
            format!(
                "differs from {} at the same instant; keep one, or date them apart",
                named(other)
            ),
        ),
        Objection::Overlap { row, other } => (
            row,
            format!(
                "overlaps {}; end the earlier where the later starts",
                named(other)
            ),
        ),
        Objection::EndsBeforeStart { row } => (
            row,
            "ends before it starts; correct its `dbt_valid_to`".into(),
        ),
        Objection::ChangedTransaction { row, other } => (
            row,
            format!(
                "has other values than {}, and a transaction never changes; keep one",
                named(other)
            ),
        ),
        Objection::NegativeBalance { row, balance } => (
            row,
            format!(
                "has the negative balance {balance} then; give the records that it takes back too"
            ),
        ),
        Objection::HugeBalance { row } => (
            row,
            "has a balance that no counter can hold; correct its counters".into(),
        ),
        Objection::OrderOfNoVersion { row } => (
            row,
            "deletes a key that has no version, so its `order_by` cannot be kept; \
             leave the row out, and load it as a deletion afterwards"
                .into(),
        ),
        Objection::SecondPartner { row, other } => (
            row,
            format!(
                "overlaps {}, which has the same driving key; end that by a row with `deleted`",
                named(other)
            ),
        ),
    };

    let TableRow { technical, fields } = &group[row].row;
    let key = element.describe_key(fields);
    (row, format!("{key} at {} {problem}", technical.ldts))
}

/// Adds a fault if two business keys share a hash key, as they can under another tool's `hash_keys`.
pub fn note_collision(
    element: &Element,
    staged: &[StagedImportRow],
    stored: &[Record],
    faults: &mut Faults,
) {
    let identity =
        |row: &TableRow| grouping::identity(element, &row.technical.roles, Fields::of(&row.fields));
    let stored = stored.first().map(|record| TableRow::read(element, record));
    let Some(first) = stored.as_ref().or(staged.first().map(|staged| &staged.row)) else {
        return;
    };

    if let Some(other) = staged
        .iter()
        .find(|other| identity(&other.row) != identity(first))
    {
        let key = element.describe_key(&other.row.fields);
        let table = &element.table;
        faults.add(other.origin, || {
            format!("{key} has the same hash key in {table} as another key, by `hash_keys`; change one of them")
        });
    }
}
