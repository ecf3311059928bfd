//! Which loads may be undone, and what goes with them.

use crate::error::{Error, Refusal, Result};
use crate::ledger::{Action, Entry, Ledger, LoadId};
use crate::model::{Element, Model};

/// The entry of a load, if it stands and no later load builds on it.
pub fn undoable<'a>(model: &Model, ledger: &'a Ledger, load_id: LoadId) -> Result<&'a Entry> {
    let Some(load) = ledger.load(load_id) else {
        return Err(Error::usage(format!(
            "there is no load {load_id}; `rawvault loads` lists them"
        )));
    };

    if let Some(undo) = ledger.undone_by(load) {
        return Err(Refusal::AlreadyUndone {
            load_id: load_id.0,
            undone_by: undo.0,
        }
        .into());
    }

    if let Some(later) = newest_building_on(model, ledger, load) {
        return Err(Refusal::NotNewest {
            load_id: load_id.0,
            source_name: load.source.clone(),
            later: later.load_id.0,
        }
        .into());
    }

    let mut tables = ledger.fed(load_id);
    if let Some(table) = tables.find(|table| model.element_of_table(table).is_none()) {
        return Err(Error::usage(format!(
            "load {load_id} fed {table}, which the model no longer has; undo it with the model \
             that has"
        )));
    }

    Ok(load)
}

/// A later load of the same source, or one that wrote to the same history.
fn newest_building_on<'a>(model: &Model, ledger: &'a Ledger, load: &Entry) -> Option<&'a Entry> {
    let histories: Vec<&Element> = ledger
        .fed(load.load_id)
        .filter_map(|table| model.element_of_table(table))
        .filter(|element| !element.stores_only_keys())
        .collect();

    ledger.standing().rfind(|later| {
        let shares_history = histories
            .iter()
            .any(|own| ledger.has_fed(later.load_id, &own.table));

        later.position > load.position && (later.source == load.source || shares_history)
    })
}

/// Whether a load's rows must stay in this table. Rows that were written after it may refer to the
/// keys that it put into a hub or link, and would become orphans.
pub fn keeps_rows(ledger: &Ledger, load: &Entry, element: &Element) -> bool {
    let has_rows = |load_id: LoadId| {
        let stands = ledger.standing().any(|own| own.load_id == load_id);

        stands
            || ledger.expected[&load_id]
                .values()
                .any(|tally| tally.rows != 0)
    };

    let mut later_digests = ledger
        .entries
        .iter()
        .filter(|entry| entry.position > load.position && entry.action != Action::Undo)
        .flat_map(|entry| &entry.digests);

    element.stores_only_keys()
        && later_digests.any(|digest| {
            digest.table == *element.table
                && digest.load_id != load.load_id
                && has_rows(digest.load_id)
        })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_sources_newest_standing_load_may_be_undone() {
        let model = Model::from_yaml(
            "{ sources: { s: { delivery: delta, columns: { k: text } } },
               hubs: { k: { key: k, from: s } } }",
        )
        .unwrap();
        let load = |number| Entry {
            load_id: LoadId(number),
            position: number,
            source: "s".into(),
            ..Entry::default()
        };
        let undo_of_3 = Entry {
            action: Action::Undo,
            undoes: Some(LoadId(3)),
            ..load(4)
        };
        let ledger = Ledger::new(vec![load(1), load(2), load(3), undo_of_3]);

        let refusal = |number| {
            let error = undoable(&model, &ledger, LoadId(number)).err()?;
            error.refusal().cloned()
        };

        assert!(matches!(
            refusal(1),
            Some(Refusal::NotNewest { later: 2, .. })
        ));
        assert!(undoable(&model, &ledger, LoadId(2)).is_ok());
        assert!(matches!(refusal(3), Some(Refusal::AlreadyUndone { .. })));
    }
}
