//! The section on the entries that have changed the past.

use crate::answer::printable;
use crate::ledger::{Entry, Ledger, LoadId};
use crate::value::Ldts;

const ENTRIES_SHOWN: usize = 60;

pub struct RestatementLine {
    pub entry: LoadId,
    pub run_at: Ldts,
    pub action: String,
    pub restated: String,
    pub run_by: String,
    pub reason: String,
}

pub fn newest(ledger: &Ledger) -> Vec<RestatementLine> {
    let entries = ledger.restatements().rev().take(ENTRIES_SHOWN);

    entries.map(line).collect()
}

fn line(entry: &Entry) -> RestatementLine {
    let shown = |text: Option<&str>| printable(text.unwrap_or("")).into_owned();

    RestatementLine {
        entry: entry.load_id,
        run_at: entry.started_at,
        action: entry.describe_action(),
        restated: shown(entry.describe_restated().as_deref()),
        run_by: shown(entry.run_by.as_deref()),
        reason: shown(entry.reason.as_deref()),
    }
}
