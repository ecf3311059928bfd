//! A source's files, grouped into deliveries, less those that are settled.
//!
//! This look takes no lock. It only spares `run` from opening old files: each delivery that it lets
//! through is judged again under the lock.

use std::collections::BTreeMap;

use typed_index_collections::TiVec;

use super::files::Opener;
use super::identity::KnownFiles;
use super::landing::Landing;
use super::settle;
use super::variables::variables_by_input;
use crate::engine::batch::{Batch, RunOptions};
use crate::engine::summary::Event;
use crate::error::{Refusal, Result, list};
use crate::index::InputIndex;
use crate::ledger::{Coverage, InputRecord, Ledger, LoadId, Settlement, has_variables};
use crate::model::{Input, Model, Source};
use crate::rules::file_name::{FileName, Naming};
use crate::rules::settlement::{self, Asker, Dating, FileFate, Objection, Offer, Verdict};
use crate::source::input_file::recorded_path;
use crate::source::location::Listed;
use crate::source::pattern::Found;
use crate::store::{self, Txn};
use crate::value::Ldts;

#[derive(Default)]
pub struct Pending {
    /// Oldest first.
    pub batches: Vec<Batch>,
    /// What the user should hear of the files. A failure among these holds no batch back.
    pub events: Vec<Event>,
    /// The files that had to be hashed. Recording them spares the next run that work.
    pub hashed: Vec<InputRecord>,
}

#[derive(Clone)]
struct LandedFile<'a> {
    index: InputIndex,
    input: &'a Input,
    found: Found,
    record: InputRecord,
}

/// Files that form one batch.
struct Delivery<'a> {
    /// The load date in their paths.
    ldts: Option<Ldts>,
    files: Vec<LandedFile<'a>>,
}

impl Delivery<'_> {
    fn paths(&self) -> String {
        list(self.files.iter().map(|file| file.found.file.path.display()))
    }
}

/// What is to be expected of a delivery before its files are read.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Prospect {
    /// It is settled, or its refusal has been reported.
    Done,
    /// It repeats a load, which is still to be recorded or reported.
    Repeat,
    New,
}

/// The first delivery that still lacks a file.
struct Waiting {
    ldts: Option<Ldts>,
    message: String,
}

/// The look at a source's files, which finds those that are still to be loaded.
struct Survey<'a> {
    /// `None` if there is no vault yet.
    txn: Option<&'a Txn>,
    model: &'a Model,
    source: &'a Source,
    ledger: &'a Ledger,
    purged_before: Option<Ldts>,
    known_files: KnownFiles<'a>,
    opener: Opener<'a>,
    options: &'a RunOptions,
    namings: BTreeMap<String, Naming>,
    /// The date that `run --ldts` gives to the next batch that has none.
    date_of_run: Option<Ldts>,
    pending: Pending,
}

impl Landing<'_> {
    /// `ledger` is the source's.
    pub fn pending(self, txn: Option<&Txn>, ledger: &Ledger) -> Result<Pending> {
        if !self.can_be_run() {
            return Ok(Pending::default());
        }

        let hashed = txn.map(|txn| store::ledger::file_digests(txn, &self.source.name));
        let hashed = hashed.transpose()?.unwrap_or_default();
        let is_dated = self.is_dated();
        let mut survey = Survey {
            txn,
            model: self.model,
            source: self.source,
            ledger,
            purged_before: txn.map(store::ledger::purged_before).transpose()?.flatten(),
            known_files: KnownFiles::of(ledger, &hashed),
            opener: self.opener,
            options: self.options,
            namings: self.namings,
            date_of_run: self.options.ldts.filter(|_| self.source.ldts.is_none()),
            pending: Pending::default(),
        };

        let files = survey.identify(self.found)?;
        let deliveries = if is_dated {
            survey.dated(files)
        } else {
            survey.undated(files)
        };
        survey.queue(deliveries)?;
        Ok(survey.pending)
    }
}

