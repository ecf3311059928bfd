//! What a typed line is: a row, a deletion, a row from before the window, or a bad row. On the way,
//! it finds the line's hash key for each table.

use super::cdc::{self, EventKind};
use super::keys::Presence;
use super::positions;
use super::quarantine::{self, Obstacle};
use super::routing::{Feed, Route};
use super::rows::KeyedRow;
use super::sizes::SizeLimit;
use super::validity::PeriodCheck;
use super::window::{self, Side};
use crate::error::{list, quoted};
use crate::hash::{HashKey, Hasher};
use crate::index::{ColumnIndex, TargetIndex};
use crate::ledger::Coverage;
use crate::model::Source;
use crate::value::{Fault, FieldColumns, Fields, Line, Row, Unreadable};

/// What a line is, unless it has faults. With faults it is a bad row.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LineKind {
    Row,
    /// Any event that needs no values but its identity, or not even that.
    Deletion,
    /// It is older than a rolling window, and is skipped.
    BeforeWindow,
}

/// Looks at one line after the other, and remembers the keys of the last.
pub struct Admission<'a> {
    source: &'a Source,
    route: &'a Route<'a>,
    coverage: &'a Coverage,
    required: Vec<Required>,
    /// The columns that must be readable in a truncate. A deletion needs the identity too.
    event_columns: Vec<ColumnIndex>,
    period_checks: Vec<PeriodCheck>,
    hasher: Hasher,
    /// One for each of the route's feeds.
    line_keys: Vec<LineKey>,
    is_plain: bool,
    order: Vec<u8>,
}

/// A column that every row must fill.
struct Required {
    column: ColumnIndex,
    /// The model's key that names it.
    setting: &'static str,
}

struct LineKey {
    /// There is none if the line gives the feed no row, or if its key is faulty.
    key: Option<HashKey>,
    /// The feed's columns, without those of roles that the line leaves unknown.
    columns: FieldColumns,
}

impl<'a> Admission<'a> {
    pub fn new(source: &'a Source, route: &'a Route<'a>, coverage: &'a Coverage) -> Self {
        let required = required_columns(source);

        let required_columns = required.iter().map(|required| required.column);
        let event_columns = required_columns
            .chain(source.operation_columns())
            .chain(source.rules.order.columns.iter().copied())
            .collect();

        let line_keys = route.feeds.iter().map(|feed| LineKey {
            key: None,
            columns: feed.columns.clone(),
        });

        Admission {
            source,
            route,
            coverage,
            required,
            event_columns,
            period_checks: PeriodCheck::all(route),
            hasher: Hasher::default(),
            line_keys: line_keys.collect(),
            is_plain: false,
            order: Vec::new(),
        }
    }

    /// Adds to the line's faults what the rules find.
    #[inline]
    pub fn admit(&mut self, line: &mut Line) -> LineKind {
        self.admit_for(line, |_| true)
    }

    /// As [`Admission::admit`], but finds the keys of only some of the tables.
    #[inline]
    pub fn admit_for(
        &mut self,
        line: &mut Line,
        is_wanted: impl Fn(TargetIndex) -> bool,
    ) -> LineKind {
        let event = self.check_event(line);
        self.admit_as(line, event, is_wanted)
    }

    /// Takes a line for the deletion of its key, whatever its operation says. An update ends an old key.
    pub fn admit_as_deletion(&mut self, line: &mut Line) {
        self.admit_as(line, EventKind::Delete, |_| true);
    }

    #[inline]
    fn admit_as(
        &mut self,
        line: &mut Line,
        event: EventKind,
        is_wanted: impl Fn(TargetIndex) -> bool,
    ) -> LineKind {
        self.is_plain = line.row.is_plain();
        self.order.clear();
        positions::put_order(self.source, line, &mut self.order);

        let is_deletion = event != EventKind::Upsert;
        self.check_required(line, event);
        SizeLimit::check(&self.route.size_limits, self.source, line);
        let is_before_window = self.check_window(line);
        if !is_deletion {
            self.check_periods(line);
        }

        for (position, feed) in self.route.feeds.iter().enumerate() {
            let names_key = match event {
                EventKind::Upsert => !self.lacks_value(feed, line),
                EventKind::Delete | EventKind::BeforeImage => feed.takes_deletions,
                EventKind::Truncate => false,
            };
            let is_left_out = !is_wanted(feed.target) || !names_key;

            self.line_keys[position].key = if is_left_out {
                None
            } else {
                self.find_key(position, line)
            };
        }

        if event != EventKind::Truncate {
            self.check_identity(line);
        }

        if is_before_window {
            LineKind::BeforeWindow
        } else if is_deletion {
            LineKind::Deletion
        } else {
            LineKind::Row
        }
    }

    /// Finds the line's key in each table, whatever kind of event it is and whichever values it lacks.
    pub fn find_all_keys(&mut self, line: &mut Line) {
        self.is_plain = line.row.is_plain();
        for position in 0..self.line_keys.len() {
            self.line_keys[position].key = self.find_key(position, line);
        }
    }

