//! One thread's share of applying: from each [`Change`] to a row for COPY.

use typed_index_collections::TiSlice;

use super::census::Census;
use super::compare::ChangeSink;
use super::context::LoadContext;
use super::deferred;
use super::findings::Findings;
use super::staged_batch::StagedBatch;
use crate::engine::derived::{FirstRowWriter, FirstRows};
use crate::engine::overlaps;
use crate::engine::rows::{Made, PackedRow, RowMaker, StagedWriter};
use crate::error::Result;
use crate::hash::{HashKey, Tally};
use crate::index::{FieldRange, Origin, RoleIndex, TargetIndex};
use crate::model::{Element, Table};
use crate::rules::grouping::Grouper;
use crate::rules::{Change, Decision, KeyedRow, Operation, positions};
use crate::spill::{Partitions, Workspace, Writer};
use crate::store::{Encoder, TechnicalColumns};
use crate::value::Fields;

/// A link mostly has at least so many rows for each key of a hub.
const USUAL_ROWS_OF_A_KEY: usize = 2;

/// The work that a table's changes leave for after its COPY.
pub struct FollowUps<'a> {
    /// The [`Repeat`](crate::engine::rows::Repeat)s.
    pub deferred: Partitions<'a>,
    /// The packed rows that replace a hub's or link's stored ones.
    pub redated: Partitions<'a>,
    /// The keys whose stored version gets its end date.
    pub ended_keys: Partitions<'a>,
    /// The groups' new positions, where no new row shows them.
    pub positions: Partitions<'a>,
    /// The periods that got a version, if they may overlap.
    pub periods: Partitions<'a>,
    /// The keys that got a row, if a dimension needs to know.
    pub changed_keys: Option<&'a Partitions<'a>>,
    /// The rows themselves, if a dimension is to be built from them.
    /// The table was empty then, so no row is deferred.
    pub first_rows: Option<&'a FirstRows<'a>>,
}

impl<'a> FollowUps<'a> {
    pub fn new(workspace: &'a Workspace, changed_keys: Option<&'a Partitions<'a>>) -> Self {
        FollowUps {
            deferred: Partitions::for_few_records(workspace),
            redated: Partitions::for_few_records(workspace),
            ended_keys: Partitions::for_few_records(workspace),
            positions: Partitions::for_few_records(workspace),
            periods: Partitions::for_few_records(workspace),
            changed_keys,
            first_rows: None,
        }
    }
}

pub struct TableWriter<'a> {
    context: &'a LoadContext<'a>,
    element: &'a Element,
    maker: RowMaker<'a>,
    encoder: Encoder<'a>,
    grouper: Grouper,
    parents: Vec<ParentWriter<'a>>,
    deferred: Writer<'a>,
    redated: Writer<'a>,
    ended_keys: Writer<'a>,
    /// There is none if the table keeps no positions.
    positions: Option<Writer<'a>>,
    periods: Option<Writer<'a>>,
    changed_keys: Option<Writer<'a>>,
    first_rows: Option<FirstRowWriter<'a>>,
    tally: Tally,
    findings: Findings,
    census: Option<Census<'a>>,
}

/// Stages the table's new keys for its hub or link, which may lack them.
struct ParentWriter<'a> {
    target: TargetIndex,
    writer: StagedWriter<'a>,
    fields: FieldRange,
    role: Option<RoleIndex>,
}

impl ParentWriter<'_> {
    #[inline]
    fn key_in(&self, row: &TechnicalColumns) -> HashKey {
        self.role.map_or(row.key, |role| row.roles[role])
    }
}

impl<'a> TableWriter<'a> {
    /// `sent` has the columns of the COPY.
    pub fn new(
        context: &'a LoadContext<'a>,
        batch: &'a StagedBatch,
        target: TargetIndex,
        sent: &Table,
        follow_ups: &'a FollowUps,
    ) -> Self {
        let element = context.route.targets[target];

        TableWriter {
            context,
            element,
            encoder: Encoder::sending(element, sent),
            maker: RowMaker::new(element),
            grouper: Grouper::default(),
            parents: parent_writers(context, element, &batch.staged),
            deferred: follow_ups.deferred.writer(),
            redated: follow_ups.redated.writer(),
            ended_keys: follow_ups.ended_keys.writer(),
            positions: positions::are_kept_for(context.source(), element)
                .then(|| follow_ups.positions.writer()),
            periods: element.may_overlap().then(|| follow_ups.periods.writer()),
            changed_keys: follow_ups.changed_keys.map(Partitions::writer),
            first_rows: follow_ups.first_rows.map(FirstRows::writer),
            tally: Tally::default(),
            findings: Findings::default(),
            census: Census::new(context, batch, target),
        }
    }

