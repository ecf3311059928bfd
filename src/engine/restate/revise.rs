//! Restating after a batch has come late, or a load has been replaced or undone.

use std::collections::{BTreeMap, BTreeSet};

use super::replay::{Replay, TableReplay};
use super::rewind::{groups_of_load, remove_rows_of_load, rewind};
use crate::engine::effects::Effects;
use crate::engine::handle::Engine;
use crate::error::{Refusal, Result};
use crate::hash::Tally;
use crate::journal::{JournalDelivery, read_header};
use crate::ledger::{Action, Digest, Entry, JournalRef, Ledger};
use crate::model::{Element, Ident, Source};
use crate::rules::restatement::{self, Affected, Revision};
use crate::store::{Txn, positions, quarantine};
use crate::value::Ldts;

/// A change to the batches of one load date, while it is under way.
pub struct Revising<'a> {
    engine: &'a Engine,
    txn: &'a Txn,
    /// The whole ledger, before the change.
    ledger: &'a Ledger,
    ldts: Ldts,
    withdrawn: Option<&'a Entry>,
    /// The tables that the arriving batch feeds.
    fed: Vec<&'a Element>,
    /// All keys of these sources are restated.
    chained_sources: BTreeSet<String>,
    affected: BTreeMap<&'a Ident, Affected>,
    pub effects: Effects<'a>,
}

impl<'a> Revising<'a> {
    pub fn new(engine: &'a Engine, txn: &'a Txn, ledger: &'a Ledger, ldts: Ldts) -> Result<Self> {
        Ok(Revising {
            chained_sources: chained_sources(txn, ledger, ldts)?,
            engine,
            txn,
            ledger,
            ldts,
            withdrawn: None,
            fed: Vec::new(),
            affected: BTreeMap::new(),
            effects: Effects::of_restatement(engine, ledger),
        })
    }

    /// Says which source the arriving batch is of.
    pub fn expect_batch_of(&mut self, source: &Source) {
        if JournalDelivery::of(source).chains_batches(source.order.spans_batches()) {
            self.chained_sources.insert(source.name.to_string());
        }
    }

    /// Takes a load out, with all that its keys have had since.
    pub fn withdraw(&mut self, load: &'a Entry) -> Result<()> {
        self.withdrawn = Some(load);
        quarantine::remove(self.txn, load.load_id)?;
        if self.chained_sources.contains(&load.source) {
            let source = self.engine.model().source(&load.source);
            let name = source.map_or(load.source.as_str(), |source| source.first_name());
            positions::remove(self.txn, name, load.ldts)?;
        }

        // A satellite's groups are found through its link, so children go first.
        for element in self.engine.model().elements.iter().rev() {
            if !self.ledger.has_fed(load.load_id, &element.table) {
                continue;
            }
            self.effects.touch(element);

            if !restatement::keeps_keys(self.ledger, load, element) {
                let groups = groups_of_load(self.engine, self.txn, element, load.load_id)?;
                self.affect(element, groups)?;
            }
        }

        Ok(())
    }

    /// Adds the groups that an arriving batch would change in a table that it feeds.
    pub fn add_affected(&mut self, element: &'a Element, affected: Affected) -> Result<()> {
        self.fed.push(element);

        self.affect(element, affected)
    }

    /// Takes more groups of a table back to before the load date.
    fn affect(&mut self, element: &'a Element, mut groups: Affected) -> Result<()> {
        if must_restate_all(element, &self.chained_sources) {
            groups = Affected::All;
        }

        let all = self.affected.entry(&element.table).or_default();
        all.merge(groups.clone(), self.engine.most_affected());

        // A hub's or link's row is replaced when an earlier batch names its key.
        if element.stores_only_keys() || groups.is_empty() {
            return Ok(());
        }

        // Two sets may together be too many to list, and then all other keys must go back too.
        if matches!(all, Affected::All) {
            groups = Affected::All;
        }
        rewind(self.txn, element, &groups, self.ldts, &mut self.effects)
    }

