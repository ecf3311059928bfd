//! Staged and stored rows as records in partitions. A record's key is that of its group.

use crate::error::Result;
use crate::hash::{HashKey, Hashdiff};
use crate::index::Origin;
use crate::model::{Element, Source, Storage};
use crate::rules::grouping::{self, Grouped};
use crate::rules::routing::lines_may_differ;
use crate::rules::scopes::ScopeIndex;
use crate::rules::shrink::Placement;
use crate::rules::{NO_ORDER, Operation, StagedRow, StoredRow};
use crate::spill::{Partitions, Record, Writer};
use crate::value::packing::{Unpacker, put_bytes};
use crate::value::{Fields, Ldts, Row};

/// The flags of a stored row's record.
const IS_DELETED: u8 = 1;
const IS_COVERED: u8 = 2;
const HAS_SCOPE: u8 = 4;
const HAS_ROWS_BEFORE: u8 = 8;
const IS_POSITION: u8 = 16;

/// Which parts an element's records have. There are millions of them, so they carry nothing else.
#[derive(Clone, Copy)]
pub struct RecordForm {
    /// The row's key is not that of its group.
    has_key: bool,
    has_digest: bool,
    has_order: bool,
    /// A stored row has a counter in place of a `seq`.
    has_counter: bool,
}

/// What staged and stored records both start with.
struct Identity<'a> {
    key: HashKey,
    digest: Hashdiff,
    order: &'a [u8],
}

/// What a staged row's `values` hold.
#[derive(Default)]
pub struct StagedValues {
    pub fields: Row,
    /// Its value in the source's `rsrc` column. It is empty if there is none.
    pub rsrc: String,
}

impl StagedValues {
    #[inline]
    pub fn unpack(&mut self, row: &StagedRow) {
        let rest = self.fields.unpack(row.values);

        Unpacker::new(rest).text().clone_into(&mut self.rsrc);
    }

    pub fn of(row: &StagedRow) -> StagedValues {
        let mut values = StagedValues::default();
        values.unpack(row);
        values
    }
}

impl RecordForm {
    pub fn of(element: &Element) -> RecordForm {
        RecordForm {
            has_key: !element.driving_key().is_empty(),
            has_digest: grouping::has_digest(element),
            has_order: grouping::has_order(element),
            has_counter: element.storage() == Storage::Counters,
        }
    }

    #[inline]
    pub fn staged<'a>(self, record: &Record<'a>) -> StagedRow<'a> {
        let mut body = Unpacker::new(record.body);
        let Identity { key, digest, order } = self.take_identity(record, &mut body);

        StagedRow {
            key,
            digest,
            order,
            operation: match body.byte() {
                0 => Operation::Upsert,
                1 => Operation::Delete,
                _ => Operation::Keep,
            },
            origin: Origin(u64::from_ne_bytes(body.array())),
            values: body.rest(),
        }
    }

    #[inline]
    pub fn put_staged(self, row: &StagedRow, fields: Fields, rsrc: &str, out: &mut Vec<u8>) {
        self.put_identity(&row.key, &row.digest, row.order, out);

        out.push(match row.operation {
            Operation::Upsert => 0,
            Operation::Delete => 1,
            Operation::Keep => 2,
        });
        out.extend(row.origin.0.to_ne_bytes());

        fields.pack(out);
        put_bytes(rsrc.as_bytes(), out);
    }

    #[inline]
    pub fn stored<'a>(self, record: &Record<'a>) -> StoredRow<'a> {
        let mut body = Unpacker::new(record.body);
        let Identity { key, digest, order } = self.take_identity(record, &mut body);

        let ldts = Ldts(i64::from_ne_bytes(body.array()));
        let number = i32::from_ne_bytes(body.array());
        let flags = body.byte();

        let mut placement = Placement::default();
        if flags & HAS_SCOPE != 0 {
            placement.scope = Some(ScopeIndex(u32::from_ne_bytes(body.array())));
        }
        if flags & HAS_ROWS_BEFORE != 0 {
            placement.rows_before = Some(body.byte());
        }

        StoredRow {
            key,
            digest,
            order,
            ldts,
            seq: if self.has_counter { 0 } else { number },
            counter: if self.has_counter { number } else { 0 },
            is_deleted: flags & IS_DELETED != 0,
            is_position: flags & IS_POSITION != 0,
            covered: (flags & IS_COVERED != 0).then_some(placement),
        }
    }

    #[inline]
    pub fn put_stored(self, row: &StoredRow, out: &mut Vec<u8>) {
        self.put_identity(&row.key, &row.digest, row.order, out);

        let number = if self.has_counter {
            row.counter
        } else {
            row.seq
        };
        out.extend(row.ldts.0.to_ne_bytes());
        out.extend(number.to_ne_bytes());

        let scope = row.covered.and_then(|placement| placement.scope);
        let rows_before = row.covered.and_then(|placement| placement.rows_before);
        let flag = |is_set: bool, flag: u8| if is_set { flag } else { 0 };
        out.push(
            flag(row.is_deleted, IS_DELETED)
                | flag(row.covered.is_some(), IS_COVERED)
                | flag(row.is_position, IS_POSITION)
                | flag(scope.is_some(), HAS_SCOPE)
                | flag(rows_before.is_some(), HAS_ROWS_BEFORE),
        );

        if let Some(ScopeIndex(scope)) = scope {
            out.extend(scope.to_ne_bytes());
        }
        out.extend(rows_before);
    }

    #[inline]
    fn put_identity(self, key: &HashKey, digest: &Hashdiff, order: &[u8], out: &mut Vec<u8>) {
        if self.has_key {
            out.extend_from_slice(&key.0);
        }
        if self.has_digest {
            out.extend_from_slice(&digest.0);
        }
        if self.has_order {
            put_bytes(order, out);
        }
    }

    #[inline]
    fn take_identity<'a>(self, record: &Record<'a>, body: &mut Unpacker<'a>) -> Identity<'a> {
        Identity {
            key: HashKey(if self.has_key {
                body.array()
            } else {
                *record.key
            }),
            digest: Hashdiff(if self.has_digest {
                body.array()
            } else {
                [0; 32]
            }),
            order: if self.has_order {
                body.bytes()
            } else {
                NO_ORDER
            },
        }
    }
}

