//! Loading one batch, from the lock to the commit.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use super::{Batch, Loaded, Loader, Pass, Progress, Route, Status, derived};
use crate::delta::admission::{self, Admission};
use crate::delta::coverage;
use crate::error::{Error, ErrorKind, Result, count, list};
use crate::ledger::{Digest, Entry, InputRecord, Ledger};
use crate::model::{Ident, Source};
use crate::spill::join;
use crate::stage::{Batches, Blob, Stage};
use crate::store::{Access, Bound, Txn, ledger, locks};
use crate::value::Ldts;

/// A batch with its inputs open.
struct Job<'a> {
    batch: &'a Batch,
    stage: &'a Stage<'a>,
    batches: Option<&'a Batches>,
    ldts: Ldts,
    from_clock: bool,
    started: Instant,
}

fn summary(status: Status, entry: &Entry, notes: Vec<String>) -> Loaded {
    let written = entry.written.iter().map(|(table, &rows)| {
        (table.clone(), if matches!(status, Status::Loaded | Status::DryRun) { rows } else { 0 })
    });
    Loaded {
        status,
        load_id: entry.load_id.0,
        source: entry.source.clone(),
        ldts: entry.ldts,
        rows_read: entry.rows_read,
        written: written.collect(),
        notes,
    }
}

fn records(stage: &Stage) -> Result<Vec<InputRecord>> {
    stage.blobs.iter().map(|blob| blob.record(&stage.source.inputs[blob.input].name)).collect()
}

impl Loader {
    /// Loads a batch; or, if its source has an `ldts` column, each batch in it. `done` hears of each as it commits.
    pub fn load(&self, source: &str, batch: &Batch, done: &mut dyn FnMut(Loaded)) -> Result<()> {
        let source = self.store.model.source(source)?;
        if source.ldts.is_some() && batch.ldts.is_some() {
            return Err(Error::usage(format!(
                "source `{}` takes its load dates from a column; leave --ldts out",
                source.name
            )));
        }
        let (mut blobs, mut ldts) = batch.open(&self.store.model, source)?;
        let outcome = self.load_open(source, batch, &mut blobs, &mut ldts, done);
        if let Some(error) = outcome.as_ref().err().filter(|error| error.kind() == ErrorKind::Refused && !batch.dry_run)
        {
            // The refusal is what the caller must hear, whether or not it can be recorded.
            let _ = self.record_refusal(source, ldts, &blobs, error);
        }
        outcome.map_err(|error| {
            error.at(ldts.map_or(source.name.to_string(), |ldts| format!("{} at {ldts}", source.name)))
        })
    }

    fn load_open(
        &self,
        source: &Source,
        batch: &Batch,
        blobs: &mut Vec<Blob>,
        given: &mut Option<Ldts>,
        done: &mut dyn FnMut(Loaded),
    ) -> Result<()> {
        let (started, model) = (Instant::now(), &self.store.model);
        batch.reach(model, source, Ldts::OPEN)?;
        let mut txn = self.begin(source, batch.dry_run)?;
        let ldts = given.map_or_else(|| txn.clock(), Ok)?;
        self.run_queries(&txn, source, batch, ldts, blobs)?;
        let progress = |done, total| (self.progress)(Progress::Reading { source: &source.name, done, total });
        let stage = Stage::new(model, source, &self.workspace, blobs, &progress);
        let batches = source.ldts.map(|column| Batches::sort(&stage, column)).transpose()?;
        let (dates, from_clock) =
            (batches.as_ref().map_or(vec![ldts], Batches::dates), given.is_none() && batches.is_none());
        let mut dates = dates.into_iter().peekable();
        while let Some(ldts) = dates.next() {
            *given = Some(ldts).filter(|_| !from_clock);
            let started = if batches.is_some() { Instant::now() } else { started };
            let (status, entry) = self
                .attempt(&txn, &Job { batch, stage: &stage, batches: batches.as_ref(), ldts, from_clock, started })?;
            if status == Status::Loaded {
                self.commit(txn, &entry, &self.tables_of(source))?;
                done(summary(status, &entry, stage.take_notes()));
                if dates.peek().is_none() {
                    return Ok(());
                }
                txn = self.begin(source, false)?;
            } else {
                done(summary(status, &entry, stage.take_notes()));
            }
        }
        Ok(())
    }

