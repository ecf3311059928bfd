//! The two ways in which a staged batch is written: as its source's newest, or into the past.

use super::load_stream::check_not_restarted;
use crate::engine::delivery::settle;
use crate::engine::derived;
use crate::engine::effects::Effects;
use crate::engine::pipeline::{self, Accepted, LoadContext, StagedBatch};
use crate::engine::restate::{self, Revision};
use crate::error::{Error, Refusal, Result, count, list};
use crate::journal::{Description, Reading};
use crate::ledger::{Entry, Ledger};
use crate::rules::restatement::withdrawable;
use crate::rules::settlement::{Offer, objection_to_lateness};
use crate::rules::stream_traits::StreamTraits;
use crate::source::BatchReader;
use crate::spill::join;

pub struct Writing<'w, 'a> {
    pub context: &'w LoadContext<'a>,
    pub reader: &'w BatchReader<'w>,

    pub traits: StreamTraits,
    pub allows_stale: bool,
}

impl<'a> Writing<'_, 'a> {
    pub fn write_as_newest(
        self,
        staged: StagedBatch<'a>,
        entry: &mut Entry,
    ) -> Result<Effects<'a>> {
        let Writing {
            context, reader, ..
        } = self;
        let (accepted, mut effects) =
            while_hashing_files(reader, entry, || pipeline::write(context, staged))?;
        self.keep(accepted, entry)?;
        if let Some(builder) = context.builder {
            derived::build_first(context.engine, context.txn, builder, &mut effects)?;
            builder.swap_in(context.txn)?;
        }

        Ok(effects)
    }

    /// The batch is judged against the vault as it was at its own date, and goes into the journal. Then
    /// the keys that it changes are restated. `ledger` is the whole ledger.
    pub fn write_into_the_past(
        self,
        ledger: &'a Ledger,
        delivery: &Offer,
        staged: StagedBatch<'a>,
        entry: &mut Entry,
    ) -> Result<Effects<'a>> {
        let Writing {
            context, reader, ..
        } = self;
        let LoadContext {
            engine, txn, route, ..
        } = *context;
        let replaced = entry
            .undoes
            .map(|load| withdrawable(engine.model(), ledger, load))
            .transpose()?;
        if let Some(replaced) = replaced {
            check_feeds_the_same(context, ledger, replaced)?;
        }

        let trial = context.replacing(entry.undoes);
        let (accepted, changed_groups) =
            while_hashing_files(reader, entry, || pipeline::try_out(&trial, staged))?;
        self.keep(accepted, entry)?;

        let revision = Revision {
            entry,
            withdrawn: replaced,
            changed_groups: route.targets.iter().copied().zip(changed_groups).collect(),
        };
        let cause = format!("this batch ({})", list(context.files));
        let effects = restate::revise(engine, txn, ledger, revision, &cause)?;
        let mut histories = route
            .targets
            .iter()
            .filter(|element| !element.stores_only_keys());
        let has_touched_later_history =
            histories.any(|element| effects.has_restated_after(element, entry.ldts));

        // An older batch of another scope or window is not late, unless it proves to share keys.
        // Nor is one that only a table's former source comes after.
        let of_source = ledger.standing().filter(|load| load.source == entry.source);
        if entry.undoes.is_none()
            && has_touched_later_history
            && let Some(newest) = of_source.max_by_key(|load| load.ldts)
            && newest.ldts > entry.ldts
            && let Some(objection) = objection_to_lateness(delivery, newest)
        {
            return Err(Refusal::from(objection).into());
        }

        Ok(effects)
    }

    /// Puts an accepted batch into the journal, and its numbers into its entry.
    fn keep(self, accepted: Accepted, entry: &mut Entry) -> Result<()> {
        let context = self.context;
        if !self.allows_stale {
            check_not_restarted(context, &accepted)?;
        }

        let batch = accepted.batch;
        let stale_rows = accepted.stale_rows.count;
        let statistics = &batch.statistics;

        entry.rows_read = statistics.rows;
        entry.rows_skipped =
            statistics.rows_before_window + stale_rows + self.reader.skipped_rows();
        entry.rows_quarantined = statistics.rows_quarantined;

        let not_loaded = [
            (
                statistics.rows_before_window,
                "skipped, from before the window",
            ),
            (stale_rows, "skipped, older than what the vault holds"),
            (
                statistics.rows_quarantined,
                "put into the table `quarantine`",
            ),
        ];
        for (rows, fate) in not_loaded {
            if rows > 0 {
                context.note(format!("{} {fate}", count(rows, "row")));
            }
        }

        let scopes = entry.scopes.as_deref();
        let description = Description {
            traits: self.traits,
            reading: Some(Reading::of(self.reader)),
            ..Description::new(
                context.source(),
                context.files.to_vec(),
                context.coverage,
                scopes,
            )
        };
        if let Some(recording) = &batch.recording {
            entry.journal.push(recording.save(
                context.txn,
                entry.load_id,
                entry.load_id,
                description,
            )?);
        }
        Ok(())
    }
}

/// Refuses to replace a load that fed a table which its source no longer feeds, since that table is not locked.
fn check_feeds_the_same(context: &LoadContext, ledger: &Ledger, replaced: &Entry) -> Result<()> {
    let locked = context.engine.model().tables_fed_by(context.source());
    let load_id = replaced.load_id;

    match ledger
        .fed(load_id)
        .find(|table| !locked.iter().any(|name| name.as_ref() == *table))
    {
        Some(table) => Err(Error::usage(format!(
            "load {load_id} fed {table}, which its source no longer feeds; first take it back by \
             `rawvault undo {load_id}`, or drop that source's versions from the table by \
             `rawvault rebuild {table} --allow-loss`"
        ))),
        None => Ok(()),
    }
}

/// Puts the files' digests into the entry. They are computed during the work, which mostly waits for the server.
fn while_hashing_files<T>(
    reader: &BatchReader,
    entry: &mut Entry,
    work: impl FnOnce() -> Result<T>,
) -> Result<T> {
    let (outcome, inputs) = std::thread::scope(|scope| {
        let hashing = scope.spawn(|| settle::input_records(reader));
        let outcome = work();
        (outcome, join(hashing))
    });

    // A file that has changed meanwhile explains any other failure.
    settle::check_unchanged(reader)?;
    let result = outcome?;

    entry.inputs = inputs?;
    Ok(result)
}
