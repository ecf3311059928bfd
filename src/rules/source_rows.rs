//! Which of all the rows that were ever delivered a source's table holds now.

use super::cdc::EventKind;
use super::events;
use crate::index::ColumnIndex;
use crate::value::{Row, UNCHANGED};

/// What makes two delivered rows versions of one row of the source.
pub struct Identity {
    pub columns: Vec<ColumnIndex>,
    /// All rows of one batch with the same values there form a set, whatever their `order_by`.
    pub is_set_of_batch: bool,
}

/// One delivered row.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Mention<'a> {
    /// Its batch's place in history.
    pub batch: u32,
    pub is_of_snapshot: bool,
    pub kind: EventKind,
    /// A later snapshot has covered it.
    pub is_gone: bool,
    /// It does not count, but may have changed values that later ones leave out.
    pub is_quarantined: bool,
    /// Positions in different orders cannot be compared.
    pub ordered_by: &'a str,
    /// See [`positions`](super::positions).
    pub position: &'a [u8],
    pub order: &'a [u8],
    pub values: &'a [u8],
}

pub struct StandingRows<'a> {
    pub rows: Vec<Row>,
    /// The place in history of the batch that has given them.
    pub batch: u32,
    /// The events in quarantine that are newer than those rows.
    pub quarantined: Vec<Mention<'a>>,
}

/// The rows that stand, of those with one identity.
pub fn standing<'a>(identity: &Identity, mut mentions: Vec<Mention<'a>>) -> StandingRows<'a> {
    mentions.sort_by_key(|mention| (mention.batch, mention.order, mention.kind, mention.values));

    let mut quarantined = Vec::from_iter(mentions.extract_if(.., |mention| mention.is_quarantined));

    // The update of a before-image may be the very event that is in quarantine.
    if !quarantined.is_empty() {
        let is_beside_one =
            |mention: &Mention| quarantined.iter().any(|other| other.batch == mention.batch);
        mentions
            .retain(|mention| mention.kind != EventKind::BeforeImage || !is_beside_one(mention));
    }

    // `history` gets the mentions that were not stale. Those from `current` on are the last version.
    let mut history: Vec<Mention> = Vec::new();
    let mut current = 0;

    for batch in mentions.chunk_by(|a, b| a.batch == b.batch) {
        let known = history.last().copied();
        let start = history.len();
        let counts = |mention: &&Mention| !is_stale(identity, mention, known);
        history.extend(batch.iter().filter(counts));

        if history.len() > start {
            current = start + last_version(identity, &history[start..]);
        }
    }

    let (earlier, current) = history.split_at(current);
    // An event in quarantine may have changed any value, so the earlier ones then fill no "as before".
    let earlier = if quarantined.is_empty() { earlier } else { &[] };
    let mut current: Vec<&Mention> = current.iter().collect();
    current.retain(|mention| mention.kind == EventKind::Upsert && !mention.is_gone);

    // Only a snapshot says how often a row occurs. A delta may just repeat itself.
    let is_counted = current
        .first()
        .is_some_and(|mention| mention.is_of_snapshot);
    let batch = current.first().map_or(0, |mention| mention.batch);
    let mut rows: Vec<Row> = current
        .into_iter()
        .map(|mention| filled(mention, earlier))
        .collect();
    if !is_counted {
        rows.sort_by(|a, b| a.iter().cmp(b.iter()));
        rows.dedup();
    }

    let last = history.last().copied();
    quarantined.retain(|event| {
        let is_later =
            last.is_none_or(|last| (event.batch, event.order) > (last.batch, last.order));
        is_later && !is_stale(identity, event, last)
    });

    StandingRows {
        rows,
        batch,
        quarantined,
    }
}

/// Extracts overlap, so a delta's row may be older than the one that stands.
fn is_stale(identity: &Identity, mention: &Mention, known: Option<Mention>) -> bool {
    let can_be_stale = !mention.is_of_snapshot && !identity.is_set_of_batch;
    let Some(known) = known.filter(|known| can_be_stale && known.ordered_by == mention.ordered_by)
    else {
        return false;
    };

    let by_line = mention.order != mention.position;
    events::is_stale(mention.kind, mention.position, known.position, by_line)
}

