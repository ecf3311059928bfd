//! What the files that come after an undated one have said. It must not overwrite that.

use std::collections::HashMap;

use crate::error::Result;
use crate::hash::{HashKey, Hasher};
use crate::journal::JournaledBatch;
use crate::ledger::{Entry, LoadId};
use crate::model::Ident;
use crate::rules::admission::Admission;
use crate::rules::cdc::{self, EventKind};
use crate::rules::events;
use crate::rules::grouping::Grouper;
use crate::rules::routing::Route;
use crate::source::Looker;
use crate::value::{Ldts, Line};

#[derive(Default)]
pub struct LaterFiles<'a> {
    loads: Vec<&'a Entry>,
    /// The groups that they name in each table, whether or not they have changed them.
    groups: HashMap<Ident, HashMap<HashKey, LoadId>>,
    /// The rows of a stream that they delete.
    deleted_rows: HashMap<HashKey, LoadId>,
}

impl<'a> LaterFiles<'a> {
    /// `route` is that of the arriving batch. A load of format 1 has no `batch`.
    pub fn add(
        &mut self,
        load: &'a Entry,
        batch: Option<&JournaledBatch>,
        route: &Route,
    ) -> Result<()> {
        self.loads.push(load);
        let Some(batch) = batch else {
            return Ok(());
        };

        let source = &batch.conversion.source;
        let mut admission = Admission::new(source, route, &batch.conversion.coverage);
        let mut grouper = Grouper::default();
        let mut hasher = Hasher::default();
        batch.read(&mut [Looker(|line: &Line| {
            if line.was_quarantined {
                return;
            }
            let mut line = line.clone();
            admission.admit(&mut line);
            for keyed in admission.keyed_rows(&line.row) {
                let element = route.targets[keyed.target];
                let group = grouper.group_of(element, keyed.key, keyed.fields);
                let groups = self.groups.entry(element.table.clone()).or_default();
                groups.insert(group, load.load_id);
            }

            let is_deletion = cdc::kind_of_row(source, &line.row) == EventKind::Delete;
            let former = events::under_old_key(source, &mut hasher, &line);
            if let Some(deleted) = former.or(is_deletion.then_some(line)) {
                let row = events::row_of(source, &mut hasher, &deleted);
                self.deleted_rows.insert(row, load.load_id);
            }
        })])
    }

    /// The later load that names a group. One with no journal is known by `stored_at`, the date of the
    /// group's newest row.
    #[inline]
    pub fn load_that_names(
        &self,
        table: &Ident,
        group: &HashKey,
        stored_at: Option<Ldts>,
    ) -> Option<LoadId> {
        let named = self.groups.get(table).and_then(|groups| groups.get(group));
        let has_written = || self.loads.iter().find(|load| Some(load.ldts) == stored_at);
        named.copied().or_else(|| Some(has_written()?.load_id))
    }

    pub fn deletion_of(&self, row: &HashKey) -> Option<LoadId> {
        self.deleted_rows.get(row).copied()
    }

    pub fn files_of(&self, load_id: LoadId) -> Vec<String> {
        let load = self.loads.iter().filter(|load| load.load_id == load_id);
        load.flat_map(|load| load.files()).collect()
    }
}
