//! Taking a source's newest load back.

use std::collections::BTreeMap;
use std::time::Instant;

use super::Loader;
use super::derived::{self, Changed};
use crate::error::{Error, Result};
use crate::hash::{HashKey, Tally};
use crate::ledger::{Action, Digest, Entry, Ledger, LoadId};
use crate::model::Element;
use crate::spill::Partitions;
use crate::store::rows::{self, Removal};
use crate::store::{Encoder, Txn, ledger, locks};

/// Deletes rows, and takes them out of `tallies` under their loads' numbers. `each` sees their keys.
pub(super) fn remove(
    txn: &Txn,
    element: &Element,
    removal: Removal,
    tallies: &mut BTreeMap<(String, LoadId), Tally>,
    mut each: impl FnMut(&HashKey) -> Result<()>,
) -> Result<()> {
    let mut encoder = Encoder::new(element);
    rows::remove(txn, element, removal, |row, fields| {
        *tallies.entry((element.table.to_string(), row.load_id)).or_default() += -encoder.digest(row, fields);
        each(&row.key)
    })
}

impl Entry {
    pub(super) fn record(&mut self, tallies: BTreeMap<(String, LoadId), Tally>) {
        for ((table, load_id), tally) in tallies {
            *self.written.entry(table.clone()).or_default() += tally.rows;
            self.digests.push(Digest { table, load_id, tally });
        }
    }
}

impl Loader {
    /// The entry of a load that can be undone.
    pub fn undoable(&self, ledger: &Ledger, load: LoadId) -> Result<Entry> {
        let entry = ledger.entries.iter().find(|entry| entry.load_id == load && entry.action == Action::Load);
        let entry =
            entry.ok_or_else(|| Error::usage(format!("there is no load {load}; `rawvault loads` lists them")))?;
        if let Some(undo) = ledger.undone_by(entry) {
            return Err(Error::refused(format!("load {load} was undone already, by entry {undo}")));
        }
        let is_history = |table: &&str| {
            self.store.model.elements.iter().any(|element| *element.table == **table && !element.kind.is_set())
        };
        let own: Vec<&str> = ledger.fed(load).filter(is_history).collect();
        let builds_on = |later: &&Entry| {
            later.position > entry.position
                && (later.source == entry.source || ledger.fed(later.load_id).any(|table| own.contains(&table)))
        };
        if let Some(later) = ledger.live().rfind(builds_on) {
            return Err(Error::refused(format!(
                "load {load} is not the newest of source `{}`; undo load {} first",
                entry.source, later.load_id
            )));
        }
        match ledger.fed(load).find(|table| self.store.model.elements.iter().all(|element| *element.table != **table)) {
            Some(table) => Err(Error::usage(format!(
                "load {load} fed {table}, which the model no longer has; undo it with the model that has"
            ))),
            None => Ok(entry.clone()),
        }
    }

    /// Returns the undo's own entry.
    pub fn undo(&self, load: LoadId) -> Result<Entry> {
        let (started, model, txn) = (Instant::now(), &self.store.model, self.migrated(false)?);
        let fed: Vec<String> = ledger::all(&txn)?.fed(load).map(String::from).collect();
        let elements: Vec<&Element> = model
            .elements
            .iter()
            .map(|element| &**element)
            .filter(|element| fed.contains(&element.table.to_string()))
            .collect();
        let tables = model.with_derived(elements.iter().map(|element| &element.table));
        locks::write(&txn, tables.iter().copied())?;
        let ledger = ledger::all(&txn)?;
        let undone = self.undoable(&ledger, load)?;
        if ledger.fed(load).count() != fed.len() {
            return Err(Error::unavailable("a backfill has just changed this load; try again"));
        }
        let helpers: Vec<_> = model.helpers().filter(|helper| tables.contains(&helper.table())).collect();
        let before = helpers.iter().map(|&helper| derived::due(&txn, helper)).collect::<Result<Vec<_>>>()?;
        let Entry { source, ldts, rsrc, .. } = undone.clone();
        let (load_id, started_at) = (ledger::next_id(&txn)?, txn.clock()?);
        let mut entry = Entry {
            load_id,
            action: Action::Undo,
            undoes: Some(load),
            source,
            ldts,
            rsrc,
            started_at,
            ..Entry::default()
        };

        let (mut tallies, mut keys) = (BTreeMap::new(), Vec::new());
        for &element in
            elements.iter().filter(|element| !(element.kind.is_set() && ledger.is_relied_on(&undone, &element.table)))
        {
            let removed = Partitions::new(&self.workspace, 1);
            let mut writer = removed.writer();
            remove(&txn, element, Removal::Load(load), &mut tallies, |key| {
                if element.kind.is_versioned() { writer.push(key, |_| ()) } else { Ok(()) }
            })?;
            writer.finish()?;
            if element.end_date {
                removed.peek_keys(|record| HashKey(*record.key), |keys| rows::reopen(&txn, element, keys))?;
            }
            keys.push((&element.table, removed));
        }
        self.keep_dimensions_up(
            &txn,
            &keys.iter().map(|(table, keys)| Changed { table, rows: 0, keys: Some(keys) }).collect::<Vec<_>>(),
        )?;
        ledger::release_quarantine(&txn, load)?;
        entry.record(tallies);
        entry.duration_ms = started.elapsed().as_millis() as u64;
        ledger::append(&txn, &mut entry)?;
        for (&helper, before) in helpers.iter().zip(&before) {
            derived::shift(&txn, helper, before, &derived::due(&txn, helper)?, Some(ldts))?;
        }
        self.commit(txn, &entry, &tables).map(|()| entry)
    }
}
