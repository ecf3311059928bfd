//! Which of all the rows that were ever delivered a source's table holds now.

use crate::index::ColumnIndex;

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
    pub is_deletion: bool,
    /// A later snapshot has covered it.
    pub is_gone: bool,
    /// The name of its `order_by`. Values of different columns cannot be compared.
    pub order_column: &'a str,
    /// Its `order_by`, as bytes that sort.
    pub order: &'a [u8],
    pub values: &'a [u8],
}

/// The rows that stand, of those with one identity. `mentions` are sorted by batch.
pub fn standing<'a>(identity: &Identity, mentions: &[Mention<'a>]) -> Vec<Mention<'a>> {
    let mut current: Vec<Mention> = Vec::new();

    for batch in mentions.chunk_by(|a, b| a.batch == b.batch) {
        let version = last_version(identity, batch);

        // Extracts overlap, so a delta's row may be older than the one that stands.
        let is_stale = !batch[0].is_of_snapshot
            && !identity.is_set_of_batch
            && current.first().is_some_and(|own| {
                version[0].order_column == own.order_column && version[0].order < own.order
            });
        if !is_stale {
            current = version;
        }
    }

    current.retain(|own| !own.is_deletion && !own.is_gone);

    // Only a snapshot says how often a row occurs. A delta may just repeat itself.
    if current.first().is_some_and(|own| !own.is_of_snapshot) {
        current.sort_by_key(|own| own.values);
        current.dedup_by_key(|own| own.values);
    }
    current
}

/// What one batch's rows come to. There is at least one.
fn last_version<'a>(identity: &Identity, batch: &[Mention<'a>]) -> Vec<Mention<'a>> {
    let highest_order = batch.iter().map(|own| own.order).max();
    let last_deletion = batch
        .iter()
        .filter(|own| own.is_deletion)
        .map(|own| own.order)
        .max();

    let is_last = |own: &&Mention| {
        Some(own.order) == highest_order
            || (identity.is_set_of_batch && Some(own.order) > last_deletion)
    };
    batch.iter().filter(is_last).copied().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    const BY_VERSION: Identity = Identity {
        columns: Vec::new(),
        is_set_of_batch: false,
    };

    fn delta(batch: u32, order: &'static str, values: &'static str) -> Mention<'static> {
        Mention {
            batch,
            is_of_snapshot: false,
            is_deletion: false,
            is_gone: false,
            order_column: "at",
            order: order.as_bytes(),
            values: values.as_bytes(),
        }
    }

    #[test]
    fn a_deltas_older_row_does_not_win_and_a_snapshots_does() {
        let newer = delta(1, "5", "new");
        let older = delta(2, "3", "old");
        let in_snapshot = Mention {
            is_of_snapshot: true,
            ..older
        };

        assert_eq!(standing(&BY_VERSION, &[newer, older]), [newer]);
        assert_eq!(standing(&BY_VERSION, &[newer, in_snapshot]), [in_snapshot]);
    }

    #[test]
    fn a_deletion_ends_the_row_also_against_an_older_one_that_comes_later() {
        let deletion = Mention {
            is_deletion: true,
            ..delta(1, "5", "")
        };

        assert_eq!(standing(&BY_VERSION, &[deletion, delta(2, "3", "old")]), []);
    }

    #[test]
    fn only_a_snapshots_equal_rows_all_count() {
        let row = delta(1, "", "x");
        let in_snapshot = Mention {
            is_of_snapshot: true,
            ..row
        };

        assert_eq!(standing(&BY_VERSION, &[row, row]).len(), 1);
        assert_eq!(standing(&BY_VERSION, &[in_snapshot, in_snapshot]).len(), 2);
    }
}
