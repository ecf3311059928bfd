//! A satellite or reference is a map: a key gets a row when it differs from its newest one.
//!
//! The rule sees one group of keys, of which at most one is live. With a driving key those are its partners; without,
//! the group is the key alone. The group's staged rows fall into versions by `order_by`.

use super::{BatchFacts, Held, Outcome, Says, Staged, Why, Write};
use crate::hash::{HashKey, Hashdiff, Hasher};
use crate::model::{Element, Kind, SetRule};
use crate::value::Ldts;

/// Where a key stands, after the versions so far.
#[derive(Clone, Copy, Debug, Default)]
pub struct State<'a> {
    key: HashKey,
    hashdiff: Hashdiff,
    live: bool,
    covered: bool,
    next_seq: i32,
    is_held: bool,
    is_written: bool,
    /// The batch's row that it now has the values of.
    values: Option<Staged<'a>>,
}

#[inline]
pub fn decide<'a>(
    element: &Element,
    batch: BatchFacts,
    held: &mut [Held<'a>],
    staged: &[Staged<'a>],
    out: &mut Outcome<'a>,
) {
    let kind = element.kind;
    let ldts = batch.ldts;
    out.states.clear();
    if held.len() > 1 {
        held.sort_unstable_by_key(|row| (row.key, row.ldts, row.seq, row.covered));
    }
    let (mut newest, mut floor): (Ldts, &[u8]) = (Ldts::GHOST, &[]);
    for rows in held.chunk_by(|a, b| a.key == b.key) {
        let head = &rows[rows.len() - 1];
        let members = rows.iter().rev().take_while(|row| (row.ldts, row.seq) == (head.ldts, head.seq) && row.covered);
        out.live += if head.deleted { 0 } else { members.count() as u64 };
        if head.covered && !head.deleted {
            out.position = head.position;
        }
        newest = newest.max(head.ldts);
        // A key that a snapshot brings back starts afresh.
        if !(batch.is_snapshot && head.deleted) {
            floor = floor.max(head.order);
        }
        let next_seq = if head.ldts == ldts { head.seq + 1 } else { 0 };
        let (key, hashdiff, live, covered) = (head.key, head.digest, !head.deleted, head.covered);
        out.states.push(State { key, hashdiff, live, covered, next_seq, is_held: true, ..State::default() });
    }
    if staged.is_empty() {
        end_where(out, None, |state| state.covered);
    }
    let quarantined = staged.iter().find(|row| row.says == Says::Exists);

    // A snapshot's last version is the truth, however old it claims to be.
    let goes_back = batch.is_snapshot && quarantined.is_none() && staged.last().is_some_and(|row| row.order < floor);
    let is_one_set = element.set == SetRule::Batch;
    if goes_back || is_one_set {
        floor = &[];
    }

    let quarantined = if kind == Kind::MultiActive { quarantined } else { None };
    let staged = if is_one_set && quarantined.is_none() { since_last_deletion(staged) } else { staged };
    for version in staged.chunk_by(|a, b| is_one_set || a.order == b.order) {
        let with_values = || version.iter().filter(|row| row.says == Says::Values);
        if quarantined.is_some() {
            with_values().for_each(|row| out.conflict(row, quarantined, Why::IncompleteSet));
        } else if !floor.is_empty() && version[0].order < floor {
            out.stale += version.iter().filter(|row| row.says != Says::Exists).count() as u64;
        } else if version.len() == 1 || agrees(kind, version, out) {
            for row in version.iter().filter(|row| row.says == Says::Deleted) {
                end_where(out, Some(row), |state| state.key == row.key);
            }
            if let Some(first) = with_values().next() {
                end_where(out, Some(first), |state| state.key != first.key);
                if kind == Kind::MultiActive {
                    put_set(with_values().copied().collect(), out)
                } else {
                    put(kind, first.digest, &[*first], out)
                }
            }
        }
    }

    if !out.writes.is_empty() && !held.is_empty() {
        out.follows = Some(newest);
        out.behind = (newest > ldts).then_some(newest);
    }
}

/// The rows that form a set under `set: batch`: those after the key's last deletion, or else that deletion.
fn since_last_deletion<'s, 'a>(staged: &'s [Staged<'a>]) -> &'s [Staged<'a>] {
    let Some(deletion) = staged.iter().rfind(|row| row.says == Says::Deleted) else { return staged };

    let later = &staged[staged.partition_point(|row| row.order <= deletion.order)..];
    if !later.is_empty() {
        return later;
    }

    // Rows beside the deletion stay with it, to be found contradicting it.
    &staged[staged.partition_point(|row| row.order < deletion.order)..]
}

