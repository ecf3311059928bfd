//! Restating after a batch has come late, or a load has been replaced or undone.

use std::collections::{BTreeMap, HashSet};

use super::restatement::{RestatedTable, Restatement};
use super::standing::Standing;
use super::stored::{groups_of_load, in_statements, keys_of_groups};
use crate::engine::effects::Effects;
use crate::engine::handle::Engine;
use crate::engine::history::{Lines, Named, Request, StandingBatch, WantedTable, named_by};
use crate::error::{Error, Refusal, Result};
use crate::journal::given::GivenBatch;
use crate::journal::{Description, JournalDelivery, read_header};
use crate::ledger::{Action, Encoding, Entry, Ledger};
use crate::model::Element;
use crate::rules::restatement::{self, Affected};
use crate::store::{Txn, quarantine, rows};

/// A change to one source's batches, at one load date.
pub struct Revision<'r, 'a> {
    /// The change's own entry, which is not recorded yet. It is a load if a batch arrives.
    pub entry: &'r Entry,
    /// The load that is undone or replaced.
    pub withdrawn: Option<&'r Entry>,
    /// For each table that the arriving batch feeds, the groups that it changes at its own date.
    pub changed_groups: Vec<(&'a Element, Affected)>,
}

/// How far a revision can reach, beyond the groups whose rows it changes at its own date.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Reach {
    /// What a later batch does to a group depends only on that group's rows.
    ChangedGroups,
    /// A row that changes nothing still leaves a position, by which later ones are skipped.
    NamedGroups,
    /// An event changes what the later events of its row of the source do, in any group.
    NamedRows,
    Everything,
}

/// Restates the groups that a revision can reach. `ledger` is the whole ledger, before the change.
pub fn revise<'a>(
    engine: &'a Engine,
    txn: &Txn,
    ledger: &'a Ledger,
    revision: Revision<'_, 'a>,
    cause: &str,
) -> Result<Effects<'a>> {
    let entry = revision.entry;
    let mut effects = Effects::of_restatement(engine, ledger, entry.load_id);
    let mut standing = Standing::of(ledger, Some(entry));
    for &(element, _) in &revision.changed_groups {
        standing.newly_fed.insert((entry.load_id, &element.table));
        effects.note_fed(element, entry);
    }

    let mut tables = Vec::new();
    for element in engine.model().elements.iter().map(AsRef::as_ref) {
        if let Some(table) = changed_in(engine, txn, &standing, &revision, element)? {
            effects.touch(element);
            tables.push(table);
        }
    }
    if let Some(withdrawn) = revision.withdrawn {
        quarantine::remove(txn, withdrawn.load_id)?;
    }

    let mut stream_rows = BTreeMap::new();
    let mut found_events = Vec::new();
    if let Some(named) = widen(engine, txn, &standing, &revision, &mut tables)? {
        stream_rows.insert(entry.source.clone(), named.rows);
        found_events.extend(named.events);
    }

    // A stream's positions are worked out with its tables, even if no row of those changes.
    if stream_rows.is_empty() {
        tables.retain(|table| !table.groups.is_empty());
    }
    for table in &tables {
        check_given_loads_stay(engine, txn, &standing, &revision, table)?;
    }

    let restatement = Restatement {
        engine,
        txn,
        standing: &standing,
        tables,
        stream_rows,
        found_events,
        cause,
    };
    match revision.withdrawn {
        Some(load)
            if entry.action == Action::Undo && has_only_added_the_last_rows(txn, ledger, load)? =>
        {
            restatement.take_back(load.load_id, &mut effects)?
        }
        _ => restatement.run(&mut effects)?,
    }
    Ok(effects)
}

/// Whether a load's tables would be as they were before it, once its rows are gone.
fn has_only_added_the_last_rows(txn: &Txn, ledger: &Ledger, load: &Entry) -> Result<bool> {
    let is_plain_load = |entry: &Entry| {
        entry.action == Action::Load && entry.undoes.is_none() && entry.restated.is_empty()
    };
    let shares_table = |entry: &Entry| {
        ledger
            .fed(entry.load_id)
            .chain(entry.written.keys().map(String::as_str))
            .any(|table| load.written.contains_key(table))
    };
    let leaves_its_tables = |entry: &Entry| {
        entry.action == Action::Close || (is_plain_load(entry) && !shares_table(entry))
    };

    let mut later_entries = ledger
        .entries
        .iter()
        .filter(|entry| entry.position > load.position);
    if load.encoding < Encoding::THREE
        || !is_plain_load(load)
        || !later_entries.all(leaves_its_tables)
    {
        return Ok(false);
    }

    // Under a changed model, a batch of the same date or a later one may name a key whose row is this load's.
    let may_name_its_keys = |other: &Entry| {
        other.load_id != load.load_id && other.ldts >= load.ldts && shares_table(other)
    };
    if ledger.standing().any(may_name_its_keys) {
        return Ok(false);
    }
    let Some(journal) = ledger.journal(load.load_id) else {
        return Ok(false);
    };

    // A batch that has an order also overwrites positions, and only history gives the old ones.
    match read_header(txn, journal) {
        Ok(header) => {
            let description = header.description;
            let has_order = !description.order_by.is_empty() || description.by_line;
            Ok(!has_order && reach_of(load, &description) == Reach::ChangedGroups)
        }
        Err(error) if is_damage(&error) => Ok(false),
        Err(error) => Err(error),
    }
}

