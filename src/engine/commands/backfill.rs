//! Loading the ledger's files into an element that was added later, as if it had been there from
//! the start.

use std::time::Instant;

use super::load::reading_progress;
use crate::engine::effects::Effects;
use crate::engine::handle::Engine;
use crate::engine::migration;
use crate::engine::pipeline::{self, Guards, Lines, LoadContext, Purpose};
use crate::engine::record::{commit, record};
use crate::error::{Error, Result, list};
use crate::ledger::{Action, Entry, InputRecord, Ledger};
use crate::model::{Element, Model, Source};
use crate::rules::routing::Route;
use crate::source::{BatchReader, DatedBatches, InputFile, InputFiles};
use crate::store::rows::Removal;
use crate::store::{Txn, ledger, locks};

struct Backfill<'a, 'e> {
    engine: &'e Engine,
    txn: &'a Txn,
    ledger: &'a Ledger,
    /// The element, and those that must hold its keys.
    family: &'a [&'a Element],
    effects: Effects<'e>,
}

/// All loads go in one transaction, and each row gets the number of the load that brought it.
/// Returns no entry if the element has missed no load.
pub fn backfill(engine: &Engine, name: &str) -> Result<Option<Entry>> {
    let _span = tracing::info_span!("backfill").entered();
    let started = Instant::now();
    let model = engine.model();
    let element = model.element(name, "hub, link, satellite or reference", |_| true)?;

    let family = family(element);
    let tables = model.tables_behind(family.iter().copied());
    let txn = migration::begin(engine)?;
    locks::write(&txn, tables.iter().copied())?;

    let ledger = ledger::all(&txn)?;
    let newest = ledger.loads_for(element).map(|load| load.ldts).max();
    let (Some(newest), Some(_)) = (newest, ledger.missed(element).next()) else {
        return Ok(None);
    };

    let mut backfill = Backfill {
        engine,
        txn: &txn,
        ledger: &ledger,
        family: &family,
        effects: Effects::new(engine),
    };
    backfill.fill(element)?;
    let effects = backfill.effects;

    let mut entry = Entry {
        load_id: ledger::next_id(&txn)?,
        action: Action::Backfill,
        source: list(&element.sources),
        rsrc: list(&element.sources),
        ldts: newest,
        started_at: txn.clock()?,
        ..Entry::default()
    };
    record(engine, &txn, &effects, &mut entry, started)?;
    commit(engine, txn, &entry, &tables)?;
    Ok(Some(entry))
}

fn family(element: &Element) -> Vec<&Element> {
    let mut family = vec![element];

    for parent in element.parents() {
        family.extend(self::family(parent.element));
    }

    family
}

impl Backfill<'_, '_> {
    fn fill(&mut self, element: &Element) -> Result<()> {
        // History is written forwards, so what later loads wrote goes, and is written again.
        for &member in self.family {
            if !member.stores_only_keys() && self.ledger.missed(member).next().is_some() {
                self.effects.remove(self.txn, member, Removal::Everything)?;
            }
        }

        let loads: Vec<&Entry> = if element.stores_only_keys() {
            self.ledger.missed(element).collect()
        } else {
            self.ledger.loads_for(element).collect()
        };

        // Files that hold many batches are read once for all of them.
        for loads in loads.chunk_by(|a, b| a.source == b.source && a.inputs == b.inputs) {
            self.replay_files(loads).map_err(|error| {
                let first = loads[0].load_id;
                error.at(format!(
                    "cannot backfill `{}` from load {first}",
                    element.name
                ))
            })?;
        }

        Ok(())
    }

    /// Replays loads that have the same files.
    fn replay_files(&mut self, loads: &[&Entry]) -> Result<()> {
        let engine = self.engine;
        let model = engine.model();
        let source = model.source(&loads[0].source)?;

        let mut files = InputFiles::new();
        for record in &loads[0].inputs {
            files.push(reopen(model, source, record)?);
        }

        let progress = reading_progress(engine, source);
        let reader = BatchReader::new(model, source, &engine.workspace, &files, &progress);
        let dated = match source.ldts {
            Some(column) => Some(DatedBatches::sort(&reader, column)?),
            None => None,
        };

        for load in loads {
            self.replay(
                load,
                Lines {
                    reader: &reader,
                    dated: dated.as_ref(),
                },
            )?;
        }
        Ok(())
    }

    fn replay(&mut self, load: &Entry, lines: Lines) -> Result<()> {
        let source = lines.reader.source;
        let is_member =
            |element: &Element| self.family.iter().any(|own| own.table == element.table);
        let route = Route::direct(self.engine.model(), source, is_member);

        let context = LoadContext {
            engine: self.engine,
            txn: self.txn,
            purpose: Purpose::Replay,
            lines,
            route: &route,
            ldts: load.ldts,
            load_id: load.load_id,
            coverage: &load.coverage,
            is_newest: false,
            guards: Guards::default(),
        };
        let batch = pipeline::stage(&context)?;

        // A key that this load would have brought first gets this load's date.
        for (&element, staged) in route.targets.iter().zip(&batch.staged) {
            let is_missed = !self.ledger.has_fed(load.load_id, &element.table);

            if element.stores_only_keys() && is_missed && !source.quarantine {
                staged.peek_keys(
                    |record| record.hash_key(),
                    |keys| {
                        self.effects
                            .remove(self.txn, element, Removal::SeenLater(keys, load.ldts))
                    },
                )?;
            }
        }

        pipeline::write(&context, batch, &mut self.effects)?;
        Ok(())
    }
}

/// The very file that a load has read.
fn reopen(model: &Model, source: &Source, record: &InputRecord) -> Result<InputFile> {
    let input = source.inputs.position(|input| *input.name == record.input);
    let (Some(input), Some(path)) = (input, &record.file) else {
        return Err(Error::unreadable(
            "it came from a query, standard input or an input that the model has lost, which \
             cannot be read again; the element starts with the next load",
        ));
    };

    let file = InputFile::open(input, &model.folder.join(path), &model.folder)?;
    if Some(file.sha256()?) != record.sha256 {
        return Err(Error::unreadable(format!(
            "{} has changed since it was loaded; restore it",
            file.name
        )));
    }

    Ok(file)
}
