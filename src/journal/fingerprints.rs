//! A snapshot's fingerprints: for each row, a hash of its values and the prefixes of its keys.
//!
//! They are a cache. By them, the next snapshot finds its unchanged rows without reading this one.

use serde_json::json;

use super::header::{Description, digest};
use crate::ledger::Coverage;
use crate::model::{Element, Model, Source};
use crate::rules::shortcut::KeyPrefix;
use crate::store::schema::Shape;

/// 96 bits of a hash of a row's values. Among ten million changed rows and as many old ones, two
/// are mistaken for each other less than once in 10^14 loads.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Fingerprint([u8; 12]);

impl Fingerprint {
    /// The fingerprint of a row in quarantine. It never counts as unchanged, so that each load reports it.
    pub const NONE: Fingerprint = Fingerprint([0; 12]);

    /// From [`Row::fingerprint`](crate::value::Row::fingerprint).
    #[inline]
    pub fn new(hash: u128) -> Fingerprint {
        let [bytes @ .., _, _, _, _] = hash.to_le_bytes();

        Fingerprint(bytes)
    }

    /// The fingerprint at the start of a row's entry.
    #[inline]
    pub(super) fn of_entry(entry: &[u8]) -> Fingerprint {
        entry
            .first_chunk()
            .map_or(Fingerprint::NONE, |&bytes| Fingerprint(bytes))
    }

    /// Three numbers that are as good as random.
    #[inline]
    pub(super) fn words(self) -> [u32; 3] {
        let (words, _) = self.0.as_chunks();
        std::array::from_fn(|number| u32::from_le_bytes(words[number]))
    }
}

/// Equal only if the same values give the same fingerprints, the same keys and the same bad rows.
pub fn signature<'a>(
    model: &Model,
    source: &Source,
    tables: impl Iterator<Item = &'a Element>,
) -> String {
    let rules = Description::new(source, Vec::new(), &Coverage::default(), None).rules();
    let columns = source.columns.iter_enumerated().map(|(index, column)| {
        json!([
            source.formula(index),
            column.is_key,
            column.ignores_case,
            column.optional
        ])
    });
    let tables = tables.map(|element| {
        let indexes = model.indexes_of(&element.table);
        let indexes = Vec::from_iter(indexes.iter().map(|index| index.name().to_string()));
        json!([
            &element.table[..],
            Shape::of_element(model, element),
            indexes
        ])
    });

    let facts = json!([
        rules,
        source.rules.as_snapshot,
        Vec::from_iter(columns),
        Vec::from_iter(tables)
    ]);
    digest(facts.to_string().as_bytes())
}

/// Appends a row's *entry*: its fingerprint, and then its prefixes.
#[inline]
pub(super) fn encode(fingerprint: Fingerprint, prefixes: &[KeyPrefix], out: &mut Vec<u8>) {
    out.extend(fingerprint.0);

    for prefix in prefixes {
        out.extend(prefix.0);
    }
}

pub(super) fn entry_bytes(prefixes_per_row: usize) -> usize {
    size_of::<Fingerprint>() + prefixes_per_row * size_of::<KeyPrefix>()
}

#[inline]
pub(super) fn prefixes(entry: &[u8]) -> impl Iterator<Item = KeyPrefix> {
    let (prefixes, _) = entry[size_of::<Fingerprint>()..].as_chunks();
    prefixes.iter().copied().map(KeyPrefix)
}
