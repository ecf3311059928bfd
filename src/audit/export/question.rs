//! Which rows and columns to export, and in which order.

use super::filter::Filter;
use super::from_tables;
use super::row_sorter::RowSorter;
use crate::answer::{Answer, Heading};
use crate::audit::arguments::note_undecided;
use crate::audit::basis::Basis;
use crate::audit::erased;
use crate::audit::known_at::View;
use crate::engine::Engine;
use crate::engine::restate::conversion;
use crate::engine::source_state::tables::{Untracked, default_columns};
use crate::engine::source_state::{SourceState, check_was_the_same};
use crate::error::{Error, Refusal, Result, list, suggest};
use crate::index::ColumnIndex;
use crate::ledger::{Action, Entry, LoadId};
use crate::model::{Model, Source};
use crate::rules::restatement::incompleteness;
use crate::spill::Sorter;
use crate::value::{Ldts, Row};

/// The question of [`Vault::export_into`](crate::Vault::export_into).
#[derive(Clone, Debug)]
#[must_use]
pub struct Export {
    source: String,
    as_of: Option<Ldts>,
    columns: Vec<String>,
    conditions: Vec<String>,
    known_at: Option<LoadId>,
}

impl Export {
    /// This source's rows as they are now.
    pub fn of(source: &str) -> Export {
        Export {
            source: source.into(),
            as_of: None,
            columns: Vec::new(),
            conditions: Vec::new(),
            known_at: None,
        }
    }

    /// Gives the rows as they were at this instant.
    pub fn as_of(mut self, instant: impl Into<Option<Ldts>>) -> Export {
        self.as_of = instant.into();
        self
    }

    /// Answers as the vault did right after this entry of the ledger.
    pub fn known_at(mut self, entry: impl Into<Option<i64>>) -> Export {
        self.known_at = entry.into().map(LoadId);
        self
    }

    /// Adds a column to give. With none, all are given but those that only tell how a row was
    /// delivered.
    pub fn column(mut self, name: &str) -> Export {
        self.columns.push(name.into());
        self
    }

    /// Gives only the rows that meet this condition, such as `posted <= '2024-01-31'`.
    pub fn filter(mut self, condition: &str) -> Export {
        self.conditions.push(condition.into());
        self
    }
}

pub fn export(engine: &Engine, question: &Export, out: &mut dyn Answer) -> Result<()> {
    let model = engine.model();
    let source = model.source(&question.source)?;
    let (mut columns, untracked) = if question.columns.is_empty() {
        (default_columns(model, source), Untracked::Ignored)
    } else {
        (named_columns(source, &question.columns)?, Untracked::Used)
    };
    let heading = |&column: &ColumnIndex| {
        Heading::new(&source.columns[column].name, source.columns[column].ty)
    };
    let headings: Vec<Heading> = columns.iter().map(heading).collect();

    let filter = Filter::new(source, &question.conditions, &mut columns)?;

    let view = View::open(&engine.store, question.known_at)?;
    view.check_instants([question.as_of])?;
    view.check_has_old_rows(model.fed_by(source))?;
    check_keys_are_the_same(model, source, &view)?;
    if !view.later_entries.is_empty() {
        check_was_the_same(model, source, &view.ledger)?;
    }
    let basis = Basis::of_source(&view.ledger, &source.name);
    let mut loads = Vec::from_iter(basis.loads());
    loads.retain(|load| question.as_of.is_none_or(|at| load.ldts <= at));

    out.note(basis.note(question.as_of));
    let elements = Vec::from_iter(model.fed_by(source).filter(|element| !element.is_hub()));
    view.note_derived_sources(model, &elements, out)?;
    for element in model.fed_by(source) {
        if let Some(import) = view.ledger.import_into(&element.table) {
            out.note(format!(
                "the rows that {} has from {} are in no batch, and are left out",
                element.table,
                import.describe()
            ));
        }
    }

    // Read the rows from the journal, and sort them by their columns.
    let journal = SourceState::new(engine, &view.txn, &view.ledger, source, &columns);
    let sorter = Sorter::new(&engine.workspace);
    let mut writers =
        Vec::from_iter((0..engine.workspace.threads).map(|_| RowSorter::new(&sorter, &headings)));
    let is_journaled = journal.read(&loads, &mut writers, |writer, row| {
        if row.quarantined.is_some() || !filter.takes(row.values, 1)? {
            return Ok(());
        }
        writer.push(row.values)
    })?;
    writers.into_iter().try_for_each(RowSorter::finish)?;

    let all_entries = view.ledger.entries.iter().chain(&view.later_entries);
    for note in erased::notes_on_source(source, all_entries) {
        out.note(note);
    }

    // If a load is older than the journal, the rows are put together from the tables.
    if !is_journaled {
        let query = from_tables::query(model, &view, source, &columns, untracked, question.as_of)?;
        out.begin(&headings)?;

        query.read(view.sight(), |row| {
            if !filter.takes(row.values, row.times.unsigned_abs())? {
                return Ok(());
            }
            let shown: Row = row.values.iter().take(headings.len()).collect();

            for _ in 0..row.times {
                out.row(&shown)?;
            }
            Ok(())
        })?;
        note_undecided(filter.undecided_rows(), out);
        return Ok(());
    }

    for note in notes(engine, &view, source, &columns, &loads)? {
        out.note(note);
    }
    note_undecided(filter.undecided_rows(), out);
    out.begin(&headings)?;
    let mut row = Row::default();
    sorter.groups(|records| {
        for record in records {
            row.unpack(&record.body);
            out.row(&row)?;
        }
        Ok(())
    })
}

