//! A hub or standard link is a set: a key is written the first time that it is seen.

use super::{Held, Outcome, Staged, Why, Write};

pub fn decide<'a>(held: &[Held], staged: &[Staged<'a>], out: &mut Outcome<'a>) {
    let Some(first) = staged.first() else { return };
    // Another tool's rules can give two business keys one hash. The one that came first keeps it.
    let owner = held.first().map_or(first.digest, |held| held.digest);
    for row in staged.iter().filter(|row| row.digest != owner) {
        out.conflict(row, held.is_empty().then_some(first), Why::HashCollision);
    }
    if held.is_empty() {
        out.writes.push(Write { key: first.key, values: Some(*first), is_new_key: true, ..Write::default() });
    }
}
