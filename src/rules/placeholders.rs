//! Giving the cells that say "as before" their values.
//!
//! Such a cell takes the value from its row's event before, or else from what the vault holds. In an
//! insert that is half of a key change, it takes the value from the row's old key.

use std::collections::{HashMap, HashSet};

use super::cdc::{self, EventKind};
use super::events::{Event, Sequence, under_old_key};
use super::positions::{position, put_order};
use crate::hash::{HashKey, Hasher};
use crate::index::ColumnIndex;
use crate::model::{Debezium, Order, Source};
use crate::value::{Line, Row, UNCHANGED};

/// The last values that a row of the source has had.
pub struct LastValues {
    /// One that is not known is [`UNCHANGED`].
    pub values: Row,
    /// The row has not been deleted since.
    pub is_live: bool,
    /// They are those of an event in quarantine, which the tables have not had.
    pub is_ahead: bool,
}

/// For each position of one of Debezium's key changes, the rows that were deleted there.
#[derive(Default)]
pub struct OldKeys(HashMap<Vec<u8>, HashSet<HashKey>>);

impl OldKeys {
    pub fn add(&mut self, position: &[u8], row: HashKey) {
        self.0.entry(position.into()).or_default().insert(row);
    }

    pub fn has(&self, position: &[u8]) -> bool {
        self.0.contains_key(position)
    }

    /// The row that was deleted at a position, if it is the only one. Of several, nothing shows which
    /// has become the new one.
    fn only_one_at(&self, position: &[u8]) -> Option<&HashKey> {
        let rows = self.0.get(position)?;
        rows.iter().next().filter(|_| rows.len() == 1)
    }
}

pub fn has_placeholder(line: &Line) -> bool {
    line.unchanged_columns().next().is_some()
}

/// The position of a line that gives its row a new key, and needs values from the old one.
#[inline]
pub fn key_change(source: &Source, hasher: &mut Hasher, line: &Line) -> Option<Vec<u8>> {
    let stream = source.stream()?;
    let operation = stream.operation.and_then(|column| line.row.get(column));
    let is_paired = stream.pairs_key_changes && operation == Some(Debezium::CREATE);
    let changes_key = is_paired || under_old_key(source, hasher, line).is_some();
    if !changes_key || !has_placeholder(line) {
        return None;
    }

    let mut order = Vec::new();
    put_order(source, line, &mut order);
    Some(position(&source.rules.order, &order).into())
}

/// Fills what it can. `last` has the rows' values from before the batch, and is brought up to date.
pub fn fill(
    source: &Source,
    sequences: &mut [Sequence],
    old_keys: &OldKeys,
    last: &mut HashMap<HashKey, LastValues>,
) {
    let order_by = &source.rules.order;
    let mut events: Vec<(HashKey, &mut Event)> = Vec::new();
    for sequence in sequences {
        let row = sequence.row;

        // A key change that comes again finds its values under the new key. The old one may be in use again.
        let known = &sequence.known.position;
        for event in &mut sequence.events {
            if !known.is_empty() && position(order_by, &event.order) == known {
                event.former_row = None;
            }
        }

        let all = sequence.events.iter_mut().chain(&mut sequence.quarantined);
        events.extend(all.map(|event| (row, event)));
    }

    // A key can change several times in one batch, so all rows go forward together.
    events.sort_by(|(_, a), (_, b)| a.rank().cmp(&b.rank()));

    for (row, event) in events {
        if event.kind != EventKind::Upsert && !event.is_quarantined {
            last.entry(row).and_modify(|latest| latest.is_live = false);
            continue;
        }

        let of_this_key = last.get(&row).filter(|latest| latest.is_live);
        let of_old_key = || last.get(old_keys.only_one_at(position(order_by, &event.order))?);
        let before = match &event.former_row {
            Some(former_row) => last.get(former_row),
            None => of_this_key.or_else(of_old_key),
        };
        match before {
            Some(before) => fill_line(&mut event.line, &before.values),
            None if may_insert(source, event) => fill_line(&mut event.line, &Row::default()),
            None => {}
        }

        last.insert(row, LastValues::after(order_by, event));
    }
}

