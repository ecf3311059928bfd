//! Making each source's oldest batches into one.

use std::collections::{BTreeMap, BTreeSet};

use crate::engine::Engine;
use crate::engine::restate::{conversion, conversion_of};
use crate::engine::source_state::SourceState;
use crate::error::Result;
use crate::index::{ColumnIndex, FileIndex, Origin};
use crate::journal::{
    self, Conversion, Description, Fingerprint, FullCopy, Reading, Recorder, Recording,
    Replacements, read_header,
};
use crate::ledger::{Coverage, Entry, JournalRef, Ledger, LoadId};
use crate::model::{BatchRules, Source};
use crate::store::{self, Txn};
use crate::value::{Fault, Ldts, Line, Row, Unreadable};

pub struct Merger<'a> {
    pub engine: &'a Engine,
    pub txn: &'a Txn,
    /// The whole ledger, before the purge.
    pub ledger: &'a Ledger,
    pub before: Ldts,
    /// The purge's own entry.
    pub entry: LoadId,
}

/// For each source, its standing loads before a date, in the order of history.
pub fn old_loads(ledger: &Ledger, before: Ldts) -> BTreeMap<&str, Vec<&Entry>> {
    let mut loads = Vec::from_iter(ledger.standing().filter(|load| load.ldts < before));
    loads.sort_by_key(|load| load.place_in_history());

    let mut by_source: BTreeMap<&str, Vec<&Entry>> = BTreeMap::new();
    for load in loads {
        by_source.entry(&load.source).or_default().push(load);
    }
    by_source
}

/// Writes the lines of a merged batch, and numbers them.
struct MergedLines<'a> {
    recorder: Recorder<'a>,
    line: Line,
    count: u64,
}