/// Only today's model says which of several batches' rows are versions of one row.
fn check_keys_are_the_same(model: &Model, source: &Source, view: &View) -> Result<()> {
    let is_fed = |table: &str| model.fed_by(source).any(|element| *element.table == *table);
    let has_rebuilt = |entry: &&Entry| {
        entry.action == Action::Rebuild
            && entry
                .restated
                .iter()
                .any(|restated| is_fed(&restated.table))
    };

    match view.later_entries.iter().rfind(has_rebuilt) {
        Some(Entry { load_id, .. }) if !source.is_full_snapshot() => {
            Err(Refusal::Unanswerable(format!(
                "entry {load_id} has rebuilt the tables of `{}`, perhaps with other keys, so its \
                 rows before that cannot be put together; give --known-at {load_id} or a later one",
                source.name
            ))
            .into())
        }
        _ => Ok(()),
    }
}

/// What the rows, or the source's tables, are missing.
fn notes(
    engine: &Engine,
    view: &View,
    source: &Source,
    columns: &[ColumnIndex],
    loads: &[&Entry],
) -> Result<Vec<String>> {
    let mut notes = Vec::new();
    if view.later_entries.is_empty() {
        let elements = engine.model().fed_by(source);
        notes.extend(elements.filter_map(|element| incompleteness(&view.ledger, element)));
    }

    // A full snapshot's rows are all of its newest load. Others may be as old as its first.
    let oldest = if source.is_full_snapshot() {
        loads.last()
    } else {
        loads.first()
    };
    if let Some(load) = oldest.filter(|load| !view.ledger.is_given(load)) {
        let mut lacking = conversion(engine, &view.txn, &view.ledger, load)?.lacking;
        lacking.retain(|column| columns.contains(column));

        if !lacking.is_empty() {
            let remedy = if view.ledger.can_be_read_again(load) {
                "; if the old files have more, `rawvault run --backfill NAME` reads it in"
            } else {
                ""
            };
            let name = |&column: &ColumnIndex| format!("`{}`", source.columns[column].name);
            let names = list(lacking.iter().map(name));
            notes.push(format!(
                "rows that were loaded before the source had {names} are NULL there{remedy}"
            ));
        }
    }

    Ok(notes)
}

fn named_columns(source: &Source, names: &[String]) -> Result<Vec<ColumnIndex>> {
    let mut columns = Vec::new();

    for name in names {
        let Some(column) = source.column(name.trim()) else {
            let advice = suggest(name, source.columns.iter().map(|column| &column.name));
            return Err(Error::usage(format!(
                "source `{}` has no column `{name}`; {advice}",
                source.name
            )));
        };
        columns.push(column);
    }

    Ok(columns)
}
