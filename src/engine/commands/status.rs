//! How each source is doing. It changes nothing, and runs no query or program.

use super::publish::lag;
use crate::engine::batch::RunOptions;
use crate::engine::closed_periods;
use crate::engine::delivery::{Landing, pending, variables_by_input};
use crate::engine::freshness::{calendar, describe_dates, load_dates};
use crate::engine::handle::Engine;
use crate::engine::obstacles::Obstacles;
use crate::engine::summary::Event;
use crate::engine::{derivation, restate};
use crate::error::{Result, list, quoted};
use crate::journal::read_header;
use crate::ledger::{ClosedDays, Ledger};
use crate::model::Source;
use crate::rules::failure::Failure;
use crate::source::reads_header;
use crate::store::answers::terms::Terms;
use crate::store::refusals::RefusedBatch;
use crate::store::{Access, Txn, ledger, refusals};
use crate::value::Ldts;

/// How a source is doing.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct SourceStatus {
    /// Its name.
    pub source: String,
    /// The load date of its newest load.
    pub newest_ldts: Option<Ldts>,
    /// How many files the next run would read.
    pub pending_files: u64,
    /// Of its last 30 periods, the starts of those with no load.
    pub missing: Vec<Ldts>,
    /// When it last failed, and why.
    pub last_failure: Option<(Ldts, String)>,
    /// What someone should look at, in words. All is well if there is nothing.
    pub concerns: Vec<String>,
    /// What its reader should know and need not act on, such as a table that lacks old loads.
    pub notes: Vec<String>,
}

pub fn status(engine: &Engine, options: &RunOptions) -> Result<Vec<SourceStatus>> {
    let obstacles = Obstacles::find(engine)?;
    let txn = engine.store.open(Access::Read)?;
    let refusals = txn
        .as_ref()
        .map(|txn| refusals::all(txn, engine.model()))
        .transpose()?
        .unwrap_or_default();

    let mut statuses = Vec::new();
    for source in options.sources_of(engine.model())? {
        let mut status = SourceStatus {
            source: source.name.to_string(),
            ..SourceStatus::default()
        };
        let mut ledger = Ledger::default();

        if let Some(txn) = &txn {
            ledger = ledger::of_source(txn, engine.model(), source, Ldts::GHOST)?;
            status.add_gaps(engine, txn, source, &ledger)?;
            status.add_new_columns(txn, source, &ledger)?;
            status.add_freshness(source, &ledger, txn.clock()?);
            status.add_failure(source, &ledger, &refusals, options);
            status.add_quarantined_batch(&ledger);
            status
                .concerns
                .extend(derivation::staleness(engine.model(), txn, source)?);
        }

        if let Err(error) = obstacles.check(source) {
            status.concerns.push(error.to_string());
        }
        if source.every.is_some() && status.newest_ldts.is_none() {
            status.concerns.push("it has never been loaded".into());
        }

        if !source.is_derived() {
            let landing = Landing::find(engine.model(), source, options);
            match landing.and_then(|landing| landing.pending(txn.as_ref(), &ledger)) {
                Ok(pending) => status.add_pending(source, pending),
                Err(error) => status.concerns.push(error.to_string()),
            }
        }
        statuses.push(status);
    }

    if let Some(txn) = &txn {
        add_lag_of_lake(engine, txn, &mut statuses)?;
    }

    let closings = txn.map(|txn| ledger::closings(&txn, engine.model()));
    if let Some(closings) = closings.transpose()? {
        add_closed_changes(engine, &closings, &mut statuses)?;
    }
    Ok(statuses)
}

/// A lake that is behind concerns the sources whose entries it lacks. With none of those, it concerns the first.
fn add_lag_of_lake(engine: &Engine, txn: &Txn, statuses: &mut [SourceStatus]) -> Result<()> {
    let (concern, entries) = match lag(engine.model(), txn) {
        Ok(None) => return Ok(()),
        Ok(Some(position)) => (
            "the lake is behind the vault; run `rawvault publish`".into(),
            ledger::entries_after(txn, engine.model(), position)?,
        ),
        Err(error) => (format!("the lake may be behind: {error}"), Vec::new()),
    };

    let has_entry =
        |status: &SourceStatus| entries.iter().any(|entry| entry.source == status.source);
    let concerns_none = !statuses.iter().any(has_entry);
    for (place, status) in statuses.iter_mut().enumerate() {
        if has_entry(status) || (concerns_none && place == 0) {
            status.concerns.push(concern.clone());
        }
    }
    Ok(())
}

