//! Hash keys and hashdiffs, as `docs/hashing.md` defines them. Every function takes an element's fields.

mod peers;
mod tally;

use std::fmt;

use sha2::{Digest as _, Sha256};

pub use tally::Tally;

use crate::model::{Algorithm, Element, HashKeys, Kind, Role};
use crate::value::{Type, View, any_byte, nfc, upper};

/// The hash of a business key. An MD5 fills the first half.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct HashKey(pub [u8; 32]);

/// The hash of a payload.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Hashdiff(pub [u8; 32]);

impl HashKey {
    pub const UNKNOWN: HashKey = HashKey([0; 32]);

    /// How many bytes a key has under these rules.
    pub fn width(rules: Option<HashKeys>) -> usize {
        if rules.is_some_and(|rules| rules.algorithm == Algorithm::Md5) { 16 } else { 32 }
    }

    pub fn from_bytes(bytes: &[u8]) -> Option<HashKey> {
        let mut key = HashKey::UNKNOWN;
        key.0.get_mut(..bytes.len())?.copy_from_slice(bytes);
        Some(key)
    }

    /// From PostgreSQL's text of a key column.
    pub fn from_text(text: &str) -> Option<HashKey> {
        let (digits, mut key) = (text.strip_prefix("\\x").unwrap_or(text), HashKey::UNKNOWN);
        hex::decode_to_slice(digits, key.0.get_mut(..digits.len() / 2)?).ok().map(|()| key)
    }

    /// PostgreSQL's text of it in the element's key column.
    pub fn text(&self, element: &Element) -> String {
        let mut digits = [0; 64];
        let width = HashKey::width(element.hash_keys);
        let _ = hex::encode_to_slice(&self.0[..width], &mut digits[..2 * width]);
        let prefix = if element.hk_type() == Type::Bytea { "\\x" } else { "" };
        [prefix, std::str::from_utf8(&digits[..2 * width]).unwrap_or_default()].concat()
    }
}

impl fmt::Debug for HashKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&hex::encode(self.0))
    }
}

pub fn sha256(bytes: &[u8]) -> [u8; 32] {
    Sha256::digest(bytes).into()
}

/// Holds the text that is being hashed, so that a row costs no allocation.
#[derive(Default)]
pub struct Hasher {
    text: Vec<u8>,
}

impl Hasher {
    /// The hash key of a hub, link or reference. Another tool's rules may give none.
    #[inline]
    pub fn key(&mut self, element: &Element, fields: View) -> Option<HashKey> {
        if let Some(rules) = element.hash_keys {
            return peers::key(
                rules,
                element.business_key().map(|field| (element.fields[field].ty, fields.get(field))),
            );
        }
        self.text.clear();
        let parts = if element.kind == Kind::Counter { element.fields.len() } else { element.key.end };
        for field in 0..parts {
            self.field(fields, field, field >= element.key.end, element.folds(field));
        }
        Some(HashKey(self.finish()))
    }

    /// The hash key of a link's hub, from the link's fields.
    #[inline]
    pub fn role(&mut self, role: &Role, fields: View) -> Option<HashKey> {
        let parts = fields.slice(role.fields.clone());
        if role.optional && parts.iter().all(|part| part.is_none()) {
            Some(HashKey::UNKNOWN)
        } else {
            self.key(&role.hub, parts)
        }
    }

    #[inline]
    pub fn hashdiff(&mut self, element: &Element, fields: View) -> Hashdiff {
        self.text.clear();
        self.named(element, element.tracked.iter().copied(), fields, true);
        Hashdiff(self.finish())
    }

    /// The hashdiff of a multi-active set, from those of its members, sorted and each once.
    pub fn set(members: impl Iterator<Item = Hashdiff>) -> Hashdiff {
        Hashdiff(members.fold(Sha256::new(), |sha, member| sha.chain_update(member.0)).finalize().into())
    }

    /// A hash of any keys and parts (each with whether to fold it) that is compared, and never stored.
    pub fn fingerprint<'a>(
        &mut self,
        keys: &[HashKey],
        parts: impl Iterator<Item = (Option<&'a str>, bool)>,
    ) -> HashKey {
        self.text.clear();
        keys.iter().for_each(|key| self.text.extend(key.0.iter().chain(b"|")));
        parts.for_each(|(part, fold)| self.part(part, fold));
        HashKey(self.finish())
    }

    /// A hash of a stored row: its technical columns, then these fields exactly as they are.
    pub fn row(&mut self, technical: &[u8], element: &Element, fields: &[usize], values: View) -> [u8; 32] {
        self.text.clear();
        self.text.extend_from_slice(technical);
        self.named(element, fields.iter().copied(), values, false);
        self.digest()
    }

    /// `name=value` for each field that is not NULL.
    #[inline]
    fn named(&mut self, element: &Element, fields: impl Iterator<Item = usize>, values: View, normalize: bool) {
        for field in fields.filter(|&field| !values.is_null(field)) {
            self.text.extend_from_slice(element.fields[field].name.as_bytes());
            self.text.push(b'=');
            self.field(values, field, normalize, false);
        }
    }

    #[inline]
    fn field(&mut self, values: View, field: usize, normalize: bool, fold: bool) {
        if values.plain && !fold && !values.is_null(field) {
            values.append(field, &mut self.text);
            self.text.push(b'|');
        } else {
            self.part(
                values.get(field).map(|value| if normalize { nfc(value) } else { value.into() }).as_deref(),
                fold,
            );
        }
    }

    fn part(&mut self, value: Option<&str>, fold: bool) {
        match value {
            None => self.text.extend_from_slice(b"\\N"),
            Some(value) if !fold && !any_byte(value, |byte| (byte == b'\\') | (byte == b'|')) => {
                self.text.extend_from_slice(value.as_bytes())
            }
            Some(value) => {
                for c in value.chars() {
                    if c == '\\' || c == '|' {
                        self.text.push(b'\\');
                    }
                    self.text.extend_from_slice(if fold { upper(c) } else { c }.encode_utf8(&mut [0; 4]).as_bytes());
                }
            }
        }
        self.text.push(b'|');
    }

    #[inline]
    fn finish(&mut self) -> [u8; 32] {
        self.text.pop();
        self.digest()
    }

    /// SHA-256 of the text, padded in place: for texts this short, the streaming interface's copies cost a quarter.
    #[inline]
    fn digest(&mut self) -> [u8; 32] {
        const START: [u32; 8] =
            [0x6a09e667, 0xbb67ae85, 0x3c6ef372, 0xa54ff53a, 0x510e527f, 0x9b05688c, 0x1f83d9ab, 0x5be0cd19];
        let (length, mut state, mut hash) = (self.text.len(), START, [0; 32]);
        self.text.push(0x80);
        self.text.extend_from_slice(&[0; 64]);
        self.text.truncate((length + 9).next_multiple_of(64) - 8);
        self.text.extend_from_slice(&(8 * length as u64).to_be_bytes());
        sha2::block_api::compress256(&mut state, self.text.as_chunks().0);
        hash.as_chunks_mut().0.iter_mut().zip(state).for_each(|(bytes, word)| *bytes = word.to_be_bytes());
        hash
    }
}
