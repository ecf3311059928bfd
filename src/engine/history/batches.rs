//! What the steps of history must know of each batch. Batches that were loaded alike share their rules.

use std::collections::HashMap;
use std::sync::Arc;

use typed_index_collections::TiVec;

use super::request::{Request, StandingBatch, TableIndex};
use crate::engine::rows::{Stamp, TableRow};
use crate::error::{Refusal, Result, list};
use crate::hash::HashKey;
use crate::index::{BatchIndex, ColumnIndex, TargetIndex};
use crate::journal::{Conversion, Lineage, SharedRow};
use crate::ledger::{Coverage, Entry, LoadId};
use crate::model::{Element, Source, Storage, Tie};
use crate::rules::admission::Admission;
use crate::rules::coverage::CoverageFields;
use crate::rules::routing::Route;
use crate::rules::{cdc, positions};
use crate::spill::Record;
use crate::store::positions::PositionRow;
use crate::value::packing::Unpacker;
use crate::value::{Ldts, Line, Unreadable};

/// A place in [`Batches::rules`].
pub type RulesIndex = usize;

pub struct Batches<'a> {
    pub request: Request<'a>,
    pub lineage: Lineage<'a>,
    pub list: Vec<Batch<'a>>,
    pub rules: Vec<Rules<'a>>,
    /// The load has already checked each row against its window, so admission needs none.
    pub no_window: Coverage,
}

pub struct Batch<'a> {
    pub load: &'a Entry,
    pub rules: RulesIndex,
    coverage: Coverage,
    /// The batch of the same source before it.
    pub previous: Option<BatchIndex>,
    /// Since the `previous` one, a batch of another source has had a word on one of its tables.
    pub follows_other_source: bool,
    /// The positions of loads before this date have been reset.
    pub positions_since: Ldts,
}

pub struct Rules<'a> {
    pub conversion: Conversion,
    /// The route to the wanted tables that these batches feed.
    pub route: Route<'a>,
    pub targets: TiVec<TargetIndex, TableRules>,
    /// Only positions with the same text here can be compared.
    pub ordered_by: Arc<str>,
    /// The columns that tell the source's rows apart, for each way in which its streams have done that.
    pub identities: Vec<Vec<ColumnIndex>>,
    needed_columns: Vec<ColumnIndex>,
}

/// What batches of some rules mean to one table.
pub struct TableRules {
    pub table: TableIndex,
    pub tie: Tie,
    /// A snapshot ends the table's rows that it covers by these fields, and lacks.
    pub coverage_fields: Option<CoverageFields>,
    pub is_covered_by_events: bool,
    pub keeps_positions: bool,
}

impl<'a> Batches<'a> {
    pub fn new(request: Request<'a>) -> Result<Self> {
        let journals = request.batches.iter().map(|batch| batch.journal);
        let mut batches = Batches {
            lineage: Lineage::new(request.journal, request.workspace, journals)?,
            request,
            list: Vec::new(),
            rules: Vec::new(),
            no_window: Coverage::default(),
        };

        let mut known_rules = HashMap::new();
        let mut last_of_source = HashMap::new();
        let mut last_source_of_table = HashMap::new();
        for (index, standing) in request.batches.iter().enumerate() {
            let load = standing.load;
            let description = batches.lineage.description(index);
            let tables = Vec::from_iter(standing.tables.iter().map(|element| &element.table));
            let likeness = (
                &load.source,
                description.rules(),
                tables,
                &standing.respelled_columns,
            );

            let rules = *known_rules.entry(likeness).or_insert(batches.rules.len());
            if rules == batches.rules.len() {
                batches.rules.push(batches.rules_of(index, standing)?);
            }

            let previous = last_of_source.insert(&load.source, index);
            let last_reset = previous.map_or(Ldts::GHOST, |previous| {
                batches.list[previous].positions_since
            });

            let mut follows_other_source = false;
            for element in &standing.tables {
                let last_source = last_source_of_table.insert(&element.table, &load.source);
                let is_other = last_source.is_some_and(|source| *source != load.source);
                follows_other_source |= is_other && !element.stores_only_keys();
            }

            let stored_coverage = &batches.lineage.description(index).coverage;
            let conversion = &batches.rules[rules].conversion;
            batches.list.push(Batch {
                load,
                rules,
                coverage: conversion.coverage_of(load.load_id, stored_coverage)?,
                previous,
                follows_other_source,
                positions_since: if load.coverage.as_snapshot {
                    load.ldts
                } else {
                    last_reset
                },
            });
        }

        batches.find_identities();
        Ok(batches)
    }

