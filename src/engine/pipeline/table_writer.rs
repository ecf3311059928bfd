//! One thread's share of applying: from each [`Change`] to a row for COPY.

use typed_index_collections::TiSlice;

use super::census::Census;
use super::compare::ChangeSink;
use super::context::LoadContext;
use super::deferred::DeferredRow;
use super::findings::Findings;
use super::records::{StagedValues, StagedWriter};
use super::staged_batch::StagedBatch;
use crate::error::Result;
use crate::hash::{HashKey, Hasher, Tally};
use crate::index::{FieldRange, RoleIndex, TargetIndex};
use crate::model::{Element, Table};
use crate::rules::KeyedRow;
use crate::rules::grouping::{self, Grouper};
use crate::rules::{Change, Decision, Deletion, Operation, StagedRow, Version, positions};
use crate::spill::{Partitions, Writer};
use crate::store::{Encoder, TechnicalColumns};
use crate::value::{Fields, Ldts, nfc};

/// The work that a table's changes leave for after its COPY.
pub struct FollowUps<'a> {
    /// The [`DeferredRow`]s.
    pub deferred: Partitions<'a>,
    /// The encoded rows that replace a hub's or link's stored ones.
    pub redated: Partitions<'a>,
    /// The keys whose stored version gets its end date.
    pub ended_keys: Partitions<'a>,
    /// The groups' new positions, where no new row shows them.
    pub positions: Partitions<'a>,
    /// The keys that got a row, if a dimension needs to know.
    pub changed_keys: Option<&'a Partitions<'a>>,
}

pub struct TableWriter<'a> {
    context: &'a LoadContext<'a>,
    element: &'a Element,
    encoder: Encoder<'a>,
    hasher: Hasher,
    grouper: Grouper,
    /// The row at hand.
    row: TechnicalColumns,
    values: StagedValues,
    parents: Vec<ParentWriter<'a>>,
    deferred: Writer<'a>,
    redated: Writer<'a>,
    ended_keys: Writer<'a>,
    /// There is none if the table keeps no positions.
    positions: Option<Writer<'a>>,
    changed_keys: Option<Writer<'a>>,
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

/// What a deletion takes from the row that caused it.
struct Cause {
    rsrc: String,
    order: Option<String>,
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
            hasher: Hasher::default(),
            grouper: Grouper::default(),
            row: TechnicalColumns {
                ldts: context.ldts,
                load_id: context.load_id,
                ..TechnicalColumns::ghost(element)
            },
            values: StagedValues::default(),
            parents: parent_writers(context, element, &batch.staged),
            deferred: follow_ups.deferred.writer(),
            redated: follow_ups.redated.writer(),
            ended_keys: follow_ups.ended_keys.writer(),
            positions: positions::are_kept_for(context.source(), element)
                .then(|| follow_ups.positions.writer()),
            changed_keys: follow_ups.changed_keys.map(Partitions::writer),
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
        if let Some(positions) = self.positions {
            positions.finish()?;
        }
        if let Some(changed_keys) = self.changed_keys {
            changed_keys.finish()?;
        }

