//! Which groups and which loads a change of the past concerns.
//!
//! Every table is a function of the standing batches, in the order of their load dates. When a batch
//! comes late or is taken back, only the groups that it touches can change. A *restatement* makes those
//! equal to their history. A table that is new, or that has missed loads, is restated for all groups.

use super::{scopes, window};
use crate::error::{Error, Refusal, Result, count};
use crate::hash::HashKey;
use crate::ledger::{Entry, Ledger, LoadId};
use crate::model::{Element, Model, Source};
use crate::value::Ldts;

/// The [groups](super::grouping) whose history is worked out again.
#[derive(Clone, Debug)]
pub enum Affected {
    Groups(hashbrown::HashSet<HashKey>),
    All,
}

impl Default for Affected {
    fn default() -> Self {
        Affected::Groups(Default::default())
    }
}

impl Affected {
    pub fn of<'a>(groups: impl IntoIterator<Item = &'a HashKey>) -> Affected {
        Affected::Groups(groups.into_iter().copied().collect())
    }

    /// Past `most` groups, all count as affected. That takes longer, and gives the same result.
    pub fn add(&mut self, group: HashKey, most: usize) {
        if let Affected::Groups(groups) = self {
            groups.insert(group);

            if groups.len() > most {
                *self = Affected::All;
            }
        }
    }

    pub fn merge(&mut self, other: Affected, most: usize) {
        match other {
            Affected::All => *self = Affected::All,
            Affected::Groups(groups) => {
                for group in groups {
                    self.add(group, most);
                }
            }
        }
    }

    #[inline]
    pub fn includes(&self, group: &HashKey) -> bool {
        match self {
            Affected::Groups(groups) => groups.contains(group),
            Affected::All => true,
        }
    }

    /// The groups in ascending order, unless all are affected.
    pub fn listed(&self) -> Option<Vec<HashKey>> {
        let Affected::Groups(groups) = self else {
            return None;
        };
        let mut groups = Vec::from_iter(groups.iter().copied());
        groups.sort_unstable();
        Some(groups)
    }

    pub fn is_empty(&self) -> bool {
        matches!(self, Affected::Groups(groups) if groups.is_empty())
    }
}

/// The entry of a load that may be undone or replaced.
pub fn withdrawable<'a>(model: &Model, ledger: &'a Ledger, load_id: LoadId) -> Result<&'a Entry> {
    let Some(load) = ledger.load(load_id) else {
        return Err(Error::usage(format!(
            "there is no load {load_id}; `rawvault loads` lists them, among entries that cannot be undone"
        )));
    };

    if let Some(undo) = ledger.undone_by(load) {
        return Err(Refusal::AlreadyUndone {
            load_id: load_id.0,
            undone_by: undo.0,
        }
        .into());
    }

    if let Some((entry, purge)) = ledger.purge()
        && load.first_ldts() < purge.before
        && !model
            .source(&load.source)
            .is_ok_and(|source| source.is_derived())
    {
        return Err(Error::usage(format!(
            "load {load_id} is from before the purge of entry {entry}, so it cannot be taken back"
        )));
    }

    let mut tables = ledger.fed(load_id);
    let is_in_model = |table: &str| {
        let mut renames = model.pending_renames.iter();
        model.element_of_table(table).is_some() || renames.any(|rename| *rename.from == *table)
    };
    if let Some(table) = tables.find(|table| !is_in_model(table)) {
        return Err(Error::usage(format!(
            "load {load_id} fed {table}, which the model no longer has; take it back with the \
             model that has, or `rawvault drop {table}`"
        )));
    }

    check_no_import_needs(model, ledger, load)?;
    Ok(load)
}

/// Refuses to take back an import into a transactional link while one of its satellites has an import,
/// whose rows would become orphans.
fn check_no_import_needs(model: &Model, ledger: &Ledger, load: &Entry) -> Result<()> {
    let import = load.imported.as_ref();
    let element = import.and_then(|import| model.element_of_table(&import.table));
    let Some(link) = element.filter(|link| !link.stores_only_keys()) else {
        return Ok(());
    };

    let elements = model.elements.iter();
    let mut satellites = elements.filter(|child| child.is_satellite_of(link));
    match satellites.find_map(|satellite| ledger.import_into(&satellite.table)) {
        Some(other) => Err(Error::usage(format!(
            "{} needs the keys that load {} has given to {}; undo that first",
            other.describe(),
            load.load_id,
            link.table
        ))),
        None => Ok(()),
    }
}

/// Refuses a batch whose date lies within or before the history that a table has imported.
pub fn check_follows_import(import: &Entry, table: &str, ldts: Ldts) -> Result<()> {
    if ldts > import.ldts {
        return Ok(());
    }

    let message = format!(
        "{table} has its history from {}, so it takes no batch of {ldts}; leave that batch out, or \
         `rawvault undo {}` and import only what came before it",
        import.describe(),
        import.load_id
    );
    Err(Refusal::Unanswerable(message).into())
}

