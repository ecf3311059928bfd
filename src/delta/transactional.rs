//! A transactional link is written once: the same row again is skipped, and nothing else may take its key.

use super::{Held, Outcome, Says, Staged, Why, Write};

pub fn decide<'a>(held: &[Held], staged: &[Staged<'a>], out: &mut Outcome<'a>) {
    out.live = u64::from(held.iter().any(|row| row.covered));

    // A row that is not loaded only shows that its key is still there.
    let loaded: Vec<Staged>;
    let mut staged = staged;
    if staged.iter().any(|row| row.says == Says::Exists) {
        loaded = staged.iter().filter(|row| row.says != Says::Exists).copied().collect();
        staged = &loaded;
    }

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