    /// Removes the withdrawn load's rows from hubs and links. Until now, their satellites have needed
    /// them to find business keys.
    fn remove_withdrawn_keys(&mut self) -> Result<()> {
        let Some(load) = self.withdrawn else {
            return Ok(());
        };

        for element in &self.engine.model().elements {
            let is_removed = element.stores_only_keys()
                && self.ledger.has_fed(load.load_id, &element.table)
                && !restatement::keeps_keys(self.ledger, load, element);
            if is_removed {
                remove_rows_of_load(self.engine, self.txn, element, load, &mut self.effects)?;
            }
        }
        Ok(())
    }

    /// Writes the affected keys' history anew. `entry` is the change's own, and is not recorded yet.
    pub fn replay(&mut self, entry: &Entry, cause: &str) -> Result<()> {
        self.remove_withdrawn_keys()?;

        let model = self.engine.model();
        let ledger = self.ledger_with(entry);
        let revision = Revision {
            ldts: self.ldts,
            arriving: (entry.action == Action::Load).then_some(entry),
            withdrawn: self.withdrawn,
        };

        let mut tables = Vec::new();
        for element in &model.elements {
            let Some(affected) = self.affected.remove(&element.table) else {
                continue;
            };
            if affected.is_empty() {
                continue;
            }

            let has_lost_rows = |load| self.effects.has_lost_rows(element, load);
            let loads =
                restatement::loads_to_replay(model, &ledger, element, revision, has_lost_rows)?;
            tables.push(TableReplay {
                element,
                affected,
                loads,
            });
        }

        let replay = Replay {
            engine: self.engine,
            txn: self.txn,
            ledger: &ledger,
            tables: &tables,
            cause,
        };
        replay.run(&mut self.effects)?;

        for element in &self.fed {
            self.effects.note_fed(element, entry);
        }
        Ok(())
    }

    /// Whether a load after the arriving one has had rows in a history that was restated, or has now.
    pub fn has_touched_later_history(&self) -> bool {
        let mut histories = self
            .fed
            .iter()
            .filter(|element| !element.stores_only_keys());

        histories.any(|element| self.effects.has_changed_after(element, self.ldts))
    }

    /// The ledger as it will be, as far as the rules must know it.
    fn ledger_with(&self, entry: &Entry) -> Ledger {
        let digest = |element: &&Element| Digest {
            table: element.table.to_string(),
            load_id: entry.load_id,
            tally: Tally::default(),
        };
        let provisional = Entry {
            digests: self.fed.iter().map(digest).collect(),
            ..entry.clone()
        };

        let mut ledger = self.ledger.clone();
        ledger.extend(vec![provisional], Vec::new());
        ledger
    }
}

/// The sources with a batch at or after `ldts` whose result depends on their earlier batches.
pub fn chained_sources(txn: &Txn, ledger: &Ledger, ldts: Ldts) -> Result<BTreeSet<String>> {
    let mut chained_sources = BTreeSet::new();
    for load in ledger.standing().filter(|load| load.ldts >= ldts) {
        if !chained_sources.contains(&load.source)
            && let Some(journal) = ledger.journal(load.load_id)
            && is_chained(txn, journal)?
        {
            chained_sources.insert(load.source.clone());
        }
    }

    Ok(chained_sources)
}

pub fn must_restate_all(element: &Element, chained_sources: &BTreeSet<String>) -> bool {
    // A transactional link is rewound too, and then no longer shows its keys' driving keys.
    let has_rewound_link = element
        .parent()
        .is_some_and(|link| !link.stores_only_keys());
    let has_lost_groups = has_rewound_link && !element.driving_key().is_empty();

    let mut sources = element.sources.iter();
    let is_chained = sources.any(|own| chained_sources.contains(&**own));
    has_lost_groups || (is_chained && !element.stores_only_keys())
}

/// A damaged batch may be the very one that is taken back, so that must not fail here.
fn is_chained(txn: &Txn, journal: &JournalRef) -> Result<bool> {
    match read_header(txn, journal) {
        Ok(header) => {
            let description = header.description;
            Ok(description
                .delivery
                .chains_batches(!description.order_by.is_empty()))
        }
        Err(error) if matches!(error.refusal(), Some(Refusal::Damaged(_))) => Ok(true),
        Err(error) => Err(error),
    }
}
