//! A vault in memory whose past can change. It restates as the engine does: it finds the affected
//! groups, rewinds them, and replays the batches that the rules name.

use std::collections::BTreeMap;

use super::vault::{Batch, Groups, TableRow, Tables, all_groups, group_of};
use crate::ledger::{Action, Digest, Entry, JournalRef, Ledger, LoadId};
use crate::model::{Element, Model};
use crate::rules::restatement::{self, Affected, Revision};
use crate::value::Ldts;

#[derive(Clone)]
pub struct RestatingVault<'a> {
    model: &'a Model,
    pub tables: Tables,
    /// The tables that the model has so far.
    present: Groups,
    ledger: Ledger,
    journal: BTreeMap<LoadId, Batch>,
}

impl<'a> RestatingVault<'a> {
    /// With all of the model's tables but one, which can be added later.
    pub fn without(model: &'a Model, table: &str) -> Self {
        let mut present = all_groups(model);
        present.remove(table);

        RestatingVault {
            model,
            tables: Tables::new(),
            present,
            ledger: Ledger::default(),
            journal: BTreeMap::new(),
        }
    }

    /// The standing batches, in the order of their days.
    pub fn standing(&self) -> Vec<&Batch> {
        let loads = self.ledger.standing();
        let mut batches: Vec<&Batch> = loads.map(|load| &self.journal[&load.load_id]).collect();

        batches.sort_by_key(|batch| batch.day);
        batches
    }

    /// Makes `arriving` the batch of a day, or leaves the day empty. It returns `None` if that is
    /// refused.
    pub fn revised(mut self, day: i64, arriving: Option<Batch>) -> Option<Self> {
        let ldts = Ldts(day);
        let withdrawn = self
            .ledger
            .standing()
            .find(|load| load.ldts == ldts)
            .cloned();
        let mut entry = self.new_entry(Action::Undo, ldts);
        entry.undoes = withdrawn.as_ref().map(|load| load.load_id);

        let mut affected = self.groups_of_day(day);
        let rows_before = self.tables.clone();
        self.rewind(&affected, day);

        if let Some(mut batch) = arriving {
            let changed = batch
                .accept(self.model, &mut self.as_of(day), &self.present)
                .ok()?;
            self.rewind(&changed, day);

            for (table, groups) in changed {
                affected.entry(table).or_default().merge(groups, usize::MAX);
            }
            self.journal_batch(batch, &mut entry);
        }
        self.ledger.extend(vec![entry.clone()], Vec::new());

        let revision = Revision {
            ldts,
            arriving: (entry.action == Action::Load).then_some(&entry),
            withdrawn: withdrawn.as_ref(),
        };
        for (table, groups) in affected {
            let loads = self.loads_to_replay(&table, revision, &rows_before);
            self.replay(&loads, Groups::from([(table, groups)]))?;
        }
        Some(self)
    }

    /// Adds a table to the model. It returns `None` if old batches contradict it.
    pub fn with_table(mut self, table: &str) -> Option<Self> {
        let missed = restatement::loads_to_catch_up(&self.ledger, self.element(table));
        let mut loads: Vec<LoadId> = missed.iter().map(|load| load.load_id).collect();
        loads.sort_by_key(|load| self.journal[load].day);

        self.present.insert(table.into(), Affected::All);
        self.replay(&loads, Groups::from([(table.into(), Affected::All)]))?;

        let mut entry = self.new_entry(Action::Backfill, Ldts(0));
        entry.digests = loads.iter().map(|&load| fed(table, load)).collect();
        self.ledger.extend(vec![entry], Vec::new());
        Some(self)
    }

    fn element(&self, table: &str) -> &'a Element {
        self.model.element_of_table(table).unwrap()
    }

    fn new_entry(&self, action: Action, ldts: Ldts) -> Entry {
        let number = self.ledger.entries.len() as i64 + 1;

        Entry {
            load_id: LoadId(number),
            position: number,
            action,
            source: "s".into(),
            ldts,
            ..Entry::default()
        }
    }

    fn journal_batch(&mut self, batch: Batch, entry: &mut Entry) {
        let load_id = entry.load_id;

        entry.action = Action::Load;
        entry.digests = self
            .present
            .keys()
            .map(|table| fed(table, load_id))
            .collect();
        entry.journal.push(JournalRef {
            load_id,
            written_by: load_id,
            sha256: String::new(),
        });
        self.journal.insert(load_id, batch);
    }

    fn groups_of_day(&self, day: i64) -> Groups {
        let mut groups = Groups::new();

        for (table, rows) in &self.tables {
            for row in rows.iter().filter(|row| row.day == day) {
                let group = group_of(self.element(table), row);
                groups
                    .entry(table.clone())
                    .or_default()
                    .add(group, usize::MAX);
            }
        }
        groups
    }

    /// What a batch of this day is judged against. A key's only row counts whatever its day.
    fn as_of(&self, day: i64) -> Tables {
        let mut tables = self.tables.clone();

        for (table, rows) in &mut tables {
            rows.retain(|row| row.day < day || self.element(table).stores_only_keys());
        }
        tables
    }

    fn rewind(&mut self, affected: &Groups, day: i64) {
        for (table, groups) in affected {
            let element = self.element(table);
            let rows = self.tables.entry(table.clone()).or_default();

            rows.retain(|row| {
                let stays = row.day < day || (element.stores_only_keys() && row.day > day);
                stays || !groups.includes(&group_of(element, row))
            });
            reopen(rows);
        }
    }

    fn loads_to_replay(&self, table: &str, revision: Revision, before: &Tables) -> Vec<LoadId> {
        let has_lost_rows = |load: LoadId| {
            let rows_of_load = |tables: &Tables| {
                let rows = tables.get(table).into_iter().flatten();
                rows.filter(|row| row.day == self.journal[&load].day)
                    .count()
            };
            rows_of_load(&self.tables) < rows_of_load(before)
        };

        let element = self.element(table);
        let loads = restatement::loads_to_replay(
            self.model,
            &self.ledger,
            element,
            revision,
            has_lost_rows,
        );
        loads.unwrap().iter().map(|load| load.load_id).collect()
    }

    fn replay(&mut self, loads: &[LoadId], groups: Groups) -> Option<()> {
        for load in loads {
            let outcome = self.journal[load]
                .write(self.model, &mut self.tables, &groups)
                .ok()?;

            if !outcome.conflicts.is_empty() {
                return None;
            }
        }
        Some(())
    }
}

fn fed(table: &str, load_id: LoadId) -> Digest {
    Digest {
        table: table.into(),
        load_id,
        tally: Default::default(),
    }
}

/// Takes the end date from each row that has lost its successor.
fn reopen(rows: &mut [TableRow]) {
    let versions: Vec<_> = rows.iter().map(|row| (row.key, row.day, row.seq)).collect();

    for row in rows {
        let is_later = |&(key, day, seq): &_| key == row.key && (day, seq) > (row.day, row.seq);
        row.is_ended &= versions.iter().any(is_later);
    }
}
