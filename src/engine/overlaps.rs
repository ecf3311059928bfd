//! Finding the periods that overlap in a satellite with `valid`, once its rows have been written.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::hash::HashKey;
use crate::index::Origin;
use crate::ledger::LoadId;
use crate::model::{Element, Validity};
use crate::rules::validity::{Instant, Overlap, PeriodVersion, first_overlaps};
use crate::spill::{Partitions, Record, Workspace, Writer, groups};
use crate::store::{TechnicalColumns, Txn, rows};
use crate::value::packing::{Unpacker, put_serialized};
use crate::value::{Ldts, Row};

/// A row of the satellite, as a record's body.
#[derive(Serialize, Deserialize)]
struct PackedVersion<'r> {
    key: [u8; 32],
    ldts: i64,
    seq: i32,
    load_id: i64,
    is_deleted: bool,
    start: &'r str,
    end: Option<&'r str>,
}

/// The periods that a batch has written are filed under their parents' keys, each as its own key and its line.
type WrittenPeriod = ([u8; 32], u64);

pub struct Overlaps<'a> {
    pub workspace: &'a Workspace,
    pub txn: &'a Txn,
    pub satellite: &'a Element,
}

/// Notes that a line of a batch has given a period the version that is now in force.
pub fn note_written(row: &TechnicalColumns, origin: Origin, written: &mut Writer) -> Result<()> {
    let period: WrittenPeriod = (row.key.0, origin.0);
    written.push(&row.roles[Validity::PARENT], |out| {
        put_serialized(&period, out)
    })
}

impl Overlaps<'_> {
    /// Gives each line of a batch whose period overlaps another, with the reason.
    pub fn of_batch(
        &self,
        ldts: Ldts,
        written: &Partitions,
        mut each: impl FnMut(Origin, String) -> Result<()>,
    ) -> Result<()> {
        if written.is_empty() {
            return Ok(());
        }

        let stored = Partitions::new(self.workspace, 1);
        let mut writer = stored.writer();
        written.peek_keys(
            |record| record.hash_key(),
            |parents| self.file_versions(Some(parents), &mut writer),
        )?;
        writer.finish()?;

        self.find(&stored, written, ldts, |overlaps, written| {
            let lines = written
                .iter()
                .map(|record| Unpacker::new(record.body).deserialized::<WrittenPeriod>());
            let lines = HashMap::<_, _>::from_iter(lines);

            for &[earlier, later] in overlaps {
                for (period, other) in [(earlier, later), (later, earlier)] {
                    if let Some(&origin) = lines.get(&period.key.0) {
                        let other_load =
                            (!lines.contains_key(&other.key.0)).then_some(other.load_id);
                        each(Origin(origin), self.explain(period, other, other_load))?;
                    }
                }
            }
            Ok(())
        })
    }

    /// Refuses a change to the past after which two periods overlap at any load date. `cause` is the subject of a sentence.
    pub fn refuse_any(&self, cause: &str) -> Result<()> {
        let stored = Partitions::new(self.workspace, 1);
        let mut writer = stored.writer();
        self.file_versions(None, &mut writer)?;
        writer.finish()?;

        let nothing_written = Partitions::new(self.workspace, 1);
        self.find(&stored, &nothing_written, Ldts::GHOST, |overlaps, _| {
            let mut periods = overlaps[0];
            periods.sort_by_key(|period| (period.ldts, period.load_id));
            let [older, newer] = periods;

            let key = rows::describe(self.txn, self.satellite, newer.key)?;
            let overlap = self.explain(newer, older, None);
            let batch = format!("the batch of {}", newer.ldts);
            let why = format!(
                "would have a bad row: {key}: {overlap}, or take the batch back by `rawvault undo`"
            );
            Err(Error::contradiction(cause, batch, newer.ldts.0, why))
        })
    }

    /// Files the rows of some of the parent's keys, or of all, under those keys.
    fn file_versions(&self, parents: Option<&[HashKey]>, into: &mut Writer) -> Result<()> {
        let validity = self.validity();

        rows::of_parents(
            self.txn,
            self.satellite,
            parents,
            |row: &TechnicalColumns, fields: &Row| {
                let start = fields.get(validity.start).unwrap_or_default();
                let end = validity.end.and_then(|end| fields.get(end.field));
                let version = PackedVersion {
                    key: row.key.0,
                    ldts: row.ldts.0,
                    seq: row.seq,
                    load_id: row.load_id.0,
                    is_deleted: row.deleted,
                    start,
                    end,
                };

                into.push(&row.roles[Validity::PARENT], |out| {
                    put_serialized(&version, out)
                })
            },
        )
    }

    /// Shows the first overlaps of each key that has some, with that key's records in `written`.
    fn find(
        &self,
        stored: &Partitions,
        written: &Partitions,
        since: Ldts,
        mut each: impl FnMut(&[Overlap], &[Record]) -> Result<()>,
    ) -> Result<()> {
        let is_inclusive = self.validity().end.is_some_and(|end| end.is_inclusive);

        for partition in 0..Partitions::COUNT {
            groups(stored, written, partition, &mut |stored, written| {
                if stored.len() < 2 {
                    return Ok(());
                }

                let mut versions = Vec::from_iter(stored.iter().map(|record| self.version(record)));
                match &first_overlaps(&mut versions, is_inclusive, since)[..] {
                    [] => Ok(()),
                    overlaps => each(overlaps, written),
                }
            })?;
        }
        Ok(())
    }

    fn version(&self, record: &Record) -> PeriodVersion {
        let PackedVersion {
            key,
            ldts,
            seq,
            load_id,
            is_deleted,
            start,
            end,
        } = Unpacker::new(record.body).deserialized();
        let instant = |text| Instant::new(self.satellite.fields[self.validity().start].ty, text);

        PeriodVersion {
            key: HashKey(key),
            ldts: Ldts(ldts),
            seq,
            load_id: LoadId(load_id),
            is_deleted,
            start: instant(start),
            end: end.map(instant),
        }
    }

    fn explain(
        &self,
        period: &PeriodVersion,
        other: &PeriodVersion,
        other_load: Option<LoadId>,
    ) -> String {
        let is_inclusive = self.validity().end.is_some_and(|end| end.is_inclusive);
        let span = |period: &PeriodVersion| match &period.end {
            Some(end) if is_inclusive => format!("from {} through {}", period.start.text, end.text),
            Some(end) => format!("from {} to {}", period.start.text, end.text),
            None => format!("from {}", period.start.text),
        };

        format!(
            "its period {} overlaps the one {} that {} has for the same key{}; correct one of them, or end the earlier in the same batch",
            span(period),
            span(other),
            self.satellite.table,
            other_load.map_or(String::new(), |load| format!(" from load {load}"))
        )
    }

    fn validity(&self) -> &Validity {
        self.satellite.validity().expect("only periods overlap")
    }
}
