//! Records as they lie in a block: the length of the body, the key, and the body.

use crate::hash::HashKey;

pub type Key = [u8; 32];

const LENGTH_BYTES: usize = size_of::<u32>();

/// A hash key, and bytes that only their writer understands.
#[derive(Clone, Copy)]
pub struct Record<'a> {
    pub key: &'a Key,
    pub body: &'a [u8],
}

impl Record<'_> {
    #[inline]
    pub fn hash_key(&self) -> HashKey {
        HashKey(*self.key)
    }
}

/// Appends a record to a block. Returns how many bytes it takes there.
#[inline]
pub fn append(key: &Key, write_body: impl FnOnce(&mut Vec<u8>), block: &mut Vec<u8>) -> usize {
    let start = block.len();
    block.extend_from_slice(&[0; LENGTH_BYTES]);
    block.extend_from_slice(key);

    let body_start = block.len();
    write_body(block);

    let body_length = (block.len() - body_start) as u32;
    block[start..start + LENGTH_BYTES].copy_from_slice(&body_length.to_ne_bytes());
    block.len() - start
}

pub fn records(mut block: &[u8]) -> impl Iterator<Item = Record<'_>> {
    std::iter::from_fn(move || {
        let (body_length, rest) = block.split_first_chunk()?;
        let (key, rest) = rest.split_first_chunk()?;
        let (body, rest) = rest.split_at_checked(u32::from_ne_bytes(*body_length) as usize)?;

        block = rest;
        Some(Record { key, body })
    })
}
