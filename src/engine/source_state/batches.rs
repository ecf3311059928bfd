//! A source's rows at an instant, put together from the journal's batches.
//!
//! The batches are read from the newest backwards. A row counts unless a later snapshot has covered
//! it, or a later batch has another word on the same row of the source.

use super::collector::{LaterSnapshot, is_all_known, read_batch};
use super::mentions::{Collected, Wanted, put_mention};
use super::standing::{Standing, StateRow};
use crate::engine::Engine;
use crate::engine::restate::conversion;
use crate::error::Result;
use crate::index::ColumnIndex;
use crate::journal::Reader;
use crate::journal::given::{Given, GivenBatch, name_of_stream};
use crate::ledger::{Entry, Ledger};
use crate::model::Source;
use crate::rules::cdc::EventKind;
use crate::rules::events::Truncation;
use crate::rules::source_rows::Mention;
use crate::spill::each_key;
use crate::store::Txn;
use crate::value::Row;

pub struct SourceState<'a> {
    engine: &'a Engine,
    txn: &'a Txn,
    ledger: &'a Ledger,
    wanted: Wanted<'a>,
}

impl<'a> SourceState<'a> {
    pub fn new(
        engine: &'a Engine,
        txn: &'a Txn,
        ledger: &'a Ledger,
        source: &'a Source,
        columns: &'a [ColumnIndex],
    ) -> Self {
        SourceState {
            engine,
            txn,
            ledger,
            wanted: Wanted::new(engine.model(), source, columns),
        }
    }

    /// Gives each row to one of the workers, in no order. Each worker gets a thread. `loads` are in
    /// the order of history.
    ///
    /// Returns false if the journal is not enough: if a load that counts has only given rows, or a
    /// value is "as before" since a key change or an event in quarantine. The caller must then drop
    /// the rows that it has got.
    pub fn read<W: Send>(
        &self,
        loads: &[&Entry],
        workers: &mut [W],
        each: impl Fn(&mut W, StateRow) -> Result<()> + Sync,
    ) -> Result<bool> {
        let workspace = &self.engine.workspace;
        let mut collected = Collected::new(self.engine, &self.wanted);
        let mut reader = Reader::new(self.txn, workspace);
        let mut later: Vec<LaterSnapshot> = Vec::new();

        for (batch, load) in loads.iter().enumerate().rev() {
            if self.ledger.is_given(load) {
                return Ok(false);
            }

            let batch = batch as u32;
            let conversion = conversion(self.engine, self.txn, self.ledger, load)?;
            let snapshot = read_batch(
                workspace,
                &mut reader,
                conversion,
                batch,
                &later,
                &mut collected,
            )?;
            if self.ledger.is_before_purge(load) {
                self.add_purged_positions(batch, &collected)?;
            }
            if snapshot.conversion.source.is_snapshot() {
                later.push(snapshot);
            }

            if is_all_known(&later) {
                break;
            }
        }

        let standing = Standing::new(self.engine.model(), &collected);
        let mut workers = Vec::from_iter(workers.iter_mut().map(|worker| (worker, Row::default())));
        each_key(
            &collected.mentions,
            None,
            &mut workers,
            |(worker, buffer), records, _| standing.show(records, buffer, |row| each(worker, row)),
        )?;
        collected.quarantine.finish()?;
        Ok(standing.is_whole())
    }

    /// Mentions each position that a purge has kept of a stream's rows, so that older events stay stale.
    fn add_purged_positions(&self, batch: u32, collected: &Collected) -> Result<()> {
        let Some(given) = GivenBatch::find(self.txn, &name_of_stream(self.wanted.source))? else {
            return Ok(());
        };

        let mut mentions = collected.mentions.writer();
        given.read(self.txn, &self.engine.workspace, None, |item| {
            let Given::Position(key, row) = item else {
                return Ok(());
            };
            let is_truncate = key == Truncation::KEY;
            let mention = Mention {
                batch,
                is_of_snapshot: false,
                kind: if is_truncate {
                    EventKind::Truncate
                } else {
                    EventKind::Delete
                },
                is_gone: false,
                is_quarantined: false,
                ordered_by: row.ordered_by,
                position: row.position,
                order: row.position,
                values: &[],
            };

            if is_truncate {
                collected.add_truncate(&mention);
                return Ok(());
            }
            mentions.push(&key, |out| put_mention(&mention, out))
        })?;
        mentions.finish()
    }
}
