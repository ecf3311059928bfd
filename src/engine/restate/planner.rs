//! Working out, on all threads, how a table's rows must change to equal their history.

use serde::{Deserialize, Serialize};

use super::difference::{Comparison, DateRows};
use crate::engine::effects::TableEffects;
use crate::engine::handle::Engine;
use crate::engine::rows::TableRow;
use crate::error::Result;
use crate::hash::Tally;
use crate::ledger::LoadId;
use crate::spill::{Partitions, Writer, groups, in_order};
use crate::store::{Copy, Encoder, SendRows};
use crate::value::Fields;
use crate::value::packing::put_serialized;

/// What becomes of a table's rows.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    /// Only those that differ are replaced.
    Differences,
    /// Only those that differ are replaced, and the ledger gets a new digest of all rows.
    Rebuild,
    /// All are written anew, since the old table is emptied or dropped.
    Anew,
}

/// How a table must change, apart from the new rows themselves.
pub struct Changes<'a> {
    /// The [`ChangedDate`]s of each key.
    pub changed_dates: Partitions<'a>,
    /// The keys with a row that stays, and gets another end date.
    pub ended_keys: Partitions<'a>,
    pub new_row_count: u64,
    pub effects: TableEffects<'a>,
}

/// A load date at which a key's rows change.
#[derive(Serialize, Deserialize)]
pub struct ChangedDate {
    pub ldts: i64,
    pub removed: u64,
    pub added: u64,
    /// The removed rows, if they have been read as JSON already.
    pub images: Vec<String>,
}

/// One thread's share of working the differences out.
struct Planner<'p, 'a> {
    mode: Mode,
    has_past: bool,
    encoder: Encoder<'p>,
    row: TableRow,
    changed_dates: Writer<'p>,
    ended_keys: Writer<'p>,
    /// The keys that only gain rows at a date, if a derived table must know.
    added_keys: Option<Writer<'p>>,
    /// The keys that lose rows, if a derived table must know.
    removed_keys: Option<Writer<'p>>,
    new_row_count: u64,
    effects: TableEffects<'a>,
}

/// Consumes the wanted and the stored rows, and sends the rows for COPY in the order of their keys.
/// With `has_past`, a date at which a key only gains rows is a [`ChangedDate`] too.
pub fn plan<'a>(
    engine: &'a Engine,
    comparison: Comparison,
    wanted: &Partitions,
    stored: &Partitions,
    mode: Mode,
    has_past: bool,
    send_new_rows: SendRows,
) -> Result<Changes<'a>> {
    let element = comparison.element;
    let _span = tracing::info_span!("compare", table = %element.table).entered();
    let workspace = &engine.workspace;
    let new_set = || Partitions::for_few_records(workspace);
    let changed_dates = new_set();
    let ended_keys = new_set();
    let follows_keys = engine.model().follows_keys_of(element);
    let added_keys = follows_keys.then(new_set);
    let removed_keys = follows_keys.then(new_set);

    let new_planner = |_| Planner {
        mode,
        has_past,
        encoder: Encoder::new(element),
        row: TableRow::ghost(element),
        changed_dates: changed_dates.writer(),
        ended_keys: ended_keys.writer(),
        added_keys: added_keys.as_ref().map(Partitions::writer),
        removed_keys: removed_keys.as_ref().map(Partitions::writer),
        new_row_count: 0,
        effects: TableEffects::default(),
    };
    let mut planners = Vec::from_iter((0..workspace.threads).map(new_planner));

    let plan_partition = |planner: &mut Planner, partition, send: SendRows| {
        let mut out = Vec::new();
        groups(wanted, stored, partition, &mut |wanted, stored| {
            comparison.each_date(wanted, stored, |rows| planner.take(&rows, &mut out))?;
            if out.len() < Copy::CHUNK {
                return Ok(());
            }
            send(std::mem::take(&mut out))
        })?;
        if out.is_empty() { Ok(()) } else { send(out) }
    };
    in_order(&mut planners, plan_partition, send_new_rows)?;

    let mut effects = TableEffects {
        was_rebuilt: mode != Mode::Differences,
        ..TableEffects::default()
    };
    let mut new_row_count = 0;
    for planner in planners {
        planner.changed_dates.finish()?;
        planner.ended_keys.finish()?;
        planner.added_keys.map_or(Ok(()), Writer::finish)?;
        planner.removed_keys.map_or(Ok(()), Writer::finish)?;
        new_row_count += planner.new_row_count;
        effects.merge(planner.effects);
    }
    let has_keys = |keys: &Partitions| !keys.is_empty();
    effects.added.extend(added_keys.filter(has_keys));
    effects.removed.extend(removed_keys.filter(has_keys));

    Ok(Changes {
        changed_dates,
        ended_keys,
        new_row_count,
        effects,
    })
}

impl Planner<'_, '_> {
    /// Appends the rows for COPY to `out`.
    #[inline]
    fn take(&mut self, rows: &DateRows, out: &mut Vec<u8>) -> Result<()> {
        let is_written = !rows.are_same || self.mode == Mode::Anew;
        self.effects.restated_until = self.effects.restated_until.max(Some(rows.ldts));

        // A rebuild encodes even the rows that stay, since that gives their digests.
        if is_written || self.mode == Mode::Rebuild {
            let length = out.len();
            for packed in rows.wanted {
                self.row.unpack(rows.key, packed);
                let tally =
                    self.encoder
                        .row(&self.row.technical, Fields::of(&self.row.fields), out);
                self.add_tally(packed.load_id, tally);
            }
            if is_written {
                self.new_row_count += rows.wanted.len() as u64;
            } else {
                out.truncate(length);
            }
        }

        let mut pairs = rows.wanted.iter().zip(rows.stored);
        if !is_written && pairs.any(|(wanted, stored)| wanted.ledts != stored.ledts) {
            self.ended_keys.push(&rows.key, |_| ())?;
        }
        if rows.are_same {
            return Ok(());
        }
        self.note_change(rows)
    }

    fn note_change(&mut self, rows: &DateRows) -> Result<()> {
        self.effects.note_change(rows.ldts);
        self.effects
            .counts
            .add(rows.stored.len(), rows.wanted.len());
        if self.mode == Mode::Differences {
            for packed in rows.stored {
                self.row.unpack(rows.key, packed);
                let tally = self.encoder.digest(&self.row.technical, &self.row.fields);
                self.add_tally(packed.load_id, -tally);
            }
        }

        let keys = if rows.stored.is_empty() {
            &mut self.added_keys
        } else {
            &mut self.removed_keys
        };
        if let Some(keys) = keys {
            keys.push(&rows.key, |_| ())?;
        }

        // The rows of a new table restate nothing.
        if !self.has_past && rows.stored.is_empty() {
            return Ok(());
        }

        let date = ChangedDate {
            ldts: rows.ldts.0,
            removed: rows.stored.len() as u64,
            added: rows.wanted.len() as u64,
            images: rows
                .stored
                .iter()
                .filter_map(|row| row.json())
                .map(String::from)
                .collect(),
        };
        self.changed_dates
            .push(&rows.key, |out| put_serialized(&date, out))
    }

    #[inline]
    fn add_tally(&mut self, load: LoadId, tally: Tally) {
        *self.effects.tallies.entry(load).or_default() += tally;
    }
}