/// Whether the rows of one version can all be true. If not, each of them is a bad row.
fn agrees<'a>(kind: Kind, version: &[Staged<'a>], out: &mut Outcome<'a>) -> bool {
    let Some(first) = version.iter().find(|row| row.says == Says::Values) else { return true };
    let contradicts = |row: &&Staged| match row.says {
        Says::Values => row.key != first.key || (row.digest != first.digest && kind != Kind::MultiActive),
        Says::Deleted => row.key == first.key,
        Says::Exists => false,
    };
    let Some(second) = version.iter().find(contradicts) else { return true };
    let why = if second.key == first.key { Why::TwoVersions } else { Why::TwoPartners };
    for row in version.iter().filter(|row| row.says == Says::Values || contradicts(row)) {
        out.conflict(row, Some(if contradicts(&row) { first } else { second }), why);
    }
    false
}

/// A multi-active set: order and exact repeats do not count.
fn put_set<'a>(mut members: Vec<Staged<'a>>, out: &mut Outcome<'a>) {
    members.sort_by_key(|row| row.digest);
    members.dedup_by_key(|row| row.digest);
    put(Kind::MultiActive, Hasher::set(members.iter().map(|row| row.digest)), &members, out);
}

#[inline]
fn put<'a>(kind: Kind, hashdiff: Hashdiff, members: &[Staged<'a>], out: &mut Outcome<'a>) {
    let key = members[0].key;
    let index = out.states.iter().position(|state| state.key == key).unwrap_or_else(|| {
        out.states.push(State { key, ..State::default() });
        out.states.len() - 1
    });
    let state = &out.states[index];
    if state.live && state.hashdiff == hashdiff && kind != Kind::Tracking {
        return;
    }
    let is_new_key = !state.is_held && !state.is_written;
    let seq = advance(index, out);
    for (row, member) in members.iter().zip(1..) {
        out.writes.push(Write {
            key,
            hashdiff,
            values: Some(*row),
            seq,
            member,
            is_new_key: is_new_key && member == 1,
            ..Write::default()
        });
    }
    out.states[index] = State { hashdiff, live: true, values: Some(members[0]), ..out.states[index] };
}

/// Gives each live key that `ends` a deletion row, which repeats its last values.
#[inline]
fn end_where<'a>(out: &mut Outcome<'a>, cause: Option<&Staged<'a>>, ends: impl Fn(&State) -> bool) {
    for index in 0..out.states.len() {
        if out.states[index].live && ends(&out.states[index]) {
            let State { key, hashdiff, values, .. } = out.states[index];
            let seq = advance(index, out);
            out.writes.push(Write {
                key,
                hashdiff,
                values,
                cause: cause.copied(),
                seq,
                member: 1,
                deleted: true,
                ..Write::default()
            });
            out.states[index].live = false;
        }
    }
}

/// Ends a key's newest row, held or just written, and returns the `seq` of the next.
fn advance(index: usize, out: &mut Outcome) -> i32 {
    let state = &mut out.states[index];
    if state.is_written {
        let newest =
            out.writes.iter_mut().rev().filter(|write| write.key == state.key).take_while(|write| !write.superseded);
        newest.for_each(|write| write.superseded = true);
    } else if state.is_held {
        out.ends.push(state.key);
    }
    state.is_written = true;
    state.next_seq += 1;
    state.next_seq - 1
}