impl<'a> Survey<'a> {
    fn identify(&mut self, found: TiVec<InputIndex, Vec<Found>>) -> Result<Vec<LandedFile<'a>>> {
        let mut files = Vec::new();

        for ((index, input), all_found) in self.source.inputs.iter_enumerated().zip(found) {
            let Some(pattern) = &input.files else {
                continue;
            };

            if all_found.is_empty() && self.ledger.standing().next().is_none() {
                self.note(format!("{}: no file fits `{pattern}`", self.source.name));
            }

            for found in all_found {
                let record = self.record_of(index, &found)?;
                files.push(LandedFile {
                    index,
                    input,
                    found,
                    record,
                });
            }
        }

        Ok(files)
    }

    fn record_of(&mut self, input: InputIndex, found: &Found) -> Result<InputRecord> {
        let Listed {
            path,
            bytes,
            stamp,
            modified,
            inode,
        } = found.file.clone();
        let record = InputRecord {
            input: self.source.inputs[input].name.to_string(),
            file: Some(recorded_path(&path, &self.model.folder)),
            bytes,
            changed: stamp,
            modified,
            inode,
            ..InputRecord::default()
        };

        self.known_files.identify(record, || {
            let hashed = self
                .opener
                .open(input, &path)?
                .record(&self.source.inputs[input].name)?;
            let sha256 = hashed
                .sha256
                .clone()
                .expect("a file with a path has a digest");

            self.pending.hashed.push(hashed);
            Ok(sha256)
        })
    }

    /// Each date's files are a delivery. An undated file, such as a list to join, is part of all.
    fn dated(&mut self, files: Vec<LandedFile<'a>>) -> Vec<Delivery<'a>> {
        let mut by_date: BTreeMap<(Ldts, Option<LoadId>), Vec<LandedFile>> = BTreeMap::new();
        let mut undated = Vec::new();
        for file in files {
            match file.found.date {
                Some((ldts, _)) => by_date
                    .entry((ldts, self.batch_of(&file, ldts)))
                    .or_default()
                    .push(file),
                None => undated.push(file),
            }
        }

        let mut deliveries = Vec::new();
        for ((ldts, _), mut files) in by_date {
            if Some(ldts) < self.purged_before {
                if self.ledger.settlements_at(ldts).next().is_none() {
                    self.note(format!(
                        "{}: the batch of {ldts} is from before the purge, and is passed over",
                        self.source.name
                    ));
                }
                continue;
            }

            files.extend_from_slice(&undated);
            deliveries.push(Delivery {
                ldts: Some(ldts),
                files,
            });
        }
        deliveries
    }

    /// With `scope`, a date may have several batches, and a file stays with the one that it came in.
    fn batch_of(&self, file: &LandedFile, ldts: Ldts) -> Option<LoadId> {
        if !self.source.has_scopes() || self.source.inputs.len() > 1 {
            return None;
        }

        let naming = &self.namings[&file.record.input];
        let name = naming.name(file.record.file.as_ref()?);
        let has_its_name = |record: &InputRecord| {
            record
                .file
                .as_ref()
                .is_some_and(|path| naming.name(path) == name)
        };

        let mut settlements = self.ledger.settlements_at(ldts);
        let newest = settlements.rfind(|settled| settled.inputs.iter().any(has_its_name))?;
        Some(newest.load.load_id)
    }

    fn undated(&mut self, mut files: Vec<LandedFile<'a>>) -> Vec<Delivery<'a>> {
        let groups = if settlement::loads_each_file_alone(self.source) {
            settlement::put_full_load_first(&mut files, |file| {
                let path = file.record.file.as_deref().unwrap_or("");
                (FileName(path), file.found.file.modified)
            });
            files.into_iter().map(|file| vec![file]).collect()
        } else if files.is_empty() && !self.has_query() {
            Vec::new()
        } else if settlement::loads_each_file_once(self.source) {
            return Vec::from_iter(self.news_of_several_inputs(files));
        } else {
            vec![files]
        };

        let delivery = |files| Delivery { ldts: None, files };
        groups.into_iter().map(delivery).collect()
    }

    /// A delta with several inputs must not bring its old files again beside a new one.
    fn news_of_several_inputs(&mut self, files: Vec<LandedFile<'a>>) -> Option<Delivery<'a>> {
        let records = Vec::from_iter(files.iter().map(|file| &file.record));
        let fates = settlement::fates_of_files(self.source, &self.namings, &records, self.ledger);
        let mut delivery = Delivery {
            ldts: None,
            files: Vec::new(),
        };

        for (file, fate) in files.into_iter().zip(fates?) {
            if let FileFate::Undone(load) = fate {
                // No new file can be loaded without the right side.
                if self.source.is_right_side(&file.input.name) {
                    let files = Vec::from_iter(file.record.file);
                    self.fail(
                        None,
                        Refusal::ContainsUndone {
                            load_id: load.0,
                            files,
                        },
                    );
                    return None;
                }

                self.note(format!(
                    "{}: {} was undone (load {load}), and is left out; to load it again, name it to `rawvault load`",
                    self.source.name,
                    file.found.file.path.display()
                ));
            }
            if fate == FileFate::Offered {
                delivery.files.push(file);
            }
        }
        Some(delivery)
    }

    fn has_query(&self) -> bool {
        self.source.inputs.iter().any(Input::is_extracted)
    }

    /// Makes a batch of each delivery that is not settled. One that lacks a file holds back those
    /// after it, which would make it a late one.
    fn queue(&mut self, deliveries: Vec<Delivery>) -> Result<()> {
        let mut waiting: Option<Waiting> = None;

        for delivery in deliveries {
            let prospect = self.prospect(&delivery)?;
            if prospect == Prospect::Done {
                continue;
            }

            match (self.missing(&delivery)?, &waiting) {
                (None, None) => self.add(&delivery, prospect),
                // A file that is loaded already may have been moved without its marker.
                (Some(_), _) if prospect == Prospect::Repeat => {}
                (Some(missing), None) => waiting = Some(self.waiting(&delivery, &missing)),
                (None, Some(waiting)) if prospect == Prospect::New => {
                    let held_back = Refusal::HeldBack {
                        waiting: waiting.message.clone(),
                        batch: delivery
                            .ldts
                            .map_or_else(|| delivery.paths(), |ldts| ldts.to_string()),
                    };
                    self.fail(delivery.ldts, held_back);
                    break;
                }
                (_, Some(_)) => {}
            }
        }

        if let Some(Waiting { ldts, message }) = waiting {
            self.wait(ldts, message);
        }
        Ok(())
    }

    fn waiting(&self, delivery: &Delivery, missing: &str) -> Waiting {
        let source = &self.source.name;
        let message = match delivery.ldts {
            Some(ldts) => format!("{source} at {ldts} waits for {missing}"),
            None => format!("{source} waits for {missing}, to load {}", delivery.paths()),
        };

        Waiting {
            ldts: delivery.ldts,
            message,
        }
    }

    /// Judges a delivery by its files alone, and reports a loaded file that has changed.
    fn prospect(&mut self, delivery: &Delivery) -> Result<Prospect> {
        let Delivery {
            ldts, ref files, ..
        } = *delivery;

        // What a query or an `ldts` column holds shows only when it is read.
        if ldts.is_none() && (self.has_query() || self.source.ldts.is_some()) {
            return Ok(Prospect::New);
        }

        let inputs: Vec<InputRecord> = files.iter().map(|file| file.record.clone()).collect();
        let offer = Offer {
            source: self.source,
            namings: &self.namings,
            asker: Asker::Schedule,
            dating: if ldts.is_some() {
                Dating::Given
            } else {
                Dating::Clock
            },
            may_be_late: true,
            rewrites: false,
            replaces: false,
            ldts: ldts.unwrap_or(Ldts::OPEN),
            scoped_otherwise: &[],
            now: None,
            inputs: &inputs,
            coverage: &Coverage::default(),
            content: None,
        };

        let is_undone =
            |load| self.ledger.undone_by(load).is_some() && !self.ledger.is_replaced(load);

        let verdict = match self.txn {
            Some(txn) => settle::verdict(txn, self.model, self.ledger, &offer)?,
            None => settlement::settle(&offer, self.ledger),
        };

        Ok(match verdict {
            // An older batch of this very run may change what becomes of an undone one.
            Verdict::Settled(load) if is_undone(load) => Prospect::Repeat,
            Verdict::Settled(_) => Prospect::Done,
            Verdict::Retry(_) => Prospect::Repeat,
            Verdict::Refuse(changed @ Objection::Changed { .. }) => {
                self.fail(ldts, changed.into());
                Prospect::Done
            }
            Verdict::Load | Verdict::Replace(_) | Verdict::Refuse(_) => Prospect::New,
        })
    }

    /// What a batch still waits for.
    fn missing(&self, delivery: &Delivery) -> Result<Option<String>> {
        let files = &delivery.files;

        for (index, input) in self.source.inputs.iter_enumerated() {
            let has_file = files.iter().any(|file| file.index == index);
            if input.files.is_some() && !has_file && self.opener.is_in_every_batch(index) {
                return Ok(input.files.clone());
            }
        }

        for file in files {
            let Found { file: listed, date } = &file.found;
            if let Some(marker) = self
                .opener
                .marker(file.index, &listed.path, date.as_ref())?
                && !self.opener.has(file.index, &marker)?
            {
                return Ok(Some(marker.display().to_string()));
            }
        }

        Ok(None)
    }

    fn add(&mut self, delivery: &Delivery, prospect: Prospect) {
        let mut batch = Batch::new()
            .allow_future(self.options.allow_future)
            .allow_stale(self.options.allow_stale);
        for file in &delivery.files {
            batch = batch.input(&file.input.name, &file.found.file.path);
        }
        batch.ldts = delivery.ldts;
        batch.variables = self.options.variables.clone();
        batch.is_scheduled = true;
        batch.reason = self.options.reason.clone();

        if let (None, Some(mut date)) = (delivery.ldts, self.date_of_run) {
            while self.is_taken_by_another_batch(delivery, date) {
                date = Ldts(date.0 + 1);
            }
            batch.ldts = Some(date);
            batch.has_date_of_run = true;

            // Each file of a delta needs its own date, so new batches follow each other by a microsecond.
            if prospect == Prospect::New {
                self.date_of_run = Some(Ldts(date.0.saturating_add(1)));
            }
        }

        self.pending.batches.push(batch);
    }

    /// An earlier run with the same `--ldts` may have loaded other files of a delta, or another region's extract.
    fn is_taken_by_another_batch(&self, delivery: &Delivery, date: Ldts) -> bool {
        let variables = variables_by_input(self.source, &self.options.variables);
        let is_another = |settled: Settlement| {
            !delivery.files.is_empty() || !has_variables(settled.inputs, &variables)
        };

        settlement::loads_each_file_once(self.source)
            && self.ledger.settlements_at(date).any(is_another)
    }

    fn fail(&mut self, ldts: Option<Ldts>, refusal: Refusal) {
        let source = self.source.name.to_string();

        self.pending.events.push(Event::Failed {
            source,
            ldts,
            error: refusal.into(),
        });
    }

    fn wait(&mut self, ldts: Option<Ldts>, message: String) {
        let source = self.source.name.to_string();

        self.pending.events.push(Event::Waiting {
            source,
            ldts,
            message,
        });
    }

    fn note(&mut self, note: String) {
        self.pending.events.push(Event::Note(note));
    }
}
