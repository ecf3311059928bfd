//! Working out which of a source's rows stand, once all batches have been read.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use super::ended_versions::VersionCheck;
use super::mentions::{Collected, UNREADABLE, Wanted, read_mention};
use super::quarantined_keys::QuarantineCheck;
use crate::error::Result;
use crate::index::ColumnIndex;
use crate::model::Model;
use crate::rules::cdc::EventKind;
use crate::rules::source_rows::{self, Mention};
use crate::spill::{Record, lock};
use crate::value::{Row, UNCHANGED};

/// One of a source's rows, with the wanted columns.
pub struct StateRow<'a> {
    pub values: &'a Row,
    /// If this is set, the values are those of an event in quarantine, and these are its unreadable
    /// columns. Such events follow their row, since a later event may leave their values "as before".
    pub quarantined: Option<&'a [ColumnIndex]>,
}

pub struct Standing<'a> {
    wanted: &'a Wanted<'a>,
    truncates: Vec<Vec<u8>>,
    versions: VersionCheck<'a>,
    /// The check is left out if it awaits no key.
    quarantine: Option<&'a QuarantineCheck<'a>>,
    is_whole: AtomicBool,
}

impl<'a> Standing<'a> {
    pub fn new(model: &'a Model, collected: &'a Collected<'a>) -> Self {
        let Collected {
            wanted, quarantine, ..
        } = collected;

        Standing {
            wanted,
            truncates: std::mem::take(&mut *lock(&collected.truncates)),
            versions: VersionCheck::new(model, wanted.source, &wanted.identity),
            quarantine: quarantine.is_awaiting().then_some(quarantine),
            is_whole: AtomicBool::new(true),
        }
    }

    /// Whether no row that has been shown had a value that is still "as before".
    pub fn is_whole(&self) -> bool {
        self.is_whole.load(Relaxed)
    }

    /// Shows what the mentions of one of the source's rows add up to.
    pub fn show(
        &self,
        records: &[Record],
        buffer: &mut Row,
        mut each: impl FnMut(StateRow) -> Result<()>,
    ) -> Result<()> {
        let Wanted {
            source,
            identity,
            columns,
            ..
        } = self.wanted;
        let truncates = self.truncates.iter().map(Vec::as_slice);
        let bodies = records.iter().map(|record| record.body).chain(truncates);
        let mut mentions = Vec::from_iter(bodies.map(read_mention));

        // A purged position stands for a deletion, unless the merged batch has the row.
        let is_purged =
            |mention: &Mention| mention.kind == EventKind::Delete && mention.values.is_empty();
        let has_merged_row = mentions.iter().any(|mention| {
            mention.batch == 0 && mention.kind == EventKind::Upsert && !mention.is_quarantined
        });
        mentions.retain(|mention| !(has_merged_row && is_purged(mention)));

        let standing = source_rows::standing(identity, mentions);
        for whole_row in &standing.rows {
            self.versions.add(whole_row, standing.batch)?;
            if let Some(quarantine) = self.quarantine {
                quarantine.add(whole_row);
            }

            buffer.reset(0);
            for &column in *columns {
                buffer.push(whole_row.get(column));
            }
            if buffer.iter().any(|value| value == Some(UNCHANGED)) {
                self.is_whole.store(false, Relaxed);
            }
            each(StateRow {
                values: buffer,
                quarantined: None,
            })?;
        }

        // Events in quarantine matter only where a later event can take values from them.
        if !source.has_placeholders() {
            return Ok(());
        }
        for event in &standing.quarantined {
            let whole_row = Row::unpacked(event.values);
            let is_unreadable = |&column: &ColumnIndex| whole_row.get(column) == Some(UNREADABLE);
            let readable =
                |column: &ColumnIndex| whole_row.get(*column).filter(|_| !is_unreadable(column));
            each(StateRow {
                values: &columns.iter().map(readable).collect(),
                quarantined: Some(&Vec::from_iter(source.columns.keys().filter(is_unreadable))),
            })?;
        }
        Ok(())
    }
}
