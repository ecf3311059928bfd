//! Loading what a caller names: one batch, or each batch in files that have an `ldts` column.

use std::borrow::Cow;
use std::time::Instant;

use typed_index_collections::TiVec;

use super::derive::{Derived, Deriver};
use super::load_one::{Arrival, Outcome, load_one};
use crate::engine::batch::Batch;
use crate::engine::delivery::{self, Extraction, Instants, OpenBatch, Session};
use crate::engine::handle::Engine;
use crate::engine::obstacles::Obstacles;
use crate::engine::summary::{Event, Loaded};
use crate::error::{Error, ErrorKind, Refusal, Result, list};
use crate::index::{ColumnIndex, InputIndex};
use crate::ledger::{Habits, Ledger, has_variables};
use crate::model::{Model, Source};
use crate::rules::settlement::{self, Dating};
use crate::source::server::Snapshots;
use crate::source::{BatchReader, DatedBatches, InputFile, InputFiles};
use crate::store::{Txn, ledger, respelled_keys};
use crate::value::Ldts;
use crate::value::time::DAY;

/// No two time zones are further apart than this.
const WIDEST_ZONE_GAP: i64 = DAY * 26 / 24;

/// `done` hears of each batch as it commits.
pub fn load(
    engine: &Engine,
    source: &str,
    batch: &Batch,
    done: &mut dyn FnMut(Loaded),
) -> Result<()> {
    // Wrong arguments are reported before any wait for the database.
    let open = open(
        engine.model(),
        &*source_for(engine.model(), source, batch)?,
        batch,
    )?;

    let engine = &engine.recalled()?;
    let source = source_for(engine.model(), source, batch)?;
    let obstacles = Obstacles::find(engine)?;
    obstacles.check(&source)?;

    obstacles.go_around(engine, |engine| {
        let mut followers = engine.model().concerned_by(&[&source]);
        let locked = followers.iter().copied().chain([&*source]);
        let (session, migrated) = Session::begin(engine, batch.dry_run, locked)?;
        if migrated.has_written && !batch.dry_run {
            followers = engine.model().derived_sources();
        }
        let mut closed_changes = migrated.closed_changes();
        let mut notes = migrated.notes();
        notes.extend(obstacles.errors().map(Error::to_string));

        let loading = load_open(&session, &source, batch, open, &mut |mut loaded| {
            loaded.notes.splice(..0, notes.drain(..));
            loaded.closed_changes.splice(..0, closed_changes.drain(..));
            loaded.unfilled = migrated.unfilled();
            done(loaded);
        });

        // The batches before one that has failed are committed, so the derived sources follow in any case.
        let mut derived = Derived::default();
        let mut deriver = Deriver::new(&session, &obstacles);
        deriver.derive(&followers, &mut |event| match event {
            Event::Loaded(loaded) => done(loaded),
            other => derived.hear(other),
        });
        loading.and(derived.check())
    })
}

fn source_for<'a>(model: &'a Model, name: &str, batch: &Batch) -> Result<Cow<'a, Source>> {
    let source = model.source(name)?;
    source.check_is_not_derived()?;

    Ok(if batch.as_snapshot && !source.is_snapshot() {
        Cow::Owned(source.for_snapshot())
    } else {
        Cow::Borrowed(source)
    })
}

/// Loads a batch as part of a run's session.
pub fn load_in(
    session: &Session,
    source: &Source,
    batch: &Batch,
    done: &mut dyn FnMut(Loaded),
) -> Result<()> {
    let open = open(session.engine.model(), source, batch).inspect_err(|error| {
        let files = list(batch.files.iter().map(|file| file.path.display()));
        session.record_failure(source, &batch.variables, batch.ldts, &files, error);
    })?;

    load_open(session, source, batch, open, done)
}