    /// What the last line gives to each table. `row` is that line's.
    #[inline]
    pub fn keyed_rows<'r>(&'r self, row: &'r Row) -> impl Iterator<Item = KeyedRow<'r>> {
        let feeds = self.route.feeds.iter().zip(&self.line_keys);

        feeds.filter_map(move |(feed, line_key)| {
            Some(KeyedRow {
                target: feed.target,
                key: line_key.key?,
                fields: Fields::in_columns(row, &line_key.columns, self.is_plain),
                order: &self.order,
            })
        })
    }

    /// The last line's key in a table that has one feed.
    #[inline]
    pub fn key_in(&self, target: TargetIndex) -> Option<HashKey> {
        let position = self
            .route
            .feeds
            .iter()
            .position(|feed| feed.target == target)?;

        self.line_keys[position].key
    }

    /// What speaks against putting the last line into quarantine.
    pub fn quarantine_obstacle(&self) -> Option<Obstacle> {
        let mut feeds = self.route.feeds.iter().zip(&self.line_keys);

        feeds.find_map(|(feed, line_key)| {
            let element = self.route.targets[feed.target];
            quarantine::obstacle(self.source, element, line_key.key.is_some())
        })
    }

    /// Gives an upsert's line a fault for each value that a table needs, and that is still "as before".
    pub fn check_filled(&self, line: &mut Line) {
        let is_needed = |column: &ColumnIndex| {
            let mut feeds = self.route.feeds.iter();
            feeds.any(|feed| feed.columns.contains(&Some(*column)))
        };
        let unfilled: Vec<ColumnIndex> = line.unchanged_columns().filter(is_needed).collect();

        for column in unfilled {
            let problem = " is \"as before\", and the vault has no earlier value for this row; first \
                           load the event or a snapshot that has it";
            self.add_fault(line, column, problem);
        }
    }

    /// Whether one of the feed's values is "as before".
    #[inline]
    fn lacks_value(&self, feed: &Feed, line: &Line) -> bool {
        let mut columns = feed.columns.iter().flatten();

        self.source.stream().is_some() && columns.any(|&column| line.is_unchanged(column))
    }

    #[inline]
    fn check_event(&self, line: &mut Line) -> EventKind {
        let Some(stream) = self.source.stream() else {
            return EventKind::Upsert;
        };

        let Some(kind) = cdc::event_kind(stream, &line.row) else {
            let column = stream
                .operation
                .expect("only a column has unknown operations");
            let problem = format!(
                ": {} is no known operation; add it to the operation's `delete`, `upsert`, \
                 `truncate` or `before`",
                quoted(line.row.text(column))
            );

            self.add_fault(line, column, &problem);
            return EventKind::Upsert;
        };

        // An event that is no upsert gives no values, so faults in its other columns do not count.
        let is_readable = line.can_read(self.event_columns.iter().copied())
            && (kind == EventKind::Truncate || line.can_read(stream.identity.iter().copied()));
        if kind != EventKind::Upsert && is_readable && !line.was_quarantined {
            line.faults.clear();
        }
        kind
    }

    /// Gives a line a fault if its identity is empty. The tables' keys may not show that, since a
    /// deletion need not name the key of any table.
    #[inline]
    fn check_identity(&self, line: &mut Line) {
        let identity = self.source.identity();
        let is_empty = |&column: &ColumnIndex| line.row.text(column).is_empty();

        if !identity.is_empty() && line.faults.is_empty() && identity.iter().all(is_empty) {
            line.faults.push(empty_key(self.source, identity));
        }
    }

    #[inline]
    fn check_required(&self, line: &mut Line, event: EventKind) {
        // A truncate with no position would sort first, and end nothing.
        let order = match self.source.rules.order.columns.first() {
            Some(&column) if event == EventKind::Truncate => Some(Required {
                column,
                setting: "order_by",
            }),
            _ => None,
        };

        for &Required { column, setting } in self.required.iter().chain(&order) {
            if line.row.get(column).is_none() && line.can_read([column]) {
                let problem =
                    format!(" is empty, and the source's `{setting}` needs it in every row");
                self.add_fault(line, column, &problem);
            }
        }
    }

    #[inline]
    fn check_periods(&self, line: &mut Line) {
        for check in &self.period_checks {
            if let Some(problem) = check.problem(self.source, &line.row) {
                self.add_fault(line, check.end, &problem);
            }
        }
    }

    /// Returns whether the line lies before a rolling window. Elsewhere outside it is a bad row.
    #[inline]
    fn check_window(&self, line: &mut Line) -> bool {
        let Some(column) = self.source.window_column() else {
            return false;
        };
        let Some(value) = line.row.get(column) else {
            return false;
        };

        if self.source.period_length().is_some() && value.ends_with("infinity") {
            let problem = format!(
                ": {} lies in no period of the window; correct it",
                quoted(value)
            );
            self.add_fault(line, column, &problem);
            return false;
        }

        match window::side(self.source.columns[column].ty, value, self.coverage) {
            Side::Inside => false,
            Side::Before if self.coverage.is_rolling => true,
            Side::Before | Side::After => {
                let problem = format!(
                    ": {} lies outside the window {}; widen --window, or remove the row",
                    quoted(value),
                    self.coverage
                );
                self.add_fault(line, column, &problem);
                false
            }
        }
    }

