//! The rows of the two sides, with all of their values.

use crate::engine::rows::{RecordForm, StagedValues};
use crate::hash::{HashKey, Hasher};
use crate::index::Origin;
use crate::model::Element;
use crate::rules::Operation;
use crate::spill::Record;
use crate::store::answers::against::NewestRow;
use crate::value::packing::Unpacker;
use crate::value::{Fields, Ldts, Row};

pub struct FileRow {
    pub key: HashKey,
    pub origin: Origin,
    pub operation: Operation,
    /// Its values in all columns of `order_by`, as bytes that sort. A table stores only the first.
    pub position: Vec<u8>,
    pub fields: Row,
}

pub struct VaultRow {
    pub key: HashKey,
    pub ldts: Ldts,
    /// How often it stands. A deletion row has 0.
    pub times: i64,
    /// It lies in the snapshot's scope and window, or an event speaks for its row. So the file should have it.
    pub is_covered: bool,
    roles: Vec<HashKey>,
    pub fields: Row,
}

impl FileRow {
    pub fn unpack(form: RecordForm, record: &Record) -> FileRow {
        let staged = form.staged(record);

        FileRow {
            key: staged.key,
            origin: staged.origin,
            operation: staged.operation,
            position: staged.order.into(),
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
        for role in row.roles {
            out.extend(role.0);
        }
        row.fields.pack(out);
    }

    /// Fills in the parents' business keys, which were not read, from a line with the same hash key. If a link's stored
    /// role differs from that line's, the role's fields get the stored hash key, so that the difference shows.
    pub fn take_business_keys(&mut self, element: &Element, file: &[FileRow], hasher: &mut Hasher) {
        let Some(line) = file.iter().find(|line| line.key == self.key) else {
            return;
        };

        for parent in element.parents() {
            let mut other_key = None;
            if let Some(role) = parent.role {
                let of_line = hasher.role(&element.stored_roles()[role], Fields::of(&line.fields));
                let stored = self.roles[role.0];
                if of_line.unwrap_or(HashKey::UNKNOWN) != stored {
                    other_key = Some(format!(
                        "the key with the hash {}",
                        stored.text(parent.element)
                    ));
                }
            }
            for field in parent.fields.iter() {
                self.fields
                    .set(field, other_key.as_deref().or(line.fields.get(field)));
            }
        }
    }

    pub fn unpack(element: &Element, record: &Record) -> VaultRow {
        let mut body = Unpacker::new(record.body);

        VaultRow {
            key: HashKey(body.array()),
            ldts: Ldts(i64::from_ne_bytes(body.array())),
            times: i64::from_ne_bytes(body.array()),
            is_covered: body.byte() != 0,
            roles: element
                .stored_roles()
                .iter()
                .map(|_| HashKey(body.array()))
                .collect(),
            fields: Row::unpacked(body.rest()),
        }
    }
}
