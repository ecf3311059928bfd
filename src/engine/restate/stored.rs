//! Reading the rows that a table has, to hold them against its history.

use crate::engine::rows::{PackedRow, TableRow};
use crate::error::Result;
use crate::hash::HashKey;
use crate::ledger::LoadId;
use crate::model::{Element, Ident};
use crate::rules::grouping::{self, Grouper};
use crate::rules::restatement::Affected;
use crate::spill::{KEYS_PER_STATEMENT, Partitions, Workspace};
use crate::store::stored::{self, Filter, Selection};
use crate::store::{Bound, Txn, restated, rows};
use crate::value::{Fields, Ldts};

/// The groups that have rows of a load.
pub fn groups_of_load(
    txn: &Txn,
    workspace: &Workspace,
    element: &Element,
    load: LoadId,
) -> Result<Affected> {
    let mut affected = Affected::default();
    each_row(txn, element, &[Filter::Load(load)], |group, _| {
        affected.add(group, workspace.most_listed_keys());
    })?;
    Ok(affected)
}

/// The hash keys that some groups may have in a table, in ascending order. `None` stands for all.
pub fn keys_of_groups(
    txn: &Txn,
    element: &Element,
    affected: &Affected,
) -> Result<Option<Vec<HashKey>>> {
    let Affected::Groups(groups) = affected else {
        return Ok(None);
    };

    let mut keys = Vec::new();
    if element.driving_key().is_empty() {
        keys.extend(groups);
    } else if !groups.is_empty() {
        each_row(txn, element, &[], |group, key| {
            keys.extend(groups.contains(&group).then_some(key));
        })?;
    }

    keys.sort_unstable();
    keys.dedup();
    Ok(Some(keys))
}

/// The packed rows of some keys, or of all.
pub fn stored_rows<'w>(
    txn: &Txn,
    workspace: &'w Workspace,
    element: &Element,
    keys: Option<&[HashKey]>,
) -> Result<Partitions<'w>> {
    let _span = tracing::info_span!("fetch", table = %element.table).entered();
    let stored = Partitions::new(workspace, 1);
    let mut writer = stored.writer();

    for keys in in_statements(keys) {
        rows::loaded(txn, element, keys, |row, fields| {
            writer.push(&row.key, |out| PackedRow::put(element, row, fields, out))
        })?;
    }
    writer.finish()?;
    Ok(stored)
}

/// As [`stored_rows`], without those of a load. None has an end date, so that a write works those out anew.
pub fn rows_before_load<'w>(
    txn: &Txn,
    workspace: &'w Workspace,
    element: &Element,
    keys: Option<&[HashKey]>,
    load: LoadId,
) -> Result<Partitions<'w>> {
    let earlier = Partitions::new(workspace, 1);
    let mut writer = earlier.writer();

    stored_rows(txn, workspace, element, keys)?.peek_all(|record| {
        let mut row = TableRow::read(element, &record);
        if row.technical.load_id == load {
            return Ok(());
        }
        if element.has_end_dates() {
            row.technical.ledts = Ldts::OPEN;
        }
        writer.push(&row.technical.key, |out| {
            PackedRow::put(element, &row.technical, &row.fields, out)
        })
    })?;
    writer.finish()?;
    Ok(earlier)
}

/// All rows of a table that cannot be read as today's element, as JSON. `hk` is its hash key's column.
pub fn rows_of_old_table<'w>(
    txn: &Txn,
    workspace: &'w Workspace,
    table: &Ident,
    hk: Option<&Ident>,
) -> Result<Partitions<'w>> {
    let stored = Partitions::new(workspace, 1);
    let mut writer = stored.writer();

    if let Some(hk) = hk {
        restated::images_of_old_table(txn, table, hk, |image| {
            writer.push(&image.key, |out| {
                PackedRow::put_json(image.ldts, &image.json, out)
            })
        })?;
    }
    writer.finish()?;
    Ok(stored)
}

/// The keys for each statement. One statement with no keys is for all.
pub fn in_statements(keys: Option<&[HashKey]>) -> Vec<Option<&[HashKey]>> {
    match keys {
        Some(keys) => keys.chunks(KEYS_PER_STATEMENT).map(Some).collect(),
        None => vec![None],
    }
}

/// Shows the group and the hash key of each row that passes the filters.
fn each_row(
    txn: &Txn,
    element: &Element,
    filters: &[Filter],
    mut each: impl FnMut(HashKey, HashKey),
) -> Result<()> {
    let fields = grouping::needed_fields(element).into_iter();
    let selection = Selection {
        element,
        // Unlike `Now`, this includes the versions that have ended.
        bound: Bound::At(Ldts::OPEN),
        filters,
        fields: fields.map(|field| element.locate(field)).collect(),
        with_role_keys: grouping::needs_role_keys(element),
    };
    let mut grouper = Grouper::default();

    stored::read(txn, &selection, |row, details| {
        let grouped = grouper.stored(
            element,
            row,
            Fields::of(&details.fields),
            &details.role_keys,
        );
        each(grouped.group, row.key);
        Ok(())
    })
}