/// Whether an event for an unknown row may be its insert, in which an absent member is NULL.
fn may_insert(source: &Source, event: &Event) -> bool {
    let has_only_absent_members = source
        .stream()
        .is_some_and(|stream| stream.unchanged.is_none());
    has_only_absent_members
        && event.former_row.is_none()
        && !cdc::is_surely_update(source, &event.line.row)
}

fn fill_line(line: &mut Line, before: &Row) {
    let columns: Vec<ColumnIndex> = line.unchanged_columns().collect();

    for column in columns {
        line.row.set(column, before.get(column));
    }
}

impl LastValues {
    pub fn unknown(source: &Source) -> LastValues {
        LastValues {
            values: source.columns.iter().map(|_| Some(UNCHANGED)).collect(),
            is_live: false,
            is_ahead: false,
        }
    }

    /// Of an event in quarantine, only what can be read is known.
    fn after(order_by: &Order, event: &Event) -> LastValues {
        let mut values = event.line.row.clone();

        if event.is_quarantined {
            let is_understood =
                event.kind == EventKind::Upsert && event.has_readable_order(order_by);

            for column in (0..values.width()).map(ColumnIndex) {
                if !is_understood || !event.line.can_read([column]) {
                    values.set(column, Some(UNCHANGED));
                }
            }
        }

        LastValues {
            values,
            is_live: true,
            is_ahead: event.is_quarantined,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::cdc::EventKind::{Delete, Upsert};
    use crate::rules::events::tests::{event, order_by};

    use crate::model::Model;

    /// The value of each row's last event. The vault has "stored" for the first row.
    fn filled(rows: Vec<Vec<Event>>, key_changes: &[(u8, u8)]) -> Vec<String> {
        let key = |number: u8| HashKey([number; 32]);
        let mut sequences: Vec<Sequence> = (0..)
            .zip(rows)
            .map(|(number, events)| {
                Sequence::new(
                    &order_by(),
                    key(number),
                    events,
                    &Default::default(),
                    Default::default(),
                )
            })
            .collect();

        let stored = LastValues {
            values: [Some("stored")].into_iter().collect(),
            is_live: true,
            is_ahead: false,
        };
        let old_keys = key_changes
            .iter()
            .map(|&(position, old)| (vec![position], key(old)));
        let model = Model::from_yaml(
            "sources: { s: { delivery: delta, order_by: k, columns: { k: integer } } }
hubs: { k: { key: k, from: s } }",
        );
        fill(
            &model.unwrap().sources[0],
            &mut sequences,
            &OldKeys(
                old_keys
                    .map(|(position, row)| (position, [row].into()))
                    .collect(),
            ),
            &mut [(key(0), stored)].into(),
        );

        let value = |sequence: &Sequence| {
            sequence
                .last_event()
                .unwrap()
                .line
                .row
                .text(ColumnIndex(0))
                .into()
        };
        sequences.iter().map(value).collect()
    }

    #[test]
    fn a_value_comes_from_the_event_before_and_never_from_a_deleted_row() {
        let as_before = || event(Upsert, 2, &[UNCHANGED]);

        assert_eq!(filled(vec![vec![as_before()]], &[]), ["stored"]);
        assert_eq!(
            filled(vec![vec![as_before(), event(Upsert, 1, &["new"])]], &[]),
            ["new"]
        );
        assert_eq!(
            filled(vec![vec![as_before(), event(Delete, 1, &[])]], &[]),
            [UNCHANGED]
        );
    }

    #[test]
    fn a_value_follows_its_row_through_two_key_changes() {
        let rows = vec![
            vec![event(Delete, 1, &[])],
            vec![event(Upsert, 2, &[UNCHANGED])],
            vec![event(Upsert, 1, &[UNCHANGED]), event(Delete, 2, &[])],
        ];

        assert_eq!(filled(rows, &[(1, 0), (2, 2)])[1], "stored");
    }
}
