//! Where the keys of a satellite's group stand, while a batch's versions are applied to them.
//!
//! With a driving key, the group is all link keys that have it: its partners. Without one, the
//! group is one key. Either way at most one of them is live, so one rule serves both.

use std::collections::BTreeMap;

use super::change::{Change, Decision, Deletion, Version};
use super::rows::{BatchFacts, NO_ORDER, StagedRow, StoredRow};
use crate::hash::{HashKey, Hashdiff};
use crate::value::Ldts;

#[derive(Default)]
pub struct Partners<'a> {
    partners: BTreeMap<HashKey, Partner<'a>>,
    /// The keys that are live. A driving key may have had any number of others.
    live: Vec<HashKey>,
    /// The highest `order_by` that earlier batches have had. It is empty if there is none.
    pub highest_order: &'a [u8],
    /// The newest load date of the stored versions.
    pub newest_ldts: Option<Ldts>,
}

#[derive(Clone, Copy)]
struct Partner<'a> {
    key: HashKey,
    hashdiff: Hashdiff,
    is_live: bool,
    is_covered: bool,
    next_seq: i32,
    newest: Newest<'a>,
}

/// Where a key's newest row is.
#[derive(Clone, Copy)]
enum Newest<'a> {
    /// The table has never held the key.
    Nowhere,
    Stored,
    /// Among the batch's changes, from the position `start` on. `values` is the staged row that it has
    /// the values of, if any.
    Written {
        start: usize,
        values: Option<StagedRow<'a>>,
    },
}

