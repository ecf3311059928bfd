//! Taking the journal's batches through the pipeline again.

use std::collections::{BTreeMap, HashMap};

use typed_index_collections::TiVec;

use crate::engine::effects::Effects;
use crate::engine::handle::Engine;
use crate::engine::pipeline::{self, Lines, LoadContext, Narrowing, Purpose};
use crate::error::{Error, Refusal, Result, list};
use crate::index::{ColumnIndex, Origin, TargetIndex};
use crate::journal::{BatchRows, Conversion, JournaledBatch, Reader, RowTest, read_header};
use crate::ledger::{Coverage, Entry, JournalRef, Ledger};
use crate::model::{Delivery, Element, Order, Source, Storage, Tie};
use crate::rules::admission::Admission;
use crate::rules::coverage::CoverageFields;
use crate::rules::grouping::Grouper;
use crate::rules::positions;
use crate::rules::restatement::Affected;
use crate::rules::routing::Route;
use crate::store::{Txn, respelled_keys};
use crate::value::Line;

/// One table's share of a restatement. Its affected rows have been removed.
pub struct TableReplay<'a> {
    pub element: &'a Element,
    pub affected: Affected,
    /// All of them are in the journal.
    pub loads: Vec<&'a Entry>,
}

pub struct Replay<'a> {
    pub engine: &'a Engine,
    pub txn: &'a Txn,
    /// It has every load that is replayed, with its journal.
    pub ledger: &'a Ledger,
    pub tables: &'a [TableReplay<'a>],
    /// What has led to the restatement, as the subject of a sentence.
    pub cause: &'a str,
}

/// One source's readers. Each keeps the chain that it has read last.
struct Readers<'a> {
    of_all_rows: Reader<'a>,
    of_affected_rows: Reader<'a>,
}

impl<'a> Replay<'a> {
    pub fn run(&self, effects: &mut Effects) -> Result<()> {
        let mut loads: BTreeMap<_, (&Entry, Vec<&TableReplay>)> = BTreeMap::new();
        for table in self.tables {
            for &load in &table.loads {
                let (_, tables) = loads
                    .entry(load.place_in_history())
                    .or_insert((load, Vec::new()));
                tables.push(table);
            }
        }

        let mut readers = HashMap::new();
        let mut narrowing = Narrowing::default();
        for (load, tables) in loads.into_values() {
            let readers = readers.entry(&load.source).or_insert_with(|| Readers {
                of_all_rows: Reader::new(self.txn, &self.engine.workspace),
                of_affected_rows: Reader::new(self.txn, &self.engine.workspace),
            });

            self.replay_load(load, &tables, readers, &mut narrowing, effects)
                .map_err(|error| self.explain(load, error))?;
        }

        Ok(())
    }

    fn replay_load(
        &self,
        load: &Entry,
        tables: &[&TableReplay],
        readers: &mut Readers,
        narrowing: &mut Narrowing,
        effects: &mut Effects,
    ) -> Result<()> {
        let _span = tracing::info_span!("replay", load = %load.load_id).entered();

        let conversion = conversion(self.engine, self.txn, self.ledger, load)?;
        let elements: Vec<&Element> = tables.iter().map(|table| table.element).collect();
        for element in &elements {
            check_can_tell_coverage(&conversion.source, element, load)?;
        }

        let route = self.route(load, &conversion, &elements);
        let batch = JournaledBatch {
            conversion: &conversion,
            rows: self.rows(&conversion, readers)?,
        };

        let context = LoadContext {
            engine: self.engine,
            txn: self.txn,
            purpose: Purpose::Replay {
                affected: &self.affected_in(&route),
                is_new_to_a_table: elements
                    .iter()
                    .any(|own| !self.ledger.has_fed(load.load_id, &own.table)),
            },
            lines: Lines::Journal(&batch),
            route: &route,
            ldts: load.ldts,
            load_id: load.load_id,
            coverage: &conversion.description.coverage,
            positions_since: positions::counted_since(self.ledger, &conversion.source, load.ldts),
        };
        pipeline::replay(&context, narrowing, effects)
    }

    fn route(&self, load: &Entry, conversion: &Conversion, chosen: &[&Element]) -> Route<'a> {
        // A link that has not had the batch gives its hubs no keys from it.
        let has_had_it = |element: &Element| self.ledger.has_fed(load.load_id, &element.table);
        let mut route =
            Route::with_parents(self.engine.model(), &conversion.source, chosen, has_had_it);

