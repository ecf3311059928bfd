//! A vault in memory whose past can change. It asks history for the affected groups alone.

use std::collections::BTreeMap;

use super::memory_journal::MemoryJournal;
use crate::engine::history::{Lines, Request, StandingBatch, WantedTable, history, named_by};
use crate::engine::rows::TableRow;
use crate::hash::HashKey;
use crate::ledger::{Entry, JournalRef};
use crate::model::{Element, Model};
use crate::rules::grouping::Grouper;
use crate::rules::restatement::Affected;
use crate::rules::testing::vault::{Batch, Groups, Tables};
use crate::spill::{Workspace, each_key};
use crate::value::{Fields, Ldts};

#[derive(Clone)]
pub struct RestatingVault<'a> {
    model: &'a Model,
    workspace: &'a Workspace,
    journal: &'a MemoryJournal,
    /// The tables that the model has so far.
    elements: Vec<&'a Element>,
    loads: BTreeMap<i64, Load>,
    pub tables: BTreeMap<String, Vec<TableRow>>,
}

#[derive(Clone)]
struct Load {
    batch: Batch,
    entry: Entry,
    journal: JournalRef,
}

impl<'a> RestatingVault<'a> {
    /// With all of the model's tables but one, which can be added later.
    pub fn without(
        model: &'a Model,
        workspace: &'a Workspace,
        journal: &'a MemoryJournal,
        table: &str,
    ) -> Self {
        let elements = model.elements.iter().map(AsRef::as_ref);
        RestatingVault {
            model,
            workspace,
            journal,
            elements: elements
                .filter(|element| *element.table != *table)
                .collect(),
            loads: BTreeMap::new(),
            tables: BTreeMap::new(),
        }
    }

    /// The standing batches, in the order of their days.
    pub fn standing(&self) -> Vec<&Batch> {
        self.loads.values().map(|load| &load.batch).collect()
    }

    pub fn all_groups(&self) -> Groups {
        let tables = self
            .elements
            .iter()
            .map(|element| element.table.to_string());
        tables.map(|table| (table, Affected::All)).collect()
    }

    /// Makes `arriving` the batch of a day, or leaves the day empty. It returns `None` if that is refused.
    pub fn revised(mut self, day: i64, arriving: Option<Batch>) -> Option<Self> {
        let mut groups = self.groups_of_day(day);
        let mut revised = Vec::from_iter(self.loads.get(&day).cloned());

        if let Some(mut batch) = arriving {
            let mut earlier = Tables::new();
            for (_, load) in self.loads.range(..day) {
                load.batch
                    .write(self.model, &mut earlier, &self.all_groups())
                    .ok()?;
            }
            let changed = batch
                .accept(self.model, &mut earlier, &self.all_groups())
                .ok()?;
            for (table, changed) in changed {
                groups.entry(table).or_default().merge(changed, usize::MAX);
            }

            let nearest = self
                .loads
                .range(..=day)
                .next_back()
                .or(self.loads.first_key_value());
            let load = self.journaled(batch, nearest.map(|(_, load)| &load.journal));
            revised.push(load.clone());
            self.loads.insert(day, load);
        } else {
            self.loads.remove(&day);
        }

        // The plain loader that has found the changed groups knows no positions and no rows of a stream.
        let has_positions = |load: &Load| {
            load.batch.source.stream().is_some() || !load.batch.source.rules.order.is_empty()
        };
        if self.loads.values().chain(&revised).any(has_positions) {
            self.add_named_groups(&revised, &mut groups);
        }
        self.restate(&groups)?;
        Some(self)
    }

    /// Adds a table to the model. It returns `None` if old batches contradict it.
    pub fn with_table(mut self, table: &str) -> Option<Self> {
        self.elements.retain(|element| *element.table != *table);
        self.elements.push(self.model.element_of_table(table)?);
        self.restate(&Groups::from([(table.into(), Affected::All)]))?;
        Some(self)
    }

    /// The vault that has got the standing batches in order, each stored in full, and works out all groups.
    pub fn anew(&self) -> Option<Self> {
        let mut vault = self.clone();
        vault.tables.clear();
        for load in vault.loads.values_mut() {
            *load = self.journaled(load.batch.clone(), None);
        }
        vault.restate(&self.all_groups())?;
        Some(vault)
    }

