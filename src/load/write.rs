//! Writing what the rules decide for one table.

use std::collections::HashMap;

use super::Pass;
use super::compare::{Judge, compare, explain};
use super::record::{Stager, may_collide};
use crate::delta::shrink::LiveRows;
use crate::delta::{Origin, Outcome, Staged, Write};
use crate::error::{Error, Result};
use crate::hash::{HashKey, Hashdiff, Hasher, Tally};
use crate::model::{Element, Kind, Rsrc};
use crate::spill::{Partitions, Writer};
use crate::stage::Faults;
use crate::store::{Bulk, Copy, Encoder, Stored, rows};
use crate::value::{Ldts, Row};

/// From this many rows on, threads, statistics and a bulk load pay.
const LARGE: u64 = 20_000;

/// What the comparison with one table showed.
#[derive(Default)]
pub struct Report {
    pub tally: Tally,
    pub live: LiveRows,
    pub stale: u64,
    /// Rows of a transactional link that a snapshot lacks.
    pub lacking: u64,
    /// A key whose newest row is from a later file of the batch's series, with that row's load date.
    pub overwritten: Option<(Ldts, HashKey)>,
    pub behind: Option<(Ldts, HashKey)>,
    pub faults: Faults,
    /// The same bad rows, if they are to be quarantined.
    pub condemned: HashMap<Origin, String>,
}

/// Where a table's writes lead to more work.
struct Later<'a> {
    /// Rows that repeat values which only the vault has.
    removals: Partitions<'a>,
    ends: Partitions<'a>,
}

struct Scribe<'a> {
    pass: &'a Pass<'a>,
    element: &'a Element,
    encoder: Encoder<'a>,
    hasher: Hasher,
    row: Stored,
    fields: Row,
    all: Vec<usize>,
    /// For each parent: its stager, and its fields among these.
    parents: Vec<Option<(Stager<'a>, Vec<usize>)>>,
    removals: Writer<'a>,
    ends: Writer<'a>,
    changed: Option<Writer<'a>>,
    report: Report,
}

impl Pass<'_> {
    /// The record source of a staged row, or of what the batch as a whole says.
    pub fn rsrc<'r>(&'r self, row: Option<(Origin, &'r Row)>) -> &'r str {
        let (source, blobs) = (self.stage.source, self.stage.blobs);
        match (&source.rsrc, row) {
            (Rsrc::Constant(text), _) => text,
            (Rsrc::Column(_), Some((_, fields))) => fields.text(fields.width() - 1),
            (Rsrc::File, Some((origin, _))) => blobs[origin.file()].file_name(),
            (Rsrc::File, None) if blobs.len() == 1 => blobs[0].file_name(),
            _ => &source.name,
        }
    }
}

