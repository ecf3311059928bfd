//! Replaying the ledger's files into an element that was added later, as if it had been there from the start.

use std::collections::{BTreeMap, HashMap};
use std::time::Instant;

use super::undo::remove;
use super::{Loader, Pass, Progress, Route};
use crate::error::{Error, Result, list};
use crate::hash::HashKey;
use crate::ledger::{Action, Entry};
use crate::model::{Element, Source};
use crate::stage::{Batches, Blob, Stage};
use crate::store::rows::Removal;
use crate::store::{Bound, ledger, locks};

impl Loader {
    /// One transaction for all loads. Rows get the numbers of the loads that brought them. With nothing missed, it
    /// returns no entry.
    pub fn backfill(&self, name: &str) -> Result<Option<Entry>> {
        let (started, model) = (Instant::now(), &self.store.model);
        let element = model.element(name, "hub, link, satellite or reference", |_| true)?;
        let keyed = element.keyed();
        let family: Vec<&Element> = keyed.roles.iter().map(|role| &*role.hub).chain([keyed, element]).collect();
        let is_family = |other: &Element| family.iter().any(|own| own.table == other.table);
        let (txn, tables) = (self.migrated(false)?, model.with_derived(family.iter().map(|own| &own.table)));
        locks::write(&txn, tables.iter().copied())?;
        let ledger = ledger::all(&txn)?;
        let loads: Vec<&Entry> =
            ledger.live().filter(|entry| element.sources.iter().any(|source| **source == entry.source)).collect();
        let Some(newest) =
            loads.iter().map(|entry| entry.ldts).max().filter(|_| ledger.missed(element).next().is_some())
        else {
            return Ok(None);
        };
        let missed = |load: &Entry, own: &Element| ledger.fed(load.load_id).all(|table| *table != *own.table);

        let mut tallies = BTreeMap::new();
        // History is written forwards, so what later loads wrote goes, and is written again.
        for own in model
            .elements
            .iter()
            .filter(|own| is_family(own) && !own.kind.is_set() && ledger.missed(own).next().is_some())
        {
            remove(&txn, own, Removal::Everything, &mut tallies, |_| Ok(()))?;
        }
        let mut sorted: Option<(Vec<_>, Vec<Blob>, Option<Batches>)> = None;
        for load in loads.into_iter().filter(|load| !element.kind.is_set() || missed(load, element)) {
            let source = model.source(&load.source)?;
            let progress = |done, total| (self.progress)(Progress::Reading { source: &source.name, done, total });
            let mut replay = || {
                // An input that holds many batches is sorted once.
                let (_, blobs, batches) = match sorted.take().filter(|(inputs, ..)| *inputs == load.inputs) {
                    Some(same) => sorted.insert(same),
                    None => {
                        let blobs = self.reopen(source, load)?;
                        let batches = source.ldts.map(|column| {
                            Batches::sort(&Stage::new(model, source, &self.workspace, &blobs, &progress), column)
                        });
                        sorted.insert((load.inputs.clone(), blobs, batches.transpose()?))
                    }
                };
                let (stage, route) = (
                    Stage::new(model, source, &self.workspace, blobs, &progress),
                    Route::direct(model, source, is_family),
                );
                let Entry { ldts, load_id, ref reach, .. } = *load;
                let pass = Pass {
                    txn: &txn,
                    model,
                    stage: &stage,
                    batches: batches.as_ref(),
                    route: &route,
                    ldts,
                    load_id,
                    reach,
                    bound: Bound::Now,
                    is_newest: false,
                    later_loads: &[],
                    allow_shrink: true,
                    strategy: self.strategy,
                };
                let prepared = pass.prepare(&HashMap::new())?;
                // A key that this load would have brought first gets this load's date.
                for (own, staged) in route
                    .targets
                    .iter()
                    .zip(&prepared.staged)
                    .filter(|(own, _)| own.kind.is_set() && missed(load, own) && !source.quarantine)
                {
                    staged.peek_keys(
                        |record| HashKey(*record.key),
                        |keys| remove(&txn, own, Removal::SeenLater(keys, ldts), &mut tallies, |_| Ok(())),
                    )?;
                }
                let written = pass.write(prepared, &|own| (self.progress)(Progress::Writing { table: &own.table }))?;
                for (own, (tally, _)) in route.targets.iter().zip(&written.tables) {
                    *tallies.entry((own.table.to_string(), load_id)).or_default() += *tally;
                }
                Ok(())
            };
            replay()
                .map_err(|error: Error| error.at(format!("cannot backfill `{name}` from load {}", load.load_id)))?;
        }
        let (load_id, source) = (ledger::next_id(&txn)?, list(&element.sources));
        let mut entry = Entry {
            load_id,
            action: Action::Backfill,
            rsrc: source.clone(),
            source,
            ldts: newest,
            started_at: txn.clock()?,
            ..Entry::default()
        };
        entry.record(tallies);
        entry.duration_ms = started.elapsed().as_millis() as u64;
        ledger::append(&txn, &mut entry)?;
        tables[family.len()..].iter().try_for_each(|table| self.rebuild_in(&txn, table).map(drop))?;
        self.commit(txn, &entry, &tables).map(|()| Some(entry))
    }

    /// The very files of a load.
    fn reopen(&self, source: &Source, load: &Entry) -> Result<Vec<Blob>> {
        let folder = &self.store.model.folder;
        let reopen = |record: &crate::ledger::InputRecord| {
            let gone = || {
                Error::refused(
                    "it came from a query, standard input or an input that the model has lost, which cannot be read again; the element starts with the next load",
                )
            };
            let (input, file) = source
                .inputs
                .iter()
                .position(|input| *input.name == record.input)
                .zip(record.file.as_ref())
                .ok_or_else(gone)?;
            let blob = Blob::open(input, &folder.join(file), folder)?;
            match blob.sha256()? {
                sha256 if Some(&sha256) == record.sha256.as_ref() => Ok(blob),
                _ => Err(Error::refused(format!("{} has changed since it was loaded; restore it", blob.name))),
            }
        };
        load.inputs.iter().map(reopen).collect()
    }
}
