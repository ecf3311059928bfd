//! What the batches say of one group of a table, as records in partitions.

use xxhash_rust::xxh3::xxh3_128;

use crate::engine::rows::{RecordForm, StagedWriter};
use crate::error::Result;
use crate::hash::HashKey;
use crate::index::{BatchIndex, Origin};
use crate::journal::PartIndex;
use crate::model::{Element, Source};
use crate::rules::grouping::Grouper;
use crate::rules::restatement::Affected;
use crate::rules::{KeyedRow, Operation, StagedRow, quarantine};
use crate::spill::{Partitions, Record, Writer};
use crate::value::Line;
use crate::value::packing::{Unpacker, put_length};

/// The first byte of a record.
const ROW: u8 = 0;
const COVER: u8 = 1;

/// So many remembered rows still fit into a core's cache.
const REMEMBERED_ROWS: usize = 1 << 12;

pub enum Mention<'a> {
    /// Each batch of the run has this row.
    Row(Run, StagedRow<'a>),
    /// A batch of events speaks for this key, since its row of the source has an event there.
    Cover(BatchIndex, HashKey),
}

/// Batches that follow one another in their source, and that all have one row of the journal.
#[derive(Clone, Copy)]
pub struct Run {
    pub first: BatchIndex,
    pub last: BatchIndex,
    /// The row's origin in the first batch.
    pub origin: Origin,
    /// The journal's part that stores the row, and the row's origin there. From these the lineage
    /// finds its origin in a later batch.
    pub part: PartIndex,
    pub origin_in_part: Origin,
}

/// One thread's way to file mentions for a table.
pub struct MentionWriter<'a> {
    element: &'a Element,
    groups: &'a Affected,
    form: RecordForm,
    grouper: Grouper,
    writer: Writer<'a>,
    packed: Vec<u8>,
    /// The digests of some rows that were filed, so that their repeats can be dropped. All of a group's
    /// mentions are held in memory at once, so a hub of three keys must not get millions.
    remembered: Vec<Option<(u128, Run)>>,
}

impl Run {
    pub fn of_one_batch(batch: BatchIndex, origin: Origin) -> Run {
        Run {
            first: batch,
            last: batch,
            origin,
            part: 0,
            origin_in_part: origin,
        }
    }
}

impl<'a> Mention<'a> {
    #[inline]
    pub fn read(form: RecordForm, record: &Record<'a>) -> Mention<'a> {
        let mut body = Unpacker::new(record.body);
        if body.byte() == COVER {
            return Mention::Cover(body.length(), HashKey(body.array()));
        }

        let run = Run {
            first: body.length(),
            last: body.length(),
            origin: Origin(u64::from_ne_bytes(body.array())),
            part: body.length(),
            origin_in_part: Origin(u64::from_ne_bytes(body.array())),
        };
        let row = form.staged(&Record {
            key: record.key,
            body: body.rest(),
        });
        Mention::Row(
            run,
            StagedRow {
                origin: run.origin,
                ..row
            },
        )
    }
}

impl<'a> MentionWriter<'a> {
    pub fn new(element: &'a Element, groups: &'a Affected, mentions: &'a Partitions) -> Self {
        MentionWriter {
            element,
            groups,
            form: RecordForm::of(element),
            grouper: Grouper::default(),
            writer: mentions.writer(),
            packed: Vec::new(),
            remembered: Vec::new(),
        }
    }

    /// The group of what a line gives to the table, if that group is wanted.
    #[inline]
    pub fn wanted_group(&mut self, keyed: &KeyedRow) -> Option<HashKey> {
        let group = self.grouper.group_of(self.element, keyed.key, keyed.fields);
        self.groups.includes(&group).then_some(group)
    }

    #[inline]
    pub fn put(
        &mut self,
        source: &Source,
        keyed: &KeyedRow,
        line: &Line,
        operation: Operation,
        mut run: Run,
    ) -> Result<()> {
        if operation == Operation::Keep && !quarantine::keeps_key_in(self.element) {
            return Ok(());
        }
        // A hub or link keeps a key for ever, so only the first batch counts.
        if self.element.stores_only_keys() {
            run.last = run.first;
        }

        let grouped = self
            .grouper
            .staged(self.element, keyed, operation, Origin::default());
        let rsrc = source
            .rsrc_column()
            .map_or("", |column| line.row.text(column));
        self.packed.clear();
        self.form
            .put_staged(&grouped.row, keyed.fields, rsrc, &mut self.packed);

        if StagedWriter::can_drop_duplicates(source, self.element) && self.is_duplicate(run) {
            return Ok(());
        }
        self.writer.push(&grouped.group, |out| {
            out.push(ROW);
            put_length(run.first, out);
            put_length(run.last, out);
            out.extend(run.origin.0.to_ne_bytes());
            put_length(run.part, out);
            out.extend(run.origin_in_part.0.to_ne_bytes());
            out.extend(&self.packed);
        })
    }

    pub fn put_cover(&mut self, batch: BatchIndex, group: HashKey, key: HashKey) -> Result<()> {
        self.writer.push(&group, |out| {
            out.push(COVER);
            put_length(batch, out);
            out.extend(key.0);
        })
    }

    pub fn finish(self) -> Result<()> {
        self.writer.finish()
    }

    /// Whether an equal row is remembered that comes earlier in all batches of the run. If not, the
    /// packed row is remembered from now on.
    #[inline]
    fn is_duplicate(&mut self, run: Run) -> bool {
        let digest = xxh3_128(&self.packed);
        self.remembered.resize(REMEMBERED_ROWS, None);
        let slot = &mut self.remembered[digest as usize % REMEMBERED_ROWS];

        let same_row = slot.filter(|&(known, _)| known == digest);
        let is_duplicate = same_row.is_some_and(|(_, earlier)| {
            let comes_first = (earlier.first, earlier.origin) <= (run.first, run.origin);
            comes_first && (earlier.last >= run.last || self.element.stores_only_keys())
        });

        if !is_duplicate {
            *slot = Some((digest, run));
        }
        is_duplicate
    }
}
