//! Whether a delivery that the clock dates has come before. With no date to know it by, it is
//! known by its files' names and bytes, or else by its rows.

use super::{Asker, Delivery, File, Verdict, loads_each_file_alone};
use crate::ledger::{Entry, Ledger, Settlement};

pub(super) fn repeat<'a>(delivery: &Delivery, ledger: &'a Ledger) -> Option<Verdict<'a>> {
    if delivery.asker == Asker::Schedule {
        let predecessor = predecessor(delivery, ledger);

        let same_files = predecessor.filter(|predecessor| delivery.is_files_of(predecessor));
        if let Some(settled) = same_files.or_else(|| untouched(delivery, ledger)) {
            return Some(Verdict::Settled(settled.load));
        }

        // The same rows were sent again in another order or spelling.
        if let Some(predecessor) = predecessor
            && (predecessor.is_undone || loads_each_file_alone(delivery.source))
            && is_again(delivery, predecessor.load)
        {
            return Some(delivery.retry_of(predecessor.load, ledger));
        }

        if let Some(undone) = undone_before(delivery, ledger) {
            return Some(delivery.retry_of(undone, ledger));
        }
    }

    // A snapshot that comes again is news: nothing has changed. A delta that comes again is not.
    let newest = ledger.live().next_back()?;
    let is_retry = !delivery.source.is_snapshot() && is_again(delivery, newest);

    is_retry.then(|| delivery.retry_of(newest, ledger))
}

/// The same bytes under a new name are a new batch.
fn is_again(delivery: &Delivery, load: &Entry) -> bool {
    delivery.repeats(load) && delivery.share_names(delivery.inputs, &load.inputs)
}

/// The newest settlement whose place the delivery takes. A file that was changed and then changed
/// back differs from it, and so is loaded again.
fn predecessor<'a>(delivery: &Delivery, ledger: &'a Ledger) -> Option<Settlement<'a>> {
    let own_files = delivery.files(delivery.inputs);
    if own_files.clone().next().is_none() {
        return ledger.settlements().next_back();
    }

    let is_succeeded = |file: File| {
        if loads_each_file_alone(delivery.source) {
            own_files.clone().any(|own| own.has_name_of(&file))
        } else {
            file.naming.fits(file.name)
        }
    };

    ledger.settlements().rfind(|settlement| delivery.files(settlement.inputs).any(is_succeeded))
}

/// The settlement that last read from the delivery's paths, if no file has been touched since.
/// A file of the same name that was loaded from elsewhere does not make these new.
fn untouched<'a>(delivery: &Delivery, ledger: &'a Ledger) -> Option<Settlement<'a>> {
    let shares_path = |settlement: &Settlement| {
        let mut paths = settlement.inputs.iter().filter_map(|record| record.file.as_ref());
        paths.any(|path| delivery.inputs.iter().any(|own| own.file.as_ref() == Some(path)))
    };
    let settlement = ledger.settlements().rfind(shares_path)?;

    let is_untouched = settlement.inputs.len() == delivery.inputs.len()
        && delivery.inputs.iter().all(|own| settlement.inputs.iter().any(|record| own.is_untouched_since(record)));

    is_untouched.then_some(settlement)
}

/// An undone load of the same files, however long ago. A query's result is judged by its
/// predecessor alone, since the source may really return to an earlier state.
fn undone_before<'a>(delivery: &Delivery, ledger: &'a Ledger) -> Option<&'a Entry> {
    delivery.files(delivery.inputs).next()?;

    ledger.undone().rfind(|undone| is_again(delivery, undone) && !delivery.stands_elsewhere(undone, ledger))
}
