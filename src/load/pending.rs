//! Which of a source's deliveries are not in the ledger yet.

use std::collections::BTreeMap;
use std::path::Path;

use super::Batch;
use super::pattern::{Found, Pattern, Variables};
use crate::error::{Error, Result, list};
use crate::ledger::{Entry, InputRecord, Ledger};
use crate::model::{Model, Source};
use crate::stage::blob::{Blob, recorded_path, stamp};
use crate::value::Ldts;

#[derive(Default)]
pub struct Pending {
    /// Oldest first.
    pub batches: Vec<Batch>,
    pub notes: Vec<String>,
    /// They fail the run, and hold nothing back.
    pub problems: Vec<Error>,
}

struct Survey<'a> {
    model: &'a Model,
    source: &'a Source,
    variables: &'a Variables,
    loads: Vec<&'a Entry>,
    pending: Pending,
}

/// A file, with its input.
type Delivered = (usize, Found);

pub fn of(model: &Model, source: &Source, ledger: &Ledger, variables: &Variables) -> Result<Pending> {
    let loads = ledger.live().filter(|entry| entry.source == *source.name).collect();
    let mut survey = Survey { model, source, variables, loads, pending: Pending::default() };
    if source.inputs.iter().any(|input| input.files.is_none() && input.query.is_none()) {
        return Ok(survey.pending);
    }
    let (mut dated, mut undated) = (BTreeMap::<Ldts, Vec<Delivered>>::new(), Vec::new());
    let mut is_dated = false;
    for (n, files) in source.inputs.iter().enumerate().filter_map(|(n, input)| Some((n, input.files.as_ref()?))) {
        let pattern = Pattern::new(files, &model.folder, variables)?;
        let found = pattern.find()?;
        if found.is_empty() && survey.loads.is_empty() {
            survey.pending.notes.push(format!("{}: no file fits `{files}`", source.name));
        }
        is_dated |= pattern.is_dated() && source.ldts.is_none();
        for file in found {
            match file.date.as_ref().filter(|_| source.ldts.is_none()) {
                Some((ldts, _)) => dated.entry(*ldts).or_default().push((n, file)),
                None => undated.push((n, file)),
            }
        }
    }
    if is_dated {
        survey.dated(dated, &undated)?
    } else {
        survey.undated(undated)?
    }
    Ok(survey.pending)
}

impl Survey<'_> {
    fn has_bytes(&self, path: &Path, record: &InputRecord) -> Result<bool> {
        let Some(about) = path.metadata().ok().filter(|about| Some(about.len()) == record.bytes) else {
            return Ok(false);
        };
        Ok(Some(stamp(&about)) == record.changed
            || Some(Blob::open(0, path, &self.model.folder)?.sha256()?) == record.sha256)
    }

    /// The newest record of this path among some loads.
    fn record<'e>(&self, loads: &[&'e Entry], path: &Path) -> Option<(&'e Entry, &'e InputRecord)> {
        let path = recorded_path(path, &self.model.folder);
        loads
            .iter()
            .rev()
            .find_map(|&load| Some((load, load.inputs.iter().find(|record| record.file.as_ref() == Some(&path))?)))
    }

    /// What a batch still waits for.
    fn missing(&self, files: &[Delivered]) -> Result<Option<String>> {
        for (n, input) in self.source.inputs.iter().enumerate() {
            if let Some(pattern) = input.files.as_ref().filter(|_| files.iter().all(|(own, _)| *own != n)) {
                return Ok(Some(pattern.clone()));
            }
            for ((_, file), ready) in
                files.iter().filter(|(own, _)| *own == n).filter_map(|file| Some((file, input.ready.as_ref()?)))
            {
                let marker = file.marker(ready, &self.model.folder, self.variables)?;
                if !marker.exists() {
                    return Ok(Some(marker.display().to_string()));
                }
            }
        }
        Ok(None)
    }

    fn add(&mut self, ldts: Option<Ldts>, files: &[Delivered]) {
        let mut batch = files
            .iter()
            .fold(Batch::new(), |batch, (input, file)| batch.input(&self.source.inputs[*input].name, &file.path));
        (batch.ldts, batch.variables, batch.is_scheduled) = (ldts, self.variables.clone(), true);
        self.pending.batches.push(batch);
    }

    fn dated(&mut self, dated: BTreeMap<Ldts, Vec<Delivered>>, undated: &[Delivered]) -> Result<()> {
        let (name, mut waiting) = (&self.source.name, None);
        for (ldts, files) in dated {
            let loads: Vec<&Entry> = self.loads.iter().copied().filter(|load| load.ldts == ldts).collect();
            let mut fresh = Vec::new();
            for (input, file) in &files {
                match self.record(&loads, &file.path) {
                    Some((load, record)) if !self.has_bytes(&file.path, record)? => self.pending.problems.push(Error::refused(format!(
                        "{} has changed since load {1} read it; restore it, or deliver the change under a new date, or load it anew after `rawvault undo {1}`",
                        file.path.display(),
                        load.load_id
                    ))),
                    Some(_) => {}
                    None => fresh.push((*input, file.clone())),
                }
            }
            if fresh.is_empty() {
                continue;
            }
            // Each store's file is a batch of its own, so one that is late or undone leaves the others alone.
            let is_single = self.source.inputs.len() == 1;
            let all = if is_single && !self.source.scope.is_empty() { fresh } else { [&files[..], undated].concat() };
            match (self.missing(&all)?, &waiting) {
                (Some(missing), None) => waiting = Some(format!("{name} at {ldts} waits for {missing}")),
                (Some(_), Some(_)) => {}
                (None, Some(waiting)) => {
                    let problem = format!(
                        "{waiting}, and holds back the complete batch of {ldts}; deliver that, or move its files away"
                    );
                    self.pending.problems.push(Error::refused(problem));
                    return Ok(());
                }
                (None, None) => self.add(Some(ldts), &all),
            }
        }
        self.pending.notes.extend(waiting);
        Ok(())
    }

    /// With no date in its paths, a source is loaded whenever its files are not those of its last load.
    fn undated(&mut self, files: Vec<Delivered>) -> Result<()> {
        let source = self.source;
        let is_loaded = |loads: &[&Entry], file: &Found| {
            self.record(loads, &file.path).map_or(Ok(false), |(_, record)| self.has_bytes(&file.path, record))
        };
        let mut batches = Vec::new();
        if !source.is_snapshot()
            && source.ldts.is_none()
            && matches!(&source.inputs[..], [only] if only.query.is_none())
        {
            for file in files {
                batches.extend((!is_loaded(&self.loads, &file.1)?).then(|| vec![file]));
            }
        } else {
            let last = &self.loads[self.loads.len().saturating_sub(1)..];
            let same = files.iter().map(|(_, file)| is_loaded(last, file)).collect::<Result<Vec<_>>>()?;
            let is_same = source.ldts.is_none()
                && !same.contains(&false)
                && last.iter().any(|load| load.inputs.len() == files.len());
            let has_query = source.inputs.iter().any(|input| input.query.is_some());
            batches.extend((has_query || !(is_same || files.is_empty())).then_some(files));
        }
        for files in batches {
            if let Some(missing) = self.missing(&files)? {
                let what = list(files.iter().map(|(_, file)| file.path.display()));
                self.pending.notes.push(format!("{} waits for {missing}, to load {what}", source.name));
                return Ok(());
            }
            self.add(None, &files);
        }
        Ok(())
    }
}
