//! Which loads a rebuilt table keeps, and what it may not lose unless the user allows that.

use std::collections::HashSet;

use crate::engine::restate::{self, Fill, Rewriting, conversion, upgrade};
use crate::engine::{Engine, outdated_keys};
use crate::error::{Error, Refusal, Result, list};
use crate::journal::given::{GivenBatch, name_of_stream};
use crate::ledger::{Entry, Ledger, LoadId};
use crate::model::Element;
use crate::rules::restatement::{check_follows_import, not_in_journal};
use crate::store::Txn;
use crate::store::schema::{EmptiedTable, Fate};

pub struct Losses<'a> {
    pub engine: &'a Engine,
    pub txn: &'a Txn,
    /// Parents stand before their children.
    pub tables: &'a [(&'a Element, &'a EmptiedTable)],
    pub are_allowed: bool,
    /// Hubs are rebuilt only to lose a derived source's keys, so those of former sources stay.
    pub keeps_former_keys: bool,
}

impl<'a> Losses<'a> {
    /// Reads the files of the loads whose batches lack a key column, or a spelling that a new type needs.
    pub fn read_files_again(&self, ledger: &Ledger, entry: &mut Entry) -> Result<()> {
        let mut loads = Vec::new();
        let mut needs = Vec::new();

        for (load, _) in ledger.batches() {
            if let Some(need) = self.need_of(ledger, load)? {
                loads.push(load);
                needs.push((load, need));
            }
        }

        for (load_id, error) in
            restate::read_old_files(self.engine, self.txn, ledger, &loads, entry)?
        {
            let Some((load, (element, column))) =
                needs.iter().find(|(load, _)| load.load_id == load_id)
            else {
                continue;
            };
            let why = format!(
                "whose journal lacks `{column}` as the model reads it now, and whose files cannot give that: {error}"
            );
            self.check_is_allowed(element, load, &why)?;
        }
        Ok(())
    }

    /// A table that cannot follow the model, and a column that it needs from the load's files.
    fn need_of(&self, ledger: &Ledger, load: &Entry) -> Result<Option<(&'a Element, String)>> {
        let cannot_follow = |(element, emptied): &&(&Element, &EmptiedTable)| {
            emptied.fate != Fate::Kept && is_of_its_sources(load, element)
        };
        let mut tables = self.tables.iter().filter(cannot_follow).peekable();
        if tables.peek().is_none() {
            return Ok(None);
        }

        let conversion = conversion(self.engine, self.txn, ledger, load)?;
        Ok(tables.find_map(|&(element, _)| {
            let doubtful = conversion.taken_by(element, &conversion.doubtful);
            let column = conversion
                .lacking_key(element)
                .or(doubtful.first().map(|column| &column.name))?;
            Some((element, column.to_string()))
        }))
    }

