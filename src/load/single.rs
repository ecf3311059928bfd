//! Loading one batch, from the lock to the commit.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use super::pass::Prepared;
use super::session::{Ending, Session};
use super::{Batch, Loaded, Loader, Pass, Progress, Route, Status, derived, pattern, pending};
use crate::delta::coverage;
use crate::delta::settlement::{self, Asker, Content, Dating, Delivery, Objection, Verdict};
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
    dating: Dating,
    started: Instant,
}

/// What became of a batch that was not refused.
enum Settled {
    Before(Loaded),
    AsRetry(Loaded),
    AsLoad { entry: Box<Entry>, notes: Vec<String> },
}

impl Settled {
    fn ending(&self) -> Ending<'_> {
        match self {
            Settled::Before(_) => Ending::Nothing,
            Settled::AsRetry(_) => Ending::Commit,
            Settled::AsLoad { entry, .. } => Ending::CommitEntry(entry),
        }
    }
}

fn summary(status: Status, entry: &Entry) -> Loaded {
    Loaded {
        status,
        load_id: entry.load_id.0,
        source: entry.source.clone(),
        ldts: entry.ldts,
        rows_read: entry.rows_read,
        rows_quarantined: entry.rows_quarantined,
        written: entry.written.clone(),
        notes: Vec::new(),
    }
}

/// The summary of a batch that was skipped, because it repeats this load.
fn summary_of_repeat(load: &Entry, ledger: &Ledger) -> Loaded {
    let status = if ledger.undone_by(load).is_some() { Status::Undone } else { Status::AlreadyLoaded };
    let written = load.written.keys().map(|table| (table.clone(), 0)).collect();

    Loaded { written, ..summary(status, load) }
}

fn records(stage: &Stage) -> Result<Vec<InputRecord>> {
    stage.blobs.iter().map(|blob| blob.record(&stage.source.inputs[blob.input].name)).collect()
}

impl Session<'_> {
    /// Loads a batch; or, if its source has an `ldts` column, each batch in it. `done` hears of each as it commits.
    pub fn load(&self, source: &Source, batch: &Batch, done: &mut dyn FnMut(Loaded)) -> Result<()> {
        if source.ldts.is_some() && batch.ldts.is_some() {
            return Err(Error::usage(format!(
                "source `{}` takes its load dates from a column; leave --ldts out",
                source.name
            )));
        }

        let (mut blobs, mut ldts) = batch.open(&self.loader.store.model, source)?;
        let Err(error) = self.load_open(source, batch, &mut blobs, &mut ldts, done) else { return Ok(()) };

        if error.kind() == ErrorKind::Refused && !self.is_rehearsal() {
            // The refusal is what the caller must hear, whether or not it can be recorded.
            let _ = self.loader.record_refusal(source, ldts, &blobs, &error);
        }
        Err(error.at(ldts.map_or(source.name.to_string(), |ldts| format!("{} at {ldts}", source.name))))
    }

    fn load_open(
        &self,
        source: &Source,
        batch: &Batch,
        blobs: &mut Vec<Blob>,
        given: &mut Option<Ldts>,
        done: &mut dyn FnMut(Loaded),
    ) -> Result<()> {
        let started = Instant::now();
        let loader = self.loader;
        let model = &loader.store.model;
        let progress = |done, total| (loader.progress)(Progress::Reading { source: &source.name, done, total });
        let mut report = |settled| match settled {
            Settled::Before(loaded) | Settled::AsRetry(loaded) => done(loaded),
            Settled::AsLoad { entry, notes } => {
                let status = if self.is_rehearsal() { Status::DryRun } else { Status::Loaded };
                done(Loaded { notes, ..summary(status, &entry) });
            }
        };

        // Wrong flags are reported before any wait.
        batch.reach(model, source, Ldts::OPEN)?;

        let Some(column) = source.ldts else {
            let work = |txn: &Txn, ledger: &Ledger| {
                let (ldts, dating) = match *given {
                    Some(ldts) => (ldts, Dating::Given),
                    None => (settlement::clock_date(batch.run_date, txn.clock()?, ledger), Dating::Clock),
                };
                loader.run_queries(txn, source, batch, ldts, blobs)?;

                let stage = Stage::new(model, source, &loader.workspace, blobs, &progress);
                loader.settle(txn, ledger, &Job { batch, stage: &stage, batches: None, ldts, dating, started })
            };
            report(self.locked(source, work, Settled::ending)?);
            return Ok(());
        };

        self.locked(
            source,
            |txn, _| loader.run_queries(txn, source, batch, txn.clock()?, blobs),
            |()| Ending::Nothing,
        )?;
        let stage = Stage::new(model, source, &loader.workspace, blobs, &progress);
        let batches = Batches::sort(&stage, column)?;

        for ldts in batches.dates() {
            *given = Some(ldts);
            let job = Job {
                batch,
                stage: &stage,
                batches: Some(&batches),
                ldts,
                dating: Dating::Column,
                started: Instant::now(),
            };
            report(self.locked(source, |txn, ledger| loader.settle(txn, ledger, &job), Settled::ending)?);
        }
        Ok(())
    }
}

impl Loader {
    /// Loads a batch; or, if its source has an `ldts` column, each batch in it. `done` hears of each as it commits.
    pub fn load(&self, source: &str, batch: &Batch, done: &mut dyn FnMut(Loaded)) -> Result<()> {
        let source = self.store.model.source(source)?;
        let session = if batch.dry_run { Session::rehearsal(self, [source])? } else { Session::new(self) };

        session.load(source, batch, done)
    }

    pub(super) fn tables_of<'a>(&'a self, source: &'a Source) -> Vec<&'a Ident> {
        self.store.model.with_derived(self.store.model.fed_by(source).map(|element| &element.table))
    }

