//! Lines that are not loaded, and that someone must hear of.

use crate::error::Result;
use crate::hash::{HashKey, sha256};
use crate::index::Origin;
use crate::spill::{Record, Writer};
use crate::value::packing::{Unpacker, put_bytes};

pub struct SetAsideLine<'a> {
    pub origin: Origin,
    pub ground: Ground,
    pub reason: &'a str,
    /// The line as its input has it.
    pub raw: &'a str,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Ground {
    BadRow,
    /// A load only counts the lines before its window. `verify --against` lists them.
    BeforeWindow,
    /// An event that is older than one in an earlier batch. These too are only counted by a load.
    Stale,
}

impl<'a> SetAsideLine<'a> {
    pub fn put(&self, writer: &mut Writer) -> Result<()> {
        // Any key will do that spreads the lines over the partitions.
        let key = HashKey(sha256(&self.origin.0.to_be_bytes()));

        writer.push(&key, |out| {
            out.extend(self.origin.0.to_ne_bytes());
            out.push(self.ground as u8);
            put_bytes(self.reason.as_bytes(), out);
            put_bytes(self.raw.as_bytes(), out);
        })
    }

    pub fn read(record: Record<'a>) -> Self {
        let mut body = Unpacker::new(record.body);

        SetAsideLine {
            origin: Origin(u64::from_ne_bytes(body.array())),
            ground: match body.byte() {
                0 => Ground::BadRow,
                1 => Ground::BeforeWindow,
                _ => Ground::Stale,
            },
            reason: body.text(),
            raw: body.text(),
        }
    }
}