    fn rules_of(&self, index: BatchIndex, standing: &StandingBatch<'a>) -> Result<Rules<'a>> {
        let Request { model, tables, .. } = self.request;
        let description = self.lineage.description(index).clone();
        let today = model.source_of_load(&standing.load.source);
        let mut conversion = Conversion::new(model, &today, standing.journal, description)?;

        // The batch may have fed tables that its source no longer does.
        for element in &standing.tables {
            conversion.source.mark_key_of(element);
        }
        conversion.respell(&standing.respelled_columns);
        let source = &conversion.source;

        let index_of = |element: &Element| {
            tables
                .iter()
                .position(|table| table.element.table == element.table)
        };
        let mut route = Route::among(source, &standing.tables, |element| {
            index_of(element).is_some()
        });
        // A hub may have had the batch by another role than the one whose columns the batch lacks.
        route.feeds.retain(|feed| {
            let is_lacking = |column: &Option<ColumnIndex>| {
                column.is_none_or(|column| conversion.lacking.contains(&column))
            };
            !route.targets[feed.target].is_hub() || !feed.columns.iter().any(is_lacking)
        });

        let mut targets = TiVec::new();
        for element in &route.targets {
            check_can_tell_coverage(source, element, standing.load)?;
            let coverage_fields = if element.traits().notices_absence {
                CoverageFields::of(source, element)
            } else {
                None
            };
            targets.extend(index_of(element).map(|table| TableRules {
                table,
                tie: source.tie(element),
                coverage_fields,
                is_covered_by_events: cdc::is_covered_by_events(source, element),
                keeps_positions: positions::are_kept_for(source, element),
            }));
        }

        let fed_columns = route
            .feeds
            .iter()
            .flat_map(|feed| feed.columns.iter().flatten());
        let needed_columns = fed_columns
            .chain(source.identity())
            .copied()
            .chain(source.coverage_columns())
            .chain(source.delivery_columns())
            .collect();
        Ok(Rules {
            ordered_by: positions::signature(source).into(),
            identities: Vec::new(),
            needed_columns,
            targets,
            route,
            conversion,
        })
    }

    /// Gives the rules of each source every identity that its streams have had. The columns are
    /// matched by name, since their places differ between rules.
    fn find_identities(&mut self) {
        let mut named = Vec::new();
        let sources = self.rules.iter().map(Rules::source);
        for source in sources.filter(|source| source.stream().is_some()) {
            let names = source
                .identity()
                .iter()
                .map(|&column| source.columns[column].name.clone());
            named.push((source.name.clone(), Vec::from_iter(names)));
        }
        named.sort();
        named.dedup();

        for rules in &mut self.rules {
            let source = &rules.conversion.source;
            let of_source = named.iter().filter(|(name, _)| *name == source.name);
            let identities = of_source
                .filter_map(|(_, names)| names.iter().map(|name| source.column(name)).collect());
            rules.identities = identities.collect();
        }
    }

    pub fn rules_at(&self, batch: BatchIndex) -> &Rules<'a> {
        &self.rules[self.list[batch].rules]
    }

    pub fn source_at(&self, batch: BatchIndex) -> &Source {
        self.rules_at(batch).source()
    }

    pub fn coverage(&self, batch: BatchIndex) -> &Coverage {
        &self.list[batch].coverage
    }

