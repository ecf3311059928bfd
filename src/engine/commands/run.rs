//! Loading all that is pending, oldest first, and sources that share no table side by side.

use std::collections::{BTreeMap, HashSet};
use std::sync::Mutex;

use super::derive::Deriver;
use super::load::load_in;
use crate::engine::batch::{Batch, RunOptions};
use crate::engine::delivery::{Landing, Session};
use crate::engine::freshness;
use crate::engine::handle::Engine;
use crate::engine::obstacles::Obstacles;
use crate::engine::summary::{Event, Status};
use crate::error::{Refusal, Result, list};
use crate::model::{Ident, Source};
use crate::spill::lock;
use crate::store::ledger;
use crate::value::Ldts;

struct Job<'a> {
    source: &'a Source,
    batch: Batch,
}

/// Jobs that share a table, directly or through others, and so go one after the other.
#[derive(Default)]
struct Lane<'a> {
    tables: Vec<&'a Ident>,
    jobs: Vec<Job<'a>>,
}

struct Run<'a> {
    session: Session<'a>,
    obstacles: &'a Obstacles,
    hear: &'a (dyn Fn(Event) + Sync),
    failed_sources: Mutex<HashSet<Ident>>,
}

/// A batch that fails holds back its own source's later ones, and no others.
pub fn run(engine: &Engine, options: &RunOptions, hear: &(dyn Fn(Event) + Sync)) -> Result<()> {
    let mut sources = options.sources_of(engine.model())?;
    if options.refuses_to_migrate {
        engine.store.check_fits_model()?;
    }

    let derived = engine.model().concerned_by(&sources);
    sources.retain(|source| !source.is_derived());

    let obstacles = Obstacles::find(engine)?;
    sources.retain(|source| match obstacles.check(source) {
        Ok(()) => true,
        Err(error) => {
            hear(Event::Failed {
                source: source.name.to_string(),
                ldts: None,
                error: error.at(&source.name),
            });
            false
        }
    });

    if sources.is_empty() && derived.is_empty() {
        return Ok(());
    }
    obstacles.go_around(engine, |engine| {
        run_sources(engine, &obstacles, &sources, &derived, options, hear)
    })
}

fn run_sources(
    engine: &Engine,
    obstacles: &Obstacles,
    sources: &[&Source],
    derived: &[&Source],
    options: &RunOptions,
    hear: &(dyn Fn(Event) + Sync),
) -> Result<()> {
    let (session, migrated) = Session::begin(
        engine,
        options.dry_run,
        sources.iter().chain(derived).copied(),
    )?;

    // A migration may have changed what any derived source reads.
    let all_derived = engine.model().derived_sources();
    let derived = if migrated.has_written && !options.dry_run {
        &all_derived
    } else {
        derived
    };
    for note in migrated.notes() {
        hear(Event::Note(note));
    }
    for entry in migrated.catch_ups.iter().map(|catch_up| &catch_up.entry) {
        for change in entry.describe_closed_changes() {
            hear(Event::Concern {
                source: entry.source.clone(),
                message: format!("entry {} has changed {change}", entry.load_id),
            });
        }
    }
    for gap in migrated.failures {
        let element = engine.model().element_of_table(&gap.table);
        hear(Event::Failed {
            source: list(element.iter().flat_map(|element| &element.sources)),
            ldts: None,
            error: Refusal::Unanswerable(gap.message).into(),
        });
    }

    let run = Run {
        session,
        obstacles,
        hear,
        failed_sources: Mutex::default(),
    };

    // Each source's newest delivery is noted before the loads, so that only the gaps after it are reported.
    let mut watched = Vec::new();
    for &source in sources.iter().filter(|source| source.every.is_some()) {
        let since = freshness::needs_ledger_since(source, run.session.clock()?);
        let calendar = run.session.with_ledger(source, since, |_, ledger| {
            Ok(freshness::calendar(source, ledger))
        })?;
        watched.push((source, since, calendar.map(|calendar| calendar.newest)));
    }

    run.load_pending(sources, derived, options)?;

    for (source, since, newest_before) in watched {
        let now = run.session.clock()?;
        let concerns = run.session.with_ledger(source, since, |_, ledger| {
            Ok(freshness::concerns(source, ledger, newest_before, now))
        })?;

        for message in concerns {
            hear(Event::Concern {
                source: source.name.to_string(),
                message,
            });
        }
    }
    Ok(())
}

