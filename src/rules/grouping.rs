//! Which rows a rule sees at once, and what tells them apart.
//!
//! A *group* is the staged and stored rows of one hash key. In a satellite with a driving key, it
//! is the rows of all link keys that share the driving key.
//!
//! Inside a group, rows are compared by their *digest*. That is the hashdiff. But another tool's
//! hash rules can give two business keys one hash key, so there a hub's or link's digest covers
//! the business key too.

use typed_index_collections::{TiSlice, TiVec};

use super::rows::{KeyedRow, Operation, StagedRow, StoredRow};
use crate::hash::{HashKey, Hashdiff, Hasher, KeyPart};
use crate::index::{FieldIndex, Origin, RoleIndex};
use crate::model::{Element, Storage};
use crate::value::Fields;

type RoleKeys = TiSlice<RoleIndex, HashKey>;

/// Whether two business keys of this element can have one hash key.
#[inline]
pub fn may_collide(element: &Element) -> bool {
    element.hash_keys.is_some() && element.parent().is_none()
}

#[inline]
pub fn has_digest(element: &Element) -> bool {
    element.storage().has_hashdiff() || may_collide(element)
}

/// Whether one batch can bring several versions of a key, which `order_by` tells apart.
#[inline]
pub fn has_order(element: &Element) -> bool {
    element.storage() == Storage::Versions && !element.traits().records_sightings
}

/// Whether a row's group or digest depends on its hubs' hash keys.
#[inline]
pub fn needs_role_keys(element: &Element) -> bool {
    !element.driving_key().is_empty() || (may_collide(element) && element.is_link())
}

/// The fields of a stored row that [`Grouper::stored`] looks at.
pub fn needed_fields(element: &Element) -> Vec<FieldIndex> {
    let mut fields: Vec<FieldIndex> = element.keyed().own_key.iter().collect();

    fields.retain(|field| may_collide(element) || element.driving_key().contains(field));
    fields.extend(element.order());
    fields
}

/// Prepares rows for the rules. It keeps its buffers, so that a row costs no allocation.
#[derive(Default)]
pub struct Grouper {
    hasher: Hasher,
    role_keys: TiVec<RoleIndex, HashKey>,
    order: Vec<u8>,
}

/// A row, with the key of its group.
pub struct Grouped<R> {
    pub group: HashKey,
    pub row: R,
}

impl Grouper {
    /// A line's row for one element. Its `values` are left for the caller to pack.
    #[inline]
    pub fn staged<'r>(
        &mut self,
        element: &Element,
        keyed: &KeyedRow<'r>,
        operation: Operation,
        origin: Origin,
    ) -> Grouped<StagedRow<'r>> {
        let KeyedRow { key, fields, .. } = *keyed;

        let mut hashdiff = Hashdiff::default();
        if element.storage().has_hashdiff() && operation == Operation::Upsert {
            hashdiff = self.hasher.hashdiff(element, fields);
        }

        let group = self.group_of(element, key, fields);
        let digest = digest(element, &mut self.hasher, hashdiff, &self.role_keys, fields);

        // A row that is not loaded has no place among the versions.
        let is_ordered = has_order(element) && operation != Operation::Keep;

        let row = StagedRow {
            key,
            digest,
            operation,
            origin,
            order: if is_ordered { keyed.order } else { &[] },
            values: &[],
        };
        Grouped { group, row }
    }

    /// The group of a row of which all fields are known. It leaves the row's `role_keys` set.
    #[inline]
    pub fn group_of(&mut self, element: &Element, key: HashKey, fields: Fields) -> HashKey {
        self.role_keys.clear();
        if needs_role_keys(element) {
            for role in element.keyed().roles() {
                // If a hub's key has no hash, its own feed has made the line a bad row.
                let role_key = self.hasher.role(role, fields);
                self.role_keys.push(role_key.unwrap_or(HashKey::UNKNOWN));
            }
        }

        group(element, &mut self.hasher, key, &self.role_keys, fields)
    }

    /// Completes a row that was read with its hashdiff, its [`needed_fields`] and, if it
    /// [`needs_role_keys`], those.
    #[inline]
    pub fn stored(
        &mut self,
        element: &Element,
        row: StoredRow,
        fields: Fields,
        role_keys: &RoleKeys,
    ) -> Grouped<StoredRow<'_>> {
        let group = group(element, &mut self.hasher, row.key, role_keys, fields);
        let digest = digest(element, &mut self.hasher, row.digest, role_keys, fields);

        self.order.clear();
        put_order(element, fields, &mut self.order);

        let row = StoredRow {
            digest,
            order: &self.order,
            ..row
        };
        Grouped { group, row }
    }
}

/// What tells apart two business keys that another tool's rules give one hash key.
pub fn identity(element: &Element, role_keys: &RoleKeys, fields: Fields) -> Hashdiff {
    digest(
        element,
        &mut Hasher::default(),
        Hashdiff::default(),
        role_keys,
        fields,
    )
}

/// Appends the row's value of `order_by`, as bytes that sort.
#[inline]
pub fn put_order(element: &Element, fields: Fields, out: &mut Vec<u8>) {
    if let Some(field) = element.order()
        && let Some(value) = fields.get(field)
    {
        element.fields[field].ty.order_key(value, out);
    }
}

#[inline]
fn group(
    element: &Element,
    hasher: &mut Hasher,
    key: HashKey,
    role_keys: &RoleKeys,
    fields: Fields,
) -> HashKey {
    let driving_key = element.driving_key();
    if driving_key.is_empty() {
        return key;
    }

    let hub_keys = element.driving_roles().map(|(role, _)| role_keys[role]);
    let link_key = element.keyed().own_key.iter();
    let parts = link_key
        .filter(|field| driving_key.contains(field))
        .map(|field| KeyPart {
            value: fields.get(field),
            ignores_case: element.ignores_case(field),
        });

    hasher.fingerprint(hub_keys, parts)
}

#[inline]
fn digest(
    element: &Element,
    hasher: &mut Hasher,
    hashdiff: Hashdiff,
    role_keys: &RoleKeys,
    fields: Fields,
) -> Hashdiff {
    if !may_collide(element) {
        return hashdiff;
    }

    let mut hashes = role_keys.raw.to_vec();
    if element.storage() == Storage::Transactions {
        hashes.push(HashKey(hashdiff.0));
    }

    // Where letter case counts, keys that differ in it have different hashes anyway.
    let parts = element.own_key.iter().map(|field| KeyPart {
        value: fields.get(field),
        ignores_case: true,
    });

    Hashdiff(hasher.fingerprint(hashes, parts).0)
}

#[cfg(test)]
mod tests {
    use crate::rules::testing::vault::MemoryVault;

    #[test]
    fn two_business_keys_with_one_peer_hash_are_told_apart() {
        let mut vault = MemoryVault::new(
            "{ hash_keys: { rules: automate_dv },
               sources: { s: { delivery: delta, columns: { a: text, b: text } } },
               hubs: { k: { key: [a, b], from: s } } }",
        );

        vault.load(1, &["x||y,z"]).unwrap();

        assert!(vault.load(2, &["X||Y,z"]).is_ok());
        assert_eq!(vault.load(3, &["x,y||z"]).unwrap_err(), "HashCollision");
    }
}
