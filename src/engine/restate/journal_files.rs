//! Reading an old load's files into the journal: because it is older than the journal, or because
//! its source has gained a column that the files have.
//!
//! What the load decided stays decided. A row that it accepted is never taken away, and one that
//! it put into quarantine stays there.

use std::collections::HashSet;

use super::standing::conversion;
use crate::engine::handle::Engine;
use crate::error::{Error, Result};
use crate::index::{ColumnIndex, Origin};
use crate::journal::{
    self, Conversion, Description, Fingerprint, Fingerprinting, JournaledBatch, Previous, Reader,
    Reading, Recorder, Recording, coverage_today,
};
use crate::ledger::{Entry, JournalRef, Ledger, LoadId};
use crate::model::{Element, Rsrc, Source};
use crate::rules::admission::Admission;
use crate::rules::cdc;
use crate::rules::erasure::WITHHELD;
use crate::rules::routing::Route;
use crate::source::{BatchReader, DatedBatches, Eraser, Faults, Sink};
use crate::spill::{RunWriter, SortedRecord, Sorter};
use crate::store::quarantine::{self, QuarantinedRow};
use crate::store::{Txn, erasure};
use crate::value::{Fault, Line, Row, Unreadable};

/// The first byte of a sorted line, which says where it is from.
const FROM_JOURNAL: u8 = 0;
const FROM_FILE: u8 = 1;

/// A load whose files are open.
pub struct OldLoad<'a> {
    pub engine: &'a Engine,
    pub txn: &'a Txn,
    pub ledger: &'a Ledger,
    pub load: &'a Entry,
    pub reader: &'a BatchReader<'a>,
    pub dated: Option<&'a DatedBatches>,
}

pub struct Journaled {
    pub journal: JournalRef,
    /// The rows with a value that could not be read, and is NULL in the journal.
    pub rows_quarantined: u64,
}

/// A row that was accepted, with a value that cannot be read.
struct BadValue {
    origin: Origin,
    reason: String,
    raw: String,
}

/// What the lines come to, one after the other.
struct Outcome<'a> {
    recorder: Recorder<'a>,
    bad_values: Vec<BadValue>,
    rows: u64,
}

/// What becomes of the source's columns when a batch is read again.
struct ColumnRoles {
    /// They get the files' values.
    fresh: Vec<ColumnIndex>,
    /// They keep the journal's.
    kept: Vec<ColumnIndex>,
    /// The kept columns of business keys, in which a file's line must equal the journal's.
    keys: Vec<ColumnIndex>,
}

/// Sorts lines by their origins.
struct LineSorter<'a> {
    writer: RunWriter<'a>,
    eraser: Eraser<'a>,
    side: u8,
}

impl Sink for LineSorter<'_> {
    fn take(&mut self, line: &mut Line, raw: &dyn Fn() -> String) -> Result<()> {
        self.eraser.blank(line);

        let raw = if line.faults.is_empty() {
            String::new()
        } else if self.eraser.withhold(line) {
            WITHHELD.into()
        } else {
            raw()
        };

        let mut body = vec![self.side, u8::from(line.was_quarantined)];
        line.pack(&raw, &mut body);
        self.writer.push(&line.origin.0.to_be_bytes(), &body)
    }
}