fn open(model: &Model, source: &Source, batch: &Batch) -> Result<OpenBatch> {
    if source.ldts.is_some() && batch.ldts.is_some() {
        return Err(Error::usage(format!(
            "source `{}` takes its load dates from a column; leave --ldts out",
            source.name
        )));
    }

    batch.checks(source)?;
    let open = delivery::open(model, source, batch)?;
    delivery::coverage(model, source, batch, Ldts::OPEN).map_err(|error| error.at(&source.name))?;
    Ok(open)
}

fn load_open(
    session: &Session,
    source: &Source,
    batch: &Batch,
    open: OpenBatch,
    done: &mut dyn FnMut(Loaded),
) -> Result<()> {
    let _span = tracing::info_span!("load", source = %source.name).entered();
    let mut request = Request {
        session,
        source,
        batch,
        open,
        has_failed_to_extract: false,
    };

    let outcome = match source.ldts {
        None => request.load_as_one_batch(done),
        Some(column) => request.load_each_date(column, done),
    };
    outcome.map_err(|error| request.failed(error))
}

/// How the source's earlier loads have spelled their values. A load that is replaced does not count, since it may be
/// the one that was spelled wrongly.
fn habits(ledger: &Ledger, source: &Source, batch: &Batch, ldts: Option<Ldts>) -> Habits {
    let replaced = if batch.replaces { ldts } else { None };

    ledger.habits_without(&source.name, replaced)
}

struct Request<'a> {
    session: &'a Session<'a>,
    source: &'a Source,
    batch: &'a Batch,
    /// With an `ldts` column, its `ldts` is that of the batch at hand.
    open: OpenBatch,
    has_failed_to_extract: bool,
}

/// What a query or program was run for, before the locks were taken.
#[derive(Clone, Copy)]
struct EarlyExtract {
    ldts: Ldts,
    dating: Dating,
    /// The position of the source's newest entry then.
    position: Option<i64>,
}