impl Scribe<'_> {
    /// The record source and the `order_by` value that a deletion takes from its cause.
    fn cause(&self, write: &Write) -> (String, Option<String>) {
        let mut fields = Row::default();
        write.cause.iter().for_each(|cause| _ = fields.unpack(cause.fields));
        let order = self.element.order.and_then(|order| fields.get(order));
        (self.pass.rsrc(write.cause.map(|cause| (cause.origin, &fields))).into(), order.map(String::from))
    }

    fn write(&mut self, write: &Write, values: &Staged, out: &mut Vec<u8>) -> Result<()> {
        let element = self.element;
        self.fields.unpack(values.fields);
        self.pass.rsrc(Some((values.origin, &self.fields))).clone_into(&mut self.row.rsrc);
        if write.deleted {
            let order;
            (self.row.rsrc, order) = self.cause(write);
            element.order.zip(order).into_iter().for_each(|(field, order)| self.fields.set(field, Some(&order)));
        }
        if element.kind == Kind::Counter && !self.fields.view(&self.all).plain {
            // Spellings that hash alike must be stored alike, or a group's counters would not cancel.
            self.fields = self.fields.iter().map(|value| value.map(crate::value::nfc)).collect();
        }
        let fields = self.fields.view(&self.all);
        for (key, role) in self.row.roles.iter_mut().zip(&element.roles) {
            *key = self.hasher.role(role, fields).unwrap_or_default();
        }
        let row = &mut self.row;
        (row.key, row.seq, row.member, row.deleted, row.counter) =
            (write.key, write.seq, write.member, write.deleted, write.counter);
        row.ledts = if write.superseded { self.pass.ldts } else { Ldts::OPEN };
        row.hashdiff = if may_collide(element) { self.hasher.hashdiff(element, fields) } else { write.hashdiff };
        self.report.tally += self.encoder.row(row, fields, out);
        for (n, parent) in self.parents.iter_mut().enumerate().filter(|_| write.is_new_key) {
            let key = row.roles.get(n).copied().unwrap_or(write.key);
            if let Some((stager, columns)) = parent.as_mut().filter(|_| key != HashKey::UNKNOWN) {
                stager.put(
                    &key,
                    &Staged { key, digest: Hashdiff::default(), order: &[], ..*values },
                    fields.with(columns),
                )?;
            }
        }
        Ok(())
    }

    fn finish(self, into: &mut Report) -> Result<()> {
        let Report { tally, live, stale, lacking, overwritten, behind, faults, condemned } = self.report;
        into.tally += tally;
        into.live.merge(live);
        into.stale += stale;
        into.lacking += lacking;
        into.overwritten = into.overwritten.max(overwritten);
        into.behind = into.behind.max(behind);
        into.faults.merge(faults);
        into.condemned.extend(condemned);
        self.parents.into_iter().flatten().try_for_each(|(stager, _)| stager.finish())?;
        [self.removals, self.ends].into_iter().chain(self.changed).try_for_each(Writer::finish)
    }
}

impl Judge for Scribe<'_> {
    #[inline]
    fn outcome(&mut self, outcome: &Outcome, out: &mut Vec<u8>) -> Result<()> {
        if self.element.kind != Kind::Transactional {
            self.report.live.add(outcome.live, outcome.position, outcome.is_absent);
        } else if outcome.is_absent {
            self.report.lacking += outcome.live;
        }
        self.report.stale += outcome.stale;
        if let Some(follows) = outcome.follows
            && self.element.kind != Kind::Tracking
            && self.pass.later_loads.iter().any(|load| load.ldts == follows)
        {
            self.report.overwritten =
                self.report.overwritten.max(outcome.writes.first().map(|write| (follows, write.key)));
        }
        for conflict in &outcome.conflicts {
            let reason = || explain(self.pass.stage, self.element, conflict);
            if self.pass.stage.source.quarantine {
                self.report.condemned.insert(conflict.row.origin, reason());
            } else {
                self.report.faults.add(conflict.row.origin, reason);
            }
        }
        if let Some(newest) = outcome.behind {
            self.report.behind = self.report.behind.max(outcome.writes.first().map(|write| (newest, write.key)));
            return Ok(());
        }
        for write in &outcome.writes {
            match &write.values {
                Some(values) => self.write(write, values, out)?,
                None => {
                    let (rsrc, order) = self.cause(write);
                    let numbers =
                        [write.seq, write.counter, write.superseded.into()].map(|number| Some(number.to_string()));
                    self.removals.push(&write.key, |out| {
                        numbers.into_iter().chain([Some(rsrc), order]).collect::<Row>().pack(out)
                    })?;
                }
            }
            self.changed.iter_mut().try_for_each(|changed| changed.push(&write.key, |_| ()))?;
        }
        outcome.ends.iter().filter(|_| self.element.end_date).try_for_each(|key| self.ends.push(key, |_| ()))
    }
}

