//! Making some groups of some tables equal to their history.

use std::collections::{BTreeMap, HashSet};

use super::difference::Comparison;
use super::planner::Mode;
use super::standing::Standing;
use super::stored::{
    in_statements, keys_of_groups, rows_before_load, rows_of_old_table, stored_rows,
};
use super::write::{MissingRows, TableWrite};
use crate::engine::effects::Effects;
use crate::engine::handle::Engine;
use crate::engine::history::{FoundEvents, History, Request, history};
use crate::engine::overlaps::Overlaps;
use crate::error::{Error, ErrorKind, Result};
use crate::hash::HashKey;
use crate::ledger::LoadId;
use crate::model::Element;
use crate::rules::positions::is_subject_to_order;
use crate::rules::restatement::Affected;
use crate::spill::{Partitions, Record};
use crate::store::schema::{EmptiedTable, Fate};
use crate::store::{Txn, positions, quarantine, rows};
use crate::value::packing::Unpacker;

pub struct Restatement<'r, 'a> {
    pub engine: &'a Engine,
    pub txn: &'r Txn,
    pub standing: &'r Standing<'r>,
    /// Parents stand before their children.
    pub tables: Vec<RestatedTable<'r, 'a>>,

    /// For some change streams, by their names: the rows of the source whose positions may change.
    pub stream_rows: BTreeMap<String, Affected>,
    pub found_events: Vec<FoundEvents>,
    /// What has led to the restatement, as the subject of a sentence.
    pub cause: &'r str,
}

pub struct RestatedTable<'r, 'a> {
    pub element: &'a Element,
    pub groups: Affected,

    /// See [`Standing::keeping_loads`].
    pub keeping_loads: HashSet<LoadId>,
    /// The keys that were made of erased values. None of their rows stays unless history gives it.
    pub erased_keys: Option<&'r HashSet<HashKey>>,
    /// How it is written anew, if the command is a rebuild.
    pub emptied: Option<&'r EmptiedTable>,
}

impl<'a> RestatedTable<'_, 'a> {
    pub fn new(
        engine: &Engine,
        txn: &Txn,
        standing: &Standing,
        element: &'a Element,
        groups: Affected,
    ) -> Result<Self> {
        Ok(RestatedTable {
            element,
            groups,
            keeping_loads: standing.keeping_loads(engine.model(), txn, element)?,
            erased_keys: None,
            emptied: None,
        })
    }
}

