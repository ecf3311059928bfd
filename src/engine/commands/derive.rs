//! Bringing derived sources up to date. Their batches are the results of a query over the vault.
//!
//! Each step has its own transaction, which locks the source's tables, works out what is next, and records how far it has
//! come. So a command that is killed loses nothing, and two at once cannot write an older result over a newer one.

use std::time::Instant;

use super::load_one::{Arrival, Outcome, load_one};
use super::undo::take_back;
use crate::engine::batch::Batch;
use crate::engine::delivery::{Ending, Session};
use crate::engine::derivation::{self, Plan};
use crate::engine::handle::Engine;
use crate::engine::obstacles::Obstacles;
use crate::engine::summary::{Event, Loaded, Status};
use crate::error::{Error, ErrorKind, Result};
use crate::ledger::{Entry, Ledger, LoadId};
use crate::model::Source;
use crate::rules::derivation::Step;
use crate::rules::settlement::Dating;
use crate::source::pattern::Variables;
use crate::source::{BatchReader, InputFiles};
use crate::store::{self, Txn};
use crate::value::Ldts;

const REASON: &str = "it follows the tables that it reads";

/// What some derived sources have written.
#[derive(Default)]
pub struct Derived {
    pub loaded: Vec<Loaded>,
    failure: Option<Error>,
}

/// Takes the steps of derived sources in one session.
pub struct Deriver<'a> {
    session: &'a Session<'a>,
    obstacles: &'a Obstacles,
    /// These get today's query, and are worked out anew from their first date.
    rebuilt: &'a [&'a Source],
    /// The sources that have failed so far, or have been held back.
    stale: Vec<&'a Source>,
}

/// What one transaction has done.
enum Taken {
    Batch(Outcome),
    Withdrawal(Entry),
    Forgetting(Entry),
    /// It has only recorded the source's progress, or has found that another command was faster.
    Nothing,
}

/// Brings derived sources up to date, after a command that has committed its own work.
pub fn derive(
    engine: &Engine,
    sources: &[&Source],
    rebuilt: &[&Source],
    is_dry_run: bool,
) -> Result<Derived> {
    let mut derived = Derived::default();
    if sources.is_empty() {
        return Ok(derived);
    }

    let obstacles = &Obstacles::find(engine)?;
    obstacles.go_around(engine, |engine| {
        let (session, _) = &Session::begin(engine, is_dry_run, sources.iter().copied())?;
        let mut deriver = Deriver {
            rebuilt,
            ..Deriver::new(session, obstacles)
        };
        deriver.derive(sources, &mut |event| derived.hear(event));
        Ok(())
    })?;
    derived.check()?;
    Ok(derived)
}

impl Derived {
    pub fn hear(&mut self, event: Event) {
        match event {
            Event::Loaded(loaded) => self.loaded.push(loaded),
            Event::Failed { error, .. } => self.failure = self.failure.take().or(Some(error)),
            Event::Note(_) | Event::Waiting { .. } | Event::Held { .. } | Event::Concern { .. } => {
            }
        }
    }

    /// What they have changed in closed periods, in words.
    pub fn closed_changes(&self) -> Vec<String> {
        self.loaded
            .iter()
            .flat_map(|loaded| loaded.closed_changes.clone())
            .collect()
    }

    /// The changes to closed periods whose traces they have deleted after an erasure or a purge, in words.
    pub fn hidden_changes(&self) -> Vec<String> {
        let forgettings = self.loaded.iter().filter(|loaded| loaded.is_forgetting);

        forgettings
            .flat_map(|loaded| loaded.notes.clone())
            .collect()
    }

    /// Returns the first failure of a source.
    pub fn check(&mut self) -> Result<()> {
        match self.failure.take() {
            Some(error) => Err(error.at("all else is done, but a derived source is stale")),
            None => Ok(()),
        }
    }
}

