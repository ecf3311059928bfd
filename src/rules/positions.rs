//! A row's place in its source's `order_by`.
//!
//! Its *order* is bytes that sort it among the rows of its batch. Its *position* is the part of that
//! which holds between batches too: all but `$line`. The highest position that a key has had wins,
//! even if that row changed nothing. Of equal positions, the later batch's wins.

use super::change::Decision;
use super::grouping;
use crate::index::{ColumnIndex, Origin};
use crate::ledger::{Entry, Ledger};
use crate::model::{Delivery, Element, Order, SetRule, Source, Tie};
use crate::value::{Ldts, Line, Type};

/// The message for a row with an empty `order_by` that comes too late to sort first.
pub const NO_POSITION: &str = "its `order_by` is empty, and its key has a position from an earlier \
    batch; deliver it with its position, or load a full copy with --as-snapshot";

/// So many stale rows, if they are also most of their batch, suggest that positions have restarted.
const SUSPICIOUS_ROWS: u64 = 20;

/// Stands in an order for an empty value. No value's bytes sort before it.
const EMPTY_VALUE: [u8; 9] = [0; 9];

/// Whether an order or a position has a value in the first column of `order_by`, or is only a line.
#[inline]
pub fn has_position(order: &[u8]) -> bool {
    !order.is_empty() && !order.starts_with(&EMPTY_VALUE)
}

/// Appends a line's order.
#[inline]
pub fn put_order(source: &Source, line: &Line, out: &mut Vec<u8>) {
    for &column in &source.rules.order.columns {
        match line.row.text(column) {
            "" => out.extend(EMPTY_VALUE),
            value => source.columns[column].ty.order_key(value, out),
        }
    }

    if source.rules.order.by_line {
        out.extend(line.origin.0.to_be_bytes());
    }
}

#[inline]
pub fn position<'a>(order_by: &Order, order: &'a [u8]) -> &'a [u8] {
    let line_bytes = if order_by.by_line {
        size_of::<Origin>()
    } else {
        0
    };

    &order[..order.len().saturating_sub(line_bytes)]
}

/// Equal for sources whose positions can be compared.
pub fn signature(source: &Source) -> String {
    let describe = |&column: &ColumnIndex| {
        let column = &source.columns[column];

        // All numbers sort alike, so a wider type changes nothing.
        let ty = if column.ty.is_number() {
            Type::Numeric(None)
        } else {
            column.ty
        };
        format!("{} {ty}", column.first_name())
    };

    let columns: Vec<String> = source.rules.order.columns.iter().map(describe).collect();
    columns.join(", ")
}

/// Whether the table `positions` has a row for each row of the source that a batch touches.
pub fn are_kept_for_rows(source: &Source) -> bool {
    source.stream().is_some() && (source.rules.order.spans_batches() || source.has_placeholders())
}

/// Whether a table must remember the highest position of each of its groups. One whose groups each
/// come from one row of a stream need not, since that row's position is remembered.
pub fn are_kept_for(source: &Source, element: &Element) -> bool {
    let can_be_stale = source.rules.order.spans_batches()
        && !matches!(source.rules.delivery, Delivery::Snapshot)
        && is_subject_to_order(element);

    can_be_stale && !has_groups_of_one_row(source, element)
}

/// A group's new position, unless the table's new rows show all of it.
#[inline]
pub fn position_to_store<'a>(
    source: &Source,
    element: &Element,
    decision: &Decision<'a>,
) -> Option<&'a [u8]> {
    let stores_whole_position = source.rules.order.columns.len() == 1 && element.order().is_some();

    // A stream's truncate finds the groups that it spares by their positions alone.
    let can_show = stores_whole_position && source.stream().is_none();

    let row = decision.last_row?;
    (!can_show || !decision.shows_last_order()).then(|| position(&source.rules.order, row.order))
}

/// Whether the table skips a row that is older than what it has.
pub fn is_subject_to_order(element: &Element) -> bool {
    grouping::has_order(element) && element.set_rule() != Some(SetRule::Batch)
}

fn has_groups_of_one_row(source: &Source, element: &Element) -> bool {
    let columns = source.columns_of(element);
    let driving_key = element.driving_key();
    let drives = |column: &ColumnIndex| {
        driving_key
            .iter()
            .any(|&field| columns[field] == Some(*column))
    };

    source.tie(element) != Tie::Shared
        && (driving_key.is_empty() || source.identity().iter().all(drives))
}

/// The load date from which earlier positions count for a batch. A batch that was loaded as a
/// snapshot has reset them.
pub fn counted_since(ledger: &Ledger, source: &Source, ldts: Ldts) -> Ldts {
    if source.rules.as_snapshot {
        return ldts;
    }

    let is_reset = |load: &&Entry| {
        load.source == *source.name && load.coverage.as_snapshot && load.ldts < ldts
    };
    let resets = ledger.standing().filter(is_reset);
    let earlier_reset = ledger
        .excerpt
        .as_ref()
        .and_then(|excerpt| excerpt.last_reset);
    resets
        .map(|load| load.ldts)
        .chain(earlier_reset)
        .max()
        .unwrap_or(Ldts::GHOST)
}

/// Whether so many stale rows that were never delivered before suggest that the source's positions
/// have started again, as they do after a failover.
pub fn seem_restarted(stale_rows: u64, rows: u64) -> bool {
    stale_rows >= SUSPICIOUS_ROWS && stale_rows * 2 > rows
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Model;

    #[test]
    fn each_column_counts_before_the_next_and_the_line_last() {
        let model = Model::from_yaml(
            "{ sources: { s: { delivery: delta, order_by: [at, lsn, $line],
                               columns: { at: timestamp, lsn: pg_lsn, k: text } } },
               hubs: { k: { key: k, from: s } } }",
        )
        .unwrap();
        let source = &model.sources[0];

        let orders = [
            ("2024-01-01 10:00:00", "0/FFFFF20", 9),
            ("2024-01-01 10:00:00", "0/10000A30", 2),
            ("2024-01-01 10:00:00", "0/10000A30", 300),
            ("2024-01-01 10:00:00.5", "0/1", 1),
        ]
        .map(|(at, lsn, number)| {
            let line = Line {
                origin: Origin(number),
                row: [Some(at), Some(lsn)].into_iter().collect(),
                ..Line::default()
            };

            let mut order = Vec::new();
            put_order(source, &line, &mut order);
            order
        });

        assert!(orders.is_sorted());
        assert_eq!(
            position(&source.rules.order, &orders[1]),
            position(&source.rules.order, &orders[2])
        );
    }

    #[test]
    fn a_restart_takes_twenty_rows_and_more_than_half_of_the_batch() {
        assert!(seem_restarted(20, 39));
        assert!(!seem_restarted(20, 40));
        assert!(!seem_restarted(19, 19));
    }
}