impl<'a> Run<'a> {
    fn load_pending(
        &self,
        sources: &[&'a Source],
        derived: &[&'a Source],
        options: &RunOptions,
    ) -> Result<()> {
        let model = self.session.engine.model();
        let mut dated: BTreeMap<Ldts, Vec<Job>> = BTreeMap::new();
        let mut undated = Vec::new();
        let mut on_vault = Vec::new();

        for &source in sources {
            for batch in self.survey(source, options) {
                match batch.ldts {
                    _ if model.queries_vault(source) => on_vault.push(Job { source, batch }),
                    Some(ldts) => dated.entry(ldts).or_default().push(Job { source, batch }),
                    None => undated.push(Job { source, batch }),
                }
            }
        }

        // The batches that the clock dates share one date, so that no instant shows half of a run. It
        // is read before any query begins its snapshot.
        if !undated.is_empty() || !on_vault.is_empty() {
            let run_date = self.session.clock()?;
            for job in undated.iter_mut().chain(&mut on_vault) {
                job.batch.run_date = Some(run_date);
            }
        }

        // Sources share hubs, so going by date gives each key the date of its earliest batch.
        for jobs in dated.into_values().chain([undated]) {
            self.load_side_by_side(jobs);
        }

        // A query on the vault's own tables sees all else. Only the derived sources that read its tables come after it.
        let later = model.derived_from(&Vec::from_iter(on_vault.iter().map(|job| job.source)));
        let is_later = |source: &&Source| later.iter().any(|known| known.name == source.name);
        let (later, earlier): (Vec<_>, Vec<_>) = derived.iter().copied().partition(is_later);

        let mut deriver = Deriver::new(&self.session, self.obstacles);
        let hear = &mut |event| (self.hear)(event);

        deriver.derive(&earlier, hear);
        on_vault.into_iter().for_each(|job| self.load(job));
        deriver.derive(&later, hear);
        Ok(())
    }

    /// A source's pending batches, oldest first.
    fn survey(&self, source: &Source, options: &RunOptions) -> Vec<Batch> {
        let session = &self.session;
        let look = || {
            let landing = Landing::find(session.engine.model(), source, options)?;
            let mut since = landing.needs_ledger_since();
            if session.with_ledger(source, since, |_, ledger| {
                Ok(landing.dates_differently(ledger))
            })? {
                since = Ldts::GHOST;
            }

            session.with_ledger(source, since, |txn, ledger| {
                landing.pending(Some(txn), ledger)
            })
        };

        let pending = match look() {
            Ok(pending) => pending,
            Err(error) => {
                session.record_failure(source, &options.variables, None, "", &error);
                (self.hear)(Event::Failed {
                    source: source.name.to_string(),
                    ldts: None,
                    error: error.at(&source.name),
                });
                return Vec::new();
            }
        };

        if !pending.hashed.is_empty() {
            session
                .keep_aside(|txn| ledger::record_file_digests(txn, &source.name, &pending.hashed));
        }
        for event in pending.events {
            (self.hear)(event);
        }

        pending.batches
    }

    fn load_side_by_side(&self, jobs: Vec<Job<'a>>) {
        let lanes = self.lanes(jobs);

        // A dry run has only one transaction.
        let most_threads = if self.session.is_dry_run() {
            1
        } else {
            self.session.engine.workspace.threads
        };
        let threads = lanes.len().min(most_threads);

        let waiting = Mutex::new(lanes.into_iter());
        let next_lane = || lock(&waiting).next();
        std::thread::scope(|scope| {
            for _ in 0..threads {
                scope.spawn(|| {
                    while let Some(lane) = next_lane() {
                        for mut job in lane.jobs {
                            job.batch.has_neighbours = threads > 1;
                            self.load(job);
                        }
                    }
                });
            }
        });
    }

    fn load(&self, Job { source, batch }: Job) {
        let name = &source.name;
        let files = if batch.files.is_empty() {
            "its extract".into()
        } else {
            list(batch.files.iter().map(|file| file.path.display()))
        };

        if lock(&self.failed_sources).contains(name) {
            let message = format!("{name}: held back by the failure before it: {files}");
            (self.hear)(Event::Held {
                source: name.to_string(),
                ldts: batch.ldts,
                message,
            });
            return;
        }

        let outcome = load_in(&self.session, source, &batch, &mut |loaded| {
            if loaded.status == Status::DryRun {
                (self.hear)(Event::Note(format!("{name}: would load {files}")));
            }
            (self.hear)(Event::Loaded(loaded));
        });

        if let Err(error) = outcome {
            lock(&self.failed_sources).insert(name.clone());
            (self.hear)(Event::Failed {
                source: name.to_string(),
                ldts: batch.ldts,
                error,
            });
        }
    }

    /// Puts the jobs that share a table into one lane.
    fn lanes(&self, jobs: Vec<Job<'a>>) -> Vec<Lane<'a>> {
        let mut lanes: Vec<Lane> = Vec::new();

        for job in jobs {
            let tables = self.session.engine.model().tables_fed_by(job.source);

            let mut joined = Lane::default();
            for lane in lanes.extract_if(.., |lane| {
                lane.tables.iter().any(|table| tables.contains(table))
            }) {
                joined.tables.extend(lane.tables);
                joined.jobs.extend(lane.jobs);
            }

            joined.tables.retain(|table| !tables.contains(table));
            joined.tables.extend(tables);
            joined.jobs.push(job);
            lanes.push(joined);
        }

        lanes
    }
}
