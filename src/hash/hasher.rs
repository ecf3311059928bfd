//! Builds the text that is hashed: the values, escaped, with `|` between them.

use sha2::{Digest as _, Sha256};

use super::digests::{HashKey, Hashdiff, sha256};
use super::peers;
use crate::index::FieldIndex;
use crate::model::{Element, Role, Validity};
use crate::value::{Fields, any_byte, nfc, upper};

const SEPARATOR: u8 = b'|';
const ESCAPE: u8 = b'\\';
const NULL: &[u8] = b"\\N";

/// It keeps its buffer, so that a row costs no allocation.
#[derive(Default)]
pub struct Hasher {
    text: Vec<u8>,
}

/// A value in a [`Hasher::fingerprint`].
#[derive(Clone, Copy)]
pub struct KeyPart<'a> {
    pub value: Option<&'a str>,
    pub ignores_case: bool,
}

/// Which spellings of a value hash alike.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Spelling {
    Exact,
    /// All with the same Unicode normal form.
    Normalized,
    /// All that differ only in letter case.
    AnyCase,
}

impl Hasher {
    /// The hash key of a hub, a link, a reference or a satellite's period. Another tool's rules may give none.
    #[inline]
    pub fn key(&mut self, element: &Element, fields: Fields) -> Option<HashKey> {
        if let Some(rules) = element.hash_keys {
            let parts = element.business_key().iter();
            let parts = parts.map(|field| (element.fields[field].ty, fields.get(field)));
            return peers::key(rules, parts);
        }

        if let Some(validity) = element.validity() {
            return self.period_key(validity, fields);
        }

        self.text.clear();
        for field in element.identifying_fields().iter() {
            // A business key was normalized when it was read.
            let spelling = if element.payload().contains(field) {
                Spelling::Normalized
            } else if element.ignores_case(field) {
                Spelling::AnyCase
            } else {
                Spelling::Exact
            };
            self.add_field(fields, field, spelling);
        }

        Some(HashKey(self.finish()))
    }

    /// It starts from the parent's hash key, so that all spellings of that key have the same periods.
    fn period_key(&mut self, validity: &Validity, fields: Fields) -> Option<HashKey> {
        let parent = self.role(validity.parent(), fields)?;
        let start = KeyPart {
            value: fields.get(validity.start),
            ignores_case: false,
        };

        Some(self.fingerprint([parent], [start]))
    }

    /// The hash key of a link's hub, from the link's fields.
    #[inline]
    pub fn role(&mut self, role: &Role, link_fields: Fields) -> Option<HashKey> {
        let parts = link_fields.slice(role.fields);

        if role.is_optional && parts.iter().all(|part| part.is_none()) {
            return Some(HashKey::UNKNOWN);
        }
        self.key(&role.hub, parts)
    }

    #[inline]
    pub fn hashdiff(&mut self, element: &Element, fields: Fields) -> Hashdiff {
        self.text.clear();
        self.add_named(element, &element.tracked, fields, Spelling::Normalized);

        Hashdiff(self.finish())
    }

    /// The hashdiff of a multi-active set, from those of its members, sorted and each once.
    pub fn set(members: impl Iterator<Item = Hashdiff>) -> Hashdiff {
        let mut sha = Sha256::new();

        for member in members {
            sha.update(member.0);
        }

        Hashdiff(sha.finalize().into())
    }

    /// A hash of any keys and values, by which to compare or group them.
    pub fn fingerprint<'a>(
        &mut self,
        keys: impl IntoIterator<Item = HashKey>,
        parts: impl IntoIterator<Item = KeyPart<'a>>,
    ) -> HashKey {
        self.text.clear();

        for key in keys {
            self.text.extend(key.0);
            self.text.push(SEPARATOR);
        }
        for part in parts {
            self.add_value(part.value, part.ignores_case);
        }

        HashKey(self.finish())
    }

    /// A hash of a stored row: its technical columns, then the `chosen` fields exactly as they are.
    #[inline]
    pub fn row(
        &mut self,
        technical: &[u8],
        element: &Element,
        chosen: &[FieldIndex],
        fields: Fields,
    ) -> [u8; 32] {
        self.text.clear();
        self.text.extend_from_slice(technical);
        self.add_named(element, chosen, fields, Spelling::Exact);

        sha256(&self.text)
    }

    /// Adds `name=value` for each chosen field. NULLs are left out, so that adding a column changes
    /// no stored hash.
    #[inline]
    fn add_named(
        &mut self,
        element: &Element,
        chosen: &[FieldIndex],
        fields: Fields,
        spelling: Spelling,
    ) {
        for &field in chosen {
            if fields.is_null(field) {
                continue;
            }

            let name = element.fields[field].first_name();
            self.text.extend_from_slice(name.as_bytes());
            self.text.push(b'=');
            self.add_field(fields, field, spelling);
        }
    }

    #[inline]
    fn add_field(&mut self, fields: Fields, field: FieldIndex, spelling: Spelling) {
        if fields.is_plain && spelling != Spelling::AnyCase && !fields.is_null(field) {
            fields.append(field, &mut self.text);
            self.text.push(SEPARATOR);
            return;
        }

        let value = fields.get(field);
        match spelling {
            Spelling::Exact => self.add_value(value, false),
            Spelling::Normalized => self.add_value(value.map(nfc).as_deref(), false),
            Spelling::AnyCase => self.add_value(value, true),
        }
    }

    fn add_value(&mut self, value: Option<&str>, ignores_case: bool) {
        let needs_escape = |byte| (byte == ESCAPE) | (byte == SEPARATOR);

        match value {
            None => self.text.extend_from_slice(NULL),
            Some(value) if !ignores_case && !any_byte(value, needs_escape) => {
                self.text.extend_from_slice(value.as_bytes());
            }
            Some(value) => {
                for letter in value.chars() {
                    if u8::try_from(letter).is_ok_and(needs_escape) {
                        self.text.push(ESCAPE);
                    }

                    let letter = if ignores_case { upper(letter) } else { letter };
                    self.text.extend(letter.encode_utf8(&mut [0; 4]).as_bytes());
                }
            }
        }

        self.text.push(SEPARATOR);
    }

    /// Hashes the text without its last separator.
    #[inline]
    fn finish(&mut self) -> [u8; 32] {
        self.text.pop();

        sha256(&self.text)
    }
}
