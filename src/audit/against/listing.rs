//! The first few of any number of remarks, in the order of the file.

use std::collections::BTreeSet;

use crate::engine::pipeline::LoadContext;
use crate::index::Origin;

const NAMED: usize = 20;

/// What a remark is about. The file's lines sort first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Subject {
    Line(Origin),
    StoredRow,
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

    pub fn count(&self) -> usize {
        self.count
    }

    /// The remarks, and if some were left out, the number of all these `things`.
    pub fn lines(&self, context: &LoadContext, things: &str) -> Vec<String> {
        let line = |(subject, remark): &(Subject, String)| match subject {
            Subject::Line(origin) => format!("{}: {remark}", context.place(*origin)),
            Subject::StoredRow => remark.clone(),
        };

        let mut lines: Vec<String> = self.first.iter().map(line).collect();
        if self.count > lines.len() {
            lines.push(format!("… {} {things} in all", self.count));
        }
        lines
    }
}
