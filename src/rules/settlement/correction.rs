//! Which load a corrected file replaces, going by its path.

use std::collections::HashSet;

use crate::ledger::{Entry, InputRecord, Ledger};
use crate::model::Source;

/// The standing load that has read the most of these paths. Of several, it is the last.
pub fn load_of_same_files<'a>(
    source: &Source,
    files: &[InputRecord],
    ledger: &'a Ledger,
) -> Option<&'a Entry> {
    let loads = ledger.standing();

    loads
        .map(|load| (load, paths_in_common(source, files, load)))
        .filter(|&(_, paths)| paths > 0)
        .max_by_key(|&(_, paths)| paths)
        .map(|(load, _)| load)
}

/// How many of these paths a load has read. The right side of a join may be part of every batch, so it
/// counts only if the rows themselves come from no file.
pub(super) fn paths_in_common(source: &Source, files: &[InputRecord], load: &Entry) -> usize {
    let mut files = Vec::from_iter(files.iter().filter(|record| record.file.is_some()));
    let is_appended = |record: &&InputRecord| !source.is_right_side(&record.input);
    if files.iter().any(is_appended) {
        files.retain(is_appended);
    }

    let read: HashSet<_> = load.inputs.iter().map(|record| &record.file).collect();
    files.retain(|record| read.contains(&record.file));
    files.len()
}