    pub fn stamp(&self, batch: BatchIndex) -> Stamp<'_> {
        let load = self.list[batch].load;
        Stamp {
            source: self.source_at(batch),
            ldts: load.ldts,
            load_id: load.load_id,
            files: &self.lineage.description(batch).files,
        }
    }

    /// The first batch that comes after this place in history.
    pub fn first_after(&self, place: (Ldts, LoadId)) -> BatchIndex {
        self.list
            .partition_point(|batch| batch.load.place_in_history() <= place)
    }

    /// Whether a batch sees a position that was left at this date, in this order.
    pub fn sees_position(&self, batch: BatchIndex, ldts: Ldts, ordered_by: &str) -> bool {
        let visible = self.list[batch].positions_since..self.list[batch].load.ldts;
        visible.contains(&ldts) && *self.rules_at(batch).ordered_by == *ordered_by
    }

    /// Whether any batch of events comes after some table has changed its source.
    pub fn has_stream_after_other_source(&self) -> bool {
        let mut batches = self
            .list
            .iter()
            .skip_while(|batch| !batch.follows_other_source);

        batches.any(|batch| self.rules[batch.rules].source().stream().is_some())
    }

    pub fn each_given_row(
        &self,
        table: TableIndex,
        mut each: impl FnMut(Record, &TableRow) -> Result<()>,
    ) -> Result<()> {
        let wanted = &self.request.tables[table];
        match &wanted.given {
            Some(given) => {
                given.peek_all(|record| each(record, &TableRow::read(wanted.element, &record)))
            }
            None => Ok(()),
        }
    }

    /// Shows the given positions of a stream's rows. They are stored with no table's name.
    pub fn each_given_position_of_stream(
        &self,
        source: &Source,
        mut each: impl FnMut(HashKey, PositionRow) -> Result<()>,
    ) -> Result<()> {
        self.each_given_position("", |row, position| {
            if *position.source != **source.first_name() {
                return Ok(());
            }
            each(row, position)
        })
    }

    /// Shows the given positions of a table's groups.
    pub fn each_given_position(
        &self,
        table: &str,
        mut each: impl FnMut(HashKey, PositionRow) -> Result<()>,
    ) -> Result<()> {
        let Some(positions) = self.request.given_positions else {
            return Ok(());
        };

        positions.peek_all(|record| {
            let row: PositionRow = Unpacker::new(record.body).deserialized();
            if row.table == table {
                each(record.hash_key(), row)
            } else {
                Ok(())
            }
        })
    }

    /// An admission for each of the rules.
    pub fn admissions(&self) -> Vec<Admission<'_>> {
        let rules = self.rules.iter();
        rules
            .map(|rules| Admission::new(rules.source(), &rules.route, &self.no_window))
            .collect()
    }

    /// Gives each row of some batches to one of the workers. A row's class is its rules.
    pub fn read<W: Send>(
        &self,
        is_wanted: impl Fn(&Batch) -> bool,
        workers: &mut [W],
        may_matter: impl Fn(&mut W, RulesIndex, &[u8]) -> bool + Sync,
        each: impl Fn(&mut W, &SharedRow) -> Result<()> + Sync,
    ) -> Result<()> {
        // A stream's positions come from all of its batches, even those that feed no wanted table.
        let is_needed = |rules: &Rules| !rules.targets.is_empty() || !rules.identities.is_empty();
        let class_of = |batch: BatchIndex| {
            let batch = &self.list[batch];
            (is_wanted(batch) && is_needed(&self.rules[batch.rules])).then_some(batch.rules)
        };
        self.lineage.read(class_of, workers, may_matter, each)
    }
}

impl Rules<'_> {
    pub fn source(&self) -> &Source {
        &self.conversion.source
    }

    pub fn of_table(&self, table: TableIndex) -> Option<&TableRules> {
        self.targets.iter().find(|target| target.table == table)
    }

    /// Makes `line` the journal's row, as it stands in the first batch that has it.
    #[inline]
    pub fn decode(&self, row: &SharedRow, line: &mut Line) -> Result<()> {
        let (_, origin) = row.places[0];
        self.conversion.decode(origin, row.bytes, line)?;

        // A value that does not fit its column's type today is no fault where nothing takes it.
        if !line.was_quarantined {
            line.faults.retain(|fault| match fault.unreadable {
                Unreadable::Column(column) => self.needed_columns.contains(&column),
                Unreadable::Nothing | Unreadable::Row => true,
            });
        }
        Ok(())
    }
}

/// The first of some sorted batches that is not before `from`.
#[inline]
pub fn first_from(batches: &[BatchIndex], from: BatchIndex) -> Option<BatchIndex> {
    let place = batches.partition_point(|&batch| batch < from);
    batches.get(place).copied()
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
