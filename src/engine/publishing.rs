//! Bringing one Delta table up to the vault's.

use std::collections::BTreeMap;
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};

use crate::columnar::{Column, ParquetWriter, RowGroup};
use crate::error::{Error, Result};
use crate::lake::{DeltaTable, Mark, OldFiles, Operation, State, schema_string};
use crate::rules::decimals::NumberForm;
use crate::rules::publishing::Changes;
use crate::rules::segments::{Checksum, DataFile, Plan, Segment, Span, Unit};
use crate::spill::join;
use crate::store::Txn;
use crate::store::published::{self, VaultTable};
use crate::value::Type;

/// A file is held in memory, and ends once it has so many bytes.
const FILE_BYTES: usize = 48 << 20;

/// What a publish has done to one table.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct PublishedTable {
    /// Its name, in the vault and in the lake.
    pub table: String,
    /// Its newest version in the Delta log.
    pub version: u64,
    /// All of its rows.
    pub rows: u64,
    /// The rows in the files that were written.
    pub rows_written: u64,
    /// Whether it has got a new version.
    pub has_changed: bool,
}

pub struct TablePublisher<'p, 'f> {
    pub txn: &'p Txn,
    /// The vault as the transaction sees it.
    pub mark: &'p Mark,
    pub from: VaultTable,
    pub to: &'p mut DeltaTable<'f>,
    pub old_files: OldFiles,
}

impl TablePublisher<'_, '_> {
    /// `versions` go into the table's state.
    pub fn publish(
        mut self,
        changes: Changes,
        versions: BTreeMap<String, u64>,
    ) -> Result<PublishedTable> {
        let _span = tracing::info_span!("publish", table = %self.to.name).entered();
        let old = self.to.state.clone();

        let number_forms = self.number_forms(&changes)?;
        self.from.set_number_forms(&number_forms);
        let columns = schema_string(&self.from.columns);
        let has_local_timestamps = self
            .from
            .columns
            .iter()
            .any(|column| column.ty == Type::Timestamp);

        let plan = self.plan(&columns, changes)?;
        let mut rows_written = 0;
        let new = State {
            segments: self.write(plan, &mut rows_written)?,
            columns,
            number_forms,
            has_local_timestamps: has_local_timestamps || old.has_local_timestamps,
            versions,
            ..old.clone()
        };

        // The state of `loads` also says how far the other tables are right.
        let is_ledger = self.to.name == published::LEDGER_TABLE;
        let must_delete = self.old_files == OldFiles::Delete && !old.retained.is_empty();
        let has_changed = new != old || must_delete || (is_ledger && old.mark != *self.mark);
        if has_changed {
            self.commit(new, Operation::Write)?;
        }
        if let Some(plan) = Plan::compacting(&self.to.state.segments) {
            let segments = self.write(plan, &mut rows_written)?;
            self.commit(
                State {
                    segments,
                    ..self.to.state.clone()
                },
                Operation::Optimize,
            )?;
        }
        self.to.tidy()?;

        Ok(PublishedTable {
            table: self.to.name.clone(),
            version: self.to.version.unwrap_or(0),
            rows: self.to.state.files().map(|file| file.rows).sum(),
            rows_written,
            has_changed,
        })
    }

    fn number_forms(&self, changes: &Changes) -> Result<BTreeMap<String, NumberForm>> {
        let names = &self.from.wide_numbers;
        if names.is_empty() {
            return Ok(BTreeMap::new());
        }

        let published = &self.to.state.number_forms;
        if let Changes::Added(units) = changes
            && self.published_forms_hold(units)?
        {
            return Ok(published.clone());
        }

        let mut forms = BTreeMap::new();
        for (name, digits) in names.iter().zip(self.from.digits(self.txn, None)?) {
            let form = NumberForm::choose(published.get(name).copied(), digits);
            forms.insert(name.clone(), form);
        }
        Ok(forms)
    }

