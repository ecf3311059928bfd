//! Counting the lines that the shortcut passes over, for the shrink guard.

use hashbrown::HashMap;

use crate::model::Source;
use crate::rules::window;
use crate::value::time::Period;
use crate::value::{Line, Row};

/// The lines of any more scopes are counted only in the total.
const MOST_SCOPES: usize = 10_000;

#[derive(Default)]
pub struct UnchangedLines {
    pub count: u64,
    /// By a fingerprint of the scope's values, and the period.
    by_scope: HashMap<(u128, Option<Period>), ScopeLines>,
    scope_values: Row,
}

pub struct ScopeLines {
    /// The values of any one of them.
    pub example: Row,
    pub count: u64,
}

impl UnchangedLines {
    /// Returns whether the line may be the first of its scope.
    #[inline]
    pub fn add(&mut self, source: &Source, line: &Line) -> bool {
        self.count += 1;
        if !source.has_scopes() {
            return false;
        }

        self.scope_values.reset(0);
        for &column in &source.rules.scope {
            self.scope_values.push(line.row.get(column));
        }
        let date = source
            .window_column()
            .and_then(|column| line.row.get(column));
        let scope = (
            self.scope_values.fingerprint(),
            date.and_then(|date| window::period_of(source, date)),
        );

        if let Some(lines) = self.by_scope.get_mut(&scope) {
            lines.count += 1;
            return false;
        }
        if self.by_scope.len() < MOST_SCOPES {
            self.by_scope.insert(
                scope,
                ScopeLines {
                    example: line.row.clone(),
                    count: 1,
                },
            );
        }
        true
    }

    /// Adds what another thread has counted.
    pub fn merge(&mut self, other: UnchangedLines) {
        self.count += other.count;

        for (scope, lines) in other.by_scope {
            let count = lines.count;
            self.by_scope
                .entry(scope)
                .and_modify(|known| known.count += count)
                .or_insert(lines);
        }
    }

    /// A scope that ignores case may stand here once for each spelling.
    pub fn scopes(&self) -> impl Iterator<Item = &ScopeLines> {
        self.by_scope.values()
    }
}
