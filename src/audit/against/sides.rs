//! The rows of the two sides, with all of their values.

use crate::engine::rows::{RecordForm, StagedValues};
use crate::hash::HashKey;
use crate::index::Origin;
use crate::rules::Operation;
use crate::spill::Record;
use crate::store::answers::against::NewestRow;
use crate::value::packing::Unpacker;
use crate::value::{Ldts, Row};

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

impl FileRow {
    pub fn unpack(form: RecordForm, record: &Record) -> FileRow {
        let staged = form.staged(record);

        FileRow {
            key: staged.key,
            origin: staged.origin,
            operation: staged.operation,
            fields: StagedValues::of(&staged).fields,
        }
    }
}

impl VaultRow {
    pub fn pack(row: &NewestRow, is_covered: bool, out: &mut Vec<u8>) {
        out.extend(row.key.0);
        out.extend(row.ldts.0.to_ne_bytes());
        out.extend(row.times.to_ne_bytes());
        out.push(u8::from(is_covered));
        row.fields.pack(out);
    }

    pub fn unpack(record: &Record) -> VaultRow {
        let mut body = Unpacker::new(record.body);

        VaultRow {
            key: HashKey(body.array()),
            ldts: Ldts(i64::from_ne_bytes(body.array())),
            times: i64::from_ne_bytes(body.array()),
            is_covered: body.byte() != 0,
            fields: Row::unpacked(body.rest()),
        }
    }
}