/// One thread's way to stage rows for an element.
pub struct StagedWriter<'a> {
    form: RecordForm,
    writer: Writer<'a>,
    /// Some rows that were staged, so that their repeats can be dropped. All of a key's rows are held
    /// in memory at once, so a hub of three keys must not get millions.
    recent: Vec<RecentRow>,
    /// A repeat may be dropped even if it is from an earlier line than the row that it repeats.
    ignores_line_order: bool,
    pub dropped_repeats: u64,
}

#[derive(Clone, Copy)]
struct RecentRow {
    /// Its key and its digest, folded into one.
    identity: [u8; 16],
    origin: Origin,
}

impl<'a> StagedWriter<'a> {
    /// So few remembered rows are enough for the order of a file, where repeats stand close together.
    pub const FEW_REMEMBERED: usize = 1 << 10;

    /// It drops the repeats of about `remembered` rows. With 0 it drops none.
    pub fn new(staged: &'a Partitions, element: &Element, remembered: usize) -> Self {
        // No line comes after this origin, so nothing is taken for its repeat.
        let nothing = RecentRow {
            identity: [0; 16],
            origin: Origin(u64::MAX),
        };

        StagedWriter {
            form: RecordForm::of(element),
            writer: staged.writer(),
            ignores_line_order: false,
            dropped_repeats: 0,
            recent: vec![nothing; remembered],
        }
    }

    /// For the keys that a table passes on to its hub or link. It remembers up to `rows` of them, if memory allows.
    pub fn for_parent(
        staged: &'a Partitions,
        source: &Source,
        parent: &Element,
        rows: usize,
        bytes: usize,
    ) -> Self {
        let remembered = rows
            .min(bytes / size_of::<RecentRow>())
            .max(Self::FEW_REMEMBERED);

        StagedWriter {
            ignores_line_order: !lines_may_differ(source, parent),
            ..StagedWriter::new(staged, parent, remembered)
        }
    }

    /// Starts to read what is remembered of a key. The reads for several keys then overlap.
    #[inline]
    pub fn prefetch(&self, key: &HashKey) {
        std::hint::black_box(self.slot_of(key).map(|slot| self.recent[slot].origin));
    }

    #[inline]
    fn slot_of(&self, key: &HashKey) -> Option<usize> {
        // The first byte is left out, because it is the same throughout a partition.
        let [_, second, third, fourth, ..] = key.0;
        let fraction = u32::from_be_bytes([0, second, third, fourth]) as usize;

        (!self.recent.is_empty()).then(|| (fraction * self.recent.len()) >> 24)
    }

    /// Whether a load gives the same result if it sees only the first of a key's duplicate rows.
    pub fn can_drop_duplicates(source: &Source, element: &Element) -> bool {
        match element.storage() {
            Storage::Counters | Storage::Transactions => false,
            // The repeat of a row that turns out to be bad must be quarantined with it.
            Storage::Keys => !(source.rules.quarantine && grouping::may_collide(element)),
            Storage::Versions => !source.rules.quarantine && source.rules.order.is_empty(),
        }
    }

    /// Stages a row with these values.
    #[inline]
    pub fn put(&mut self, grouped: &Grouped<StagedRow>, fields: Fields, rsrc: &str) -> Result<()> {
        let row = &grouped.row;
        if row.operation == Operation::Upsert && self.is_duplicate(row) {
            self.dropped_repeats += 1;
            return Ok(());
        }

        let form = self.form;
        self.writer.push(&grouped.group, |out| {
            form.put_staged(row, fields, rsrc, out)
        })
    }

    pub fn finish(self) -> Result<()> {
        self.writer.finish()
    }

    /// Whether an equal row from an earlier line is remembered. If not, this one is from now on.
    #[inline]
    fn is_duplicate(&mut self, row: &StagedRow) -> bool {
        let Some(slot) = self.slot_of(&row.key) else {
            return false;
        };

        // Another tool's keys can collide, and then only the digests differ.
        let identity =
            std::array::from_fn(|byte| row.key.0[byte] ^ row.digest.0[byte].rotate_left(1));
        let earlier = &mut self.recent[slot];

        let is_duplicate = earlier.identity == identity
            && (self.ignores_line_order || earlier.origin <= row.origin);
        if !is_duplicate {
            *earlier = RecentRow {
                identity,
                origin: row.origin,
            };
        }
        is_duplicate
    }
}
