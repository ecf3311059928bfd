//! The rows of the two sides, and their form while they wait in partitions.

use crate::delta::Origin;
use crate::hash::{HashKey, Hasher};
use crate::model::{Element, Source};
use crate::spill::Record;
use crate::store::answers::against::StoredRow;
use crate::value::{Ldts, Row, View};

/// What a line says of its key.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Operation {
    Values,
    Deletion,
    /// The line is bad or lies before the window, so it only shows that the key exists.
    Skipped,
}

pub struct FileRow {
    pub key: HashKey,
    pub origin: Origin,
    pub operation: Operation,
    pub fields: Row,
}

pub struct VaultRow {
    pub key: HashKey,
    pub ldts: Ldts,
    /// How often it stands. A deletion row has 0.
    pub times: i64,
    /// The file would have it, if the source still did.
    pub is_covered: bool,
    pub fields: Row,
}

/// Rows are compared key by key, and all partners of one driving key at once.
pub fn group(element: &Element, hasher: &mut Hasher, key: HashKey, fields: View) -> HashKey {
    if element.driving.is_empty() {
        return key;
    }
    let hubs: Vec<HashKey> = element.driving_roles().filter_map(|(_, role)| hasher.role(role, fields)).collect();
    let own = element.driving.iter().filter(|field| element.keyed().key.contains(field));
    hasher.fingerprint(&hubs, own.map(|&field| (fields.get(field), element.folds(field))))
}

/// Stands for one combination of values of the source's `scope`.
pub fn scope<'a>(source: &Source, hasher: &mut Hasher, values: impl Iterator<Item = Option<&'a str>>) -> HashKey {
    let folds = source.scope.iter().map(|&column| source.columns[column].folds);
    hasher.fingerprint(&[], values.zip(folds))
}

fn take<const N: usize>(bytes: &mut &[u8]) -> [u8; N] {
    let (first, rest) = bytes.split_first_chunk().expect("a record is read in the form that it was written in");
    *bytes = rest;
    *first
}

fn unpack_fields(bytes: &[u8]) -> Row {
    let mut fields = Row::default();
    fields.unpack(bytes);
    fields
}

impl FileRow {
    pub fn pack(key: HashKey, origin: Origin, operation: Operation, fields: View, out: &mut Vec<u8>) {
        out.extend(key.0);
        out.extend(origin.0.to_ne_bytes());
        out.push(operation as u8);
        fields.pack(out);
    }

    pub fn unpack(record: &Record) -> FileRow {
        let mut bytes = record.body;
        let key = HashKey(take(&mut bytes));
        let origin = Origin(u64::from_ne_bytes(take(&mut bytes)));
        let [operation] = take(&mut bytes);
        let operation = [Operation::Values, Operation::Deletion, Operation::Skipped][usize::from(operation)];
        FileRow { key, origin, operation, fields: unpack_fields(bytes) }
    }
}

impl VaultRow {
    pub fn pack(row: &StoredRow, is_covered: bool, out: &mut Vec<u8>) {
        out.extend(row.key.0);
        out.extend(row.ldts.0.to_ne_bytes());
        out.extend(row.times.to_ne_bytes());
        out.push(u8::from(is_covered));
        row.fields.pack(out);
    }

    pub fn unpack(record: &Record) -> VaultRow {
        let mut bytes = record.body;
        let key = HashKey(take(&mut bytes));
        let ldts = Ldts(i64::from_ne_bytes(take(&mut bytes)));
        let times = i64::from_ne_bytes(take(&mut bytes));
        let is_covered = take(&mut bytes) == [1];
        VaultRow { key, ldts, times, is_covered, fields: unpack_fields(bytes) }
    }
}
