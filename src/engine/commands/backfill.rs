//! Reading old files into the journal, and filling an element from that.

use std::collections::{BTreeMap, HashMap};
use std::time::Instant;

use super::load::reading_progress;
use crate::engine::delivery::Opener;
use crate::engine::effects::Effects;
use crate::engine::handle::Engine;
use crate::engine::migration;
use crate::engine::record::{commit, record};
use crate::engine::restate::{self, Fill, OldLoad};
use crate::error::{Error, ErrorKind, Refusal, Result, count};
use crate::ledger::{Action, Entry, InputRecord, JournalRef, Ledger, LoadId};
use crate::model::{Element, Ident, Model, Source};
use crate::source::location::from_folder;
use crate::source::pattern::Variables;
use crate::source::{BatchReader, DatedBatches, InputFile, InputFiles};
use crate::store::answers::checks;
use crate::store::{Txn, ledger, locks};

pub struct Backfilled {
    /// There is none if there was nothing to do.
    pub entry: Option<Entry>,
    pub notes: Vec<String>,
}

/// A load of which the journal lacks columns, or everything.
struct Gap<'a> {
    load: &'a Entry,
    /// The columns that it lacks. With `None` the load has no journal.
    columns: Option<Vec<Ident>>,
    /// The element cannot be filled without them.
    is_needed: bool,
}

/// The reading of old files, so far.
struct Reading<'a> {
    engine: &'a Engine,
    txn: &'a Txn,
    ledger: &'a Ledger,
    entry: Entry,
    /// The journal that was last written for each source.
    bases: HashMap<&'a str, JournalRef>,
    notes: Vec<String>,
}

/// All of it is one transaction, and each row gets the number of the load that brought it.
pub fn backfill(engine: &Engine, name: &str, reason: Option<&str>) -> Result<Backfilled> {
    let _span = tracing::info_span!("backfill").entered();
    let started = Instant::now();
    let model = engine.model();
    let element = model.element(name, "hub, link, satellite or reference", |_| true)?;

    // A new column changes every table that takes it.
    let mut tables = Vec::new();
    for source in &element.sources {
        tables.extend(model.tables_fed_by(model.source(source)?));
    }

    // What the journal can fill needs no files.
    let migrated = migration::migrate(engine)?;
    let txn = migration::begin(engine)?;
    locks::write(&txn, tables.iter().copied())?;

    let before = ledger::all(&txn)?;
    let whole = Fill {
        element,
        loads: before.loads_for(element).collect(),
    };
    let mut reading = Reading {
        engine,
        txn: &txn,
        ledger: &before,
        entry: restate::entry_for(&txn, Action::Backfill, &[whole], reason)?,
        bases: HashMap::new(),
        notes: [migrated.fills.done, migrated.fills.failures].concat(),
    };

    let mut gaps = gaps(engine, &txn, &before, element)?;
    reading.read_files(element, &gaps)?;
    let Reading {
        mut entry, notes, ..
    } = reading;
    gaps.retain(|gap| {
        entry
            .journal
            .iter()
            .any(|own| own.load_id == gap.load.load_id)
    });

    let mut ledger = before.clone();
    ledger.extend(vec![entry.clone()], Vec::new());
    let fills = fills(model, &ledger, element, &gaps);
    if fills.is_empty() && gaps.is_empty() {
        return Ok(Backfilled { entry: None, notes });
    }

    let mut effects = Effects::of_restatement(engine, &before, entry.load_id);
    let deletions = deletions_by_load(&txn, &fills)?;
    restate::fill(engine, &txn, &ledger, &fills, &mut effects)?;
    check_rules_were_the_same(
        model,
        &before,
        &gaps,
        &deletions,
        &deletions_by_load(&txn, &fills)?,
    )?;

    record(engine, &txn, &effects, &mut entry, started)?;
    commit(engine, txn, &entry, &tables)?;
    Ok(Backfilled {
        entry: Some(entry),
        notes,
    })
}

