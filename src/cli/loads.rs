//! The ledger and the refusals, as a result.

use super::output::Printer;
use crate::answer::{Answer, headings};
use crate::error::{Result, list};
use crate::ledger::{Action, Entry};
use crate::load::Loader;
use crate::store::{Access, ledger};
use crate::value::Type;

pub fn loads(loader: &Loader, source: Option<&str>, refused: bool, out: &mut Printer) -> Result<()> {
    let txn = loader.store.open(Access::Read)?;
    let ledger = txn.as_ref().map(ledger::all).transpose()?.unwrap_or_default();
    if let Some(source) = source.filter(|source| ledger.entries.iter().all(|entry| entry.source != *source)) {
        loader.store.model.source(source)?;
    }
    let is_asked = |own: &str| source.is_none_or(|source| source == own);
    if refused {
        out.begin(&headings([
            ("refused_at", Type::Timestamptz),
            ("source", Type::Text),
            ("ldts", Type::Timestamptz),
            ("inputs", Type::Text),
            ("reason", Type::Text),
        ]))?;
        let refusals = txn.as_ref().map(ledger::refusals).transpose()?.unwrap_or_default();
        return refusals.iter().filter(|row| is_asked(row.text(1))).try_for_each(|row| out.row(row));
    }
    let (text, number) = (Type::Text, Type::Bigint);
    let for_people = [
        ("load_id", number),
        ("source", text),
        ("ldts", Type::Timestamptz),
        ("status", text),
        ("rows_read", number),
        ("rows_written", number),
        ("duration_ms", number),
        ("inputs", text),
    ];
    let for_programs = [
        ("rows_skipped", number),
        ("rows_quarantined", number),
        ("written", Type::Jsonb),
        ("content", text),
        ("started_at", Type::Timestamptz),
        ("chain", text),
    ];
    let columns = [
        &headings(for_people)[..],
        &headings(for_programs)[..if out.is_for_people() { 0 } else { for_programs.len() }],
    ]
    .concat();
    out.begin(&columns)?;
    ledger.entries.iter().filter(|entry| is_asked(&entry.source)).try_for_each(|entry| {
        let status = match (entry.action, entry.undoes, ledger.undone_by(entry)) {
            (_, Some(load), _) => format!("undo of {load}"),
            (_, _, Some(_)) => "undone".into(),
            (Action::Backfill, ..) => "backfill".into(),
            _ => "loaded".into(),
        };
        let inputs = list(
            entry
                .inputs
                .iter()
                .map(|input| input.file.as_deref().unwrap_or(if input.sha256.is_some() { "-" } else { &input.input })),
        );
        let (written, by_table) =
            (entry.written.values().sum::<i64>(), serde_json::to_string(&entry.written).unwrap_or_default());
        let Entry {
            load_id,
            source,
            ldts,
            rows_read,
            duration_ms,
            rows_skipped,
            rows_quarantined,
            content,
            started_at,
            chain,
            ..
        } = entry;
        let cells: [&dyn ToString; 14] = [
            load_id,
            source,
            ldts,
            &status,
            rows_read,
            &written,
            duration_ms,
            &inputs,
            rows_skipped,
            rows_quarantined,
            &by_table,
            content,
            started_at,
            chain,
        ];
        out.row(
            &cells[..columns.len()].iter().map(|cell| Some(cell.to_string()).filter(|text| !text.is_empty())).collect(),
        )
    })
}
