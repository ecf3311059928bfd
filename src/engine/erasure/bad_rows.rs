//! Erasing in `quarantine` and `refusals`, which keep text as it was delivered.

use std::collections::BTreeSet;

use super::traces::{Erasing, QuarantinedLine, Traces};
use crate::error::Result;
use crate::model::Source;
use crate::rules::erasure::{Owner, WITHHELD, without_values};
use crate::rules::sought_texts::Signs;
use crate::store::{quarantine, refusals};

/// Returns how many rows it has scrubbed.
pub fn scrub_quarantine(
    erasing: Erasing,
    source: &Source,
    traces: &Traces,
    signs: &Signs,
) -> Result<u64> {
    let mut lines = Vec::new();

    quarantine::of_source(erasing.txn, source, |row| {
        let line = QuarantinedLine {
            load_id: row.load_id,
            file: row.input.into(),
            line: row.line,
        };
        let text = with_unescaped(row.raw);
        let is_theirs = match traces.quarantined.get(&line) {
            Some(Owner::Erased) => true,
            Some(Owner::Other) => signs.both_in(&text),
            Some(Owner::Unknown) | None => signs.any_in(&text),
        };

        if is_theirs && row.raw != WITHHELD {
            lines.push((line, without_values(row.reason)));
        }
    })?;

    for (place, reason) in &lines {
        quarantine::replace_text(
            erasing.txn,
            place.load_id,
            &place.file,
            place.line,
            reason,
            WITHHELD,
        )?;
    }
    Ok(lines.len() as u64)
}

/// A row's text, and after it the values that JSON or CSV may have escaped there.
fn with_unescaped(raw: &str) -> String {
    let mut texts = vec![raw.to_owned(), raw.replace("\"\"", "\"")];

    // The row may be broken JSON, so each quote is tried as the start of a string.
    for (start, _) in raw.match_indices('"') {
        let mut strings = serde_json::Deserializer::from_str(&raw[start..]).into_iter::<String>();
        texts.extend(strings.next().and_then(Result::ok));
    }
    texts.join("\n")
}

/// Returns how many refusals it has scrubbed.
pub fn scrub_refusals(erasing: Erasing, source: &Source, signs: &Signs) -> Result<u64> {
    let personal = source
        .columns
        .keys()
        .filter(|&column| source.is_personal(column));
    let names = personal
        .map(|column| &source.columns[column])
        .flat_map(|column| column.was.iter().chain([&column.name]));
    let personal = Vec::from_iter(names.map(|name| format!("`{name}`")));

    // Only quoted text is searched, since a short key may well equal a line's number.
    let quotes_them = |line: &str| {
        line.split('"')
            .skip(1)
            .step_by(2)
            .any(|quoted| signs.any_in(quoted))
    };

    // A message about a personal column loses its values too, since it does not say whose they are.
    let scrub_line = |line: &str| {
        if personal.iter().any(|name| line.contains(name)) || quotes_them(line) {
            without_values(line)
        } else {
            line.into()
        }
    };

    let refusals = refusals::all(erasing.txn, erasing.engine.model())?.into_iter();
    let reasons: BTreeSet<String> = refusals
        .filter(|refusal| refusal.source == *source.name)
        .map(|refusal| refusal.reason)
        .collect();

    let mut rows = 0;
    for reason in reasons {
        let mut scrubbed = Vec::from_iter(reason.split('\n').map(scrub_line)).join("\n");
        if signs.values.are_in(&scrubbed) {
            scrubbed = WITHHELD.into();
        }

        if scrubbed != reason {
            rows += refusals::replace_reason(erasing.txn, source, &reason, &scrubbed)?;
        }
    }
    Ok(rows)
}
