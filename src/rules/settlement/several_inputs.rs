//! Which undated files of a delta with several inputs form its next batch.
//!
//! The files of appended inputs are each loaded once. The right side of a join is part of every batch.

use std::collections::{BTreeMap, HashMap};

use crate::ledger::{Entry, InputRecord, Ledger, LoadId, Settlement};
use crate::model::Source;
use crate::rules::file_name::Naming;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileFate {
    /// It is part of the next batch.
    Offered,
    /// It is left out, since a standing load has had it.
    Loaded,
    /// It is left out, since this load of it was undone.
    Undone(LoadId),
}

/// The fate of each file that `run` has found, or `None` if there is no batch to offer.
pub fn fates_of_files(
    source: &Source,
    namings: &BTreeMap<String, Naming>,
    files: &[&InputRecord],
    ledger: &Ledger,
) -> Option<Vec<FileFate>> {
    let settled = SettledFiles::of(namings, ledger);
    let files = Vec::from_iter(files.iter().map(|&file| (file, settled.find(file))));

    let extracts = source.inputs.iter().filter(|input| input.is_extracted());
    let new_files = files.iter().filter(|(_, settlement)| settlement.is_none());
    let mut new_inputs = Vec::from_iter(extracts.map(|input| &input.name[..]));
    new_inputs.extend(new_files.map(|(file, _)| &file.input[..]));

    let joined_again = if new_inputs.is_empty() {
        return None;
    } else if new_inputs.iter().all(|input| source.is_right_side(input)) {
        Some(load_to_join_again(source, &files, ledger)?)
    } else {
        None
    };

    // If an undone load had no new file but a right side, that right side was the wrong one.
    let has_only_joined_again = |load: &Entry| {
        let mut appended = load
            .inputs
            .iter()
            .filter(|file| !source.is_right_side(&file.input));
        appended.all(|file| settled.find(file).is_some_and(|settled| !settled.is_undone))
    };
    let is_undone = |settled: &Settlement| settled.is_undone && !ledger.is_replaced(settled.load);

    let fate = |&(file, settlement): &FoundFile| match settlement {
        None => FileFate::Offered,
        Some(settled) if source.is_right_side(&file.input) => {
            if is_undone(&settled) && has_only_joined_again(settled.load) {
                FileFate::Undone(settled.load.load_id)
            } else {
                FileFate::Offered
            }
        }
        Some(settled) if Some(settled.load.load_id) == joined_again => FileFate::Offered,
        Some(settled) if is_undone(&settled) => FileFate::Undone(settled.load.load_id),
        Some(_) => FileFate::Loaded,
    };
    Some(files.iter().map(fate).collect())
}

/// A file that `run` has found, with its settlement if it has had one.
type FoundFile<'a> = (&'a InputRecord, Option<Settlement<'a>>);

/// A right side that has changed is joined to the newest standing load, if all of that load's other files are still
/// there. An older load's rows would overwrite newer ones.
fn load_to_join_again(source: &Source, files: &[FoundFile], ledger: &Ledger) -> Option<LoadId> {
    let newest = ledger
        .standing()
        .max_by_key(|load| load.place_in_history())?;
    let is_appended = |file: &InputRecord| !source.is_right_side(&file.input);
    let is_of_newest = |(file, settlement): &&FoundFile| {
        is_appended(file)
            && settlement.is_some_and(|settled| settled.load.load_id == newest.load_id)
    };

    let loaded = newest.inputs.iter().filter(|file| is_appended(file));
    (files.iter().filter(is_of_newest).count() == loaded.count()).then_some(newest.load_id)
}

/// A file as a settlement has recorded it.
type SettledFile<'a> = (&'a InputRecord, Settlement<'a>);

/// The newest settlement of each file.
struct SettledFiles<'a> {
    namings: &'a BTreeMap<String, Naming>,
    by_path: HashMap<(&'a str, &'a str), SettledFile<'a>>,
    by_name: HashMap<(&'a str, &'a str), SettledFile<'a>>,
    by_inode: HashMap<(&'a str, u64), SettledFile<'a>>,
}

impl<'a> SettledFiles<'a> {
    fn of(namings: &'a BTreeMap<String, Naming>, ledger: &'a Ledger) -> Self {
        let mut files = SettledFiles {
            namings,
            by_path: HashMap::new(),
            by_name: HashMap::new(),
            by_inode: HashMap::new(),
        };

        for settlement in ledger.settlements() {
            for record in settlement.inputs {
                let input = &record.input[..];
                let Some((path, naming)) = record.file.as_ref().zip(namings.get(input)) else {
                    continue;
                };

                // A file stays loaded if a standing load has read it, even if a later load of it was undone.
                let stands = |(known, earlier): &SettledFile| {
                    !earlier.is_undone && known.has_bytes_of(record)
                };
                if settlement.is_undone
                    && files.by_path.get(&(input, &path[..])).is_some_and(stands)
                {
                    continue;
                }

                let file = (record, settlement);
                files.by_path.insert((input, path), file);
                files.by_name.insert((input, naming.name(path).0), file);
                files
                    .by_inode
                    .extend(record.inode.map(|inode| ((input, inode), file)));
            }
        }
        files
    }

    /// A file is known by its path and bytes. At a new path it is known by its name and bytes, or as a renamed file.
    fn find(&self, file: &InputRecord) -> Option<Settlement<'a>> {
        let input = &file.input[..];
        let path = file.file.as_deref()?;
        let naming = self.namings.get(input)?;

        let has_same_rows = |(known, _): &&SettledFile| {
            let known_path = known.file.as_deref().unwrap_or("");
            file.has_bytes_of(known)
                && naming.column_values(path) == naming.column_values(known_path)
        };
        let at_path = self.by_path.get(&(input, path));
        let namesake = at_path.or_else(|| self.by_name.get(&(input, naming.name(path).0)));
        let renamed = file
            .inode
            .and_then(|inode| self.by_inode.get(&(input, inode)));
        let renamed =
            renamed.filter(|(known, _)| file.is_same_file(known) && known.file != file.file);

        let (_, settlement) = namesake.into_iter().chain(renamed).find(has_same_rows)?;
        Some(*settlement)
    }
}