/// The groups of a table whose rows change at the revision's own date, if either batch feeds it.
fn changed_in<'r, 'a>(
    engine: &Engine,
    txn: &Txn,
    standing: &Standing,
    revision: &Revision,
    element: &'a Element,
) -> Result<Option<RestatedTable<'r, 'a>>> {
    let ledger = standing.ledger;
    let mut changed = revision.changed_groups.iter();
    let arriving = changed.find(|(fed, _)| fed.table == element.table);
    let withdrawn = revision
        .withdrawn
        .filter(|load| ledger.has_fed(load.load_id, &element.table));
    if arriving.is_none() && withdrawn.is_none() {
        return Ok(None);
    }

    let groups = arriving
        .map(|(_, groups)| groups.clone())
        .unwrap_or_default();
    let mut table = RestatedTable::new(engine, txn, standing, element, groups)?;
    match withdrawn {
        Some(load) if restatement::keeps_keys(ledger, load, element) => {
            table.keeping_loads.insert(load.load_id);
        }
        // The ledger knows if the load has no rows there, which spares a scan.
        Some(load) if ledger.rows_of(load.load_id, &element.table) > 0 => {
            let groups = groups_of_load(txn, &engine.workspace, element, load.load_id)?;
            table
                .groups
                .merge(groups, engine.workspace.most_listed_keys());
        }
        Some(_) | None => {}
    }
    Ok(Some(table))
}

/// Adds the groups that may change only at later dates. Returns the rows of a stream that may change, if it has looked for any.
fn widen(
    engine: &Engine,
    txn: &Txn,
    standing: &Standing,
    revision: &Revision,
    tables: &mut [RestatedTable],
) -> Result<Option<Named>> {
    let source = &revision.entry.source;
    let elements = Vec::from_iter(tables.iter().map(|table| table.element));
    let batches = standing.batches(engine, txn, &elements)?;
    let revised = standing.batches_of(engine, txn, &elements, revision.loads())?;

    let reach = if has_stream_beside_other_source(txn, &elements, revised.iter().chain(&batches))? {
        Reach::Everything
    } else {
        reach(txn, revision, &revised, &batches)?
    };
    if reach == Reach::ChangedGroups {
        return Ok(None);
    }

    let mut named = Named::everything(tables.len());
    if reach != Reach::Everything {
        // A damaged batch may be the very one that is taken back.
        match search(engine, txn, &revised, &elements, source, Lines::All) {
            Err(error) if is_damage(&error) => {}
            outcome => named = outcome?,
        }
    }
    if reach == Reach::NamedRows {
        let mut later =
            groups_of_stream_rows(engine, txn, standing, &elements, source, &named.rows)?;
        named.events = later.events.take();
        named.merge(later, engine.workspace.most_listed_keys());
    }

    for (table, groups) in tables.iter_mut().zip(named.groups.drain(..)) {
        // A hub or link takes every event, stale or not. Only a key that is "as before" can change there.
        if table.element.stores_only_keys() && !named.has_unknown_keys {
            continue;
        }
        table
            .groups
            .merge(groups, engine.workspace.most_listed_keys());

        // A later load may have filled such a key with a value that is no longer true.
        let left_out = standing.loads_of_left_out_tables(engine.model(), txn)?;
        for batch in batches.iter().filter(|batch| batch.load.source == *source) {
            if !left_out.contains(&batch.load.load_id) {
                table.keeping_loads.remove(&batch.load.load_id);
            }
        }
    }
    Ok(Some(named))
}

/// All groups that some rows of a change stream have had in these tables.
pub fn groups_of_stream_rows(
    engine: &Engine,
    txn: &Txn,
    standing: &Standing,
    elements: &[&Element],
    source: &str,
    rows: &Affected,
) -> Result<Named> {
    let mut batches = standing.batches(engine, txn, elements)?;
    batches.retain(|batch| batch.load.source == source);

    // The journal does not show which groups a row's given rows are in.
    for element in elements
        .iter()
        .filter(|element| !element.stores_only_keys())
    {
        if GivenBatch::find(txn, &element.table)?.is_some_and(|given| given.header.rows > 0) {
            return Ok(Named::everything(elements.len()));
        }
    }
    search(engine, txn, &batches, elements, source, Lines::OfRows(rows))
}

