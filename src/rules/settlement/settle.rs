//! The one function that decides, and the objections that it can raise.

use std::collections::BTreeMap;

use super::correction::paths_in_common;
use super::offer::{Asker, Content, Dating, Offer};
use super::verdict::{Objection, Verdict};
use super::{by_clock, by_date};
use crate::ledger::{Entry, Ledger, Settlement};
use crate::rules::{scopes, window};
use crate::value::Ldts;
use crate::value::time::DAY;

/// Time zones and a file that is named for tomorrow explain this much. More is a slip.
const LONGEST_LEAD: i64 = 2 * DAY;

/// Decides from what is known, so it is asked again once the rows have been read.
/// `ledger` has all entries and retries of the source.
pub fn settle<'a>(delivery: &Offer, ledger: &'a Ledger) -> Verdict<'a> {
    let repeat = match delivery.dating {
        _ if delivery.rewrites => None,
        Dating::Given | Dating::Column => by_date::repeat(delivery, ledger)
            .or_else(|| by_date::under_another_date(delivery, ledger).map(Verdict::Refuse)),
        Dating::Run => by_clock::scheduled_repeat(delivery, ledger)
            .or_else(|| by_date::repeat(delivery, ledger)),
        Dating::Clock => by_clock::repeat(delivery, ledger),
    };
    if let Some(verdict) = repeat {
        return verdict;
    }

    // Only its rows can still show that it is a retry.
    let Some(content) = delivery.content else {
        return Verdict::Load;
    };

    let objection = twins(content)
        .or_else(|| future(delivery))
        .or_else(|| contained_undone(delivery, content, ledger));

    match objection {
        Some(objection) => Verdict::Refuse(objection),
        None => among_rivals(delivery, content, ledger),
    }
}

/// Whether an undated snapshot that repeats a load could be loaded once more without taking anything back.
/// A later load of the same rows may be its correction.
pub fn can_be_loaded_again(delivery: &Offer, load: &Entry, ledger: &Ledger) -> bool {
    let source = delivery.source;
    let supersedes_it = |other: &Entry| {
        other.place_in_history() > load.place_in_history()
            && scopes::overlap(load.scopes.as_deref(), other.scopes.as_deref())
            && window::overlap(source, &load.coverage, &other.coverage)
    };

    source.is_snapshot()
        && matches!(delivery.dating, Dating::Clock | Dating::Run)
        && delivery.ldts > load.ldts
        && ledger.undone_by(load).is_none()
        && !ledger.standing().any(supersedes_it)
}

/// Why a delivery may not come before this load, if it may not.
pub fn objection_to_lateness<'a>(delivery: &Offer, newer: &'a Entry) -> Option<Objection<'a>> {
    if delivery.source.refuses_late {
        Some(Objection::LateByModel(newer))
    } else if !delivery.may_be_late {
        Some(Objection::Late(newer))
    } else {
        None
    }
}

/// The load date of a batch that the clock dates. The sources of one run share `run_date`, but
/// each source's dates must rise.
pub fn clock_date(run_date: Option<Ldts>, now: Ldts, ledger: &Ledger) -> Ldts {
    match run_date {
        Some(run_date) if ledger.entries.iter().all(|entry| entry.ldts < run_date) => run_date,
        _ => now,
    }
}

fn twins(content: &Content) -> Option<Objection<'static>> {
    let mut seen = BTreeMap::new();

    for (digest, file) in &content.by_file {
        if let Some(first) = seen.insert(digest, file) {
            return Some(Objection::Twins(first.clone(), file.clone()));
        }
    }

    None
}

fn future(delivery: &Offer) -> Option<Objection<'static>> {
    let lead = delivery.ldts.0.saturating_sub(delivery.now?.0);

    (lead > LONGEST_LEAD).then_some(Objection::Future)
}

/// Decides by the standing loads that speak for some of the same rows, at the same date or later.
fn among_rivals<'a>(delivery: &Offer, content: &Content, ledger: &'a Ledger) -> Verdict<'a> {
    let source = delivery.source;
    let overlaps = |load: &Entry| {
        scopes::overlap(content.scopes.as_deref(), load.scopes.as_deref())
            && window::overlap(source, delivery.coverage, &load.coverage)
    };

    // A corrected file may have lost the very scope that was wrong in it.
    let is_corrected =
        |load: &Entry| delivery.replaces && paths_in_common(source, delivery.inputs, load) > 0;
    let mut same_date: Vec<&Entry> = ledger
        .standing()
        .filter(|load| load.ldts == delivery.ldts && (overlaps(load) || is_corrected(load)))
        .collect();
    if same_date.is_empty() {
        let in_doubt = delivery.scoped_otherwise.iter();
        same_date.extend(in_doubt.filter_map(|&load| ledger.load(load)));
    }

    match same_date[..] {
        [] => {}
        [load] if delivery.replaces => return Verdict::Replace(load),
        _ if delivery.replaces => return Verdict::Refuse(Objection::ReplacesSeveral(same_date)),
        [load, ..] => return Verdict::Refuse(Objection::DateTaken(load)),
    }

    let newer = ledger
        .standing()
        .filter(|load| load.ldts > delivery.ldts && overlaps(load));
    let newest = newer.max_by_key(|load| load.ldts);
    match newest.and_then(|newest| objection_to_lateness(delivery, newest)) {
        Some(objection) => Verdict::Refuse(objection),
        None => Verdict::Load,
    }
}

/// An undone load that would come back as a part of the delivery.
fn contained_undone<'a>(
    delivery: &Offer,
    content: &Content,
    ledger: &'a Ledger,
) -> Option<Objection<'a>> {
    if delivery.asker == Asker::Person || content.by_file.len() < 2 {
        return None;
    }

    let is_contained = |undone: &Settlement| {
        let has_its_rows = content
            .by_file
            .iter()
            .any(|(digest, _)| *digest == undone.load.content);
        let is_of_its_date = undone.load.ldts == delivery.ldts;

        match delivery.dating {
            Dating::Given => is_of_its_date && (has_its_rows || delivery.extends(undone)),
            Dating::Column => is_of_its_date && has_its_rows,
            Dating::Clock | Dating::Run => {
                (has_its_rows || delivery.extends(undone))
                    && !delivery.stands_elsewhere(undone.load, ledger)
            }
        }
    };

    let mut undone = ledger
        .settlements()
        .filter(|settlement| settlement.is_undone);
    undone
        .rfind(is_contained)
        .map(|settlement| Objection::ContainsUndone(settlement.load))
}
