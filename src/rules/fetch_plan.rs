//! Which stored rows a table's rule must see for an arriving batch.
//!
//! Those are the rows of the batch's keys, and the rows that it covers. A snapshot covers those of its
//! scopes and window. Events cover those that came from the same rows of the source.

use super::cdc;
use super::coverage::CoverageFields;
use crate::ledger::LoadId;
use crate::model::{Element, Source, Storage};

/// Where an arriving batch stands among its source's loads.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Timing {
    Newest,
    /// A batch of another scope or window has the same date, and none has a later one.
    BesideNewest,
    /// It changes the past, so it is only tried out. A restatement will write it.
    Past {
        replaced: Option<LoadId>,
    },
}

/// What is known of the batch when its stored rows are fetched.
#[derive(Clone, Copy)]
pub struct Occasion {
    /// There is none if the batch is only compared, and not loaded.
    pub timing: Option<Timing>,
    /// Only the keys that have changed since the last snapshot are compared with the table.
    pub has_dirty_keys: bool,
    pub has_truncate: bool,
}

pub enum FetchPlan {
    /// A full snapshot speaks for every row. They are fetched while its files are read.
    WholeTable,
    /// The rows of the keys that have changed since the last snapshot.
    DirtyKeys(CoverageFields),
    /// The rows in the batch's scopes and window, and perhaps those of its keys that lie elsewhere.
    Covered {
        fields: CoverageFields,
        with_staged_keys: bool,
    },
    /// The rows that came from the source's rows which have events, and perhaps those of other keys.
    Touched { with_staged_keys: bool },
    /// A truncate speaks for every row, except those with a later event.
    Truncated,
    /// Only the rows of the batch's own keys.
    StagedKeys,
    /// A tracking satellite needs no stored rows, since each sighting is written whatever came before it.
    Nothing,
}

impl FetchPlan {
    pub fn of(source: &Source, element: &Element, occasion: Occasion) -> FetchPlan {
        let coverage_fields = CoverageFields::of(source, element);
        match coverage_fields.filter(|_| occasion.timing.is_some()) {
            Some(fields) => for_snapshot(source, element, occasion, fields),
            None => for_changes(source, element, occasion),
        }
    }
}

fn for_snapshot(
    source: &Source,
    element: &Element,
    occasion: Occasion,
    fields: CoverageFields,
) -> FetchPlan {
    if occasion.has_dirty_keys {
        return FetchPlan::DirtyKeys(fields);
    }

    // A batch in the past must not see the load that it replaces, and only its rows show which that is.
    let is_in_past = matches!(occasion.timing, Some(Timing::Past { .. }));
    if source.is_full_snapshot() && !is_in_past {
        return FetchPlan::WholeTable;
    }

    FetchPlan::Covered {
        with_staged_keys: fields.can_move(element) || has_partners_elsewhere(element),
        fields,
    }
}

fn for_changes(source: &Source, element: &Element, occasion: Occasion) -> FetchPlan {
    let traits = element.traits();
    let can_lose_rows = traits.notices_absence && !source.is_snapshot();

    if can_lose_rows && occasion.has_truncate {
        FetchPlan::Truncated
    } else if can_lose_rows && cdc::is_covered_by_events(source, element) {
        // Most staged keys have the identity of a touched row. A stale or quarantined event touches none.
        let takes_stale_events = traits.has_members;
        let keeps_quarantined_keys =
            source.rules.quarantine && element.storage() != Storage::Counters;
        FetchPlan::Touched {
            with_staged_keys: has_partners_elsewhere(element)
                || takes_stale_events
                || keeps_quarantined_keys,
        }
    } else if traits.records_sightings
        && !element.has_end_dates()
        && occasion.timing == Some(Timing::Newest)
    {
        FetchPlan::Nothing
    } else {
        FetchPlan::StagedKeys
    }
}

/// A driving key's other partners can lie in any scope, and come from any row of the source.
fn has_partners_elsewhere(element: &Element) -> bool {
    !element.driving_key().is_empty()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Model;

    const NEWEST: Occasion = Occasion {
        timing: Some(Timing::Newest),
        has_dirty_keys: false,
        has_truncate: false,
    };

    fn plan(settings: &str, table: &str, occasion: Occasion) -> FetchPlan {
        let yaml = format!(
            "sources: {{ s: {{ {settings}, columns: {{ k: text, op: text, store: text }} }} }}
hubs: {{ k: {{ key: k }} }}
links: {{ stock: {{ kind: counter, from: s, hubs: [k], columns: [store] }} }}
satellites: {{ place: {{ of: k, from: s, columns: [store] }}, seen: {{ of: k, from: s, kind: tracking }} }}"
        );
        let model = Model::from_yaml(&yaml).unwrap();
        FetchPlan::of(
            &model.sources[0],
            model.element_of_table(table).unwrap(),
            occasion,
        )
    }

    #[test]
    fn a_snapshot_fetches_what_it_covers_and_the_keys_that_may_have_moved_in() {
        let full = "delivery: snapshot";
        let scoped = "delivery: snapshot, scope: [store]";

        assert!(matches!(
            plan(full, "sat_place", NEWEST),
            FetchPlan::WholeTable
        ));
        assert!(matches!(plan(full, "hub_k", NEWEST), FetchPlan::StagedKeys));
        assert!(matches!(plan(full, "sat_seen", NEWEST), FetchPlan::Nothing));
        assert!(matches!(
            plan(scoped, "sat_place", NEWEST),
            FetchPlan::Covered {
                with_staged_keys: true,
                ..
            }
        ));
        assert!(matches!(
            plan(scoped, "link_stock", NEWEST),
            FetchPlan::Covered {
                with_staged_keys: false,
                ..
            }
        ));
    }

    #[test]
    fn events_fetch_what_their_rows_gave_before() {
        let stream = "delivery: cdc, operation: { column: op, delete: D, of: k }";
        let truncate = Occasion {
            has_truncate: true,
            ..NEWEST
        };

        assert!(matches!(
            plan(stream, "sat_place", NEWEST),
            FetchPlan::StagedKeys
        ));
        assert!(matches!(
            plan(stream, "link_stock", NEWEST),
            FetchPlan::Touched { .. }
        ));
        assert!(matches!(
            plan(stream, "sat_place", truncate),
            FetchPlan::Truncated
        ));
    }
}
