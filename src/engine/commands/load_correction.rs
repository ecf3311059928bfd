//! Which files the correction of an undated delta must have. No date says which load a file belongs to.

use crate::error::{Error, Result, list};
use crate::ledger::{Entry, InputRecord};
use crate::model::Input;
use crate::rules::settlement::{Offer, loads_each_file_once};
use crate::source::BatchReader;

pub fn check_files(replaced: &Entry, reader: &BatchReader, delivery: &Offer) -> Result<()> {
    let source = delivery.source;
    let is_dated = delivery.namings.values().any(|naming| naming.is_dated);
    if is_dated || !loads_each_file_once(source) {
        return Ok(());
    }

    for input in &source.inputs {
        if source.is_right_side(&input.name) {
            continue;
        }

        let loaded = LoadedFiles::of(replaced, input);
        loaded.check_no_other_was_found(reader, delivery)?;
        if source.inputs.len() > 1 {
            loaded.check_none_is_missing(delivery)?;
        }
    }
    Ok(())
}

/// The files that a load has read of one appended input.
struct LoadedFiles<'a> {
    load: &'a Entry,
    input: &'a Input,
    paths: Vec<&'a String>,
}

impl<'a> LoadedFiles<'a> {
    fn of(load: &'a Entry, input: &'a Input) -> Self {
        let paths = load
            .inputs
            .iter()
            .filter_map(|record| path_in(input, record));

        LoadedFiles {
            load,
            input,
            paths: paths.collect(),
        }
    }

    /// The pattern also finds the files of other loads and of none, which would get this load's date.
    fn check_no_other_was_found(&self, reader: &BatchReader, delivery: &Offer) -> Result<()> {
        let files = reader.files.iter().zip(delivery.inputs);
        let mut found = files
            .filter(|(file, _)| file.is_found)
            .filter_map(|(_, record)| path_in(self.input, record));

        match found.find(|path| !self.paths.contains(path)) {
            None => Ok(()),
            Some(other) => Err(Error::usage(format!(
                "`files` finds {other}, which load {} has not read; name the files that take its place, such as {}",
                self.load.load_id,
                self.as_arguments()
            ))),
        }
    }

    /// `run` puts the new files of several inputs into one batch. A correction that lacks one of them would drop its
    /// rows. They may have been moved or renamed since, so only their number can be compared.
    fn check_none_is_missing(&self, delivery: &Offer) -> Result<()> {
        let offered = delivery
            .inputs
            .iter()
            .filter(|record| record.input == *self.input.name);
        if offered.count() >= self.paths.len() {
            return Ok(());
        }

        Err(Error::usage(format!(
            "load {0} has read {1}; name a file for each. To drop a file's rows, \
             `rawvault undo {0}` and load the others with --late and its --ldts",
            self.load.load_id,
            self.as_arguments()
        )))
    }

    fn as_arguments(&self) -> String {
        let input = &self.input.name;
        if self.paths.is_empty() {
            return format!("{input}=FILE");
        }

        list(self.paths.iter().map(|path| format!("{input}={path}")))
    }
}

fn path_in<'a>(input: &Input, record: &'a InputRecord) -> Option<&'a String> {
    if record.input == *input.name {
        record.file.as_ref()
    } else {
        None
    }
}