/// `closings` says which links are worth a look at their rows.
fn add_closed_changes(
    engine: &Engine,
    closings: &Ledger,
    statuses: &mut [SourceStatus],
) -> Result<()> {
    let model = engine.model();

    for link in &model.elements {
        let days = ClosedDays::standing(closings, &link.table);
        if days.is_none_or(|days| days.changes.is_empty() && days.lost_changes.is_none()) {
            continue;
        }

        let concern = match engine.store.read() {
            Ok(txn) => {
                let terms = Terms {
                    model,
                    element: link,
                };
                closed_periods::unaccepted_changes(&txn, &terms, &ledger::all(&txn, model)?)?
            }
            Err(error) => Some(format!(
                "the closed period of {} may have changed, but {error}",
                link.table
            )),
        };
        for status in &mut *statuses {
            if link.sources.iter().any(|source| **source == status.source) {
                status.concerns.extend(concern.clone());
            }
        }
    }
    Ok(())
}

impl SourceStatus {
    fn add_freshness(&mut self, source: &Source, ledger: &Ledger, now: Ldts) {
        self.newest_ldts = load_dates(source, ledger).into_iter().max();
        let Some(calendar) = calendar(source, ledger) else {
            return;
        };

        if calendar.is_overdue(now) {
            self.concerns.push("it is overdue".into());
        }

        self.missing = calendar.missing(now);
        if !self.missing.is_empty() {
            self.concerns.push(format!(
                "it has no batch for {}",
                describe_dates(&self.missing)
            ));
        }
    }

    fn add_gaps(
        &mut self,
        engine: &Engine,
        txn: &Txn,
        source: &Source,
        ledger: &Ledger,
    ) -> Result<()> {
        for gap in restate::recorded_gaps(engine, txn)? {
            let Some(element) = engine
                .model()
                .fed_by(source)
                .find(|element| *element.table == gap.table)
            else {
                continue;
            };

            let lack = restate::describe_gap(engine.model(), txn, ledger, element, &gap)?;
            if gap.has_failed_to_fill() {
                self.concerns.extend(lack);
            } else {
                self.notes.extend(lack);
            }
        }
        Ok(())
    }

    /// Names the columns that the newest batch's inputs have, that the first's did not, and that the model lacks.
    fn add_new_columns(&mut self, txn: &Txn, source: &Source, ledger: &Ledger) -> Result<()> {
        let mut batches =
            Vec::from_iter(ledger.batches().filter(|(load, _)| load.has_todays_keys()));
        batches.sort_by_key(|(load, _)| load.place_in_history());
        let [(_, first), .., (_, newest)] = batches[..] else {
            return Ok(());
        };

        let first = read_header(txn, first)?
            .description
            .reading
            .unwrap_or_default();
        let newest = read_header(txn, newest)?
            .description
            .reading
            .unwrap_or_default();
        let new = Vec::from_iter(
            newest
                .unread
                .difference(&first.unread)
                .filter(|name| !reads_header(source, name)),
        );

        if !new.is_empty() {
            self.notes.push(format!(
                "its input has gained {}, which the model lacks, so that is not loaded",
                list(new.iter().map(|name| quoted(name)))
            ));
        }
        Ok(())
    }

    fn add_failure(
        &mut self,
        source: &Source,
        ledger: &Ledger,
        refusals: &[RefusedBatch],
        options: &RunOptions,
    ) {
        let mut refusals = refusals
            .iter()
            .filter(|refusal| refusal.source == self.source);
        let last = refusals.clone().next_back();

        let asked_for = variables_by_input(source, &options.variables);
        let standing = refusals.rfind(|refusal| {
            let failure = Failure {
                at: refusal.refused_at,
                variables: &refusal.variables,
            };
            // A derived source says by itself whether it is stale.
            !source.is_derived() && failure.stands(ledger, &source.name, &asked_for)
        });

        self.last_failure = standing
            .or(last)
            .map(|refusal| (refusal.refused_at, refusal.reason.clone()));

        if let Some(refusal) = standing {
            let reason = refusal.reason.lines().next().unwrap_or_default();
            let with_variables = if refusal.variables.is_empty() {
                ""
            } else {
                " with the same variables"
            };
            self.concerns.push(format!(
                "nothing has been loaded{with_variables} since its last failure: {reason}"
            ));
        }
    }

    /// A load with no good row has brought nothing, though it counts as a delivery.
    fn add_quarantined_batch(&mut self, ledger: &Ledger) {
        let newest = ledger.standing().max_by_key(|load| load.place_in_history());

        if let Some(load) = newest
            && load.rows_quarantined > 0
            && load.rows_quarantined == load.rows_read
        {
            self.concerns.push(format!(
                "every row of its newest load, {}, was quarantined; the table `quarantine` says why",
                load.load_id
            ));
        }
    }

    fn add_pending(&mut self, source: &Source, pending: pending::Pending) {
        // Files with an `ldts` column are read by every run.
        if source.ldts.is_none() {
            self.pending_files = pending
                .batches
                .iter()
                .map(|batch| batch.files.len() as u64)
                .sum();
        }

        for event in pending.events {
            if let Event::Failed { error, .. } = event {
                self.concerns.push(error.to_string());
            }
        }
    }
}