    /// Adds what it has written and found to the table's totals.
    pub fn finish(self, tally: &mut Tally, findings: &mut Findings) -> Result<()> {
        for parent in self.parents {
            parent.writer.finish()?;
        }
        self.deferred.finish()?;
        self.redated.finish()?;
        self.ended_keys.finish()?;
        for writer in [self.positions, self.periods, self.changed_keys]
            .into_iter()
            .flatten()
        {
            writer.finish()?;
        }

        if let Some(first_rows) = self.first_rows {
            first_rows.finish()?;
        }

        *tally += self.tally;
        findings.merge(self.findings);
        findings.add_census(self.census);
        Ok(())
    }

    #[inline]
    fn apply(&mut self, change: &Change, out: &mut Vec<u8>) -> Result<()> {
        let (origin, is_new_key) = match self.maker.make(self.context.stamp(), change) {
            Made::Row { origin, is_new_key } => (origin, is_new_key),
            Made::Repeat(repeat) => return deferred::put(&repeat, &mut self.deferred),
            Made::End(key) if self.element.has_end_dates() => {
                return self.ended_keys.push(&key, |_| ());
            }
            Made::End(_) => return Ok(()),
        };

        let RowMaker { row, values, .. } = &self.maker;
        for parent in &self.parents {
            parent.writer.prefetch(&parent.key_in(row));
        }

        if matches!(change, Change::Redate(_)) {
            // The stored row has the same primary key, and cannot be deleted while the COPY runs.
            self.redated.push(&row.key, |out| {
                PackedRow::put(self.element, row, &values.fields, out)
            })?;
        } else {
            self.tally += self.encoder.row(row, Fields::of(&values.fields), out);
        }

        if let Some(first_rows) = &mut self.first_rows {
            first_rows.add(row, &values.fields)?;
        }
        if let Some(periods) = &mut self.periods
            && matches!(change, Change::Version(version) if !version.is_superseded)
        {
            overlaps::note_written(row, origin, periods)?;
        }
        if is_new_key {
            self.pass_key_on(origin)?;
        }
        Ok(())
    }

    /// Stages the key of the row that was made last for the table's parents.
    #[inline]
    fn pass_key_on(&mut self, origin: Origin) -> Result<()> {
        let RowMaker { row, values, .. } = &self.maker;
        let fields = Fields::of(&values.fields);

        for parent in &mut self.parents {
            let key = parent.key_in(row);

            // The ghost row stands for the unknown key.
            if key != HashKey::UNKNOWN {
                let keyed = KeyedRow {
                    target: parent.target,
                    key,
                    fields: fields.slice(parent.fields),
                    order: &[],
                };
                let element = self.context.route.targets[parent.target];

                let row = self
                    .grouper
                    .staged(element, &keyed, Operation::Upsert, origin);
                parent.writer.put(&row, keyed.fields, &values.rsrc)?;
            }
        }
        Ok(())
    }
}

impl ChangeSink for TableWriter<'_> {
    #[inline]
    fn take(&mut self, group: HashKey, decision: &Decision, out: &mut Vec<u8>) -> Result<()> {
        self.findings
            .add(self.context, self.element, group, decision)?;
        if let Some(census) = &mut self.census {
            census.add(decision);
        }

        // The batch will be refused, and these rows might break the primary key first.
        if decision.behind.is_some() {
            return Ok(());
        }

        if let Some(writer) = &mut self.positions
            && let Some(position) =
                positions::position_to_store(self.context.source(), self.element, decision)
        {
            writer.push(&group, |out| out.extend(position))?;
        }

        for change in &decision.changes {
            self.apply(change, out)?;

            if let Some(changed_keys) = &mut self.changed_keys {
                changed_keys.push(&change.key(), |_| ())?;
            }
        }
        Ok(())
    }
}

fn parent_writers<'a>(
    context: &LoadContext,
    element: &Element,
    staged: &'a TiSlice<TargetIndex, Partitions>,
) -> Vec<ParentWriter<'a>> {
    let staged_rows = context
        .route
        .target_of(element)
        .map_or(0, |target| staged[target].len());
    // Half of a thread's memory goes to remembering keys, and the other half to sorting.
    let bytes_for_each = context.engine.workspace.share() / 2 / element.parents().len().max(1);

    let mut writers = Vec::new();

    for parent in element.parents() {
        // A transactional link has values of its own, and so gets its rows from the lines.
        if context.route.passes_keys_on
            && parent.element.stores_only_keys()
            && let Some(target) = context.route.target_of(parent.element)
        {
            // The rows come in the order of their hash keys. So a link repeats a hub's key at long
            // distances, and many keys must be remembered. A satellite repeats none.
            let remembered = if parent.role.is_some() {
                staged_rows as usize / USUAL_ROWS_OF_A_KEY
            } else {
                0
            };

            writers.push(ParentWriter {
                target,
                writer: StagedWriter::for_parent(
                    &staged[target],
                    context.source(),
                    parent.element,
                    remembered,
                    bytes_for_each,
                ),
                fields: parent.fields,
                role: parent.role,
            });
        }
    }

    writers
}
