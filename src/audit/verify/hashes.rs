//! Computing each stored row's hash key and hashdiff again.

use std::collections::BTreeSet;

use super::findings::MOST_NAMED;
use crate::hash::{HashKey, Hashdiff, Hasher};
use crate::ledger::LoadId;
use crate::model::Element;
use crate::store::TechnicalColumns;
use crate::value::Fields;

const WRONG_KEY: &str = "the hash key does not fit the business key";
const WRONG_HASHDIFF: &str = "the hashdiff does not fit the columns";
const WRONG_SET_HASHDIFF: &str = "the hashdiff does not fit the set's rows";

/// A row whose stored hash is not the one that its values give.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Mismatch {
    pub problem: &'static str,
    pub key: HashKey,
    pub load_id: LoadId,
}

/// Takes a table's rows. Those of a multi-active set must come one after the other.
pub struct HashCheck<'a> {
    element: &'a Element,
    hasher: Hasher,
    open_set: Option<Set>,
    mismatches: BTreeSet<Mismatch>,
}

/// One version of a key in a multi-active satellite. Its rows all store the whole set's hashdiff.
struct Set {
    first_row: TechnicalColumns,
    members: Vec<Hashdiff>,
}

impl Set {
    fn includes(&self, row: &TechnicalColumns) -> bool {
        let first = &self.first_row;

        first.key == row.key && first.ldts == row.ldts && first.seq == row.seq
    }
}

impl<'a> HashCheck<'a> {
    pub fn new(element: &'a Element) -> Self {
        HashCheck {
            element,
            hasher: Hasher::default(),
            open_set: None,
            mismatches: BTreeSet::new(),
        }
    }

    pub fn row(&mut self, row: &TechnicalColumns, fields: Fields) {
        let element = self.element;

        // A satellite does not store its business key. Its hash key is checked in its parent.
        if element.parent().is_none() && self.hasher.key(element, fields) != Some(row.key) {
            self.report(WRONG_KEY, row);
        }
        if !element.storage().has_hashdiff() {
            return;
        }

        let hashdiff = self.hasher.hashdiff(element, fields);
        if element.traits().has_members {
            self.add_member(row, hashdiff);
        } else if hashdiff != row.hashdiff {
            self.report(WRONG_HASHDIFF, row);
        }
    }

    /// The first few mismatches.
    pub fn finish(mut self) -> BTreeSet<Mismatch> {
        self.close_set();
        self.mismatches
    }

    fn add_member(&mut self, row: &TechnicalColumns, hashdiff: Hashdiff) {
        if self.open_set.as_ref().is_some_and(|set| !set.includes(row)) {
            self.close_set();
        }
        if row.deleted {
            return;
        }

        let set = self.open_set.get_or_insert_with(|| Set {
            first_row: row.clone(),
            members: Vec::new(),
        });
        set.members.push(hashdiff);
    }

    fn close_set(&mut self) {
        let Some(mut set) = self.open_set.take() else {
            return;
        };

        set.members.sort();
        if Hasher::set(set.members.into_iter()) != set.first_row.hashdiff {
            self.report(WRONG_SET_HASHDIFF, &set.first_row);
        }
    }

    fn report(&mut self, problem: &'static str, row: &TechnicalColumns) {
        if self.mismatches.len() < MOST_NAMED {
            self.mismatches.insert(Mismatch {
                problem,
                key: row.key,
                load_id: row.load_id,
            });
        }
    }
}
