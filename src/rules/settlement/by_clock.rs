//! Whether a delivery that the clock dates has come before. With no date to know it by, it is
//! known by its files' names and bytes, or else by its rows.

use std::collections::HashMap;

use super::offer::{Asker, File, Offer, loads_each_file_alone};
use super::verdict::{Objection, Verdict};
use crate::ledger::{Entry, InputRecord, Ledger, Settlement};

pub(super) fn repeat<'a>(delivery: &Offer, ledger: &'a Ledger) -> Option<Verdict<'a>> {
    if let Some(verdict) = scheduled_repeat(delivery, ledger) {
        return Some(verdict);
    }

    // A snapshot that comes again is news: nothing has changed. A delta that comes again is not.
    let newest = ledger
        .standing()
        .max_by_key(|load| load.place_in_history())?;
    let is_retry = !delivery.source.is_snapshot() && is_again(delivery, newest);

    is_retry.then(|| delivery.retry_of(newest, ledger))
}

/// The verdict on a delivery that `run` has found before, whatever date it had then.
pub(super) fn scheduled_repeat<'a>(delivery: &Offer, ledger: &'a Ledger) -> Option<Verdict<'a>> {
    if delivery.asker == Asker::Person {
        return None;
    }

    Some(match found_again(delivery, ledger)? {
        Verdict::Settled(load) | Verdict::Retry(load) if made_room(delivery, load, ledger) => {
            Verdict::Refuse(Objection::UndoneForLateBatch(load))
        }
        verdict => verdict,
    })
}

/// Looks for the delivery among the settlements, first by its files and then by its rows.
fn found_again<'a>(delivery: &Offer, ledger: &'a Ledger) -> Option<Verdict<'a>> {
    // A correction that was loaded from elsewhere does not make the file that it corrects new.
    let newest = predecessor(delivery, ledger, |_| true);
    let landed = predecessor(delivery, ledger, |settled| !settled.is_from_elsewhere());

    // Variables may choose between regions or folders, and each of those has its own predecessor.
    let alike = predecessor(delivery, ledger, |settled| {
        delivery.has_variables_of(settled)
    });

    let same_files = [newest, landed, alike]
        .into_iter()
        .flatten()
        .find(|settled| delivery.is_files_of(settled));
    if let Some(settled) = same_files.or_else(|| untouched(delivery, ledger)) {
        return Some(Verdict::Settled(settled.load));
    }

    if let Some(settled) = moved(delivery, ledger) {
        return Some(delivery.retry_of(settled.load, ledger));
    }

    // The same rows were sent again in another order or spelling.
    for settled in [newest, landed, alike].into_iter().flatten() {
        let is_no_news = settled.is_undone || loads_each_file_alone(delivery.source);
        if is_no_news && is_again(delivery, settled.load) {
            return Some(delivery.retry_of(settled.load, ledger));
        }
    }

    // A file that was overwritten, undone and restored is what the vault has anyway.
    let standing = predecessor(delivery, ledger, |settled| {
        !settled.is_undone && !settled.is_from_elsewhere()
    });
    let restored = standing.filter(|settled| {
        delivery.is_files_of(settled)
            || (loads_each_file_alone(delivery.source) && is_again(delivery, settled.load))
    });

    let repeated = restored.map(|settled| settled.load);
    match repeated.or_else(|| undone_before(delivery, ledger)) {
        Some(load) => Some(delivery.retry_of(load, ledger)),
        None => undone_under_another_name(delivery, ledger)
            .map(|undone| Verdict::Refuse(Objection::ContainsUndone(undone))),
    }
}

