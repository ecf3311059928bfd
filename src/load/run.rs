//! Loading all that is pending, oldest first, and sources that share no table side by side.

use std::collections::{BTreeMap, HashSet};
use std::sync::Mutex;

use super::{Batch, Loaded, Loader, Variables, pending};
use crate::error::{Error, Result};
use crate::model::{Ident, Source};
use crate::spill::lock;
use crate::store::{Access, ledger};
use crate::value::Ldts;

/// What a run has to say, as it happens.
pub enum Event {
    Loaded(Loaded),
    Note(String),
    Failed(Error),
}

type Job<'a> = (&'a Source, Batch);

impl Loader {
    /// A batch that fails holds back its own source's later ones, and no others.
    pub fn run(&self, variables: &Variables, dry_run: bool, hear: &(dyn Fn(Event) + Sync)) -> Result<()> {
        let model = &self.store.model;
        let txn = if dry_run { self.store.open(Access::Read)? } else { Some(self.migrated(false)?) };
        let ledger = txn.as_ref().map(ledger::all).transpose()?.unwrap_or_default();
        drop(txn);
        let mut waves = BTreeMap::<Ldts, Vec<Job>>::new();
        for source in &model.sources {
            match pending::of(model, source, &ledger, variables) {
                Ok(pending) => {
                    pending
                        .notes
                        .into_iter()
                        .map(Event::Note)
                        .chain(pending.problems.into_iter().map(Event::Failed))
                        .for_each(hear);
                    pending.batches.into_iter().for_each(|batch| {
                        waves.entry(batch.ldts.unwrap_or(Ldts::OPEN)).or_default().push((source, batch))
                    });
                }
                Err(error) => hear(Event::Failed(error.at(&source.name))),
            }
        }
        let failed = Mutex::new(HashSet::new());
        let load = |(source, batch): Job| {
            let files = || crate::error::list(batch.files.iter().map(|(_, path)| path.display()));
            if lock(&failed).contains(&source.name) {
                hear(Event::Note(format!("{}: held back by the failure before it: {}", source.name, files())));
            } else if dry_run {
                hear(Event::Note(format!(
                    "{}: would load {}",
                    source.name,
                    if batch.files.is_empty() { "its query".into() } else { files() }
                )));
            } else if let Err(error) = self.load(&source.name, &batch, &mut |loaded| hear(Event::Loaded(loaded))) {
                lock(&failed).insert(source.name.clone());
                hear(Event::Failed(error));
            }
        };
        for jobs in waves.into_values() {
            let lanes = Mutex::new(self.lanes(jobs).into_iter());
            let count = lock(&lanes).len().min(self.workspace.threads);
            let work = || std::iter::from_fn(|| lock(&lanes).next()).flatten().for_each(load);
            std::thread::scope(|scope| (0..count).for_each(|_| _ = scope.spawn(work)));
        }
        Ok(())
    }

    /// Jobs that share a table, directly or through others, stay in one lane and in the model's order.
    fn lanes<'a>(&'a self, jobs: Vec<Job<'a>>) -> Vec<Vec<Job<'a>>> {
        let mut lanes: Vec<(Vec<&Ident>, Vec<Job>)> = Vec::new();
        for job in jobs {
            let own = self.tables_of(job.0);
            let sharing = lanes.extract_if(.., |(tables, _)| tables.iter().any(|table| own.contains(table)));
            let (tables, jobs): (Vec<_>, Vec<_>) = sharing.unzip();
            lanes.push(([tables.concat(), own].concat(), jobs.into_iter().flatten().chain([job]).collect()));
        }
        lanes.into_iter().map(|(_, jobs)| jobs).collect()
    }
}