/// Compares and writes the `target`th table of the route. The keys that get a row go into `changed`.
pub fn table(
    pass: &Pass,
    target: usize,
    staged: &[Partitions],
    held: &Partitions,
    changed: Option<&Partitions>,
) -> Result<Report> {
    let (txn, workspace, element) = (pass.txn, pass.stage.workspace, pass.route.targets[target]);
    let (table, mut report) = (element.layout(), Report::default());
    let later = Later { removals: Partitions::new(workspace, 8), ends: Partitions::new(workspace, 8) };
    let is_large = staged[target].len() + held.len() >= LARGE;
    let bulk = (is_large && held.is_empty())
        .then(|| Bulk::begin(txn, element, pass.ldts, pass.load_id))
        .transpose()?
        .flatten();
    let sent = bulk.as_ref().map_or(&table, |bulk| &bulk.sent);
    let rsrc = pass.stage.source.rsrc_column().map(|_| element.fields.len());
    let parent = |(parent, fields): (&std::sync::Arc<Element>, std::ops::Range<usize>)| {
        let target = pass.route.target(parent).filter(|_| pass.route.propagates && parent.kind.is_set())?;
        Some((Stager::new(pass.stage.source, parent, &staged[target]), fields.chain(rsrc).collect()))
    };
    let scribe = |_| Scribe {
        pass,
        element,
        encoder: Encoder::sending(element, sent),
        hasher: Hasher::default(),
        row: Stored { ldts: pass.ldts, load_id: pass.load_id, ..Stored::ghost(element) },
        fields: Row::default(),
        all: (0..element.fields.len()).collect(),
        parents: element.parents().into_iter().map(parent).collect(),
        removals: later.removals.writer(),
        ends: later.ends.writer(),
        changed: changed.map(Partitions::writer),
        report: Report::default(),
    };
    let threads = if is_large || pass.strategy != super::Strategy::Auto { workspace.threads } else { 1 };
    let (mut scribes, mut copy) = ((0..threads).map(scribe).collect::<Vec<_>>(), Copy::new(txn, sent));
    compare(element, pass.facts(), &staged[target], held, &mut scribes, |rows| copy.send(rows))?;
    scribes.into_iter().try_for_each(|scribe| scribe.finish(&mut report))?;
    copy.finish(report.tally.rows as u64)?;
    bulk.iter().try_for_each(|bulk| bulk.finish(txn))?;
    report.tally += remove(pass, element, &later.removals)?;
    later.ends.keys(|keys| rows::end(txn, element, &keys, pass.load_id, pass.ldts))?;
    if report.tally.rows as u64 >= LARGE.max(held.len() / 10) {
        rows::analyze(txn, &table.name)?;
    }
    Ok(report)
}

/// Writes the deletion rows and counter records, which repeat their keys' newest rows.
fn remove(pass: &Pass, element: &Element, removals: &Partitions) -> Result<Tally> {
    let (table, all, mut encoder, mut total) =
        (element.layout(), (0..element.fields.len()).collect::<Vec<_>>(), Encoder::new(element), Tally::default());
    let read = |records: &[crate::spill::Record], chunk: &mut Vec<_>| {
        chunk.extend(records.iter().map(|record| (HashKey(*record.key), record.body.to_vec())))
    };
    removals.chunks(read, |chunk: Vec<(HashKey, Vec<u8>)>| {
        let keys: Vec<HashKey> = chunk.iter().map(|(key, _)| *key).collect();
        let (mut out, mut tally, mut removal, mut fields) =
            (Vec::new(), Tally::default(), Row::default(), Row::default());
        rows::newest(pass.txn, element, &keys, pass.load_id, |newest, values| {
            let Ok(at) = keys.binary_search(&newest.key) else { return Ok(()) };
            removal.unpack(&chunk[at].1);
            fields.clone_from(values);
            element.order.zip(removal.get(4)).into_iter().for_each(|(field, order)| fields.set(field, Some(order)));
            let [seq, counter, superseded] = [0, 1, 2].map(|n| removal.text(n).parse().unwrap_or(0));
            let (Pass { ldts, load_id, .. }, rsrc) = (*pass, removal.text(3).into());
            let ledts = if superseded != 0 { ldts } else { Ldts::OPEN };
            let row = Stored { ldts, load_id, rsrc, ledts, seq, counter, member: 1, deleted: true, ..newest.clone() };
            tally += encoder.row(&row, fields.view(&all), &mut out);
            Ok(())
        })?;
        if tally.rows as usize != keys.len() {
            return Err(Error::unavailable(format!(
                "rows vanished from {} during the load; run `rawvault verify`, and try again",
                table.name
            )));
        }
        total += tally;
        let mut copy = Copy::new(pass.txn, &table);
        copy.send(out)?;
        copy.finish(tally.rows as u64)
    })?;
    Ok(total)
}