impl<'a> Partners<'a> {
    /// Starts from each key's newest stored version, and counts the covered rows into `decision`.
    #[inline]
    pub fn reset(
        &mut self,
        batch: BatchFacts,
        stored: &mut [StoredRow<'a>],
        decision: &mut Decision,
    ) {
        self.partners.clear();
        self.live.clear();
        self.highest_order = NO_ORDER;
        self.newest_ldts = None;

        // A row can have been fetched twice, by its scope and by its key. The covered one counts.
        if stored.len() > 1 {
            stored.sort_unstable_by_key(|row| {
                let is_covered = row.covered.is_some();
                (row.is_position, row.key, row.ldts, row.seq, is_covered)
            });
        }

        let (stored, positions) = stored.split_at(stored.partition_point(|row| !row.is_position));
        for row in positions {
            self.highest_order = self.highest_order.max(row.order);
        }

        for rows_of_key in stored.chunk_by(|a, b| a.key == b.key) {
            count_covered(rows_of_key, decision);
            self.add_stored(batch, &rows_of_key[rows_of_key.len() - 1]);
        }
    }

    #[inline]
    fn add_stored(&mut self, batch: BatchFacts, newest: &StoredRow<'a>) {
        self.newest_ldts = self.newest_ldts.max(Some(newest.ldts));

        // A key starts afresh if a snapshot brings it back, or has deleted it while resetting positions.
        let starts_afresh =
            newest.is_deleted && (batch.is_snapshot || newest.ldts == batch.ordered_since);
        if batch.shares_order && newest.ldts >= batch.ordered_since && !starts_afresh {
            self.highest_order = self.highest_order.max(newest.order);
        }

        // Batches of different scopes may share a load date.
        let next_seq = if newest.ldts == batch.ldts {
            newest.seq + 1
        } else {
            0
        };

        if !newest.is_deleted {
            self.live.push(newest.key);
        }
        self.partners.insert(
            newest.key,
            Partner {
                key: newest.key,
                hashdiff: newest.digest,
                is_live: !newest.is_deleted,
                is_covered: newest.covered.is_some(),
                next_seq,
                newest: Newest::Stored,
            },
        );
    }

    /// Whether the key is live with just this hashdiff.
    #[inline]
    pub fn has(&self, key: HashKey, hashdiff: Hashdiff) -> bool {
        let partner = self.partners.get(&key);

        partner.is_some_and(|partner| partner.is_live && partner.hashdiff == hashdiff)
    }

    /// Gives a key a new version. It has one row, or the members of a multi-active set.
    #[inline]
    pub fn add_version(
        &mut self,
        hashdiff: Hashdiff,
        members: &[StagedRow<'a>],
        changes: &mut Vec<Change<'a>>,
    ) {
        let key = members[0].key;
        let partner = self
            .partners
            .entry(key)
            .or_insert_with(|| Partner::unknown(key));
        if !partner.is_live {
            self.live.push(key);
        }

        let is_new_key = matches!(partner.newest, Newest::Nowhere);
        let seq = partner.end_newest(changes);
        let start = changes.len();

        for (&row, member) in members.iter().zip(1..) {
            changes.push(Change::Version(Version {
                row,
                hashdiff,
                seq,
                member,
                is_superseded: false,
                is_new_key: is_new_key && member == 1,
            }));
        }

        partner.hashdiff = hashdiff;
        partner.is_live = true;
        partner.newest = Newest::Written {
            start,
            values: Some(members[0]),
        };
    }

    /// Deletes the keys that a snapshot speaks for.
    #[inline]
    pub fn delete_covered(&mut self, changes: &mut Vec<Change<'a>>) {
        self.delete_where(|partner| partner.is_covered, None, changes);
    }

    /// Deletes the key of a CDC deletion.
    pub fn delete_key_of(&mut self, cause: &StagedRow<'a>, changes: &mut Vec<Change<'a>>) {
        self.delete_where(|partner| partner.key == cause.key, Some(cause), changes);
    }

    /// Deletes the partner that a row's key takes the place of.
    #[inline]
    pub fn delete_others_than(&mut self, cause: &StagedRow<'a>, changes: &mut Vec<Change<'a>>) {
        self.delete_where(|partner| partner.key != cause.key, Some(cause), changes);
    }

    #[inline]
    fn delete_where(
        &mut self,
        is_gone: impl Fn(&Partner) -> bool,
        cause: Option<&StagedRow<'a>>,
        changes: &mut Vec<Change<'a>>,
    ) {
        self.live.retain(|key| match self.partners.get_mut(key) {
            Some(partner) if is_gone(partner) => {
                partner.delete(cause.copied(), changes);
                false
            }
            Some(_) | None => true,
        });
    }
}

impl<'a> Partner<'a> {
    #[inline]
    fn unknown(key: HashKey) -> Self {
        Partner {
            key,
            hashdiff: Hashdiff::default(),
            is_live: false,
            is_covered: false,
            next_seq: 0,
            newest: Newest::Nowhere,
        }
    }

    fn delete(&mut self, cause: Option<StagedRow<'a>>, changes: &mut Vec<Change<'a>>) {
        let last_values = match self.newest {
            Newest::Written { values, .. } => values,
            Newest::Stored | Newest::Nowhere => None,
        };
        let seq = self.end_newest(changes);

        changes.push(Change::Deletion(Deletion {
            key: self.key,
            hashdiff: self.hashdiff,
            seq,
            is_superseded: false,
            last_values,
            cause,
        }));

        self.is_live = false;
        self.newest = Newest::Written {
            start: changes.len() - 1,
            values: last_values,
        };
    }

    /// Ends the key's newest version, and returns the `seq` of the next.
    #[inline]
    fn end_newest(&mut self, changes: &mut Vec<Change<'a>>) -> i32 {
        match self.newest {
            Newest::Nowhere => {}
            Newest::Stored => changes.push(Change::EndStored(self.key)),
            Newest::Written { start, .. } => supersede(&mut changes[start..]),
        }

        self.next_seq += 1;
        self.next_seq - 1
    }
}

/// Marks the version or deletion that the changes start with.
fn supersede(changes: &mut [Change]) {
    for (position, change) in changes.iter_mut().enumerate() {
        match change {
            // The members of a set follow one another.
            Change::Version(version) if version.member as usize == position + 1 => {
                version.is_superseded = true
            }
            Change::Deletion(deletion) if position == 0 => deletion.is_superseded = true,
            _ => return,
        }
    }
}

/// Counts the rows of a key's newest version, if that is live and covered. `rows` are sorted.
#[inline]
fn count_covered(rows: &[StoredRow], decision: &mut Decision) {
    let newest = &rows[rows.len() - 1];
    let Some(placement) = newest.covered else {
        return;
    };
    if newest.is_deleted {
        return;
    }

    let is_member = |row: &&StoredRow| {
        row.ldts == newest.ldts && row.seq == newest.seq && row.covered.is_some()
    };
    decision.covered_rows += rows.iter().rev().take_while(is_member).count() as u64;
    decision.placement = placement;
}