fn gaps<'a>(
    engine: &Engine,
    txn: &Txn,
    ledger: &'a Ledger,
    element: &'a Element,
) -> Result<Vec<Gap<'a>>> {
    let mut gaps = Vec::new();

    for load in ledger.loads_for(element) {
        let is_missed = !ledger.has_fed(load.load_id, &element.table);
        if ledger.journal(load.load_id).is_none() {
            gaps.push(Gap {
                load,
                columns: None,
                is_needed: is_missed,
            });
            continue;
        }

        let conversion = restate::conversion(engine, txn, ledger, load)?;
        let names = conversion
            .lacking
            .iter()
            .map(|&own| conversion.source.columns[own].name.clone());
        if !conversion.lacking.is_empty() {
            gaps.push(Gap {
                load,
                columns: Some(names.collect()),
                is_needed: is_missed && !conversion.lacking_in(element).is_empty(),
            });
        }
    }

    Ok(gaps)
}

impl<'a> Reading<'a> {
    fn read_files(&mut self, element: &Element, gaps: &[Gap<'a>]) -> Result<()> {
        let mut unread = Vec::new();

        // Files that hold many batches are read once for all of them.
        for gaps in
            gaps.chunk_by(|a, b| a.load.source == b.load.source && a.load.inputs == b.load.inputs)
        {
            let load_id = gaps[0].load.load_id;

            match self.txn.isolated(|| self.read_same_files(gaps)) {
                Ok(journaled) => {
                    for own in journaled {
                        self.bases.insert(&gaps[0].load.source, own.journal.clone());
                        self.entry.journal.push(own.journal);
                        self.entry.rows_quarantined += own.rows_quarantined;
                    }
                }
                Err(error) if can_do_without(gaps, &error) => unread.push((load_id, error)),
                Err(error) => {
                    return Err(error.at(format!(
                        "cannot backfill `{}` from load {load_id}",
                        element.name
                    )));
                }
            }
        }

        if let Some((load_id, error)) = unread.first() {
            let loads = count(unread.len() as u64, "load");
            self.notes.push(format!(
                "the files of {loads} were not read in; load {load_id}: {error}"
            ));
        }
        Ok(())
    }

    fn read_same_files(&self, gaps: &[Gap]) -> Result<Vec<restate::Journaled>> {
        let Reading {
            engine,
            txn,
            ledger,
            ..
        } = *self;
        let model = engine.model();
        let first = gaps[0].load;

        let mut source = model.source(&first.source)?.clone();
        if first.coverage.as_snapshot {
            source = source.for_snapshot();
        }

        let mut files = InputFiles::new();
        let variables = Variables::default();
        let opener = Opener::new(model, &source, &variables);
        for record in &first.inputs {
            files.push(reopen(&opener, model, &source, record)?);
        }

        let progress = reading_progress(engine, &source);
        let reader = BatchReader::new(model, &source, &engine.workspace, &files, &progress)
            .expecting(first.habits.clone());
        let dated = match source.ldts {
            Some(column) => Some(DatedBatches::sort(&reader, column)?),
            None => None,
        };

        let mut journaled: Vec<restate::Journaled> = Vec::new();
        for gap in gaps {
            let old = OldLoad {
                engine,
                txn,
                ledger,
                load: gap.load,
                reader: &reader,
                dated: dated.as_ref(),
            };
            let base = journaled
                .last()
                .map(|own| &own.journal)
                .or(self.bases.get(&*first.source));

            journaled.push(old.read_into_journal(self.entry.load_id, base)?);
        }
        Ok(journaled)
    }
}

/// A file that is gone or lacks the column stops nothing, if the element has had its load. A bad
/// value in a file that has the column does.
fn can_do_without(gaps: &[Gap], error: &Error) -> bool {
    let is_of_the_file =
        error.kind() == ErrorKind::Usage || matches!(error.refusal(), Some(Refusal::Unreadable(_)));

    is_of_the_file && error.sqlstate().is_none() && gaps.iter().all(|gap| !gap.is_needed)
}

/// The very file that a load has read.
fn reopen(
    opener: &Opener,
    model: &Model,
    source: &Source,
    record: &InputRecord,
) -> Result<InputFile> {
    let cannot_be_read_again = || {
        Error::unreadable(
            "it came from a query, standard input or an input that the model has lost, which \
             cannot be read again; the element starts with the next load",
        )
    };
    let input = source.inputs.position(|input| *input.name == record.input);
    let input = input.ok_or_else(cannot_be_read_again)?;
    let path = record.file.as_ref().ok_or_else(cannot_be_read_again)?;

    let file = opener.open(input, &from_folder(&model.folder, path))?;
    if Some(file.sha256()?) != record.sha256 {
        return Err(Error::unreadable(format!(
            "{} has changed since it was loaded; restore it",
            file.name
        )));
    }

    Ok(file)
}

/// The named element and its parents get the loads that they have missed. Any table gets anew the
/// loads whose journal has gained one of its columns.
fn fills<'a>(
    model: &'a Model,
    ledger: &'a Ledger,
    named: &Element,
    read: &[Gap<'a>],
) -> Vec<Fill<'a>> {
    let mut family = named.ancestors();
    family.push(named);
    let mut fills = Vec::new();

