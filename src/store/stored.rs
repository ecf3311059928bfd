//! Reading the stored rows that a batch is compared with, as far as the rules need them.

use typed_index_collections::TiVec;

use super::received::Received;
use super::relation::{
    Bound, Newest, as_bytes, by_keys, by_role_keys, column, hidden_keys, joins, key_as_bytes,
    role_hk,
};
use super::sql::Sql;
use super::txn::Txn;
use crate::error::Result;
use crate::hash::{HashKey, Hashdiff};
use crate::index::RoleIndex;
use crate::ledger::LoadId;
use crate::model::{Element, Ident, Role, Storage, StoredField};
use crate::rules::shortcut::KeyPrefix;
use crate::rules::{StoredRow, ghost};
use crate::store::citus::Topology;
use crate::value::{Ldts, Row};

/// A guess, for when only a table's number of rows is known.
const BYTES_PER_ROW: i64 = 200;

/// Which rows to read, and what to read of them besides hash key, hashdiff and dates.
pub struct Selection<'a> {
    pub element: &'a Element,
    pub bound: Bound,
    /// A key's rows are read if one of them passes all of these.
    pub filters: &'a [Filter<'a>],
    pub fields: Vec<StoredField>,
    pub with_role_keys: bool,
}

pub enum Filter<'a> {
    Keys(&'a [HashKey]),
    /// It was written for this load.
    Load(LoadId),
    /// The link's role has one of these hash keys.
    Role(RoleIndex, &'a [HashKey]),
    /// The field has one of these values.
    Values(&'a StoredField, &'a [Option<&'a str>]),
    From(&'a StoredField, &'a str),
    Below(&'a StoredField, &'a str),
}

/// What was read of a row besides its [`StoredRow`].
#[derive(Default)]
pub struct Details {
    /// The element's fields. Those that were not selected are NULL.
    pub fields: Row,
    pub role_keys: TiVec<RoleIndex, HashKey>,
}

pub fn table_bytes(txn: &Txn, table: &Ident) -> Result<u64> {
    // Citus cannot measure a table here, so its size is estimated from the ledger's row counts.
    let size = if !txn.topology.has_local_tables() {
        sql!(
            "select ({row_bytes} * greatest(sum((written ->> {table})::bigint), 0))::bigint from loads",
            row_bytes = BYTES_PER_ROW,
            table = Sql::text(table)
        )
    } else {
        sql!(file "table_bytes", table = Sql::regclass(table))
    };

    txn.one(&size)
}

/// Whether all of a table's rows are in its own pages. They are not if it has shards, partitions,
/// heirs, or another kind of storage.
pub(super) fn is_one_heap(txn: &Txn, table: &Ident) -> Result<bool> {
    if !txn.topology.has_local_tables() {
        return Ok(false);
    }

    txn.one(&sql!(file "is_one_heap", table = Sql::regclass(table)))
}

/// The table's hash keys that start with one of these prefixes.
pub fn keys_starting_with(
    txn: &Txn,
    element: &Element,
    prefixes: &[KeyPrefix],
) -> Result<Vec<HashKey>> {
    let (least, greatest): (Vec<_>, Vec<_>) = prefixes.iter().map(|prefix| prefix.range()).unzip();

    txn.all(&sql!(
        file "keys_with_prefixes",
        table = element.table,
        hk = element.hk,
        least = hidden_keys(element, &least),
        greatest = hidden_keys(element, &greatest)
    ))
}

/// Up to `most` hash keys of rows that pass the filters.
pub fn keys_that_pass(
    txn: &Txn,
    element: &Element,
    filters: &[Filter],
    most: usize,
) -> Result<Vec<HashKey>> {
    let selection = Selection {
        element,
        bound: Bound::Now,
        filters,
        fields: Vec::new(),
        with_role_keys: false,
    };
    txn.all(&sql!(
        "select {key} from {rows} limit {most}",
        key = key_as_bytes(element),
        rows = filtered_rows(&selection, txn.topology),
        most
    ))
}

/// Streams the selected rows, without the ghost row. Of a key's versions it may give only the newest.
pub fn read(
    txn: &Txn,
    selection: &Selection,
    mut each: impl FnMut(StoredRow<'static>, &Details) -> Result<()>,
) -> Result<()> {
    let key_bytes = HashKey::width(selection.element.hash_keys);
    let mut details = Details::default();
    let mut hashdiffs: Vec<Hashdiff> = Vec::new();

    txn.stream(&statement(txn, selection)?, |received| {
        let common = StoredRow {
            ldts: received.take()?,
            seq: received.take()?,
            is_deleted: received.take()?,
            counter: received.take()?,
            ..StoredRow::default()
        };
        read_details(selection, received, &mut details)?;

        // The packed statement sends many rows' hashes in one value.
        let (packed_hashdiffs, _) = received.bytes()?.as_chunks();
        hashdiffs.clear();
        hashdiffs.extend(packed_hashdiffs.iter().copied().map(Hashdiff));

        let keys = received.bytes()?.chunks_exact(key_bytes);
        for (position, key) in keys.filter_map(HashKey::from_bytes).enumerate() {
            let mut row = StoredRow { key, ..common };
            if let Some(&hashdiff) = hashdiffs.get(position) {
                row.digest = hashdiff;
            }

            if key != ghost::KEY {
                each(row, &details)?;
            }
        }
        Ok(())
    })?;

    Ok(())
}

#[inline]
fn read_details(selection: &Selection, received: &mut Received, into: &mut Details) -> Result<()> {
    into.role_keys.clear();
    for _ in selection.roles() {
        // A row whose link is missing has no role keys. `verify` reports such rows.
        let key: Option<HashKey> = received.take()?;
        into.role_keys.push(key.unwrap_or(HashKey::UNKNOWN));
    }

    into.fields.reset(selection.element.fields.len());
    for field in &selection.fields {
        received.value_into(&mut into.fields, field.field)?;
    }

    Ok(())
}

/// Its columns are those that [`read`] takes, in that order.
fn statement(txn: &Txn, selection: &Selection) -> Result<Sql> {
    let element = selection.element;
    let table = &element.table;

    let key = key_as_bytes(element);
    let hashdiff = if element.storage().has_hashdiff() {
        "s.hashdiff"
    } else {
        "''::bytea"
    };
    let state = match element.storage() {
        Storage::Keys | Storage::Transactions => "s.ldts, 0, false, 0",
        Storage::Counters => "s.ldts, 0, false, s.counter",
        Storage::Versions => "s.ldts, s.seq, s.deleted, 0",
    };

    // The rules need only each key's newest version, which end dates mark.
    let in_time = if element.has_end_dates() && selection.bound == Bound::Now {
        sql!("s.ledts = {open}", open = Ldts::OPEN)
    } else {
        selection.bound.holds("s")
    };

    let is_plain =
        selection.filters.is_empty() && selection.fields.is_empty() && !selection.with_role_keys;
    if is_plain && is_one_heap(txn, table)? {
        let name = Sql::regclass(table);
        return Ok(sql!(file "stored_packed", table, name, state, hashdiff, key, in_time));
    }

    let role_keys = selection.roles().iter();
    let role_keys = role_keys.map(|role| as_bytes(role_hk(element, role), &role.hub));
    let details = Sql::leading(role_keys.chain(selection.fields.iter().map(column)));

    let rows = match (selection.filters, element.storage()) {
        ([Filter::Keys(keys)], Storage::Versions) if !txn.topology.must_see_keys() => sql!(
            "{newest} s{joins}",
            newest = Newest::of(element, selection.bound.holds("s")).of_keys(keys, txn.topology),
            joins = joins(
                element,
                &selection.fields,
                selection.with_role_keys,
                txn.topology
            )
        ),
        _ => sql!(
            "{filtered} and {in_time}",
            filtered = filtered_rows(selection, txn.topology),
            in_time
        ),
    };

    Ok(sql!(
        "select {state}, {details}{hashdiff}, {key} from {rows}",
        state,
        details,
        hashdiff,
        key,
        rows
    ))
}

/// What follows `from`: the table with its joins, and the filters' condition.
fn filtered_rows(selection: &Selection, topology: Topology) -> Sql {
    let Selection {
        element, filters, ..
    } = *selection;
    let Element { table, hk, .. } = element;

    let condition = Sql::all(
        filters
            .iter()
            .map(|filter| filter.condition(element, topology)),
    );
    let tested_fields = || filters.iter().filter_map(Filter::field);
    let tests_role = filters
        .iter()
        .any(|filter| matches!(filter, Filter::Role(..)));

    let tests_payload = tested_fields().any(|field| element.payload().contains(field.field));
    if element.storage() == Storage::Versions && tests_payload {
        // An old version may pass where the newest does not, and would be taken for the newest.
        let passing = sql!(
            "select s.{hk} from {table} s{joins} where {condition}",
            hk,
            table,
            joins = joins(element, tested_fields(), tests_role, topology),
            condition
        );
        let joins = joins(
            element,
            &selection.fields,
            selection.with_role_keys,
            topology,
        );
        return sql!(
            "{table} s{joins} where s.{hk} in ({passing})",
            table,
            joins,
            hk,
            passing
        );
    }

    let fields = selection.fields.iter().chain(tested_fields());
    let joins = joins(
        element,
        fields,
        selection.with_role_keys || tests_role,
        topology,
    );
    sql!(
        "{table} s{joins} where {condition}",
        table,
        joins,
        condition
    )
}

impl Selection<'_> {
    /// The roles whose keys are read.
    fn roles(&self) -> &[Role] {
        if self.with_role_keys {
            &self.element.keyed().roles().raw
        } else {
            &[]
        }
    }
}

impl Filter<'_> {
    fn condition(&self, element: &Element, topology: Topology) -> Sql {
        let compared = |field: &StoredField, sign: &'static str, value| {
            let value = Sql::value(field.ty, Some(value));
            sql!(
                "{column} {sign} {value}",
                column = column(field),
                sign,
                value
            )
        };

        match *self {
            Filter::Keys(keys) => by_keys(element, keys, topology),
            Filter::Load(load) => sql!("s.load_id = {load}", load),
            Filter::Role(role, keys) => {
                by_role_keys(element, &element.keyed().roles()[role], keys, topology)
            }
            Filter::Values(field, values) => has_one_of(field, values),
            Filter::From(field, value) => compared(field, ">=", value),
            Filter::Below(field, value) => compared(field, "<", value),
        }
    }

    fn field(&self) -> Option<&StoredField> {
        match self {
            Filter::Values(field, _) | Filter::From(field, _) | Filter::Below(field, _) => {
                Some(field)
            }
            Filter::Keys(_) | Filter::Load(_) | Filter::Role(..) => None,
        }
    }
}

fn has_one_of(field: &StoredField, values: &[Option<&str>]) -> Sql {
    let column = column(field);
    let listed = Sql::array(field.ty, values.iter().flatten());

    if values.contains(&None) {
        sql!(
            "({column} = any({listed}) or {column} is null)",
            column,
            listed
        )
    } else {
        sql!("{column} = any({listed})", column, listed)
    }
}
