//! Turning each table's staged rows into its given history, children before their parents.

use super::group::{Figures, Worker};
use super::parents::ParentWriter;
use super::stage::{StagedImportRow, place};
use crate::engine::Engine;
use crate::engine::restate::stored_rows;
use crate::engine::rows::PackedRow;
use crate::error::Result;
use crate::index::FieldIndex;
use crate::journal::given::{Given, GivenBatch, GivenWriter};
use crate::ledger::{Ledger, LoadId};
use crate::model::{Element, Parent};
use crate::rules::grouping;
use crate::source::Faults;
use crate::spill::{Partitions, each_key};
use crate::store::Txn;

pub struct Importer<'i, 'a> {
    pub engine: &'a Engine,
    pub txn: &'i Txn,
    pub ledger: &'i Ledger,
    pub load_id: LoadId,
    /// The names of the values that each staged row has after its fields.
    pub owner_columns: Vec<String>,
}

/// What a table gets from an import.
pub struct ImportedTable<'a> {
    pub element: &'a Element,
    /// Its packed rows, by their hash keys.
    pub rows: Partitions<'a>,
    pub figures: Figures,
}

impl<'a> Importer<'_, 'a> {
    /// Stores the given history of the table, and of the hubs and links above it. Gives out each table's rows, children first.
    pub fn run(
        &self,
        element: &'a Element,
        staged: Partitions<'a>,
        is_dbt_snapshot: bool,
        mut each: impl FnMut(ImportedTable<'a>) -> Result<()>,
    ) -> Result<()> {
        let ancestors = element.ancestors();
        let mut waiting = vec![(element, staged)];
        for other in self.engine.model().elements.iter().rev() {
            if ancestors.iter().any(|above| above.table == other.table) {
                waiting.push((other, Partitions::new(&self.engine.workspace, 4)));
            }
        }

        for (position, (table, staged)) in waiting.iter().enumerate() {
            let is_parent = position > 0;
            if is_parent && !table.stores_only_keys() {
                self.check_has_transactions(table, staged)?;
                break;
            }
            each(self.store(table, staged, &waiting, is_dbt_snapshot && !is_parent)?)?;
        }
        Ok(())
    }

    fn store(
        &self,
        element: &'a Element,
        staged: &Partitions,
        waiting: &[(&Element, Partitions)],
        is_dbt_snapshot: bool,
    ) -> Result<ImportedTable<'a>> {
        let _span = tracing::info_span!("give", table = %element.table).entered();
        let workspace = &self.engine.workspace;
        let mut given = self.earlier_given_rows(element)?;

        let place_of = |name| self.owner_columns.iter().position(|known| known == name);
        let owner_places = Vec::from_iter(
            given
                .header
                .owner_columns
                .iter()
                .map(|name| Some(FieldIndex(element.fields.len() + place_of(name)?))),
        );

        let rows = Partitions::new(workspace, 2);
        let parent_writer = |parent: Parent<'a>| {
            let (_, staged) = waiting
                .iter()
                .find(|(other, _)| other.table == parent.element.table)?;
            Some(ParentWriter::new(parent, staged.writer()))
        };
        let new_worker = |_| Worker {
            element,
            is_dbt_snapshot,
            owner_places: &owner_places,
            staged: Vec::new(),
            rows: Vec::new(),
            given: GivenWriter::new(workspace, Some(element)),
            wanted: rows.writer(),
            parents: element
                .parents()
                .into_iter()
                .filter_map(parent_writer)
                .collect(),
            figures: Figures::NONE,
            faults: Faults::default(),
        };
        let mut workers = Vec::from_iter((0..workspace.threads).map(new_worker));

        let stored = grouping::may_collide(element)
            .then(|| stored_rows(self.txn, workspace, element, None))
            .transpose()?;
        each_key(staged, stored.as_ref(), &mut workers, Worker::take)?;

        let mut figures = Figures::NONE;
        let mut faults = Faults::default();
        for worker in workers {
            worker.wanted.finish()?;
            worker
                .parents
                .into_iter()
                .try_for_each(ParentWriter::finish)?;
            given.merge(worker.given)?;
            figures.merge(worker.figures);
            faults.merge(worker.faults);
        }
        faults.check(place)?;

        given.save(self.txn, &element.table)?;
        Ok(ImportedTable {
            element,
            rows,
            figures,
        })
    }

    /// What a table's given history has so far.
    fn earlier_given_rows(&self, element: &Element) -> Result<GivenWriter> {
        let workspace = &self.engine.workspace;
        let mut given = GivenWriter::new(workspace, Some(element));

        if let Some(stored) = GivenBatch::find(self.txn, &element.table)? {
            given.continue_from(&stored.header);
            stored.read(self.txn, workspace, Some(element), |item| given.add(item))?;
        }

        given.header.loads.insert(self.load_id);
        for name in &self.owner_columns {
            if !given.header.owner_columns.contains(name) {
                given.header.owner_columns.push(name.clone());
            }
        }
        Ok(given)
    }

    /// A satellite cannot give a row to a transactional link, so that link's own import must have had each of its keys.
    fn check_has_transactions(&self, link: &Element, needed: &Partitions) -> Result<()> {
        let workspace = &self.engine.workspace;
        let import = self
            .ledger
            .import_into(&link.table)
            .map(|import| import.load_id);

        let imported = Partitions::new(workspace, 1);
        let mut writer = imported.writer();
        if let Some(given) = GivenBatch::find(self.txn, &link.table)? {
            given.read(self.txn, workspace, Some(link), |item| match item {
                Given::Row(row, fields) if Some(row.load_id) == import => {
                    writer.push(&row.key, |out| PackedRow::put(link, row, fields, out))
                }
                Given::Row(..) | Given::Position(..) => Ok(()),
            })?;
        }
        writer.finish()?;

        let mut only_worker = [(Faults::default(), StagedImportRow::new(link))];
        each_key(
            needed,
            Some(&imported),
            &mut only_worker,
            |(faults, staged), needed, imported| {
                for record in needed {
                    staged.unpack(record);
                    let ldts = staged.row.technical.ldts;
                    if imported.iter().all(|row| PackedRow::read(row).ldts > ldts) {
                        faults.add(staged.origin, || {
                            format!(
                                "{} has no imported row of {} by then; import into that first",
                                link.table,
                                link.describe_key(&staged.row.fields)
                            )
                        });
                    }
                }
                Ok(())
            },
        )?;
        only_worker[0].0.check(place)
    }
}