    pub(super) fn tables_of<'a>(&'a self, source: &'a Source) -> Vec<&'a Ident> {
        self.store.model.with_derived(self.store.model.fed_by(source).map(|element| &element.table))
    }

    fn begin(&self, source: &Source, dry_run: bool) -> Result<Txn> {
        let txn = self.migrated(dry_run)?;
        locks::write(&txn, self.tables_of(source)).map(|()| txn)
    }

    /// Writes the batch and its ledger entry, or finds the entry that makes that needless.
    fn attempt(&self, txn: &Txn, job: &Job) -> Result<(Status, Entry)> {
        let Job { batch, stage, batches, ldts, .. } = *job;
        let (model, source) = (&self.store.model, stage.source);
        if ldts <= Ldts::GHOST || ldts >= Ldts::OPEN {
            return Err(Error::usage(format!(
                "{ldts} is no load date: ghost rows and open ends have those; give the batch's own"
            )));
        }
        let (earlier, route, reach) =
            (ledger::recent(txn, &source.name, ldts)?, Route::lean(model, source), batch.reach(model, source, ldts)?);
        let mut entry = Entry {
            source: source.name.to_string(),
            ldts,
            reach: reach.clone(),
            started_at: txn.clock()?,
            ..Entry::default()
        };
        if earlier.entries.iter().any(|other| {
            other.ldts == ldts && (batch.is_scheduled || earlier.undone_by(other).is_none() && other.undoes.is_none())
        }) {
            // The same bytes need no parsing, and are the same batch even if the model has changed since.
            entry.inputs = records(stage)?;
            if let Some(known) = known(job, &entry, &earlier)? {
                return Ok(known);
            }
        }
        entry.load_id = ledger::next_id(txn)?;
        let is_newest = earlier.live().all(|other| other.ldts < ldts);
        let Batch { allow_shrink, .. } = *batch;
        let pass = Pass {
            txn,
            model,
            stage,
            batches,
            route: &route,
            ldts,
            load_id: entry.load_id,
            reach: &reach,
            bound: Bound::Now,
            is_newest,
            allow_shrink,
            strategy: self.strategy,
        };
        let prepared = pass.prepare(&HashMap::new())?;
        (entry.rsrc, entry.content) = (pass.rsrc(None).into(), format!("{:032x}", prepared.intake.content));
        entry.scopes = (!source.scope.is_empty()).then(|| coverage::recorded(&prepared.intake.scopes.ids));
        if let Some(known) = known(job, &entry, &earlier)? {
            return Ok(known);
        }
        refuse_out_of_turn(source, &entry, &earlier)?;

        // Writing mostly waits for the server, which leaves a core for the files' digests.
        let (written, inputs) = std::thread::scope(|scope| {
            let inputs = scope.spawn(|| records(stage));
            (
                pass.write(prepared, &|element| (self.progress)(Progress::Writing { table: &element.table })),
                join(inputs),
            )
        });
        stage.blobs.iter().try_for_each(Blob::check_unchanged)?;
        let written = written?;
        entry.inputs = inputs?;
        pass.quarantine(&written)?;
        let intake = &written.intake;
        (entry.rows_read, entry.rows_skipped, entry.rows_quarantined) =
            (intake.rows, intake.skipped + written.stale, intake.quarantined);
        for (rows, what) in [
            (intake.skipped, "skipped, from before the window"),
            (written.stale, "skipped, older than what the vault holds"),
            (intake.quarantined, "put into the table `quarantine`"),
        ] {
            (rows > 0).then(|| stage.note(format!("{} {what}", count(rows, "row"))));
        }
        if ldts > entry.started_at.next_midnight() {
            stage.note(
                "its load date is in the future; until then, no batch at the server's clock can follow it".into(),
            );
        }
        let mut changed = Vec::new();
        for (element, (tally, keys)) in route.targets.iter().zip(&written.tables) {
            entry.written.insert(element.table.to_string(), tally.rows);
            entry.digests.push(Digest { table: element.table.to_string(), load_id: entry.load_id, tally: *tally });
            changed.push(derived::Changed { table: &element.table, rows: tally.rows, keys: keys.as_ref() });
        }
        entry.written.extend(self.keep_up(txn, &changed, ldts)?);
        entry.duration_ms = job.started.elapsed().as_millis() as u64;
        ledger::append(txn, &mut entry)?;
        Ok((if batch.dry_run { Status::DryRun } else { Status::Loaded }, entry))
    }

