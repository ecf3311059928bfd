//! Which held rows a snapshot speaks for.

use std::cmp::Ordering;

use crate::hash::HashKey;
use crate::ledger::{Entry, Reach};
use crate::value::Type;

/// A snapshot may not lose half of this many live rows, or more, unless that is meant.
const SHRINK_FLOOR: u64 = 20;

/// One combination of values of the scope's columns.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ScopeId(u128);

impl From<HashKey> for ScopeId {
    fn from(fingerprint: HashKey) -> Self {
        ScopeId(u128::from_be_bytes(fingerprint.0.as_chunks().0[0]))
    }
}

/// The ledger's form of sorted scopes. Half of each is enough there: a clash refuses a batch, and loses nothing.
pub fn recorded(scopes: &[ScopeId]) -> String {
    scopes.iter().map(|scope| format!("{:016x}", scope.0 >> 64)).collect()
}

pub fn compare(ty: Type, a: &str, b: &str) -> Ordering {
    if ty.has_date() {
        return a.trim_end_matches('Z').cmp(b.trim_end_matches('Z'));
    }
    let (mut first, mut second) = (Vec::new(), Vec::new());
    ty.sort_key(a, &mut first);
    ty.sort_key(b, &mut second);
    first.cmp(&second)
}

/// Whether a value lies before the window, in it (`Equal`), or after it.
pub fn place(ty: Type, value: &str, window: &Reach) -> Ordering {
    match (&window.from, &window.to) {
        (Some(from), _) if compare(ty, value, from).is_lt() => Ordering::Less,
        (_, Some(to)) if compare(ty, value, to).is_ge() => Ordering::Greater,
        _ => Ordering::Equal,
    }
}

/// Whether two batches speak for any of the same rows. `window` is the type of the window's column.
pub fn overlap(a: &Entry, b: &Entry, window: Option<Type>) -> bool {
    let before = |a: &Reach, b: &Reach| match (window, &a.to, &b.from) {
        (Some(ty), Some(to), Some(from)) => compare(ty, to, from).is_le(),
        _ => false,
    };
    let share_scope = a.scopes.as_ref().zip(b.scopes.as_ref()).is_none_or(|(a, b)| {
        let (a, b) = (a.as_bytes().as_chunks::<16>().0, b.as_bytes().as_chunks::<16>().0);
        a.iter().any(|scope| b.binary_search(scope).is_ok())
    });
    share_scope && !before(&a.reach, &b.reach) && !before(&b.reach, &a.reach)
}

/// Whether a snapshot of `rows` looks like a failed extract, where `live` rows are held.
pub fn shrinks(rows: u64, live: u64) -> bool {
    rows == 0 || (live >= SHRINK_FLOOR && rows * 2 < live)
}