    for element in &model.elements {
        let takes_its_columns = |gap: &&Gap| {
            let is_field = |name: &Ident| element.fields.iter().any(|field| field.name == *name);

            ledger.has_fed(gap.load.load_id, &element.table)
                && gap
                    .columns
                    .as_ref()
                    .is_none_or(|columns| columns.iter().any(is_field))
        };
        let gaps = read.iter().filter(takes_its_columns);
        let loads_with_new_columns: Vec<&Entry> = gaps.map(|gap| gap.load).collect();

        let mut missed_loads: Vec<&Entry> = Vec::new();
        if family.iter().any(|own| own.table == element.table) {
            let is_of_named = |load: &&Entry| named.sources.iter().any(|own| **own == load.source);
            missed_loads.extend(ledger.missed(element).filter(is_of_named));
        }

        // A table that was not asked for is left alone if the journal lacks one of its later loads.
        let is_asked_for = !missed_loads.is_empty();
        let fill = Fill::with(
            ledger,
            element,
            [loads_with_new_columns, missed_loads].concat(),
        );
        let is_possible = !fill.loads.is_empty() && fill.unreadable_load(ledger).is_none();
        if is_asked_for || is_possible {
            fills.push(fill);
        }
    }

    fills
}

/// How many deletion rows or negative counter records each load has in each table.
type Deletions = BTreeMap<(LoadId, Ident), u64>;

fn deletions_by_load(txn: &Txn, fills: &[Fill]) -> Result<Deletions> {
    let mut deletions = Deletions::new();

    for Fill { element, .. } in fills
        .iter()
        .filter(|fill| fill.element.traits().notices_absence)
    {
        for found in checks::removals(txn, element)? {
            deletions.insert((found.load_id, element.table.clone()), found.rows);
        }
    }

    Ok(deletions)
}

/// A load of format 1 has no record of its `delivery` and `scope`, so the model's stand in. If they
/// are not the same, the load invents or forgets deletions when it counts again.
fn check_rules_were_the_same(
    model: &Model,
    ledger: &Ledger,
    read: &[Gap],
    before: &Deletions,
    after: &Deletions,
) -> Result<()> {
    for key @ (load_id, table) in before.keys().chain(after.keys()) {
        let mut unjournaled = read.iter().filter(|gap| gap.columns.is_none());
        let Some(gap) = unjournaled.find(|gap| gap.load.load_id == *load_id) else {
            continue;
        };

        // A table with a gap in its history has had wrong deletions, which the fill has corrected.
        let mut same_source = ledger
            .standing()
            .filter(|load| load.source == gap.load.source);
        let was_complete = same_source.all(|load| ledger.has_fed(load.load_id, table));

        // 0.1.0 passed over a snapshot's rows with an older `order_by`, and so may have ended other versions.
        let may_differ = model.element_of_table(table).is_some_and(|element| {
            let had_deletions = before.keys().any(|(_, own)| own == table);
            element.order().is_some() && (had_deletions || !element.driving_key().is_empty())
        });

        if was_complete && !may_differ && before.get(key) != after.get(key) {
            let why = "which has deleted other rows than it would under today's `delivery`, `scope` \
                       and `window`; backfill with the model that it was loaded by";
            return Err(Refusal::NotInJournal {
                table: table.to_string(),
                load: gap.load.describe(),
                why: why.into(),
            }
            .into());
        }
    }

    Ok(())
}