impl Request<'_> {
    /// Runs the source's queries and programs before the tables are locked, so that a slow source holds up no other.
    fn extract_before_the_locks(&mut self, since: Ldts) -> Result<Option<EarlyExtract>> {
        let Request {
            session,
            source,
            batch,
            ..
        } = *self;
        if Extraction::open_inputs(source, &self.open.files).is_empty() {
            return Ok(None);
        }

        let now = session.clock()?;
        let (early, instants) = session.with_ledger(source, since, |txn, ledger| {
            let (ldts, dating) = self.load_date(now, ledger)?;
            let early = EarlyExtract {
                ldts,
                dating,
                position: ledger.newest_position_of(&source.name),
            };
            let instants = Instants::of(txn, session.engine.model(), source, batch, ledger, ldts)?;
            Ok((early, instants))
        })?;

        // A snapshot that has begun before the load date would hide rows from the next increment.
        if early.dating != Dating::Clock || batch.run_date == Some(early.ldts) {
            self.extract(&session.snapshots, instants)?;
        } else {
            self.extract(&session.snapshots.anew(), instants)?;
        }
        Ok(Some(early))
    }

    fn load_as_one_batch(&mut self, done: &mut dyn FnMut(Loaded)) -> Result<()> {
        let Request {
            session,
            source,
            batch,
            ..
        } = *self;
        let engine = session.engine;
        let started = Instant::now();
        let progress = engine.reading_progress(source);

        let may_build_beside = self.may_build_beside();
        let given_files = self.open.files.len();
        let mut since = self.needs_ledger_since();
        if self.follows_other_variables(since)? {
            since = Ldts::GHOST;
        }
        let early = self.extract_before_the_locks(since)?;

        let work = |txn: &Txn, ledger: &Ledger| {
            let (ldts, dating) = match early {
                Some(early) if early.position == ledger.newest_position_of(&source.name) => {
                    (early.ldts, early.dating)
                }
                // The clock is read under the lock, so that a source's dates rise. If another load
                // has come between, the extract is older than the vault, and is taken again.
                _ => {
                    let (ldts, dating) = self.load_date(txn.clock()?, ledger)?;
                    self.open.files.truncate(given_files);
                    let instants = Instants::of(txn, engine.model(), source, batch, ledger, ldts)?;
                    self.extract(&session.snapshots.anew(), instants)?;
                    (ldts, dating)
                }
            };

            let files = &self.open.files;
            let reader =
                BatchReader::new(engine.model(), source, &engine.workspace, files, &progress)
                    .expecting(habits(ledger, source, batch, Some(ldts)));

            let arrival = Arrival {
                batch,
                reader: &reader,
                dated: None,
                ldts,
                dating,
                started,
                may_build_beside,
            };
            load_one(engine, txn, ledger, &arrival)
        };

        let outcome = session.locked(source, since, work, Outcome::ending)?;
        done(outcome.summary(session.is_dry_run()));
        Ok(())
    }

    fn may_build_beside(&self) -> bool {
        !self.session.is_dry_run() && !self.batch.has_neighbours
    }

    /// The earliest load date whose entries decide what becomes of the batch.
    fn needs_ledger_since(&self) -> Ldts {
        let is_undated = self.open.ldts.is_none() || self.batch.has_date_of_run;

        match self.open.ldts {
            _ if self.batch.replaces => Ldts::GHOST,
            // A file with no date may repeat any earlier one.
            _ if is_undated && self.batch.is_scheduled && !self.open.files.is_empty() => {
                Ldts::GHOST
            }
            Some(ldts) => ldts,
            None => Ldts::OPEN,
        }
    }

    /// Whether the source's last extract had other variables. The last one with these may then lie anywhere in the ledger.
    fn follows_other_variables(&self, since: Ldts) -> Result<bool> {
        let digests = delivery::variables_by_input(self.source, &self.batch.variables);
        if digests.is_empty() || Extraction::open_inputs(self.source, &self.open.files).is_empty() {
            return Ok(false);
        }

        self.session.with_ledger(self.source, since, |_, ledger| {
            let last = ledger.loads().next_back();
            Ok(last.is_some_and(|load| !has_variables(&load.inputs, &digests)))
        })
    }

    fn load_date(&self, now: Ldts, ledger: &Ledger) -> Result<(Ldts, Dating)> {
        Ok(match self.open.ldts {
            Some(ldts) if self.batch.has_date_of_run => (ldts, Dating::Run),
            Some(ldts) => (ldts, Dating::Given),
            None if self.batch.replaces => (
                date_of_same_files(self.source, &self.open.files, ledger)?,
                Dating::Given,
            ),
            None => (
                settlement::clock_date(self.batch.run_date, now, ledger),
                Dating::Clock,
            ),
        })
    }

    fn extract(
        &mut self,
        snapshots: &Snapshots,
        instants: TiVec<InputIndex, Instants>,
    ) -> Result<()> {
        let began_at = self.session.began_at;
        let extraction = Extraction {
            // An extract has no rows from the future, whatever its load date is.
            until: (self.open.ldts > Some(began_at)).then_some(began_at),
            model: self.session.engine.model(),
            source: self.source,
            batch: self.batch,
            snapshots,
            instants,
        };

        let outcome = extraction.run(&mut self.open.files);
        self.has_failed_to_extract = outcome.is_err();
        outcome
    }

    /// Reads the files once, and then loads each date in a transaction of its own.
    fn load_each_date(&mut self, column: ColumnIndex, done: &mut dyn FnMut(Loaded)) -> Result<()> {
        let Request {
            session,
            source,
            batch,
            ..
        } = *self;
        let engine = session.engine;
        let progress = engine.reading_progress(source);

        let now = session.clock()?;
        let (instants, habits) = session.with_ledger(source, now, |txn, ledger| {
            Ok((
                Instants::of(txn, engine.model(), source, batch, ledger, now)?,
                habits(ledger, source, batch, None),
            ))
        })?;
        self.extract(&session.snapshots, instants)?;

        let files = &self.open.files;
        let reader = BatchReader::new(engine.model(), source, &engine.workspace, files, &progress)
            .expecting(habits);
        let dated = DatedBatches::sort(&reader, column)?;

        if batch.is_scheduled {
            self.check_dates_are_as_before(&reader, &dated.dates())?;
        }

        let mut notes = reader.take_notes();

        // `run` reads the whole files each time, and passes over what has been purged.
        let purged_before = session.look(ledger::purged_before)?;
        let is_wanted = |ldts: &Ldts| !batch.is_scheduled || Some(*ldts) >= purged_before;

        for ldts in dated.dates().into_iter().filter(is_wanted) {
            self.open.ldts = Some(ldts);

            let lines = dated.batch(&reader, ldts);
            let files_of_date = lines.files(reader.files);
            let reader_of_date = BatchReader::new(
                engine.model(),
                source,
                &engine.workspace,
                &files_of_date,
                &progress,
            )
            .knowing(&reader);
            for note in &notes {
                reader_of_date.note(note.clone());
            }

            let arrival = Arrival {
                batch,
                reader: &reader_of_date,
                dated: Some(&lines),
                ldts,
                dating: Dating::Column,
                started: Instant::now(),
                may_build_beside: self.may_build_beside(),
            };

            // Only `run` objects to a batch that has been loaded under another date.
            let since = if batch.is_scheduled {
                earliest_in_any_zone(ldts)
            } else {
                ldts
            };
            let work = |txn: &Txn, ledger: &Ledger| load_one(engine, txn, ledger, &arrival);
            let outcome = session.locked(source, since, work, Outcome::ending)?;

            // What the reading has shown is said once, with the first batch that is loaded.
            if matches!(outcome, Outcome::Loaded { .. }) {
                notes.clear();
            }
            done(outcome.summary(session.is_dry_run()));
        }

        Ok(())
    }

    /// Refuses files whose `ldts` column gives other dates than when they were loaded.
    fn check_dates_are_as_before(&self, reader: &BatchReader, dates: &[Ldts]) -> Result<()> {
        let Some(&first) = dates.first() else {
            return Ok(());
        };

        let since = earliest_in_any_zone(first);
        self.session.with_ledger(self.source, since, |_, ledger| {
            let files = delivery::settle::identified_inputs(reader, ledger)?;

            match settlement::objection_to_dates(&files, dates, ledger) {
                Some(objection) => Err(Refusal::from(objection).into()),
                None => Ok(()),
            }
        })
    }

    /// Records a refusal or a failed extract, and says in the error which batch it is about.
    fn failed(&self, error: Error) -> Error {
        // The journal does not show whether `1.0` was a number or a text, and the rebuild must know.
        if let Some(Refusal::OutdatedKey {
            respelled_columns, ..
        }) = error.refusal()
        {
            let source = self.source.first_name();
            self.session
                .keep_aside(|txn| respelled_keys::add_refused(txn, source, respelled_columns));
        }
        if error.kind() == ErrorKind::Refused || self.has_failed_to_extract {
            let files = list(self.open.files.iter().map(|file| &file.name));
            let variables = &self.batch.variables;
            self.session
                .record_failure(self.source, variables, self.open.ldts, &files, &error);
        }

        match self.open.ldts {
            Some(ldts) => error.at(format!("{} at {ldts}", self.source.name)),
            None => error.at(&self.source.name),
        }
    }
}

/// A batch may have been loaded under another `timezone`, and so at an earlier date.
fn earliest_in_any_zone(ldts: Ldts) -> Ldts {
    Ldts(ldts.0.saturating_sub(WIDEST_ZONE_GAP)).max(Ldts::GHOST)
}

/// A correction with no date of its own takes that of the load that read the same file.
fn date_of_same_files(source: &Source, files: &InputFiles, ledger: &Ledger) -> Result<Ldts> {
    let record = |file: &InputFile| file.unhashed_record(&source.inputs[file.input].name);
    let records = Vec::from_iter(files.iter().map(record));
    let load = settlement::load_of_same_files(source, &records, ledger);

    load.map(|load| load.ldts).ok_or_else(|| {
        Error::usage(
            "--replace: no standing load has read this file; give the date of the load to replace \
             as --ldts, which `rawvault loads` shows",
        )
    })
}
