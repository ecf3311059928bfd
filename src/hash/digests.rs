//! The two hashes of Data Vault.

use std::fmt;

use sha2::{Digest as _, Sha256};

use crate::model::{Algorithm, Element, HashKeys};
use crate::value::Type;

/// The hash of a business key. An MD5 fills the first half.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct HashKey(pub [u8; 32]);

/// The hash of a payload. A key gets a new version when it changes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Hashdiff(pub [u8; 32]);

#[inline]
pub fn sha256(bytes: &[u8]) -> [u8; 32] {
    Sha256::digest(bytes).into()
}

impl HashKey {
    /// What a link has in an optional role that its row leaves empty.
    pub const UNKNOWN: HashKey = HashKey([0; 32]);

    /// How many bytes a key has under these rules.
    #[inline]
    pub fn width(rules: Option<HashKeys>) -> usize {
        match rules.map(|rules| rules.algorithm) {
            Some(Algorithm::Md5) => 16,
            Some(Algorithm::Sha256) | None => 32,
        }
    }

    /// Returns `None` if there are too many bytes.
    #[inline]
    pub fn from_bytes(bytes: &[u8]) -> Option<HashKey> {
        let mut key = HashKey::UNKNOWN;

        key.0.get_mut(..bytes.len())?.copy_from_slice(bytes);
        Some(key)
    }

    /// Without the zeros that follow an MD5.
    pub fn significant_bytes(&self) -> &[u8] {
        self.0.trim_suffix(&[0; 16])
    }

    /// PostgreSQL's text of it in the element's key column.
    pub fn text(&self, element: &Element) -> String {
        let digits = hex::encode(&self.0[..HashKey::width(element.hash_keys)]);

        if element.hk_type() == Type::Bytea {
            format!("\\x{digits}")
        } else {
            digits
        }
    }
}

impl fmt::Debug for HashKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&hex::encode(self.0))
    }
}