fn search(
    engine: &Engine,
    txn: &Txn,
    batches: &[StandingBatch],
    elements: &[&Element],
    source: &str,
    lines: Lines,
) -> Result<Named> {
    let tables = elements
        .iter()
        .map(|element| WantedTable::new(element, Affected::All));
    let request = Request {
        model: engine.model(),
        workspace: &engine.workspace,
        journal: txn,
        batches,
        tables: &Vec::from_iter(tables),
        stream_rows: &BTreeMap::new(),
        given_positions: None,
        found_events: &[],
    };
    named_by(request, source, lines)
}

fn reach(
    txn: &Txn,
    revision: &Revision,
    revised: &[StandingBatch],
    standing: &[StandingBatch],
) -> Result<Reach> {
    let Entry { source, ldts, .. } = revision.entry;
    let mut reach = Reach::ChangedGroups;
    let mut has_only_events = revised.len() == revision.loads().count();

    for batch in revised {
        let description = match read_header(txn, batch.journal) {
            Err(error) if is_damage(&error) => return Ok(Reach::Everything),
            header => header?.description,
        };
        reach = reach.max(reach_of(batch.load, &description));
        has_only_events &= description.delivery.is_stream();
    }

    if has_only_events {
        return Ok(reach);
    }

    // Any value of a snapshot or a delta may be taken by a later "as before".
    let later = standing
        .iter()
        .filter(|batch| batch.load.source == *source && batch.load.ldts > *ldts);
    for batch in later {
        if read_header(txn, batch.journal)?
            .description
            .delivery
            .has_placeholders()
        {
            return Ok(Reach::Everything);
        }
    }
    Ok(reach)
}

/// Whether a table has had two sources, and one of them is a change stream. An event then ends rows that no
/// line of its own source names.
fn has_stream_beside_other_source<'a>(
    txn: &Txn,
    elements: &[&Element],
    batches: impl Iterator<Item = &'a StandingBatch<'a>> + Clone,
) -> Result<bool> {
    for element in elements
        .iter()
        .filter(|element| !element.stores_only_keys())
    {
        let feeds =
            |batch: &&StandingBatch| batch.tables.iter().any(|fed| fed.table == element.table);
        let feeding = batches.clone().filter(feeds);
        let sources: HashSet<_> = feeding.clone().map(|batch| &batch.load.source).collect();
        if sources.len() < 2 {
            continue;
        }

        for batch in feeding {
            let may_be_stream = match read_header(txn, batch.journal) {
                // A damaged batch may be the very one that is taken back, so it must not stop the command.
                Err(error) if is_damage(&error) => true,
                header => header?.description.delivery.is_stream(),
            };
            if may_be_stream {
                return Ok(true);
            }
        }
    }
    Ok(false)
}

fn is_damage(error: &Error) -> bool {
    matches!(error.refusal(), Some(Refusal::Damaged(_)))
}

fn reach_of(load: &Entry, description: &Description) -> Reach {
    match description.delivery {
        // A full copy resets all positions.
        _ if load.coverage.as_snapshot => Reach::Everything,
        JournalDelivery::Snapshot => Reach::ChangedGroups,
        JournalDelivery::Delta if description.order_by.is_empty() => Reach::ChangedGroups,
        JournalDelivery::Delta => Reach::NamedGroups,
        JournalDelivery::Cdc { .. } => Reach::NamedRows,
    }
}

/// Refuses a revision that may change what a later load has given, since that cannot be worked out again.
fn check_given_loads_stay(
    engine: &Engine,
    txn: &Txn,
    standing: &Standing,
    revision: &Revision,
    table: &RestatedTable,
) -> Result<()> {
    let element = table.element;
    let ledger = standing.ledger;
    let revised = Vec::from_iter(revision.loads());
    if table.groups.is_empty()
        || restatement::later_given_loads(ledger, element, &revised).is_empty()
    {
        return Ok(());
    }

    let mut loads_with_rows = HashSet::new();
    let keys = keys_of_groups(txn, element, &table.groups)?;
    for keys in in_statements(keys.as_deref()) {
        rows::loaded(txn, element, keys, |row, _| {
            loads_with_rows.insert(row.load_id);
            Ok(())
        })?;
    }

    restatement::check_given_loads_stay(engine.model(), ledger, element, &revised, |load| {
        loads_with_rows.contains(&load)
    })
}

impl Revision<'_, '_> {
    /// The withdrawn load and the arriving one.
    fn loads(&self) -> impl Iterator<Item = &Entry> {
        let arriving = Some(self.entry).filter(|entry| entry.action == Action::Load);
        self.withdrawn.into_iter().chain(arriving)
    }
}
