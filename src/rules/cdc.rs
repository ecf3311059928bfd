//! Deletions in a stream of changes (change data capture, or CDC).

use crate::model::{Delivery, Element, Source};
use crate::value::Row;

/// What change streams call a deletion. Loading one as an update would keep its key alive unseen.
const USUAL_DELETIONS: [&str; 4] = ["d", "del", "delete", "deleted"];

/// What a value of the operation's column means.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Meaning {
    Upsert,
    Deletion,
    /// It looks like a deletion, and the model does not list it as one.
    UnlistedDeletion,
}

/// `deletions` are the values that the model lists.
#[inline]
pub fn meaning(value: &str, deletions: &[String]) -> Meaning {
    let is_value = |word: &str| word.eq_ignore_ascii_case(value);

    if deletions.iter().any(|word| is_value(word)) {
        Meaning::Deletion
    } else if USUAL_DELETIONS.into_iter().any(is_value) {
        Meaning::UnlistedDeletion
    } else {
        Meaning::Upsert
    }
}

pub fn is_deletion(source: &Source, row: &Row) -> bool {
    match &source.delivery {
        Delivery::Cdc { column, delete, .. } => {
            meaning(row.text(*column).trim(), delete) == Meaning::Deletion
        }
        Delivery::Snapshot | Delivery::Delta => false,
    }
}

/// Whether the source's deletions end keys of this element. They name a key of `operation.of`, and
/// so end the rows that hang on that key.
pub fn deletes_from(source: &Source, element: &Element) -> bool {
    let Delivery::Cdc { of: Some(of), .. } = &source.delivery else {
        return false;
    };

    of.table == element.keyed().table && element.traits().notices_absence
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_deletion_that_the_model_does_not_list_is_noticed() {
        let listed = ["X".to_owned()];

        assert_eq!(meaning("x", &listed), Meaning::Deletion);
        assert_eq!(meaning("U", &listed), Meaning::Upsert);
        assert_eq!(meaning("DELETE", &listed), Meaning::UnlistedDeletion);
    }
}
