//! How far a source's incremental extracts reach, which is the next one's `previous_ldts`.
//!
//! An extract has what changed between its own `previous_ldts` and its load date. The next one starts
//! where the first gap does, so it makes up for one that was undone. A file that was loaded by hand
//! says nothing of the source's other rows, and does not count.

use crate::ledger::{InputRecord, Ledger};
use crate::value::Ldts;

/// The `previous_ldts` for an extract of this input at `ldts`. At first it is the earliest date.
/// Extracts with other `variables` may be of other rows, such as another region's, and do not count.
/// Returns `None` if the ledger is an excerpt that does not show it.
pub fn previous_ldts(
    ledger: &Ledger,
    source: &str,
    input: &str,
    variables: Option<&str>,
    ldts: Ldts,
) -> Option<Ldts> {
    // An entry of format 2 does not say which variables it had.
    let is_alike = |record: &&InputRecord| {
        let has_same_variables = record.since.is_none() || record.variables.as_deref() == variables;
        record.input == input && record.is_extract() && has_same_variables
    };
    let mut loads = Vec::from_iter(
        ledger
            .loads()
            .filter(|load| load.source == source && load.ldts < ldts),
    );
    loads.sort_by_key(|load| load.place_in_history());

    // The first extract of an excerpt has started where the earlier ones had reached.
    let mut reached = match ledger.excerpt {
        Some(_) => loads.first()?.inputs.iter().find(is_alike)?.since?,
        None => Ldts::GHOST,
    };
    let mut extract_before = Ldts::GHOST;
    for load in loads {
        let Some(record) = load.inputs.iter().find(is_alike) else {
            continue;
        };

        // An entry of format 2 does not say where it started.
        let since = record.since.unwrap_or(extract_before);
        if since <= reached && ledger.undone_by(load).is_none() {
            reached = record.until.unwrap_or(load.ldts);
        }
        extract_before = load.ldts;
    }
    Some(reached)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ledger::{Action, Entry, InputRecord, LoadId};

    fn load(day: i64, since: Option<Ldts>) -> Entry {
        let record = InputRecord {
            since,
            bytes: since.is_none().then_some(1),
            ..InputRecord::default()
        };
        Entry {
            load_id: LoadId(day),
            ldts: Ldts(day),
            inputs: vec![record],
            ..Entry::default()
        }
    }

    fn cursor(entries: &[Entry]) -> Ldts {
        previous_ldts(&Ledger::new(entries.to_vec()), "", "", None, Ldts::OPEN).unwrap()
    }

    #[test]
    fn the_next_extract_starts_at_the_first_gap() {
        let mut entries = vec![
            load(1, Some(Ldts::GHOST)),
            load(2, Some(Ldts(1))),
            load(3, Some(Ldts(2))),
        ];
        assert_eq!(cursor(&entries), Ldts(3));

        entries.push(Entry {
            action: Action::Undo,
            undoes: Some(LoadId(2)),
            ..Entry::default()
        });
        assert_eq!(cursor(&entries), Ldts(1));

        entries.push(load(5, Some(Ldts(1))));
        assert_eq!(cursor(&entries), Ldts(5));
    }

    #[test]
    fn a_file_moves_nothing() {
        assert_eq!(
            cursor(&[load(1, Some(Ldts::GHOST)), load(2, None)]),
            Ldts(1)
        );
    }
}
