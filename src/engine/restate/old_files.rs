//! Opening the files of old loads again, to read into the journal what it lacks of them.

use std::collections::HashMap;

use super::journal_files::{Journaled, OldLoad};
use crate::engine::Engine;
use crate::engine::delivery::Opener;
use crate::error::{Error, ErrorKind, Refusal, Result};
use crate::ledger::{Entry, InputRecord, JournalRef, Ledger, LoadId};
use crate::model::{Model, Source};
use crate::source::location::from_folder;
use crate::source::pattern::Variables;
use crate::source::{BatchReader, DatedBatches, InputFile, InputFiles};
use crate::store::Txn;

struct OldFiles<'a> {
    engine: &'a Engine,
    txn: &'a Txn,
    ledger: &'a Ledger,
    written_by: LoadId,
    /// The batch that was last written for each source.
    bases: HashMap<&'a str, JournalRef>,
}

/// Adds the new batches to the command's `entry`. Returns the loads whose files could not be read, each
/// with the reason. A bad value in a file that could be read is an error.
pub fn read_old_files<'a>(
    engine: &'a Engine,
    txn: &'a Txn,
    ledger: &'a Ledger,
    loads: &[&'a Entry],
    entry: &mut Entry,
) -> Result<Vec<(LoadId, Error)>> {
    let mut files = OldFiles {
        engine,
        txn,
        ledger,
        written_by: entry.load_id,
        bases: HashMap::new(),
    };
    let mut unread = Vec::new();

    // Files that hold many batches are read once for all of them.
    for loads in loads.chunk_by(|a, b| a.source == b.source && a.inputs == b.inputs) {
        match txn.isolated(|| files.read(loads)) {
            Ok(batches) => {
                for batch in batches {
                    files.bases.insert(&loads[0].source, batch.journal.clone());
                    entry.journal.push(batch.journal);
                    entry.rows_quarantined += batch.rows_quarantined;
                }
            }
            Err(error) if is_of_the_file(&error) => {
                unread.extend(loads.iter().map(|load| (load.load_id, error.clone())))
            }
            Err(error) => {
                return Err(error.at(format!("cannot backfill from load {}", loads[0].load_id)));
            }
        }
    }
    Ok(unread)
}

fn is_of_the_file(error: &Error) -> bool {
    let is_unreadable =
        error.kind() == ErrorKind::Usage || matches!(error.refusal(), Some(Refusal::Unreadable(_)));
    is_unreadable && error.sqlstate().is_none()
}

impl OldFiles<'_> {
    /// The loads have all read the same files.
    fn read(&self, loads: &[&Entry]) -> Result<Vec<Journaled>> {
        let OldFiles {
            engine,
            txn,
            ledger,
            ..
        } = *self;
        let model = engine.model();
        let first = loads[0];

        if loads
            .iter()
            .any(|load| ledger.is_before_purge(load) && !ledger.can_be_read_again(load))
        {
            return Err(Error::unreadable(
                "a purge has merged it with earlier loads",
            ));
        }

        let mut source = model.source(&first.source)?.clone();
        if first.coverage.as_snapshot {
            source = source.for_snapshot();
        }

        let variables = Variables::default();
        let opener = Opener::new(model, &source, &variables);
        let files = first
            .inputs
            .iter()
            .map(|record| reopen(&opener, model, &source, record));
        let files: InputFiles = files.collect::<Result<_>>()?;

        let progress = engine.reading_progress(&source);
        let reader = BatchReader::new(model, &source, &engine.workspace, &files, &progress)
            .expecting(first.habits.clone());
        let dated = source
            .ldts
            .map(|column| DatedBatches::sort(&reader, column))
            .transpose()?;

        let mut batches: Vec<Journaled> = Vec::new();
        for load in loads {
            let old = OldLoad {
                engine,
                txn,
                ledger,
                load,
                reader: &reader,
                dated: dated.as_ref(),
            };

            // A batch that a purge has kept is never a base, since given rows may overrule it and not its successors.
            let mut base = batches
                .last()
                .map(|batch| &batch.journal)
                .or(self.bases.get(&*first.source));
            base.take_if(|base| {
                ledger
                    .load(base.load_id)
                    .is_some_and(|load| ledger.is_before_purge(load))
            });
            batches.push(old.read_into_journal(self.written_by, base)?);
        }
        Ok(batches)
    }
}

/// The very file that a load has read.
fn reopen(
    opener: &Opener,
    model: &Model,
    source: &Source,
    record: &InputRecord,
) -> Result<InputFile> {
    let cannot_be_read_again = || {
        Error::unreadable(
            "it came from a query, standard input or an input that the model has lost, which \
             cannot be read again",
        )
    };
    let input = source.inputs.position(|input| *input.name == record.input);
    let input = input.ok_or_else(cannot_be_read_again)?;
    let path = record.file.as_ref().ok_or_else(cannot_be_read_again)?;

    let file = opener.open(input, &from_folder(&model.folder, path))?;
    if Some(file.sha256()?) != record.sha256 {
        return Err(Error::unreadable(format!(
            "{} has changed since it was loaded; restore it",
            file.name
        )));
    }

    Ok(file)
}
