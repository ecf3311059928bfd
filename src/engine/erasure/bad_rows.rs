//! Erasing in `quarantine` and `refusals`, which keep text as it was delivered.

use std::collections::BTreeSet;

use super::traces::{Erasing, QuarantinedLine, Traces};
use crate::error::Result;
use crate::model::Source;
use crate::rules::erasure::{Owner, WITHHELD, without_values};
use crate::rules::mentions::Mentions;
use crate::store::{ledger, quarantine};

/// Returns how many rows it has scrubbed.
pub fn scrub_quarantine(
    erasing: Erasing,
    source: &Source,
    traces: &Traces,
    mentions: &Mentions,
) -> Result<u64> {
    let mut lines = Vec::new();

    quarantine::of_source(erasing.txn, &source.name, |row| {
        let line = QuarantinedLine {
            load_id: row.load_id,
            file: row.input.into(),
            line: row.line,
        };
        let is_theirs = match traces.quarantined.get(&line) {
            Some(Owner::Erased) => true,
            Some(Owner::Other) => false,
            Some(Owner::Unknown) | None => mentions.are_in(row.raw),
        };

        if is_theirs && row.raw != WITHHELD {
            lines.push((line, without_values(row.reason)));
        }
    })?;

    for (
        QuarantinedLine {
            load_id,
            file,
            line,
        },
        reason,
    ) in &lines
    {
        quarantine::replace_text(erasing.txn, *load_id, file, *line, reason, WITHHELD)?;
    }
    Ok(lines.len() as u64)
}

/// Returns how many refusals it has scrubbed.
pub fn scrub_refusals(erasing: Erasing, source: &Source, mentions: &Mentions) -> Result<u64> {
    let personal = source
        .columns
        .keys()
        .filter(|&column| source.is_personal(column));
    let personal: Vec<String> = personal
        .map(|column| format!("`{}`", source.columns[column].name))
        .collect();

    // A message about one value does not say whose that is.
    let scrub_line = |line: &str| {
        if personal.iter().any(|name| line.contains(name)) || mentions.are_in(line) {
            without_values(line)
        } else {
            line.into()
        }
    };

    let refusals = ledger::refusals(erasing.txn)?.into_iter();
    let reasons: BTreeSet<String> = refusals
        .filter(|own| own.source == *source.name)
        .map(|own| own.reason)
        .collect();

    let mut rows = 0;
    for reason in reasons {
        let mut scrubbed = Vec::from_iter(reason.split('\n').map(scrub_line)).join("\n");
        if mentions.are_in(&scrubbed) {
            scrubbed = WITHHELD.into();
        }

        if scrubbed != reason {
            rows += ledger::replace_refusal_reason(erasing.txn, &source.name, &reason, &scrubbed)?;
        }
    }
    Ok(rows)
}
