//! The first few of any number of remarks, in the order of the file.

use std::collections::BTreeSet;

use crate::engine::pipeline::LoadContext;
use crate::error::Result;
use crate::hash::HashKey;
use crate::index::Origin;
use crate::model::Element;
use crate::store::{Txn, rows};

const NAMED: usize = 20;

/// What a remark is about. The file's lines sort first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Subject {
    Line(Origin),
    StoredRow,
    /// A stored row whose business key must still be looked up, to stand before the remark.
    StoredKey(HashKey),
}

#[derive(Default)]
pub struct Listing {
    first: BTreeSet<(Subject, String)>,
    count: usize,
}

impl Listing {
    pub fn add(&mut self, subject: Subject, remark: String) {
        self.count += 1;

        self.first.insert((subject, remark));
        if self.first.len() > NAMED {
            self.first.pop_last();
        }
    }

    pub fn merge(&mut self, mut other: Listing) {
        self.count += other.count;
        self.first.append(&mut other.first);
        while self.first.len() > NAMED {
            self.first.pop_last();
        }
    }

    /// Looks up the business keys that its remarks on this table lack.
    pub fn name_keys(&mut self, txn: &Txn, element: &Element) -> Result<()> {
        for (subject, remark) in std::mem::take(&mut self.first) {
            self.first.insert(match subject {
                Subject::StoredKey(key) => (
                    Subject::StoredRow,
                    format!("{} {remark}", rows::describe(txn, element, key)?),
                ),
                Subject::Line(_) | Subject::StoredRow => (subject, remark),
            });
        }
        Ok(())
    }

    pub fn count(&self) -> usize {
        self.count
    }

    /// The remarks, and if some were left out, the number of all these `things`.
    pub fn lines(&self, context: &LoadContext, things: &str) -> Vec<String> {
        let line = |(subject, remark): &(Subject, String)| match subject {
            Subject::Line(origin) => format!("{}: {remark}", context.place(*origin)),
            Subject::StoredRow | Subject::StoredKey(_) => remark.clone(),
        };

        let mut lines: Vec<String> = self.first.iter().map(line).collect();
        if self.count > lines.len() {
            lines.push(format!("… {} {things} in all", self.count));
        }
        lines
    }
}
