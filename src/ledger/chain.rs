//! The bytes that an entry's link in the chain is the hash of.
//!
//! They are part of the vault's format, and so are spelled out here field by field. A new field
//! needs a new encoding.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::json;

use super::closing::Closing;
use super::coverage::Coverage;
use super::digest::Digest;
use super::entry::{Action, Encoding, Entry};
use super::erasure::ErasureRecord;
use super::id::LoadId;
use super::input_record::InputRecord;
use crate::hash::sha256;
use crate::value::Ldts;

/// What an entry's `chain` must be, if the entry before it has `previous`.
pub fn link(entry: &Entry, previous: &str) -> String {
    let entry = entry.as_stored.as_deref().unwrap_or(entry);

    let fits_encoding_1 = entry.run_by.is_none()
        && entry.reason.is_none()
        && entry.journal.is_empty()
        && entry.restated.is_empty()
        && entry.checks.is_empty()
        && entry.habits.0.is_empty()
        && entry.closing.is_none()
        && entry.erasure.is_none()
        && entry.purge.is_none()
        && entry.imported.is_none()
        && entry.forgotten.is_none()
        && entry.closed_changes.is_empty();

    // An old entry that someone has added to must not keep its hash.
    let bytes = if entry.encoding == Encoding::ONE && fits_encoding_1 {
        serde_json::to_vec(&Encoding1::of(entry, previous))
    } else {
        serde_json::to_vec(&encoding_2(entry, previous))
    };

    hex::encode(sha256(&bytes.expect("an entry is valid JSON")))
}

/// A JSON array. The window and the scopes hold users' values, and so are left out. The header of
/// the load's journal has them, and `verify` compares the two.
fn encoding_2(entry: &Entry, previous: &str) -> serde_json::Value {
    let inputs = entry.inputs.iter().map(|input| {
        let mut fields = vec![
            json!(input.input),
            json!(input.file),
            json!(input.sha256),
            json!(input.bytes),
            json!(input.changed),
            json!(input.elsewhere),
        ];
        // Encoding 3 has these besides, where an input has any of them.
        if input.modified.is_some() || input.inode.is_some() || input.since.is_some() {
            fields.extend([
                json!(input.modified),
                json!(input.inode),
                json!(input.since),
                json!(input.variables),
            ]);
        }
        fields.extend(input.until.map(|until| json!(until)));
        fields
    });
    let digest = |digest: &Digest| json!([digest.table, digest.load_id, digest.tally.text()]);
    let digests = entry.digests.iter().map(digest);
    let erasure = |erasure: &ErasureRecord| {
        json!([
            erasure.hub,
            erasure.keys,
            erasure.is_lifted,
            Vec::from_iter(erasure.old_rows.iter().map(digest))
        ])
    };
    let journal = entry
        .journal
        .iter()
        .map(|journal| json!([journal.load_id, journal.written_by, journal.sha256]));
    let restated = entry.restated.iter().map(|restated| {
        json!([
            restated.table,
            restated.from,
            restated.removed,
            restated.added,
            restated.old_rows.text()
        ])
    });

    let period = |closing: &Closing| {
        json!([
            closing.table,
            closing.column,
            closing.zone,
            closing.through,
            closing.totals
        ])
    };
    let closed_changes = entry
        .closed_changes
        .iter()
        .map(|change| json!([period(&change.period), change.records, change.description]));

    let mut fields = json!([
        entry.encoding,
        previous,
        [entry.load_id.0, entry.position],
        [json!(entry.action), json!(entry.undoes)],
        [json!(entry.source), json!(entry.ldts), json!(entry.rsrc)],
        Vec::from_iter(inputs),
        entry.content,
        [entry.rows_read, entry.rows_skipped, entry.rows_quarantined],
        Vec::from_iter(&entry.written),
        Vec::from_iter(digests),
        Vec::from_iter(journal),
        Vec::from_iter(restated),
        [json!(entry.started_at), json!(entry.duration_ms)],
        [&entry.run_by, &entry.reason],
        entry.checks,
        entry.habits,
        entry.closing.as_ref().map(period),
        Vec::from_iter(closed_changes),
        entry.erasure.as_ref().map(erasure),
    ]);

    // Encoding 3 appends a field for each of these that an entry is or has.
    let appended = fields.as_array_mut().expect("the fields are an array");
    if entry
        .closing
        .as_ref()
        .is_some_and(|closing| closing.accepts)
    {
        appended.push(json!("accepts"));
    }
    if let Some(purge) = &entry.purge {
        let old_rows = Vec::from_iter(purge.old_rows.iter().map(digest));
        appended.push(json!([purge.before, purge.kept, old_rows]));
    }
    if let Some(import) = &entry.imported {
        appended.push(json!([import.table, import.from]));
    }
    for restated in entry.restated.iter().filter(|restated| restated.is_retyped) {
        appended.push(json!(["retyped", restated.table]));
    }
    if let Some(old_rows) = &entry.forgotten {
        appended.push(json!(Vec::from_iter(old_rows.iter().map(digest))));
    }
    fields
}

/// The JSON object that rawvault 0.1.0 hashed.
#[derive(Serialize)]
struct Encoding1<'a> {
    load_id: LoadId,
    position: i64,
    action: Action,
    undoes: Option<LoadId>,
    source: &'a str,
    ldts: Ldts,
    rsrc: &'a str,
    inputs: &'a [InputRecord],
    content: &'a str,
    reach: &'a Coverage,
    scopes: Option<&'a str>,
    rows_read: u64,
    rows_skipped: u64,
    rows_quarantined: u64,
    written: &'a BTreeMap<String, i64>,
    digests: &'a [Digest],
    started_at: Ldts,
    duration_ms: u64,
    chain: &'a str,
}

impl<'a> Encoding1<'a> {
    fn of(entry: &'a Entry, previous: &'a str) -> Self {
        Encoding1 {
            load_id: entry.load_id,
            position: entry.position,
            action: entry.action,
            undoes: entry.undoes,
            source: &entry.source,
            ldts: entry.ldts,
            rsrc: &entry.rsrc,
            inputs: &entry.inputs,
            content: &entry.content,
            reach: &entry.coverage,
            scopes: entry.scopes.as_deref(),
            rows_read: entry.rows_read,
            rows_skipped: entry.rows_skipped,
            rows_quarantined: entry.rows_quarantined,
            written: &entry.written,
            digests: &entry.digests,
            started_at: entry.started_at,
            duration_ms: entry.duration_ms,
            chain: previous,
        }
    }
}