impl<'a> Deriver<'a> {
    pub fn new(session: &'a Session<'a>, obstacles: &'a Obstacles) -> Self {
        Deriver {
            session,
            obstacles,
            rebuilt: &[],
            stale: Vec::new(),
        }
    }

    /// Each of the sources stands after those that it reads. One that fails holds back those that read it.
    pub fn derive(&mut self, sources: &[&'a Source], hear: &mut dyn FnMut(Event)) {
        let model = self.session.engine.model();

        for &source in sources {
            let name = source.name.to_string();
            if let Some(input) = self
                .stale
                .iter()
                .find(|input| model.is_input_of(input, source))
            {
                let message = format!(
                    "{name}: held back, since it reads {}, which is stale",
                    input.name
                );
                hear(Event::Held {
                    source: name,
                    ldts: None,
                    message,
                });
                self.stale.push(source);
                continue;
            }

            let mut ldts = None;
            if let Err(error) = self.bring_up_to_date(source, &mut ldts, hear) {
                if error.kind() != ErrorKind::Unavailable {
                    let query = format!("query {name}");
                    self.session.record_failure(
                        source,
                        &Variables::default(),
                        ldts,
                        &query,
                        &error,
                    );
                }
                let place = ldts.map_or(name.clone(), |ldts| format!("{name} at {ldts}"));
                hear(Event::Failed {
                    source: name,
                    ldts,
                    error: error.at(place),
                });
                self.stale.push(source);
            }
        }
    }

    /// If it fails, `date` has the load date of the batch that it was working on.
    fn bring_up_to_date(
        &self,
        source: &Source,
        date: &mut Option<Ldts>,
        hear: &mut dyn FnMut(Event),
    ) -> Result<()> {
        let session = self.session;
        let model = session.engine.model();
        self.obstacles.check(source)?;

        let mut starts_over = self
            .rebuilt
            .iter()
            .any(|rebuilt| rebuilt.name == source.name);
        let mut has_checked_reads = false;
        loop {
            // A look with no lock spares a source that is up to date any wait.
            let plan = session.look(|txn| Plan::find(model, txn, source, starts_over))?;
            if plan.step == Step::Done && plan.progress.stale_from.is_none() {
                return Ok(());
            }

            *date = None;
            if let Step::Derive(ldts) | Step::Rewrite(ldts) = plan.step {
                *date = Some(ldts);
                if !has_checked_reads {
                    session.look(|txn| derivation::check_reads(model, txn, source))?;
                    has_checked_reads = true;
                }
            }

            let since = match *date {
                Some(date) if !plan.changes_past => date,
                _ => Ldts::GHOST,
            };
            let work =
                |txn: &Txn, ledger: &Ledger| self.take(txn, ledger, source, &plan, starts_over);
            let taken = session.locked(source, since, work, Taken::ending)?;
            if let Some(event) = taken.event(session.is_dry_run()) {
                hear(event);
            }
            starts_over = false;
        }
    }

    /// Takes the expected step, unless another command has changed the plan meanwhile.
    fn take(
        &self,
        txn: &Txn,
        ledger: &Ledger,
        source: &Source,
        expected: &Plan,
        starts_over: bool,
    ) -> Result<Taken> {
        let engine = self.session.engine;
        let Plan {
            mut progress,
            step,
            changes_past,
        } = Plan::find(engine.model(), txn, source, starts_over)?;
        let is_expected = step == expected.step && changes_past == expected.changes_past;

        let mut has_finished_step = is_expected;
        let taken = match step {
            _ if !is_expected => Taken::Nothing,
            Step::Derive(ldts) | Step::Rewrite(ldts) => {
                let standing = ledger.standing().find(|load| load.ldts == ldts);
                let has_batch = standing.is_some();

                // A table that is new to the source needs the batch, even if its rows are the same.
                let has_missed = |load: &Entry| {
                    let mut tables = engine.model().fed_by(source).map(|element| &element.table);
                    tables.any(|table| !ledger.has_fed(load.load_id, table))
                };
                let batch = Batch {
                    replaces: has_batch,
                    reason: has_batch.then(|| REASON.into()),
                    rewrites: step == Step::Rewrite(ldts) || standing.is_some_and(has_missed),
                    outlives_superseded: progress.forgets_since.is_some(),
                    ..Batch::new()
                        .ldts(ldts)
                        .late(true)
                        .allow_shrink(true)
                        .allow_future(true)
                };

                match txn.isolated(|| self.load(txn, ledger, source, &batch, ldts)) {
                    Err(error) => {
                        has_finished_step = false;
                        self.make_room(txn, source, ldts, error)?
                    }
                    Ok(outcome) => Taken::Batch(outcome),
                }
            }
            Step::Withdraw(load) => self.withdraw(txn, load)?,
            Step::Forget => {
                let cause = progress.forgets_since.expect("it forgets for a cause");
                derivation::forget(engine, txn, source, cause)?
                    .map_or(Taken::Nothing, Taken::Forgetting)
            }
            Step::Done => Taken::Nothing,
        };

        if has_finished_step {
            progress.pass(step);
        }
        store::derivation::record_progress(txn, source, &progress)?;
        Ok(taken)
    }

    fn load(
        &self,
        txn: &Txn,
        ledger: &Ledger,
        source: &Source,
        batch: &Batch,
        ldts: Ldts,
    ) -> Result<Outcome> {
        let engine = self.session.engine;
        let started = Instant::now();
        let files =
            InputFiles::from_iter([derivation::rows_at(engine.model(), txn, source, ldts)?]);
        let progress = engine.reading_progress(source);

        let arrival = Arrival {
            batch,
            reader: &BatchReader::new(engine.model(), source, &engine.workspace, &files, &progress),
            dated: None,
            ldts,
            dating: Dating::Given,
            started,
            may_build_beside: false,
        };
        load_one(engine, txn, ledger, &arrival)
    }

    fn withdraw(&self, txn: &Txn, load: LoadId) -> Result<Taken> {
        let engine = self.session.engine;
        let ledger = store::ledger::all(txn, engine.model())?;

        take_back(engine, txn, &ledger, load, Some(REASON)).map(Taken::Withdrawal)
    }

    /// A new result may contradict later batches that are stale too. Then this withdraws the last batch, so that the date
    /// can be tried again. Any other error is passed on.
    fn make_room(&self, txn: &Txn, source: &Source, ldts: Ldts, error: Error) -> Result<Taken> {
        if error.contradicts_batch_after(ldts.0)
            && let Some(last) = store::derivation::last_batch(txn, source, Ldts(ldts.0 + 1))?
        {
            return self.withdraw(txn, last.load);
        }
        Err(error)
    }
}

impl Taken {
    fn ending(&self) -> Ending<'_> {
        match self {
            Taken::Batch(Outcome::Loaded { entry, .. }) => Ending::CommitEntry(entry),
            Taken::Withdrawal(entry) | Taken::Forgetting(entry) => Ending::CommitEntry(entry),
            Taken::Batch(Outcome::Skipped(_)) | Taken::Nothing => Ending::Commit,
        }
    }

    fn event(self, is_dry_run: bool) -> Option<Event> {
        match self {
            Taken::Batch(Outcome::Skipped(_)) | Taken::Nothing => None,
            Taken::Batch(outcome) => Some(Event::Loaded(outcome.summary(is_dry_run))),
            Taken::Withdrawal(entry) => Some(Event::Loaded(Loaded {
                load_id: entry.undoes?.0,
                is_withdrawn: true,
                ..Loaded::new(Status::Undone, &entry, Vec::new())
            })),
            Taken::Forgetting(entry) => {
                let hidden = &entry.closed_changes.first()?.description;
                let note = format!("entry {} has deleted {hidden}", entry.load_id);

                Some(Event::Loaded(Loaded {
                    is_forgetting: true,
                    ..Loaded::new(Status::Loaded, &entry, vec![note])
                }))
            }
        }
    }
}
