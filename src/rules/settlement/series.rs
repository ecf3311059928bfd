//! The order of a source's undated files, each of which is loaded once.

use super::offer::{Asker, Dating, File, Offer, loads_each_file_once};
use crate::ledger::{Entry, Ledger};
use crate::rules::file_name::FileName;
use crate::value::Ldts;
use crate::value::time::SECOND;

/// Some file systems and archives keep a file's time only to two seconds.
const COARSEST_TIME: i64 = 2 * SECOND;

/// Files that are copied together get times that lie about this close, in any order.
const TIME_OF_A_COPY: i64 = SECOND * 9 / 10;

/// Where a file stands beside a full load.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Phase {
    OlderChanges,
    FullLoad,
    NewerChanges,
}

/// The standing loads of files that come after the delivery's own. What they say is newer than the
/// delivery, whatever the clock says.
pub fn later_loads<'a>(delivery: &Offer, ledger: &'a Ledger) -> Vec<&'a Entry> {
    let source = delivery.source;
    let is_of_series = delivery.asker == Asker::Schedule
        && matches!(delivery.dating, Dating::Clock | Dating::Run)
        && loads_each_file_once(source);
    if !is_of_series {
        return Vec::new();
    }

    let files = delivery.files(delivery.inputs);
    let appended = Vec::from_iter(files.filter(|file| !source.is_right_side(&file.record.input)));
    let originals = appended
        .iter()
        .filter_map(|&file| original_of(delivery, file, ledger));
    let first_original = originals.map(Entry::place_in_history).min();

    let follows_a_file = |other: File| {
        let is_earlier =
            |&file: &File| file.record.input == other.record.input && comes_after(other, file);
        appended.iter().any(is_earlier)
    };
    let is_later = |load: &&Entry| {
        first_original.is_some_and(|original| load.place_in_history() > original)
            || delivery.files(&load.inputs).any(follows_a_file)
    };
    ledger.standing().filter(is_later).collect()
}

/// The names decide where they are numbered. Elsewhere the files' times do.
fn comes_after(other: File, file: File) -> bool {
    if other.name.follows(file.name) {
        return true;
    }
    other.name != file.name
        && !file.name.counts_on_from(other.name)
        && is_clearly_older(file.record.modified, other.record.modified)
}

/// The load that a file in a new place is a copy of, unless its name counts on from that one's.
fn original_of<'a>(delivery: &Offer, file: File, ledger: &'a Ledger) -> Option<&'a Entry> {
    let has_read_it = |load: &Entry| {
        load.inputs
            .iter()
            .any(|input| input.file == file.record.file)
    };
    if ledger.loads().any(has_read_it) {
        return None;
    }
    let is_original =
        |other: File| other.is_copy_of(&file) && !file.name.counts_on_from(other.name);
    ledger
        .standing()
        .rfind(|load| delivery.files(&load.inputs).any(is_original))
}

fn is_clearly_older(one: Option<Ldts>, other: Option<Ldts>) -> bool {
    let (Some(Ldts(one)), Some(Ldts(other))) = (one, other) else {
        return false;
    };
    let is_coarse = one % SECOND == 0 || other % SECOND == 0;
    let tolerance = if is_coarse {
        COARSEST_TIME
    } else {
        TIME_OF_A_COPY
    };
    one + tolerance < other
}

/// Takes files in the order of their names, and puts a full load before the changes that are not
/// older than it. `describe` gives a file's name and time.
pub fn put_full_load_first<T>(files: &mut [T], describe: impl Fn(&T) -> (FileName, Option<Ldts>)) {
    let full_load = files
        .iter()
        .map(&describe)
        .filter(|(name, _)| name.is_of_full_load());
    let Some(started) = full_load.map(|(_, modified)| modified).min() else {
        return;
    };

    // The sort is stable, so each of the three runs of files keeps its order.
    files.sort_by_key(|file| match describe(file) {
        (name, _) if name.is_of_full_load() => Phase::FullLoad,
        (_, modified) if is_clearly_older(modified, started) => Phase::OlderChanges,
        _ => Phase::NewerChanges,
    });
}