        route.feeds.retain(|feed| {
            let mut key_columns = feed.keys.iter().flat_map(|key| &key.telling_columns);
            !route.targets[feed.target].is_hub()
                || !key_columns.any(|column| conversion.lacking.contains(column))
        });
        route
    }

    /// A parent that is not restated itself takes whatever keys its children pass on.
    fn affected_in(&self, route: &Route) -> TiVec<TargetIndex, &'a Affected> {
        let affected = |element: &&Element| {
            let table = self
                .tables
                .iter()
                .find(|table| table.element.table == element.table);
            table.map_or(&Affected::All, |table| &table.affected)
        };

        route.targets.iter().map(affected).collect()
    }

    /// The batch's rows. Where it can, it leaves out those that name no affected key, so that a
    /// chain's full copy is gone through only once.
    fn rows(&self, conversion: &Conversion, readers: &mut Readers) -> Result<BatchRows> {
        let Conversion {
            source, journal, ..
        } = conversion;
        let restated = |element: &Element| {
            self.tables
                .iter()
                .find(|own| own.element.table == element.table)
        };

        // Only all of a snapshot's rows show which scopes it covers, and only all events which count.
        let needs_all = source.has_scopes() || source.stream().is_some();
        let mut tables = self.engine.model().fed_by(source).filter_map(restated);
        if needs_all || tables.any(|table| matches!(table.affected, Affected::All)) {
            return readers.of_all_rows.batch(journal);
        }

        // The test must hold for every batch of the chain, so it goes by none of their rules.
        let plain = Source {
            delivery: Delivery::Delta,
            window: None,
            order: Order::default(),
            ..source.clone()
        };
        let route = Route::direct(self.engine.model(), &plain, |element| {
            restated(element).is_some()
        });
        let affected = self.affected_in(&route);
        let no_coverage = Coverage::default();

        readers
            .of_affected_rows
            .some_of_batch(journal, || -> RowTest {
                let mut admission = Admission::new(&plain, &route, &no_coverage);
                let mut grouper = Grouper::default();
                let mut line = Line::default();
                let route = &route;
                let affected = &affected;

                Box::new(move |bytes| {
                    conversion.decode(Origin::default(), bytes, &mut line)?;
                    admission.admit(&mut line);

                    let mut keyed_rows = admission.keyed_rows(&line.row);
                    Ok(keyed_rows.any(|keyed| {
                        let group =
                            grouper.group_of(route.targets[keyed.target], keyed.key, keyed.fields);
                        affected[keyed.target].includes(&group)
                    }))
                })
            })
    }

    /// A replayed batch is not the user's input, so its bad rows are a contradiction of the cause.
    fn explain(&self, load: &Entry, error: Error) -> Error {
        let Some(Refusal::BadRows { .. }) = error.refusal() else {
            return error;
        };

        Refusal::Contradiction {
            change: self.cause.into(),
            other: load.describe(),
            why: format!("would be {error}"),
        }
        .into()
    }
}

/// How the journal of a load becomes lines of today's source. The load must have a journal.
pub fn conversion(engine: &Engine, txn: &Txn, ledger: &Ledger, load: &Entry) -> Result<Conversion> {
    let journal = ledger
        .journal(load.load_id)
        .expect("the caller has checked for a journal");
    conversion_of(engine, txn, load, journal)
}

/// The same for one version of a load's journal.
pub fn conversion_of(
    engine: &Engine,
    txn: &Txn,
    load: &Entry,
    journal: &JournalRef,
) -> Result<Conversion> {
    let model = engine.model();
    let description = read_header(txn, journal)?.description;

    let source = model.source(&load.source)?;
    let mut conversion = Conversion::new(model, source, journal, description)?;
    if !load.has_todays_keys() {
        let recorded = respelled_keys::of_source(txn, source.first_name())?.into_iter();
        conversion.respell(&Vec::from_iter(recorded.map(|record| record.column)));
    }
    Ok(conversion)
}

/// A snapshot may have had a scope or window that an element of today's model has no columns for.
fn check_can_tell_coverage(source: &Source, element: &Element, load: &Entry) -> Result<()> {
    let columns: Vec<ColumnIndex> = if source.is_snapshot() {
        if !element.traits().notices_absence || CoverageFields::of(source, element).is_some() {
            return Ok(());
        }
        source.coverage_columns().collect()
    } else {
        if element.storage() != Storage::Counters
            || source.tie(element) != Tie::Shared
            || source.stream().is_none()
        {
            return Ok(());
        }
        source.identity().to_vec()
    };

    let columns = list(columns.iter().map(|&column| &source.columns[column].name));
    Err(Refusal::NotInJournal {
        table: element.table.to_string(),
        load: load.describe(),
        why: format!(
            "which was complete only for some values of {columns}; add those columns to it"
        ),
    }
    .into())
}
