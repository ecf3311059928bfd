//! Which held rows a snapshot speaks for.

use std::cmp::Ordering;

use crate::hash::HashKey;
use crate::ledger::Reach;
use crate::value::Type;

/// A scope's place among the sorted scopes of a batch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ScopeIndex(pub u32);

/// One combination of values of the scope's columns.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ScopeId(u128);

impl From<HashKey> for ScopeId {
    fn from(fingerprint: HashKey) -> Self {
        ScopeId(u128::from_be_bytes(fingerprint.0.as_chunks().0[0]))
    }
}

/// The ledger's form of sorted scopes. Half of each is enough there: a clash refuses a batch, and loses nothing.
pub fn recorded(scopes: impl Iterator<Item = ScopeId>) -> String {
    scopes.map(|scope| format!("{:016x}", scope.0 >> 64)).collect()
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

/// Whether two batches have a scope in common, by their [`recorded`] scopes. One with none covers all.
pub fn scopes_overlap(first: Option<&str>, second: Option<&str>) -> bool {
    let (Some(first), Some(second)) = (first, second) else { return true };

    let (first, _) = first.as_bytes().as_chunks::<16>();
    let (second, _) = second.as_bytes().as_chunks::<16>();
    first.iter().any(|scope| second.binary_search(scope).is_ok())
}

/// Whether two batches' windows have a value in common. `ty` is that of the window's column.
pub fn windows_overlap(first: &Reach, second: &Reach, ty: Option<Type>) -> bool {
    let ends_before = |early: &Reach, late: &Reach| match (ty, &early.to, &late.from) {
        (Some(ty), Some(end), Some(start)) => compare(ty, end, start).is_le(),
        _ => false,
    };

    !ends_before(first, second) && !ends_before(second, first)
}