/// Where the last version starts among one batch's sorted mentions. There is at least one.
fn last_version(identity: &Identity, batch: &[Mention]) -> usize {
    let last_order = batch[batch.len() - 1].order;
    let ends_set =
        |mention: &Mention| matches!(mention.kind, EventKind::Delete | EventKind::Truncate);

    if identity.is_set_of_batch {
        batch.iter().rposition(ends_set).unwrap_or(0)
    } else {
        batch.partition_point(|mention| mention.order < last_order)
    }
}

/// A mention's values, with those that are "as before" taken from the row's earlier versions.
fn filled(mention: &Mention, earlier: &[Mention]) -> Row {
    let mut row = Row::unpacked(mention.values);

    let versions = earlier
        .iter()
        .rev()
        .filter(|version| version.kind != EventKind::BeforeImage);
    for version in versions.take_while(|version| version.kind == EventKind::Upsert) {
        if row.iter().all(|value| value != Some(UNCHANGED)) {
            break;
        }

        let before = Row::unpacked(version.values);
        let pairs = row.iter().zip(before.iter());
        row = pairs
            .map(|(value, before)| {
                if value == Some(UNCHANGED) {
                    before
                } else {
                    value
                }
            })
            .collect();
    }

    row
}

#[cfg(test)]
mod tests {
    use super::*;

    const BY_VERSION: Identity = Identity {
        columns: Vec::new(),
        is_set_of_batch: false,
    };

    /// Each row has one value, which is packed by hand: one cell, its length plus one, and its text.
    const OLD: &[u8] = b"\x01\x04old";
    const NEW: &[u8] = b"\x01\x04new";
    const AS_BEFORE: &[u8] = b"\x01\x02\0";

    fn delta(batch: u32, order: &'static str, values: &'static [u8]) -> Mention<'static> {
        Mention {
            batch,
            is_of_snapshot: false,
            kind: EventKind::Upsert,
            is_gone: false,
            is_quarantined: false,
            ordered_by: "at",
            position: order.as_bytes(),
            order: order.as_bytes(),
            values,
        }
    }

    fn values(mentions: &[Mention]) -> Vec<String> {
        let rows = standing(&BY_VERSION, mentions.to_vec()).rows;

        rows.iter()
            .map(|row| row.text(ColumnIndex(0)).into())
            .collect()
    }

    #[test]
    fn a_deltas_older_row_does_not_win_and_a_snapshots_does() {
        let newer = delta(1, "5", NEW);
        let older = delta(2, "3", OLD);
        let in_snapshot = Mention {
            is_of_snapshot: true,
            ..older
        };

        assert_eq!(values(&[newer, older]), ["new"]);
        assert_eq!(values(&[newer, in_snapshot]), ["old"]);
    }

    #[test]
    fn a_deletion_ends_the_row_also_against_an_older_one_that_comes_later() {
        let deletion = Mention {
            kind: EventKind::Delete,
            ..delta(1, "5", NEW)
        };

        assert!(values(&[deletion, delta(2, "3", OLD)]).is_empty());
    }

    #[test]
    fn a_value_that_is_as_before_is_that_of_the_last_row_which_counted() {
        let mentions = [
            delta(1, "5", NEW),
            delta(2, "3", OLD),
            delta(2, "6", AS_BEFORE),
        ];

        assert_eq!(values(&mentions), ["new"]);
    }

    #[test]
    fn only_a_snapshots_equal_rows_all_count() {
        let row = delta(1, "", OLD);
        let in_snapshot = Mention {
            is_of_snapshot: true,
            ..row
        };

        assert_eq!(values(&[row, row]).len(), 1);
        assert_eq!(values(&[in_snapshot, in_snapshot]).len(), 2);
    }
}