impl<'a> Restatement<'_, 'a> {
    pub fn run(&self, effects: &mut Effects<'a>) -> Result<()> {
        self.run_around(effects, || Ok(()))
    }

    /// `make_tables_anew` is called once the old rows have been kept, and before the new ones come.
    pub fn run_around(
        &self,
        effects: &mut Effects<'a>,
        make_tables_anew: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        let Restatement { engine, txn, .. } = *self;
        let stored_keys = self.stored_keys()?;

        let tables = self
            .tables
            .iter()
            .map(|table| (table.element, table.groups.clone()));
        let given = self
            .standing
            .given_history(engine, txn, tables, &self.stream_rows)?;

        let elements = Vec::from_iter(self.tables.iter().map(|table| table.element));
        let batches = self.standing.batches(engine, txn, &elements)?;
        let history = history(Request {
            model: engine.model(),
            workspace: &engine.workspace,
            journal: txn,
            batches: &batches,
            tables: &given.tables,
            given_positions: Some(&given.positions),
            found_events: &self.found_events,
            stream_rows: &self.stream_rows,
        })?;
        self.check_no_contradiction(&history)?;
        self.write(&stored_keys, &history.rows, effects, make_tables_anew)?;

        for &satellite in elements.iter().filter(|element| element.may_overlap()) {
            Overlaps {
                workspace: &engine.workspace,
                txn,
                satellite,
            }
            .refuse_any(self.cause)?;
        }

        self.replace_positions(&history)?;
        quarantine::add(txn, |store_row| {
            effects.rows_quarantined += history.set_aside_rows(store_row)?;
            Ok(())
        })
    }

    /// Removes the rows of a load that was the last to write to these tables, and that changed nothing else.
    /// The other rows are then their history, so the journal need not be read.
    pub fn take_back(&self, load: LoadId, effects: &mut Effects<'a>) -> Result<()> {
        let Restatement { engine, txn, .. } = *self;
        let stored_keys = self.stored_keys()?;

        let mut wanted_rows = Vec::new();
        for (table, keys) in self.tables.iter().zip(&stored_keys) {
            let keys = keys.as_deref();
            let rows = rows_before_load(txn, &engine.workspace, table.element, keys, load)?;
            wanted_rows.push(rows);
        }
        self.write(&stored_keys, &wanted_rows, effects, || Ok(()))
    }

    /// For each table, the hash keys that its groups have. `None` stands for all.
    fn stored_keys(&self) -> Result<Vec<Option<Vec<HashKey>>>> {
        self.tables
            .iter()
            .map(|table| keys_of_groups(self.txn, table.element, &table.groups))
            .collect()
    }

    /// Children lose their old rows before their parents do, and get their new rows after them.
    fn write(
        &self,
        stored_keys: &[Option<Vec<HashKey>>],
        wanted_rows: &[Partitions],
        effects: &mut Effects<'a>,
        make_tables_anew: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        let mut writes = Vec::new();
        for (index, table) in self.tables.iter().enumerate().rev() {
            let keys = stored_keys[index].as_deref();
            writes.push(self.remove_old_rows(table, keys, &wanted_rows[index], effects)?);
        }

        make_tables_anew()?;
        for (write, missing) in writes.into_iter().rev() {
            write.add_new_rows(missing, None, effects)?;
        }
        Ok(())
    }

    /// Refuses the restatement if an old batch would get bad rows. The message blames the cause, since the user has not
    /// just delivered that batch.
    fn check_no_contradiction(&self, history: &History) -> Result<()> {
        let Some((load, error)) = history.contradiction() else {
            return Ok(());
        };
        Err(Error::contradiction(
            self.cause,
            load.describe(),
            load.ldts.0,
            format!("would be {error}"),
        ))
    }

    /// Returns what is left to do for the table.
    fn remove_old_rows<'w>(
        &self,
        table: &RestatedTable<'_, 'a>,
        keys: Option<&[HashKey]>,
        wanted: &'w Partitions<'w>,
        effects: &Effects,
    ) -> Result<(TableWrite<'_, 'a>, MissingRows<'w, 'a>)> {
        let Restatement { engine, txn, .. } = *self;
        let element = table.element;
        let (stored, mode) = match table.emptied {
            None => (
                stored_rows(txn, &engine.workspace, element, keys)?,
                Mode::Differences,
            ),
            Some(emptied) => self.rows_before_rebuild(element, emptied)?,
        };

        let may_stay = |load, key: &HashKey| {
            table.keeping_loads.contains(&load)
                && table.erased_keys.is_none_or(|keys| !keys.contains(key))
        };
        let comparison = Comparison {
            element,
            may_stay: &may_stay,
            compares_load_ids: true,
            // Under new rules, several old keys may become one. It is then spelled as in a new vault.
            prefers_stored_row: table.emptied.is_none_or(|emptied| emptied.has_same_meaning)
                || !table.keeping_loads.is_empty(),
        };
        let write = TableWrite {
            engine,
            txn,
            element,
            mode,
            has_past: effects.restates(element),
        };
        let missing = write.remove_old_rows(comparison, wanted, &stored, effects)?;

        let is_created = table
            .emptied
            .is_some_and(|emptied| emptied.fate == Fate::Created);
        if mode == Mode::Anew && !is_created {
            rows::clear(txn, &element.table)?;
        }
        Ok((write, missing))
    }

    /// A rebuild mends a table in place, unless its columns change or its rows are too damaged to read.
    fn rows_before_rebuild(
        &self,
        element: &Element,
        emptied: &EmptiedTable,
    ) -> Result<(Partitions<'a>, Mode)> {
        let txn = self.txn;
        let workspace = &self.engine.workspace;

        if emptied.has_same_columns {
            match txn.isolated(|| stored_rows(txn, workspace, element, None)) {
                Ok(stored) if emptied.fate == Fate::Created => return Ok((stored, Mode::Anew)),
                Ok(stored) => return Ok((stored, Mode::Rebuild)),
                Err(error) if error.kind() == ErrorKind::Refused => {}
                Err(error) => return Err(error),
            }
        }
        Ok((
            rows_of_old_table(txn, workspace, &element.table, emptied.old_hk.as_ref())?,
            Mode::Anew,
        ))
    }

    fn replace_positions(&self, history: &History) -> Result<()> {
        let model = self.engine.model();
        let remove = |source: &str, table: &str, affected: &Affected| {
            let source = model.source_of_load(source);
            let keys = affected.listed();
            in_statements(keys.as_deref())
                .into_iter()
                .try_for_each(|keys| positions::remove(self.txn, source.first_name(), table, keys))
        };

        for table in self
            .tables
            .iter()
            .filter(|table| is_subject_to_order(table.element))
        {
            for source in self.standing.sources_of(&[table.element]) {
                remove(&source, &table.element.table, &table.groups)?;
            }
        }
        // The positions of a stream's rows belong to no table.
        for (source, rows) in &self.stream_rows {
            remove(source, "", rows)?;
        }

        positions::add(self.txn, |add_row| {
            let each_row = |record: Record| {
                add_row(record.hash_key(), Unpacker::new(record.body).deserialized())
            };
            history.positions.peek_all(each_row)
        })
    }
}
