//! One batch through staging, comparing and writing, inside a transaction that someone else ends.

use std::collections::HashMap;

use super::feed::{Feeder, Feeding};
use super::intake::Intake;
use super::route::Route;
use super::{Strategy, fetch, write};
use crate::delta::shrink::{Shrinkage, SnapshotSize};
use crate::delta::{BatchFacts, Origin};
use crate::error::{Error, Result, count};
use crate::hash::{Hasher, Tally};
use crate::ledger::{Entry, LoadId, Reach};
use crate::model::{Element, Kind, Model};
use crate::spill::{Partitions, join};
use crate::stage::{Batches, Faults, Stage};
use crate::store::{self, Bound, Copy, Txn};
use crate::value::{Ldts, Row};

#[derive(Clone, Copy)]
pub struct Pass<'a> {
    pub txn: &'a Txn,
    pub model: &'a Model,
    pub stage: &'a Stage<'a>,
    /// The stage's rows by date, if it holds many batches.
    pub batches: Option<&'a Batches>,
    pub route: &'a Route<'a>,
    pub ldts: Ldts,
    pub load_id: LoadId,
    pub reach: &'a Reach,
    /// Which held rows count.
    pub bound: Bound,
    /// No load of the source has this date or a later one.
    pub is_newest: bool,
    /// The loads of later files in the batch's series, whose rows it must not overwrite.
    pub later_loads: &'a [&'a Entry],
    pub allow_shrink: bool,
    pub strategy: Strategy,
}

/// A batch, read and hashed.
pub struct Prepared<'a> {
    pub intake: Intake,
    /// For each of the route's targets.
    pub staged: Vec<Partitions<'a>>,
    held: Vec<Partitions<'a>>,
    quarantine: Partitions<'a>,
}

type Tables<'a> = Vec<(Tally, Option<Partitions<'a>>)>;

pub struct Written<'a> {
    pub intake: Intake,
    /// For each of the route's targets: what was added, and if a dimension needs to know, to which keys.
    pub tables: Tables<'a>,
    /// Rows that were older than what a satellite holds.
    pub stale: u64,
    quarantine: Partitions<'a>,
}

impl<'a> Pass<'a> {
    fn is_read_whole(&self, element: &Element) -> bool {
        self.stage.source.is_full_snapshot() && self.looks_for_absence(element)
    }

    /// Whether the held rows that the batch lacks are of interest.
    pub fn looks_for_absence(&self, element: &Element) -> bool {
        let source = self.stage.source;
        let is_held = |column: usize| element.fields.iter().any(|field| field.name == source.columns[column].name);

        match element.kind {
            _ if !source.is_snapshot() => false,
            // The model does not make it hold the columns of scope and window.
            Kind::Transactional => source.coverage_columns().all(is_held),
            kind => kind.notices_absence(),
        }
    }

    pub fn facts(&self) -> BatchFacts {
        BatchFacts { ldts: self.ldts, is_snapshot: self.stage.source.is_snapshot() }
    }