/// Whether a late batch feeds an element. It does not if the element has missed a later load,
/// because that gap would then lie unseen in the middle of its history.
pub fn feeds(ledger: &Ledger, element: &Element, ldts: Ldts) -> bool {
    if element.stores_only_keys() {
        return true;
    }

    ledger.missed(element).all(|missed| missed.ldts <= ldts)
        && element
            .parent()
            .is_none_or(|parent| feeds(ledger, parent, ldts))
}

/// The former source in whose time a batch's date lies. Such a batch leaves the element alone, so that the two
/// sources' versions do not alternate.
pub fn former_source_at<'a>(
    ledger: &'a Ledger,
    element: &'a Element,
    source: &Source,
    ldts: Ldts,
) -> Option<&'a str> {
    let former = ledger.loads_of_former_sources(element);
    let next_of_former = former
        .filter(|load| load.ldts >= ldts)
        .min_by_key(|load| load.ldts)?;

    // A date belongs to the source of the last load at or before it. With none, it belongs to that of the first load.
    let feeders = ledger
        .standing()
        .filter(|load| ledger.has_fed(load.load_id, &element.table));
    let (earlier, later): (Vec<_>, Vec<_>) = feeders.partition(|load| load.ldts <= ldts);
    let deciding_load = match earlier
        .into_iter()
        .max_by_key(|load| load.place_in_history())
    {
        None => later.into_iter().min_by_key(|load| load.place_in_history()),
        previous => previous,
    };

    let belongs_to_source = deciding_load.is_some_and(|load| load.source == *source.name);
    (!belongs_to_source).then_some(&next_of_former.source)
}

/// Whether a batch corrects a load that was not due to an element, since its source took that over only later.
pub fn corrects_load_before_takeover(
    ledger: &Ledger,
    element: &Element,
    source: &Source,
    ldts: Ldts,
) -> bool {
    let is_of_date = |load: &Entry| load.source == *source.name && load.ldts == ldts;

    ledger.loads_for(element).any(is_of_date) && !ledger.loads_due(element).any(is_of_date)
}

/// Which loads an element has missed, and how to complete it.
pub fn incompleteness(ledger: &Ledger, element: &Element) -> Option<String> {
    let missed = Vec::from_iter(ledger.missed(element));
    let first = missed.iter().min_by_key(|load| load.place_in_history())?;

    Some(format!(
        "{} is incomplete: it has missed {}, the first being {}; {}",
        element.table,
        count(missed.len() as u64, "load"),
        first.describe(),
        remedy(ledger, element, &missed)
    ))
}

/// How an element can get what the journal lacks of these loads.
pub fn remedy(ledger: &Ledger, element: &Element, loads: &[&Entry]) -> String {
    let mut unreadable = loads.iter().filter(|load| !ledger.can_be_read_again(load));

    match unreadable.next_back() {
        None => format!(
            "`rawvault run --backfill {}` fills it from the old files",
            element.table
        ),
        Some(load) if ledger.is_before_purge(load) => {
            "a purge has merged the oldest of those, so nothing can complete it".into()
        }
        Some(_) => String::from(
            "a query, a program or standard input cannot be read again, so only \
             `rawvault load --replace` of a kept copy completes it, the newest first",
        ),
    }
}

/// The refusal to work out an element's rows of a load whose batch the journal lacks.
pub fn not_in_journal(ledger: &Ledger, load: &Entry, element: &Element) -> Error {
    let why = if ledger.is_before_purge(load) {
        "of which a purge has kept only the tables' rows".into()
    } else if load.imported.is_some() {
        format!(
            "which has only the columns that the model had then; with that model `rawvault undo {}`, and import again with this one",
            load.load_id
        )
    } else {
        format!(
            "which is older than the journal; `rawvault run --backfill {}` reads its files in, if they are unchanged and the vault fits the model",
            element.table
        )
    };

    Refusal::NotInJournal {
        table: element.table.to_string(),
        load: load.describe(),
        why,
    }
    .into()
}

/// The standing loads that have fed an element, from a load date on, in their order.
pub fn loads_from<'a>(ledger: &'a Ledger, element: &Element, from: Ldts) -> Vec<&'a Entry> {
    let mut loads: Vec<&Entry> = ledger
        .standing()
        .filter(|load| load.ldts >= from && ledger.has_fed(load.load_id, &element.table))
        .collect();

    loads.sort_by_key(|load| load.place_in_history());
    loads
}

/// Whether a withdrawn load's rows must stay in a hub or link. They must if a load that the journal
/// lacks may name their keys too, since its rows would become orphans. An import has given rows for all of its keys.
pub fn keeps_keys(ledger: &Ledger, withdrawn: &Entry, element: &Element) -> bool {
    // A load of format 1 did not take keys from later ones, so only loads after it can share them.
    let may_have_taken_keys = !ledger.is_given(withdrawn);
    let may_share_keys = |load: &Entry| {
        load.position > withdrawn.position || (may_have_taken_keys && load.ldts >= withdrawn.ldts)
    };

    element.stores_only_keys()
        && ledger.standing().any(|load| {
            load.load_id != withdrawn.load_id
                && ledger.has_fed(load.load_id, &element.table)
                && ledger.is_given(load)
                && load.imported.is_none()
                && may_share_keys(load)
        })
}