    /// If the connection breaks during COMMIT, only the ledger knows what happened.
    pub(super) fn commit(&self, txn: Txn, entry: &Entry, tables: &[&Ident]) -> Result<()> {
        let error = match txn.commit() {
            Err(error) if error.kind() == ErrorKind::Unavailable && !crate::connect::is_interrupted() => error,
            done => return done,
        };
        let look = || {
            let Some(txn) = self.store.open(Access::Write)? else { return Ok(false) };
            // The old transaction holds these until it has ended, one way or the other.
            locks::write(&txn, tables.iter().copied())?;
            ledger::has(&txn, entry)
        };
        let mut looks = [0, 500, 2_000].into_iter().map(|pause| {
            std::thread::sleep(Duration::from_millis(pause));
            look()
        });
        match looks.find_map(Result::ok) {
            Some(true) => Ok(()),
            Some(false) => Err(error.at("nothing was written")),
            None => {
                Err(error.at("whether the commit took effect is unknown, and running the same command again is safe"))
            }
        }
    }

    fn record_refusal(&self, source: &Source, ldts: Option<Ldts>, blobs: &[Blob], error: &Error) -> Result<()> {
        let Some(txn) = self.store.open(Access::Write)? else { return Ok(()) };
        ledger::refuse(&txn, &source.name, ldts, &list(blobs.iter().map(|blob| &blob.name)), &error.to_string())?;
        txn.commit()
    }
}

/// The entry of the same batch, if there is one that counts.
fn known(job: &Job, entry: &Entry, earlier: &Ledger) -> Result<Option<(Status, Entry)>> {
    let source = job.stage.source;
    if let Admission::Again(same) = admission::admit(source, entry, job.from_clock, earlier) {
        return Ok(Some((Status::AlreadyLoaded, same.clone())));
    }
    let newest = earlier.live().map(|live| live.position).max();
    let is_at_issue =
        |undone: &&Entry| if job.from_clock { Some(undone.position) > newest } else { undone.ldts == entry.ldts };
    match earlier
        .undone()
        .filter(is_at_issue)
        .find(|undone| job.batch.is_scheduled && admission::is_same(entry, undone))
    {
        // No later batch makes up for one that is not a full snapshot, and this one was not undone for being wrong.
        Some(undone) if !source.is_full_snapshot() && admission::made_room(undone, earlier) => {
            Err(Error::refused(format!(
                "load {} was undone, and an older batch has been loaded since; load this one again by naming it to `rawvault load`, or if it was wrong, correct or remove it",
                undone.load_id
            )))
        }
        undone => Ok(undone.map(|undone| (Status::Undone, undone.clone()))),
    }
}

fn refuse_out_of_turn(source: &Source, entry: &Entry, earlier: &Ledger) -> Result<()> {
    match admission::admit(source, entry, false, earlier) {
        Admission::New | Admission::Again(_) => Ok(()),
        Admission::Taken(other) => Err(Error::refused(format!(
            "load {0} has this load date, with other content; give this batch a later date, or replace that one after `rawvault undo {0}`",
            other.load_id
        ))),
        Admission::Late(other) => Err(Error::refused(format!(
            "this batch is older than the source's newest, load {0} of {1}; give it a later date; or `rawvault undo {0}` and so on back to here, load it, and name each undone batch to `rawvault load` again",
            other.load_id, other.ldts
        ))),
    }
}