    /// Asks what becomes of the batch, before and after reading its rows, and does that.
    fn settle(&self, txn: &Txn, ledger: &Ledger, job: &Job) -> Result<Settled> {
        let Job { batch, stage, batches, ldts, .. } = *job;
        let model = &self.store.model;
        let source = stage.source;
        if ldts <= Ldts::GHOST || ldts >= Ldts::OPEN {
            return Err(Error::usage(format!(
                "{ldts} is no load date: ghost rows and open ends have those; give the batch's own"
            )));
        }

        let started_at = txn.clock()?;
        let reach = batch.reach(model, source, ldts)?;
        let identify = |blob: &Blob| {
            pending::identify(blob.unhashed_record(&source.inputs[blob.input].name), ledger, || blob.sha256())
        };
        let delivery = Delivery {
            source,
            namings: &pattern::namings(source)?,
            asker: if batch.is_scheduled { Asker::Schedule } else { Asker::Person },
            dating: job.dating,
            ldts,
            now: (!batch.allow_future).then_some(started_at),
            inputs: &stage.blobs.iter().map(identify).collect::<Result<Vec<_>>>()?,
            reach: &reach,
            content: None,
        };

        // The same bytes need no parsing, and are the same batch even if the model has changed since.
        if let Some(skipped) = skip(txn, ledger, stage, &delivery)? {
            return Ok(skipped);
        }

        let pass = Pass {
            txn,
            model,
            stage,
            batches,
            route: &Route::lean(model, source),
            ldts,
            load_id: ledger::next_id(txn)?,
            reach: &reach,
            bound: Bound::Now,
            is_newest: ledger.live().all(|other| other.ldts < ldts),
            later_loads: &settlement::later_in_series(&delivery, ledger),
            allow_shrink: batch.allow_shrink,
            strategy: self.strategy,
        };
        let prepared = pass.prepare(&HashMap::new())?;

        let content = content(stage, &prepared);
        if let Some(skipped) = skip(txn, ledger, stage, &Delivery { content: Some(&content), ..delivery })? {
            return Ok(skipped);
        }

        let mut entry = Entry {
            load_id: pass.load_id,
            source: source.name.to_string(),
            ldts,
            rsrc: pass.rsrc(None).into(),
            content: content.digest,
            reach: reach.clone(),
            scopes: content.scopes,
            started_at,
            ..Entry::default()
        };
        self.write(&pass, prepared, &mut entry)?;
        entry.duration_ms = job.started.elapsed().as_millis() as u64;
        ledger::append(txn, &mut entry)?;

        Ok(Settled::AsLoad { entry: Box::new(entry), notes: stage.take_notes() })
    }

    /// Writes the batch, and notes in its entry what that came to.
    fn write<'a>(&self, pass: &Pass<'a>, prepared: Prepared<'a>, entry: &mut Entry) -> Result<()> {
        let Pass { txn, stage, route, ldts, .. } = *pass;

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
        Ok(())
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

fn content(stage: &Stage, prepared: &Prepared) -> Content {
    let intake = &prepared.intake;
    let by_file =
        intake.content_by_file.iter().map(|(&file, sum)| (format!("{sum:032x}"), stage.blobs[file].name.clone()));

    Content {
        digest: format!("{:032x}", intake.content()),
        by_file: by_file.collect(),
        scopes: (!stage.source.scope.is_empty()).then(|| coverage::recorded(intake.scopes.ids())),
    }
}

/// Acts on the verdict, unless that is to load.
fn skip(txn: &Txn, ledger: &Ledger, stage: &Stage, delivery: &Delivery) -> Result<Option<Settled>> {
    match settlement::settle(delivery, ledger) {
        Verdict::Load => Ok(None),
        Verdict::Settled(load) => Ok(Some(Settled::Before(summary_of_repeat(load, ledger)))),
        Verdict::Retry(load) => {
            let inputs = records(stage)?;
            stage.blobs.iter().try_for_each(Blob::check_unchanged)?;
            ledger::record_retry(txn, load, &inputs)?;
            Ok(Some(Settled::AsRetry(summary_of_repeat(load, ledger))))
        }
        Verdict::Refuse(objection) => Err(refusal(&objection)),
    }
}

pub(super) fn refusal(objection: &Objection) -> Error {
    Error::refused(match objection {
        Objection::Changed { file, load } => format!(
            "{file} has changed since load {0} read it; restore it, or deliver the change under a new date, or load it anew after `rawvault undo {0}`",
            load.load_id
        ),
        Objection::DateTaken(load) => format!(
            "load {0} has this load date, with other content; give this batch a later date, or replace that one after `rawvault undo {0}`",
            load.load_id
        ),
        Objection::Late(load) => format!(
            "this batch is older than the source's newest, load {0} of {1}; give it a later date; or `rawvault undo {0}` and so on back to here, load it, and name each undone batch to `rawvault load` again",
            load.load_id, load.ldts
        ),
        Objection::UndoneForLateBatch(load) => format!(
            "load {} was undone, and an older batch has been loaded since; load this one again by naming it to `rawvault load`, or if it was wrong, correct or remove it",
            load.load_id
        ),
        Objection::ContainsUndone(load) => format!(
            "this batch would bring back load {} ({}), which was undone; move what was wrong away, or if it was only incomplete, name all files to `rawvault load`",
            load.load_id,
            list(load.inputs.iter().filter_map(|input| input.file.as_ref()))
        ),
        Objection::Twins(first, second) => format!(
            "{first} and {second} have the very same rows, which would count twice; remove the copy, or if both are meant, join them into one file"
        ),
        Objection::Future => "its load date is more than two days ahead, and would make every batch until then a late one; correct the date, or give --allow-future".into(),
    })
}