    fn journaled(&self, batch: Batch, base: Option<&JournalRef>) -> Load {
        let journal = self
            .journal
            .record(self.model, self.workspace, &batch, base);
        let entry = Entry {
            load_id: journal.load_id,
            source: "s".into(),
            ldts: Ldts(batch.day),
            ..Entry::default()
        };
        Load {
            batch,
            entry,
            journal,
        }
    }

    fn groups_of_day(&self, day: i64) -> Groups {
        let mut groups = Groups::new();
        for (table, rows) in &self.tables {
            let element = self.model.element_of_table(table).unwrap();
            let of_table: &mut Affected = groups.entry(table.clone()).or_default();
            for row in rows.iter().filter(|row| row.technical.ldts == Ldts(day)) {
                of_table.add(group_of(element, row), usize::MAX);
            }
        }
        groups
    }

    fn add_named_groups(&self, revised: &[Load], groups: &mut Groups) {
        let tables = Vec::from_iter(
            self.elements
                .iter()
                .map(|element| WantedTable::new(element, Affected::All)),
        );
        let all = self.batches(
            self.loads
                .values()
                .chain(revised.iter().filter(|load| !self.stands(load))),
        );
        let no_rows = BTreeMap::new();
        let search = |batches, lines| {
            named_by(self.request(batches, &tables, &no_rows), "s", lines).unwrap()
        };

        let batches = self.batches(revised.iter());
        let mut named = search(&batches, Lines::All);
        let rows = named.rows.clone();
        named.merge(search(&all, Lines::OfRows(&rows)), usize::MAX);

        // A snapshot may end any group, and name it with no change.
        let has_snapshot = revised.iter().any(|load| load.batch.source.is_snapshot());
        let has_other_batch = self
            .loads
            .values()
            .any(|load| !load.batch.source.is_snapshot());
        for (element, named) in self.elements.iter().zip(named.groups) {
            let named = if has_snapshot && has_other_batch {
                Affected::All
            } else {
                named
            };
            groups
                .entry(element.table.to_string())
                .or_default()
                .merge(named, usize::MAX);
        }
    }

    fn stands(&self, load: &Load) -> bool {
        self.loads
            .values()
            .any(|standing| standing.journal == load.journal)
    }

    fn batches<'b>(&'b self, loads: impl Iterator<Item = &'b Load>) -> Vec<StandingBatch<'b>> {
        let batch = |load: &'b Load| StandingBatch {
            load: &load.entry,
            journal: &load.journal,
            tables: self.elements.clone(),
            is_new_to_a_table: false,
            respelled_columns: Vec::new(),
        };
        loads.map(batch).collect()
    }

    fn request<'b>(
        &'b self,
        batches: &'b [StandingBatch],
        tables: &'b [WantedTable],
        stream_rows: &'b BTreeMap<String, Affected>,
    ) -> Request<'b> {
        Request {
            given_positions: None,
            found_events: &[],
            model: self.model,
            workspace: self.workspace,
            journal: self.journal,
            batches,
            tables,
            stream_rows,
        }
    }

    /// Replaces the groups' rows by their history.
    fn restate(&mut self, groups: &Groups) -> Option<()> {
        let wanted = |(table, groups): (&String, &Affected)| {
            WantedTable::new(self.model.element_of_table(table).unwrap(), groups.clone())
        };
        let wanted = Vec::from_iter(groups.iter().map(wanted));
        let batches = self.batches(self.loads.values());
        let no_rows = BTreeMap::new();
        let history = history(self.request(&batches, &wanted, &no_rows)).unwrap();
        if history.contradiction().is_some() {
            return None;
        }

        let mut tables = self.tables.clone();
        for (
            WantedTable {
                element, groups, ..
            },
            new_rows,
        ) in wanted.iter().zip(&history.rows)
        {
            let rows = tables.entry(element.table.to_string()).or_default();
            rows.retain(|row| !groups.includes(&group_of(element, row)));

            each_key(new_rows, None, &mut [rows], |rows, records, _| {
                let count = if element.stores_only_keys() {
                    1
                } else {
                    records.len()
                };
                rows.extend(
                    records[..count]
                        .iter()
                        .map(|record| TableRow::read(element, record)),
                );
                Ok(())
            })
            .unwrap();
        }

        drop(history);
        self.tables = tables;
        Some(())
    }
}

fn group_of(element: &Element, row: &TableRow) -> HashKey {
    Grouper::default().group_of(element, row.technical.key, Fields::of(&row.fields))
}
