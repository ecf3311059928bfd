//! Staged and held rows as records in partitions. A record's key is that of its group: the rows that one rule sees at once.

use crate::delta::coverage::ScopeIndex;
use crate::delta::shrink::Position;
use crate::delta::{Held, Origin, Says, Staged};
use crate::error::Result;
use crate::hash::{HashKey, Hashdiff, Hasher};
use crate::model::{Element, Kind, Source};
use crate::spill::{Partitions, Record, Writer};
use crate::value::{Ldts, View};

/// Which parts an element's records have. A record is written a million times, so it carries nothing else.
#[derive(Clone, Copy)]
pub struct Form {
    has_key: bool,
    has_digest: bool,
    has_order: bool,
}

/// Under another tool's rules, two business keys can have one hash.
pub fn may_collide(element: &Element) -> bool {
    element.hash_keys.is_some() && element.parent.is_none()
}

/// What tells such keys apart. It covers a transactional link's payload too.
pub fn identity(
    element: &Element,
    hasher: &mut Hasher,
    roles: &[HashKey],
    hashdiff: Hashdiff,
    fields: View,
) -> Hashdiff {
    let keys: Vec<HashKey> =
        roles.iter().copied().chain((element.kind == Kind::Transactional).then_some(HashKey(hashdiff.0))).collect();
    Hashdiff(hasher.fingerprint(&keys, element.key.clone().map(|field| (fields.get(field), true))).0)
}

/// The group of all partners of one driving key.
pub fn driving_group(element: &Element, hasher: &mut Hasher, roles: &[HashKey], fields: View) -> HashKey {
    let keys: Vec<HashKey> = element.driving_roles().map(|(n, _)| roles[n]).collect();
    let own = element.driving.iter().filter(|field| element.keyed().key.contains(field));
    hasher.fingerprint(&keys, own.map(|&field| (fields.get(field), element.folds(field))))
}

struct Cursor<'a>(&'a [u8]);

impl<'a> Cursor<'a> {
    #[inline]
    fn take<const N: usize>(&mut self) -> [u8; N] {
        let (bytes, rest) = self.0.split_first_chunk().expect("a record is read in the form that it was written in");
        self.0 = rest;
        *bytes
    }
}

impl Form {
    pub fn of(element: &Element) -> Form {
        Form {
            has_key: !element.driving.is_empty(),
            has_digest: element.kind.has_hashdiff() || may_collide(element),
            has_order: element.order.is_some(),
        }
    }

    #[inline]
    fn put_common(self, key: &HashKey, digest: &Hashdiff, order: &[u8], out: &mut Vec<u8>) {
        if self.has_key {
            out.extend_from_slice(&key.0);
        }
        if self.has_digest {
            out.extend_from_slice(&digest.0);
        }
        if self.has_order {
            out.extend((order.len() as u32).to_ne_bytes());
            out.extend_from_slice(order);
        }
    }

    #[inline]
    fn common<'a>(self, record: &Record<'a>) -> (HashKey, Hashdiff, &'a [u8], Cursor<'a>) {
        let mut cursor = Cursor(record.body);
        let key = HashKey(if self.has_key { cursor.take() } else { *record.key });
        let digest = Hashdiff(if self.has_digest { cursor.take() } else { [0; 32] });
        let length = if self.has_order { u32::from_ne_bytes(cursor.take()) as usize } else { 0 };
        let (order, rest) = cursor.0.split_at(length);
        (key, digest, order, Cursor(rest))
    }

    #[inline]
    pub fn staged<'a>(self, record: &Record<'a>) -> Staged<'a> {
        let (key, digest, order, mut cursor) = self.common(record);
        let word = u64::from_ne_bytes(cursor.take());
        let says = [Says::Values, Says::Deleted, Says::Exists, Says::Exists][word as usize & 3];
        Staged { key, digest, says, origin: Origin(word >> 2), order, fields: cursor.0 }
    }

    #[inline]
    pub fn put_held(self, writer: &mut Writer, group: &HashKey, row: &Held) -> Result<()> {
        writer.push(group, |out| {
            self.put_common(&row.key, &row.digest, row.order, out);
            out.extend(row.ldts.0.to_ne_bytes());
            // A row has one of the two.
            out.extend((row.seq | row.counter).to_ne_bytes());
            let Position { scope, rows_before } = row.position;
            out.push(
                u8::from(row.deleted)
                    | u8::from(row.covered) << 1
                    | u8::from(scope.is_some()) << 2
                    | u8::from(rows_before.is_some()) << 3,
            );
            if let Some(ScopeIndex(scope)) = scope {
                out.extend(scope.to_ne_bytes());
            }
            out.extend(rows_before);
        })
    }

    #[inline]
    pub fn held<'a>(self, record: &Record<'a>) -> Held<'a> {
        let (key, digest, order, mut cursor) = self.common(record);
        let (ldts, number, [flags]) =
            (Ldts(i64::from_ne_bytes(cursor.take())), i32::from_ne_bytes(cursor.take()), cursor.take());
        Held {
            key,
            digest,
            ldts,
            seq: number,
            counter: number,
            deleted: flags & 1 != 0,
            covered: flags & 2 != 0,
            position: Position {
                scope: (flags & 4 != 0).then(|| ScopeIndex(u32::from_ne_bytes(cursor.take()))),
                rows_before: (flags & 8 != 0).then(|| u8::from_ne_bytes(cursor.take())),
            },
            order,
        }
    }
}

/// One thread's way to stage rows for an element.
pub struct Stager<'a> {
    form: Form,
    writer: Writer<'a>,
    /// Some rows that it has staged. A key's rows are compared at once, and a hub of three keys must not get millions.
    recent: Vec<Option<(HashKey, Hashdiff, Origin)>>,
}

impl<'a> Stager<'a> {
    const REMEMBERED: usize = 1024;

    pub fn new(source: &Source, element: &Element, staged: &'a Partitions) -> Self {
        // A repeat of a bad row has to be quarantined with it.
        let may_be_bad = source.quarantine && (!element.kind.is_set() || may_collide(element));
        let repeats_count =
            matches!(element.kind, Kind::Counter | Kind::Transactional) || element.order.is_some() || may_be_bad;
        Stager {
            form: Form::of(element),
            writer: staged.writer(),
            recent: vec![None; if repeats_count { 0 } else { Self::REMEMBERED }],
        }
    }

    /// `row.fields` is not used: the fields are packed on the way.
    #[inline]
    pub fn put(&mut self, group: &HashKey, row: &Staged, fields: View) -> Result<()> {
        let slot = usize::from(u16::from_ne_bytes([row.key.0[1], row.key.0[2]])) % Self::REMEMBERED;
        match self.recent.get_mut(slot).filter(|_| row.says == Says::Values) {
            Some(Some((key, digest, origin))) if (*key, *digest) == (row.key, row.digest) && *origin <= row.origin => {
                return Ok(());
            }
            Some(recent) => *recent = Some((row.key, row.digest, row.origin)),
            None => {}
        }
        self.writer.push(group, |out| {
            self.form.put_common(&row.key, &row.digest, row.order, out);
            out.extend((row.origin.0 << 2 | row.says as u64).to_ne_bytes());
            fields.pack(out);
        })
    }

    pub fn finish(self) -> Result<()> {
        self.writer.finish()
    }
}