    /// The line's hash key for the feed at this position.
    #[inline]
    fn find_key(&mut self, position: usize, line: &mut Line) -> Option<HashKey> {
        let feed = &self.route.feeds[position];
        let columns = &mut self.line_keys[position].columns;

        if !line.faults.is_empty() && !line.can_read(key_columns(self.route, feed)) {
            return None;
        }

        for key in &feed.keys {
            let parts = key.fields.indexes();

            match key.presence(&line.row) {
                // The line before may have left it unknown.
                Presence::Given if key.is_optional => {
                    columns[parts.clone()].copy_from_slice(&feed.columns[parts]);
                }
                Presence::Given => {}
                Presence::Unknown if feed.is_optional => return None,
                // An unknown key has no parts, not even the constant ones.
                Presence::Unknown => columns[parts].fill(None),
                Presence::Missing => {
                    line.faults
                        .push(empty_key(self.source, &key.telling_columns));
                    return None;
                }
            }
        }

        let element = self.route.targets[feed.target];
        let fields = Fields::in_columns(&line.row, columns, self.is_plain);
        let key = self.hasher.key(element.hash_owner(), fields);

        if key.is_none() {
            let columns: Vec<_> = key_columns(self.route, feed).collect();
            let fault = key_without_hash(self.source, &columns, &line.row);
            line.faults.push(fault);
        }
        key
    }

    #[cold]
    fn add_fault(&self, line: &mut Line, column: ColumnIndex, problem: &str) {
        line.faults.push(Fault {
            unreadable: Unreadable::Column(column),
            message: format!("column `{}`{problem}", self.source.columns[column].name),
        });
    }
}

fn required_columns(source: &Source) -> Vec<Required> {
    let operation = source.stream().and_then(|stream| stream.operation);
    let settings = [
        (
            operation.filter(|&column| !source.columns[column].optional),
            "operation",
        ),
        (source.rsrc_column(), "rsrc"),
        (source.window_column(), "window"),
    ];

    let mut required = Vec::new();
    for (column, setting) in settings {
        if let Some(column) = column {
            required.push(Required { column, setting });
        }
    }
    required
}

/// The columns of a feed's whole business key.
fn key_columns<'f>(route: &Route, feed: &'f Feed) -> impl Iterator<Item = ColumnIndex> + use<'f> {
    let fields = route.targets[feed.target].business_key();

    fields.iter().filter_map(|field| feed.columns[field])
}

fn column_names(source: &Source, columns: &[ColumnIndex]) -> String {
    let names = columns.iter().map(|&column| &source.columns[column].name);

    list(names.map(|name| format!("`{name}`")))
}

#[cold]
fn empty_key(source: &Source, columns: &[ColumnIndex]) -> Fault {
    Fault {
        unreadable: Unreadable::Column(columns[0]),
        message: format!(
            "the key {} is empty; fill it, or if a link's role may be unknown, make that \
             `optional: true`",
            column_names(source, columns)
        ),
    }
}

#[cold]
fn key_without_hash(source: &Source, columns: &[ColumnIndex], row: &Row) -> Fault {
    let values = list(columns.iter().map(|&column| quoted(row.text(column))));

    Fault {
        unreadable: Unreadable::Column(columns[0]),
        message: format!(
            "the key {} ({values}) has no hash under the model's `hash_keys`; correct it at the \
             source",
            column_names(source, columns)
        ),
    }
}

#[cfg(test)]
mod tests {
    use crate::rules::testing::vault::{MemoryVault, UNREADABLE};

    const CHANGES: &str = "
        sources:
          s:
            delivery: cdc
            operation: { column: op, delete: D, of: k }
            columns: { k: text, v: text, op: text }
        hubs: { k: { key: k } }
        satellites: { a: { of: k, from: s, columns: [v] } }";

    #[test]
    fn a_deletion_needs_only_its_key() {
        let mut vault = MemoryVault::new(CHANGES);

        vault.load(1, &["A,red,I"]).unwrap();
        vault.load(2, &[&format!("A,{UNREADABLE},D")]).unwrap();

        assert_eq!(vault.history("sat_a"), ["1 A,red", "2 A,red deleted"]);
    }

    #[test]
    fn a_row_needs_its_key_and_its_operation() {
        let mut vault = MemoryVault::new(CHANGES);

        assert!(
            vault
                .load(1, &[",red,I"])
                .unwrap_err()
                .contains("the key `k` is empty")
        );
        assert!(
            vault
                .load(1, &["A,red,"])
                .unwrap_err()
                .contains("`op` is empty")
        );
    }
}
