//! What kind of event a row of a change stream is.

use crate::model::{Element, OperationWords, Source, Storage, Stream, Tie};
use crate::value::{Line, Row, means_false};

/// What change streams call an insert, or a row of their first full copy.
const USUAL_INSERTS: [&str; 9] = [
    "i", "c", "r", "ins", "insert", "inserted", "create", "read", "snapshot",
];
const USUAL_UPDATES: [&str; 5] = ["u", "upd", "update", "updated", "upsert"];

/// In the order in which events with one position are taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum EventKind {
    /// The table was emptied.
    Truncate,
    /// The row as it was before an update.
    BeforeImage,
    Delete,
    /// The row was inserted or updated.
    Upsert,
}

impl EventKind {
    /// In the order of their numbers.
    pub const ALL: [EventKind; 4] = [
        EventKind::Truncate,
        EventKind::BeforeImage,
        EventKind::Delete,
        EventKind::Upsert,
    ];
}

/// Returns `None` if the row's operation is not known.
#[inline]
pub fn event_kind(stream: &Stream, row: &Row) -> Option<EventKind> {
    let mark = stream
        .deleted_if_set
        .map_or("", |column| row.text(column).trim());
    if marks_deletion(mark) {
        return Some(EventKind::Delete);
    }

    match stream.operation.and_then(|column| row.get(column)) {
        Some(word) => kind_of_word(word.trim(), &stream.words),
        None => Some(EventKind::Upsert),
    }
}

/// Tools write "not deleted" as false, as a zero such as `0.0` or `0000-00-00`, or as a word for NULL.
fn marks_deletion(mark: &str) -> bool {
    let is_zero = mark.bytes().all(|byte| b"0.,-: ".contains(&byte));
    !is_zero && !means_false(mark) && !is_among(mark, &["null", "none", "nan", "nat"])
}

/// Some tools name a deleted row only by its old key. This gives such a line its key.
#[inline]
pub fn take_old_key(source: &Source, line: &mut Line) {
    for part in source.old_key() {
        let lacks_part = line.row.get(part.column).is_none() && line.can_read([part.column]);
        if lacks_part && kind_of_row(source, &line.row) == EventKind::Delete {
            let old = line.row.get(part.old).map(String::from);
            line.row.set(part.column, old.as_deref());
        }
    }
}

/// The kind of a row of any source that a load has accepted.
pub fn kind_of_row(source: &Source, row: &Row) -> EventKind {
    let kind = source.stream().and_then(|stream| event_kind(stream, row));

    kind.unwrap_or(EventKind::Upsert)
}

/// Whether a row gives new values to one that may exist. An insert has nothing before it.
pub fn may_be_update(source: &Source, row: &Row) -> bool {
    let word = operation_word(source, row);
    kind_of_row(source, row) == EventKind::Upsert && !is_among(word, &USUAL_INSERTS)
}

/// Whether a row's operation is a usual word for an update. Any other upsert may be an insert.
pub fn is_surely_update(source: &Source, row: &Row) -> bool {
    let word = operation_word(source, row);
    is_among(word, &USUAL_UPDATES) && !word.eq_ignore_ascii_case("upsert")
}

/// The text in the operation's column. It is empty if the source has no such column.
fn operation_word<'r>(source: &Source, row: &'r Row) -> &'r str {
    let column = source.stream().and_then(|stream| stream.operation);
    column.map_or("", |column| row.text(column).trim())
}

#[inline]
fn is_among(word: &str, words: &[impl AsRef<str>]) -> bool {
    words
        .iter()
        .any(|listed| listed.as_ref().eq_ignore_ascii_case(word))
}

#[inline]
fn kind_of_word(word: &str, listed: &OperationWords) -> Option<EventKind> {
    let is_in = |words: &[String]| is_among(word, words);
    let is_usual = || is_among(word, &USUAL_UPDATES) || is_among(word, &USUAL_INSERTS);

    if is_in(&listed.delete) {
        Some(EventKind::Delete)
    } else if is_in(&listed.truncate) {
        Some(EventKind::Truncate)
    } else if is_in(&listed.before) {
        Some(EventKind::BeforeImage)
    } else if is_in(&listed.upsert) || is_usual() {
        Some(EventKind::Upsert)
    } else {
        None
    }
}

/// Whether a deletion that has only the row's identity names a key of this element.
pub fn deletes_from(source: &Source, element: &Element) -> bool {
    element.storage() == Storage::Versions
        && element.traits().notices_absence
        && source.tie(element) == Tie::Same
}

/// Whether an event ends the element's rows that the source's row gave before, and that can be
/// found only by searching the table for its identity.
pub fn is_covered_by_events(source: &Source, element: &Element) -> bool {
    element.traits().notices_absence
        && source.tie(element) != Tie::Shared
        && !deletes_from(source, element)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_listed_and_usual_operations_have_a_meaning() {
        let listed = OperationWords {
            delete: vec!["X".into(), "R".into()],
            upsert: vec!["4".into()],
            ..OperationWords::default()
        };

        assert_eq!(kind_of_word("x", &listed), Some(EventKind::Delete));
        assert_eq!(kind_of_word("r", &listed), Some(EventKind::Delete));
        assert_eq!(kind_of_word("4", &listed), Some(EventKind::Upsert));
        assert_eq!(kind_of_word("Update", &listed), Some(EventKind::Upsert));
        assert_eq!(kind_of_word("DELETE", &listed), None);
        assert_eq!(kind_of_word("REMOVE", &listed), None);
    }
}