impl Merger<'_> {
    /// Returns the batches that are new or stored anew, and how many are gone.
    pub fn run(&self) -> Result<(Vec<JournalRef>, u64)> {
        let Merger {
            engine,
            txn,
            ledger,
            ..
        } = *self;

        // Everything is read before anything goes, since one batch may be the base of another.
        let mut written = Vec::new();
        let mut copies = Vec::new();
        for loads in old_loads(ledger, self.before).values() {
            match self.whole_snapshot(loads)? {
                Some(journal) => copies.push(FullCopy::read(txn, &engine.workspace, journal)?),
                None => written.extend(self.merge(loads)?),
            }
        }

        let is_old = |journal: &JournalRef| {
            ledger
                .load(journal.load_id)
                .is_some_and(|load| load.ldts < self.before)
        };
        let (old, later): (Vec<_>, Vec<_>) = ledger
            .all_journals()
            .into_iter()
            .partition(|journal| is_old(journal));

        // A later batch whose base is about to go must be stored in full.
        let mut others = Vec::new();
        for journal in later {
            match read_header(txn, journal)?.base {
                Some(base) if is_old(&base.journal) => {
                    copies.push(FullCopy::read(txn, &engine.workspace, journal)?)
                }
                _ => others.push(journal),
            }
        }

        for journal in &old {
            store::journal::remove(txn, journal)?;
        }
        for copy in copies {
            written.push(copy.save(txn)?);
        }
        // The other batches are stored anew only if their base has been.
        for journal in others {
            let new = journal::rewrite(
                txn,
                &engine.workspace,
                journal,
                &Replacements::new(),
                &written,
            )?;
            written.extend(new);
        }

        let kept = written.iter().filter(|journal| is_old(journal)).count();
        Ok((written, old.len().saturating_sub(kept) as u64))
    }

    /// The last batch, if that alone is its source's state. Its files can then still be read again.
    fn whole_snapshot(&self, loads: &[&Entry]) -> Result<Option<&JournalRef>> {
        let Some((last, journal)) = self.last_batch(loads) else {
            return Ok(None);
        };
        let source = conversion_of(self.engine.model(), self.txn, last, journal)?.source;

        let is_whole = source.is_full_snapshot()
            && source.stream().is_none()
            && source.rules.order.is_empty()
            && last.rows_quarantined == 0;
        Ok(is_whole.then_some(journal))
    }

    fn last_batch<'l>(&self, loads: &[&'l Entry]) -> Option<(&'l Entry, &JournalRef)> {
        let last = *loads.last()?;
        Some((last, self.ledger.journal(last.load_id)?))
    }

    /// Returns `None` if the batches do not show the source's state. Its load is then a given one.
    fn merge(&self, loads: &[&Entry]) -> Result<Option<JournalRef>> {
        let Merger {
            engine,
            txn,
            ledger,
            ..
        } = *self;
        let Some((last, journal)) = self.last_batch(loads) else {
            return Ok(None);
        };
        let Ok(today) = engine.model().source(&last.source) else {
            return Ok(None);
        };

        let conversion = conversion_of(engine.model(), txn, last, journal)?;
        let source = merged_source(&conversion);
        let kept = merged_columns(&conversion);
        let all = Vec::from_iter(today.columns.keys());

        let recording = Recording::new(&engine.workspace, None)?;
        let state = SourceState::new(engine, txn, ledger, today, &all);
        let mut only_writer = [MergedLines {
            recorder: recording.recorder(),
            line: Line::default(),
            count: 0,
        }];
        let is_whole = state.read(loads, &mut only_writer, |lines, row| {
            lines.count += 1;
            lines.line.origin = Origin::new(FileIndex(0), lines.count);
            lines.line.row = merged_row(&source, &kept, row.values);
            lines.line.faults = row
                .quarantined
                .map_or_else(Vec::new, |columns| faults_of(&kept, columns));
            lines.recorder.add(&lines.line, Fingerprint::NONE, &[])
        })?;
        let [lines] = only_writer;
        lines.recorder.finish()?;
        if !is_whole {
            return Ok(None);
        }

        let mut description = Description::new(
            &source,
            conversion.description.files.clone(),
            &Coverage::default(),
            None,
        );
        description.columns = kept
            .iter()
            .map(|column| description.columns[column.0].clone())
            .collect();
        description.traits = conversion.description.traits;
        description.reading = self.reading_of(loads, today)?;
        description.partial_columns = self.partial_columns(loads)?;
        recording
            .save(txn, last.load_id, self.entry, description)
            .map(Some)
    }

    /// The columns that are missing in any batch that may have given a row. A table that takes one stays incomplete.
    fn partial_columns(&self, loads: &[&Entry]) -> Result<BTreeSet<String>> {
        let mut names = BTreeSet::new();

        for load in loads
            .iter()
            .rev()
            .take_while(|load| !self.ledger.is_given(load))
        {
            let Conversion {
                source,
                lacking,
                outdated,
                ..
            } = conversion(self.engine, self.txn, self.ledger, load)?;
            let missing = lacking.iter().chain(&outdated);
            names.extend(missing.map(|&column| source.columns[column].name.to_string()));

            if source.is_full_snapshot() && load.rows_quarantined == 0 {
                break;
            }
        }

        Ok(names)
    }

    /// What any of the loads has lost of its files. It is `None` if one of them does not say.
    fn reading_of(&self, loads: &[&Entry], source: &Source) -> Result<Option<Reading>> {
        let name = |column: ColumnIndex| source.columns[column].name.to_string();
        let mut all = Reading {
            derived: source.formulas(),
            ..Reading::default()
        };

        for journal in loads
            .iter()
            .filter_map(|load| self.ledger.journal(load.load_id))
        {
            let Some(reading) = read_header(self.txn, journal)?.description.reading else {
                return Ok(None);
            };

            let respelled = reading
                .respelled
                .iter()
                .filter_map(|former| source.column_once_named(former));
            all.respelled.extend(respelled.map(name));
            all.unread = reading.unread;
        }
        Ok(Some(all))
    }
}

/// The merged batch has the last one's rules. As the first in history, it need not cover anything.
fn merged_source(conversion: &Conversion) -> Source {
    conversion.source.under(BatchRules {
        scope: Vec::new(),
        window: None,
        as_snapshot: false,
        ..conversion.source.rules.clone()
    })
}

/// The merged batch's columns: those that the last batch has, and that are in the model or in its rules.
fn merged_columns(conversion: &Conversion) -> Vec<ColumnIndex> {
    let source = &conversion.source;
    let is_kept = |column: &ColumnIndex| {
        let is_used = !source.columns[*column].is_former || !source.is_payload(*column);
        is_used && !conversion.lacking.contains(column)
    };

    source.columns.keys().filter(is_kept).collect()
}

/// The faults that put a merged row into quarantine again.
fn faults_of(kept: &[ColumnIndex], unreadable_columns: &[ColumnIndex]) -> Vec<Fault> {
    let places = (0..kept.len()).filter(|&place| unreadable_columns.contains(&kept[place]));
    let parts = places
        .map(|place| Unreadable::Column(ColumnIndex(place)))
        .chain([Unreadable::Nothing]);

    parts
        .map(|unreadable| Fault {
            unreadable,
            message: String::new(),
        })
        .collect()
}

/// A row with the `kept` columns. Its old key is left out, so that it changes no key again.
fn merged_row(source: &Source, kept: &[ColumnIndex], row: &Row) -> Row {
    let has_value = |column: ColumnIndex| {
        column.0 < row.width() && source.old_key().iter().all(|part| part.old != column)
    };

    kept.iter()
        .map(|&column| has_value(column).then(|| row.get(column)).flatten())
        .collect()
}
