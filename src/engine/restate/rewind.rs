//! Taking some keys of a table back to the state that they had before a load date.

use crate::engine::effects::Effects;
use crate::engine::handle::Engine;
use crate::error::Result;
use crate::hash::HashKey;
use crate::ledger::{Entry, LoadId};
use crate::model::Element;
use crate::rules::grouping::{self, Grouper};
use crate::rules::restatement::Affected;
use crate::spill::{KEYS_PER_STATEMENT, Partitions};
use crate::store::stored::{self, Filter, Selection};
use crate::store::{Bound, Txn};
use crate::value::{Fields, Ldts};

/// The groups that have rows of a load.
pub fn groups_of_load(
    engine: &Engine,
    txn: &Txn,
    element: &Element,
    load: LoadId,
) -> Result<Affected> {
    let mut affected = Affected::default();

    each_row(txn, element, &[Filter::Load(load)], |group, _| {
        affected.add(group, engine.most_affected());
        Ok(())
    })?;
    Ok(affected)
}

/// Removes the affected groups' rows from a load date on.
pub fn rewind(
    txn: &Txn,
    element: &Element,
    affected: &Affected,
    from: Ldts,
    effects: &mut Effects,
) -> Result<()> {
    let _span = tracing::info_span!("rewind", table = %element.table).entered();

    let Affected::Groups(groups) = affected else {
        return effects.remove(txn, element, None, from);
    };

    let mut keys = Vec::new();
    if element.driving_key().is_empty() {
        keys.extend(groups);
    } else if !groups.is_empty() {
        each_row(txn, element, &[], |group, key| {
            if groups.contains(&group) {
                keys.push(key);
            }
            Ok(())
        })?;
    }
    keys.sort_unstable();
    keys.dedup();

    // Even with no rows to remove, the record must know from when the keys are restated.
    effects.note_removal_from(element, from);
    for keys in keys.chunks(KEYS_PER_STATEMENT) {
        effects.remove(txn, element, Some(keys), from)?;
    }
    Ok(())
}

/// Removes a load's rows from a hub or link. No other row of those depends on them.
pub fn remove_rows_of_load(
    engine: &Engine,
    txn: &Txn,
    element: &Element,
    load: &Entry,
    effects: &mut Effects,
) -> Result<()> {
    let keys = Partitions::new(&engine.workspace, 1);

    let mut writer = keys.writer();
    each_row(txn, element, &[Filter::Load(load.load_id)], |_, key| {
        writer.push(&key, |_| ())
    })?;
    writer.finish()?;

    keys.keys(|keys| effects.remove(txn, element, Some(&keys), load.ldts))
}

/// Shows the group and the hash key of each row that passes the filters.
fn each_row(
    txn: &Txn,
    element: &Element,
    filters: &[Filter],
    mut each: impl FnMut(HashKey, HashKey) -> Result<()>,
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
        each(grouped.group, row.key)
    })
}