    /// Reads the batch and, beside it, the held rows that do not depend on it.
    pub fn prepare(&self, condemned: &HashMap<Origin, String>) -> Result<Prepared<'a>> {
        let (Stage { source, workspace, .. }, targets) = (self.stage, &self.route.targets);
        let sets =
            || targets.iter().map(|_| Partitions::new(workspace, self.route.feeds.len().max(3))).collect::<Vec<_>>();
        let (staged, held, quarantine, mut intake) = (sets(), sets(), Partitions::new(workspace, 8), Intake::default());
        let feeding = Feeding { source, route: self.route, reach: self.reach, condemned };
        let mut feeders: Vec<_> = (0..workspace.threads).map(|_| Feeder::new(feeding, &staged, &quarantine)).collect();
        std::thread::scope(|scope| {
            let mut whole = targets.iter().zip(&held).filter(|(element, _)| self.is_read_whole(element));
            let fetching =
                scope.spawn(move || whole.try_for_each(|(element, into)| fetch::everything(self, element, into)));
            let read = match self.batches {
                Some(batches) => batches.read(self.ldts, &mut feeders),
                None => self.stage.read(&mut feeders),
            };
            read.and(join(fetching))
        })?;
        feeders.into_iter().try_for_each(|feeder| feeder.finish().map(|own| intake.merge(source, own)))?;
        intake.faults.check(|origin| self.stage.place(origin))?;
        self.reach.added.iter().for_each(|values| {
            intake.scopes.add(source, &mut Hasher::default(), values.iter().map(Option::as_deref), 0)
        });
        intake.scopes.settle();
        Ok(Prepared { intake, staged, held, quarantine })
    }

    /// The held rows of a target. Its staged rows must be complete.
    pub fn held<'p>(&self, prepared: &'p Prepared<'a>, target: usize) -> Result<&'p Partitions<'a>> {
        let (element, held) = (self.route.targets[target], &prepared.held[target]);
        if !self.is_read_whole(element) {
            fetch::touched(self, element, &prepared.intake, &prepared.staged[target], held)?;
        }
        Ok(held)
    }

    /// Writes the batch. Rows that contradict each other show only now; to quarantine them, it starts over without them.
    pub fn write(&self, mut prepared: Prepared<'a>, on_table: &dyn Fn(&Element)) -> Result<Written<'a>> {
        let mut condemned = HashMap::new();
        if self.stage.source.quarantine {
            self.txn.savepoint()?;
        }
        loop {
            let known = condemned.len();
            let (tables, stale) = self.write_tables(&prepared, &mut condemned, on_table)?;
            if condemned.len() == known {
                return Ok(Written { intake: prepared.intake, tables, stale, quarantine: prepared.quarantine });
            }
            drop((tables, prepared));
            self.txn.back_to_savepoint()?;
            prepared = self.prepare(&condemned)?;
        }
    }

    fn write_tables(
        &self,
        prepared: &Prepared<'a>,
        condemned: &mut HashMap<Origin, String>,
        on_table: &dyn Fn(&Element),
    ) -> Result<(Tables<'a>, u64)> {
        let (mut tables, mut faults, mut stale) = (Vec::new(), Faults::default(), 0);
        self.check_shrink(&prepared.intake, None)?;
        // Children first: they tell their parents which keys are new.
        for (target, &element) in self.route.targets.iter().enumerate().rev() {
            on_table(element);
            let has_dimension = self
                .model
                .dimensions
                .iter()
                .any(|dimension| dimension.satellites.iter().any(|own| own.table == element.table));
            let changed = has_dimension.then(|| Partitions::new(self.stage.workspace, 8));
            let report = write::table(self, target, &prepared.staged, self.held(prepared, target)?, changed.as_ref())?;
            if let Some((newest, key)) = report.behind {
                return Err(Error::refused(format!(
                    "{} has a row of {} for {}, and a batch of {} cannot write before or beside it; load the batch with a later --ldts, or undo that load",
                    element.table,
                    newest,
                    store::rows::describe(self.txn, element, key)?,
                    self.ldts
                )));
            }
            self.check_series(element, &report)?;
            self.check_shrink(&prepared.intake, Some((element, &report)))?;
            if report.lacking > 0 {
                self.stage.note(format!("the snapshot lacks {} of {}, which a transactional link keeps; if rows can change or vanish, make it a counter link", count(report.lacking, "row"), element.table));
            }
            stale = stale.max(report.stale);
            faults.merge(report.faults);
            condemned.extend(report.condemned);
            tables.insert(0, (report.tally, changed));
        }
        faults.check(|origin| self.stage.place(origin))?;
        Ok((tables, stale))
    }

    fn check_series(&self, element: &Element, report: &write::Report) -> Result<()> {
        let Some((ldts, key)) = report.overwritten else { return Ok(()) };

        let later_inputs = self.later_loads.iter().filter(|load| load.ldts == ldts).flat_map(|load| &load.inputs);
        Err(Error::refused(format!(
            "{} is new or has changed, and would overwrite what the later {} wrote to {} for {}; restore it or move it away, or if its rows are the newer ones, name it to `rawvault load`",
            crate::error::list(self.stage.blobs.iter().map(|blob| &blob.name)),
            crate::error::list(later_inputs.filter_map(|input| input.file.as_ref())),
            element.table,
            store::rows::describe(self.txn, element, key)?,
        )))
    }

    /// A failed extract looks like a mass deletion.
    fn check_shrink(&self, intake: &Intake, table: Option<(&Element, &write::Report)>) -> Result<()> {
        let rows = intake.rows - intake.skipped;
        let why = match table {
            _ if self.allow_shrink || !self.stage.source.is_snapshot() => return Ok(()),
            None if rows == 0 => {
                format!("the snapshot has no rows{}", if intake.skipped > 0 { " inside its window" } else { "" })
            }
            None => return Ok(()),
            Some((element, report)) => {
                let size = SnapshotSize {
                    rows,
                    rows_before_window: intake.skipped,
                    rows_of_scope: &|scope| intake.scopes.rows(scope),
                };
                let table = &element.table;
                match report.live.shrinkage(&size) {
                    None => return Ok(()),
                    Some(Shrinkage::Halved { scope, rows, live }) => {
                        let place = scope.map_or(String::new(), |scope| {
                            format!(" in {}", intake.scopes.describe(self.stage.source, scope))
                        });
                        format!(
                            "the snapshot has {}{place}, fewer than half of the {live} that are live in {table}",
                            count(rows, "row")
                        )
                    }
                    Some(Shrinkage::StartsLate { strays, lost }) => {
                        let start = intake.earliest.get(strays).or(intake.earliest.last()).map_or("", String::as_str);
                        let strays = match strays as u64 + intake.skipped {
                            0 => String::new(),
                            strays => format!(" (but for {})", count(strays, "stray row")),
                        };
                        format!(
                            "the extract starts at {start}{strays}, later than its window {}, and {} of {table} in between would be taken for deleted; shorten the window's `last`",
                            self.reach,
                            count(lost, "row")
                        )
                    }
                }
            }
        };
        Err(Error::refused(format!(
            "{why}; nothing was written. If the rows are really gone, load it with --allow-shrink"
        )))
    }

    /// Stores the bad rows that were set aside.
    pub fn quarantine(&self, written: &Written) -> Result<()> {
        let table = store::ledger::quarantine();
        let (mut copy, mut bad) = (Copy::new(self.txn, &table), Row::default());
        for partition in 0..Partitions::COUNT {
            written.quarantine.peek(partition, |record| {
                bad.unpack(record.body);
                let origin = Origin(bad.text(0).parse().unwrap_or(0));
                let [load, ldts, line] = [self.load_id.to_string(), self.ldts.to_string(), origin.line().to_string()];
                copy.row(
                    &[
                        &*load,
                        &ldts,
                        &self.stage.source.name,
                        &self.stage.blobs[origin.file()].name,
                        &line,
                        bad.text(1),
                        bad.text(2),
                    ]
                    .into_iter()
                    .map(Some)
                    .collect(),
                )
            })?;
        }
        copy.finish(written.quarantine.len())
    }
}