        *tally += self.tally;
        findings.merge(self.findings);
        findings.add_census(self.census);
        Ok(())
    }

    #[inline]
    fn apply(&mut self, change: &Change, out: &mut Vec<u8>) -> Result<()> {
        match change {
            Change::Insert(row) => self.insert(row, out),
            Change::Redate(row) => self.redate(row),
            Change::Counter {
                row,
                counter,
                is_new_key,
            } => self.count(row, *counter, *is_new_key, out),
            Change::Reversal { key, counter } => self.reverse(*key, *counter),
            Change::Version(version) => self.add_version(version, out),
            Change::Deletion(deletion) => self.delete(deletion, out),
            Change::EndStored(key) if self.element.has_end_dates() => {
                self.ended_keys.push(key, |_| ())
            }
            Change::EndStored(_) => Ok(()),
        }
    }

    fn insert(&mut self, row: &StagedRow, out: &mut Vec<u8>) -> Result<()> {
        self.start_row(row);

        // Where hash keys can collide, the row's digest is more than its hashdiff.
        self.row.hashdiff = if grouping::may_collide(self.element) {
            self.hasher
                .hashdiff(self.element, Fields::of(&self.values.fields))
        } else {
            row.digest
        };

        self.finish_row(row, true, out)
    }

    /// The stored row has the same primary key, and cannot be deleted while the COPY runs.
    fn redate(&mut self, row: &StagedRow) -> Result<()> {
        let mut encoded = Vec::new();
        self.insert(row, &mut encoded)?;

        self.redated.push(&row.key, |out| out.extend(encoded))
    }

    fn count(
        &mut self,
        row: &StagedRow,
        counter: i32,
        is_new_key: bool,
        out: &mut Vec<u8>,
    ) -> Result<()> {
        self.start_row(row);
        self.row.counter = counter;

        // Spellings that hash alike must be stored alike, or a group's counters would not cancel.
        let fields = &mut self.values.fields;
        if !fields.is_plain() {
            *fields = fields.iter().map(|value| value.map(nfc)).collect();
        }

        self.finish_row(row, is_new_key, out)
    }

    fn reverse(&mut self, key: HashKey, counter: i32) -> Result<()> {
        let reversal = DeferredRow {
            key,
            seq: 0,
            counter,
            ledts: Ldts::OPEN,
            rsrc: self.context.batch_rsrc().into(),
            order: None,
        };

        reversal.put(&mut self.deferred)
    }

    fn add_version(&mut self, version: &Version, out: &mut Vec<u8>) -> Result<()> {
        self.start_row(&version.row);
        self.row.hashdiff = version.hashdiff;
        self.row.seq = version.seq;
        self.row.member = version.member;
        self.row.ledts = self.end_date(version.is_superseded);
        self.row.deleted = false;

        self.finish_row(&version.row, version.is_new_key, out)
    }

    fn delete(&mut self, deletion: &Deletion, out: &mut Vec<u8>) -> Result<()> {
        let Cause { rsrc, order } = self.cause(deletion);
        let ledts = self.end_date(deletion.is_superseded);

        let Some(last_values) = &deletion.last_values else {
            let deferred_row = DeferredRow {
                key: deletion.key,
                seq: deletion.seq,
                counter: 0,
                ledts,
                rsrc,
                order,
            };
            return deferred_row.put(&mut self.deferred);
        };

        self.start_row(last_values);
        self.row.hashdiff = deletion.hashdiff;
        self.row.seq = deletion.seq;
        self.row.member = 1;
        self.row.ledts = ledts;
        self.row.deleted = true;
        self.row.rsrc = rsrc;
        if let Some(field) = self.element.order()
            && let Some(order) = order
        {
            self.values.fields.set(field, Some(&order));
        }

        self.finish_row(last_values, false, out)
    }

    fn cause(&self, deletion: &Deletion) -> Cause {
        let Some(row) = &deletion.cause else {
            return Cause {
                rsrc: self.context.batch_rsrc().into(),
                order: None,
            };
        };

        let values = StagedValues::of(row);
        let order = self
            .element
            .order()
            .and_then(|field| values.fields.get(field));
        Cause {
            rsrc: self.context.row_rsrc(row.origin, &values.rsrc).into(),
            order: order.map(String::from),
        }
    }

    /// A row that the same batch supersedes ends when it starts.
    fn end_date(&self, is_superseded: bool) -> Ldts {
        if is_superseded {
            self.context.ldts
        } else {
            Ldts::OPEN
        }
    }

    /// Makes a staged row the row at hand.
    #[inline]
    fn start_row(&mut self, staged: &StagedRow) {
        self.values.unpack(staged);
        self.row.key = staged.key;

        let rsrc = self.context.row_rsrc(staged.origin, &self.values.rsrc);
        rsrc.clone_into(&mut self.row.rsrc);
    }

    /// Encodes the row at hand, and passes a new key on to the parents.
    #[inline]
    fn finish_row(
        &mut self,
        staged: &StagedRow,
        is_new_key: bool,
        out: &mut Vec<u8>,
    ) -> Result<()> {
        let fields = Fields::of(&self.values.fields);

        for (index, role) in self.element.roles().iter_enumerated() {
            // A key with no hash has made its line a bad row.
            self.row.roles[index] = self.hasher.role(role, fields).unwrap_or(HashKey::UNKNOWN);
        }
        self.tally += self.encoder.row(&self.row, fields, out);

        if !is_new_key {
            return Ok(());
        }
        for parent in &mut self.parents {
            let key = parent
                .role
                .map_or(self.row.key, |role| self.row.roles[role]);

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
                    .staged(element, &keyed, Operation::Upsert, staged.origin);
                parent.writer.put(&row, keyed.fields, &self.values.rsrc)?;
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
    // The rows come in the order of their hash keys, so a parent's repeats lie far apart.
    let own_rows = context
        .route
        .target_of(element)
        .map_or(0, |own| staged[own].len());
    let remembered = StagedWriter::FEW_REMEMBERED.max(own_rows as usize);

    let mut writers = Vec::new();

    for parent in element.parents() {
        // A transactional link has values of its own, and so gets its rows from the lines.
        if context.route.passes_keys_on
            && parent.element.stores_only_keys()
            && let Some(target) = context.route.target_of(parent.element)
        {
            writers.push(ParentWriter {
                target,
                writer: StagedWriter::new(&staged[target], parent.element, remembered),
                fields: parent.fields,
                role: parent.role,
            });
        }
    }

    writers
}