impl OldLoad<'_> {
    /// `base` is the journal of the snapshot before it, if that has been read in too.
    pub fn read_into_journal(
        &self,
        written_by: LoadId,
        base: Option<&JournalRef>,
    ) -> Result<Journaled> {
        let OldLoad {
            engine,
            txn,
            ledger,
            load,
            ..
        } = *self;
        let _span = tracing::info_span!("read into the journal", load = %load.load_id).entered();

        let old = match ledger.journal(load.load_id) {
            Some(_) => Some(conversion(engine, txn, ledger, load)?),
            None => None,
        };
        let source = old.as_ref().map_or(self.reader.source, |old| &old.source);
        let lines = self.sorted_lines(old.as_ref())?;

        // These lines are put together in another way than a load's, and so have other fingerprints.
        let signature = format!(
            "backfill {}",
            journal::signature(engine.model(), source, std::iter::empty())
        );
        let previous = match base {
            Some(base) => Previous::read(txn, &engine.workspace, base, &signature)?,
            None => None,
        };
        let fingerprinting = Fingerprinting {
            signature: &signature,
            prefixes_per_row: 0,
            previous: previous.as_ref(),
        };

        let recording = Recording::new(
            &engine.workspace,
            source.is_snapshot().then_some(fingerprinting),
        )?;
        let mut outcome = Outcome {
            recorder: recording.recorder(),
            bad_values: Vec::new(),
            rows: 0,
        };

        match &old {
            Some(old) => {
                let columns = self.column_roles(old);
                lines.groups(|lines| self.add_new_columns(old, &columns, lines, &mut outcome))?
            }
            None => self.take_as_loaded(lines, &mut outcome)?,
        }
        outcome.recorder.finish()?;

        if outcome.rows != load.rows_read {
            return Err(self.reads_differently());
        }
        self.set_aside(&outcome.bad_values)?;

        let mut description = match &old {
            Some(old) => old.description.with_columns_of(source),
            None => self.description_by_the_model(),
        };
        description.reading = Some(Reading::of(self.reader));
        Ok(Journaled {
            journal: recording.save(txn, load.load_id, written_by, description)?,
            rows_quarantined: outcome.bad_values.len() as u64,
        })
    }

    /// The lines of the files, and those that the journal has of the load.
    fn sorted_lines(&self, old: Option<&Conversion>) -> Result<Sorter> {
        let workspace = &self.engine.workspace;
        let sorter = Sorter::new(workspace);
        let erased_keys = erasure::keys_for(self.txn, self.reader.source)?;
        let sinks = |side| {
            Vec::from_iter((0..workspace.threads).map(|_| LineSorter {
                writer: sorter.writer(),
                eraser: Eraser::new(self.engine.model(), self.reader.source, &erased_keys),
                side,
            }))
        };

        let mut from_file = sinks(FROM_FILE);
        match self.dated {
            Some(dated) => dated
                .batch_of_all_files(self.reader, self.load.ldts)
                .read(&mut from_file)?,
            None => self.reader.read(&mut from_file)?,
        }
        from_file
            .into_iter()
            .try_for_each(|sink| sink.writer.finish())?;

        if let Some(conversion) = old {
            let rows = Reader::new(self.txn, workspace).batch(&conversion.journal)?;
            let mut from_journal = sinks(FROM_JOURNAL);
            JournaledBatch { conversion, rows }.read(&mut from_journal)?;
            from_journal
                .into_iter()
                .try_for_each(|sink| sink.writer.finish())?;
        }

        Ok(sorter)
    }

    fn column_roles(&self, old: &Conversion) -> ColumnRoles {
        let source = self.reader.source;
        let is_fresh = |&column: &ColumnIndex| {
            let mut ingredients = source.ingredients([column].into_iter()).into_iter();
            ingredients
                .any(|column| old.lacking.contains(&column) || old.doubtful.contains(&column))
        };
        let (fresh, kept): (Vec<_>, Vec<_>) = source.columns.keys().partition(is_fresh);

        let has_had_it = |element: &Element| self.ledger.has_fed(self.load.load_id, &element.table);
        let route = Route::direct(self.engine.model(), source, has_had_it);

        let keys = route.feeds.iter().flat_map(|feed| &feed.keys);
        let keys = keys.flat_map(|key| key.telling_columns.iter().copied());
        let keys = keys
            .filter(|column| kept.contains(column) && !source.is_personal(*column))
            .collect();

        ColumnRoles { fresh, kept, keys }
    }

    /// Gives the journal's lines of one origin their values in the columns that the journal lacks.
    /// There are several only if a join has multiplied the row.
    fn add_new_columns(
        &self,
        old: &Conversion,
        columns: &ColumnRoles,
        lines: &[SortedRecord],
        outcome: &mut Outcome,
    ) -> Result<()> {
        let of_side = |side| {
            lines
                .iter()
                .filter(move |record| record.body[0] == side)
                .map(unpack)
        };
        let mut file_lines: Vec<(Line, String)> = of_side(FROM_FILE).collect();

        for (mut line, _) in of_side(FROM_JOURNAL) {
            // The model may read other values in another way by now, so they only tell a join's partners apart.
            let compared = match file_lines.len() {
                1 if line.was_quarantined => &[],
                1 if self.reader.source.joins.is_empty() => &columns.keys[..],
                _ => &columns.kept,
            };
            let is_its = |(file_line, _): &(Line, String)| {
                let is_same = |&column| file_line.row.get(column) == line.row.get(column);
                compared.iter().all(is_same)
            };
            let position = file_lines
                .iter()
                .position(is_its)
                .ok_or_else(|| self.reads_differently())?;
            let (file_line, raw) = file_lines.swap_remove(position);

            line.faults.retain(|fault| {
                !columns
                    .fresh
                    .iter()
                    .any(|&column| fault.unreadable == Unreadable::Column(column))
            });
            for &column in &columns.fresh {
                line.row.set(column, file_line.row.get(column));
            }

            let concerns_new_column = |fault: &Fault| match fault.unreadable {
                Unreadable::Nothing => false,
                Unreadable::Column(column) => columns.fresh.contains(&column),
                Unreadable::Row => true,
            };
            // A deletion needs only its key.
            if cdc::kind_of_row(&old.source, &line.row) == cdc::EventKind::Upsert {
                line.faults
                    .extend(file_line.faults.into_iter().filter(concerns_new_column));
            }
            outcome.add(line, raw)?;
        }

        Ok(())
    }

    /// For a load that has no journal. Its quarantined rows say which lines it did not accept.
    fn take_as_loaded(&self, lines: Sorter, outcome: &mut Outcome) -> Result<()> {
        let OldLoad {
            engine,
            ledger,
            load,
            ..
        } = *self;
        let source = self.reader.source;

        let recorded = quarantine::lines(self.txn, load.load_id)?;
        let quarantined: HashSet<(&str, u64)> = recorded
            .iter()
            .map(|(file, line)| (file.as_str(), *line))
            .collect();
        let files = load.files();

        // People clear out quarantined rows that they have dealt with. Then the faults must tell.
        let is_record_whole = recorded.len() as u64 == load.rows_quarantined;

        let route = Route::direct(engine.model(), source, |element| {
            ledger.has_fed(load.load_id, &element.table)
        });
        let hash_keys = engine.model().hash_keys();
        let coverage = coverage_today(source, hash_keys, load.load_id, &load.coverage, |_| false)?;
        let mut admission = Admission::new(source, &route, &coverage);

        lines.groups(|lines| {
            for (mut line, raw) in lines.iter().map(unpack) {
                admission.admit(&mut line);

                let file = files.get(line.origin.file().0).map_or("", String::as_str);
                line.was_quarantined = quarantined.contains(&(file, line.origin.line()))
                    || (!is_record_whole && !line.faults.is_empty());
                outcome.add(line, raw)?;
            }
            Ok(())
        })
    }

    /// The ledger of format 1 has a load's window and record source, but not its other rules.
    fn description_by_the_model(&self) -> Description {
        let load = self.load;
        let mut source: Source = self.reader.source.clone();

        source.rules.quarantine |= load.rows_quarantined > 0;
        if let Rsrc::Constant(text) = &mut source.rules.rsrc {
            text.clone_from(&load.rsrc);
        }

        Description::new(
            &source,
            load.files(),
            &load.coverage,
            load.scopes.as_deref(),
        )
    }

    fn set_aside(&self, bad_values: &[BadValue]) -> Result<()> {
        let OldLoad { load, reader, .. } = *self;

        if !reader.source.rules.quarantine {
            let mut faults = Faults::default();
            for bad in bad_values {
                faults.add(bad.origin, || bad.reason.clone());
            }
            return faults.check(|origin| reader.place(origin));
        }

        quarantine::add(self.txn, |store_row| {
            for bad in bad_values {
                store_row(QuarantinedRow {
                    load_id: load.load_id,
                    ldts: load.ldts,
                    source: &load.source,
                    input: &reader.files[bad.origin.file()].name,
                    line: bad.origin.line(),
                    reason: &format!("{} (the row stays loaded, with NULL there)", bad.reason),
                    raw: &bad.raw,
                })?;
            }
            Ok(())
        })
    }

    fn reads_differently(&self) -> Error {
        Error::unreadable(format!(
            "its files no longer give the {} rows that it read; set the source's inputs, sheet \
             and joins as they were then",
            self.load.rows_read
        ))
    }
}

impl Outcome<'_> {
    fn add(&mut self, mut line: Line, raw: String) -> Result<()> {
        self.rows += 1;

        // The journal takes a line with faults for a quarantined one.
        if line.was_quarantined {
            line.faults.push(Fault {
                unreadable: Unreadable::Nothing,
                message: String::new(),
            });
        } else if !line.faults.is_empty() {
            let reason = line.reason();
            self.bad_values.push(BadValue {
                origin: line.origin,
                reason,
                raw,
            });
            line.faults.clear();
        }

        // Cells were set in any order, and a fingerprint depends on that.
        let in_order: Row = line.row.iter().collect();
        self.recorder
            .add(&line, Fingerprint::new(in_order.fingerprint()), &[])
    }
}

/// The line in a sorted record, and its text if it has faults.
fn unpack(record: &SortedRecord) -> (Line, String) {
    let mut line = Line::default();
    let (raw, _) = line.unpack(&record.body[2..]);

    line.was_quarantined = record.body[1] != 0;
    (line, raw)
}
