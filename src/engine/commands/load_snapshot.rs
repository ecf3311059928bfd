//! What an arriving snapshot takes from the one before it.

use std::borrow::Cow;
use std::ops::Range;

use crate::engine::handle::{Engine, Strategy};
use crate::error::{Refusal, Result};
use crate::hash::Hasher;
use crate::journal::{self, Fingerprinting, Previous};
use crate::ledger::{Coverage, Entry, JournalRef, Ledger};
use crate::rules::routing::Route;
use crate::rules::scopes::{self, Scopes};
use crate::rules::shortcut::{self, Base};
use crate::rules::window;
use crate::source::BatchReader;
use crate::store::{self, Txn, ledger};
use crate::value::Ldts;

/// The search for the load that a snapshot is compared with.
pub struct BaseSearch<'a> {
    ledger: Cow<'a, Ledger>,
    /// The recorded scope of the snapshot's first line, if some load has had it.
    scope: Option<String>,
    /// The load dates that may serve.
    dates: Range<Ldts>,
    ldts: Ldts,
}

pub struct Snapshot<'a> {
    signature: String,
    prefixes_per_row: usize,
    previous: Option<Previous>,
    /// There is one if only the difference from the previous snapshot need be compared with the tables.
    base: Option<Base<'a>>,
}

impl<'a> BaseSearch<'a> {
    pub fn new(ledger: &'a Ledger, ldts: Ldts) -> Self {
        BaseSearch {
            ledger: Cow::Borrowed(ledger),
            scope: None,
            dates: Ldts::GHOST..Ldts::OPEN,
            ldts,
        }
    }

    pub fn keep_to(&mut self, dates: Range<Ldts>) {
        self.dates = dates;
    }

    /// Narrows it down to the loads that have had the scope of the reader's first line, if there are any.
    pub fn prefer_same_scope(
        &mut self,
        engine: &Engine,
        txn: &Txn,
        reader: &BatchReader,
    ) -> Result<()> {
        let source = reader.source;
        if !source.has_scopes() || self.ledger.standing().next().is_none() {
            return Ok(());
        }
        let Some(line) = reader.first_line() else {
            return Ok(());
        };

        let mut scopes = Scopes::default();
        scopes.add_line(source, &mut Hasher::default(), &line);
        scopes.add_given(source, &Coverage::default());
        let scope = scopes.recorded(source);

        if let Some(date) = ledger::last_date_of_scope(txn, source, &scope, self.ldts)? {
            if self
                .ledger
                .excerpt
                .as_ref()
                .is_some_and(|excerpt| excerpt.from > date)
            {
                self.ledger = Cow::Owned(ledger::of_source(txn, engine.model(), source, date)?);
            }
            self.scope = Some(scope);
        }
        Ok(())
    }

    /// The load whose batch is most like the snapshot: the last one up to its date, or else the first after it.
    fn nearest(&self) -> Option<(&Entry, &JournalRef)> {
        let has_scope =
            |load: &Entry| scopes::overlap(self.scope.as_deref(), load.scopes.as_deref());
        let batches = self
            .ledger
            .batches()
            .filter(|(load, _)| has_scope(load) && self.dates.contains(&load.ldts));
        let earlier = batches.clone().filter(|(load, _)| load.ldts <= self.ldts);

        earlier
            .max_by_key(|(load, _)| load.place_in_history())
            .or_else(|| batches.min_by_key(|(load, _)| load.place_in_history()))
    }
}

impl<'a> Snapshot<'a> {
    /// Returns `None` if the batch is no snapshot.
    pub fn prepare(
        engine: &Engine,
        txn: &Txn,
        search: &'a BaseSearch,
        reader: &BatchReader,
        route: &Route,
        coverage: &Coverage,
    ) -> Result<Option<Self>> {
        let source = reader.source;
        if !source.is_snapshot() {
            return Ok(None);
        }

        let mut snapshot = Snapshot {
            signature: journal::signature(engine.model(), source, route.targets.iter().copied()),
            prefixes_per_row: shortcut::tables_with_prefixes(route).len(),
            previous: None,
            base: None,
        };
        let Some((load, journal)) = search.nearest() else {
            return Ok(Some(snapshot));
        };

        match Previous::read(txn, &engine.workspace, journal, &snapshot.signature) {
            // Without the old fingerprints, today's batch is compared and stored in full.
            Err(error) if matches!(error.refusal(), Some(Refusal::Damaged(_))) => {
                reader.note(error.to_string())
            }
            outcome => snapshot.previous = outcome?,
        }

        if snapshot.previous.is_none() {
            return Ok(Some(snapshot));
        }

        let can_look_up = txn.topology.finds_key_prefixes() && engine.strategy != Strategy::Scan;
        // The base may have had rows from before its window, which it has not loaded.
        let reaches_further_back = source.window_column().is_some_and(|column| {
            window::starts_before(source.columns[column].ty, coverage, &load.coverage)
        });
        // Under `$line`, the same rows in another order are news.
        let equal_rows_are_no_news = !source.rules.as_snapshot && !source.rules.order.by_line;

        if can_look_up && equal_rows_are_no_news && !reaches_further_back {
            snapshot.base = Base::new(&search.ledger, load, source, route, search.ldts);
        }

        // Under another model, a load's scopes may have meant other rows.
        if let Some(base) = &snapshot.base
            && !store::journal::all_have_signature(txn, &base.between, &snapshot.signature)?
        {
            snapshot.base = None;
        }

        // A table's `from` may have named another source for a while.
        if snapshot.base.is_some() {
            let targets = route
                .targets
                .iter()
                .filter(|table| !table.stores_only_keys());
            let tables = targets.map(|element| &element.table);
            if ledger::has_other_feeder(txn, engine.model(), source, tables, load.ldts)? {
                snapshot.base = None;
            }
        }

        Ok(Some(snapshot))
    }

    pub fn shortcut(&self) -> Option<&Base<'a>> {
        self.base.as_ref()
    }

    pub fn fingerprinting(&self) -> Fingerprinting<'_> {
        Fingerprinting {
            signature: &self.signature,
            prefixes_per_row: self.prefixes_per_row,
            previous: self.previous.as_ref(),
        }
    }
}
