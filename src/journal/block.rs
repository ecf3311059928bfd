//! A block of rows: one Zstandard frame, in which each row follows its origin.

use crate::index::Origin;
use crate::value::packing::put_serialized;

/// Large enough to compress well, and small enough for each thread to hold one.
const FULL_BYTES: usize = 512 << 10;

/// The fastest of the usual levels. A first load compresses every row.
const LEVEL: i32 = 1;

/// The bytes of a block are not what a writer gives.
#[derive(Debug)]
pub struct Undecodable;

pub fn compress(bytes: &[u8]) -> Vec<u8> {
    let mut frame = zstd::bulk::compress(bytes, LEVEL).expect("any bytes can be compressed");

    frame.shrink_to_fit();
    frame
}

pub fn decompress(frame: &[u8]) -> Result<Vec<u8>, Undecodable> {
    let mut bytes = Vec::with_capacity(FULL_BYTES + FULL_BYTES / 8);

    zstd::stream::copy_decode(frame, &mut bytes).map_err(|_| Undecodable)?;
    Ok(bytes)
}

#[derive(Default)]
pub struct BlockWriter {
    bytes: Vec<u8>,
    last_origin: Origin,
}

/// A row's bytes, which postcard writes with their length in front.
struct Framed<'a>(&'a [u8]);

impl serde::Serialize for Framed<'_> {
    #[inline]
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_bytes(self.0)
    }
}

impl BlockWriter {
    #[inline]
    pub fn push(&mut self, origin: Origin, row: &[u8]) {
        // The step from the row before is mostly 1, which compresses to nothing.
        let step = origin.0.wrapping_sub(self.last_origin.0) as i64;
        self.last_origin = origin;

        put_serialized(&(step, Framed(row)), &mut self.bytes);
    }

    pub fn is_full(&self) -> bool {
        self.bytes.len() >= FULL_BYTES
    }

    /// The compressed block, unless it has no rows. The writer starts anew.
    pub fn finish(&mut self) -> Option<Vec<u8>> {
        if self.bytes.is_empty() {
            return None;
        }

        let frame = compress(&self.bytes);
        self.bytes.clear();
        self.last_origin = Origin::default();
        Some(frame)
    }
}

/// The rows of a decompressed block.
pub fn rows(mut bytes: &[u8]) -> Result<Vec<(Origin, &[u8])>, Undecodable> {
    let mut rows = Vec::new();
    let mut origin = Origin::default();

    while !bytes.is_empty() {
        let ((step, row), rest): ((i64, &[u8]), _) =
            postcard::take_from_bytes(bytes).map_err(|_| Undecodable)?;

        origin = Origin(origin.0.wrapping_add_signed(step));
        rows.push((origin, row));
        bytes = rest;
    }

    Ok(rows)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rows_come_back_with_their_origins_in_any_order() {
        let written = [
            (Origin(7), &b"a"[..]),
            (Origin(2), b""),
            (Origin(1 << 41), b"bc"),
        ];
        let mut writer = BlockWriter::default();
        for (origin, row) in written {
            writer.push(origin, row);
        }

        let bytes = decompress(&writer.finish().unwrap()).unwrap();

        assert_eq!(rows(&bytes).unwrap(), written);
        assert!(writer.finish().is_none());
    }
}
