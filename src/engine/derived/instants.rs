//! The instants that a PIT or bridge has rows for, and keeping their rows right.

use std::collections::BTreeSet;

use crate::Model;
use crate::engine::effects::TableEffects;
use crate::error::Result;
use crate::ledger::{Entry, LoadId};
use crate::model::{Ident, Instants, PitOrBridge};
use crate::rules::instants::wanted;
use crate::spill::Partitions;
use crate::store::{Txn, instants, ledger};
use crate::value::Ldts;

/// The instants that the ledger calls for.
pub fn due_instants(txn: &Txn, model: &Model, table: PitOrBridge) -> Result<BTreeSet<Ldts>> {
    Ok(wanted(
        table.instants(),
        &load_dates(txn, model, table, None)?,
    ))
}

/// The load dates of the tables that a PIT or bridge is computed from, leaving one load out.
pub fn load_dates(
    txn: &Txn,
    model: &Model,
    table: PitOrBridge,
    left_out: Option<LoadId>,
) -> Result<BTreeSet<Ldts>> {
    let mut dates = ledger::load_dates(txn, model, table.inputs(), Ldts::GHOST, left_out)?;

    let purged_before = ledger::purged_before(txn)?.unwrap_or(Ldts::GHOST);
    for import in imports(txn, model, table)?
        .iter()
        .filter(|import| Some(import.load_id) != left_out)
    {
        let start = start_of_schedule(table, import);
        dates.extend(start.map(|start| start.max(purged_before).min(import.ldts)));
    }
    Ok(dates)
}

/// A schedule reaches back to an import's first row. For `at: loads`, an import has only its last date.
pub fn start_of_schedule(table: PitOrBridge, load: &Entry) -> Option<Ldts> {
    let is_schedule = matches!(table.instants(), Instants::Schedule { .. });

    load.imported
        .as_ref()
        .filter(|_| is_schedule)
        .map(|import| import.from)
}

/// The standing imports into the tables that a PIT or bridge is computed from.
pub fn imports(txn: &Txn, model: &Model, table: PitOrBridge) -> Result<Vec<Entry>> {
    let mut imports = ledger::imports(txn, model)?;

    imports.retain(|import| {
        table
            .inputs()
            .any(|input| import.written.contains_key(&input[..]))
    });
    Ok(imports)
}

/// Gives a table just these instants, all computed anew. Returns the rows written.
pub fn build_all(txn: &Txn, table: PitOrBridge, wanted: &BTreeSet<Ldts>) -> Result<u64> {
    instants::remove(txn, table, &instants::stored(txn, table)?)?;

    let mut written = 0;
    for &instant in wanted {
        written += instants::build(txn, table, instant)?;
    }
    Ok(written)
}

/// What a command has done to the tables that a PIT or bridge is computed from.
pub struct Upkeep<'a> {
    pub txn: &'a Txn,
    pub table: PitOrBridge<'a>,
    pub inputs: Vec<(&'a Ident, &'a TableEffects<'a>)>,
    /// The load dates of those tables before the command.
    pub old_load_dates: BTreeSet<Ldts>,
    /// Up to this date, imported rows may have dates that are not in `old_load_dates`.
    pub imported_until: Option<Ldts>,
}

impl Upkeep<'_> {
    /// Takes the table to these instants. Only the rows of changed keys are computed anew. Returns
    /// the rows written.
    pub fn move_to(&self, after: &BTreeSet<Ldts>) -> Result<u64> {
        let Upkeep { txn, table, .. } = *self;
        if self.inputs.iter().any(|(_, effects)| effects.was_rebuilt) {
            return build_all(txn, table, after);
        }

        let before = wanted(table.instants(), &self.old_load_dates);
        let changed_from = self
            .inputs
            .iter()
            .filter_map(|(_, effects)| effects.changed_from)
            .min();
        let mut written = 0;

        // Going backwards, an instant is copied before it is changed itself.
        for &instant in after.iter().rev() {
            let is_changed = changed_from.is_some_and(|from| from <= instant);

            if before.contains(&instant) {
                if is_changed {
                    written += self.renew_changed_keys(instant)?;
                }
            } else if let Some(earlier) = self.equal_instant(&before, instant) {
                instants::copy(txn, table, earlier, instant)?;
                self.renew_changed_keys(instant)?;
                written += instants::count(txn, table, instant)?;
            } else {
                written += instants::build(txn, table, instant)?;
            }
        }

        instants::remove(txn, table, &(&before - after))?;
        Ok(written)
    }

    /// A stored instant after which nothing was loaded up to this one, except by the command.
    fn equal_instant(&self, stored: &BTreeSet<Ldts>, instant: Ldts) -> Option<Ldts> {
        let earlier = *stored.range(..instant).next_back()?;
        let newest_load = self.old_load_dates.range(..=instant).next_back()?;

        (Some(*newest_load).max(self.imported_until) <= Some(earlier)).then_some(earlier)
    }

    fn renew_changed_keys(&self, instant: Ldts) -> Result<u64> {
        let Upkeep { txn, table, .. } = *self;

        let mut changes: Vec<(&Ident, &Partitions)> = Vec::new();
        for (input, effects) in &self.inputs {
            let key_sets = effects.added.iter().chain(&effects.removed);
            changes.extend(key_sets.map(|keys| (*input, keys)));
        }

        // A row may have several changed keys, so all go before any comes back.
        for (input, keys) in &changes {
            keys.peek_keys(
                |record| record.hash_key(),
                |keys| instants::remove_keys(txn, table, instant, input, keys),
            )?;
        }

        let mut written = 0;
        for (input, keys) in &changes {
            keys.peek_keys(
                |record| record.hash_key(),
                |keys| {
                    written += instants::build_keys(txn, table, instant, input, keys)?;
                    Ok(())
                },
            )?;
        }
        Ok(written)
    }
}
