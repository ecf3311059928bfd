//! A transactional link is written once: the same row again is skipped, and nothing else may take its key.

use super::{Held, Outcome, Staged, Why, Write};

pub fn decide<'a>(held: &[Held], staged: &[Staged<'a>], out: &mut Outcome<'a>) {
    match (held, staged) {
        (_, []) => {}
        ([], [row]) => {
            out.writes.push(Write {
                key: row.key,
                hashdiff: row.digest,
                values: Some(*row),
                is_new_key: true,
                ..Write::default()
            });
        }
        ([held, ..], [row]) if held.digest == row.digest => {}
        (_, [row]) => out.conflict(row, None, Why::OtherPayload),
        (_, [first, rest @ ..]) => {
            out.conflict(first, rest.first(), Why::Repeated);
            rest.iter().for_each(|row| out.conflict(row, Some(first), Why::Repeated));
        }
    }
}
