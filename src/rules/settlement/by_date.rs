//! Whether a delivery that has a load date of its own has come before.

use std::collections::HashMap;

use super::offer::{Asker, Dating, File, FileSet, Offer};
use super::verdict::{Objection, Verdict};
use crate::ledger::{Entry, InputRecord, Ledger, Settlement};
use crate::value::Ldts;

pub(super) fn repeat<'a>(delivery: &Offer, ledger: &'a Ledger) -> Option<Verdict<'a>> {
    let same_date = ledger.settlements_at(delivery.ldts);
    let (undone, standing): (Vec<_>, Vec<_>) =
        same_date.partition(|settlement| settlement.is_undone);
    let is_scheduled = delivery.asker == Asker::Schedule;

    if is_scheduled
        && delivery.dating == Dating::Given
        && let Some(verdict) = known_files(delivery, &standing)
    {
        return Some(verdict);
    }

    if let Some(same) = standing
        .iter()
        .find(|settlement| delivery.repeats(settlement.load))
    {
        return Some(delivery.retry_of(same.load, ledger));
    }

    if !is_scheduled {
        return None;
    }

    let is_same = |settlement: &&Settlement| {
        has_dated_files_of(delivery, settlement) || delivery.repeats(settlement.load)
    };
    let same = undone.iter().rfind(is_same)?;
    let undone_files = has_dated_files_of(delivery, same);
    let undone = same.load;

    // A later full snapshot makes up for a skipped one, but nothing makes up for a delta.
    if !delivery.source.is_full_snapshot()
        && !ledger.is_replaced(undone)
        && made_room(undone, ledger)
    {
        return Some(Verdict::Refuse(Objection::UndoneForLateBatch(undone)));
    }

    if undone_files {
        Some(Verdict::Settled(undone))
    } else {
        Some(delivery.retry_of(undone, ledger))
    }
}

/// Objects to a delivery that `run` has found, and that was settled under another date. That happens
/// when the model has changed how it is dated, and only a person can say which date is right.
pub(super) fn under_another_date<'a>(
    delivery: &Offer,
    ledger: &'a Ledger,
) -> Option<Objection<'a>> {
    if delivery.asker == Asker::Person {
        return None;
    }

    let offered = FileSet::of(delivery.files(delivery.inputs));
    let is_offered = |settled: File| {
        let is_same = |file: &File| {
            file.is_copy_of(&settled) && file.spelled_date() == settled.spelled_date()
        };
        settled.naming.is_dated && offered.named_like(&settled).iter().any(is_same)
    };

    // Rows hold their date's column, so the batches of two dates never have the same rows.
    let content = delivery
        .content
        .filter(|content| !content.by_file.is_empty());
    let has_come_as = |settlement: &Settlement| match delivery.dating {
        Dating::Column => content.is_some_and(|content| content.digest == settlement.load.content),
        _ => delivery.files(settlement.inputs).any(is_offered),
    };

    let (undone, standing): (Vec<_>, Vec<_>) = ledger
        .settlements()
        .filter(|settlement| settlement.load.ldts != delivery.ldts && has_come_as(settlement))
        .partition(|settlement| settlement.is_undone);

    match standing.last() {
        Some(settlement) => Some(Objection::OtherDate(settlement.load)),
        None => Some(Objection::ContainsUndone(undone.last()?.load)),
    }
}

/// Objects to files with an `ldts` column, if a load has read those very bytes under a date that they no longer give.
/// `dates` are those that they give today, in ascending order.
pub fn objection_to_dates<'a>(
    files: &[InputRecord],
    dates: &[Ldts],
    ledger: &'a Ledger,
) -> Option<Objection<'a>> {
    let is_offered = |loaded: &InputRecord| {
        let is_same = |file: &InputRecord| file.file == loaded.file && file.has_bytes_of(loaded);
        files.iter().any(is_same)
    };
    let has_lost_its_date = |load: &&Entry| {
        dates.binary_search(&load.ldts).is_err()
            && !load.inputs.is_empty()
            && load.inputs.iter().all(is_offered)
    };

    ledger
        .standing()
        .find(has_lost_its_date)
        .map(Objection::OtherDate)
}

/// Goes by the files that carry the date. An undated file beside them, such as a list of products
/// that is joined to each day's sales, may change as it likes.
fn known_files<'a>(delivery: &Offer, standing: &[Settlement<'a>]) -> Option<Verdict<'a>> {
    let mut settled_files = Vec::new();
    let mut load_by_path = HashMap::new();
    for settled in standing {
        settled_files.push((settled.load, FileSet::of(delivery.files(settled.inputs))));
        for record in settled.inputs {
            load_by_path.entry(&record.file).or_insert(settled.load);
        }
    }

    let mut load_of_files = None;
    let mut has_new_file = false;

    for file in delivery
        .files(delivery.inputs)
        .filter(|file| file.naming.is_dated)
    {
        let same = settled_files.iter().find(|(_, files)| files.has(&file));

        match (same, load_by_path.get(&file.record.file)) {
            (Some(&(load, _)), _) => load_of_files = Some(load),
            (None, Some(&load)) => {
                let file = file.record.file.clone()?;
                return Some(Verdict::Refuse(Objection::Changed { file, load }));
            }
            (None, None) => has_new_file = true,
        }
    }

    if has_new_file {
        None
    } else {
        load_of_files.map(Verdict::Settled)
    }
}

/// Whether the files that carry the date are just those of a settlement.
fn has_dated_files_of(delivery: &Offer, settlement: &Settlement) -> bool {
    let dated = |inputs| delivery.files(inputs).filter(|file| file.naming.is_dated);
    let settled = FileSet::of(dated(settlement.inputs));

    let count = dated(delivery.inputs).count();
    count > 0
        && count == dated(settlement.inputs).count()
        && dated(delivery.inputs).all(|file| settled.has(&file))
}

/// Whether an older batch has taken the place of an undone one, and none has followed it yet.
fn made_room(undone: &Entry, ledger: &Ledger) -> bool {
    let mut since = ledger
        .standing()
        .filter(|load| load.position > undone.position);

    since.clone().any(|load| load.ldts < undone.ldts) && since.all(|load| load.ldts <= undone.ldts)
}
