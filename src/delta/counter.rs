//! A counter link is a multiset: `counter` is the change in how often that exact row occurs in the source.
//! So the counters up to any instant add up to the snapshot at that instant.

use super::{Held, Outcome, Staged, Write};
use crate::value::Ldts;

pub fn decide<'a>(ldts: Ldts, held: &[Held], staged: &[Staged<'a>], out: &mut Outcome<'a>) {
    let key = match (staged.first(), held.first()) {
        (Some(row), _) => row.key,
        (None, Some(row)) if row.covered => row.key,
        _ => return,
    };
    let balance: i64 = held.iter().map(|row| i64::from(row.counter)).sum();
    out.live = balance.max(0) as u64;
    out.position = held.first().map(|row| row.position).unwrap_or_default();
    let counter = (staged.len() as i64 - balance) as i32;
    if counter != 0 {
        out.behind = held.iter().map(|row| row.ldts).max().filter(|&newest| newest >= ldts);
        out.writes.push(Write {
            key,
            counter,
            values: staged.first().copied(),
            is_new_key: held.is_empty(),
            ..Write::default()
        });
    }
}