/// The settlement of these very files, from before they were renamed or moved.
fn moved<'a>(delivery: &Offer, ledger: &'a Ledger) -> Option<Settlement<'a>> {
    let files = Vec::from_iter(delivery.files(delivery.inputs));
    if files.len() < delivery.inputs.len() {
        return None;
    }

    // A file that is put back where it was is restored, and takes the place of what lay there meanwhile.
    let by_path: HashMap<_, _> = files
        .iter()
        .map(|file| (&file.record.file, file.record))
        .collect();
    let is_back = |earlier: &InputRecord| {
        let now = by_path.get(&earlier.file);
        now.is_some_and(|now| now.is_same_file(earlier))
    };
    if ledger
        .settlements()
        .any(|settled| settled.inputs.iter().any(is_back))
    {
        return None;
    }

    ledger.settlements().rfind(|settled| {
        let was_among = |file: &File| {
            delivery.files(settled.inputs).any(|earlier| {
                file.record.is_same_file(earlier.record) && file.is_copy_of(&earlier)
            })
        };
        delivery.can_match_count_of(settled) && files.iter().all(was_among)
    })
}

/// An undone load with the delivery's rows. Those may be a copy of it or be true again, so a person
/// must decide.
fn undone_under_another_name<'a>(delivery: &Offer, ledger: &'a Ledger) -> Option<&'a Entry> {
    delivery.files(delivery.inputs).next()?;
    let stands = |undone: &Entry| ledger.standing().any(|load| load.content == undone.content);
    ledger
        .undone()
        .rfind(|undone| undone.rows_read > 0 && delivery.repeats(undone) && !stands(undone))
}

/// Whether a load was undone, an earlier file of its series has been loaded since, and no later one.
fn made_room(delivery: &Offer, load: &Entry, ledger: &Ledger) -> bool {
    if ledger.undone_by(load).is_none()
        || ledger.is_replaced(load)
        || !loads_each_file_alone(delivery.source)
    {
        return false;
    }

    let since = ledger
        .standing()
        .filter(|later| later.position > load.position);
    let names: Vec<_> = since
        .flat_map(|later| delivery.files(&later.inputs))
        .map(|file| file.name)
        .collect();

    delivery.files(delivery.inputs).any(|file| {
        names.iter().any(|&name| file.name.follows(name))
            && !names.iter().any(|name| name.follows(file.name))
    })
}

/// Whether the delivery repeats a load under the same names. The same bytes under a new name are a new batch.
fn is_again(delivery: &Offer, load: &Entry) -> bool {
    delivery.repeats(load) && delivery.share_names(delivery.inputs, &load.inputs)
}

/// The newest settlement that counts and whose place the delivery takes. A file that was changed
/// and then changed back differs from it, and so is loaded again.
fn predecessor<'a>(
    delivery: &Offer,
    ledger: &'a Ledger,
    counts: impl Fn(&Settlement) -> bool,
) -> Option<Settlement<'a>> {
    let mut settlements = ledger.settlements().filter(counts);

    let offered_files = delivery.files(delivery.inputs);
    if offered_files.clone().next().is_none() {
        return settlements.next_back();
    }

    let is_succeeded = |file: File| {
        if loads_each_file_alone(delivery.source) {
            offered_files
                .clone()
                .any(|delivered| delivered.has_name_of(&file))
        } else {
            file.naming.fits(file.name)
        }
    };

    settlements.rfind(|settlement| delivery.files(settlement.inputs).any(is_succeeded))
}

/// The settlement that last read from the delivery's paths, if no file has been touched since.
/// A variable may point `run` at several folders whose files have the same names.
fn untouched<'a>(delivery: &Offer, ledger: &'a Ledger) -> Option<Settlement<'a>> {
    let settlement = ledger
        .settlements()
        .rfind(|settlement| delivery.shares_a_path(settlement.inputs))?;
    let by_path: HashMap<_, _> = settlement
        .inputs
        .iter()
        .map(|record| (&record.file, record))
        .collect();

    let is_untouched = settlement.inputs.len() == delivery.inputs.len()
        && delivery.inputs.iter().all(|input| {
            by_path
                .get(&input.file)
                .is_some_and(|record| input.is_untouched_since(record))
        });

    is_untouched.then_some(settlement)
}

/// An undone load of the same files, however long ago. A query's result is judged by its
/// predecessor alone, since the source may really return to an earlier state.
fn undone_before<'a>(delivery: &Offer, ledger: &'a Ledger) -> Option<&'a Entry> {
    delivery.files(delivery.inputs).next()?;

    ledger
        .undone()
        .rfind(|undone| is_again(delivery, undone) && !delivery.stands_elsewhere(undone, ledger))
}