    /// Each table with the loads that it is written from. Its given history is brought in line with those.
    pub fn fills(&self, ledger: &'a Ledger) -> Result<Vec<Fill<'a>>> {
        let mut fills: Vec<Fill> = Vec::new();

        // Children come first, since a parent must keep each load that they keep.
        for &(element, emptied) in self.tables.iter().rev() {
            let given = GivenBatch::find(self.txn, &element.table)?;
            let mut loads = Vec::new();

            // Beside a former source's versions, the table gets none from the same time of today's source.
            let due: HashSet<LoadId> = ledger.loads_due(element).map(|load| load.load_id).collect();
            let is_from_before = |load: &Entry| {
                !self.are_allowed
                    && is_of_its_sources(load, element)
                    && !due.contains(&load.load_id)
            };

            for load in ledger.standing().filter(|load| !is_from_before(load)) {
                if self.wants(ledger, load, element, &fills)
                    && self.can_give(ledger, load, element, emptied, given.as_ref())?
                {
                    loads.push(load);
                }
            }
            loads.sort_by_key(|load| load.place_in_history());

            if let Some(import) = loads
                .iter()
                .find(|load| load.is_import_into(&element.table))
            {
                let mut batches = loads.iter().filter(|load| load.imported.is_none());
                batches
                    .try_for_each(|load| check_follows_import(import, &element.table, load.ldts))?;
            }

            let fill = Fill { element, loads };
            self.check_is_no_rename(ledger, &fill, emptied)?;
            self.rewrite_given(ledger, &fill, emptied, given.as_ref())?;
            fills.insert(0, fill);
        }
        Ok(fills)
    }

    /// Whether the table should get a load. A former source's versions stay unless losses are allowed, and a hub or
    /// link keeps the loads that its children keep.
    fn wants(
        &self,
        ledger: &Ledger,
        load: &Entry,
        element: &Element,
        later_fills: &[Fill],
    ) -> bool {
        let has_fed = ledger.has_fed(load.load_id, &element.table);
        if is_of_its_sources(load, element) || load.is_import_into(&element.table) {
            return has_fed || !ledger.is_given(load);
        }

        let is_needed_by = |child: &Fill| {
            child
                .element
                .ancestors()
                .iter()
                .any(|parent| parent.table == element.table)
                && child.loads.iter().any(|kept| kept.load_id == load.load_id)
        };
        let stays = if element.stores_only_keys() {
            self.keeps_former_keys || later_fills.iter().any(is_needed_by)
        } else {
            !self.are_allowed
        };
        has_fed && stays
    }

    /// Whether the journal can give a load's rows to the table. If not, that is a loss.
    fn can_give(
        &self,
        ledger: &Ledger,
        load: &Entry,
        element: &Element,
        emptied: &EmptiedTable,
        given: Option<&GivenBatch>,
    ) -> Result<bool> {
        if ledger.is_given(load) {
            let fits = self.keeps_meaning(element, emptied)
                && upgrade::pending(ledger, given, &[load]).is_empty()
                && !self.has_old_keys(ledger, load);

            if !fits && !self.are_allowed {
                return Err(not_in_journal(ledger, load, element));
            }
            return Ok(fits);
        }

        let conversion = conversion(self.engine, self.txn, ledger, load)?;
        let Some(column) = conversion.lacking_key(element) else {
            return Ok(true);
        };

        if ledger.has_fed(load.load_id, &element.table) {
            self.check_is_allowed(
                element,
                load,
                &format!("whose journal lacks the key column `{column}`"),
            )?;
        }
        Ok(false)
    }

    /// Whether the table and all rebuilt tables above it work their keys and values out as before.
    fn keeps_meaning(&self, element: &Element, emptied: &EmptiedTable) -> bool {
        let ancestors = element.ancestors();
        let mut above = self
            .tables
            .iter()
            .filter(|(other, _)| ancestors.iter().any(|parent| parent.table == other.table));

        emptied.has_same_meaning && above.all(|(_, emptied)| emptied.has_same_meaning)
    }

    /// Whether the load's source has keys in an outdated spelling, which given rows would keep.
    fn has_old_keys(&self, ledger: &Ledger, load: &Entry) -> bool {
        let source = self.engine.model().source(&load.source);
        source.is_ok_and(|source| {
            outdated_keys::check(self.engine, self.txn, ledger, source).is_err()
        })
    }

    /// Refuses to drop a column while adding one that no old batch has, since that is most likely a rename.
    fn check_is_no_rename(
        &self,
        ledger: &Ledger,
        Fill { element, loads }: &Fill,
        emptied: &EmptiedTable,
    ) -> Result<()> {
        let Some(oldest) = loads.iter().find(|load| is_of_its_sources(load, element)) else {
            return Ok(());
        };
        if self.are_allowed || emptied.lost_columns.is_empty() {
            return Ok(());
        }

        let mut empty = emptied.gained_columns.clone();
        if !ledger.is_given(oldest) {
            let conversion = conversion(self.engine, self.txn, ledger, oldest)?;
            let lacking = conversion.taken_by(element, &conversion.lacking);
            empty.retain(|name| lacking.iter().any(|column| *column.name == **name));
        }

        match empty.first() {
            None => Ok(()),
            Some(gained) => Err(Error::usage(format!(
                "{} would lose {}, and `{gained}` would be NULL for old batches. If that is a rename, give the column \
                 `was: {}`; if not, rebuild with --allow-loss",
                element.table,
                list(emptied.lost_columns.iter().map(|name| format!("`{name}`"))),
                emptied.lost_columns[0]
            ))),
        }
    }

    /// Stores the table's given history anew, without the rows of the loads that the table loses.
    fn rewrite_given(
        &self,
        ledger: &Ledger,
        Fill { element, loads }: &Fill,
        emptied: &EmptiedTable,
        given: Option<&GivenBatch>,
    ) -> Result<()> {
        let keeps_meaning = self.keeps_meaning(element, emptied);
        if !keeps_meaning {
            self.check_purge_has_kept_nothing(ledger, element, loads, given)?;
        }
        if given.is_none() {
            return Ok(());
        }

        let stays = |id: LoadId| {
            let gives_rows = loads
                .iter()
                .any(|load| load.load_id == id && ledger.has_given_rows(load));
            keeps_meaning && (gives_rows || ledger.is_undone_import(id))
        };
        let rewriting = Rewriting {
            element,
            keeps_load: &stays,
            keeps_position: &|_| keeps_meaning,
        };
        rewriting.run(self.engine, self.txn, |_| {
            emptied.fate != Fate::Kept && !emptied.has_same_columns
        })
    }

    /// The rows and positions that a purge has kept cannot be hashed anew.
    fn check_purge_has_kept_nothing(
        &self,
        ledger: &Ledger,
        element: &Element,
        loads: &[&Entry],
        given: Option<&GivenBatch>,
    ) -> Result<()> {
        let has_positions = |given: &GivenBatch| given.header.positions > 0;

        for load in loads.iter().filter(|load| ledger.is_before_purge(load)) {
            let stream = name_of_stream(&self.engine.model().source_of_load(&load.source));
            let of_stream = GivenBatch::find(self.txn, &stream)?;

            if given.is_some_and(|given| given.header.rows > 0) {
                self.check_is_allowed(
                    element,
                    load,
                    "of which a purge has kept some rows only as the table had them",
                )?;
            }
            if given.into_iter().chain(&of_stream).any(has_positions) {
                let why = "of whose deleted keys a purge has kept only hashes, so that a stale event could bring one back";
                self.check_is_allowed(element, load, why)?;
            }
        }

        Ok(())
    }

    fn check_is_allowed(&self, element: &Element, load: &Entry, why: &str) -> Result<()> {
        if self.are_allowed {
            return Ok(());
        }

        let why =
            format!("{why}; change the model back, or rebuild with --allow-loss to do without");
        Err(Refusal::NotInJournal {
            table: element.table.to_string(),
            load: load.describe(),
            why,
        }
        .into())
    }
}

fn is_of_its_sources(load: &Entry, element: &Element) -> bool {
    element.sources.iter().any(|source| **source == load.source)
}