/// The missed loads to fill an element with, unasked.
///
/// If the element has once started after loads that it could not be filled with, those are not
/// tried again every night. `run --backfill` does that.
pub fn loads_to_catch_up<'a>(ledger: &'a Ledger, element: &'a Element) -> Vec<&'a Entry> {
    let first_fed = |source: &str| {
        ledger
            .standing()
            .find(|load| load.source == source && ledger.has_fed(load.load_id, &element.table))
    };

    let mut missed: Vec<&Entry> = ledger.missed(element).collect();
    let was_passed_over =
        |load: &&Entry| first_fed(&load.source).is_some_and(|first| first.position > load.position);

    // Behind such a gap, a load that is dated before the table's first cannot be added either.
    if missed.iter().any(was_passed_over) {
        missed.retain(|load| {
            !was_passed_over(load)
                && first_fed(&load.source).is_none_or(|first| first.ldts < load.ldts)
        });
    }
    missed
}

/// The loads from the date of the `revised` ones on, whose rows in a table cannot be worked out again.
/// No row of a hub or link depends on another, so those have none.
pub fn later_given_loads<'a>(
    ledger: &'a Ledger,
    element: &Element,
    revised: &[&Entry],
) -> Vec<&'a Entry> {
    let Some(first) = revised.first().filter(|_| !element.stores_only_keys()) else {
        return Vec::new();
    };
    let mut loads = loads_from(ledger, element, first.ldts);
    loads.retain(|load| {
        ledger.is_given(load) && revised.iter().all(|other| other.load_id != load.load_id)
    });
    loads
}

/// Refuses a revision that may change what one of the [`later_given_loads`] should have given.
/// `has_rows` says whether a load has rows in the affected groups.
pub fn check_given_loads_stay(
    model: &Model,
    ledger: &Ledger,
    element: &Element,
    revised: &[&Entry],
    has_rows: impl Fn(LoadId) -> bool,
) -> Result<()> {
    let may_change = |load: &&Entry| {
        has_rows(load.load_id) || revised.iter().any(|other| overlap(model, other, load))
    };
    let given_loads = later_given_loads(ledger, element, revised);
    match given_loads.into_iter().find(may_change) {
        Some(load) => Err(not_in_journal(ledger, load, element)),
        None => Ok(()),
    }
}

/// Whether two loads may speak for the same rows.
fn overlap(model: &Model, one: &Entry, other: &Entry) -> bool {
    match model.source(&one.source) {
        Ok(source) if one.source == other.source => {
            scopes::overlap(one.scopes.as_deref(), other.scopes.as_deref())
                && window::overlap(source, &one.coverage, &other.coverage)
        }
        _ => true,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ledger::{Digest, JournalRef};

    const MODEL: &str = "
        sources: { s: { delivery: delta, columns: { k: text } } }
        hubs: { k: { key: k } }
        satellites: { a: { of: k, from: s } }";

    /// The load of this number is that of the day with the same.
    fn load(number: i64, tables: &[&str], is_journaled: bool) -> Entry {
        let load_id = LoadId(number);
        let digest = |table: &&str| Digest {
            table: table.to_string(),
            load_id,
            tally: Default::default(),
        };
        let journal = JournalRef {
            load_id,
            written_by: load_id,
            sha256: String::new(),
        };

        Entry {
            load_id,
            position: number,
            source: "s".into(),
            ldts: Ldts(number),
            digests: tables.iter().map(digest).collect(),
            journal: Vec::from_iter(is_journaled.then_some(journal)),
            ..Entry::default()
        }
    }

    fn numbers(loads: Vec<&Entry>) -> Vec<i64> {
        loads.iter().map(|load| load.load_id.0).collect()
    }

    #[test]
    fn a_late_batch_needs_later_ones_for_a_satellite_and_not_for_a_hub() {
        let model = Model::from_yaml(MODEL).unwrap();
        let both = ["hub_k", "sat_a"];
        let late = Entry {
            ldts: Ldts(1),
            ..load(4, &both, true)
        };

        let check = |is_journaled, table| {
            let ledger = Ledger::new(vec![load(2, &both, is_journaled), load(3, &both, true)]);
            let element = model.element_of_table(table).unwrap();
            check_given_loads_stay(&model, &ledger, element, &[&late], |_| false)
        };

        assert!(check(true, "sat_a").is_ok());
        assert!(check(false, "hub_k").is_ok());
        assert!(
            check(false, "sat_a")
                .unwrap_err()
                .to_string()
                .contains("without load 2")
        );
    }

    #[test]
    fn an_element_catches_up_on_what_it_has_missed_since_it_started() {
        let model = Model::from_yaml(MODEL).unwrap();
        let satellite = model.element_of_table("sat_a").unwrap();
        let without = |number| load(number, &["hub_k"], true);
        let with = |number| load(number, &["hub_k", "sat_a"], true);

        let caught_up = |loads| numbers(loads_to_catch_up(&Ledger::new(loads), satellite));

        assert_eq!(caught_up(vec![without(1), without(2)]), [1, 2]);
        assert_eq!(caught_up(vec![without(1), with(2), without(3)]), [3]);
    }
}
