//! Loading all that is pending, oldest first, and sources that share no table side by side.

use std::collections::{BTreeMap, HashSet};
use std::sync::Mutex;

use super::load::load_in;
use crate::engine::batch::{Batch, RunOptions};
use crate::engine::delivery::{Session, pending};
use crate::engine::handle::Engine;

use crate::engine::summary::{Event, Status};
use crate::error::{Result, list};
use crate::model::{Ident, Source};
use crate::spill::lock;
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
    hear: &'a (dyn Fn(Event) + Sync),
    failed_sources: Mutex<HashSet<Ident>>,
}

/// A batch that fails holds back its own source's later ones, and no others.
pub fn run(engine: &Engine, options: &RunOptions, hear: &(dyn Fn(Event) + Sync)) -> Result<()> {
    let sources = &engine.model().sources;
    let (session, notes) = Session::begin(engine, options.dry_run, sources)?;
    for note in notes {
        hear(Event::Note(note));
    }

    let run = Run {
        session,
        hear,
        failed_sources: Mutex::default(),
    };

    let mut dated: BTreeMap<Ldts, Vec<Job>> = BTreeMap::new();
    let mut undated = Vec::new();
    for source in sources {
        for batch in run.survey(source, options) {
            match batch.ldts {
                Some(ldts) => dated.entry(ldts).or_default().push(Job { source, batch }),
                None => undated.push(Job { source, batch }),
            }
        }
    }

    // Sources share hubs, so going by date gives each key the date of its earliest batch.
    for jobs in dated.into_values() {
        run.load_side_by_side(jobs);
    }

    // The batches that the clock dates share one date, so that no instant shows half of a run.
    if !undated.is_empty() {
        let run_date = run.session.clock()?;
        for job in &mut undated {
            job.batch.run_date = Some(run_date);
        }
        run.load_side_by_side(undated);
    }

    Ok(())
}

impl<'a> Run<'a> {
    /// A source's pending batches, oldest first.
    fn survey(&self, source: &Source, options: &RunOptions) -> Vec<Batch> {
        let model = self.session.engine.model();

        let pending = match self
            .session
            .with_ledger(source, |ledger| pending::of(model, source, ledger, options))
        {
            Ok(pending) => pending,
            Err(error) => {
                (self.hear)(Event::Failed(error.at(&source.name)));
                return Vec::new();
            }
        };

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
                        for job in lane.jobs {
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
            "its query".into()
        } else {
            list(batch.files.iter().map(|file| file.path.display()))
        };

        if lock(&self.failed_sources).contains(name) {
            (self.hear)(Event::Note(format!(
                "{name}: held back by the failure before it: {files}"
            )));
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
            (self.hear)(Event::Failed(error));
        }
    }

    /// Each lane keeps the model's order.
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
