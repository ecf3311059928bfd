//! Asking the rules what becomes of a batch whose files are open, and acting on the answer unless
//! that is to load it.

use super::identity::KnownFiles;
use super::takeover::is_awaited_after_takeover;
use crate::engine::pipeline::StagedBatch;
use crate::engine::summary::Loaded;
use crate::error::{Refusal, Result};
use crate::ledger::{Entry, InputRecord, Ledger};
use crate::model::Model;
use crate::rules::settlement::{self, Asker, Content, Offer, Verdict};
use crate::source::BatchReader;
use crate::store::{Txn, ledger};

/// A batch that repeats a load.
pub struct Skipped {
    pub summary: Loaded,
    /// It is new as a retry, and the transaction has recorded that.
    pub is_recorded_now: bool,
}

pub enum Settled<'a> {
    Skipped(Skipped),
    /// Nothing that is known so far speaks against loading it.
    ToLoad {
        replaced: Option<&'a Entry>,
    },
}

/// The rules' verdict on a delivery, once they know whether a table still waits for the load that it repeats.
/// `ledger` is the source's.
pub fn verdict<'a>(
    txn: &Txn,
    model: &Model,
    ledger: &'a Ledger,
    delivery: &Offer,
) -> Result<Verdict<'a>> {
    let verdict = settlement::settle(delivery, ledger);
    let (Verdict::Settled(load) | Verdict::Retry(load)) = verdict else {
        return Ok(verdict);
    };

    let is_awaited = settlement::can_be_loaded_again(delivery, load, ledger)
        && is_awaited_after_takeover(txn, model, ledger, delivery, load)?;
    if !is_awaited {
        return Ok(verdict);
    }

    // `rawvault load` never skips an unchanged snapshot, so ask as it would.
    let as_manual_load = Offer {
        asker: Asker::Person,
        ..*delivery
    };
    Ok(settlement::settle(&as_manual_load, ledger))
}

pub fn ask<'a>(
    txn: &Txn,
    model: &Model,
    ledger: &'a Ledger,
    reader: &BatchReader,
    delivery: &Offer,
) -> Result<Settled<'a>> {
    let (load, is_recorded_now) = match verdict(txn, model, ledger, delivery)? {
        Verdict::Load => return Ok(Settled::ToLoad { replaced: None }),
        Verdict::Replace(load) => {
            return Ok(Settled::ToLoad {
                replaced: Some(load),
            });
        }
        Verdict::Refuse(objection) => return Err(Refusal::from(objection).into()),
        Verdict::Settled(load) => (load, false),
        Verdict::Retry(load) => {
            let inputs = input_records(reader)?;
            check_unchanged(reader)?;
            ledger::record_retry(txn, load, &inputs)?;
            (load, true)
        }
    };

    Ok(Settled::Skipped(Skipped {
        summary: Loaded::repeating(load, ledger),
        is_recorded_now,
    }))
}

/// The batch's files, with as many digests as it takes to find them in the ledger.
pub fn identified_inputs(reader: &BatchReader, ledger: &Ledger) -> Result<Vec<InputRecord>> {
    let known = KnownFiles::of(ledger, &[]);
    let mut inputs = Vec::new();

    for file in reader.files {
        let record = file.unhashed_record(&reader.source.inputs[file.input].name);
        inputs.push(known.identify(record, || file.sha256())?);
    }

    Ok(inputs)
}

/// The batch's files as the ledger records them. It reads each one whole.
pub fn input_records(reader: &BatchReader) -> Result<Vec<InputRecord>> {
    let files = reader.files.iter();

    files
        .map(|file| file.record(&reader.source.inputs[file.input].name))
        .collect()
}

pub fn check_unchanged(reader: &BatchReader) -> Result<()> {
    for file in reader.files {
        file.check_unchanged()?;
    }

    Ok(())
}

/// What the batch's rows amount to.
pub fn content(reader: &BatchReader, batch: &StagedBatch) -> Content {
    let statistics = &batch.statistics;
    let digest = |sum: u128| format!("{sum:032x}");

    let mut content = Content {
        digest: digest(statistics.content()),
        ..Content::default()
    };
    for (&file, &sum) in &statistics.content_by_file {
        content
            .by_file
            .push((digest(sum), reader.files[file].name.clone()));
    }
    if reader.source.has_scopes() {
        content.scopes = Some(statistics.scopes.recorded(reader.source));
    }

    content
}