    /// Only the new units are read, so that a nightly publish costs what has changed.
    fn published_forms_hold(&self, new_units: &[Unit]) -> Result<bool> {
        let names = &self.from.wide_numbers;
        let published = &self.to.state.number_forms;
        if !names.iter().all(|name| published.contains_key(name)) {
            return Ok(false);
        }
        let (Some(first), Some(last)) = (new_units.first(), new_units.last()) else {
            return Ok(true);
        };

        let span = (first.number, last.number);
        let digits = self.from.digits(self.txn, Some(&[span]))?;
        let mut columns = names.iter().zip(digits);
        Ok(columns.all(|(name, digits)| published[name].holds(digits)))
    }

    fn plan(&self, columns: &str, changes: Changes) -> Result<Plan> {
        let old = &self.to.state;

        // Files with other columns are of no use, and neither is a segment of which someone has deleted a file.
        let mut usable = old.segments.clone();
        usable.retain(|segment| {
            old.columns == columns && segment.files.iter().all(|file| self.to.has_file(file))
        });
        let is_whole = old.columns == columns && usable.len() == old.segments.len();

        if let Changes::Added(units) = changes
            && is_whole
            && let Some(plan) = Plan::appending(&usable, &units)
        {
            return Ok(plan);
        }

        let units = if usable.is_empty() {
            self.from.count_units(self.txn)?
        } else {
            self.from.units(self.txn)?
        };
        Ok(Plan::after_comparing(&usable, &units))
    }

    /// Returns all segments of the table.
    fn write(&mut self, plan: Plan, rows_written: &mut u64) -> Result<Vec<Segment>> {
        let mut segments = plan.kept;

        for spans in plan.wanted {
            let segment = self.write_segment(spans)?;
            *rows_written += segment.checksum.rows;
            if segment.checksum.rows > 0 {
                segments.push(segment);
            }
        }
        Ok(segments)
    }

    /// Another thread reads the rows, so that the server need not wait while a row group is compressed.
    fn write_segment(&mut self, spans: Vec<Span>) -> Result<Segment> {
        let (sender, receiver) = sync_channel(0);

        let (files, checksum) = std::thread::scope(|scope| {
            let reading = scope.spawn(|| read_rows(self.txn, &self.from, &spans, sender));
            let files = write_files(self.to, &self.from.columns, receiver);
            (files, join(reading))
        });

        // A failure to write also stops the reading, so it is the one to report.
        let files = files?;
        Ok(Segment {
            spans,
            checksum: checksum?,
            files,
        })
    }

    fn commit(&mut self, state: State, operation: Operation) -> Result<()> {
        published::check_has_turn(self.txn)?;

        self.to.commit(
            State {
                mark: self.mark.clone(),
                ..state
            },
            operation,
            self.old_files,
        )
    }
}

fn read_rows<'t>(
    txn: &Txn,
    table: &'t VaultTable,
    spans: &[Span],
    groups: SyncSender<RowGroup<'t>>,
) -> Result<Checksum> {
    let send = |group| {
        let sent = groups.send(group);
        sent.map_err(|_| Error::unavailable("the publish was stopped"))
    };
    let mut checksum = Checksum::default();
    let mut group = RowGroup::new(&table.columns);

    table.read(txn, spans, |row| {
        checksum.add(Checksum {
            rows: 1,
            hash: row.take()?,
        });
        group.add_row(row.rest())?;
        group.take_if_full().map_or(Ok(()), send)
    })?;

    if !group.is_empty() {
        send(group)?;
    }
    Ok(checksum)
}

fn write_files(
    table: &mut DeltaTable,
    columns: &[Column],
    groups: Receiver<RowGroup>,
) -> Result<Vec<DataFile>> {
    let mut groups = groups.into_iter().peekable();
    let mut files = Vec::new();

    while groups.peek().is_some() {
        let mut file = ParquetWriter::new(Vec::new(), columns)?;
        let mut rows = 0;

        while file.bytes_written() < FILE_BYTES
            && let Some(group) = groups.next()
        {
            rows += group.rows();
            file.write(group)?;
        }
        files.push(table.write_file(file.finish()?, rows)?);
    }
    Ok(files)
}
